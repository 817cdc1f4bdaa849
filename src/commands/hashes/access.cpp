#include "commands/hashes/access.h"

#include "redwing/engine/engine.h"

namespace redwing {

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
