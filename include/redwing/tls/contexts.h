// The tls-* settings, and the OpenSSL contexts made from them. CONFIG SET replaces the contexts, so ask again for each
// connection; SSL_new takes a reference of its own. The functions that return one throw std::runtime_error if the
// settings do not make one.
#pragma once

#include <cstdint>
#include <string>

struct ssl_ctx_st;
struct ssl_st;

namespace redwing {
class Engine;
}

namespace redwing::tls {

void add_settings(Engine& engine);

// 0 if the server does not listen for TLS.
int64_t port(const Engine& engine);
ssl_ctx_st* server_context(const Engine& engine);

// For a replica's link to its primary; null unless `tls-replication` is on. It presents the client certificate, and
// requires that one of the configured authorities has signed the primary's.
ssl_ctx_st* replication_context(const Engine& engine);

// The ACL user that a client's verified certificate names, if `tls-auth-clients-user` is on. Otherwise empty.
std::string certified_user(const Engine& engine, const ssl_st* session);

// Why the last OpenSSL call on this thread failed. It clears the thread's errors.
std::string take_error();

}  // namespace redwing::tls
