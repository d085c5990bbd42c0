#pragma once

#include <chrono>
#include <string>

#include "kube/client/proxy.h"

namespace jobgate {

// Has the SOCKS5 proxy at the other end of `socket` connect it to `server` (RFC 1928 and 1929). The proxy resolves the
// server's name, as it does for kubectl. Returns why it did not, or nothing.
std::string OpenSocksTunnel(int socket, const Proxy& proxy, const Endpoint& server, std::chrono::milliseconds patience);

}  // namespace jobgate
