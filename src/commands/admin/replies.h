// Map entries with a fixed name, of which these commands' replies are mostly made.
#pragma once

#include "redwing/resp/reply.h"

namespace redwing {

inline void text_entry(Reply& reply, Bytes name, Bytes text) {
  reply.bulk(name);
  reply.bulk(text);
}

inline void integer_entry(Reply& reply, Bytes name, int64_t value) {
  reply.bulk(name);
  reply.integer(value);
}

}  // namespace redwing
