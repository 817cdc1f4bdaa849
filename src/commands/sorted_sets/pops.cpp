// Commands that take members from either end of a sorted set, and those that wait to.
#include "redwing/commands/multi_pop.h"
#include "shared.h"

namespace redwing::sorted_set_commands {
namespace {

using Shape = MemberWriter::Shape;

Bytes pop_name(bool highest) { return highest ? "zpopmax" : "zpopmin"; }

// Removes up to `count` members. `write` is given them first.
template <class Write>
void pop(Call& call, size_t key, bool highest, size_t count, const Write& write) {
  TypedGuard value = call.write(key, Type::zset);
  const SortedSet set(value);
  count = std::min(count, set.size());
  const RankRange range{highest ? set.size() - count : 0, count};
  write(set, range);
  SortedSetWriter(value).erase(range);
  if (count > 0) value.changed(EventClass::zset, pop_name(highest), count);
}

void pop_array(Call& call, size_t key, bool highest, size_t count, Shape shape) {
  pop(call, key, highest, count, [&](const SortedSet& set, RankRange range) {
    MemberWriter(call.reply, shape, range.count).write(set, range, highest);
  });
}

void pop_from_key(Call& call, bool highest) {
  if (call.args.size() > 3) fail(kSyntaxError);
  if (call.args.size() == 2) return pop_array(call, 1, highest, 1, Shape::flat_scores);
  pop_array(call, 1, highest, to_count(call.args[2]), MemberWriter::shape_for(call.reply, true));
}

void zpopmin(Call& call) { pop_from_key(call, false); }
void zpopmax(Call& call) { pop_from_key(call, true); }

// The journal gets a pop that cannot wait, from the key that was chosen.
void journal_pop(Call& call, size_t key, bool highest, size_t count) {
  if (call.is_journalled()) call.journal_as({highest ? "ZPOPMAX" : "ZPOPMIN", call.args[key], count});
}

void pop_or_wait(Call& call, bool highest) {
  const int64_t deadline_ms = to_timeout_from_seconds(call.args.back(), call.now_ms());
  const Args keys = call.args.subspan(1, call.args.size() - 2);
  const std::optional<size_t> key = first_existing_key(call, 1, keys.size(), Type::zset);
  if (!key) return wait_for_keys(call, keys, Type::zset, deadline_ms);
  pop(call, *key, highest, 1, [&](const SortedSet& set, RankRange range) {
    const ScoredMember item = set.at(range.first);
    call.reply.array(3);
    call.reply.bulk(call.args[*key]);
    call.reply.bulk(item.member);
    call.reply.real(item.score);
  });
  journal_pop(call, *key, highest, 1);
}

void bzpopmin(Call& call) { pop_or_wait(call, false); }
void bzpopmax(Call& call) { pop_or_wait(call, true); }

void zmpop(Call& call) {
  const MultiPop request = parse_multi_pop(call, "MIN", "MAX");
  const std::optional<size_t> key = first_existing_key(call, request.first_key_index, request.keys.size(), Type::zset);
  if (!key) return wait_for_keys(call, request.keys, Type::zset, request.deadline_ms);
  call.reply.array(2);
  call.reply.bulk(call.args[*key]);
  pop_array(call, *key, !request.from_front, request.count, Shape::pairs);
  journal_pop(call, *key, !request.from_front, request.count);
}

// The first member to go: its leaf, its entry, and then its place in the table.
template <bool kHighest>
bool prefetch_end(Prefetch& request) {
  constexpr unsigned kTableStage = 2;
  const std::optional<SortedSet> set = large_set_of(request);
  if (!set || set->size() == 0) return false;
  const size_t rank = kHighest ? set->size() - 1 : 0;
  if (request.stage < kTableStage) {
    set->prefetch_range({rank, 1}, request.stage);
  } else {
    set->prefetch_member(hash_bytes(set->at(rank).member), 0);
  }
  return request.stage < kTableStage;
}

constexpr CommandRow kRows[] = {
    {"zpopmin",
     zpopmin,
     -2,
     kWrite | kFast,
     {key_at(1, kReadsAndDeletes)},
     "key [count]",
     "Takes the members with the lowest scores.",
     prefetch_end<false>},
    {"zpopmax",
     zpopmax,
     -2,
     kWrite | kFast,
     {key_at(1, kReadsAndDeletes)},
     "key [count]",
     "Takes the members with the highest scores.",
     prefetch_end<true>},
    {"bzpopmin",
     bzpopmin,
     -3,
     kWrite | kBlocking | kFast,
     {keys_from(1, kReadsAndDeletes, -2)},
     "key... timeout",
     "Takes the lowest member of the first key that has one, waiting if need be.",
     prefetch_end<false>},
    {"bzpopmax",
     bzpopmax,
     -3,
     kWrite | kBlocking | kFast,
     {keys_from(1, kReadsAndDeletes, -2)},
     "key... timeout",
     "Takes the highest member of the first key that has one, waiting if need be.",
     prefetch_end<true>},
    {"zmpop",
     zmpop,
     -4,
     kWrite,
     {keys_counted_at(1, kReadsAndDeletes)},
     "numkeys key... <MIN|MAX> [COUNT count]",
     "Takes members from one end of the first key that has any."},
    {"bzmpop",
     zmpop,
     -5,
     kWrite | kBlocking,
     {keys_counted_at(2, kReadsAndDeletes)},
     "timeout numkeys key... <MIN|MAX> [COUNT count]",
     "Takes members from one end of the first key that has any, waiting if need be."},
};

}  // namespace

void add_pop_commands(Engine& engine) { add_commands(engine, kGroup, kRows); }

}  // namespace redwing::sorted_set_commands
