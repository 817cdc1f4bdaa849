#include "redwing/persistence/log_replay.h"

#include <set>

#include "redwing/base/log.h"
#include "redwing/engine/batch.h"
#include "redwing/persistence/load_error.h"

namespace redwing {
namespace {

// Small groups run together, so that a batch can prefetch across them.
constexpr size_t kRunBytes = size_t{256} << 10;

// The arguments that are numbers of databases.
Args databases_in(Bytes command, Args words) {
  if (command == "select" || command == "swapdb") return words.subspan(1);
  if (command == "move") return words.subspan(2);
  if (command != "copy") return {};
  for (size_t i = words.size() - 1; i > 3; --i) {
    if (same_word(words[i - 1], "db")) return words.subspan(i, 1);
  }
  return {};
}

std::string describe(Args words) {
  return quote(words[0].substr(0, 100)) + (words.size() > 1 ? " on " + quote(words[1].substr(0, 200)) : "");
}

class Replay final : public LogVisitor, private CommandObserver {
 public:
  Replay(Engine& engine, const std::string& path, Bytes file, FunctionRef<void(size_t)> progress)
      : engine_(engine),
        path_(path),
        file_(file),
        progress_(progress),
        client_(engine.connect(nullptr, Client::Role::replay)),
        batch_(engine) {
    engine.journal.is_suspended = true;
    // Replies that piled up would make the client wait for a reader.
    client_.reply_mode = Client::ReplyMode::off;
    engine.attach(*this);
  }

  ~Replay() override {
    engine_.journal.is_suspended = false;
    engine_.detach(*this);
    engine_.disconnect(client_);
  }

  void check_command(size_t offset, Args words) override {
    const Command* command = engine_.commands.find_real(words);
    if (command == nullptr || command->handler == nullptr || !command->accepts(words.size())) [[unlikely]] {
      refuse(offset, "Redwing lacks the command " + describe(words));
    }
    for (const Bytes index : databases_in(command->name, words)) check_database(offset, index);
  }

  void accept(Bytes commands) override {
    offset_ = commands.data() + commands.size() - file_.data();
    if (waiting_.size() + commands.size() > kRunBytes) run_waiting();
    commands.size() > kRunBytes ? run(commands) : waiting_.append(commands);
  }

  void run_waiting() {
    run(waiting_.bytes());
    waiting_.clear();
  }

 private:
  [[noreturn]] void refuse(size_t offset, Bytes reason) const {
    throw LoadError(LoadError::Cause::other, path_, offset, reason);
  }

  void check_database(size_t offset, Bytes index) const {
    const int count = engine_.keyspace.database_count();
    if (parse_unsigned(index).value_or(count) < static_cast<uint64_t>(count)) return;
    refuse(offset, concat({"it uses database ", index.substr(0, 20), ", but `databases` is ", count}));
  }

  void command_ran(const Call& call, uint64_t /*ticks*/) override {
    if (!call.has_failed() || &call.client != &client_) return;
    if (call.command.name.starts_with("restore")) {
      lost_value_ = describe(call.args);
    } else if (failed_commands_.insert(&call.command).second) {
      // Redis goes on too: its logs can hold commands that failed when they first ran.
      log::warning({"The command ", describe(call.args), " in ", path_, " failed. Others of that name may fail too"});
    }
  }

  void run(Bytes commands) {
    batch_.feed(client_, commands);
    batch_.finish();
    if (!client_.can_run() || !client_.input.empty()) refuse(offset_, "a command before this cannot be replayed");
    if (!lost_value_.empty()) refuse(offset_, "Redwing cannot hold the value of an earlier " + lost_value_);
    progress_(offset_);
  }

  Engine& engine_;
  const std::string& path_;
  Bytes file_;
  FunctionRef<void(size_t)> progress_;
  Client& client_;
  Batch batch_;
  Buffer waiting_;
  size_t offset_ = 0;
  std::string lost_value_;
  std::set<const Command*> failed_commands_;
};

}  // namespace

LogEnd replay_commands(Engine& engine, const std::string& path, Bytes file, size_t offset,
                       FunctionRef<void(size_t)> progress) {
  if (offset == file.size()) return {LogEnd::State::whole, offset};
  Replay replay(engine, path, file, progress);
  LogEnd end = scan_log(file, offset, replay);
  replay.run_waiting();
  return end;
}

}  // namespace redwing
