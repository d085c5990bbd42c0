#include "kube/client/endpoint.h"

#include <httplib.h>

#include "base/failure.h"
#include "base/ip_address.h"
#include "base/numbers.h"
#include "base/text.h"

namespace jobgate {

bool Endpoint::is_loopback() const {
  if (const auto address = ParseIpAddress(host); address && address->bits == 32) return address->bytes[0] == 127;
  return host == "localhost" || host == "::1";
}

Endpoint ParseEndpoint(const std::string& url, int default_port) {
  const auto fail = [&url] { return Failure(fmt::format("{} is not an http or https URL", QuoteUrl(url))); };
  Endpoint endpoint;
  std::string_view rest = url;
  if (const size_t scheme_end = rest.find("://"); scheme_end != std::string_view::npos) {
    const std::string scheme = Lower(rest.substr(0, scheme_end));
    if (!Contains({"http", "https"}, scheme)) throw fail();
    if (scheme == "http") endpoint = {.tls = false, .port = 80};
    rest.remove_prefix(scheme_end + 3);
  }
  if (default_port != 0) endpoint.port = default_port;
  while (rest.ends_with('/')) rest.remove_suffix(1);
  std::string_view host = rest.substr(0, rest.find('/'));
  endpoint.prefix = rest.substr(host.size());
  if (const size_t colon = host.rfind(':'); colon != std::string_view::npos && !host.ends_with(']')) {
    endpoint.port = ParseWholly<int>(host.substr(colon + 1)).value_or(0);
    host = host.substr(0, colon);
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.empty() || host.find(' ') != std::string_view::npos || rest.find('@') != std::string_view::npos)
    throw fail();
  if (endpoint.port < 1 || endpoint.port > 65535) throw fail();
  endpoint.host = host;
  return endpoint;
}

Login TakeLogin(std::string& url) {
  const size_t scheme_end = url.find("://");
  const size_t start = scheme_end == std::string::npos ? 0 : scheme_end + 3;
  const size_t at = url.rfind('@', url.find('/', start));
  if (at == std::string::npos || at < start ||
      !Contains({"", "http", "https", "socks5", "socks5h"}, Lower(url.substr(0, start == 0 ? 0 : scheme_end))))
    return {};
  const std::string login = url.substr(start, at - start);
  url.erase(start, at + 1 - start);
  const size_t colon = login.find(':');
  return {httplib::decode_uri_component(login.substr(0, colon)),
          colon == std::string::npos ? "" : httplib::decode_uri_component(login.substr(colon + 1))};
}

// The last "@" counts, since a password that was not escaped may hold any character.
std::string QuoteUrl(std::string_view url) {
  const size_t at = url.rfind('@');
  if (at == std::string_view::npos) return Quote(url);
  const size_t scheme_end = url.find("://");
  const bool has_scheme = scheme_end < at && scheme_end == url.find(':');
  return Quote(fmt::format("{}***{}", url.substr(0, has_scheme ? scheme_end + 3 : 0), url.substr(at)));
}

}  // namespace jobgate
