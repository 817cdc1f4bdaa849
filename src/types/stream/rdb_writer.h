#pragma once

#include <coroutine>

#include "redwing/types/stream.h"

namespace redwing {

// The RDB type of each form of a stream, by what it added.
enum StreamForm : uint8_t {
  kStreamFirstForm = 15,
  kStreamWithCounters = 19,
  kStreamWithActiveTimes = 21,
  kStreamWithIdempotency = 26,
  kStreamWithReleases = 27,
};

// Flags of an entry in a node's listpack.
inline constexpr int64_t kStreamEntryDeleted = 1;
inline constexpr int64_t kStreamEntrySameFields = 2;

// The oldest form that holds all of the stream's state, so that as many servers as possible can read it.
StreamForm form_of(const Stream& stream);

// A coroutine that does one step of its work each time it is asked.
class Steps {
 public:
  struct promise_type {
    Steps get_return_object() { return Steps(std::coroutine_handle<promise_type>::from_promise(*this)); }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { throw; }
  };

  Steps(Steps&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  ~Steps() {
    if (handle_) handle_.destroy();
  }

  // False once the work is done.
  bool step() {
    handle_.resume();
    return !handle_.done();
  }

  void finish() {
    while (step()) {
    }
  }

 private:
  explicit Steps(std::coroutine_handle<> handle) : handle_(handle) {}

  std::coroutine_handle<> handle_;
};

// Writes about one chunk a step. The stream must not change until the last.
Steps write_stream(const Stream& stream, RdbWriter& out);

}  // namespace redwing
