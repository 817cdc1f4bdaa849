// Adds the family, and holds the parts of it that need the whole engine.
#include "commands/streams/common.h"
#include "redwing/commands/streams.h"
#include "redwing/engine/blocking.h"
#include "redwing/engine/engine.h"
#include "redwing/engine/settings.h"

namespace redwing {
namespace streams {
namespace {

struct StreamSettings final : Service {
  explicit StreamSettings(Settings& settings) {
    settings.add_integer({"stream-node-max-entries", "100", "Entries in a block of a stream, which `~` trims whole."},
                         blocks.entries, 0, INT64_MAX);
    settings.add_bytes({"stream-node-max-bytes", "4096", "Bytes in a block of a stream."}, blocks.bytes);
    settings.add_integer({"stream-idmp-duration", "100", "Seconds for which a new stream remembers an IDMP message."},
                         idempotency.duration_seconds, 1, IdempotencyLimits::kMaxDurationSeconds);
    settings.add_integer({"stream-idmp-maxsize", "100", "IDMP messages that a new stream remembers for each producer."},
                         idempotency.messages, 1, IdempotencyLimits::kMaxMessages);
  }

  StreamBlockLimits blocks;
  IdempotencyLimits idempotency;
};

}  // namespace

const StreamBlockLimits& block_limits(const Call& call) { return call.engine.get<StreamSettings>().blocks; }

bool OpenStream::create() {
  guard_.assign(Type::stream, std::make_unique<Stream>());
  const IdempotencyLimits& limits = call_.engine.get<StreamSettings>().idempotency;
  if (limits == IdempotencyLimits{}) return false;
  (*this)->mutable_idempotency().reset(limits);
  return true;
}

void OpenStream::wake_readers() { call_.engine.blocking().signal(call_.db, key()); }

}  // namespace streams

void add_stream_commands(Engine& engine) {
  engine.add<streams::StreamSettings>(engine.settings());
  add_kind(engine, kStreamKind);
  streams::add_append_commands(engine);
  streams::add_delete_commands(engine);
  streams::add_read_commands(engine);
  streams::add_group_commands(engine);
  streams::add_pending_commands(engine);
  streams::add_info_commands(engine);
}

}  // namespace redwing
