#include "server/transport.h"

#include <sys/socket.h>

#include <cerrno>

namespace redwing {

Transport::Result Transport::read(char* out, size_t size) {
  const ssize_t count = recv(descriptor_, out, size, 0);
  if (count > 0) return {Status::done, static_cast<size_t>(count)};
  if (count == 0) return {Status::ended};
  return {errno == EAGAIN || errno == EINTR ? Status::wants_read : Status::failed};
}

Transport::Result Transport::write(Bytes bytes) {
  const ssize_t count = send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (count >= 0) return {Status::done, static_cast<size_t>(count)};
  return {errno == EAGAIN || errno == EINTR ? Status::wants_write : Status::failed};
}

}  // namespace redwing
