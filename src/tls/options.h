#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <string>

#include "redwing/base/bytes.h"

namespace redwing::tls {

// A certificate and its private key.
struct Identity {
  std::string certificate_file;
  std::string key_file;
  std::string key_password;
};

struct Options {
  enum class ClientCertificate : uint8_t { required, ignored, optional };

  Identity server;
  Identity client;
  std::string authority_file;
  std::string authority_folder;
  std::string dh_parameters_file;
  std::string protocols;
  std::string ciphers;
  std::string cipher_suites;
  ClientCertificate client_certificate = ClientCertificate::required;
  bool prefers_server_ciphers = false;
  bool caches_sessions = true;
  int64_t session_cache_size = 0;
  int64_t session_seconds = 0;
};

struct FreeContext {
  void operator()(SSL_CTX* context) const { SSL_CTX_free(context); }
};
using Context = std::unique_ptr<SSL_CTX, FreeContext>;

// All three throw SettingError, naming the setting at fault.
Context make_server_context(const Options& options);
Context make_client_context(const Options& options);
// The SSL_OP_NO_* options that leave only the named protocols.
uint64_t excluded_protocols(Bytes names);

}  // namespace redwing::tls
