#pragma once

#include "redwing/types/value.h"

namespace redwing {

class RdbReader;

// What generic code (TYPE, OBJECT, DUMP, snapshots) needs to know of a data type. Each type defines one constant.
struct Kind {
  Type type;
  Bytes name;
  // The name that Redis would give for OBJECT ENCODING.
  Bytes (*encoding)(const Value& value);
  // The RDB type byte, and the value that follows it and the key.
  uint8_t (*rdb_type)(const Value& value, const RdbWriter& out);
  void (*save)(const Value& value, RdbWriter& out);
  // Fills `out`, which does not exist yet. Returns false, having read nothing, if `rdb_type` is not a form of this
  // type. Throws RdbError on anything invalid. A module's is called after its id was read, with the id's version as
  // `rdb_type`.
  bool (*load)(unsigned rdb_type, RdbReader& in, MutableValue& out);
  // For Type::module: the RDB module id, with zero as its version.
  uint64_t module_id = 0;
};

// The types that a server has.
class Kinds {
 public:
  void add(const Kind& kind) {
    all_.push_back(&kind);
    by_type_[static_cast<size_t>(kind.type)] = &kind;
  }

  const Kind& of(const Value& value) const {
    return value.type() == Type::module ? *value.object().module_kind() : *by_type_[static_cast<size_t>(value.type())];
  }

  const std::vector<const Kind*>& all() const { return all_; }

 private:
  std::vector<const Kind*> all_;
  const Kind* by_type_[kTypeCount] = {};
};

}  // namespace redwing
