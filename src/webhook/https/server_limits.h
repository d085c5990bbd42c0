#pragma once

#include <chrono>
#include <cstddef>

namespace jobgate {

// The request line and all headers. cpp-httplib also holds each line to 8 KiB, and their number to 100.
inline constexpr size_t kMaxHeadBytes = size_t{32} << 10;
// A request's body or a reply past this size draws on ServerLimits::large_body_bytes, and such a request is heavy.
inline constexpr size_t kLargeBodyBytes = size_t{64} << 10;
// One tenant's heavy requests that wait for their turn may hold one part in this many of the connections, and of
// ServerLimits::large_body_bytes.
inline constexpr size_t kTenantShares = 4;
// A WorkerPool does not bound the threads that have left it. This bounds how many of those run a light request at once.
inline constexpr size_t kYieldedLightHandlers = 8;

struct ServerLimits {
  // A body is measured after decompression. An update holds two objects of up to 3 MiB each.
  size_t body_bytes = size_t{7} << 20;
  // All large bodies and replies in memory at once. Past it they get a 503, and ordinary ones are still served.
  size_t large_body_bytes = size_t{64} << 20;
  // Past it, a POST gets a 503 that the API server retries. Three API servers keep about 150 open.
  size_t connections = 1024;
  // Connections past that limit that are still accepted, for a probe or for the 503. Any more are closed at once.
  size_t surplus_connections = 256;
  // This bounds a handshake, and a request from its first byte to the last of its reply.
  std::chrono::milliseconds request_timeout = std::chrono::seconds(10);
  // This is longer than the API server's 90 s, so that it closes first: it does not retry a POST that meets a closed
  // socket.
  std::chrono::milliseconds idle_timeout = std::chrono::seconds(120);
};

}  // namespace jobgate
