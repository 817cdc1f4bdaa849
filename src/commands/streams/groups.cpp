// XGROUP, which manages consumer groups and their consumers.
#include "commands/streams/common.h"
#include "redwing/commands/subcommand.h"

namespace redwing::streams {
namespace {

struct PositionOptions {
  bool may_create = false;
  int64_t entries_read = ConsumerGroup::kUnknownCount;
};

PositionOptions parse_position_options(const Call& call, bool allows_mkstream) {
  PositionOptions options;
  for (ArgReader reader = call.args_from(5); !reader.done();) {
    if (allows_mkstream && reader.accept("MKSTREAM")) {
      options.may_create = true;
      continue;
    }
    if (!reader.accept("ENTRIESREAD", 1)) fail_subcommand_syntax(call);
    options.entries_read = reader.next_int();
    if (options.entries_read < ConsumerGroup::kUnknownCount) fail("ERR value for ENTRIESREAD must be positive or -1");
  }
  return options;
}

void require_key(const OpenStream& stream) {
  if (stream) return;
  fail(
      "ERR The XGROUP subcommand requires the key to exist. Note that for CREATE you may want to use the MKSTREAM "
      "option to create an empty stream automatically.");
}

ConsumerGroup& require_group(const Call& call, OpenStream& stream) {
  require_key(stream);
  ConsumerGroup* group = stream.find_group(call.args[3]);
  if (group == nullptr) fail_no_group(stream.key(), call.args[3]);
  return *group;
}

void set_position(ConsumerGroup& group, const Stream& stream, std::optional<StreamId> id, int64_t entries_read) {
  group.last_id = id.value_or(stream.last_id);
  group.entries_read = std::min<int64_t>(entries_read, std::min<uint64_t>(stream.entries_added, INT64_MAX));
}

void create(Call& call) {
  const PositionOptions options = parse_position_options(call, true);
  OpenStream stream(call, 2);
  if (!options.may_create) require_key(stream);
  if (call.args.size() > 8) fail_subcommand_syntax(call);
  const std::optional<StreamId> id = call.args[4] == "$" ? std::nullopt : std::optional(to_id(call.args[4]));
  const bool is_new = !stream;
  if (is_new && stream.create()) {
    call.journal_as({"XGROUP", "CREATE", stream.key(), call.args[3], call.args[4], "MKSTREAM", "ENTRIESREAD",
                     options.entries_read});
    stream.journal_idempotency_limits();
  }
  ConsumerGroup* group = stream->add_group(call.args[3]);
  // Workers commonly create their group at every start, so this is not worth an exception.
  if (group == nullptr) return call.reply_error("BUSYGROUP Consumer Group name already exists");
  set_position(*group, *stream, id, options.entries_read);
  is_new ? stream.changed("xgroup-create") : stream.changed_quietly("xgroup-create");
  call.reply.ok();
}

void set_id(Call& call) {
  const PositionOptions options = parse_position_options(call, false);
  OpenStream stream(call, 2);
  ConsumerGroup& group = require_group(call, stream);
  if (call.args.size() > 7) fail_subcommand_syntax(call);
  const std::optional<StreamId> id = call.args[4] == "$" ? std::nullopt : std::optional(to_id_or_extreme(call.args[4]));
  set_position(group, *stream, id, options.entries_read);
  stream.changed_quietly("xgroup-setid");
  call.reply.ok();
}

void destroy(Call& call) {
  OpenStream stream(call, 2);
  require_key(stream);
  if (!stream->remove_group(call.args[3])) return call.reply.integer(0);
  stream.changed_quietly("xgroup-destroy");
  stream.wake_readers();
  call.reply.integer(1);
}

void create_consumer(Call& call) {
  OpenStream stream(call, 2);
  ConsumerGroup& group = require_group(call, stream);
  if (group.find_consumer(call.args[4]) != kNoConsumer) return call.reply.integer(0);
  group.add_consumer(call.args[4], call.now_ms());
  stream.changed_quietly("xgroup-createconsumer");
  call.reply.integer(1);
}

void delete_consumer(Call& call) {
  OpenStream stream(call, 2);
  ConsumerGroup& group = require_group(call, stream);
  const ConsumerId consumer = group.find_consumer(call.args[4]);
  if (consumer == kNoConsumer) return call.reply.integer(0);
  call.reply.integer(group.consumer(consumer).pending.size());
  group.remove_consumer(consumer);
  stream.changed_quietly("xgroup-delconsumer");
}

constexpr CommandRow kRows[] = {
    {"xgroup", nullptr, -2, 0, {}, "", "Manages a stream's consumer groups."},
    {"xgroup|create",
     create,
     -5,
     kWrite | kDenyOom,
     {key_at(2, kInserts)},
     "key group <id|$> [MKSTREAM] [ENTRIESREAD entriesread]",
     "Creates a group that reads on from an ID."},
    {"xgroup|setid",
     set_id,
     -5,
     kWrite,
     {key_at(2, kUpdates)},
     "key group <id|$> [ENTRIESREAD entriesread]",
     "Moves the ID from which a group reads on."},
    {"xgroup|destroy",
     destroy,
     4,
     kWrite,
     {key_at(2, kDeletes)},
     "key group",
     "Removes a group with its consumers and pending entries."},
    {"xgroup|createconsumer",
     create_consumer,
     5,
     kWrite | kDenyOom,
     {key_at(2, kInserts)},
     "key group consumer",
     "Adds a consumer to a group."},
    {"xgroup|delconsumer",
     delete_consumer,
     5,
     kWrite,
     {key_at(2, kDeletes)},
     "key group consumer",
     "Removes a consumer and forgets its pending entries."},
};

}  // namespace

void add_group_commands(Engine& engine) { add_commands(engine, kGroup, kRows); }

}  // namespace redwing::streams
