#include "connection.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <stdexcept>
#include <system_error>

namespace redwing::bench {
namespace {

template <typename Address>
int connect_to(int family, const Address& address) {
  const int descriptor = checked(socket(family, SOCK_STREAM, 0), "socket");
  checked(connect(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address), "connect");
  return descriptor;
}

int open_socket(const std::string& address) {
  if (address.find_first_not_of("0123456789") != std::string::npos) {
    sockaddr_un path{AF_UNIX, {}};
    if (address.size() >= sizeof path.sun_path) throw std::invalid_argument("the socket's path is too long");
    address.copy(path.sun_path, address.size());
    return connect_to(AF_UNIX, path);
  }
  const sockaddr_in port{AF_INET, htons(std::stoi(address)), {htonl(INADDR_LOOPBACK)}, {}};
  const int descriptor = connect_to(AF_INET, port);
  const int on = 1;
  checked(setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
  return descriptor;
}

int64_t length_in(std::string_view header) {
  int64_t length = 0;
  std::from_chars(header.data() + 1, header.data() + header.size(), length);
  return length;
}

}  // namespace

int64_t checked(int64_t result, const char* what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

Connection::Connection(const std::string& address, bool uses_tls) : descriptor_(open_socket(address)) {
  if (!uses_tls) return;
  static SSL_CTX* const context = SSL_CTX_new(TLS_client_method());
  tls_ = SSL_new(context);
  SSL_set_fd(tls_, descriptor_);
  if (SSL_connect(tls_) != 1) throw std::runtime_error("the TLS handshake failed");
}

Connection::~Connection() {
  SSL_free(tls_);
  close(descriptor_);
}

size_t Connection::read_some(std::vector<char>& buffer) {
  if (tls_ != nullptr) return checked(SSL_read(tls_, buffer.data(), buffer.size()), "SSL_read");
  return checked(recv(descriptor_, buffer.data(), buffer.size(), 0), "recv");
}

bool Connection::flush() {
  if (output_.empty()) return true;
  const std::string_view rest = std::string_view(output_).substr(sent_);
  const ssize_t sent = tls_ != nullptr ? SSL_write(tls_, rest.data(), rest.size())
                                       : send(descriptor_, rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent < 0 && errno == EAGAIN) return false;
  sent_ += checked(sent, "send");
  if (sent_ < output_.size()) return false;
  output_.clear();
  sent_ = 0;
  return true;
}

void Connection::read_header(std::string_view line) {
  --missing_values_;
  switch (line.front()) {
    case '$':
    case '=':
      if (const int64_t length = length_in(line); length >= 0) missing_bytes_ = length + 2;
      break;
    case '*':
    case '~':
    case '>': missing_values_ += std::max<int64_t>(length_in(line), 0); break;
    case '%': missing_values_ += 2 * length_in(line); break;
    case '-': throw std::runtime_error("the server answered " + std::string(line.substr(0, line.find('\r'))));
    default: break;
  }
}

size_t Connection::receive(std::vector<char>& buffer) {
  std::string_view input(buffer.data(), read_some(buffer));
  if (input.empty()) throw std::runtime_error("the server closed the connection");
  size_t replies = 0;
  while (!input.empty()) {
    if (missing_bytes_ == 0) {
      const size_t line_length = input.find('\n') + 1;
      if (line_length == 0) {
        partial_line_ += input;
        break;
      }
      const std::string_view line = input.substr(0, line_length);
      read_header(partial_line_.empty() ? line : std::string_view(partial_line_ += line));
      partial_line_.clear();
      input.remove_prefix(line_length);
    }
    const size_t skipped = std::min(missing_bytes_, input.size());
    input.remove_prefix(skipped);
    missing_bytes_ -= skipped;
    if (missing_values_ == 0 && missing_bytes_ == 0) {
      ++replies;
      missing_values_ = 1;
    }
  }
  return replies;
}

void Connection::call(std::string_view request) {
  output_ = request;
  if (!flush()) throw std::runtime_error("the socket did not take a short request");
  std::vector<char> buffer(4096);
  while (receive(buffer) == 0) {
  }
}

}  // namespace redwing::bench
