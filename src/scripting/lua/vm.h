#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "scripting/lua/stack.h"

namespace redwing::lua {

// The field that marks an error table as one that the statistics have counted.
inline constexpr const char* kErrorIsCounted = "ignore_error_stats_update";

// Why a call ended early.
struct Failure {
  std::string message;  // Starts with an error code, such as ERR.
  std::string place;    // "@user_script:3".
  bool is_counted = false;
};

// Watches over a running script.
class Supervisor {
 public:
  // Called every few hundred instructions. A text that is not empty ends the script with that error.
  virtual std::string_view poll() = 0;

 protected:
  ~Supervisor() = default;
};

// A sandboxed Lua interpreter with bounds on its heap, on the C stack that it uses and, through a Supervisor, on time.
//
// The bounds hold during call() only, so the host can push arguments and read results without protection. Passing a
// bound aborts the script: no pcall or coroutine can catch that and carry on.
class Vm {
 public:
  static constexpr std::string_view kOutOfMemory = "ERR Script used more memory than script-memory-limit allows";

  Vm();
  ~Vm();
  Vm(const Vm&) = delete;
  Vm& operator=(const Vm&) = delete;

  static Vm& of(lua_State* lua) {
    void* vm = nullptr;
    lua_getallocf(lua, &vm);
    return *static_cast<Vm*>(vm);
  }

  lua_State* state() const { return lua_; }
  size_t memory_used() const { return used_; }
  size_t memory_limit() const { return limit_; }

  // Calls the function that lies under `arguments` values on the stack. Leaves one result unless it fails.
  std::optional<Failure> call(int arguments, Supervisor& supervisor, size_t memory_limit);
  // Every call needs one. It drops what the call left on the stack, and gives memory back after one that used much.
  class Cleanup {
   public:
    explicit Cleanup(Vm& vm) : vm_(vm) {}
    ~Cleanup() { vm_.finish_call(); }

   private:
    Vm& vm_;
  };

  // Aborts the script if it is past a bound. The hook calls this; so may a C function that takes long.
  void check_bounds(lua_State* thread);

  bool aborted() const { return !abort_reason_.empty(); }
  // `reason` must outlive the call.
  [[noreturn]] void abort(lua_State* thread, std::string_view reason);

  // The state of math.random.
  uint16_t* random_state() { return random_state_; }

 private:
  static void* allocate(void* self, void* block, size_t old_size, size_t new_size);
  static void on_hook(lua_State* thread, lua_Debug* event);
  static int note_place(lua_State* lua);
  void begin_abort(std::string_view reason);
  void finish_call();
  void collect(lua_State* thread);
  Failure take_failure();

  size_t used_ = 0;
  size_t limit_ = SIZE_MAX / 2;
  size_t used_after_collection_ = 0;
  uintptr_t stack_base_ = 0;
  Supervisor* supervisor_ = nullptr;
  std::string_view abort_reason_;
  std::string failure_place_;
  uint16_t random_state_[3] = {0x330E, 0xABCD, 0x1234};
  lua_State* lua_;  // Last, because creating it calls allocate().
};

}  // namespace redwing::lua
