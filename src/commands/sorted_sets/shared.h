// What the files of the sorted-set and geo commands share.
#pragma once

#include "redwing/engine/call.h"
#include "redwing/types/scored_list.h"

namespace redwing::sorted_set_commands {

inline constexpr CommandGroup kGroup = {"sorted-set", "sortedset"};

void add_range_commands(Engine& engine);
void add_pop_commands(Engine& engine);
void add_algebra_commands(Engine& engine);

inline SortedSet read_sorted_set(const Call& call, size_t index) { return SortedSet(call.read(index, Type::zset)); }

// The options of ZADD, some of which GEOADD has too.
struct AddOptions {
  bool only_new = false;
  bool only_existing = false;
  bool only_greater = false;
  bool only_less = false;
  bool counts_changed = false;
  bool increments = false;
};

// Puts members into the first key and replies. They are the arguments from `first_member`, `step` apart.
void add_members(Call& call, const AddOptions& options, std::span<const double> scores, size_t first_member,
                 size_t step);

// Replaces the key at `index` by a list that is in order, and replies with its size.
void store_list(Call& call, size_t index, const ScoredList& list, Bytes event);

// Writes the items of an array of members.
class MemberWriter {
 public:
  enum class Shape : uint8_t { members, flat_scores, pairs };

  // Scores come in pairs with their members in RESP3, and between them in RESP2.
  static Shape shape_for(const Reply& reply, bool with_scores) {
    if (!with_scores) return Shape::members;
    return reply.is_resp3() ? Shape::pairs : Shape::flat_scores;
  }

  // Opens the array.
  MemberWriter(Reply& reply, Shape shape, size_t count) : reply_(reply), shape_(shape) {
    reply.array(shape == Shape::flat_scores ? 2 * count : count);
  }

  void write(Bytes member, double score) const;
  void write(const SortedSet& set, RankRange range, bool reverse) const;

 private:
  Reply& reply_;
  Shape shape_;
};

// The set that a prefetch hook should look into, if it is a large one.
inline std::optional<SortedSet> large_set_of(const Prefetch& request) {
  if (request.value.type() != Type::zset || request.value.is_packed()) return std::nullopt;
  return SortedSet(request.value);
}

// Hooks for commands whose arguments after the key are members: to read their scores, and to reach their ranks.
bool prefetch_scores(Prefetch& request);
bool prefetch_places(Prefetch& request);

}  // namespace redwing::sorted_set_commands
