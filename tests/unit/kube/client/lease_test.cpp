#include "kube/client/lease.h"

#include <gmock/gmock.h>

#include "base/text.h"
#include "support/scripted_server.h"

namespace jobgate::test {
namespace {

using namespace std::chrono_literals;

ScriptedServer::Reply HeldBy(std::string_view holder, std::string_view renewed = "2000-01-01T00:00:00.000000Z") {
  const Json spec = {
      {"holderIdentity", holder}, {"leaseDurationSeconds", 1}, {"leaseTransitions", 4}, {"renewTime", renewed}};
  return {200, DumpJson({{"metadata", {{"resourceVersion", "7"}}}, {"spec", spec}})};
}

// An election that runs against a script for as long as it lives.
struct Candidate {
  explicit Candidate(std::deque<ScriptedServer::Reply> replies, std::chrono::milliseconds retry = 1ms,
                     std::chrono::milliseconds renew_deadline = 1h)
      : server(std::make_unique<ScriptedServer>(std::move(replies))),
        client(server->config()),
        election(client, {.namespace_name = "ns", .identity = "me", .renew_deadline = renew_deadline, .retry = retry}),
        thread([this](const std::stop_token& stop) { election.Run(stop, [this] { ++elected; }); }) {}
  ~Candidate() { client.Stop(); }

  std::unique_ptr<ScriptedServer> server;
  Client client;
  Election election;
  std::atomic<int> elected = 0;
  std::jthread thread;
};

TEST(Election, CreatesAMissingLease) {
  const Candidate me({{404}, {201, "{}"}});
  const auto seen = me.server->Requests(3);
  EXPECT_EQ(seen[1].line, "POST /apis/coordination.k8s.io/v1/namespaces/ns/leases");
  EXPECT_THAT(seen[1].body, testing::ContainsRegex(R"("renewTime":"[-0-9]+T[:0-9]+\.[0-9]{6}Z")"));
  EXPECT_TRUE(me.election.leading());
  EXPECT_EQ(me.elected, 1);
}

TEST(Election, TimesASilentHolderOnItsOwnClock) {
  // Long expired by its own word, and then renewed once.
  const Candidate me({HeldBy("other"),
                      HeldBy("other", "2000-01-01T00:00:02.000000Z"),
                      HeldBy("other", "2000-01-01T00:00:02.000000Z"),
                      {200, "{}"}},
                     1001ms);
  const auto seen = me.server->Requests(4);
  EXPECT_THAT(seen[1].line + seen[2].line, testing::Not(testing::HasSubstr("PUT")));
  const Json claim = ParseJson(seen[3].body);
  EXPECT_EQ(claim["metadata"]["resourceVersion"], "7");
  EXPECT_EQ(claim["spec"]["holderIdentity"], "me");
  EXPECT_EQ(claim["spec"]["leaseTransitions"], 5);
}

TEST(Election, DoesNotLeadAfterALostRaceOrATakeover) {
  const Candidate loser({HeldBy(""), {409}});
  loser.server->Requests(3);
  EXPECT_FALSE(loser.election.leading());
  EXPECT_EQ(loser.election.errors(), 0);

  const Candidate deposed({HeldBy(""), {200, "{}"}, HeldBy("other")});
  deposed.server->Requests(4);
  EXPECT_EQ(deposed.elected, 1);
  EXPECT_FALSE(deposed.election.leading());
}

TEST(Election, StopsLeadingWhenItCannotRenewInTime) {
  const Candidate me({HeldBy(""), {200, "{}"}, {500}}, 100ms, 150ms);
  me.server->Requests(4);
  EXPECT_EQ(me.elected, 1);
  EXPECT_FALSE(me.election.leading());
  EXPECT_EQ(me.election.errors(), 1);
}

TEST(Election, ReleasesOnlyItsOwnLease) {
  for (const std::string holder : {"me", "other"}) {
    Candidate me({HeldBy(""), {200, "{}"}, HeldBy(holder), {200, "{}"}}, 1h);
    while (me.elected == 0) std::this_thread::yield();
    me.thread = {};
    const auto seen = me.server->Requests();
    EXPECT_FALSE(me.election.leading());
    EXPECT_EQ(seen.back().body.find(R"("holderIdentity":"","leaseDurationSeconds":1)") != std::string::npos,
              holder == "me");
  }
}

}  // namespace
}  // namespace jobgate::test
