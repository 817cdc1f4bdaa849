// Intersections and differences walk one set and test its members against the others in batches, so that the cache
// misses of a batch overlap.
#include <algorithm>

#include "types/set/large_set.h"
#include "types/set/packed_set.h"

namespace redwing {
namespace {

using MemberVisitor = FunctionRef<void(const SetMember&)>;

// Passes on the members that are in all of some sets, or in none of them.
class Sieve {
 public:
  enum class Keep : uint8_t { in_all, in_none };

  Sieve(Sets sets, Keep keep, MemberVisitor pass) : sets_(sets), keeps_found_(keep == Keep::in_all), pass_(pass) {}

  // Stops soon after `limit` members have passed.
  size_t sift(const SetView& source, size_t limit = SIZE_MAX) {
    const Value& value = source.value();
    if (value && !value.is_packed()) {
      sift_large(value.object<LargeSet>(), limit);
    } else if (holds_packed_strings(value)) {
      for (MemberRow row = first_member(value); row && passed_ < limit; row.next()) add(SetMember::of(row[0]));
    } else {
      const PackedIntegers numbers(value);
      for (size_t i = 0; i < numbers.size() && passed_ < limit; ++i) add(SetMember(numbers[i]));
    }
    flush();
    return std::min(passed_, limit);
  }

 private:
  static constexpr size_t kBatch = 32;
  static constexpr size_t kScanCount = 256;

  void sift_large(const LargeSet& source, size_t limit) {
    const auto add_integer = [this](int64_t number) { add(SetMember(number)); };
    const auto add_string = [this](Bytes text) { add(SetMember(Hashed(text))); };
    if (limit >= source.size()) return source.for_each({add_integer, add_string});
    uint64_t cursor = 0;
    do {
      cursor = source.scan(cursor, std::min(kScanCount, limit + seen_), {add_integer, add_string});
      flush();
    } while (cursor != 0 && passed_ < limit);
  }

  void add(const SetMember& member) {
    batch_[count_++] = member;
    if (count_ == kBatch) flush();
  }

  void flush() {
    seen_ += count_;
    for (size_t i = 0; i < sets_.size() && count_ > 0; ++i) test_against(sets_[i].value());
    for (size_t i = 0; i < count_; ++i) pass_(batch_[i]);
    passed_ += count_;
    count_ = 0;
  }

  void test_against(const Value& set) {
    if (set && !set.is_packed()) {
      const auto& large = set.object<LargeSet>();
      for (size_t i = 0; i < count_; ++i) large.prefetch(batch_[i], 0);
      for (size_t i = 0; i < count_; ++i) large.prefetch(batch_[i], 1);
      retain([&](const SetMember& member) { return large.contains(member); });
    } else if (holds_packed_strings(set)) {
      const auto has_text = [first = first_member(set)](Bytes text) { return static_cast<bool>(first.find(text)); };
      retain([&](const SetMember& member) { return member.with_text(has_text); });
    } else {
      retain([numbers = PackedIntegers(set)](const SetMember& member) {
        return member.form != SetMember::Form::string && numbers.find(member.number).is_taken;
      });
    }
  }

  template <class Test>
  void retain(const Test& is_found) {
    size_t kept = 0;
    for (size_t i = 0; i < count_; ++i) {
      if (is_found(batch_[i]) == keeps_found_) batch_[kept++] = batch_[i];
    }
    count_ = kept;
  }

  Sets sets_;
  bool keeps_found_;
  MemberVisitor pass_;
  SetMember batch_[kBatch];
  size_t count_ = 0;
  size_t seen_ = 0;
  size_t passed_ = 0;
};

// Equal sizes keep their order.
std::vector<SetView> smallest_first(Sets sets) {
  std::vector<std::pair<size_t, size_t>> order(sets.size());
  for (size_t i = 0; i < sets.size(); ++i) order[i] = {sets[i].size(), i};
  std::sort(order.begin(), order.end());
  std::vector<SetView> sorted;
  sorted.reserve(sets.size());
  for (const auto& [size, index] : order) sorted.push_back(sets[index]);
  return sorted;
}

size_t sift_common(Sets sorted, size_t limit, MemberVisitor visit) {
  return Sieve(sorted.subspan(1), Sieve::Keep::in_all, visit).sift(sorted.front(), limit);
}

void sift_exclusive(Sets sets, SetView::Visitor visit) {
  const auto pass = [&](const SetMember& member) { member.with_text(visit); };
  Sieve(sets.subspan(1), Sieve::Keep::in_none, pass).sift(sets.front());
}

// Whether to test each member of the first set, rather than copy it and remove the members of the others.
bool is_sifting_cheaper(Sets sets) {
  size_t tests = 0;
  size_t changes = 0;
  const size_t first_size = sets.front().size();
  for (const SetView& set : sets) {
    tests += set.value() ? first_size : 0;
    changes += set.size();
  }
  return tests / 2 <= changes;
}

OwnedValue copy_and_remove(Sets sets) {
  OwnedValue result = union_of(sets.first(1));
  SetEditor editor(result);
  for (const SetView& set : sets.subspan(1)) set.for_each([&](Bytes member) { editor.remove(member); });
  return result;
}

}  // namespace

size_t count_common(Sets sets, size_t limit) {
  return sift_common(smallest_first(sets), limit, [](const SetMember& /*member*/) {});
}

void for_each_common(Sets sets, SetView::Visitor visit) {
  sift_common(smallest_first(sets), SIZE_MAX, [&](const SetMember& member) { member.with_text(visit); });
}

void for_each_exclusive(Sets sets, SetView::Visitor visit) {
  if (is_sifting_cheaper(sets)) return sift_exclusive(sets, visit);
  const OwnedValue result = copy_and_remove(sets);
  SetView(result).for_each(visit);
}

OwnedValue intersection_of(Sets sets) {
  OwnedValue result(Type::set);
  SetEditor editor(result);
  const std::vector<SetView> sorted = smallest_first(sets);
  if (holds_packed_strings(sorted.front().value())) {
    // The result keeps that set's order, unless only integers are left.
    bool has_string = false;
    sift_common(sorted, SIZE_MAX, [&](const SetMember& kept) { has_string |= kept.form == SetMember::Form::string; });
    if (has_string) editor.start_with_strings();
  }
  for_each_common(sorted, [&](Bytes member) { editor.add(member); });
  return result;
}

OwnedValue difference_of(Sets sets) {
  if (!is_sifting_cheaper(sets)) return copy_and_remove(sets);
  OwnedValue result(Type::set);
  SetEditor editor(result);
  sift_exclusive(sets, [&](Bytes member) { editor.add(member); });
  return result;
}

OwnedValue union_of(Sets sets) {
  OwnedValue result(Type::set);
  const SetView& largest =
      *std::max_element(sets.begin(), sets.end(), [](const auto& a, const auto& b) { return a.size() < b.size(); });
  // A large result has no order to keep, and a copy is quicker than adding one by one.
  const bool starts_as_copy = largest.size() > kMaxPackedIntegers;
  if (starts_as_copy) result.assign_copy(largest.value());
  SetEditor editor(result);
  for (const SetView& set : sets) {
    if (!starts_as_copy || &set != &largest) set.for_each([&](Bytes member) { editor.add(member); });
  }
  return result;
}

}  // namespace redwing
