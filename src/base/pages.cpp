#include "base/pages.h"

#include <mimalloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "redwing/base/clock.h"
#include "redwing/base/log.h"

namespace redwing::memory {

Arena arena;
Page* page_table = nullptr;

namespace {

// A region is one huge page.
constexpr size_t kRegionBytes = size_t{2} << 20;
constexpr size_t kPagesPerRegion = kRegionBytes / kPageBytes;
constexpr uint16_t kAllCold = 0xFFFF;
static_assert(kPagesPerRegion == 16);

// What a table's 38-bit references can reach.
constexpr size_t kMaxArenaBytes = size_t{512} << 30;
// A small data set stays on small pages, where only what is touched is resident.
constexpr size_t kSmallRegions = 8;
constexpr size_t kLargeDataBytes = size_t{64} << 20;
// Pages that are reused quickly are not worth a fault.
constexpr int64_t kSpareLifeUs = 500'000;

PageList spare_pages;
// For each region in use, a bit for each cold page.
uint16_t* cold_pages = nullptr;
size_t region_count = 0;
size_t first_cold_region = 0;

void* map(size_t size, int protection) {
  void* range = mmap(nullptr, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (range == MAP_FAILED) out_of_memory(size);
  return range;
}

void reserve_arena() {
  const size_t size = std::min(kMaxArenaBytes, 4 * physical_bytes()) / kRegionBytes * kRegionBytes;
  char* range = static_cast<char*>(map(size + kRegionBytes, PROT_NONE));
  arena.base = range + (kRegionBytes - reinterpret_cast<uintptr_t>(range) % kRegionBytes);
  arena.size = size;
  page_table = static_cast<Page*>(map(size / kPageBytes * sizeof(Page), PROT_READ | PROT_WRITE));
  arena.prefetch_reach = static_cast<uint16_t*>(map(size / kPageBytes * sizeof(uint16_t), PROT_READ | PROT_WRITE));
  cold_pages = static_cast<uint16_t*>(map(size / kRegionBytes * sizeof(uint16_t), PROT_READ | PROT_WRITE));
}

void add_region() {
  if (arena.base == nullptr) reserve_arena();
  const size_t offset = region_count * kRegionBytes;
  if (offset == arena.size || mprotect(arena.base + offset, kRegionBytes, PROT_READ | PROT_WRITE) != 0) {
    out_of_memory(kRegionBytes);
  }
  cold_pages[region_count++] = kAllCold;
}

// A region with cold pages must not be huge, or the kernel would fill them in again.
void set_huge(size_t region, bool huge) {
  madvise(arena.base + region * kRegionBytes, kRegionBytes, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

Page* take_cold_page() {
  while (first_cold_region < region_count && cold_pages[first_cold_region] == 0) ++first_cold_region;
  if (first_cold_region == region_count) add_region();
  const size_t region = first_cold_region;
  uint16_t& cold = cold_pages[region];
  Page* first = page_table + region * kPagesPerRegion;
  Page* page = first + __builtin_ctz(cold);
  const bool may_be_huge = region >= kSmallRegions;
  if (cold == kAllCold && may_be_huge) {
    // The first touch will make all of it resident.
    for (size_t i = kPagesPerRegion - 1; i > 0; --i) give_page(first + i);
    cold = 0;
  } else {
    if (cold == kAllCold) set_huge(region, false);
    cold &= cold - 1;
  }
  if (cold == 0 && may_be_huge) set_huge(region, true);
  return page;
}

void make_cold(Page* page) {
  const size_t index = page - page_table;
  const size_t region = index / kPagesPerRegion;
  if (cold_pages[region] == 0) set_huge(region, false);
  cold_pages[region] |= 1U << index % kPagesPerRegion;
  first_cold_region = std::min(first_cold_region, region);
  madvise(start_of(page), kPageBytes, MADV_DONTNEED);
}

}  // namespace

Page* take_page() {
  Page* page = spare_pages.back();
  if (page == nullptr) return take_cold_page();
  spare_pages.remove(page);
  return page;
}

void give_page(Page* page) {
  page->emptied_us = steady_us();
  spare_pages.push_back(page);
}

bool return_old_pages() {
  // The rest of a new region is kept, so that it stays one huge page while it fills, unless that is much of the whole.
  const size_t kept = held() >= kLargeDataBytes ? kPagesPerRegion - 1 : 0;
  const int64_t old_enough = steady_us() - kSpareLifeUs;
  for (int i = 0; i < 4; ++i) {
    Page* page = spare_pages.front();
    if (spare_pages.size() <= kept || page->emptied_us > old_enough) return false;
    spare_pages.remove(page);
    make_cold(page);
  }
  return true;
}

void trim_heap() {
#if !defined(REDWING_SANITIZE)
  mi_collect(true);
#endif
}

size_t spare_bytes() { return spare_pages.size() * kPageBytes; }

size_t physical_bytes() { return static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE); }

size_t resident_bytes() {
  size_t pages = 0;
  if (FILE* file = std::fopen("/proc/self/statm", "re")) {
    if (std::fscanf(file, "%*u %zu", &pages) != 1) pages = 0;
    std::fclose(file);
  }
  return pages * sysconf(_SC_PAGESIZE);
}

void out_of_memory(size_t size) {
  log::warning({"Out of memory allocating ", size, " bytes"});
  std::abort();
}

}  // namespace redwing::memory
