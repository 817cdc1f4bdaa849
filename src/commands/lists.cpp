#include "redwing/commands/lists.h"

#include <algorithm>

#include "redwing/commands/multi_pop.h"
#include "redwing/types/list.h"

namespace redwing {
namespace {

using enum ListEnd;

Bytes push_name(ListEnd end) { return end == left ? "lpush" : "rpush"; }
Bytes pop_name(ListEnd end) { return end == left ? "lpop" : "rpop"; }
Bytes end_name(ListEnd end) { return end == left ? "LEFT" : "RIGHT"; }

ListEnd next_end(ArgReader& args) { return args.next_one<ListEnd>({{"LEFT", left}, {"RIGHT", right}}); }

// A count whose sign says from which end to count.
struct DirectedCount {
  explicit DirectedCount(Bytes word) {
    const int64_t value = to_int_between(word, -INT64_MAX, INT64_MAX);
    from = value < 0 ? right : left;
    count = std::abs(value);
  }

  ListEnd from;
  size_t count;
};

std::optional<size_t> resolve_index(int64_t index, size_t size) {
  const size_t resolved = index < 0 ? size + index : index;
  return resolved < size ? std::optional(resolved) : std::nullopt;
}

void reply_elements(Reply& reply, const ListView& list, ListEnd from, size_t skip, size_t count) {
  list.for_each(from, skip, count, [&](Bytes element) { reply.bulk(element); });
}

// Reading

void llen(Call& call) {
  const Value value = call.read(1, Type::list);
  call.reply.integer(ListView(value).size());
}

void lindex(Call& call) {
  const Value value = call.read(1, Type::list);
  if (!value) return call.reply.null();
  const ListView list(value);
  const std::optional<size_t> index = resolve_index(to_int(call.args[2]), list.size());
  index ? reply_elements(call.reply, list, left, *index, 1) : call.reply.null();
}

void lrange(Call& call) {
  const int64_t start = to_int(call.args[2]);
  const int64_t stop = to_int(call.args[3]);
  const Value value = call.read(1, Type::list);
  const ListView list(value);
  const IndexRange range = clamp_range(start, stop, list.size());
  call.reply.array(range.count);
  reply_elements(call.reply, list, left, range.first, range.count);
}

struct PositionOptions {
  explicit PositionOptions(ArgReader args) {
    while (!args.done()) {
      if (args.accept("RANK", 1)) {
        rank = DirectedCount(args.next());
        if (rank.count == 0) {
          fail(
              "ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... or use negative to "
              "start from the end of the list");
        }
      } else if (args.accept("COUNT", 1)) {
        count = to_count(args.next(), "ERR COUNT can't be negative");
      } else if (args.accept("MAXLEN", 1)) {
        max_length = to_count(args.next(), "ERR MAXLEN can't be negative");
      } else {
        fail(kSyntaxError);
      }
    }
  }

  DirectedCount rank{"1"};
  // For both, 0 means no limit.
  std::optional<size_t> count;
  size_t max_length = 0;
};

void lpos(Call& call) {
  const PositionOptions options(call.args_from(3));
  const Value value = call.read(1, Type::list);
  const ListView list(value);
  const size_t searched = options.max_length == 0 ? list.size() : std::min(options.max_length, list.size());
  const size_t mark = call.reply.mark();
  size_t matches = 0;
  size_t replied = 0;
  list.find(call.args[2], options.rank.from, searched, [&](size_t index) {
    if (++matches < options.rank.count) return true;
    call.reply.integer(index);
    return ++replied != options.count.value_or(1);
  });
  if (options.count) {
    call.reply.close_array(mark, replied);
  } else if (replied == 0) {
    call.reply.null();
  }
}

// Changing

template <ListEnd end, bool creates>
void push(Call& call) {
  TypedGuard key = call.write(1, Type::list);
  if (!creates && !key) return call.reply.integer(0);
  List list(key);
  const Args elements = call.args.subspan(2);
  for (const Bytes element : elements) list.push(end, element);
  key.changed(EventClass::list, push_name(end), elements.size());
  call.reply.integer(list.size());
}

void lset(Call& call) {
  TypedGuard key = call.write(1, Type::list);
  if (!key) fail(kNoSuchKey);
  List list(key);
  // Here alone, Redis reads only the low 32 bits of an index.
  const std::optional<size_t> index = resolve_index(static_cast<int32_t>(to_int(call.args[2])), list.size());
  if (!index) fail("ERR index out of range");
  list.set(*index, call.args[3]);
  key.changed(EventClass::list, "lset");
  call.reply.ok();
}

void linsert(Call& call) {
  const auto distance = call.args_from(2).next_one<size_t>({{"BEFORE", 0}, {"AFTER", 1}});
  TypedGuard key = call.write(1, Type::list);
  if (!key) return call.reply.integer(0);
  List list(key);
  std::optional<size_t> pivot;
  list.find(call.args[3], left, list.size(), [&](size_t index) {
    pivot = index;
    return false;
  });
  if (!pivot) return call.reply.integer(-1);
  list.insert(*pivot + distance, call.args[4]);
  key.changed(EventClass::list, "linsert");
  call.reply.integer(list.size());
}

void lrem(Call& call) {
  const DirectedCount limit(call.args[2]);
  TypedGuard key = call.write(1, Type::list);
  const size_t removed =
      key ? List(key).remove(call.args[3], limit.from, limit.count == 0 ? SIZE_MAX : limit.count) : 0;
  if (removed > 0) key.changed(EventClass::list, "lrem", removed);
  call.reply.integer(removed);
}

void ltrim(Call& call) {
  const int64_t start = to_int(call.args[2]);
  const int64_t stop = to_int(call.args[3]);
  if (TypedGuard key = call.write(1, Type::list)) {
    List list(key);
    const size_t size = list.size();
    const IndexRange kept = clamp_range(start, stop, size);
    if (kept.count > 0) list.drop(left, kept.first);
    list.drop(right, list.size() - kept.count);
    // Redis reports a trim that removed nothing too.
    key.changed(EventClass::list, "ltrim", size - kept.count);
  }
  call.reply.ok();
}

// Popping and moving

// Replies with the elements, but not with an array around them.
void pop_elements(Call& call, WriteGuard& key, ListEnd end, size_t count) {
  List list(key);
  reply_elements(call.reply, list, end, 0, count);
  list.drop(end, count);
  key.changed(EventClass::list, pop_name(end), count);
}

size_t pop_array(Call& call, WriteGuard& key, ListEnd end, size_t limit) {
  const size_t count = std::min(limit, ListView(key).size());
  call.reply.array(count);
  if (count > 0) pop_elements(call, key, end, count);
  return count;
}

template <ListEnd end>
void pop(Call& call) {
  if (call.args.size() > 3) call.fail_arity();
  const bool has_count = call.args.size() == 3;
  const size_t limit = has_count ? to_count(call.args[2]) : 1;
  TypedGuard key = call.write(1, Type::list);
  if (!key) return has_count ? call.reply.null_array() : call.reply.null();
  if (!has_count) return pop_elements(call, key, end, 1);
  pop_array(call, key, end, limit);
}

template <ListEnd end>
void blocking_pop(Call& call) {
  const int64_t deadline_ms = to_timeout_from_seconds(call.args.back(), call.now_ms());
  const Args keys = call.args.subspan(1, call.args.size() - 2);
  const std::optional<size_t> index = first_existing_key(call, 1, keys.size(), Type::list);
  if (!index) return wait_for_keys(call, keys, Type::list, deadline_ms);
  WriteGuard key = call.write(*index);
  call.reply.array(2);
  call.reply.bulk(key.key());
  pop_elements(call, key, end, 1);
  if (call.is_journalled()) call.journal_as({pop_name(end), key.key()});
}

void multi_pop(Call& call) {
  const MultiPop request = parse_multi_pop(call, "LEFT", "RIGHT");
  const std::optional<size_t> index =
      first_existing_key(call, request.first_key_index, request.keys.size(), Type::list);
  if (!index) return wait_for_keys(call, request.keys, Type::list, request.deadline_ms);
  const ListEnd end = request.from_front ? left : right;
  WriteGuard key = call.write(*index);
  call.reply.array(2);
  call.reply.bulk(key.key());
  const size_t count = pop_array(call, key, end, request.count);
  if (call.is_journalled()) call.journal_as({pop_name(end), key.key(), count});
}

void move_element(Call& call, WriteGuard& source, ListEnd from, WriteGuard& destination, ListEnd to) {
  // The reply holds the only copy of the element while it is in neither list.
  size_t size = 0;
  ListView(source).for_each(from, 0, 1, [&](Bytes element) {
    call.reply.bulk(element);
    size = element.size();
  });
  const Bytes replied = call.reply.buffer().bytes();
  List(source).drop(from, 1);
  List(destination).push(to, replied.substr(replied.size() - size - Bytes("\r\n").size(), size));
  destination.changed(EventClass::list, push_name(to), 0);
  source.changed(EventClass::list, pop_name(from));
}

// LMOVE and RPOPLPUSH, and their blocking forms, whose last argument is the timeout.
void move(Call& call, ListEnd from, ListEnd to) {
  const bool blocks = call.command.has(kBlocking);
  const int64_t deadline_ms = blocks ? to_timeout_from_seconds(call.args.back(), call.now_ms()) : kNever;
  TypedGuard source = call.write(1, Type::list);
  if (!source) {
    return blocks && call.can_block() ? wait_for_keys(call, call.args.subspan(1, 1), Type::list, deadline_ms)
                                      : call.reply.null();
  }
  if (call.args[1] == call.args[2]) {
    move_element(call, source, from, source, to);
  } else {
    TypedGuard destination = call.write(2, Type::list);
    move_element(call, source, from, destination, to);
  }
  if (blocks && call.is_journalled()) {
    call.journal_as({"LMOVE", call.args[1], call.args[2], end_name(from), end_name(to)});
  }
}

void lmove(Call& call) {
  ArgReader args = call.args_from(3);
  const ListEnd from = next_end(args);
  move(call, from, next_end(args));
}

void rpoplpush(Call& call) { move(call, right, left); }

// Prefetching

bool prefetch_indexes(const Prefetch& request, int64_t start, int64_t stop) {
  if (request.value.type() != Type::list) return false;
  const ListView list(request.value);
  const IndexRange range = clamp_range(start, stop, list.size());
  return range.count > 0 && list.prefetch(request.stage, range.first, range.count);
}

template <int64_t index>
bool prefetch_end(Prefetch& request) {
  return prefetch_indexes(request, index, index);
}

template <size_t stop_argument>
bool prefetch_range(Prefetch& request) {
  const std::optional<int64_t> start = parse_int(request.args[2]);
  const std::optional<int64_t> stop = parse_int(request.args[stop_argument]);
  return start && stop && prefetch_indexes(request, *start, *stop);
}

constexpr auto kPrefetchLeft = prefetch_end<0>;
constexpr auto kPrefetchRight = prefetch_end<-1>;

constexpr CommandFlags kPushFlags = kWrite | kDenyOom | kFast;
constexpr std::array<KeySpec, 3> kMoveKeys = {key_at(1, kReadsAndDeletes), key_at(2, kInserts)};

// clang-format off
constexpr CommandRow kRows[] = {
    {"llen", llen, 2, kReadOnly | kFast, {key_at(1, kKeyRO)}, "key",
     "Counts a list's elements."},
    {"lindex", lindex, 3, kReadOnly, {key_at(1, kReads)}, "key index",
     "Gets the element at an index.", prefetch_range<2>},
    {"lrange", lrange, 4, kReadOnly, {key_at(1, kReads)}, "key start stop",
     "Gets the elements between two indexes.", prefetch_range<3>},
    {"lpos", lpos, -3, kReadOnly, {key_at(1, kReads)}, "key element [RANK rank] [COUNT num-matches] [MAXLEN len]",
     "Finds where an element occurs."},
    {"lpush", push<left, true>, -3, kPushFlags, {key_at(1, kInserts)}, "key element...",
     "Adds elements at the left end.", kPrefetchLeft},
    {"rpush", push<right, true>, -3, kPushFlags, {key_at(1, kInserts)}, "key element...",
     "Adds elements at the right end.", kPrefetchRight},
    {"lpushx", push<left, false>, -3, kPushFlags, {key_at(1, kInserts)}, "key element...",
     "Adds elements at the left end of a list that exists.", kPrefetchLeft},
    {"rpushx", push<right, false>, -3, kPushFlags, {key_at(1, kInserts)}, "key element...",
     "Adds elements at the right end of a list that exists.", kPrefetchRight},
    {"lset", lset, 4, kWrite | kDenyOom, {key_at(1, kUpdates)}, "key index element",
     "Replaces the element at an index.", prefetch_range<2>},
    {"linsert", linsert, 5, kWrite | kDenyOom, {key_at(1, kInserts)}, "key <BEFORE|AFTER> pivot element",
     "Adds an element beside the first that equals the pivot."},
    {"lrem", lrem, 4, kWrite, {key_at(1, kDeletes)}, "key count element",
     "Removes occurrences of an element, counting from either end."},
    {"ltrim", ltrim, 4, kWrite, {key_at(1, kDeletes)}, "key start stop",
     "Keeps only the elements between two indexes.", kPrefetchRight},
    {"lpop", pop<left>, -2, kWrite | kFast, {key_at(1, kReadsAndDeletes)}, "key [count]",
     "Takes elements from the left end.", kPrefetchLeft},
    {"rpop", pop<right>, -2, kWrite | kFast, {key_at(1, kReadsAndDeletes)}, "key [count]",
     "Takes elements from the right end.", kPrefetchRight},
    {"blpop", blocking_pop<left>, -3, kWrite | kBlocking, {keys_from(1, kReadsAndDeletes, -2)}, "key... timeout",
     "Takes the leftmost element of the first list that has one, or waits for one.", kPrefetchLeft},
    {"brpop", blocking_pop<right>, -3, kWrite | kBlocking, {keys_from(1, kReadsAndDeletes, -2)}, "key... timeout",
     "Takes the rightmost element of the first list that has one, or waits for one.", kPrefetchRight},
    {"lmpop", multi_pop, -4, kWrite, {keys_counted_at(1, kReadsAndDeletes)},
     "numkeys key... <LEFT|RIGHT> [COUNT count]",
     "Takes elements from the first list that has any."},
    {"blmpop", multi_pop, -5, kWrite | kBlocking, {keys_counted_at(2, kReadsAndDeletes)},
     "timeout numkeys key... <LEFT|RIGHT> [COUNT count]",
     "Takes elements from the first list that has any, or waits for some."},
    {"lmove", lmove, 5, kWrite | kDenyOom, kMoveKeys, "source destination <LEFT|RIGHT> <LEFT|RIGHT>",
     "Moves an element from an end of one list to an end of another."},
    {"blmove", lmove, 6, kWrite | kDenyOom | kBlocking, kMoveKeys,
     "source destination <LEFT|RIGHT> <LEFT|RIGHT> timeout",
     "Moves an element from one list to another, or waits for one."},
    {"rpoplpush", rpoplpush, 3, kWrite | kDenyOom, kMoveKeys, "source destination",
     "An older spelling of LMOVE ... RIGHT LEFT.", kPrefetchRight},
    {"brpoplpush", rpoplpush, 4, kWrite | kDenyOom | kBlocking, kMoveKeys, "source destination timeout",
     "An older spelling of BLMOVE ... RIGHT LEFT.", kPrefetchRight},
};
// clang-format on

}  // namespace

void add_list_commands(Engine& engine) {
  add_commands(engine, {"list", "list"}, kRows);
  add_kind(engine, kListKind);
}

}  // namespace redwing
