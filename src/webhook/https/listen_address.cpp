#include "webhook/https/server.h"

#include <sys/socket.h>
#include <unistd.h>

#include <cstdint>

#include "base/failure.h"
#include "base/numbers.h"
#include "base/text.h"

namespace jobgate {
namespace {

// "::" takes IPv4 too, but not every kernel has IPv6.
std::string EveryAddress() {
  const int probe = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (probe < 0) return "0.0.0.0";
  close(probe);
  return "::";
}

}  // namespace

ListenAddress ParseListenAddress(std::string_view text) {
  const size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.size() > 2 && host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);

  const std::string_view digits = colon == std::string_view::npos ? "" : text.substr(colon + 1);
  const std::optional<uint16_t> port = ParseWholly<uint16_t>(digits);
  if (!port || host.find_first_of(bracketed ? "[]" : "[]:") != host.npos) {
    throw Failure(
        fmt::format("cannot listen on {}; write HOST:PORT, such as 127.0.0.1:8443 or [::1]:8443", Quote(text)));
  }
  return {host.empty() ? EveryAddress() : std::string(host), *port};
}

}  // namespace jobgate
