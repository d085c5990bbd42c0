#pragma once

#include <chrono>
#include <cstddef>

namespace jobgate {

// The request line and all headers. cpp-httplib also holds each line to 8 KiB, and their number to 100.
inline constexpr size_t kMaxHeadBytes = size_t{32} << 10;
// A body past this size draws on ServerLimits::large_body_bytes, and waits its turn to be judged.
inline constexpr size_t kLargeBodyBytes = size_t{64} << 10;

struct ServerLimits {
  // After decompression. An update holds two objects of up to 3 MiB each.
  size_t body_bytes = size_t{7} << 20;
  // All large bodies in memory at once. Past it they get a 503, and ordinary ones are still served.
  size_t large_body_bytes = size_t{64} << 20;
  // Past it, a POST gets a 503 that the API server retries. Three API servers park about 150.
  size_t connections = 1024;
  // Further connections that are accepted to be told so, or to probe. Past these, they are closed at once.
  size_t surplus_connections = 256;
  // For a handshake, and for a request from its first byte to the last of its reply.
  std::chrono::milliseconds request_timeout = std::chrono::seconds(10);
  // Longer than the API server's 90 s, so that it closes first: it does not retry a POST that meets a closed socket.
  std::chrono::milliseconds idle_timeout = std::chrono::seconds(120);
};

}  // namespace jobgate
