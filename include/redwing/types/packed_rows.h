// Rows of short strings in a packed value: the members of a small set, or the fields and values of a small hash.
//
//   the bytes of all cells, first row first | one size byte for each cell, last row first
//
// A walk moves inwards from both ends, and is over when they meet, so there is no header. With sizes kept apart from
// the bytes, a search need not wait for one row to learn where the next begins.
#pragma once

#include <array>

#include "redwing/types/value.h"

namespace redwing {

// Redis packs cells of up to this size, and so do we...
inline constexpr size_t kShortCellBytes = 64;

// ...and longer ones too, while the value is small enough to move about cheaply.
inline bool fits_in_cell(Bytes cell, const Value& rows) {
  constexpr size_t kSmallValueBytes = 4096;
  return cell.size() <= kShortCellBytes || (cell.size() <= UINT8_MAX && rows.packed().size() < kSmallValueBytes);
}

// A position in the rows: a row, or their end. Any change to the value ends it.
template <size_t kColumns>
class PackedRow {
 public:
  using Cells = std::array<Bytes, kColumns>;

  // The first row. `rows` must be the end of a value's packed bytes.
  explicit PackedRow(Bytes rows) : data_(rows.data()), sizes_(rows.data() + rows.size()), end_(sizes_) {}

  explicit operator bool() const { return data_ < sizes_; }
  size_t index() const { return static_cast<size_t>(end_ - sizes_) / kColumns; }

  Bytes operator[](size_t column) const { return {data_ + size_of_first(column), size_of(column)}; }

  void next() {
    data_ += size_of_first(kColumns);
    sizes_ -= kColumns;
  }

  PackedRow skip(size_t count) const {
    PackedRow row = *this;
    for (; count > 0 && row; --count) row.next();
    return row;
  }
  PackedRow end() const { return skip(SIZE_MAX); }

  // The row whose first cell is `name`, or the end.
  PackedRow find(Bytes name) const {
    // Names tend to differ at their ends. Before the first cell there are always two bytes of the record to read.
    const size_t size = name.size();
    const unsigned mask = size >= 2 ? 0xFFFF : size * 0xFF00;
    const unsigned ending = size >= 2   ? load<uint16_t>(name.data() + size - 2)
                            : size == 1 ? static_cast<uint8_t>(name[0]) << 8
                                        : 0;
    PackedRow row = *this;
    for (; row; row.next()) {
      const size_t found = row.size_of(0);
      const size_t difference = (found ^ size) | ((load<uint16_t>(row.data_ + found - 2) & mask) ^ ending);
      if (difference == 0 && same_bytes(row[0], name)) break;
    }
    return row;
  }

  // True if Redis would not have packed some cell from here on.
  bool has_long_cell() const {
    for (const char* size = end().sizes_; size < sizes_; ++size) {
      if (static_cast<uint8_t>(*size) > kShortCellBytes) return true;
    }
    return false;
  }

  void insert_before(MutableValue& value, const Cells& cells) const {
    size_t bytes = 0;
    for (const Bytes cell : cells) bytes += cell.size();
    const size_t later_rows = *this ? sizes_ - data_ : 0;
    char* out = value.splice(offset_in(value), 0, bytes + kColumns);
    if (later_rows > 0) std::memmove(out + bytes, out + bytes + kColumns, later_rows);
    char* sizes = out + bytes + later_rows + kColumns;
    for (const Bytes cell : cells) {
      out = copy_bytes(out, cell);
      *--sizes = static_cast<char>(cell.size());
    }
  }

  void erase(MutableValue& value) const {
    const size_t bytes = size_of_first(kColumns);
    const size_t offset = offset_in(value);
    char* later_rows = value.packed_data() + offset + bytes;
    std::memmove(later_rows + kColumns, later_rows, sizes_ - kColumns - later_rows);
    value.splice(offset, bytes + kColumns, 0);
  }

  void replace(MutableValue& value, size_t column, Bytes cell) const {
    const size_t offset = offset_in(value) + size_of_first(column);
    const size_t old_size = size_of(column);
    char* packed = value.packed_data();
    packed[sizes_ - 1 - column - packed] = static_cast<char>(cell.size());
    copy_bytes(cell.size() == old_size ? packed + offset : value.splice(offset, old_size, cell.size()), cell);
  }

 private:
  size_t size_of(size_t column) const { return static_cast<uint8_t>(*(sizes_ - 1 - column)); }
  size_t size_of_first(size_t columns) const {
    size_t bytes = 0;
    for (size_t column = 0; column < columns; ++column) bytes += size_of(column);
    return bytes;
  }
  size_t offset_in(const Value& value) const { return data_ - value.packed().data(); }

  const char* data_;
  // Just past the size of this row's first cell.
  const char* sizes_;
  const char* end_;
};

}  // namespace redwing
