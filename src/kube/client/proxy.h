#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "kube/client/config.h"
#include "kube/client/endpoint.h"

namespace jobgate {

struct Proxy {
  Endpoint endpoint;
  std::string user;
  std::string password;
  bool is_socks = false;
};

// The proxy that kubectl would use: the kubeconfig's proxy-url, or else the one in HTTPS_PROXY (HTTP_PROXY for a server
// without TLS), unless the server is on loopback or in NO_PROXY. Throws Failure if it is neither http:// nor socks5://.
std::optional<Proxy> ProxyFor(const ClusterConfig& config);

// Whether a list in the form of NO_PROXY names `server`. An entry is "*", an IP address, a CIDR range, a domain with
// its subdomains, or ".domain" for the subdomains alone. An address or a domain may have a port.
bool IsExemptFromProxy(const Endpoint& server, std::string_view no_proxy);

// Has the SOCKS5 proxy at the other end of `socket` connect it to `server` (RFC 1928 and 1929). The proxy resolves the
// server's name, as it does for kubectl. Returns why it did not, or nothing.
std::string OpenSocksTunnel(int socket, const Proxy& proxy, const Endpoint& server, std::chrono::milliseconds patience);

}  // namespace jobgate
