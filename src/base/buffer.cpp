#include "redwing/base/buffer.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/pages.h"

namespace redwing {

void Buffer::grow(size_t room) {
  const size_t used = size();
  const size_t consumed = begin_ - block_;
  // Sliding down is paid for by the bytes consumed since the last time.
  if (consumed >= used && used + room <= capacity()) {
    copy_bytes(block_, bytes());
    begin_ = block_;
    end_ = block_ + used;
    return;
  }
  const size_t new_capacity = std::max({used + room, 2 * used, first_capacity_, size_t{256}});
  char* block = static_cast<char*>(std::malloc(new_capacity));
  if (block == nullptr) memory::out_of_memory(new_capacity);
  end_ = copy_bytes(block, bytes());
  std::free(block_);
  block_ = begin_ = block;
  limit_ = block + new_capacity;
}

void Buffer::insert(size_t offset, Bytes bytes) {
  reserve(bytes.size());
  std::memmove(begin_ + offset + bytes.size(), begin_ + offset, size() - offset);
  copy_bytes(begin_ + offset, bytes);
  end_ += bytes.size();
}

void Buffer::release() {
  if (block_ == nullptr) return;
  first_capacity_ = std::min(capacity(), size_t{16} << 10);
  std::free(block_);
  block_ = begin_ = end_ = limit_ = nullptr;
}

void Buffer::swap(Buffer& other) noexcept {
  std::swap(block_, other.block_);
  std::swap(begin_, other.begin_);
  std::swap(end_, other.end_);
  std::swap(limit_, other.limit_);
}

}  // namespace redwing
