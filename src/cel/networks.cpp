#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "cel/functions.h"
#include "cel/print.h"

namespace jobgate::cel {
namespace {

// Kubernetes refuses an IPv4 address that is written as IPv6, and a prefix length with a leading zero.
std::optional<IpAddress> ReadAddress(std::string_view text, Type type) {
  constexpr std::array<uint8_t, 12> kMapped = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};
  const std::optional<IpAddress> address = type == Type::kIp ? ParseIpAddress(text) : ParseCidr(text);
  if (!address || std::equal(kMapped.begin(), kMapped.end(), address->bytes.begin())) return std::nullopt;
  return text.find("/0") == std::string_view::npos || text.ends_with("/0") ? address : std::nullopt;
}

// Returns the value as an IP address or a CIDR, read from its text if it is a string.
Value AsAddress(const Value& value, Type type, Evaluation& evaluation) {
  if (value.is(type)) return value;
  evaluation.Charge(8);
  const std::optional<IpAddress> address = ReadAddress(value.text(), type);
  if (address) return evaluation.Keep(type, *address);
  return evaluation.Error("{} is not {}", Brief(value, evaluation), type == Type::kIp ? "an IP address" : "a CIDR");
}

template <Type kType>
Value ToAddress(const Call& call) {
  return AsAddress(call[0], kType, call.evaluation);
}

template <Type kType>
Value IsAddress(const Call& call) {
  return Value::Bool(!ToAddress<kType>(call).is_error());
}

template <Type kType>
Value ContainsAddress(const Call& call) {
  const Value inner = AsAddress(call[1], kType, call.evaluation);
  return inner.is_error() ? inner : Value::Bool(call[0].content<IpAddress>().Covers(inner.content<IpAddress>()));
}

bool IsWithin(const Call& call, std::initializer_list<std::string_view> networks) {
  call.evaluation.Charge(8 * networks.size());
  return std::ranges::any_of(networks, [&](std::string_view network) {
    return ParseCidr(network).value_or(IpAddress()).Covers(call[0].content<IpAddress>());
  });
}

Value IsLinkLocalMulticast(const Call& call) {
  const auto& address = call[0].content<IpAddress>();
  if (address.bits == 32) return Value::Bool(IsWithin(call, {"224.0.0.0/24"}));
  return Value::Bool(address.bytes[0] == 0xFF && address.bytes[1] % 16 == 2);
}

Value IsGlobalUnicast(const Call& call) {
  return Value::Bool(!IsWithin(call, {"0.0.0.0/32", "255.255.255.255/32", "127.0.0.0/8", "224.0.0.0/4",
                                      "169.254.0.0/16", "::/127", "ff00::/8", "fe80::/10"}));
}

Value IsCanonical(const Call& call) {
  const Value ip = ToAddress<Type::kIp>(call);
  return ip.is_error() ? ip : Value::Bool(AddressText(ip.content<IpAddress>()) == call[0].text());
}

Value AddressOfCidr(const Call& call) {
  IpAddress address = call[0].content<IpAddress>();
  address.prefix = address.bits;
  return call.evaluation.Keep(Type::kIp, address);
}

}  // namespace

std::string AddressText(const IpAddress& address) {
  const std::array<uint8_t, 16>& bytes = address.bytes;
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  inet_ntop(address.bits == 32 ? AF_INET : AF_INET6, bytes.data(), buffer.data(), buffer.size());
  std::string text = buffer.data();
  if (address.bits == 32 || text.find('.') == std::string::npos) return text;
  // inet_ntop ends some IPv6 addresses in dotted form, which RFC 5952 does not.
  return fmt::format("{}{:x}:{:x}", text.substr(0, text.rfind(':') + 1), bytes[12] * 256 + bytes[13],
                     bytes[14] * 256 + bytes[15]);
}

Library NetworkLibrary() {
  return {
      {"ip(string) ip", ToAddress<Type::kIp>},
      {"isIP(string) bool", IsAddress<Type::kIp>},
      {"ip/isCanonical(string) bool", IsCanonical},
      {"ip.family() int", [](const Call& call) { return Value::Int(call[0].content<IpAddress>().bits == 32 ? 4 : 6); }},
      {"ip.isUnspecified() bool",
       [](const Call& call) {
         return Value::Bool(IsWithin(call, {"0.0.0.0/32", "::/128"}));
       }},
      {"ip.isLoopback() bool",
       [](const Call& call) {
         return Value::Bool(IsWithin(call, {"127.0.0.0/8", "::1/128"}));
       }},
      {"ip.isLinkLocalUnicast() bool",
       [](const Call& call) {
         return Value::Bool(IsWithin(call, {"169.254.0.0/16", "fe80::/10"}));
       }},
      {"ip.isLinkLocalMulticast() bool", IsLinkLocalMulticast},
      {"ip.isGlobalUnicast() bool", IsGlobalUnicast},
      {"cidr(string) cidr", ToAddress<Type::kCidr>},
      {"isCIDR(string) bool", IsAddress<Type::kCidr>},
      {"cidr.containsIP(ip|string) bool", ContainsAddress<Type::kIp>},
      {"cidr.containsCIDR(cidr|string) bool", ContainsAddress<Type::kCidr>},
      {"cidr.ip() ip", AddressOfCidr},
      {"cidr.prefixLength() int", [](const Call& call) { return Value::Int(call[0].content<IpAddress>().prefix); }},
      {"cidr.masked() cidr",
       [](const Call& call) {
         const auto& network = call[0].content<IpAddress>();
         return call.evaluation.Keep(Type::kCidr, network.Masked(network.prefix));
       }},
  };
}

}  // namespace jobgate::cel
