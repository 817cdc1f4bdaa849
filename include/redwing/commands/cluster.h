// Cluster mode on one server, which owns every slot. Clients must keep a cluster's rules all the same.
#pragma once

#include "redwing/engine/call.h"

namespace redwing {

void add_cluster_commands(Engine& engine);

inline constexpr int kSlotCount = 16384;

// The part between the first braces, if it is not empty, and otherwise the whole key.
Bytes hash_tag(Bytes key);
int slot_of(Bytes key);

// The slot that some keys share.
class SharedSlot {
 public:
  SharedSlot() = default;
  // That of a command's keys or shard channels.
  explicit SharedSlot(const Call& call);

  void add(const SharedSlot& other);
  bool is_crossed() const { return slot_ == kCrossed; }

 private:
  static constexpr int kNoKeys = -1;
  static constexpr int kCrossed = -2;

  void add(int slot) { slot_ = slot_ == kNoKeys || slot_ == slot ? slot : kCrossed; }

  int slot_ = kNoKeys;
};

}  // namespace redwing
