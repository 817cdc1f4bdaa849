#include "redwing/engine/command_table.h"

#include <algorithm>

#include "redwing/engine/call.h"

namespace redwing {
namespace {

constexpr size_t kIndexSlots = 2048;

uint64_t lower_case_word(uint64_t word) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  const uint64_t low_bits = word & kOnes * 0x7F;
  const uint64_t is_upper = (low_bits + kOnes * (0x80 - 'A')) & ~(low_bits + kOnes * (0x7F - 'Z')) & ~word;
  return word | (is_upper & kOnes * 0x80) >> 2;
}

size_t place_of(uint64_t first, uint64_t last) {
  return (first * 0x9E3779B97F4A7C15 + last) * 0xBF58476D1CE4E5B9 >> 53;
}
static_assert(kIndexSlots == size_t{1} << (64 - 53));

Bytes subcommand_name(const Command& command) { return command.name.substr(command.name.find('|') + 1); }

void help(Call& call) {
  const Command& parent = *call.command.parent;
  call.reply.array(1 + 2 * parent.subcommands.size());
  call.reply.status(concat({upper_case(parent.name), " <subcommand> [<arg> [value] [opt] ...]. Subcommands are:"}));
  for (const Command* command : parent.subcommands) {
    call.reply.status(
        concat({upper_case(subcommand_name(*command)), command->syntax.empty() ? "" : " ", command->syntax}));
    call.reply.status(concat({"    ", command->summary}));
  }
}

}  // namespace

CommandTable::CommandTable() : by_public_name_(kIndexSlots), by_real_name_(kIndexSlots) {}

void CommandTable::add(const CommandGroup& group, std::span<const CommandRow> rows) {
  for (const CommandRow& row : rows) {
    Command& command = add_row(group, row);
    const size_t bar = row.name.find('|');
    if (bar == Bytes::npos) {
      insert(by_public_name_, command.name, command);
      insert(by_real_name_, command.name, command);
      continue;
    }
    Command& parent = *commands_[named(row.name.substr(0, bar))->id];
    command.parent = &parent;
    if (parent.subcommands.empty()) {
      const Bytes name = help_names_.emplace_front(concat({parent.name, "|help"}));
      Command& helper = add_row(
          parent.group,
          {name, help, 2, kLoading | kStale | (parent.flags & kAclConnection), {}, "", "Lists these subcommands."});
      helper.parent = &parent;
      parent.subcommands.push_back(&helper);
    }
    parent.subcommands.insert(parent.subcommands.end() - 1, &command);
  }
}

Command& CommandTable::add_row(const CommandGroup& group, const CommandRow& row) {
  Command& command = *commands_.emplace_back(std::make_unique<Command>());
  static_cast<CommandRow&>(command) = row;
  command.group = group;
  command.looks_inside_values = row.prefetch != nullptr || (group.name != "string" && group.name != "generic");
  command.id = commands_.size() - 1;
  command.public_name = row.name;
  return command;
}

bool CommandTable::rename(Bytes from, Bytes to) {
  const Command* found = find({&from, 1});
  if (found == nullptr || find({&to, 1}) != nullptr) return false;
  commands_[found->id]->public_name = lower_case(to);
  commands_[found->id]->is_renamed = true;
  for (const Command* subcommand : found->subcommands) commands_[subcommand->id]->is_renamed = true;
  by_public_name_.assign(kIndexSlots, {});
  for (const auto& command : commands_) {
    if (command->parent == nullptr && !command->public_name.empty()) {
      insert(by_public_name_, command->public_name, *command);
    }
  }
  return true;
}

CommandTable::Slot CommandTable::slot_for(Bytes name) {
  const char* text = name.data();
  const size_t size = name.size();
  if (size >= 8) {
    return {lower_case_word(load<uint64_t>(text)), lower_case_word(load<uint64_t>(text + size - 8)), size};
  }
  uint64_t word = 0;
  if (size >= 4) {
    word = load<uint32_t>(text) | uint64_t{load<uint32_t>(text + size - 4)} << 32;
  } else if (size > 0) {
    word = load<uint8_t>(text) | load<uint8_t>(text + size / 2) << 8 | load<uint8_t>(text + size - 1) << 16;
  }
  return {lower_case_word(word), 0, size};
}

void CommandTable::insert(Index& index, Bytes name, const Command& command) {
  Slot slot = slot_for(name);
  slot.command = &command;
  size_t place = place_of(slot.first, slot.last);
  while (index[place].command != nullptr) place = (place + 1) % kIndexSlots;
  index[place] = slot;
}

[[gnu::flatten]] const Command* CommandTable::look_up(const Index& index, Args args, bool real) {
  const Slot wanted = slot_for(args[0]);
  for (size_t place = place_of(wanted.first, wanted.last);; place = (place + 1) % kIndexSlots) {
    const Slot& slot = index[place];
    const Command* command = slot.command;
    if (command == nullptr) return nullptr;
    if (slot.first != wanted.first || slot.last != wanted.last || slot.size != wanted.size) continue;
    if (slot.size > 16 && !same_word(args[0], real ? command->name : command->public_name)) continue;
    if (command->subcommands.empty() || args.size() == 1) [[likely]]
      return command;
    for (const Command* subcommand : command->subcommands) {
      if (same_word(args[1], subcommand->name.substr(command->name.size() + 1))) return subcommand;
    }
    return command;
  }
}

const Command* CommandTable::find(Args args) const { return look_up(by_public_name_, args, false); }

const Command* CommandTable::find_real(Args args) const { return look_up(by_real_name_, args, true); }

const Command* CommandTable::named(Bytes name) const {
  const size_t bar = name.find('|');
  if (bar == Bytes::npos) return find_real({&name, 1});
  const Bytes words[] = {name.substr(0, bar), name.substr(bar + 1)};
  const Command* command = find_real(words);
  return command != nullptr && command->parent != nullptr ? command : nullptr;
}

}  // namespace redwing
