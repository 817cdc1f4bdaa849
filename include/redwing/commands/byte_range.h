// Offsets into a string, as the string and bitmap commands take them.
#pragma once

#include <algorithm>

#include "redwing/engine/call.h"
#include "redwing/types/string.h"

namespace redwing {

// The longest string that this call may make.
inline size_t string_limit(const Call& call) { return std::min(call.max_string_bytes(), strings::kMaxBytes); }

// Like clamp_range, except that an end before the first item means the first item.
inline IndexRange clamp_offsets(int64_t start, int64_t end, size_t size) {
  return clamp_range(start, std::max(end, -static_cast<int64_t>(size)), size);
}

// GETRANGE and BITCOUNT see that such a range is empty before they clamp it. BITPOS does not.
inline bool is_backwards(int64_t start, int64_t end) { return start < 0 && end < 0 && start > end; }

}  // namespace redwing
