#pragma once

#include <map>
#include <string>

#include "redwing/base/memory.h"

namespace redwing {

// The name of a group, a consumer or a producer.
using StreamName = std::basic_string<char, std::char_traits<char>, memory::Allocator<char>>;

// In byte order, which is how Redis lists them. Look names up as Bytes.
template <class T>
using ByStreamName = std::map<StreamName, T, std::less<>, memory::Allocator<std::pair<const StreamName, T>>>;

// What a ByStreamName spends on one member.
template <class T>
size_t named_member_bytes(Bytes name) {
  return 4 * sizeof(void*) + sizeof(StreamName) + sizeof(T) + name.size();
}

}  // namespace redwing
