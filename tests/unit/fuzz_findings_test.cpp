#include <gtest/gtest.h>

#include <filesystem>

#include "fuzz/targets.h"
#include "redwing/base/whole_file.h"

namespace redwing::fuzz {
namespace {

// fuzz/findings/<target> holds a sample, and the inputs that made that target fail until a fault was fixed.
TEST(Fuzz, FindingsStayFixed) {
  size_t count = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator("fuzz/findings")) {
    if (!entry.is_regular_file()) continue;
    Playground playground;
    const Target target = target_named(entry.path().parent_path().filename().string());
    EXPECT_NO_THROW(target(playground, read_whole_file(entry.path()).value())) << entry.path();
    ++count;
  }
  EXPECT_GT(count, 0U);
}

TEST(Fuzz, AKeyThatARowDoesNotDeclareIsAFinding) {
  Playground playground;
  const CommandTable& commands = playground.server.engine.commands;
  commands.all()[commands.named("rpush")->id]->keys = {};
  EXPECT_THROW(target_named("commands")(playground, "RPUSH k v"), std::logic_error);
}

// Each of these would be harmless even if it ran.
TEST(Fuzz, ThePlaygroundCannotReachFilesSocketsOrTheProcess) {
  Playground playground;
  for (const Bytes line : {"MIGRATE 127.0.0.1 0 absent 0 1", "SHUTDOWN ABORT", "CONFIG REWRITE", "ACL LOAD",
                           "CONFIG SET hz 10", "EVAL '' 0", "FUNCTION LIST", "BGSAVE nonsense"}) {
    EXPECT_EQ(playground.run(*split_words(line)), concat({"-", Playground::kRefusal})) << line;
  }
  EXPECT_EQ(playground.run({"SET", "k", "v"}), "+OK");
}

}  // namespace
}  // namespace redwing::fuzz
