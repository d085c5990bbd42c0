#include "webhook/https/server.h"

#include <gmock/gmock.h>

#include "base/failure.h"

namespace jobgate::test {
namespace {

TEST(ListenAddress, ReadsAHostAndAPort) {
  const struct {
    const char* text;
    const char* host;
    int port;
  } cases[] = {{"127.0.0.1:8443", "127.0.0.1", 8443}, {"localhost:0", "localhost", 0}, {"[::1]:65535", "::1", 65535}};
  for (const auto& c : cases) {
    SCOPED_TRACE(c.text);
    EXPECT_EQ(ParseListenAddress(c.text).host, c.host);
    EXPECT_EQ(ParseListenAddress(c.text).port, c.port);
  }
  EXPECT_THAT(ParseListenAddress(":8443").host, testing::AnyOf("::", "0.0.0.0"));
}

TEST(ListenAddress, RefusesAnythingElse) {
  for (const char* text :
       {"", "8443", "host", "host:", "host:65536", "host:-1", "host:80x", "::1:80", "[]:80", "[::1]"}) {
    EXPECT_THROW(ParseListenAddress(text), Failure) << text;
  }
}

}  // namespace
}  // namespace jobgate::test
