#include "modules/bloom/formats.h"

#include <algorithm>

#include "redwing/types/rdb_codec.h"

namespace redwing::bloom {
namespace {

constexpr uint8_t kRdbModuleType = 7;
// "MBbloom--" at six bits a character, then ten bits for the version.
constexpr uint64_t kModuleId = 0x3016E5A289BEF800;
constexpr unsigned kVersion = 4;
constexpr unsigned kFirstVersionWithFlags = 2;

enum FieldTag : uint8_t { kEndTag = 0, kUnsignedTag = 2, kDoubleTag = 4, kStringTag = 5 };

#pragma pack(push, 1)
struct DumpedFilter {
  uint64_t items;
  uint32_t layer_count;
  uint32_t flags;
  uint32_t expansion;
};

struct DumpedLayer {
  uint64_t bytes;
  uint64_t bits;
  uint64_t items;
  double error_rate;
  double bits_per_item;
  uint32_t probes;
  uint64_t capacity;
  uint8_t used_bits_log2;
};
#pragma pack(pop)
static_assert(sizeof(DumpedFilter) == 20 && sizeof(DumpedLayer) == 53);

template <class Record>
void append(std::string& out, const Record& record) {
  out.append(reinterpret_cast<const char*>(&record), sizeof record);
}

void write_field(RdbWriter& out, uint64_t value) {
  out.length(kUnsignedTag);
  out.length(value);
}

void write_field(RdbWriter& out, double value) {
  out.length(kDoubleTag);
  out.fixed(value);
}

// Up to the start of its bits.
void write_layer_head(RdbWriter& out, const LayerShape& shape) {
  write_field(out, shape.capacity);
  write_field(out, shape.error_rate);
  write_field(out, shape.probes);
  write_field(out, shape.bits_per_item);
  write_field(out, shape.bits);
  write_field(out, shape.used_bits_log2);
  out.length(kStringTag);
  out.length(shape.bytes());
}

void require(bool condition) {
  if (!condition) throw RdbError("a Bloom filter is invalid");
}

RdbReader& field(RdbReader& in, FieldTag tag) {
  require(in.length() == tag);
  return in;
}

uint64_t read_unsigned(RdbReader& in) { return field(in, kUnsignedTag).length(); }
double read_double(RdbReader& in) { return field(in, kDoubleTag).fixed<double>(); }

void load_layer(unsigned version, RdbReader& in, Filter& filter) {
  LayerShape shape;
  shape.capacity = read_unsigned(in);
  shape.error_rate = read_double(in);
  shape.probes = read_unsigned(in);
  shape.bits_per_item = read_double(in);
  if (version > 0) {
    shape.bits = read_unsigned(in);
    shape.used_bits_log2 = read_unsigned(in);
  } else {
    const double bits = static_cast<double>(shape.capacity) * shape.bits_per_item;
    require(bits >= 1 && bits < 0x1p63);
    shape.bits = static_cast<uint64_t>(bits);
  }
  std::string scratch;
  const Bytes bits = field(in, kStringTag).string(scratch);
  shape.items = read_unsigned(in);
  require(shape.is_valid() && bits.size() == shape.bytes());
  filter.add_layer(shape, bits);
}

bool load_filter(unsigned version, RdbReader& in, MutableValue& out) {
  if (version > kVersion) throw RdbError("a Bloom filter was written by a newer RedisBloom");
  const uint64_t items = read_unsigned(in);
  const uint64_t layer_count = read_unsigned(in);
  const uint64_t flags = version >= kFirstVersionWithFlags ? read_unsigned(in) : 0;
  const uint64_t expansion = version == kVersion ? read_unsigned(in) : 2;
  require(layer_count > 0 && flags <= kKnownFlags && expansion <= UINT32_MAX);
  auto filter = std::make_unique<Filter>(flags, expansion);
  for (uint64_t i = 0; i < layer_count; ++i) load_layer(version, in, *filter);
  field(in, kEndTag);
  require(filter->items() == items);
  out.assign(Type::module, std::move(filter));
  return true;
}

void save_filter(const Value& value, RdbWriter& out) {
  FilterSave save(value.object<Filter>(), out);
  while (!save.write_region()) {
  }
}

}  // namespace

const Kind kKind{
    .type = Type::module,
    .name = "MBbloom--",
    .encoding = [](const Value& /*value*/) { return Bytes("raw"); },
    .rdb_type = [](const Value& /*value*/, const RdbWriter& /*out*/) { return kRdbModuleType; },
    .save = save_filter,
    .load = load_filter,
    .module_id = kModuleId,
};

std::optional<Header> Header::decode(Bytes bytes) {
  if (bytes.size() < sizeof(DumpedFilter)) return std::nullopt;
  const auto dumped = load<DumpedFilter>(bytes.data());
  bytes.remove_prefix(sizeof dumped);
  if (bytes.empty() || bytes.size() != dumped.layer_count * sizeof(DumpedLayer) || dumped.flags > kKnownFlags) {
    return std::nullopt;
  }
  Header header{dumped.flags, dumped.expansion, {}};
  __uint128_t items = 0;
  for (; !bytes.empty(); bytes.remove_prefix(sizeof(DumpedLayer))) {
    const auto layer = load<DumpedLayer>(bytes.data());
    const LayerShape shape{layer.capacity,      layer.items,  layer.bits,          layer.error_rate,
                           layer.bits_per_item, layer.probes, layer.used_bits_log2};
    if (!shape.is_valid() || shape.bits % 8 != 0 || shape.bytes() != layer.bytes) return std::nullopt;
    items += shape.items;
    header.layers.push_back(shape);
  }
  return items == dumped.items ? std::optional(std::move(header)) : std::nullopt;
}

std::string Header::encode(const Filter& filter) {
  std::string bytes;
  append(bytes, DumpedFilter{filter.items(), static_cast<uint32_t>(filter.layers().size()), filter.flags(),
                             filter.expansion()});
  for (const Layer& layer : filter.layers()) {
    append(bytes, DumpedLayer{layer.bytes(), layer.bits, layer.items, layer.error_rate, layer.bits_per_item,
                              static_cast<uint32_t>(layer.probes), layer.capacity,
                              static_cast<uint8_t>(layer.used_bits_log2)});
  }
  return bytes;
}

FilterSave::FilterSave(const Filter& filter, RdbWriter& out) : filter_(filter), out_(out) {
  for (const Layer& layer : filter.layers()) {
    layers_.push_back({layer, memory::Vector<Region>((layer.bytes() + kRegionBytes - 1) / kRegionBytes)});
  }
  out.length(kModuleId | kVersion);
  for (const uint64_t value :
       {filter.items(), uint64_t{layers_.size()}, uint64_t{filter.flags()}, uint64_t{filter.expansion()}}) {
    write_field(out, value);
  }
}

bool FilterSave::write_region() {
  SavedLayer& layer = layers_[next_layer_];
  if (next_region_ == 0) write_layer_head(out_, layer.shape);
  Region& region = layer.regions[next_region_];
  if (!region.bits_set.empty()) keep_old_bytes(next_layer_, next_region_);
  out_.raw(region.old_bytes.empty() ? current_bytes(next_layer_, next_region_)
                                    : Bytes(region.old_bytes.data(), region.old_bytes.size()));
  region = Region();
  if (++next_region_ < layer.regions.size()) return false;

  write_field(out_, layer.shape.items);
  next_region_ = 0;
  if (++next_layer_ < layers_.size()) return false;
  out_.length(kEndTag);
  return true;
}

FilterSave::Region* FilterSave::pending_region(size_t layer, size_t index) {
  const bool is_written = layer < next_layer_ || (layer == next_layer_ && index < next_region_);
  return is_written || layer >= layers_.size() ? nullptr : &layers_[layer].regions[index];
}

Bytes FilterSave::current_bytes(size_t layer, size_t index) const {
  const Layer& current = filter_.layers()[layer];
  return Bytes(current.data, current.bytes()).substr(index * kRegionBytes, kRegionBytes);
}

void FilterSave::keep_old_bytes(size_t layer, size_t index) {
  Region* region = pending_region(layer, index);
  if (region == nullptr || !region->old_bytes.empty()) return;
  const Bytes current = current_bytes(layer, index);
  region->old_bytes.assign(current.begin(), current.end());
  for (const uint32_t bit : region->bits_set) region->old_bytes[bit / 8] ^= static_cast<char>(1 << bit % 8);
  region->bits_set = memory::Vector<uint32_t>();
}

void FilterSave::before_setting(size_t layer, uint64_t bit) {
  constexpr size_t kRegionBits = 8 * kRegionBytes;
  Region* region = pending_region(layer, bit / kRegionBits);
  if (region == nullptr || !region->old_bytes.empty()) return;
  if (region->bits_set.size() == kRegionBytes / sizeof(uint32_t)) return keep_old_bytes(layer, bit / kRegionBits);
  region->bits_set.push_back(bit % kRegionBits);
}

void FilterSave::before_overwriting(size_t layer, size_t offset, size_t size) {
  for (size_t index = offset / kRegionBytes; index * kRegionBytes < offset + size; ++index) {
    keep_old_bytes(layer, index);
  }
}

}  // namespace redwing::bloom
