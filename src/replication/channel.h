#pragma once

#include "redwing/engine/client.h"
#include "redwing/engine/host.h"
#include "replication/options.h"

struct ssl_ctx_st;

namespace redwing::replication {

// A connection that this server makes. Its listener hears from it only between commands, and never after close().
class Channel : public Link {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void connected() = 0;
    // Nothing more is read until this returns.
    virtual void received(Bytes bytes) = 0;
    virtual void failed(Bytes reason) = 0;
  };

  // `tls` is null for plain TCP.
  static std::shared_ptr<Channel> open(Host& host, Listener& listener, const Address& address, ssl_ctx_st* tls);

  virtual void send(Bytes bytes) = 0;
  virtual void close() = 0;
};

}  // namespace redwing::replication
