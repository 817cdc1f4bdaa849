// Publish and subscribe, and the notifications about keys that travel that way.
#pragma once

#include <vector>

#include "redwing/base/bytes.h"

namespace redwing {

class Client;
class Engine;

void add_pubsub(Engine& engine);

// What a client can subscribe to. Each kind has names of its own.
enum class TopicKind : uint8_t { channel, pattern, shard_channel };

size_t subscription_count(const Client& client, TopicKind kind);
// The names are valid until the client next unsubscribes.
std::vector<Bytes> subscriptions(const Client& client, TopicKind kind);

}  // namespace redwing
