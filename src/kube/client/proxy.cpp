#include "kube/client/proxy.h"

#include <httplib.h>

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
        fmt::format("{} is {}; jobgate needs a proxy such as http://USER:PASSWORD@HOST:PORT", source, QuoteUrl(url)));
  };
  std::string_view rest = url;
  if (rest.starts_with("http://")) rest.remove_prefix(std::string_view("http://").size());
  if (rest.find("://") != std::string_view::npos) throw fail();
  Proxy proxy;
  if (const size_t at = rest.rfind('@'); at != std::string_view::npos) {
    const std::string login(rest.substr(0, at));
    const size_t colon = login.find(':');
    proxy.user = httplib::decode_uri_component(login.substr(0, colon));
    if (colon != std::string::npos) proxy.password = httplib::decode_uri_component(login.substr(colon + 1));
    rest.remove_prefix(at + 1);
  }
  try {
    proxy.endpoint = ParseEndpoint(fmt::format("http://{}", rest));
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
