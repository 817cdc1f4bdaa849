// A set of strings, in one of three forms:
//
//   packed integers  up to 512, ascending
//   packed strings   up to 128, in the order of their arrival
//   an object        integers in tables of bare numbers, beside a table of all other members
//
// The limits and orders of the packed forms are Redis's, which applications rely on.
#pragma once

#include <span>

#include "redwing/base/function_ref.h"
#include "redwing/base/hash.h"
#include "redwing/base/random.h"
#include "redwing/types/kind.h"

namespace redwing {

extern const Kind kSetKind;

// Reads a set. A value that does not exist is an empty one.
class SetView {
 public:
  // A member's bytes last only for its visit, which must not change the set.
  using Visitor = FunctionRef<void(Bytes)>;

  explicit SetView(const Value& value) : value_(value) {}

  size_t size() const;
  bool contains(Bytes member) const;
  void for_each(Visitor visit) const;
  // Visits about `count` members and returns the next cursor, 0 at the end. A packed set comes whole.
  uint64_t scan(uint64_t cursor, size_t count, Visitor visit) const;
  // Visits one member, each as likely as any other. The set must not be empty.
  void pick(Random& random, Visitor visit) const;

  const Value& value() const { return value_; }

 private:
  Value value_;
};

}  // namespace redwing
