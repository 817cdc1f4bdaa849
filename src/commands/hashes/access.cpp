#include "commands/hashes/access.h"

#include "redwing/engine/engine.h"

namespace redwing {

void publish_fields(const Call& call, Bytes event, const NamedFields& fields) {
  FieldListener* listener = call.keyspace().field_listener;
  if (listener == nullptr) return;
  std::vector<Bytes> names;
  for (size_t i = 0; i < fields.words.size(); i += fields.step) names.push_back(fields.words[i]);
  listener->field_event(call.db, call.args[1], event, names);
}

bool remove_expired(const Call& call, WriteGuard& hash, const NamedFields& fields) {
  std::vector<std::string> removed;
  fields.for_each(hash, [&](size_t i) {
    const std::optional<HashField> field = HashView(hash).find(fields.words[i]);
    if (field && field->deadline_ms < call.now_ms()) HashEditor(hash).remove(removed.emplace_back(field->name));
  });
  if (removed.empty()) return false;
  call.keyspace().stats.expired_members += removed.size();
  call.engine.journal.members_removed(call.db.index(), hash.key(), removed);
  hash.changed(EventClass::hash, "hexpired", 0);
  publish_fields(call, "hexpired", {std::vector<Bytes>(removed.begin(), removed.end())});
  return true;
}

size_t put_fields(WriteGuard& hash, Args pairs, int64_t deadline_ms) {
  HashEditor editor(hash);
  editor.expect(pairs.size() / 2);
  size_t added = 0;
  for_each_named<HashView>(hash, pairs, 2,
                           [&](size_t i) { added += editor.put({pairs[i], pairs[i + 1], deadline_ms}) ? 1 : 0; });
  return added;
}

}  // namespace redwing
