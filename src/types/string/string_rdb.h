// A chunked string in RDB form: a plain string or, if it is very sparse and the file allows it, a record of our own.
// docs/persistence.md gives that record's bytes.
#pragma once

#include <map>

#include "redwing/types/rdb_codec.h"
#include "types/string/chunked_string.h"

namespace redwing {

// True for a string that is mostly zeros. Kind::save then takes little time and space, so it needs no StringSaver.
bool is_saved_compressed(const ChunkedString& string, const RdbWriter& out);

// Writes a string as it was when this was made.
class StringSaver {
 public:
  static constexpr size_t kSliceBytes = 32 * Chunk::kBytes;

  StringSaver(const ChunkedString& string, RdbWriter& out);
  StringSaver(const StringSaver&) = delete;
  StringSaver& operator=(const StringSaver&) = delete;
  ~StringSaver();

  // True when the value is complete.
  bool save_some();
  // Call before a chunk changes. A string's bytes must be written in order, so its old state waits here.
  void keep(const Chunk& chunk);

 private:
  size_t next_occupied() const;
  size_t write_bytes(const Chunk& chunk);
  size_t write_set_bits(const Chunk& chunk);

  const ChunkedString& string_;
  RdbWriter& out_;
  const size_t size_;
  const size_t end_index_;
  const bool is_own_record_;
  size_t next_index_ = 0;
  std::map<size_t, Chunk, std::less<>, memory::Allocator<std::pair<const size_t, Chunk>>> kept_;
};

}  // namespace redwing
