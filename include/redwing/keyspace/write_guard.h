#pragma once

#include "redwing/keyspace/keyspace.h"

namespace redwing {

// The only way to change a key. It is the key's value, which may not exist yet.
//
// Opening it expires the key if that is due, and hands the old value to a running snapshot. changed() tells the
// journal, WATCH, tracking, subscribers and blocked clients. Closing it removes a collection that is left empty.
//
// Guards on different keys may be open together. While one is open, its key must be reached only through it.
class WriteGuard : public MutableValue {
 public:
  // The key's bytes must outlive the guard.
  WriteGuard(Database& db, const Hashed& key);
  virtual ~WriteGuard();

  Bytes key() const { return key_.bytes; }

  // The deadline outlasts assign(). Setting it first on a key that does not exist yet saves a copy.
  void set_deadline(int64_t unix_ms);
  // True if there was one.
  bool clear_deadline();

  // The whole of a STORE command's write: replaces the key and its deadline and reports `event`. An empty collection
  // deletes the key instead.
  void store(OwnedValue&& value, EventClass event_class, Bytes event);

  // Removes the key, without reporting it.
  void erase();
  // Removes the key and reports "del". False if there was none.
  bool remove();

  // Reports a change, once it has been made. Call it for each event, and not at all if nothing changed.
  void changed(EventClass event_class, Bytes event, uint64_t count = 1) {
    db_.keyspace_.changes += count;
    if (!db_.keyspace_.listeners_.empty()) [[unlikely]]
      announce(event_class, event);
  }
  // A change that has no event of its own.
  void changed() { changed(EventClass::generic, {}); }
  // Call before changed() when a whole value has taken the place of another, as in SET.
  void report_overwrite() {
    if (existed_ && !db_.keyspace_.listeners_.empty()) [[unlikely]]
      announce_overwrite();
  }

  void set_access(uint16_t access) { Entry::set_access(record_, access); }

 private:
  friend class Keyspace;

  void create_record(size_t payload_size) override;
  void record_moved(const char* from) override;
  void rewrite_deadline(std::optional<int64_t> deadline);
  void note_deadline(int64_t deadline_ms);
  void announce(EventClass event_class, Bytes event);
  void announce_overwrite();

  // Opens an entry as it is, expired or not.
  WriteGuard(Database& db, const Hashed& key, TableCore::Position position);

  Database& db_;
  Hashed key_;
  std::optional<int64_t> first_deadline_;
  Type old_type_ = Type::string;
  bool existed_ = false;
  bool announce_new_ = false;
};

}  // namespace redwing
