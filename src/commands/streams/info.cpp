// XPENDING and XINFO, which describe a stream and its groups.
#include "commands/streams/common.h"
#include "redwing/commands/subcommand.h"

namespace redwing::streams {
namespace {

// One member of a map.
void put(Reply& reply, Bytes name, std::optional<int64_t> value) {
  reply.bulk(name);
  value ? reply.integer(*value) : reply.null();
}

void put_text(Reply& reply, Bytes name, Bytes value) {
  reply.bulk(name);
  reply.bulk(value);
}

void put_id(Reply& reply, Bytes name, StreamId id) { put_text(reply, name, StreamIdText(id)); }

Bytes owner_name(const ConsumerGroup& group, const PendingEntry& entry) {
  return entry.is_released() ? Bytes("") : Bytes(group.consumer(entry.owner).name);
}

const ConsumerGroup& read_group(const Call& call) {
  const Stream* stream = read_stream(call, 1);
  const ConsumerGroup* group = stream != nullptr ? stream->find_group(call.args[2]) : nullptr;
  if (group == nullptr) fail_no_key_or_group(call.args[1], call.args[2]);
  return *group;
}

void reply_pending_summary(Reply& reply, const ConsumerGroup& group) {
  reply.array(4);
  reply.integer(group.pending().size());
  if (group.pending().empty()) {
    reply.null();
    reply.null();
    return reply.null_array();
  }
  reply_id(reply, group.pending().front().id);
  reply_id(reply, group.pending().back().id);
  const size_t mark = reply.mark();
  size_t owners = 0;
  for (const auto& [name, id] : group.consumers()) {
    if (group.consumer(id).pending.empty()) continue;
    reply.array(2);
    reply.bulk(name);
    reply.bulk_integer(group.consumer(id).pending.size());
    ++owners;
  }
  reply.close_array(mark, owners);
}

void xpending(Call& call) {
  if (call.args.size() == 3) return reply_pending_summary(call.reply, read_group(call));
  if (call.args.size() < 6 || call.args.size() > 9) fail(kSyntaxError);
  ArgReader reader = call.args_from(3);
  const int64_t min_idle_ms = reader.accept("IDLE") ? reader.next_int() : 0;
  const Args range = reader.take(3);
  const int64_t count = to_int(range[2]);
  const StreamId low = to_range_start(range[0]);
  const StreamId high = to_range_end(range[1]);
  const ConsumerGroup& group = read_group(call);

  Reply& reply = call.reply;
  const size_t mark = reply.mark();
  int64_t written = 0;
  const auto write = [&](const PendingEntry& entry) {
    if (written >= count || entry.id > high) return false;
    if (!entry.is_released() && entry.idle_ms(call.now_ms()) < min_idle_ms) return true;
    reply.array(4);
    reply_id(reply, entry.id);
    reply.bulk(owner_name(group, entry));
    reply.integer(entry.is_released() ? -1 : entry.idle_ms(call.now_ms()));
    reply.integer(entry.deliveries);
    ++written;
    return true;
  };
  if (reader.done()) {
    group.pending().walk(low, write);
  } else if (const ConsumerId consumer = group.find_consumer(reader.next()); consumer != kNoConsumer) {
    group.walk_pending_of(consumer, low, write);
  }
  reply.close_array(mark, written);
}

constexpr size_t kPositionMembers = 3;

void put_position(Reply& reply, const Stream& stream, const ConsumerGroup& group) {
  put_id(reply, "last-delivered-id", group.last_id);
  const bool is_known = group.entries_read != ConsumerGroup::kUnknownCount;
  put(reply, "entries-read", is_known ? std::optional(group.entries_read) : std::nullopt);
  put(reply, "lag", stream.lag(group));
}

void groups(Call& call) {
  const Stream& stream = read_existing_stream(call, 2);
  call.reply.array(stream.groups().size());
  for (const auto& [name, group] : stream.groups()) {
    call.reply.map(3 + kPositionMembers);
    put_text(call.reply, "name", name);
    put(call.reply, "consumers", group.consumers().size());
    put(call.reply, "pending", group.pending().size());
    put_position(call.reply, stream, group);
  }
}

void consumers(Call& call) {
  const ConsumerGroup* group = read_existing_stream(call, 2).find_group(call.args[3]);
  if (group == nullptr) fail_no_group(call.args[2], call.args[3]);
  const auto since = [&](int64_t time_ms) { return std::max<int64_t>(call.now_ms() - time_ms, 0); };
  call.reply.array(group->consumers().size());
  for (const auto& [name, id] : group->consumers()) {
    const Consumer& consumer = group->consumer(id);
    call.reply.map(4);
    put_text(call.reply, "name", name);
    put(call.reply, "pending", consumer.pending.size());
    put(call.reply, "idle", since(consumer.seen_ms));
    put(call.reply, "inactive", consumer.active_ms == Consumer::kNeverActive ? -1 : since(consumer.active_ms));
  }
}

// The member "pending", with up to `count` entries of one consumer, or of the whole group.
void put_pending(Reply& reply, const ConsumerGroup& group, std::optional<ConsumerId> consumer, size_t count) {
  size_t left = std::min(count, consumer ? group.consumer(*consumer).pending.size() : group.pending().size());
  reply.bulk("pending");
  reply.array(left);
  const auto write = [&](const PendingEntry& entry) {
    reply.array(consumer ? 3 : 4);
    reply_id(reply, entry.id);
    if (!consumer) reply.bulk(owner_name(group, entry));
    reply.integer(entry.delivered_ms);
    reply.integer(entry.deliveries);
    return --left > 0;
  };
  consumer ? group.walk_pending_of(*consumer, {}, write) : group.pending().walk({}, write);
}

void reply_full_group(Reply& reply, const Stream& stream, Bytes name, const ConsumerGroup& group, size_t count) {
  reply.map(5 + kPositionMembers);
  put_text(reply, "name", name);
  put_position(reply, stream, group);
  put(reply, "pel-count", group.pending().size());
  put(reply, "nacked-count", group.released_count());
  put_pending(reply, group, std::nullopt, count);
  reply.bulk("consumers");
  reply.array(group.consumers().size());
  for (const auto& [consumer_name, id] : group.consumers()) {
    const Consumer& consumer = group.consumer(id);
    reply.map(5);
    put_text(reply, "name", consumer_name);
    put(reply, "seen-time", consumer.seen_ms);
    put(reply, "active-time", consumer.active_ms);
    put(reply, "pel-count", consumer.pending.size());
    put_pending(reply, group, id, count);
  }
}

constexpr size_t kCounterMembers = 13;

void put_counters(Reply& reply, const Stream& stream, int64_t now_ms) {
  put(reply, "length", stream.entries.size());
  // Our index is one array with a slot for each block.
  put(reply, "radix-tree-keys", stream.entries.block_count());
  put(reply, "radix-tree-nodes", stream.entries.block_count() + 1);
  put_id(reply, "last-generated-id", stream.last_id);
  put_id(reply, "max-deleted-entry-id", stream.max_deleted_id);
  put(reply, "entries-added", stream.entries_added);
  put_id(reply, "recorded-first-entry-id", stream.first_id());
  const Idempotency& idempotency = stream.idempotency();
  const Idempotency::Census census = idempotency.census(now_ms);
  put(reply, "idmp-duration", idempotency.limits().duration_seconds);
  put(reply, "idmp-maxsize", idempotency.limits().messages);
  put(reply, "pids-tracked", census.producers);
  put(reply, "iids-tracked", census.messages);
  put(reply, "iids-added", idempotency.added);
  put(reply, "iids-duplicates", idempotency.duplicates);
}

void put_entry(Reply& reply, Bytes name, const std::optional<StreamEntry>& entry) {
  reply.bulk(name);
  entry ? reply_entry(reply, *entry) : reply.null();
}

// How many items of each list FULL shows, or nothing without it.
std::optional<size_t> parse_full(const Call& call) {
  constexpr int64_t kDefaultCount = 10;
  ArgReader reader = call.args_from(3);
  if (reader.done()) return std::nullopt;
  if (!reader.accept("FULL")) fail_subcommand_syntax(call);
  if (reader.done()) return kDefaultCount;
  if (reader.remaining() != 2 || !reader.accept("COUNT")) fail_subcommand_syntax(call);
  const int64_t count = reader.next_int();
  if (count == 0) return SIZE_MAX;
  return count < 0 ? kDefaultCount : count;
}

void describe_stream(Call& call) {
  const Stream& stream = read_existing_stream(call, 2);
  const std::optional<size_t> count = parse_full(call);
  Reply& reply = call.reply;
  reply.map(kCounterMembers + (count ? 2 : 3));
  put_counters(reply, stream, call.now_ms());
  if (!count) {
    put(reply, "groups", stream.groups().size());
    put_entry(reply, "first-entry", stream.entries.front());
    put_entry(reply, "last-entry", stream.entries.back());
    return;
  }
  reply.bulk("entries");
  reply_range(reply, stream, {}, StreamId::max(), *count);
  reply.bulk("groups");
  reply.array(stream.groups().size());
  for (const auto& [name, group] : stream.groups()) reply_full_group(reply, stream, name, group, *count);
}

constexpr CommandRow kRows[] = {
    {"xpending",
     xpending,
     -3,
     kReadOnly,
     {key_at(1, kReads)},
     "key group [[IDLE min-idle-time] start end count [consumer]]",
     "Sums up or lists the entries that a group has delivered and not had acknowledged."},
    {"xinfo", nullptr, -2, 0, {}, "", "Describes a stream, its groups or their consumers."},
    {"xinfo|stream",
     describe_stream,
     -3,
     kReadOnly,
     {key_at(2, kReads)},
     "key [FULL [COUNT count]]",
     "Shows a stream's counters, and its ends or its whole state."},
    {"xinfo|groups",
     groups,
     3,
     kReadOnly,
     {key_at(2, kReads)},
     "key",
     "Lists a stream's groups and how far behind each is."},
    {"xinfo|consumers",
     consumers,
     4,
     kReadOnly,
     {key_at(2, kReads)},
     "key group",
     "Lists a group's consumers and how long each has been idle."},
};

}  // namespace

void add_info_commands(Engine& engine) { add_commands(engine, kGroup, kRows); }

}  // namespace redwing::streams
