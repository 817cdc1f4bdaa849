#include "fuzz/playground.h"

#include <algorithm>
#include <utility>

namespace redwing::fuzz {
namespace {

constexpr size_t kMaxKeysUsed = 16;

// What is done with a value of each type. K stands for its key.
const std::map<Bytes, Bytes> kUses = {
    {"+string", "GETRANGE K 0 99,BITCOUNT K,BITPOS K 0,PFCOUNT K,PFADD K a,INCR K,APPEND K x,SETBIT K 99 1"},
    {"+list", "LRANGE K 0 -1,LINDEX K -2,LPOS K a,LSET K 0 b,LINSERT K AFTER b c,RPUSH K d,LREM K 0 a,LPOP K 2"},
    {"+set", "SMEMBERS K,SSCAN K 0,SRANDMEMBER K -3,SINTER K K,SADD K 1 a,SREM K 1,SPOP K 2"},
    {"+hash", "HGETALL K,HSCAN K 0,HRANDFIELD K -3,HSET K a 1,HPEXPIRE K 5 FIELDS 1 a,HINCRBY K b 1,HDEL K b"},
    {"+zset",
     "ZRANGE K 0 -1 WITHSCORES,ZCOUNT K 0 inf,ZRANGEBYLEX K - +,ZUNION 2 K K,ZADD K 1 a,ZRANK K a,ZPOPMIN K 2"},
    {"+stream",
     "XINFO STREAM K FULL,XINFO GROUPS K,XRANGE K - +,XREVRANGE K + -,XADD K * a b,XGROUP CREATE K g 0,"
     "XREADGROUP GROUP g c STREAMS K >,XAUTOCLAIM K g d 0 0,XPENDING K g,XTRIM K MAXLEN 1 ACKED,XTRIM K MAXLEN 1"},
    {"+MBbloom--", "BF.INFO K,BF.CARD K,BF.MEXISTS K a b,BF.MADD K a b c d e f g h,BF.SCANDUMP K 0,BF.SCANDUMP K 1"},
};

void refuse(Call& /*call*/) { fail(Playground::kRefusal); }

// Whole groups are left out, so that a new command of their kind starts out unreachable.
bool is_harmless(const Command& command) {
  const Bytes family = command.parent != nullptr ? command.parent->name : command.name;
  const Bytes group = command.group.name;
  if (command.has(kAdmin | kMayRunLong) || family == "migrate" || group == "scripting") return false;
  if (group != "server" && group != "cluster") return true;
  const std::vector<Bytes> harmless = split("command dbsize flushall flushdb memory swapdb time", ' ');
  return std::find(harmless.begin(), harmless.end(), family) != harmless.end();
}

Command& eval_row(Engine& engine) { return *engine.commands.all()[engine.commands.named("eval")->id]; }

}  // namespace

void require(bool holds, Pieces what) {
  if (!holds) throw std::logic_error(concat(what));
}

Playground::Playground()
    : server({"--proto-max-bulk-len", "1mb", "--script-memory-limit", "16mb"}), eval_(eval_row(server.engine).handler) {
  Engine& engine = server.engine;
  for (const auto& command : engine.commands.all()) {
    if (command->handler != nullptr && !is_harmless(*command)) command->handler = refuse;
  }
  engine.max_reply_bytes = 1 << 19;
  engine.keyspace.attach(*this);
  engine.attach(*this);
  clear();
}

Playground::~Playground() {
  server.engine.detach(*this);
  server.engine.keyspace.detach(*this);
}

std::string Playground::run(const std::vector<std::string>& words) {
  if (!server.client(client_).can_run()) ++client_;
  changed_keys_.clear();
  return server.run_words(words, client_);
}

std::string Playground::run_script(Bytes script, Bytes input) {
  eval_row(server.engine).handler = eval_;
  std::string reply = run({"EVAL", std::string(script), "0", std::string(input)});
  eval_row(server.engine).handler = refuse;
  return reply;
}

void Playground::use_all_keys() {
  ++client_;
  for (int db = 0; db < server.engine.keyspace.database_count(); ++db) {
    if (server.engine.keyspace.database(db).size() == 0) continue;
    run({"SELECT", concat({db})});
    for (size_t i = 0; i < kMaxKeysUsed; ++i) {
      const std::string key = run({"RANDOMKEY"});
      if (key.starts_with('"')) use_key(split_words(key)->front());
    }
  }
}

std::string Playground::dump(const std::string& key) {
  const std::string reply = run({"DUMP", key});
  return reply.starts_with('"') ? split_words(reply)->front() : "";
}

void Playground::use_key(const std::string& key) {
  const std::string type = run({"TYPE", key});
  if (const auto uses = kUses.find(type); uses != kUses.end()) {
    run({"COPY", key, "a copy", "REPLACE"});
    for (const Bytes line : split(uses->second, ',')) {
      std::vector<std::string> words = *split_words(line);
      std::replace(words.begin(), words.end(), std::string("K"), key);
      run(words);
    }
  }
  // Whatever is in memory must survive being saved and loaded.
  for (const std::string& name : {key, std::string("a copy")}) {
    if (const std::string payload = dump(name); !payload.empty() && payload.size() < (1 << 19)) {
      const std::string reply = run({"RESTORE", name, "0", payload, "REPLACE"});
      require(reply == "+OK" || reply.starts_with("-OOM"), {"the DUMP of a ", type, " is refused: ", reply});
    }
    run({"DEL", name});
  }
}

void Playground::clear() {
  for (; client_ > 0; --client_) {
    server.client(client_);
    server.disconnect(client_);
  }
  client_ = 1;
  Engine& engine = server.engine;
  for (int db = 0; db < engine.keyspace.database_count(); ++db) {
    if (engine.keyspace.database(db).size() > 0) engine.keyspace.flush(engine.keyspace.database(db));
  }
  server.clock.now_ms = FakeClock().now_ms;
  server.advance(0);
  server.journal();
  engine.random = Random(1);
  engine.max_memory_bytes = static_cast<int64_t>(memory::used()) + (16 << 20);
}

void Playground::key_changed(Database& /*db*/, Bytes key) {
  if (server.engine.current_client() != nullptr) changed_keys_.emplace(key);
}

void Playground::command_ran(const Call& call, uint64_t /*ticks*/) {
  std::set<std::string, std::less<>> undeclared = std::exchange(changed_keys_, {});
  // The others may still meet keys that have expired.
  if (!call.command.has(kWrite) || call.command.name == "sort") return;
  std::vector<KeyArgument> keys;
  call.command.keys_in(call.args, keys);
  for (const KeyArgument& key : keys) undeclared.erase(std::string(call.args[key.index]));
  require(undeclared.empty(), {call.command.name, " changed a key that its row does not declare"});
}

}  // namespace redwing::fuzz
