#pragma once

#include "redwing/engine/command.h"

namespace redwing {

class CommandTable {
 public:
  CommandTable();

  // The rows' texts must outlive the table. A parent comes before its subcommands.
  void add(const CommandGroup& group, std::span<const CommandRow> rows);
  // An empty `to` hides the command. False if there is no such command, or the new name is taken.
  bool rename(Bytes from, Bytes to);

  // The row that a client means by `args`: a subcommand if there is one, or else its parent. Null if unknown.
  const Command* find(Args args) const;
  // The same by real names, whatever was renamed, for replaying the journal.
  const Command* find_real(Args args) const;
  // By a full real name such as "client|list", in any case.
  const Command* named(Bytes name) const;

  // Subcommands included, by id.
  const std::vector<std::unique_ptr<Command>>& all() const { return commands_; }

 private:
  // A name in lower case as two words, which are all of it if it has up to 16 bytes.
  struct Slot {
    uint64_t first = 0;
    uint64_t last = 0;
    size_t size = 0;
    const Command* command = nullptr;
  };
  using Index = std::vector<Slot>;

  static Slot slot_for(Bytes name);
  static const Command* look_up(const Index& index, Args args, bool real);
  Command& add_row(const CommandGroup& group, const CommandRow& row);
  static void insert(Index& index, Bytes name, const Command& command);

  std::vector<std::unique_ptr<Command>> commands_;
  std::forward_list<std::string> help_names_;
  Index by_public_name_;
  Index by_real_name_;
};

}  // namespace redwing
