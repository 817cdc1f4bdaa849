// The incremental files of the log are Redis's: commands in RESP, and annotation lines that start with '#'. We write
// commands in groups, each after one such line:
//
//   #RW:<size of the commands in hex>:<their CRC-32C>:<the CRC-32C of this line so far>\r\n
//
// A group holds whole transactions, and loads whole or not at all. Commands outside any group, which Redis wrote, load
// too.
#pragma once

#include "redwing/base/buffer.h"
#include "redwing/resp/request_parser.h"

namespace redwing {

void append_log_group(Buffer& out, Bytes commands);

// How far a log file could be read.
struct LogEnd {
  enum class State : uint8_t {
    whole,
    // What follows was being written when the server stopped.
    torn,
    damaged,
  };

  State state;
  size_t offset;
  std::string reason = {};
};

class LogVisitor {
 public:
  virtual ~LogVisitor() = default;
  // Each command, before it is accepted.
  virtual void check_command(size_t offset, Args words) = 0;
  // Commands that are ready to run. Together, the runs of one group or transaction are all of it.
  virtual void accept(Bytes commands) = 0;
};

LogEnd scan_log(Bytes file, size_t offset, LogVisitor& visitor);

}  // namespace redwing
