#include "redwing/types/sorted_set.h"

#include <algorithm>

#include "large_sorted_set.h"

namespace redwing {
namespace {

RankRange ranks_from_to(size_t first, size_t end) { return first < end ? RankRange{first, end - first} : RankRange{}; }

bool is_below(Bytes member, const LexBound& min) {
  using Form = LexBound::Form;
  if (min.form == Form::inclusive) return member < min.text;
  return min.form == Form::exclusive ? member <= min.text : min.form == Form::highest;
}

bool is_above(Bytes member, const LexBound& max) {
  using Form = LexBound::Form;
  if (max.form == Form::inclusive) return member > max.text;
  return max.form == Form::exclusive ? member >= max.text : max.form == Form::lowest;
}

}  // namespace

SortedSet::SortedSet(const Value& value) {
  if (!value) return;
  if (value.is_packed()) {
    packed_ = value.packed();
  } else {
    large_ = &value.object<LargeSortedSet>();
  }
}

size_t SortedSet::size() const {
  if (large_ != nullptr) return large_->table().size();
  return packed_.empty() ? 0 : static_cast<uint8_t>(packed_[0]);
}

const char* SortedSet::packed_entry(size_t rank) const {
  const char* entry = packed_.data() + (packed_.empty() ? 0 : 1);
  for (; rank > 0; --rank) entry = ScoredEntry::end(entry);
  return entry;
}

size_t SortedSet::packed_offset_for(const ScoredMember& item) const {
  const char* entry = packed_entry(0);
  while (entry != packed_.data() + packed_.size() && ScoredEntry::read(entry) < item) entry = ScoredEntry::end(entry);
  return entry - packed_.data();
}

SortedSet::PackedPlace SortedSet::find_packed(Bytes member) const {
  const char* entry = packed_entry(0);
  for (size_t rank = 0, count = size(); rank < count; ++rank, entry = ScoredEntry::end(entry)) {
    if (same_bytes(ScoredEntry::key(entry), member)) return {entry, rank};
  }
  return {};
}

std::optional<double> SortedSet::score(const Hashed& member) const {
  if (large_ != nullptr) {
    if (const auto position = large_->table().find(member)) return ScoredEntry::score(position.node());
  } else if (const char* entry = find_packed(member.bytes).entry) {
    return ScoredEntry::score(entry);
  }
  return std::nullopt;
}

void SortedSet::for_each_score(size_t count, FunctionRef<Hashed(size_t)> member_at,
                               FunctionRef<void(size_t, std::optional<double>)> visit) const {
  constexpr size_t kGroup = 32;
  Bytes members[kGroup];
  uint64_t hashes[kGroup];
  for (size_t first = 0; first < count; first += kGroup) {
    const size_t group = std::min(kGroup, count - first);
    for (size_t i = 0; i < group; ++i) {
      const Hashed member = member_at(first + i);
      members[i] = member.bytes;
      hashes[i] = member.hash;
      if (large_ != nullptr) large_->table().prefetch_buckets(member.hash);
    }
    for (size_t i = 0; large_ != nullptr && i < group; ++i) large_->table().prefetch_node(hashes[i]);
    for (size_t i = 0; i < group; ++i) visit(first + i, score({members[i], hashes[i]}));
  }
}

std::optional<SortedSet::Ranked> SortedSet::rank(const Hashed& member) const {
  if (large_ != nullptr) {
    if (const auto position = large_->table().find(member)) {
      return Ranked{large_->tree().rank(position.node()), ScoredEntry::score(position.node())};
    }
  } else if (const PackedPlace place = find_packed(member.bytes); place.entry != nullptr) {
    return Ranked{place.rank, ScoredEntry::score(place.entry)};
  }
  return std::nullopt;
}

ScoredMember SortedSet::at(size_t rank) const {
  ScoredMember found{};
  for_each({rank, 1}, false, [&](Bytes member, double score) { found = {member, score}; });
  return found;
}

size_t SortedSet::count_below(double score) const {
  if (score == -HUGE_VAL) return 0;
  if (large_ != nullptr) return large_->tree().count_below(score);
  const size_t count = size();
  size_t rank = 0;
  for (const char* entry = packed_entry(0); rank < count && ScoredEntry::score(entry) < score; ++rank) {
    entry = ScoredEntry::end(entry);
  }
  return rank;
}

size_t SortedSet::count_up_to(double score) const {
  return score == HUGE_VAL ? size() : count_below(std::nextafter(score, HUGE_VAL));
}

RankRange SortedSet::between(ScoreBound min, ScoreBound max) const {
  return ranks_from_to(min.is_exclusive ? count_up_to(min.score) : count_below(min.score),
                       max.is_exclusive ? count_below(max.score) : count_up_to(max.score));
}

RankRange SortedSet::between(LexBound min, LexBound max, bool reverse) const {
  if (large_ == nullptr) return packed_between(min, max, reverse);
  const auto count_while = [&](const LexBound& bound, FunctionRef<bool(Bytes)> is_before) -> size_t {
    if (bound.form == LexBound::Form::lowest) return 0;
    return bound.form == LexBound::Form::highest ? size() : large_->tree().count_while(is_before);
  };
  return ranks_from_to(count_while(min, [&](Bytes member) { return is_below(member, min); }),
                       count_while(max, [&](Bytes member) { return !is_above(member, max); }));
}

// Walks from one end, which gives Redis's answer even when the scores differ.
RankRange SortedSet::packed_between(LexBound min, LexBound max, bool reverse) const {
  RankRange range;
  const auto below = [&](const ScoredRef& item) { return is_below(item.member(), min); };
  const auto above = [&](const ScoredRef& item) { return is_above(item.member(), max); };
  for_each_run({0, size()}, [&](std::span<const ScoredRef> all) {
    if (below(all.back()) || above(all.front())) return true;
    if (reverse) {
      const auto last = std::find_if_not(all.rbegin(), all.rend(), above);
      range = ranks_from_to(all.rend() - std::find_if(last, all.rend(), below), all.rend() - last);
    } else {
      const auto first = std::find_if_not(all.begin(), all.end(), below);
      range = ranks_from_to(first - all.begin(), std::find_if(first, all.end(), above) - all.begin());
    }
    return true;
  });
  return range;
}

void SortedSet::for_each_run(RankRange range, bool reverse, RunVisitor visit) const {
  if (large_ != nullptr) return large_->tree().visit(range, reverse, visit);
  if (range.count == 0) return;
  ScoredRef run[kMaxPackedMembers];
  const char* entry = packed_entry(range.first);
  for (size_t i = 0; i < range.count; ++i, entry = ScoredEntry::end(entry)) run[i] = {ScoredEntry::score(entry), entry};
  visit({run, range.count});
}

void SortedSet::for_each(RankRange range, bool reverse, Visitor visit) const {
  for_each_run(range, reverse, [&](std::span<const ScoredRef> run) {
    for (const ScoredRef& item : run) prefetch(item.entry());
    for (size_t i = 0; i < run.size(); ++i) {
      const ScoredRef& item = run[reverse ? run.size() - 1 - i : i];
      visit(item.member(), item.score);
    }
    return true;
  });
}

uint64_t SortedSet::scan(uint64_t cursor, size_t count, Visitor visit) const {
  if (large_ == nullptr) {
    for_each(visit);
    return 0;
  }
  TableCore::Nodes entries;
  cursor = large_->table().scan(cursor, count, entries);
  for (const char* entry : entries) visit(ScoredEntry::key(entry), ScoredEntry::score(entry));
  return cursor;
}

void SortedSet::prefetch_member(uint64_t hash, unsigned stage) const {
  if (stage == 0) {
    large_->table().prefetch_buckets(hash);
    prefetch(&large_->tree());
  } else {
    large_->table().prefetch_node(hash);
  }
}

std::optional<double> SortedSet::prefetch_place_of(uint64_t hash) const {
  const char* entry = large_->table().prefetch_node(hash);
  if (entry == nullptr) return std::nullopt;
  const ScoredMember item = ScoredEntry::read(entry);
  large_->tree().prefetch_leaf(item, entry);
  return item.score;
}

void SortedSet::prefetch_place_for(const ScoredMember& item) const { large_->tree().prefetch_leaf(item, nullptr); }

bool SortedSet::prefetch_range(RankRange range, unsigned stage) const {
  // The members of a longer range overlap their own cache misses, for less than a second descent costs.
  constexpr size_t kMaxFetchedMembers = 4;
  if (range.count == 0) return false;
  if (stage == 0) {
    large_->tree().prefetch_leaves(range);
    return range.count <= kMaxFetchedMembers;
  }
  for_each_run(range, [](std::span<const ScoredRef> run) {
    for (const ScoredRef& item : run) prefetch(item.entry());
    return true;
  });
  return false;
}

}  // namespace redwing
