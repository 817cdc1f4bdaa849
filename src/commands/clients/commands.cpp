// The subcommands of CLIENT that read or set one thing about a connection.
#include <algorithm>

#include "commands/clients/family.h"
#include "redwing/commands/subcommand.h"
#include "redwing/engine/blocking.h"

namespace redwing {
namespace {

bool is_one_printable_word(Bytes text) {
  return std::all_of(text.begin(), text.end(), [](char c) { return c >= '!' && c <= '~'; });
}

void client_id(Call& call) { call.reply.integer(call.client.id); }

void client_getname(Call& call) { call.client.name.empty() ? call.reply.null() : call.reply.bulk(call.client.name); }

void client_setname(Call& call) {
  check_client_name(call.args[2]);
  call.client.name = call.args[2];
  call.reply.ok();
}

void client_setinfo(Call& call) {
  Client& client = call.client;
  const auto attribute = call.args_from(2).accept_one<std::string*>(
      {{"LIB-NAME", &client.library_name}, {"LIB-VER", &client.library_version}});
  if (!attribute) fail({"ERR Unrecognized option '", excerpt(call.args[2]), "'"});
  if (!is_one_printable_word(call.args[3])) {
    fail({"ERR ", call.args[2], " cannot contain spaces, newlines or special characters."});
  }
  **attribute = call.args[3];
  call.reply.ok();
}

void client_reply(Call& call) {
  using Mode = Client::ReplyMode;
  const auto mode = call.args_from(2).next_one<Mode>({{"ON", Mode::on}, {"OFF", Mode::off}, {"SKIP", Mode::skip_next}});
  if (mode != Mode::skip_next || call.client.reply_mode != Mode::off) call.client.reply_mode = mode;
  // Only ON's is sent, unless a transaction turns replies off and on again, and then its array must still be whole.
  call.reply.ok();
}

template <bool Client::* kFlag>
void set_flag(Call& call) {
  call.client.*kFlag = to_switch(call.args[2]);
  call.reply.ok();
}

void client_unblock(Call& call) {
  if (call.args.size() > 4) fail_subcommand_syntax(call);
  const bool with_error =
      call.args.size() == 4 && call.args_from(3).next_one<bool>({{"TIMEOUT", false}, {"ERROR", true}},
                                                                "ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR");
  Client* client = call.engine.find_client(to_int(call.args[2]));
  if (client == nullptr || client->wait != Client::Wait::blocked) return call.reply.integer(0);
  Blocking& blocking = call.engine.blocking();
  with_error ? blocking.fail_wait(*client, "UNBLOCKED client unblocked via CLIENT UNBLOCK")
             : blocking.time_out(*client);
  call.reply.integer(1);
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"client|id", client_id, 2, kClientFlags, {}, "",
     "Returns the connection's number."},
    {"client|getname", client_getname, 2, kClientFlags, {}, "",
     "Returns the connection's name."},
    {"client|setname", client_setname, 3, kClientFlags, {}, "connection-name",
     "Names the connection."},
    {"client|setinfo", client_setinfo, 4, kClientFlags, {}, "<LIB-NAME libname|LIB-VER libver>",
     "Records which library the connection comes from."},
    {"client|reply", client_reply, 3, kClientFlags, {}, "<ON|OFF|SKIP>",
     "Turns replies on or off, or skips the next one."},
    {"client|no-evict", set_flag<&Client::no_evict>, 3, kClientFlags | kAdmin, {}, "<ON|OFF>",
     "Keeps the connection from being closed to save memory."},
    {"client|no-touch", set_flag<&Client::no_touch>, 3, kClientFlags, {}, "<ON|OFF>",
     "Keeps the connection's commands from counting as uses of keys."},
    {"client|unblock", client_unblock, -3, kClientFlags | kAdmin, {}, "client-id [TIMEOUT|ERROR]",
     "Ends another connection's wait in a blocking command."},
};
// clang-format on

constexpr CommandRow kParentRow[] = {{"client", nullptr, -2, 0, {}, "", "Shows and steers connections."}};

}  // namespace

void check_client_name(Bytes name) {
  if (!is_one_printable_word(name)) fail("ERR Client names cannot contain spaces, newlines or special characters.");
}

void add_client_commands(Engine& engine) {
  add_commands(engine, kConnectionGroup, kParentRow);
  add_commands(engine, kConnectionGroup, kRows);
  add_client_list_commands(engine);
  add_pause_commands(engine);
  add_tracking_commands(engine);
}

}  // namespace redwing
