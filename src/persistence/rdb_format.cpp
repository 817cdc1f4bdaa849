#include "redwing/persistence/rdb_format.h"

#include "redwing/base/text.h"

namespace redwing {
namespace {

constexpr uint8_t kModuleType = 7;
constexpr uint8_t kArrayType = 28;
constexpr uint64_t kModuleVersionMask = 1023;

void read_module_value(const Kinds& kinds, RdbReader& in, MutableValue& out) {
  const uint64_t id = in.length();
  const uint64_t version = id & kModuleVersionMask;
  for (const Kind* kind : kinds.all()) {
    if (kind->module_id != 0 && kind->module_id == id - version && kind->load(version, in, out)) return;
  }
  throw RdbUnsupported(concat({"Redwing lacks the module type ", rdb_module_name(id), " (version ", version, ")"}));
}

}  // namespace

void read_rdb_value(const Kinds& kinds, uint8_t rdb_type, RdbReader& in, MutableValue& out) {
  if (rdb_type == kModuleType) return read_module_value(kinds, in, out);
  for (const Kind* kind : kinds.all()) {
    if (kind->module_id == 0 && kind->load(rdb_type, in, out)) return;
  }
  if (rdb_type == kArrayType) throw RdbUnsupported("Redwing lacks the type array (the AR* commands)");
  throw RdbError(concat({"unknown type ", rdb_type}));
}

std::string rdb_module_name(uint64_t module_id) {
  constexpr Bytes kAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  std::string name;
  for (int shift = 58; shift >= 10; shift -= 6) name += kAlphabet[module_id >> shift & 63];
  return name;
}

Buffer dump_payload(const Kinds& kinds, const Value& value) {
  const Kind& kind = kinds.of(value);
  RdbWriter out;
  out.byte(kind.rdb_type(value, out));
  kind.save(value, out);
  seal_dump_payload(out);
  return std::move(out.buffer());
}

}  // namespace redwing
