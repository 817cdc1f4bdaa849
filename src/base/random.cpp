#include "redwing/base/random.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace redwing {

void fill_secure_random(void* out, size_t size) {
  constexpr size_t kMaxPerCall = 256;
  for (size_t done = 0; done < size; done += kMaxPerCall) {
    if (getentropy(static_cast<char*>(out) + done, std::min(size - done, kMaxPerCall)) != 0) std::abort();
  }
}

std::string secure_random_hex(size_t digits) {
  std::string text(digits, '\0');
  fill_secure_random(text.data(), digits);
  for (char& digit : text) digit = "0123456789abcdef"[digit & 0xF];
  return text;
}

}  // namespace redwing
