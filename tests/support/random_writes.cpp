#include "support/random_writes.h"

#include <algorithm>

#include "redwing/types/hash.h"
#include "redwing/types/set.h"
#include "redwing/types/string.h"

namespace redwing {
namespace {

constexpr int kBigMembers = 12'000;
constexpr int kWriter = 7;
constexpr int kReader = 8;

// @ is 0, the big value of its type, or the number of a small one. # is a member's number, ? a small number, ! a time
// in milliseconds, ^ the next number of a series, and _ a value of some length.
// clang-format off
constexpr Bytes kWrites[] = {
    "SET key:# _", "SET key:# # PX !", "DEL key:#", "APPEND key:# _", "INCR key:#", "INCRBYFLOAT key:# 0.1",
    "PEXPIRE key:# !", "PERSIST key:#", "RENAME key:# key:#", "MOVE key:# ?", "GETEX key:# PX !",
    "MSET key:# _ key:# _", "SETRANGE text:@ #? _", "APPEND text:@ _", "SETBIT dense:@ #?? 1", "SETBIT dense:@ #?? 0",
    "SETBIT sparse:@ #??? 1", "BITFIELD sparse:@ SET u8 #??? #", "SETBIT thin:@ #?? 1",
    "BITOP XOR text:9 text:@ dense:@", "HSET hash:@ field:# _", "HDEL hash:@ field:#", "HINCRBY hash:@ count:? 1",
    "HSET timed:@ field:# _", "HPEXPIRE timed:@ ! FIELDS 2 field:# field:?", "HSETEX timed:@ PX ! FIELDS 1 field:? #",
    "HINCRBY timed:@ field:? 1", "HPERSIST timed:@ FIELDS 1 field:#", "HGETDEL timed:@ FIELDS 1 field:#",
    "HINCRBYFLOAT timed:@ field:? 0.5", "SADD set:@ member:#", "SREM set:@ member:#", "SPOP set:@ ?",
    "SADD numbers:@ # #000000000", "SREM numbers:@ #", "SPOP numbers:@ ?", "SMOVE set:@ numbers:@ member:#",
    "ZADD zset:@ # member:#", "ZINCRBY zset:@ 0.5 member:#", "ZREM zset:@ member:#", "ZPOPMIN zset:@ ?",
    "ZREMRANGEBYSCORE zset:@ (# +?", "ZPOPMAX zset:@ ??", "GEOADD zset:@ ?.5 ?.25 member:#", "RPUSH list:@ _ _",
    "LPUSH list:@ item:#", "LPOP list:@ ?", "RPOP list:@", "LSET list:@ # _", "LREM list:@ 1 item:#", "LSET list:@ ? _",
    "LINSERT list:@ BEFORE item:# _", "LTRIM list:@ ? -1?", "LMOVE list:@ list:@ LEFT RIGHT", "XADD stream:@ ^ field _",
    "XADD stream:@ MAXLEN ~ 1?000 ^ other _", "XDEL stream:@ #", "XTRIM stream:@ MINID ???",
    "XGROUP CREATE stream:@ group:? 0", "XREADGROUP GROUP group:? reader:? COUNT 1? STREAMS stream:@ >",
    "XACK stream:@ group:? 1? 2??", "XCLAIM stream:@ group:? reader:? 0 1?? JUSTID",
    "XAUTOCLAIM stream:@ group:? reader:? 0 ??? COUNT 3", "XGROUP DELCONSUMER stream:@ group:1 reader:?",
    "PFADD visitors:@ # # #", "PFCOUNT visitors:@", "PFMERGE visitors:@ visitors:@", "BF.ADD bloom:@ #",
    "BF.MADD bloom:@ # #", "EVAL \"redis.call('SPOP', KEYS[1]) redis.call('INCR', KEYS[2])\" 2 set:@ key:#",
};

constexpr Bytes kLoadFunction =
    "FUNCTION LOAD REPLACE \"\\x23\\x21lua name=library?\\n"
    "redis.register\\x5ffunction('f^', function() return # end)\"";

// $ is the name of a type's keys.
constexpr Bytes kRareWrites[] = {
    "DEL $:@", "UNLINK $:@", "RENAME $:@ $:@", "MOVE $:@ ?", "COPY $:@ $:@ DB ? REPLACE", "PEXPIRE $:@ !", "SET $:0 _",
    "SUNIONSTORE set:@ set:@ numbers:@", "ZUNIONSTORE zset:@ 2 zset:@ set:@", "SORT list:@ ALPHA STORE list:@",
    "XGROUP DESTROY stream:@ group:?", kLoadFunction, "FUNCTION DELETE library?",
};
// clang-format on
constexpr Bytes kRarestWrites[] = {"SWAPDB ? ?", "SELECT ?", "FLUSHDB", "FLUSHDB ASYNC", "SWAPDB 0 ?", "FLUSHALL"};
constexpr Bytes kNames[] = {"text",    "dense", "sparse", "hash",   "timed", "set",
                            "numbers", "zset",  "list",   "stream", "bloom"};

std::string sorted_lines(std::vector<std::string> lines) {
  std::sort(lines.begin(), lines.end());
  std::string text;
  for (const std::string& line : lines) text.append(line) += '\n';
  return text;
}

// Consumers' clocks are not in the log: they restart with the server, as in Redis.
std::string without_field(std::string text, Bytes name) {
  for (size_t at = text.find(name); at != std::string::npos; at = text.find(name, at)) {
    text.erase(at, text.find(',', at + name.size()) - at);
  }
  return text;
}

std::string describe(TestServer& server, const std::string& key, const Value& value) {
  std::vector<std::string> members;
  switch (value.type()) {
    case Type::string: {
      std::string scratch;
      // A HyperLogLog's cached count is not data.
      if (key.starts_with("visitors")) return server.run("PFCOUNT " + key, kReader);
      return std::string(strings::bytes(value, scratch));
    }
    case Type::hash:
      HashView(value, server.clock.now_ms).for_each([&](const HashField& field) {
        members.push_back(concat({field.name, " ", field.value, " ", field.deadline_ms}));
      });
      return sorted_lines(members);
    case Type::set:
      SetView(value).for_each([&](Bytes member) { members.emplace_back(member); });
      return sorted_lines(members);
    case Type::list: return server.run_words({"LRANGE", key, "0", "-1"}, kReader);
    case Type::zset: return server.run_words({"ZRANGE", key, "0", "-1", "WITHSCORES"}, kReader);
    case Type::stream: {
      std::string text = server.run_words({"XINFO", "STREAM", key, "FULL", "COUNT", "0"}, kReader);
      for (const Bytes name : {"\"seen-time\",", "\"active-time\",", "\"radix-tree-keys\",", "\"radix-tree-nodes\","}) {
        text = without_field(std::move(text), name);
      }
      return text;
    }
    default: return server.run_words({"DUMP", key}, kReader);
  }
}

}  // namespace

std::string RandomWrites::expand(Bytes pattern) {
  const Bytes name = kNames[random_.below(std::size(kNames))];
  std::string text;
  for (const char letter : pattern) {
    switch (letter) {
      case '@': text += concat({random_.below(2) * random_.below(5)}); break;
      case '#': text += concat({1 + random_.below(kBigMembers)}); break;
      case '?': text += concat({random_.below(3)}); break;
      case '!': text += concat({1 + random_.below(3000)}); break;
      case '^': text += concat({++serial_}); break;
      case '_': text.append(1 + random_.below(random_.below(50) == 0 ? 400 : 40), 'a' + random_.below(26)); break;
      case '$': text += name; break;
      default: text += letter;
    }
  }
  return text;
}

void RandomWrites::repeat(Bytes command, Bytes arguments, int count) {
  std::string line(command);
  for (int i = 0; i < count; ++i) line += expand(arguments);
  server_.run(line, kWriter);
}

void RandomWrites::fill() {
  for (const Bytes name : kNames) server_.run(concat({"DEL ", name, ":0"}), kWriter);
  repeat("MSET", " key:# _", kBigMembers / 2);
  repeat("SET text:0 ", "_", 2 * kBigMembers);
  repeat("BITFIELD dense:0", " SET u32 #?? ^", kBigMembers / 2);
  repeat("BITFIELD sparse:0", " SET u1 #??? 1", 500);
  repeat("HSET hash:0", " field:# _", kBigMembers);
  repeat("HSETEX timed:0 PX 2000 FIELDS 2000", " field:# _", 2000);
  repeat("HSET timed:0", " field:# _", kBigMembers / 2);
  repeat("SADD set:0", " member:# _#", kBigMembers);
  repeat("SADD numbers:0", " # #000000000", kBigMembers);
  repeat("ZADD zset:0", " # member:# # _#", kBigMembers / 2);
  repeat("RPUSH list:0", " item:# _", kBigMembers);
  server_.run("BF.RESERVE bloom:0 0.01 300000", kWriter);
  serial_ = 0;
  for (int i = 0; i < kBigMembers / 2; ++i) repeat("XADD stream:0 ", "^ field ___", 1);
  server_.run("XGROUP CREATE stream:0 group:0 0", kWriter);
  server_.run("XREADGROUP GROUP group:0 reader:0 COUNT 3000 STREAMS stream:0 >", kWriter);
  for (int i = 0; i < 500; ++i) send_one_of(kWrites);
}

void RandomWrites::send_one_of(std::span<const Bytes> patterns) {
  server_.run(expand(patterns[random_.below(patterns.size())]), kWriter);
}

void RandomWrites::send(int count) {
  using Patterns = std::span<const Bytes>;
  for (int i = 0; i < count; ++i) {
    const uint64_t chance = random_.below(2000);
    send_one_of(chance == 0 ? Patterns(kRarestWrites) : chance < 25 ? Patterns(kRareWrites) : Patterns(kWrites));
  }
}

DataModel model_of(TestServer& server) {
  DataModel model;
  for (int index = 0; index < 3; ++index) {
    server.run(concat({"FUNCTION LIST WITHCODE LIBRARYNAME library", index}), kReader)
        .swap(model[concat({"library", index})]);
    server.run(concat({"SELECT ", index}), kReader);
    Database& db = server.engine.keyspace.database(index);
    std::vector<std::string> keys;
    db.keys().entries.for_each([&](const char* entry) { keys.emplace_back(Entry::key(entry)); });
    for (const std::string& key : keys) {
      const Value value = db.peek(Bytes(key));
      if (!value) continue;
      std::string text = concat({deadline_of(value).value_or(-1), " ", static_cast<int>(value.type()), " "});
      model[concat({key, " in database ", index})] = text + describe(server, key, value);
    }
  }
  return model;
}

std::string first_difference(const DataModel& wanted, const DataModel& found) {
  for (const auto& [name, text] : wanted) {
    if (!found.contains(name)) return name + " is missing";
    const std::string& other = found.at(name);
    if (other == text) continue;
    const size_t common = std::mismatch(text.begin(), text.end(), other.begin(), other.end()).first - text.begin();
    const size_t from = common - std::min<size_t>(common, 150);
    return concat({name, " has ", quote(other.substr(from, 300)), " for ", quote(text.substr(from, 300))});
  }
  for (const auto& [name, text] : found) {
    if (!wanted.contains(name)) return name + " should not be there";
  }
  return {};
}

}  // namespace redwing
