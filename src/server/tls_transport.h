#pragma once

#include <functional>
#include <memory>

#include "redwing/tls/contexts.h"
#include "server/transport.h"

namespace redwing {

// The server's side of a TLS connection. The handshake happens inside the first reads or writes.
class TlsTransport final : public Transport {
 public:
  TlsTransport(int descriptor, ssl_ctx_st* context);

  Result read(char* out, size_t size) override;
  Result write(Bytes bytes) override;
  bool has_buffered_input() const override { return has_more_; }
  void say_farewell() override;

  // Called once, after the handshake and before any request is given.
  std::function<void(const ssl_st*)> on_handshake;

 private:
  Status status_after_failure();

  std::unique_ptr<ssl_st, void (*)(ssl_st*)> session_;
  // The next read() gives something, even if nothing more arrives.
  bool has_more_ = false;
  bool has_failed_ = false;
};

}  // namespace redwing
