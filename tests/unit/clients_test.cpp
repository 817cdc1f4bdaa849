// What the recorded cases cannot show: anything that needs a client's id, the journal or a fake clock.
#include "redwing/commands/clients.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "support/test_server.h"

namespace redwing {
namespace {

bool contains(const std::string& text, Bytes part) { return text.find(part) != std::string::npos; }

TEST(Publish, IsJournalledOnlyForASinkThatWantsIt) {
  struct Log final : JournalSink {
    void write_journal(Bytes records) override { written += records; }
    bool wants_messages() const override { return false; }
    std::string written;
  } log;
  TestServer server;
  server.engine.journal.attach(log);
  server.run("PUBLISH news one");
  EXPECT_EQ(log.written, "");
  server.journal();
  server.run("PUBLISH news two");
  EXPECT_TRUE(contains(server.journal(), "publish news two"));
  server.engine.journal.detach(log);
}

TEST(Publish, ReachesThoseWhoStayWhoeverLeaves) {
  TestServer server;
  for (int client = 2; client <= 6; ++client) server.run("SUBSCRIBE news", client);
  server.disconnect(2);
  server.run("UNSUBSCRIBE", 6);
  server.run("RESET", 4);
  EXPECT_EQ(server.run("PUBLISH news one"), ":2");
  for (const int client : {3, 5}) EXPECT_EQ(server.replies(client), R"(["message", "news", "one"])");
  for (const int client : {4, 6}) EXPECT_EQ(server.replies(client), "");
  EXPECT_TRUE(contains(server.run("INFO clients"), "pubsub_clients:2"));
}

TEST(Unblock, EndsAWaitAsATimeoutOrAnError) {
  TestServer server;
  const std::string unblock = concat({"CLIENT UNBLOCK ", server.client(2).id});
  EXPECT_EQ(server.run(unblock), ":0");
  server.run("BLPOP queue 0", 2);
  EXPECT_EQ(server.run(unblock), ":1");
  EXPECT_EQ(server.replies(2), "nil-array");
  server.run("BLPOP queue 0", 2);
  EXPECT_EQ(server.run(unblock + " ERROR"), ":1");
  EXPECT_EQ(server.replies(2), "-UNBLOCKED client unblocked via CLIENT UNBLOCK");
}

TEST(Pause, LastsUntilEveryReasonHasEnded) {
  TestServer server;
  add_write_pause(server.engine, 1);
  server.run("CLIENT PAUSE 1000");
  EXPECT_EQ(server.run("GET a", 2), "");
  EXPECT_EQ(server.run("SET a 1", 3), "");
  server.advance(999);
  EXPECT_EQ(server.replies(2), "");
  server.advance(2);
  EXPECT_EQ(server.replies(2), "nil");
  EXPECT_EQ(server.replies(3), "");
  add_write_pause(server.engine, -1);
  server.advance(0);
  EXPECT_EQ(server.replies(3), "+OK");
}

TEST(Pause, DelaysTheRemovalOfAnExpiredKeyWithoutSpoilingItsWatch) {
  TestServer server;
  server.run("SET old 1 PX 10");
  server.run("CLIENT PAUSE 1000 WRITE");
  server.advance(100);
  server.run("WATCH old");
  EXPECT_EQ(server.run("DBSIZE"), ":1");
  server.advance(2000);
  server.advance(100);
  EXPECT_EQ(server.run("DBSIZE"), ":0");
  server.run("MULTI");
  EXPECT_EQ(server.run("EXEC"), "[]");
}

TEST(Tracking, RedirectsToASubscriberAndSaysWhenItHasGone) {
  TestServer server;
  const std::string id = concat({server.client(2).id});
  server.run("SUBSCRIBE __redis__:invalidate", 2);
  server.run("HELLO 3");
  server.run("CLIENT TRACKING ON REDIRECT " + id);
  EXPECT_EQ(server.run("CLIENT GETREDIR"), ":" + id);
  server.run("MGET a b");
  server.run("SET a 1", 3);
  EXPECT_EQ(server.replies(2), R"(["message", "__redis__:invalidate", ["a"]])");
  server.disconnect(2);
  server.run("SET b 1", 3);
  EXPECT_EQ(server.replies(), R"(>["tracking-redir-broken", :)" + id + "]");
  EXPECT_TRUE(contains(server.run("CLIENT TRACKINGINFO"), "broken_redirect"));
}

TEST(Tracking, InvalidatesWhatItHasNoRoomToRemember) {
  TestServer server({"--tracking-table-max-keys", "300"});
  server.run("HELLO 3");
  server.run("CLIENT TRACKING ON");
  for (int i = 0; i < 300; ++i) ASSERT_EQ(server.run(concat({"GET key:", i})), "null");
  EXPECT_TRUE(contains(server.run("GET one-more"), "invalidate"));
  server.run("CONFIG SET tracking-table-max-keys 1", 2);
  server.advance(100);
  const std::string pushes = server.replies();
  EXPECT_EQ(std::count(pushes.begin(), pushes.end(), '>'), 299);
  EXPECT_TRUE(contains(server.run("INFO stats"), R"(tracking_total_keys:1\r)"));
}

TEST(Tracking, InvalidatesEverythingWhenDatabasesAreSwapped) {
  TestServer server;
  server.run("HELLO 3");
  server.run("CLIENT TRACKING ON");
  server.run("SWAPDB 0 1", 2);
  EXPECT_EQ(server.replies(), R"(>["invalidate", null])");
}

}  // namespace
}  // namespace redwing
