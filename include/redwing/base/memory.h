// The allocator for users' data. Only the keyspace thread may call it.
//
// Blocks of up to 16 KB come from 128 KB pages in one reserved range, the arena. A page holds one size class and no
// headers. Classes step by 2 bytes up to 64 and by at most 6% after that, where malloc steps by 16 bytes. Larger blocks
// come from malloc. A block is aligned to every power of two, up to 64 (16 for large blocks), that divides its size.
#pragma once

#include <vector>

#include "redwing/base/bytes.h"

namespace redwing::memory {

inline constexpr size_t kMaxSlabBytes = 16384;
inline constexpr size_t kPageBytes = size_t{128} << 10;

// Out of memory ends the process.
void* allocate(size_t size);
// Big ones ask for huge pages and are not touched until used.
void* allocate_zeroed(size_t size);
void release(void* block);

// The usable size, which is at least what was asked for. Using all of it is free.
size_t capacity(const void* block);

// Moves a block out of a sparsely used page, so that the page can go back to the system. Returns where it now is.
void* compact(void* block);

struct Arena {
  char* base = nullptr;
  size_t size = 0;
  size_t used_bytes = 0;
  size_t held_bytes = 0;
  // For each page, how many bytes after the first of a block are worth a prefetch.
  uint16_t* prefetch_reach = nullptr;
};
extern Arena arena;

inline bool in_arena(const void* block) {
  return reinterpret_cast<uintptr_t>(block) - reinterpret_cast<uintptr_t>(arena.base) < arena.size;
}

// Requests a block, or the start of a long one. Its page tells its size, so nothing waits for the block itself.
inline void prefetch_block(const char* block) {
  prefetch(block);
  if (!in_arena(block)) [[unlikely]]
    return;
  const size_t reach = arena.prefetch_reach[static_cast<size_t>(block - arena.base) / kPageBytes];
  for (size_t offset = kCacheLineBytes; offset < reach; offset += kCacheLineBytes) prefetch(block + offset);
  prefetch(block + reach);
}

// The capacity of all live blocks.
inline size_t used() { return arena.used_bytes; }
// The same, with the whole of each page that holds any.
inline size_t held() { return arena.held_bytes; }

// Free space in pages that also hold live blocks, as far as compact() could win it.
size_t fragmented_bytes();
// Empty pages that are still resident.
size_t spare_bytes();

// Gives a few empty pages back to the system. True if there are more.
bool return_spare_pages();
// Makes malloc give back what has been freed, such as clients' buffers. By itself it does so only while it is busy.
void trim_heap();

size_t resident_bytes();
size_t physical_bytes();

// Derive from this to have `new` use the slabs.
struct Counted {
  static void* operator new(size_t size) { return allocate(size); }
  static void operator delete(void* block) { release(block); }
};

template <class T>
struct Allocator {
  using value_type = T;
  Allocator() = default;
  template <class Other>
  Allocator(const Allocator<Other>& /*other*/) {}
  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer
  T* allocate(size_t count) { return static_cast<T*>(memory::allocate(count * sizeof(T))); }
  void deallocate(T* block, size_t /*count*/) { release(block); }
  friend bool operator==(Allocator /*a*/, Allocator /*b*/) { return true; }
};

template <class T>
using Vector = std::vector<T, Allocator<T>>;

}  // namespace redwing::memory
