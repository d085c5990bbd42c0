#include "kube/client/proxy.h"

#include <algorithm>

#include "base/failure.h"
#include "base/ip_address.h"
#include "base/numbers.h"
#include "base/text.h"

namespace jobgate {
namespace {

// Either case of a name is in use, and the upper wins.
std::string ProxyVariable(const char* name) {
  const std::string value = EnvironmentValue(name);
  return value.empty() ? EnvironmentValue(Lower(name).c_str()) : value;
}

bool NoProxyEntryMatches(const Endpoint& server, std::string_view entry) {
  if (entry == "*") return true;
  const std::optional<IpAddress> address = ParseIpAddress(server.host);
  if (const std::optional<IpAddress> range = ParseCidr(entry)) return address && range->Covers(*address);
  if (const size_t colon = entry.rfind(':');
      colon != std::string_view::npos && !ParseIpAddress(entry) && !entry.ends_with(']')) {
    if (ParseWholly<int>(entry.substr(colon + 1)) != server.port) return false;
    entry = entry.substr(0, colon);
  }
  if (entry.starts_with('[') && entry.ends_with(']')) entry = entry.substr(1, entry.size() - 2);
  if (address) return ParseIpAddress(entry) == address;
  if (entry.starts_with("*.")) entry.remove_prefix(1);
  const std::string host = Lower(server.host);
  if (entry.starts_with('.')) return host.ends_with(entry);
  return !entry.empty() && (host == entry || host.ends_with(fmt::format(".{}", entry)));
}

// `source` says where `url` came from.
Proxy ParseProxy(std::string_view url, std::string_view source) {
  const auto fail = [&] {
    return Failure(
        fmt::format("{} is {}; jobgate needs a proxy such as http://USER:PASSWORD@HOST:PORT or socks5://HOST:PORT",
                    source, QuoteUrl(url)));
  };
  constexpr int kSocksPort = 1080;
  std::string rest(url);
  const Login login = TakeLogin(rest);
  const size_t scheme_end = rest.find("://");
  const std::string scheme = scheme_end == std::string::npos ? "http" : Lower(rest.substr(0, scheme_end));
  if (!Contains({"http", "socks5", "socks5h"}, scheme)) throw fail();
  if (scheme_end != std::string::npos) rest.erase(0, scheme_end + 3);
  Proxy proxy{.user = login.user, .password = login.password, .is_socks = scheme != "http"};
  try {
    proxy.endpoint = ParseEndpoint("http://" + rest, proxy.is_socks ? kSocksPort : 0);
  } catch (const Failure&) {
    throw fail();
  }
  return proxy;
}

}  // namespace

bool IsExemptFromProxy(const Endpoint& server, std::string_view no_proxy) {
  const std::string entries = Lower(no_proxy);
  return std::ranges::any_of(Split(entries, ','),
                             [&](std::string_view entry) { return NoProxyEntryMatches(server, Trim(entry)); });
}

std::optional<Proxy> ProxyFor(const ClusterConfig& config) {
  const Endpoint server = ParseEndpoint(config.server);
  if (!config.proxy_url.empty()) return ParseProxy(config.proxy_url, "the kubeconfig's proxy-url");
  const char* variable = server.tls ? "HTTPS_PROXY" : "HTTP_PROXY";
  const std::string url = ProxyVariable(variable);
  if (url.empty() || server.is_loopback() || IsExemptFromProxy(server, ProxyVariable("NO_PROXY"))) return std::nullopt;
  return ParseProxy(url, variable);
}

}  // namespace jobgate
