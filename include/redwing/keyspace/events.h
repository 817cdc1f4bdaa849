#pragma once

#include <span>

#include "redwing/base/bytes.h"

namespace redwing {

class Database;

// The classes of keyspace notifications.
enum class EventClass : uint8_t {
  generic,
  string,
  list,
  set,
  hash,
  zset,
  stream,
  module,
  expired,
  evicted,
  key_miss,
  new_key,
  overwritten,
  type_changed,
};

// Learns of changes, for WATCH, tracking, notifications and blocked clients. It must not change the keyspace, and
// should be attached only while it has someone to tell.
class KeyListener {
 public:
  virtual ~KeyListener() = default;

  // The key was created, changed or removed, by a command, expiry or eviction.
  virtual void key_changed(Database& /*db*/, Bytes /*key*/) {}
  virtual void key_event(Database& /*db*/, Bytes /*key*/, EventClass /*event_class*/, Bytes /*event*/) {}
  // Every key of `db` is about to go, or to be replaced by those of `replacement`.
  virtual void database_replaced(Database& /*db*/, Database* /*replacement*/) {}
};

// Learns which fields of a hash an event was about, right after the KeyListeners have heard of that event.
class FieldListener {
 public:
  virtual ~FieldListener() = default;
  virtual void field_event(Database& db, Bytes key, Bytes event, std::span<const Bytes> fields) = 0;
};

}  // namespace redwing
