#include "redwing/persistence/log_replay.h"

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

class Replay final : public LogVisitor, private CommandObserver {
 public:
  Replay(Engine& engine, const std::string& path, Bytes file, FunctionRef<void(size_t)> progress, bool salvages)
      : engine_(engine),
        path_(path),
        file_(file),
        progress_(progress),
        salvages_(salvages),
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
    const Command* command = find_replayable(engine_, words);
    if (command == nullptr) [[unlikely]]
      refuse(offset, "Redwing lacks the command " + describe_command(words));
    for (const Bytes index : databases_in(command->name, words)) check_database(offset, index);
  }

  void accept(Bytes commands) override {
    if (waiting_.size() + commands.size() > kRunBytes) run_waiting();
    offset_ = commands.data() + commands.size() - file_.data();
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

  // A log holds only what worked, so going on after an error would lose a write.
  void command_ran(const Call& call, uint64_t /*ticks*/) override {
    if (!call.has_failed() || &call.client != &client_ || !failure_.empty()) return;
    std::string failure = describe_failure(call);
    if (!salvages_) {
      failure_ = std::move(failure);
    } else if (!failure.empty()) {
      log::warning({"Not salvaged from ", path_, ": ", failure});
    }
  }

  void run(Bytes commands) {
    batch_.feed(client_, commands);
    batch_.finish();
    if (!client_.can_run() || !client_.input.empty()) refuse(offset_, "a command before this cannot be replayed");
    if (!failure_.empty())
      throw LoadError(LoadError::Cause::failed_command, path_, offset_, "before this, " + failure_);
    progress_(offset_);
  }

  Engine& engine_;
  const std::string& path_;
  Bytes file_;
  FunctionRef<void(size_t)> progress_;
  bool salvages_;
  Client& client_;
  Batch batch_;
  Buffer waiting_;
  size_t offset_ = 0;
  std::string failure_;
};

}  // namespace

const Command* find_replayable(const Engine& engine, Args words) {
  const Command* command = engine.commands.find_real(words);
  return command != nullptr && command->handler != nullptr && command->accepts(words.size()) ? command : nullptr;
}

std::string describe_command(Args words) {
  return quote(words[0].substr(0, 100)) + (words.size() > 1 ? " on " + quote(words[1].substr(0, 200)) : "");
}

std::string describe_failure(const Call& call) {
  if (!call.has_failed() || call.origin == Call::Origin::script) return {};
  // The error is the reply's last line.
  Bytes replies = call.reply.buffer().bytes();
  replies.remove_suffix(2);
  const Bytes error = replies.substr(replies.rfind('\n') + 2, 200);
  return concat({"the command ", describe_command(call.args), " failed: ", error});
}

LogEnd replay_commands(Engine& engine, const std::string& path, Bytes file, size_t offset,
                       FunctionRef<void(size_t)> progress, bool salvages) {
  if (offset == file.size()) return {LogEnd::State::whole, offset};
  Replay replay(engine, path, file, progress, salvages);
  LogEnd end = scan_log(file, offset, replay);
  replay.run_waiting();
  return end;
}

}  // namespace redwing
