#include "kube/client/proxy.h"

#include <gmock/gmock.h>

#include "support/scripted_server.h"

namespace jobgate::test {
namespace {

TEST(Proxy, NoProxyIsReadAsKubectlReadsIt) {
  const struct {
    const char* server;
    const char* no_proxy;
    bool exempt;
  } cases[] = {
      {"api.example.com", "", false},
      {"api.example.com", " , ", false},
      {"api.example.com", "*", true},
      {"api.example.com", "other, EXAMPLE.com", true},
      {"example.com", "example.com", true},
      {"example.com", ".example.com", false},
      {"api.example.com", "*.example.com", true},
      {"badexample.com", "example.com", false},
      {"example.com:6443", "example.com:6443", true},
      {"example.com:6443", "example.com:443", false},
      {"10.96.0.1", "10.96.0.0/12", true},
      {"10.112.0.1", "10.96.0.0/12", false},
      {"10.96.0.1", "10.96.0.0/33", false},
      {"10.96.0.1", "0.1", false},
      {"10.96.0.1", "10.96.0.1:443", true},
      {"example.com", "0.0.0.0/0", false},
      {"[fd00::1]", "fd00::/8", true},
      {"[fd00::1]", "fd00:0::1", true},
      {"[fd00::1]:6443", "[fd00::1]:6443", true},
      {"[fd00::1]", "0.0.0.0/0", false},
  };
  for (const auto& c : cases) {
    EXPECT_EQ(IsExemptFromProxy(ParseEndpoint(c.server), c.no_proxy), c.exempt) << c.server << " in " << c.no_proxy;
  }
}

TEST(Proxy, DecodesItsUserAndPassword) {
  const Proxy proxy =
      ProxyFor({.server = "https://a", .proxy_url = "http://me%40corp:p%3As+@s@proxy:3128/"}).value_or(Proxy());
  EXPECT_EQ(proxy.user, "me@corp");
  EXPECT_EQ(proxy.password, "p:s+@s");
  EXPECT_EQ(proxy.endpoint.host, "proxy");
  EXPECT_EQ(proxy.endpoint.port, 3128);
}

TEST(Proxy, MayBeSocksInEitherCase) {
  const Proxy proxy = ProxyFor({.server = "HTTPS://a", .proxy_url = "SOCKS5://me:pw@proxy"}).value_or(Proxy());
  EXPECT_TRUE(proxy.is_socks);
  EXPECT_EQ(proxy.password, "pw");
  EXPECT_EQ(proxy.endpoint.port, 1080);
}

TEST(Proxy, NoErrorShowsAPassword) {
  const auto hides = testing::AllOf(testing::HasSubstr("***@host"), testing::Not(testing::HasSubstr("hunter")));
  for (const char* url : {"socks4://me:hunter2@host", "http://me:hunter/2@host:x", "me:hunter://2@host",
                          "https://me:hunter@2@host", "https://me:1/hunter@host"}) {
    EXPECT_THAT(FailureOf([&] { ProxyFor({.server = "https://a", .proxy_url = url}); }), hides);
    EXPECT_THAT(FailureOf([&] { ProxyFor({.server = url}); }), hides);
  }
}

}  // namespace
}  // namespace jobgate::test
