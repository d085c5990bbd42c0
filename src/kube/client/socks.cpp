#include "kube/client/proxy.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <utility>

#include "base/failure.h"
#include "base/ip_address.h"

namespace jobgate {
namespace {

constexpr char kSocksVersion = 5;
constexpr char kSocksIpv4 = 1;
constexpr char kSocksDomain = 3;
constexpr char kSocksIpv6 = 4;

std::string WithLengthByte(const std::string& text) {
  if (text.size() > UINT8_MAX) throw Failure("SOCKS5 takes no host, user or password of over 255 bytes");
  return static_cast<char>(text.size()) + text;
}

std::string SocksAddress(const Endpoint& server) {
  const std::string port = {static_cast<char>(server.port >> 8), static_cast<char>(server.port & 0xff)};
  const std::optional<IpAddress> ip = ParseIpAddress(server.host);
  if (!ip) return kSocksDomain + WithLengthByte(server.host) + port;
  return (ip->bits == 32 ? kSocksIpv4 : kSocksIpv6) + std::string(ip->bytes.begin(), ip->bytes.begin() + ip->bits / 8) +
         port;
}

std::string SocksRefusal(uint8_t code) {
  constexpr auto kReasons = std::to_array<const char*>(
      {"general failure", "not allowed by its rules", "network unreachable", "host unreachable", "connection refused",
       "timed out", "command not supported", "address type not supported"});
  return code <= kReasons.size() ? kReasons[code - 1U] : fmt::format("error {}", code);
}

// Each step throws Failure.
class SocksExchange {
 public:
  SocksExchange(int socket, std::chrono::milliseconds patience) : socket_(socket), patience_(patience) {}

  void LogIn(const Proxy& proxy) const {
    constexpr char kNoLogin = 0;
    constexpr char kPassword = 2;
    constexpr char kPasswordVersion = 1;
    const bool has_login = !proxy.user.empty();
    const char method =
        Ask(kSocksVersion + WithLengthByte(has_login ? std::string{kNoLogin, kPassword} : std::string{kNoLogin}));
    if (method == kNoLogin) return;
    if (!has_login) throw Failure("it wants a user and a password");
    if (method != kPassword) throw Failure("it wants another login than a password");
    Send(kPasswordVersion + WithLengthByte(proxy.user) + WithLengthByte(proxy.password));
    if (Receive(2)[1] != 0) throw Failure("it refused the user and password");
  }

  void Connect(const Endpoint& server) const {
    constexpr char kConnect = 1;
    if (const char code = Ask(std::string{kSocksVersion, kConnect, 0} + SocksAddress(server)); code != 0)
      throw Failure(SocksRefusal(static_cast<uint8_t>(code)));
    // The rest is the address and the port from which the proxy has connected.
    const char type = Receive(2)[1];
    const size_t address_bytes = type == kSocksIpv4 ? 4 : type == kSocksIpv6 ? 16 : static_cast<uint8_t>(Receive(1)[0]);
    Receive(address_bytes + 2);
  }

 private:
  // Returns the byte that follows the version in the answer.
  char Ask(const std::string& message) const {
    Send(message);
    const std::string answer = Receive(2);
    if (answer[0] != kSocksVersion) throw Failure("it does not speak SOCKS5");
    return answer[1];
  }

  // A new socket has room for any of these messages.
  void Send(const std::string& message) const {
    if (std::cmp_not_equal(send(socket_, message.data(), message.size(), MSG_NOSIGNAL), message.size()))
      throw Failure("it closed the connection");
  }

  std::string Receive(size_t size) const {
    std::string bytes(size, '\0');
    for (size_t have = 0; have < size;) {
      pollfd wanted{.fd = socket_, .events = POLLIN, .revents = 0};
      if (poll(&wanted, 1, static_cast<int>(patience_.count())) == 0) throw Failure("it gave no answer in time");
      const ssize_t got = recv(socket_, &bytes[have], size - have, MSG_DONTWAIT);
      if (got < 0 && (errno == EINTR || errno == EAGAIN)) continue;
      if (got <= 0) throw Failure("it closed the connection");
      have += static_cast<size_t>(got);
    }
    return bytes;
  }

  int socket_;
  std::chrono::milliseconds patience_;
};

}  // namespace

std::string OpenSocksTunnel(int socket, const Proxy& proxy, const Endpoint& server,
                            std::chrono::milliseconds patience) {
  try {
    const SocksExchange exchange(socket, patience);
    exchange.LogIn(proxy);
    exchange.Connect(server);
    return {};
  } catch (const Failure& failure) {
    return failure.what();
  }
}

}  // namespace jobgate
