#pragma once

#include "redwing/base/hash.h"

namespace redwing {

// For standard containers whose keys come from users. With std::equal_to<>, a lookup needs no copy of the key.
struct BytesHash {
  using is_transparent = void;
  size_t operator()(Bytes bytes) const { return hash_bytes(bytes); }
};

}  // namespace redwing
