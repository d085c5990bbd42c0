#include "kube/client/client.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <latch>

#include "base/file.h"
#include "base/text.h"
#include "controller/cache/cache_feed.h"
#include "kube/client/connection.h"
#include "kube/resource_type.h"
#include "support/scripted_server.h"

namespace jobgate::test {
namespace {

using testing::HasSubstr;

std::string KubeconfigWith(std::string_view user, std::string_view cluster = "{server: 'https://127.0.0.1:1'}") {
  return fmt::format(R"(
current-context: here
contexts: [{{name: here, context: {{cluster: c, user: u, namespace: team}}}}]
clusters: [{{name: c, cluster: {}}}]
users: [{{name: u, user: {}}}])",
                     cluster, user);
}

TEST(Kubeconfig, ReadsDataInPlaceAndPathsFromItsOwnFolder) {
  const ScratchFolder folder;
  const ClusterConfig config = LoadKubeconfig(folder.Write(
      "config", KubeconfigWith("{tokenFile: token, client-certificate-data: Y2VydA==, client-key: /keys/tls.key,"
                               " exec: {command: bin/login, args: [a], env: [{name: N, value: v}]}}",
                               "{server: 'https://127.0.0.1:1', certificate-authority: ca.crt}")));
  EXPECT_EQ(config.namespace_name, "team");
  EXPECT_EQ(config.authority.file, folder.path("ca.crt"));
  EXPECT_EQ(config.token.file, folder.path("token"));
  EXPECT_EQ(config.certificate.data, "cert");
  EXPECT_EQ(config.key.file, "/keys/tls.key");
  EXPECT_EQ(config.exec.value_or(ExecPlugin()).command, folder.path("bin/login"));
}

TEST(Kubeconfig, SaysWhatIsWrong) {
  const struct {
    std::string text;
    const char* message;
  } cases[] = {
      {"", "has no current-context"},
      {"[1, 2]", "has no current-context"},
      {"current-context: gone", "has no context named \"gone\""},
      {KubeconfigWith("{client-key-data: '!!!'}"), "client-key-data"},
      {KubeconfigWith("{auth-provider: {name: gcp}}"), "auth-provider \"gcp\", which kubectl and jobgate cannot use"},
      {KubeconfigWith("{auth-provider: {name: oidc}}"), "has no idp-issuer-url"},
      {KubeconfigWith("{exec: {args: [a]}}"), "has no command"},
  };
  unsetenv(
      "KUBERNETES_SERVICE_HOST");  // NOLINT(concurrency-mt-unsafe): no other thread runs. The tests may be in a pod.
  const ScratchFolder folder;
  for (const auto& c : cases) {
    EXPECT_THAT(FailureOf([&] { LoadKubeconfig(folder.Write("config", c.text)); }), HasSubstr(c.message));
  }
}

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs.
TEST(InClusterConfig, BracketsAnIpv6HostAndReadsTheMount) {
  const ScratchFolder mount;
  mount.Write("namespace", "jobgate-system\n");
  setenv("KUBERNETES_SERVICE_HOST", "::1", 1);
  setenv("KUBERNETES_SERVICE_PORT", "6443", 1);
  const ClusterConfig config = InClusterConfig(mount.path("."));
  unsetenv("KUBERNETES_SERVICE_HOST");
  EXPECT_EQ(config.server, "https://[::1]:6443");
  EXPECT_EQ(config.namespace_name, "jobgate-system");
  EXPECT_EQ(config.token.file, mount.path("./token"));
  EXPECT_THAT(FailureOf([&] { InClusterConfig(mount.path(".")); }), HasSubstr("use --kubeconfig"));
}
// NOLINTEND(concurrency-mt-unsafe)

TEST(ParseEndpoint, SplitsAUrl) {
  const std::pair<const char*, const char*> cases[] = {
      {"https://api.example.com", "true api.example.com 443 "},
      {"https://[::1]:6443/", "true ::1 6443 "},
      {"https://[::1]", "true ::1 443 "},
      {"http://localhost", "false localhost 80 "},
      {"example.com:8443/k8s/clusters/c1", "true example.com 8443 /k8s/clusters/c1"},
  };
  for (const auto& [url, parts] : cases) {
    const Endpoint endpoint = ParseEndpoint(url);
    EXPECT_EQ(fmt::format("{} {} {} {}", endpoint.tls, endpoint.host, endpoint.port, endpoint.prefix), parts);
  }
  for (const char* url : {"", "ftp://a", "https://", "https://a:b", "https://a:70000", "https://me@a"}) {
    EXPECT_THAT(FailureOf([&] { ParseEndpoint(url); }), HasSubstr("not an http or https URL")) << url;
  }
}

TEST(Client, ReadsARotatedTokenAfterA401) {
  ScriptedServer server({{200, "{}"}, {401}, {200, "{}"}, {401}});
  const ScratchFolder folder;
  ClusterConfig config = server.config();
  config.token.file = folder.Write("token", "old\n");
  Client client(config);
  EXPECT_TRUE(client.Get("/a").ok());
  folder.Write("token", "new\n");
  EXPECT_TRUE(client.Get("/a").ok());
  EXPECT_EQ(client.Get("/a").status, 401) << "the same token is not tried twice";

  std::vector<std::string> sent;
  for (const auto& request : server.Requests()) sent.push_back(request.authorization);
  EXPECT_THAT(sent, testing::ElementsAre("Bearer old", "Bearer old", "Bearer new", "Bearer new"));
}

ClusterConfig WithPlugin(ClusterConfig config, const std::string& script) {
  config.exec = {.api_version = "client.authentication.k8s.io/v1", .command = "sh", .args = {"-c", script}};
  return config;
}

TEST(Client, RunsAPluginOnceAndAgainAfterA401) {
  ScriptedServer server({{200, "{}"}, {200, "{}"}, {401}, {200, "{}"}});
  const ScratchFolder folder;
  ClusterConfig config = WithPlugin(server.config(), R"(echo "$KUBERNETES_EXEC_INFO" >> "$RUNS"
      printf '{"status": {"token": "run-%s"}}' $(wc -l < "$RUNS"))");
  config.exec.value().env["RUNS"] = folder.path("runs");
  Client client(config);
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(client.Get("/a").ok());
  EXPECT_EQ(server.Requests().at(1).authorization, "Bearer run-1");
  EXPECT_EQ(server.Requests().at(3).authorization, "Bearer run-2");
  EXPECT_THAT(ReadFile(folder.path("runs")), HasSubstr(R"("kind":"ExecCredential")"));
}

TEST(Client, SaysWhyAPluginGaveNothing) {
  const std::pair<const char*, const char*> cases[] = {
      {"exit 3", "\"sh\" failed"},
      {"echo hello", "gave no credential"},
      {"echo '{}'", "printed no token"},
      {"exec yes", "printed too much"},
  };
  ScriptedServer server({});
  for (const auto& [script, error] : cases) {
    EXPECT_THAT(Client(WithPlugin(server.config(), script)).Get("/a").error, HasSubstr(error));
  }
}

TEST(Client, StopEndsACallThatTheServerOrAPluginLeavesHanging) {
  ScriptedServer server({});
  for (const ClusterConfig& config : {WithPlugin(server.config(), "exec sleep 3600"), server.config()}) {
    Client client(config);
    std::jthread caller([&] { EXPECT_EQ(client.Send({.url = "/a", .patience = std::chrono::hours(1)}).status, 0); });
    server.Requests(config.exec ? 0 : 1);
    client.Stop();
    caller.join();
    EXPECT_EQ(client.Get("/a").error, "stopped");
  }
}

TEST(Client, RepeatsAReadAndAWriteThatTheServerWasTooBusyFor) {
  ScriptedServer server({{429}, {200, "{}"}, {.status = 503, .retry_after = 1}, {201, "{}"}});
  Client client(server.config());
  EXPECT_EQ(client.Get("/a").status, 200);
  EXPECT_EQ(client.Create("/a", {{"a", 1}}).status, 201);
  const auto seen = server.Requests(4);
  EXPECT_GE(seen[1].at - seen[0].at, std::chrono::seconds(1));
  EXPECT_EQ(seen[3].body, R"({"a":1})");
}

TEST(Client, GivesUpOnAServerThatStaysBusyOrNamesNoWait) {
  ScriptedServer server({{429}, {429}, {503}, {.status = 403, .retry_after = 1}});
  Client client(server.config());
  EXPECT_EQ(client.Send({.url = "/a", .retries = 1}).status, 429);
  EXPECT_EQ(client.Get("/a").status, 503);
  EXPECT_EQ(client.Get("/a").status, 403);
}

TEST(Client, StopEndsTheWaitForABusyServer) {
  ScriptedServer server({{.status = 429, .retry_after = 300}});
  Client client(server.config());
  const std::jthread caller([&] { EXPECT_EQ(client.Get("/a").status, 0); });
  server.Requests(1);
  client.Stop();
}

TEST(CacheFeed, AReviewDoesNotWaitForABusyServer) {
  ScriptedServer server({{.status = 429, .retry_after = 1}, {200, "{}"}});
  Client client(server.config());
  Cache cache([](const JobKey&, bool) {});
  const CacheFeed feed(client, cache, {});
  EXPECT_EQ(feed.Fetch(kPodType, {.namespace_name = "team", .name = "a"}).object, nullptr);
  EXPECT_EQ(server.Requests().size(), 1U);
}

TEST(CacheFeed, ManyReviewsAtOnceEachGetTheirTurn) {
  constexpr size_t kReviews = 8;
  ScriptedServer server(std::deque<ScriptedServer::Reply>(kReviews, {200, "{}"}));
  Client client(server.config());
  Cache cache([](const JobKey&, bool) {});
  const CacheFeed feed(client, cache, {}, std::chrono::minutes(1));
  std::latch ready(kReviews);
  std::vector<std::jthread> reviews;
  while (reviews.size() < kReviews) {
    reviews.emplace_back([&] {
      ready.arrive_and_wait();
      feed.Fetch(kPodType, {.namespace_name = "team", .name = "a"});
    });
  }
  reviews.clear();
  EXPECT_EQ(server.Requests().size(), kReviews);
}

TEST(Client, KeepsAManifestOutOfWhatIsLogged) {
  ScriptedServer server({{422, R"({"message": "Invalid value: hunter2"})"}, {502, "<html>"}, {200, "<html>"}});
  Client client(server.config());
  const Response refused = client.Create("/a", {{"a", 1}});
  EXPECT_THAT(refused.error, HasSubstr("hunter2"));
  EXPECT_THAT(refused.Brief(), testing::Not(HasSubstr("hunter2")));
  EXPECT_EQ(client.Get("/a").Brief(), "HTTP 502: Bad Gateway");
  EXPECT_THAT(client.Get("/a").Brief(), HasSubstr("not JSON"));
}

}  // namespace
}  // namespace jobgate::test
