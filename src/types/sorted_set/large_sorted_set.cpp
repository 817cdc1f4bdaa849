#include "large_sorted_set.h"

#include "redwing/types/rdb_codec.h"

namespace redwing {
namespace {

constexpr size_t kSaveSliceBytes = 32768;
constexpr size_t kLeavesPerCompaction = 128;
// Marks the cursors that hold a rank in the tree. They follow the table's.
constexpr uint64_t kTreeCursor = uint64_t{1} << 52;

// Calls `visit` with each entry and its hash, once the table's buckets for the whole run have been requested.
template <class Visit>
void for_each_hashed(std::span<const ScoredRef> run, const TableCore& table, const Visit& visit) {
  uint64_t hashes[ScoreTree::kLongestRun];
  for (const ScoredRef& item : run) prefetch(item.entry());
  for (size_t i = 0; i < run.size(); ++i) table.prefetch_buckets(hashes[i] = hash_bytes(run[i].member()));
  for (size_t i = 0; i < run.size(); ++i) visit(run[i].pointer.as<char>(), hashes[i]);
}

}  // namespace

void save_scored_member(const ScoredMember& item, RdbWriter& out) {
  out.string(item.member);
  out.fixed(item.score);
}

LargeSortedSet::LargeSortedSet(std::span<const ScoredMember> members)
    : tree_(members.size(), [&] {
        constexpr size_t kAhead = 8;
        if (members.size() > kAhead) prefetch(members[kAhead].member.data());
        const ScoredMember& item = members.front();
        members = members.subspan(1);
        return ScoredRef{item.score, create_entry(item)};
      }) {
  index_entries();
}

void LargeSortedSet::index_entries() {
  table_.reserve(tree_.size());
  tree_.visit({0, tree_.size()}, false, [&](std::span<const ScoredRef> run) {
    for_each_hashed(run, table_, [&](char* entry, uint64_t hash) { table_.insert(hash, entry); });
    return true;
  });
}

LargeSortedSet::~LargeSortedSet() {
  while (!release_some()) {
  }
}

char* LargeSortedSet::create_entry(const ScoredMember& item) {
  const size_t size = ScoredEntry::size_for(item);
  auto* entry = static_cast<char*>(memory::allocate(size));
  ScoredEntry::write(entry, item);
  entry_bytes_ += size;
  return entry;
}

void LargeSortedSet::release_entry(const char* entry) {
  entry_bytes_ -= ScoredEntry::end(entry) - entry;
  memory::release(const_cast<char*>(entry));
}

SortedSetWriter::Outcome LargeSortedSet::put(const Hashed& member, SortedSetWriter::Decision decide) {
  using Outcome = SortedSetWriter::Outcome;
  const TableCore::Position position = table_.find(member);
  const std::optional<double> old_score = position ? std::optional(ScoredEntry::score(position.node())) : std::nullopt;
  const std::optional<double> score = decide(old_score);
  if (!score || score == old_score) return Outcome::unchanged;
  const ScoredMember item{member.bytes, *score};
  if (!position) {
    char* entry = create_entry(item);
    table_.insert(member.hash, entry);
    tree_.insert(entry);
    return Outcome::added;
  }
  char* entry = position.node();
  table_.before_change(position);
  tree_.move(entry, *score, [&]() -> const char* {
    if (ScoredEntry::end(entry) == entry + ScoredEntry::size_for(item)) {
      ScoredEntry::write(entry, item);
    } else {
      release_entry(entry);
      entry = create_entry(item);
      table_.replace(position, entry);
    }
    return entry;
  });
  return Outcome::moved;
}

bool LargeSortedSet::erase(const Hashed& member) {
  const TableCore::Position position = table_.find(member);
  if (!position) return false;
  const char* entry = position.node();
  tree_.erase(entry);
  table_.erase(member.hash, position);
  release_entry(entry);
  return true;
}

void LargeSortedSet::erase(RankRange range) {
  tree_.erase(range, [&](std::span<const ScoredRef> run) {
    for_each_hashed(run, table_, [&](char* entry, uint64_t hash) {
      table_.erase(hash, table_.locate(hash, entry));
      release_entry(entry);
    });
  });
}

size_t LargeSortedSet::memory_usage() const {
  return sizeof(*this) + entry_bytes_ + table_.memory_usage() + tree_.memory_usage();
}

std::unique_ptr<Object> LargeSortedSet::clone() const {
  std::vector<ScoredMember> members;
  members.reserve(tree_.size());
  tree_.visit({0, tree_.size()}, false, [&](std::span<const ScoredRef> run) {
    for (const ScoredRef& item : run) members.push_back({item.member(), item.score});
    return true;
  });
  return std::make_unique<LargeSortedSet>(members);
}

bool LargeSortedSet::release_some() {
  return table_.release_some([](char* entry) { memory::release(entry); }) && tree_.release_some();
}

uint64_t LargeSortedSet::compact(uint64_t cursor) {
  if (cursor < kTreeCursor) {
    cursor = table_.compact(cursor, [&](char* entry) {
      auto* moved = static_cast<char*>(memory::compact(entry));
      if (moved != entry) tree_.relocate(entry, moved);
      return moved;
    });
    return cursor != 0 ? cursor : kTreeCursor;
  }
  size_t rank = cursor - kTreeCursor;
  for (size_t i = 0; i < kLeavesPerCompaction && rank < tree_.size(); ++i) rank = tree_.compact(rank);
  return rank < tree_.size() ? kTreeCursor + rank : 0;
}

bool LargeSortedSet::begin_save(RdbWriter& out) {
  if (entry_bytes_ <= kSaveSliceBytes) return false;
  out.length(table_.size());
  save_out_ = &out;
  table_.begin_save(*this);
  return true;
}

bool LargeSortedSet::save_some() {
  saved_bytes_ = 0;
  return table_.save_some([&] { return saved_bytes_ >= kSaveSliceBytes; });
}

void LargeSortedSet::save_node(const char* node) {
  const ScoredMember item = ScoredEntry::read(node);
  save_scored_member(item, *save_out_);
  saved_bytes_ += item.member.size() + sizeof item.score;
}

}  // namespace redwing
