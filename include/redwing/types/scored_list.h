#pragma once

#include <forward_list>
#include <string>
#include <vector>

#include "redwing/types/sorted_set.h"

namespace redwing {

// How the scores of one member combine. A sum that is not a number counts as 0.
enum class Aggregate : uint8_t { sum, min, max };

double combine(Aggregate aggregate, double total, double score);

// Members on their way to becoming a sorted set or a reply. Gathering, sorting and then building in one go is several
// times faster than inserting them one by one.
class ScoredList {
 public:
  ScoredList() = default;
  ScoredList(const SortedSet& set, RankRange range) { add(set, range); }

  size_t size() const { return members_.size(); }
  std::span<const ScoredMember> members() const { return members_; }

  void reserve(size_t count) { members_.reserve(count); }
  // The bytes must outlive the list, or come from keep().
  void add(Bytes member, double score) { members_.push_back({member, score}); }
  void add(const SortedSet& set, RankRange range);
  // A copy that lasts as long as the list.
  Bytes keep(Bytes bytes);

  // Makes the members distinct: each one added since the last call is combined into any earlier one of its name.
  void fold(Aggregate aggregate);

  // Puts the members in order. Nothing can be folded afterwards.
  void sort();
  // The members must be distinct and in order.
  OwnedValue to_value() const;

 private:
  void grow_index(size_t count);
  uint64_t& slot_for(const Hashed& member);

  std::vector<ScoredMember> members_;
  // An open-addressed table of the first `folded_` members. A slot is 0, or the top of a hash and a position plus 1.
  std::vector<uint64_t> index_;
  size_t folded_ = 0;
  std::forward_list<std::string> copies_;
};

}  // namespace redwing
