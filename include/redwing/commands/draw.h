// Fair random draws, as SRANDMEMBER, HRANDFIELD and ZRANDMEMBER make them.
#pragma once

#include "redwing/engine/call.h"

namespace redwing {

struct DrawOptions {
  uint64_t count = 0;
  // The count was negative: exactly that many, each drawn from the whole collection.
  bool repeats = false;
  // WITHVALUES or WITHSCORES.
  bool with_values = false;
};

DrawOptions to_draw_count(Bytes word);
// Parses "count [keyword]".
DrawOptions parse_draw_options(ArgReader args, Bytes keyword);

// A collection to draw from. A member's bytes need to last only for its visit.
class Population {
 public:
  struct Member {
    Bytes name;
    Bytes value = {};
    double score = 0;
  };
  using Visitor = FunctionRef<void(const Member&)>;

  virtual ~Population() = default;
  virtual size_t size() const = 0;
  virtual void for_each(Visitor visit) const = 0;
  // Visits one member, each as likely as any other. Never called on an empty collection.
  virtual void pick(Random& random, Visitor visit) const = 0;
};

// Visits `count` different members, or all if there are no more. Every choice of members is as likely as any other.
void draw_distinct(const Population& population, uint64_t count, Random& random, Population::Visitor visit);

// Writes the whole reply to a draw with a count. `write_value` adds what follows a name under `with_values`.
void reply_with_draw(Call& call, const Population& population, const DrawOptions& options,
                     void (*write_value)(Reply&, const Population::Member&) = nullptr);

}  // namespace redwing
