#include "redwing/types/scored_list.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "redwing/base/order_keys.h"

namespace redwing {
namespace {

constexpr uint64_t kPositionMask = (uint64_t{1} << 40) - 1;

uint64_t index_slot(uint64_t hash, size_t position) { return (hash & ~kPositionMask) | (position + 1); }

// A member during sorting, with 64 bits of what is being compared.
struct Keyed {
  uint64_t key;
  const ScoredMember* item;
};

void insertion_sort(std::span<Keyed> items) {
  for (size_t i = 1; i < items.size(); ++i) {
    const Keyed moving = items[i];
    size_t at = i;
    for (; at > 0 && items[at - 1].key > moving.key; --at) items[at] = items[at - 1];
    items[at] = moving;
  }
}

// Deals the items into buckets that divide the range of their keys, then sorts each bucket.
void sort_by_key(std::span<Keyed> items, Keyed* scratch) {
  constexpr size_t kFewItems = 16;
  constexpr unsigned kMaxBucketBits = 11;
  if (items.size() <= kFewItems) return insertion_sort(items);
  uint64_t lowest = UINT64_MAX;
  uint64_t highest = 0;
  for (const Keyed& item : items) {
    lowest = std::min(lowest, item.key);
    highest = std::max(highest, item.key);
  }
  if (lowest == highest) return;
  const unsigned range_bits = std::bit_width(highest - lowest);
  const unsigned bucket_bits = std::min<unsigned>({range_bits, unsigned(std::bit_width(items.size())), kMaxBucketBits});
  const auto bucket_of = [&](const Keyed& item) { return (item.key - lowest) >> (range_bits - bucket_bits); };
  std::vector<size_t> ends(size_t{1} << bucket_bits);
  for (const Keyed& item : items) ++ends[bucket_of(item)];
  size_t total = 0;
  for (size_t& end : ends) total += std::exchange(end, total);
  for (const Keyed& item : items) scratch[ends[bucket_of(item)]++] = item;
  std::copy_n(scratch, items.size(), items.data());
  size_t begin = 0;
  for (const size_t end : ends) {
    if (end - begin > kFewItems) sort_by_key(items.subspan(begin, end - begin), scratch);
    begin = end;
  }
  // One pass finishes all the small buckets.
  insertion_sort(items);
}

// Sorts by the keys, and then each run of equal keys by the members' bytes from `offset` on.
void sort_with_ties(std::span<Keyed> items, size_t offset, Keyed* scratch) {
  constexpr size_t kDeepestOffset = 64;
  sort_by_key(items, scratch);
  for (size_t begin = 0, end = 0; begin < items.size(); begin = end) {
    while (end < items.size() && items[end].key == items[begin].key) ++end;
    const std::span<Keyed> tied = items.subspan(begin, end - begin);
    if (tied.size() == 1) continue;
    if (offset < kDeepestOffset) {
      for (Keyed& item : tied) item.key = order_key(item.item->member, offset);
      sort_with_ties(tied, offset + sizeof(Keyed::key), scratch);
    } else {
      std::sort(tied.begin(), tied.end(), [](Keyed a, Keyed b) { return a.item->member < b.item->member; });
    }
  }
}

}  // namespace

double combine(Aggregate aggregate, double total, double score) {
  if (aggregate == Aggregate::min) return score < total ? score : total;
  if (aggregate == Aggregate::max) return score > total ? score : total;
  total += score;
  return std::isnan(total) ? 0 : total;
}

void ScoredList::add(const SortedSet& set, RankRange range) {
  reserve(size() + range.count);
  set.for_each(range, false, [&](Bytes member, double score) { add(member, score); });
}

Bytes ScoredList::keep(Bytes bytes) {
  constexpr size_t kChunkBytes = 4096;
  if (copies_.empty() || copies_.front().capacity() - copies_.front().size() < bytes.size()) {
    copies_.emplace_front().reserve(std::max(kChunkBytes, bytes.size()));
  }
  std::string& chunk = copies_.front().append(bytes);
  return Bytes(chunk).substr(chunk.size() - bytes.size());
}

uint64_t& ScoredList::slot_for(const Hashed& member) {
  const size_t mask = index_.size() - 1;
  for (size_t at = member.hash & mask;; at = (at + 1) & mask) {
    uint64_t& slot = index_[at];
    if (slot == 0) return slot;
    if ((slot ^ member.hash) <= kPositionMask &&
        same_bytes(members_[(slot & kPositionMask) - 1].member, member.bytes)) {
      return slot;
    }
  }
}

void ScoredList::grow_index(size_t count) {
  index_.assign(std::bit_ceil(2 * count), 0);
  for (size_t i = 0; i < folded_; ++i) {
    const Hashed member(members_[i].member);
    slot_for(member) = index_slot(member.hash, i);
  }
}

void ScoredList::fold(Aggregate aggregate) {
  constexpr size_t kBatch = 32;
  if (2 * size() > index_.size()) grow_index(std::max(size(), members_.capacity()));
  for (size_t first = folded_; first < size(); first += kBatch) {
    const size_t count = std::min(kBatch, size() - first);
    uint64_t hashes[kBatch];
    for (size_t i = 0; i < count; ++i) {
      hashes[i] = hash_bytes(members_[first + i].member);
      prefetch(&index_[hashes[i] & (index_.size() - 1)]);
    }
    for (size_t i = 0; i < count; ++i) {
      const ScoredMember item = members_[first + i];
      if (uint64_t& slot = slot_for({item.member, hashes[i]}); slot == 0) {
        slot = index_slot(hashes[i], folded_);
        members_[folded_++] = item;
      } else {
        double& total = members_[(slot & kPositionMask) - 1].score;
        total = combine(aggregate, total, item.score);
      }
    }
  }
  members_.resize(folded_);
}

void ScoredList::sort() {
  index_ = std::vector<uint64_t>();
  if (std::is_sorted(members_.begin(), members_.end())) return;
  const auto keyed = std::make_unique_for_overwrite<Keyed[]>(size());
  for (size_t i = 0; i < size(); ++i) keyed[i] = {order_key(members_[i].score), &members_[i]};
  sort_with_ties({keyed.get(), size()}, 0, std::make_unique_for_overwrite<Keyed[]>(size()).get());
  std::vector<ScoredMember> sorted;
  sorted.reserve(size());
  for (size_t i = 0; i < size(); ++i) sorted.push_back(*keyed[i].item);
  members_ = std::move(sorted);
}

OwnedValue ScoredList::to_value() const {
  OwnedValue value;
  SortedSetWriter(value).assign(members_);
  return value;
}

}  // namespace redwing
