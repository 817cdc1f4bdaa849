#pragma once

#include "redwing/base/text.h"
#include "redwing/resp/reply.h"

namespace redwing::replication {

inline std::string encode(Pieces command) {
  Reply out;
  out.array(command.size());
  for (const Piece& word : command) out.bulk(word.bytes());
  return std::string(out.buffer().bytes());
}

}  // namespace redwing::replication
