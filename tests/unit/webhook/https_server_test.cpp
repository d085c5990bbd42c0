#include "webhook/https/server.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <zlib.h>

#include <atomic>
#include <condition_variable>
#include <future>
#include <list>
#include <mutex>
#include <thread>

#include "base/budget.h"
#include "base/failure.h"
#include "webhook/serving.h"

namespace jobgate::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr size_t kTestBodyBytes = size_t{1} << 20;
constexpr std::chrono::milliseconds kLateBy{50};

std::string Deflated(const std::string& text) {
  std::string packed(compressBound(text.size()), '\0');
  uLongf size = packed.size();
  compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(text.data()), text.size());
  return packed.substr(0, size);
}

std::string ChunkedRequest(const std::string& body, const std::string& trailers = "") {
  return fmt::format("POST /size HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n{:x}\r\n{}\r\n0\r\n{}\r\n", body.size(),
                     body, trailers);
}

std::string HeaderLines(size_t count, size_t bytes) {
  std::string lines;
  for (size_t i = 0; i < count; ++i) lines += fmt::format("X-{}: {}\r\n", i, std::string(bytes, 'x'));
  return lines;
}

class HttpsServerTest : public testing::Test {
 protected:
  int Start() {
    const auto post = Route::Method::kPost;
    server_ = std::make_unique<HttpsServer>(
        options_, identity_,
        std::vector<Route>{
            {post, "/size",
             [](const HttpRequest& request) { return Reply{.body = std::to_string(request.body.size())}; }},
            {post, "/throw", [](const HttpRequest& /*request*/) -> Reply { throw Failure("secret"); }},
            {post, "/hold", [this](const HttpRequest& /*request*/) { return Hold(); }},
            {post, "/block", [this](const HttpRequest& request) { return Block(request); }},
            {post, "/turn", [this](const HttpRequest& request) { return TakeTurn(request); },
             [](std::string_view body) { return std::string(body.substr(0, 1)); }},
            {post, "/wait",
             [this](const HttpRequest& request) {
               request.before_waiting(request.body == "long" ? Wait::kLong : Wait::kShort);
               return Block(request);
             }},
            {post, "/late",
             [](const HttpRequest& /*request*/) {
               return Reply{.not_before = std::chrono::steady_clock::now() + kLateBy};
             }},
            {post, "/inflate",
             [](const HttpRequest& request) {
               return Reply{.body = std::string(std::stoul(std::string(request.body)), 'x')};
             }},
            {.path = "/probe", .handle = [](const HttpRequest& /*request*/) { return Reply{.body = "ok"}; }},
        });
    return server_->port();
  }

  Reply Hold() {
    held_.set_value();
    released_.get_future().wait();
    return {.body = "released"};
  }

  // Runs until Unblock. A request whose body is "heavy" spends much first.
  Reply Block(const HttpRequest& request) {
    ++started_;
    if (request.body == "heavy") Budget::Spend(2 * Budget::kHeavy);
    std::unique_lock lock(mutex_);
    most_running_ = std::max(most_running_, ++running_);
    unblock_.wait(lock, [&] { return unblocked_; });
    --running_;
    return {.body = std::string(request.body)};
  }

  // Heavy by its size or by its work. The reply is its place in the order.
  Reply TakeTurn(const HttpRequest& request) {
    Budget::Spend(2 * Budget::kHeavy);
    const size_t place = started_;
    Block(request);
    return {.body = std::to_string(place)};
  }

  void AwaitStarted(size_t handlers) const {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
    while (started_ < handlers && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    EXPECT_GE(started_, handlers);
  }

  void Unblock() {
    const std::lock_guard lock(mutex_);
    unblocked_ = true;
    unblock_.notify_all();
  }

  void TearDown() override { Unblock(); }

  std::atomic<size_t> started_ = 0;
  std::mutex mutex_;
  std::condition_variable unblock_;
  bool unblocked_ = false;
  size_t running_ = 0;
  size_t most_running_ = 0;
  ServerOptions options_{.port = 0, .limits = {.body_bytes = kTestBodyBytes}};
  TlsIdentity identity_;
  std::promise<void> held_;
  std::promise<void> released_;
  std::unique_ptr<HttpsServer> server_;
};

TEST_F(HttpsServerTest, AnswersEachShapeOfRequest) {
  const std::string most(kTestBodyBytes, 'x');
  const std::string deflate = "Content-Encoding: deflate\r\n";
  const struct {
    const char* name;
    std::string request;
    int status;
    std::string body;
  } cases[] = {
      {"a probe", GetRequest("/probe"), 200, "ok"},
      {"a query", PostRequest("/size?timeout=10s", "abc"), 200, "3"},
      {"no body", "POST /size HTTP/1.1\r\n\r\n", 200, "0"},
      {"the largest body", PostRequest("/size", most), 200, "1048576"},
      {"the largest chunked body", ChunkedRequest(most), 200, "1048576"},
      {"the largest compressed body", PostRequest("/size", Deflated(most), deflate), 200, "1048576"},
      {"called a form", PostRequest("/size", "abc", "Content-Type: multipart/form-data; boundary=a\r\n"), 200, "3"},
      {"asks for a range, compressed", PostRequest("/size", most, "Range: bytes=0-1\r\nAccept-Encoding: gzip\r\n"), 200,
       "1048576"},
      {"a byte too many", PostRequest("/size", most + "x"), 413, "the limit is 1 MiB"},
      {"too large, and not sent", "POST /size HTTP/1.1\r\nContent-Length: 999999999999\r\n\r\n", 413, "too large"},
      {"too large, and asks first", "POST /size HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 9999999\r\n\r\n",
       413, "too large"},
      {"too large in chunks", ChunkedRequest(most + "x"), 413, "too large"},
      {"too large once unpacked", PostRequest("/size", Deflated(most + most), deflate), 413, "too large"},
      {"not really compressed", PostRequest("/size", "abc", deflate), 400, "not encoded as its headers say"},
      {"an unknown encoding", PostRequest("/size", "abc", "Content-Encoding: zstd\r\n"), 415, "gzip"},
      {"an unknown transfer coding", "POST /size HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n", 415, "chunked"},
      {"a length that is no number", "POST /size HTTP/1.1\r\nContent-Length: many\r\n\r\n", 400, "headers"},
      {"endless trailers", ChunkedRequest("abc", HeaderLines(50, 4000)), 400, "the body"},
      {"a long header", PostRequest("/size", "", HeaderLines(1, 9000)), 431, "8 KiB"},
      {"long headers", PostRequest("/size", "", HeaderLines(10, 4000)), 431, "32 KiB"},
      {"many headers", PostRequest("/size", "", HeaderLines(101, 1)), 400, "100 headers"},
      {"not HTTP", "hello\r\n\r\n", 400, "not well-formed"},
      {"an unknown path", PostRequest("/size/more", "abc"), 404, "nothing at this path"},
      {"a long path", GetRequest("/" + std::string(8000, 'a')), 404, "nothing at this path"},
      {"the wrong method", GetRequest("/size"), 405, "method"},
      {"a handler throws", PostRequest("/throw", "abc"), 500, "failed to answer"},
  };
  const int port = Start();
  for (const auto& c : cases) {
    SCOPED_TRACE(c.name);
    RawClient client(port);
    const RawReply reply = client.Exchange(c.request);
    EXPECT_EQ(reply.status, c.status);
    EXPECT_THAT(reply.body, HasSubstr(c.body));
    if (c.status == 200) {
      EXPECT_EQ(client.Exchange(GetRequest("/probe")).status, 200);
    } else {
      EXPECT_THAT(reply.head, HasSubstr("Connection: close"));
      EXPECT_TRUE(client.AwaitClose());
    }
  }
}

TEST_F(HttpsServerTest, KeepsAConnectionForAnyNumberOfRequests) {
  RawClient client(Start());
  for (size_t i = 0; i < 300; ++i) {
    const RawReply reply = client.Exchange(PostRequest("/size", std::string(i, 'x')));
    ASSERT_EQ(reply.body, std::to_string(i));
    ASSERT_THAT(reply.head, Not(HasSubstr("close")));
  }
}

TEST_F(HttpsServerTest, AnswersPipelinedRequestsInOrder) {
  RawClient client(Start());
  EXPECT_EQ(client.Exchange(PostRequest("/size", "a") + PostRequest("/size", "bb")).body, "1");
  EXPECT_EQ(client.Receive().body, "2");
}

TEST_F(HttpsServerTest, StalledRequestsHoldUpNoOther) {
  const int port = Start();
  std::list<RawClient> stalled;
  for (int i = 0; i < 40; ++i) stalled.emplace_back(port).Send("POST /size HTTP/1.1\r\nContent-Length: 2\r\n\r\na");
  EXPECT_EQ(RawClient(port).Exchange(PostRequest("/size", "abc")).body, "3");
  for (RawClient& client : stalled) EXPECT_EQ(client.Exchange("b").body, "2");
}

TEST_F(HttpsServerTest, EndsStalledAndIdleConnections) {
  options_.limits.request_timeout = options_.limits.idle_timeout = std::chrono::milliseconds(700);
  const int port = Start();
  RawClient idle(port);
  RawClient in_head(port);
  in_head.Send("POST /size HTTP/1.1\r\nContent-");
  RawClient in_body(port);
  in_body.Send("POST /size HTTP/1.1\r\nContent-Length: 2\r\n\r\na");
  EXPECT_EQ(in_head.Receive().status, 408);
  EXPECT_EQ(in_body.Receive().status, 408);
  EXPECT_TRUE(idle.AwaitClose());
}

TEST_F(HttpsServerTest, ShedsConnectionsPastTheLimitButAnswersProbes) {
  options_.limits.connections = 1;
  options_.limits.surplus_connections = 2;
  const int port = Start();
  RawClient within(port);
  RawClient review(port);
  RawClient probe(port);
  EXPECT_FALSE(RawClient(port).connected());
  const RawReply shed = review.Exchange(PostRequest("/size", "abc"));
  EXPECT_EQ(shed.status, 503);
  EXPECT_THAT(shed.head, HasSubstr("Retry-After: 1"));
  EXPECT_EQ(probe.Exchange(GetRequest("/probe")).status, 200);
  EXPECT_EQ(within.Exchange(PostRequest("/size", "abc")).status, 200);
}

TEST_F(HttpsServerTest, LargeBodiesShareABudgetThatSmallOnesDoNotNeed) {
  options_.limits.large_body_bytes = kTestBodyBytes;
  const int port = Start();
  const std::string large(kTestBodyBytes, 'x');
  RawClient first(port);
  first.Send(PostRequest("/hold", large));
  held_.get_future().wait();
  EXPECT_EQ(RawClient(port).Exchange(PostRequest("/size", large)).status, 503);
  EXPECT_EQ(RawClient(port).Exchange(PostRequest("/size", "abc")).status, 200);
  released_.set_value();
  EXPECT_EQ(first.Receive().status, 200);
  EXPECT_EQ(RawClient(port).Exchange(PostRequest("/size", large)).status, 200);
}

TEST_F(HttpsServerTest, ProbesAreAnsweredWhileEveryHandlerIsBusy) {
  const int port = Start();
  std::list<RawClient> clients;
  for (int i = 0; i < 12; ++i) ASSERT_EQ(clients.emplace_back(port).Exchange(PostRequest("/size", "a")).status, 200);
  for (int i = 0; i < 20; ++i) clients.emplace_back(port);
  for (RawClient& client : clients) client.Send(PostRequest("/block", "light"));
  AwaitStarted(kYieldedLightHandlers + 2);
  EXPECT_EQ(RawClient(port).Exchange(GetRequest("/probe")).body, "ok");
  Unblock();
  for (RawClient& client : clients) EXPECT_EQ(client.Receive().body, "light");
}

TEST_F(HttpsServerTest, FewHandlersRunAtOnceHoweverManyThreadsWaitedForTheirPeers) {
  const int port = Start();
  std::list<RawClient> clients;
  for (int i = 0; i < 30; ++i) clients.emplace_back(port).Send("POST /block HTTP/1.1\r\nContent-Length: 2\r\n\r\na");
  for (RawClient& client : clients) client.Send("b");
  AwaitStarted(kYieldedLightHandlers);
  EXPECT_EQ(RawClient(port).Exchange(GetRequest("/probe")).status, 200);
  Unblock();
  for (RawClient& client : clients) EXPECT_EQ(client.Receive().body, "ab");
  EXPECT_LE(most_running_, kYieldedLightHandlers);
}

TEST_F(HttpsServerTest, SmallRequestsThatTurnOutHeavyRunOneAtATimeAndHoldUpNoLightOne) {
  const int port = Start();
  RawClient light(port);
  ASSERT_EQ(light.Exchange(PostRequest("/size", "a")).status, 200);
  std::list<RawClient> heavy;
  for (int i = 0; i < 24; ++i) {
    RawClient& client = heavy.emplace_back(port);
    if (i % 2 == 0) ASSERT_EQ(client.Exchange(PostRequest("/size", "a")).status, 200);
    client.Send(PostRequest("/block", "heavy"));
  }
  AwaitStarted(heavy.size());
  EXPECT_EQ(light.Exchange(PostRequest("/size", "abc")).body, "3");
  EXPECT_EQ(RawClient(port).Exchange(PostRequest("/size", "abc")).body, "3");
  Unblock();
  for (RawClient& client : heavy) EXPECT_EQ(client.Receive().body, "heavy");
  EXPECT_EQ(most_running_, 1);
}

TEST_F(HttpsServerTest, RequestsThatWaitForTheNetworkHoldUpNoOther) {
  const int port = Start();
  RawClient light(port);
  ASSERT_EQ(light.Exchange(PostRequest("/size", "a")).status, 200);
  std::list<RawClient> waiting;
  for (const char* wait : {"long", "short"}) {
    for (int i = 0; i < 12; ++i) {
      RawClient& client = waiting.emplace_back(port);
      if (i % 2 == 0) ASSERT_EQ(client.Exchange(PostRequest("/size", "a")).status, 200);
      client.Send(PostRequest("/wait", wait));
    }
  }
  // Only 8 long waits may run, and the short ones do not wait behind the rest.
  AwaitStarted(8 + 12);
  EXPECT_EQ(light.Exchange(PostRequest("/size", "abc")).body, "3");
  EXPECT_EQ(RawClient(port).Exchange(PostRequest("/size", "abc")).body, "3");
  EXPECT_EQ(started_, 8 + 12);
  Unblock();
  for (RawClient& client : waiting) EXPECT_EQ(client.Receive().status, 200);
}

TEST_F(HttpsServerTest, SendsNoReplyBeforeItsTime) {
  RawClient client(Start());
  const auto sent = std::chrono::steady_clock::now();
  EXPECT_EQ(client.Exchange(PostRequest("/late", "a")).status, 200);
  EXPECT_GE(std::chrono::steady_clock::now() - sent, kLateBy);
}

TEST_F(HttpsServerTest, HeavyRequestsTakeTurnsByTenant) {
  const int port = Start();
  std::list<RawClient> clients;
  const std::string large(kLargeBodyBytes, ' ');
  for (const std::string& body : std::vector<std::string>{"a", "a", "a" + large, "a", "b" + large, "c"}) {
    clients.emplace_back(port).Send(PostRequest("/turn", body));
    AwaitStarted(1);
    while (server_->waiting_heavy_requests() + 1 < clients.size())
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  Unblock();
  std::string places;
  for (RawClient& client : clients) places += client.Receive().body;
  EXPECT_EQ(places, "034512");
}

TEST_F(HttpsServerTest, LargeRepliesDrawOnTheBudgetOfLargeBodies) {
  options_.limits.large_body_bytes = kTestBodyBytes;
  const int port = Start();
  RawClient client(port);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(client.Exchange(PostRequest("/inflate", "1000000")).body.size(), 1000000);
  EXPECT_EQ(client.Exchange(PostRequest("/inflate", "2000000")).status, 503);
}

TEST_F(HttpsServerTest, RetiresAConnectionWithItsNextReply) {
  RawClient client(Start());
  server_->RetireConnections();
  const RawReply reply = client.Exchange(PostRequest("/size", "abc"));
  EXPECT_EQ(reply.status, 200);
  EXPECT_THAT(reply.head, HasSubstr("Connection: close"));
  EXPECT_TRUE(client.AwaitClose());
}

TEST_F(HttpsServerTest, StoppingClosesIdleConnectionsAndFinishesRequests) {
  const int port = Start();
  std::jthread stopper;
  RawClient idle(port);
  RawClient busy(port);
  busy.Send(PostRequest("/hold", "abc"));
  held_.get_future().wait();
  stopper = std::jthread([&] { server_.reset(); });
  EXPECT_TRUE(idle.AwaitClose());
  EXPECT_FALSE(RawClient(port).connected());
  released_.set_value();
  EXPECT_EQ(busy.Receive().body, "released");
}

TEST_F(HttpsServerTest, WillNotShareAPort) {
  options_.port = Start();
  EXPECT_THAT([&] { HttpsServer(options_, identity_, {}); },
              testing::ThrowsMessage<Failure>(HasSubstr("already in use")));
}

TEST_F(HttpsServerTest, WithAClientCaOnlyProbesPassWithoutItsCertificate) {
  const Validity validity{CurrentTime() - std::chrono::hours(1), CurrentTime() + std::chrono::hours(1)};
  const KeyPair trusted = MakeAuthority(validity);
  const KeyPair stranger = MakeAuthority(validity);
  identity_.TrustClients(trusted.certificate);
  options_.require_client_certificate = true;
  const int port = Start();
  EXPECT_EQ(RawClient(port).Exchange(GetRequest("/probe")).status, 200);
  EXPECT_EQ(RawClient(port).Exchange(PostRequest("/size", "abc")).status, 403);
  EXPECT_EQ(RawClient(port, &stranger).Exchange(PostRequest("/size", "abc")).status, 0);
}

}  // namespace
}  // namespace jobgate::test
