// Prefetching for commands that name members of a hash or a set. `View` is HashView or SetView.
#pragma once

#include "redwing/engine/call.h"

namespace redwing {

inline constexpr size_t kMembersPerPrefetch = 16;

// Every `step`th word names a member.
template <class View>
void prefetch_members(const Value& value, Args words, size_t step, unsigned stage) {
  const size_t end = std::min(words.size(), kMembersPerPrefetch * step);
  for (size_t i = 0; i < end; i += step) View(value).prefetch(words[i], stage);
}

// The body of a row's prefetch hook, for members from the argument at `first` on.
template <class View>
bool prefetch_first_members(const Prefetch& request, Type type, size_t first, size_t step) {
  if (request.value.type() != type || request.value.is_packed() || first >= request.args.size()) return false;
  prefetch_members<View>(request.value, request.args.subspan(first), step, request.stage);
  return request.stage == 0;
}

// Calls `use` with the index of each member among `words`, and prefetches those that the hook has not reached.
template <class View, class Use>
void for_each_named(const Value& value, Args words, size_t step, const Use& use) {
  for (size_t i = 0, count = 0; i < words.size(); i += step, ++count) {
    if (count > 0 && count % kMembersPerPrefetch == 0 && value && !value.is_packed()) {
      for (const unsigned stage : {0, 1}) prefetch_members<View>(value, words.subspan(i), step, stage);
    }
    use(i);
  }
}

}  // namespace redwing
