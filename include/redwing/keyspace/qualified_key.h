#pragma once

#include <string>

#include "redwing/base/hash.h"

namespace redwing {

// A key with the number of its database, for tables of what clients wait for or watch.
class QualifiedKey {
 public:
  QualifiedKey() = default;
  QualifiedKey(int database, Bytes key) { assign(database, key); }

  // Reuses its memory, for lookups.
  const QualifiedKey& assign(int database, Bytes key) {
    database_ = database;
    key_ = key;
    return *this;
  }

  int database() const { return database_; }
  Bytes key() const { return key_; }
  bool operator==(const QualifiedKey&) const = default;

  struct Hash {
    size_t operator()(const QualifiedKey& key) const { return hash_bytes(key.key()) + key.database(); }
  };

 private:
  int database_ = 0;
  std::string key_;
};

}  // namespace redwing
