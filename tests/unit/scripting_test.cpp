#include "redwing/scripting/scripting.h"

#include <gtest/gtest.h>

#include "scripting/lua/dialect.h"
#include "support/test_server.h"

namespace redwing {
namespace {

class ScriptingTest : public testing::Test {
 protected:
  std::string eval(const std::string& source) { return server.run_words({"EVAL", source, "0"}); }

  TestServer server;
};

const std::string kLibrary = "#!lua name=maths\nredis.register_function('seven', function() return 7 end)";

TEST_F(ScriptingTest, JournalsEffectsAsOneTransaction) {
  server.journal();
  EXPECT_EQ(eval("return redis.call('GET', 'a')"), "nil");
  EXPECT_EQ(server.journal(), "");
  eval("redis.call('SET', 'a', 1) redis.call('SELECT', 1) redis.call('INCR', 'b') error('late')");
  server.run("SET c 1");
  EXPECT_EQ(server.journal(), "SELECT 0\nMULTI\nSET a 1\nSELECT 1\nINCR b\nEXEC\nSELECT 0\nSET c 1\n");
}

TEST_F(ScriptingTest, RoundsTiesAsRedisDoes) {
  EXPECT_EQ(eval("return string.format('%d%% %.0f %5.2f %s %.1e %.2g', 1, 2.5, 0.125, 'a', 125, 0.375)"),
            R"("1% 2  0.12 a 1.2e+02 0.38")");
  EXPECT_EQ(eval("return tostring(275795749826265)"), R"("2.7579574982626e+14")");
}

TEST_F(ScriptingTest, UnreplicatedWritesStillJournalExpiry) {
  server.run("SET old 1 PX 10");
  server.clock.now_ms += 20;
  server.engine.refresh_time();
  server.journal();
  eval(
      "redis.set_repl(redis.REPL_NONE) redis.call('INCR', 'old') "
      "redis.set_repl(redis.REPL_ALL) redis.call('SET', 'new', 1)");
  EXPECT_EQ(server.journal(), "SELECT 0\nMULTI\nDEL old\nSET new 1\nEXEC\n");
}

TEST_F(ScriptingTest, JournalsOnlyChangesToLibraries) {
  server.journal();
  server.run_words({"FUNCTION", "LOAD", kLibrary});
  EXPECT_NE(server.journal().find("FUNCTION LOAD"), std::string::npos);
  server.run_words({"FUNCTION", "LOAD", kLibrary});
  server.run("FCALL seven 0");
  server.run("SCRIPT LOAD return");
  server.run("FUNCTION DELETE maths");
  EXPECT_EQ(server.journal(), "FUNCTION DELETE maths\n");
}

TEST_F(ScriptingTest, LibrariesLoadFromTheirSources) {
  load_function_library(server.engine, kLibrary);
  EXPECT_THROW(load_function_library(server.engine, "#!lua name=maths\nreturn"), CommandError);
  EXPECT_EQ(function_library_sources(server.engine), std::vector<Bytes>{kLibrary});
  EXPECT_EQ(server.run("FCALL seven 0"), ":7");
  clear_function_libraries(server.engine);
  EXPECT_EQ(server.run("FCALL seven 0"), "-ERR Function not found");
}

TEST_F(ScriptingTest, EncodersSortKeys) {
  EXPECT_EQ(eval("return cjson.encode({b = 1, [10] = 2, a = 3, [9] = 4}):gsub('\"', '')"), R"("{9:4,10:2,a:3,b:1}")");
  EXPECT_EQ(eval(R"(return cmsgpack.pack({[true] = 1, b = 2, a = 3}) == '\131\161a\3\161b\2\195\1' and 1)"), ":1");
  EXPECT_EQ(eval("return {set = {c = true, a = true, b = true}}"), R"(["a", "b", "c"])");
}

TEST_F(ScriptingTest, ErrorsStayOnOneLine) {
  EXPECT_TRUE(eval("error('a\\r\\n+OK', 0)").starts_with("-ERR a  +OK script: "));
}

TEST_F(ScriptingTest, NoLiteralReachesTheFfi) {
  for (const std::string literal : {"1LL", "0x1ull", "1i", ".5I", "1e+5i", "0x1p-1i", "'a'..1ll", "--[=[ ]] ]=] 1LL"}) {
    EXPECT_NE(eval("return " + literal).find("malformed number"), std::string::npos) << literal;
  }
}

TEST(Dialect, LeavesStringsCommentsAndLuaTailCallsAlone) {
  for (const std::string source :
       {"function g() return f(x) end", "return [[\\q 1LL]] -- return redis.call()", "return 'return error()'",
        "return math.max(1) + 1", "local f = redis.call('x') function g() return f() end"}) {
    EXPECT_EQ(lua::translate_for_luajit(source), " " + source);
  }
}

// The top level cannot loop by tail calls, and any name there may stand for a library function.
TEST(Dialect, KeepsTheLineOfACallReturnedAtTheTopLevel) {
  EXPECT_EQ(lua::translate_for_luajit("return f(x)"), " return __pass_results(f(x))");
}

// Whatever decodes must survive a round trip, and nothing may read out of bounds.
TEST_F(ScriptingTest, DecodersTakeDamagedInput) {
  EXPECT_EQ(eval(R"(
    local sample = {1, -70000, 0.1, 'a"\n\0', {k = {true, false}}, string.rep('x', 40)}
    local function damage(text)
      local at = math.random(#text)
      return text:sub(1, at - 1) .. string.char(math.random(0, 255)) .. text:sub(at + math.random(0, 3))
    end
    local verdicts = {}
    for _, codec in ipairs{{cjson.encode, cjson.decode}, {cmsgpack.pack, cmsgpack.unpack}} do
      local encode, decode, accepted = codec[1], codec[2], 0
      for _ = 1, 3000 do
        local ok, value = pcall(decode, damage(damage(encode(sample))))
        if ok then
          accepted = accepted + 1
          assert(encode((decode(encode(value)))) == encode(value))
        end
      end
      verdicts[#verdicts + 1] = accepted > 100 and accepted < 2900
    end
    return verdicts)"),
            "[:1, :1]");
}

}  // namespace
}  // namespace redwing
