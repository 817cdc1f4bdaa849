#pragma once

#include "redwing/base/bytes.h"

namespace redwing {

// Moves bytes over a non-blocking socket. This one is plain; TLS overrides it.
class Transport {
 public:
  enum class Status : uint8_t { done, wants_read, wants_write, ended, failed };
  struct Result {
    Status status;
    size_t size = 0;
  };

  explicit Transport(int descriptor) : descriptor_(descriptor) {}
  virtual ~Transport() = default;

  virtual Result read(char* out, size_t size);
  virtual Result write(Bytes bytes);
  // True if bytes have left the socket that read() has not given yet.
  virtual bool has_buffered_input() const { return false; }
  // Just before the socket is closed.
  virtual void say_farewell() {}

 private:
  int descriptor_;
};

}  // namespace redwing
