// What the files of the stream family share.
#pragma once

#include "redwing/engine/call.h"
#include "redwing/types/stream.h"

namespace redwing::streams {

inline constexpr CommandGroup kGroup = {"stream", "stream"};
inline constexpr Bytes kInvalidId = "ERR Invalid stream ID specified as stream command argument";

void add_append_commands(Engine& engine);
void add_delete_commands(Engine& engine);
void add_read_commands(Engine& engine);
void add_group_commands(Engine& engine);
void add_pending_commands(Engine& engine);
void add_info_commands(Engine& engine);

// Arguments

// "ms-sequence", or "ms" alone.
std::optional<StreamId> parse_id(Bytes word, uint64_t missing_sequence = 0);
StreamId to_id(Bytes word, uint64_t missing_sequence = 0);
std::vector<StreamId> to_ids(Args words);
// Also takes "-" and "+".
StreamId to_id_or_extreme(Bytes word, uint64_t missing_sequence = 0);
// These also take "(" to leave the ID out.
StreamId to_range_start(Bytes word);
StreamId to_range_end(Bytes word);
std::optional<References> accept_references(ArgReader& reader);

// For a missing key or group, and for a missing group alone.
[[noreturn]] void fail_no_key_or_group(Bytes key, Bytes group, Bytes suffix = {});
[[noreturn]] void fail_no_group(Bytes key, Bytes group);

// Keys

const Stream* read_stream(const Call& call, size_t index);
const Stream& read_existing_stream(const Call& call, size_t index);

// A stream that is open for writing, and may not exist.
class OpenStream {
 public:
  OpenStream(Call& call, size_t index) : call_(call), guard_(call.write(index, Type::stream)) {}

  explicit operator bool() const { return static_cast<bool>(guard_); }
  Stream& operator*() { return guard_.mutable_object<Stream>(); }
  Stream* operator->() { return &**this; }
  Bytes key() const { return guard_.key(); }
  ConsumerGroup* find_group(Bytes name) { return guard_ ? (*this)->find_group(name) : nullptr; }
  // These fail the command if there is none.
  Stream& existing();
  ConsumerGroup& existing_group(Bytes name);

  // With the IDMP limits that the settings give. Returns true if the journal must state those.
  bool create();
  void journal_idempotency_limits();

  // For the key's creation and changes to its entries.
  void changed(Bytes event, uint64_t count = 1) { guard_.changed(EventClass::stream, event, count); }
  // For groups and counters, which as in Redis are no concern of WATCH, tracking or blocked clients.
  void changed_quietly(Bytes event = {}, uint64_t count = 1);
  void wake_readers();

 private:
  Call& call_;
  TypedGuard guard_;
};

const StreamBlockLimits& block_limits(const Call& call);

inline bool is_replay(const Call& call) { return call.client.role == Client::Role::replay; }

// The stream behind a prefetch hook's key, if it is one.
inline const Stream* prefetched_stream(const Prefetch& request) {
  return request.value.type() == Type::stream ? &request.value.object<Stream>() : nullptr;
}

// Replies

inline void reply_id(Reply& reply, StreamId id) { reply.bulk(StreamIdText(id)); }
// The ID and the fields, at the start of an array of `items`.
void reply_entry(Reply& reply, const StreamEntry& entry, size_t items = 2);
// An array of at most `count` entries. Returns how many.
size_t reply_range(Reply& reply, const Stream& stream, StreamId low, StreamId high, size_t count,
                   bool backwards = false);

}  // namespace redwing::streams
