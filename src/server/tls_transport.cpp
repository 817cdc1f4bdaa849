#include "server/tls_transport.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <utility>

#include "redwing/base/log.h"

namespace redwing {

TlsTransport::TlsTransport(int descriptor, SSL_CTX* context)
    : Transport(descriptor), session_(SSL_new(context), SSL_free) {
  if (!session_ || SSL_set_fd(session_.get(), descriptor) != 1) throw std::bad_alloc();
  SSL_set_accept_state(session_.get());
  // One system call for several records, instead of two for each.
  SSL_set_read_ahead(session_.get(), 1);
}

Transport::Result TlsTransport::read(char* out, size_t size) {
  if (has_failed_) return {Status::failed};
  Result result = {Status::done};
  ERR_clear_error();
  do {
    size_t count = 0;
    if (SSL_read_ex(session_.get(), out + result.size, size - result.size, &count) != 1) {
      result.status = status_after_failure();
    }
    result.size += count;
    // What is pending may be only part of a record, which the next turn finds out.
    has_more_ = result.status == Status::done && SSL_has_pending(session_.get()) == 1;
  } while (has_more_ && result.size < size);

  if (on_handshake && SSL_is_init_finished(session_.get())) std::exchange(on_handshake, nullptr)(session_.get());
  if (result.size > 0 && (result.status == Status::ended || result.status == Status::failed)) {
    has_more_ = true;
    result.status = Status::done;
  }
  return result;
}

Transport::Result TlsTransport::write(Bytes bytes) {
  if (has_failed_) return {Status::failed};
  ERR_clear_error();
  // Each call takes one record.
  for (size_t sent = 0, count = 0; sent < bytes.size(); sent += count) {
    if (SSL_write_ex(session_.get(), bytes.data() + sent, bytes.size() - sent, &count) != 1) {
      return {status_after_failure(), sent};
    }
  }
  return {Status::done, bytes.size()};
}

void TlsTransport::say_farewell() {
  if (!has_failed_ && SSL_is_init_finished(session_.get())) SSL_shutdown(session_.get());
  ERR_clear_error();
}

Transport::Status TlsTransport::status_after_failure() {
  const int error = SSL_get_error(session_.get(), 0);
  if (error == SSL_ERROR_WANT_READ) return Status::wants_read;
  if (error == SSL_ERROR_WANT_WRITE) return Status::wants_write;
  if (error == SSL_ERROR_ZERO_RETURN) return Status::ended;
  if (error == SSL_ERROR_SSL) log::verbose({"A TLS connection has failed: ", tls::take_error()});
  has_failed_ = true;
  return Status::failed;
}

}  // namespace redwing
