#pragma once

#include <string>
#include <string_view>

namespace jobgate {

// The address of an API server or a proxy.
struct Endpoint {
  bool tls = true;
  std::string host;
  int port = 443;
  std::string prefix;  // A path before the API's own, as behind a gateway.

  bool is_loopback() const;
};

// Throws Failure unless `url` is http or https, with no user. Without `default_port`, that is the scheme's.
Endpoint ParseEndpoint(const std::string& url, int default_port = 0);

struct Login {
  std::string user;
  std::string password;
};

// Takes USER:PASSWORD@ out of a URL, whose scheme may be missing, and decodes the two.
Login TakeLogin(std::string& url);

// `url` as a message may show it: quoted, and without its user and password.
std::string QuoteUrl(std::string_view url);

}  // namespace jobgate
