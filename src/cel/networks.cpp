#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "base/numbers.h"
#include "base/text.h"
#include "cel/compare.h"
#include "cel/functions.h"
#include "cel/print.h"

namespace jobgate::cel {
namespace {

std::optional<Address> ReadAddress(std::string_view text) {
  if (text.size() >= INET6_ADDRSTRLEN || text.find('\0') != std::string_view::npos) return std::nullopt;
  const int bits = text.find(':') != std::string_view::npos ? 128 : 32;
  Address address{.bits = bits, .prefix = bits};
  if (inet_pton(bits == 32 ? AF_INET : AF_INET6, std::string(text).c_str(), address.bytes.data()) != 1)
    return std::nullopt;
  // Kubernetes refuses an IPv4 address that is written as IPv6.
  constexpr std::array<uint8_t, 12> kMapped = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};
  if (std::equal(kMapped.begin(), kMapped.end(), address.bytes.begin())) return std::nullopt;
  return address;
}

std::optional<Address> ReadCidr(std::string_view text) {
  const size_t slash = text.substr(0, INET6_ADDRSTRLEN).find('/');
  if (slash == std::string_view::npos || text.size() - slash > 4) return std::nullopt;
  const std::string_view digits = text.substr(slash + 1);
  const std::optional<uint8_t> prefix = ParseWholly<uint8_t>(digits);
  std::optional<Address> address = ReadAddress(text.substr(0, slash));
  if (!address || !prefix || *prefix > address->bits || (digits.size() > 1 && digits[0] == '0')) return std::nullopt;
  address->prefix = *prefix;
  return address;
}

// The value as an IP address or a CIDR, read from its text if it is a string.
Value AsAddress(const Value& value, Type type, Evaluation& evaluation) {
  if (value.is(type)) return value;
  evaluation.Charge(8);
  const std::optional<Address> address = type == Type::kIp ? ReadAddress(value.text()) : ReadCidr(value.text());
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

Address Masked(Address address, int prefix) {
  for (size_t i = 0; i < address.bytes.size(); ++i) {
    address.bytes[i] &= static_cast<uint8_t>(0xFF00U >> std::clamp(prefix - 8 * static_cast<int>(i), 0, 8));
  }
  address.prefix = prefix;
  return address;
}

bool Covers(const Address& network, const Address& inner) {
  return inner.prefix >= network.prefix && Masked(inner, network.prefix) == Masked(network, network.prefix);
}

template <Type kType>
Value ContainsAddress(const Call& call) {
  const Value inner = AsAddress(call[1], kType, call.evaluation);
  return inner.is_error() ? inner : Value::Bool(Covers(call[0].content<Address>(), inner.content<Address>()));
}

bool IsWithin(const Call& call, std::initializer_list<std::string_view> networks) {
  call.evaluation.Charge(8 * networks.size());
  return std::ranges::any_of(networks, [&](std::string_view network) {
    return Covers(ReadCidr(network).value_or(Address()), call[0].content<Address>());
  });
}

Value IsLinkLocalMulticast(const Call& call) {
  const auto& address = call[0].content<Address>();
  if (address.bits == 32) return Value::Bool(IsWithin(call, {"224.0.0.0/24"}));
  return Value::Bool(address.bytes[0] == 0xFF && address.bytes[1] % 16 == 2);
}

Value IsGlobalUnicast(const Call& call) {
  return Value::Bool(!IsWithin(call, {"0.0.0.0/32", "255.255.255.255/32", "127.0.0.0/8", "224.0.0.0/4",
                                      "169.254.0.0/16", "::/127", "ff00::/8", "fe80::/10"}));
}

Value IsCanonical(const Call& call) {
  const Value ip = ToAddress<Type::kIp>(call);
  return ip.is_error() ? ip : Value::Bool(AddressText(ip.content<Address>()) == call[0].text());
}

Value AddressOfCidr(const Call& call) {
  Address address = call[0].content<Address>();
  address.prefix = address.bits;
  return call.evaluation.Keep(Type::kIp, address);
}

}  // namespace

std::string AddressText(const Address& address) {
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
      {"ip.family() int", [](const Call& call) { return Value::Int(call[0].content<Address>().bits == 32 ? 4 : 6); }},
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
      {"cidr.prefixLength() int", [](const Call& call) { return Value::Int(call[0].content<Address>().prefix); }},
      {"cidr.masked() cidr",
       [](const Call& call) {
         const auto& network = call[0].content<Address>();
         return call.evaluation.Keep(Type::kCidr, Masked(network, network.prefix));
       }},
  };
}

}  // namespace jobgate::cel
