#include "redwing/persistence/migration_target.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <utility>

namespace redwing {
namespace {

constexpr size_t kMaxLineBytes = 65536;
constexpr size_t kReadBytes = 16384;

}  // namespace

MigrationTarget::MigrationTarget(const std::string& host, const std::string& port, int timeout_ms)
    : timeout_ms_(timeout_ms) {
  addrinfo wanted = {};
  wanted.ai_socktype = SOCK_STREAM;
  wanted.ai_flags = AI_NUMERICSERV;
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), port.c_str(), &wanted, &found) != 0) return;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(found, freeaddrinfo);
  for (const addrinfo* address = found; address != nullptr && socket_ < 0; address = address->ai_next) {
    socket_ = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (socket_ < 0) continue;
    const int on = 1;
    setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    const bool has_begun = connect(socket_, address->ai_addr, address->ai_addrlen) == 0 || errno == EINPROGRESS;
    if (!has_begun || wait_for(POLLOUT, timeout_ms) != POLLOUT) close(std::exchange(socket_, -1));
  }
}

MigrationTarget::~MigrationTarget() {
  if (socket_ >= 0) close(socket_);
}

bool MigrationTarget::is_idle() const { return socket_ >= 0 && received_.empty() && wait_for(POLLIN, 0) == 0; }

int MigrationTarget::wait_for(short events, int timeout_ms) const {
  pollfd request = {socket_, events, 0};
  while (poll(&request, 1, timeout_ms) < 0 && errno == EINTR) {
  }
  return request.revents;
}

bool MigrationTarget::send(Bytes bytes) {
  while (!bytes.empty()) {
    if (socket_ < 0 || wait_for(POLLOUT, timeout_ms_) == 0) return false;
    const ssize_t sent = ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN) return false;
    if (sent > 0) bytes.remove_prefix(sent);
  }
  return true;
}

bool MigrationTarget::receive() {
  if (wait_for(POLLIN, timeout_ms_) == 0) return false;
  char* space = received_.reserve(kReadBytes);
  const ssize_t size = recv(socket_, space, kReadBytes, 0);
  if (size > 0) received_.commit(space + size);
  return size > 0;
}

std::optional<std::string> MigrationTarget::read_line() {
  size_t end = 0;
  while ((end = received_.bytes().find("\r\n")) == Bytes::npos) {
    if (received_.size() > kMaxLineBytes || !receive()) return std::nullopt;
  }
  std::string line(received_.bytes().substr(0, end));
  received_.consume(end + 2);
  return line;
}

}  // namespace redwing
