// A filter outside memory: RedisBloom's RDB value, and the header of BF.SCANDUMP and BF.LOADCHUNK.
#pragma once

#include "modules/bloom/filter.h"

namespace redwing::bloom {

extern const Kind kKind;

// All of a filter but its bits.
struct Header {
  // Empty if the bytes are not a valid header.
  static std::optional<Header> decode(Bytes bytes);
  static std::string encode(const Filter& filter);

  uint32_t flags = 0;
  uint32_t expansion = 0;
  std::vector<LayerShape> layers;
};

// Writes a filter as it was at one moment, a region of its bits at a time, while it goes on changing. Inserts land all
// over the last layer, so keeping old copies of regions would soon double it. A region that is still to be written
// lists the bits set since instead, until a copy is the smaller.
class FilterSave : public memory::Counted {
 public:
  static constexpr size_t kRegionBytes = size_t{64} << 10;

  FilterSave(const Filter& filter, RdbWriter& out);

  // True when the value is complete.
  bool write_region();

  // For a bit that is clear.
  void before_setting(size_t layer, uint64_t bit);
  void before_overwriting(size_t layer, size_t offset, size_t size);

 private:
  struct Region {
    memory::Vector<uint32_t> bits_set;
    memory::Vector<char> old_bytes;
  };
  struct SavedLayer {
    LayerShape shape;
    memory::Vector<Region> regions;
  };

  // Null if that region has been written, or is newer than the save.
  Region* pending_region(size_t layer, size_t index);
  Bytes current_bytes(size_t layer, size_t index) const;
  void keep_old_bytes(size_t layer, size_t index);

  const Filter& filter_;
  RdbWriter& out_;
  memory::Vector<SavedLayer> layers_;
  size_t next_layer_ = 0;
  size_t next_region_ = 0;
};

}  // namespace redwing::bloom
