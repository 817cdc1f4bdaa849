// The real program, through the C client.
#include <gtest/gtest.h>
#include <hiredis/hiredis.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <memory>

namespace {

class SocketTest : public testing::Test {
 protected:
  void SetUp() override {
    folder_ = std::filesystem::temp_directory_path() / "redwing-XXXXXX";
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    const std::string program = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "redwing-server";
    const std::string socket = folder_ + "/socket";
    const char* words[] = {program.c_str(), "--port",        "0",          "--unixsocket", socket.c_str(),
                           "--dir",         folder_.c_str(), "--loglevel", "nothing",      nullptr};
    ASSERT_EQ(posix_spawn(&pid_, program.c_str(), nullptr, nullptr, const_cast<char**>(words), environ), 0);
    for (int tries = 0; tries < 3000; ++tries, usleep(10'000)) {
      context_.reset(redisConnectUnix(socket.c_str()));
      if (context_->err != 0) continue;
      redisAppendCommand(context_.get(), "PING");
      if (next_reply() == "PONG") return;
    }
    FAIL() << "the server did not start";
  }

  void TearDown() override {
    int status = -1;
    if (pid_ != 0 && kill(pid_, SIGTERM) == 0) waitpid(pid_, &status, 0);
    EXPECT_EQ(status, 0);
    std::filesystem::remove_all(folder_);
  }

  std::string next_reply() {
    void* raw = nullptr;
    if (redisGetReply(context_.get(), &raw) != REDIS_OK) return "closed";
    const std::unique_ptr<redisReply, void (*)(void*)> reply(static_cast<redisReply*>(raw), freeReplyObject);
    return reply->str == nullptr ? std::to_string(reply->integer) : std::string(reply->str, reply->len);
  }

  std::string folder_;
  pid_t pid_ = 0;
  std::unique_ptr<redisContext, void (*)(redisContext*)> context_{nullptr, redisFree};
};

TEST_F(SocketTest, CarriesLargeBinaryValues) {
  std::string value(size_t{9} << 20, '\0');
  for (size_t i = 0; i < value.size(); ++i) value[i] = static_cast<char>(i * 7 + i / 4099);
  redisAppendCommand(context_.get(), "SET %b %b", "a\0\r\n", size_t{4}, value.data(), value.size());
  redisAppendCommand(context_.get(), "GET %b", "a\0\r\n", size_t{4});
  redisAppendCommand(context_.get(), "QUIT");
  EXPECT_EQ(next_reply(), "OK");
  EXPECT_TRUE(next_reply() == value);
  EXPECT_EQ(next_reply(), "OK");
  EXPECT_EQ(next_reply(), "closed");
}

TEST_F(SocketTest, AnswersAMillionCommandsSentBeforeAnyIsRead) {
  constexpr int kCommands = 1'000'000;
  const std::string request = "*2\r\n$4\r\nINCR\r\n$1\r\nn\r\n";
  std::string requests;
  for (int i = 0; i < kCommands; ++i) requests += request;
  ASSERT_EQ(write(context_->fd, requests.data(), requests.size()), std::ssize(requests));
  for (int i = 1; i <= kCommands; ++i) ASSERT_EQ(next_reply(), std::to_string(i));
}

}  // namespace
