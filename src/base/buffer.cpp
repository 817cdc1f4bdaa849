#include "redwing/base/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/pages.h"

namespace redwing {
namespace {

// Blocks from this size on are mappings, which grow without a copy and leave nothing resident behind.
constexpr size_t kMappedBytes = size_t{16} << 20;

char* checked(void* block, size_t size) {
  if (block == nullptr || block == MAP_FAILED) memory::out_of_memory(size);
  return static_cast<char*>(block);
}

char* new_block(size_t size) {
  if (size < kMappedBytes) return checked(std::malloc(size), size);
  return checked(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), size);
}

void free_block(char* block, size_t size) {
  if (size < kMappedBytes) return std::free(block);
  munmap(block, size);
}

}  // namespace

void Buffer::grow(size_t more) {
  if (!empty() && size() + more > bound_) {
    has_overflowed_ = true;
    clear();
  }
  const size_t used = size();
  size_t offset = begin_ - block_;
  // Sliding down is paid for by the bytes consumed since the last time.
  if (offset >= used) {
    end_ = copy_bytes(block_, bytes());
    begin_ = block_;
    offset = 0;
    if (used + more <= capacity()) return;
  }
  size_t new_capacity = std::max({used + more, std::min(2 * used, bound_), first_capacity_, size_t{256}});
  if (capacity() >= kMappedBytes) {
    new_capacity += offset;
    block_ = checked(mremap(block_, capacity(), new_capacity, MREMAP_MAYMOVE), new_capacity);
    begin_ = block_ + offset;
  } else {
    char* const block = new_block(new_capacity);
    copy_bytes(block, bytes());
    free_block(block_, capacity());
    block_ = begin_ = block;
  }
  end_ = begin_ + used;
  limit_ = block_ + new_capacity;
}

void Buffer::insert(size_t offset, Bytes bytes) {
  reserve(bytes.size());
  if (has_overflowed_) return;
  std::memmove(begin_ + offset + bytes.size(), begin_ + offset, size() - offset);
  copy_bytes(begin_ + offset, bytes);
  end_ += bytes.size();
}

void Buffer::release() {
  if (block_ == nullptr) return;
  first_capacity_ = std::min(capacity(), size_t{16} << 10);
  free_block(block_, capacity());
  block_ = begin_ = end_ = limit_ = nullptr;
}

void Buffer::swap(Buffer& other) noexcept {
  std::swap(block_, other.block_);
  std::swap(begin_, other.begin_);
  std::swap(end_, other.end_);
  std::swap(limit_, other.limit_);
}

}  // namespace redwing
