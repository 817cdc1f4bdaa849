#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

struct ssl_st;

namespace redwing::bench {

// Returns a system call's result, or throws std::system_error if that is negative.
int64_t checked(int64_t result, const char* what);

// A socket that counts replies without keeping them. An error reply throws: timing errors would measure nothing.
class Connection {
 public:
  // `address` is a port on loopback, or else the path of a Unix socket.
  Connection(const std::string& address, bool uses_tls);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  int descriptor() const { return descriptor_; }
  std::string& output() { return output_; }

  // Sends as much output as the socket takes without waiting, and says whether that was all of it.
  bool flush();
  // Reads once, waiting if nothing has come, and returns how many replies that completed.
  size_t receive(std::vector<char>& buffer);
  // Sends a short request and waits for its reply.
  void call(std::string_view request);

 private:
  void read_header(std::string_view line);

  size_t read_some(std::vector<char>& buffer);

  int descriptor_;
  // Its writes wait for room, which suits only requests that fit a socket's buffer.
  ssl_st* tls_ = nullptr;
  std::string output_;
  size_t sent_ = 0;
  std::string partial_line_;
  // What the reply being read still lacks.
  size_t missing_bytes_ = 0;
  int64_t missing_values_ = 1;
};

}  // namespace redwing::bench
