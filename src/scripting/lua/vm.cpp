#include "scripting/lua/vm.h"

#include <algorithm>
#include <cstdlib>
#include <new>

#include "scripting/lua/sandbox.h"

namespace redwing::lua {
namespace {

// LuaJIT does not count nested C calls, so the hook measures the C stack instead. One level of string.gsub takes 9 KB
// and three instructions, which lets a script pass the limit by 1.5 MB between two looks.
constexpr int kHookInterval = 500;
constexpr uintptr_t kMaxStackBytes = 2 << 20;

// LuaJIT cannot collect garbage from inside an allocation, nor recover from every failed one. Small blocks are
// therefore granted a little past the limit, and the next hook decides.
constexpr size_t kSmallBlockBytes = 1 << 20;
constexpr size_t kSlackBytes = 16 << 20;
constexpr size_t kNoLimit = SIZE_MAX / 2;

constexpr size_t kIdleGarbageBytes = 16 << 20;

// The error handler is the only value that stays on the stack.
constexpr int kHandlerIndex = 1;

uintptr_t stack_position() { return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)); }

}  // namespace

Vm::Vm() : lua_(lua_newstate(allocate, this)) {
  if (lua_ == nullptr) throw std::bad_alloc();
  // Compiled code would not call the hook.
  luaJIT_setmode(lua_, 0, LUAJIT_MODE_ENGINE | LUAJIT_MODE_OFF);
  open_sandbox(lua_);
  lua_pushcfunction(lua_, note_place);
  lua_sethook(lua_, on_hook, LUA_MASKCOUNT, kHookInterval);
}

Vm::~Vm() { lua_close(lua_); }

void* Vm::allocate(void* self, void* block, size_t old_size, size_t new_size) {
  Vm& vm = *static_cast<Vm*>(self);
  if (new_size == 0) {
    vm.used_ -= old_size;
    std::free(block);
    return nullptr;
  }
  const size_t used = vm.used_ - old_size + new_size;
  if (used > vm.limit_ && new_size > old_size && (new_size > kSmallBlockBytes || used > vm.limit_ + kSlackBytes)) {
    vm.begin_abort(kOutOfMemory);
    return nullptr;
  }
  void* moved = block == nullptr ? std::malloc(new_size) : std::realloc(block, new_size);
  if (moved != nullptr) vm.used_ = used;
  return moved;
}

std::optional<Failure> Vm::call(int arguments, Supervisor& supervisor, size_t memory_limit) {
  supervisor_ = &supervisor;
  stack_base_ = stack_position();
  limit_ = std::min(memory_limit, kNoLimit);
  const int status = lua_pcall(lua_, arguments, 1, kHandlerIndex);
  limit_ = kNoLimit;
  if (status == 0 && !aborted()) return std::nullopt;
  return take_failure();
}

void Vm::finish_call() {
  lua_settop(lua_, kHandlerIndex);
  if (aborted()) {
    abort_reason_ = {};
    lua_sethook(lua_, on_hook, LUA_MASKCOUNT, kHookInterval);
    collect(lua_);
  } else if (used_ > 2 * used_after_collection_ + kIdleGarbageBytes) {
    collect(lua_);
  }
}

void Vm::collect(lua_State* thread) {
  lua_gc(thread, LUA_GCCOLLECT, 0);
  used_after_collection_ = used_;
}

// From here on every instruction fails, in whichever coroutine it runs.
void Vm::begin_abort(std::string_view reason) {
  if (!aborted()) abort_reason_ = reason;
  limit_ = kNoLimit;
  lua_sethook(lua_, on_hook, LUA_MASKCOUNT, 1);
}

void Vm::abort(lua_State* thread, std::string_view reason) {
  begin_abort(reason);
  lua_pushnil(thread);
  lua_error(thread);
  std::abort();
}

void Vm::on_hook(lua_State* thread, lua_Debug* /*event*/) { of(thread).check_bounds(thread); }

void Vm::check_bounds(lua_State* thread) {
  if (aborted()) abort(thread, abort_reason_);
  if (stack_base_ - stack_position() > kMaxStackBytes) abort(thread, "ERR C stack overflow");
  // Collect whenever half of the room that was left has gone, so that garbage does not pass for live data.
  const size_t live = std::min(used_after_collection_, limit_);
  if (used_ > live + std::max((limit_ - live) / 2, limit_ / 16)) {
    collect(thread);
    if (used_ > limit_) abort(thread, kOutOfMemory);
  }
  if (const std::string_view reason = supervisor_->poll(); !reason.empty()) abort(thread, reason);
}

// The error handler: it runs before the stack unwinds, and notes the innermost line of Lua.
int Vm::note_place(lua_State* lua) {
  lua_Debug frame;
  for (int level = 1; lua_getstack(lua, level, &frame) != 0; ++level) {
    lua_getinfo(lua, "Sl", &frame);
    if (frame.currentline <= 0) continue;
    of(lua).failure_place_ = frame.source + (':' + std::to_string(frame.currentline));
    break;
  }
  return 1;
}

Failure Vm::take_failure() {
  Failure failure;
  failure.place.swap(failure_place_);
  const int error = lua_gettop(lua_);
  if (aborted()) {
    failure.message = abort_reason_;
  } else if (lua_istable(lua_, error)) {
    push_raw_field(lua_, error, "err");
    failure.message = lua_isstring(lua_, -1) ? lua_tostring(lua_, -1) : "ERR unknown error";
    push_raw_field(lua_, error, kErrorIsCounted);
    failure.is_counted = lua_toboolean(lua_, -1) != 0;
  } else {
    failure.message = "ERR " + describe(lua_, error);
  }
  return failure;
}

}  // namespace redwing::lua
