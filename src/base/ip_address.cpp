#include "base/ip_address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <string>

#include "base/numbers.h"

namespace jobgate {

IpAddress IpAddress::Masked(int length) const {
  IpAddress range{bytes, bits, length};
  for (size_t i = 0; i < bytes.size(); ++i) {
    range.bytes[i] &= static_cast<uint8_t>(0xFF00U >> std::clamp(length - 8 * static_cast<int>(i), 0, 8));
  }
  return range;
}

bool IpAddress::Covers(const IpAddress& inner) const {
  return inner.prefix >= prefix && inner.Masked(prefix) == Masked(prefix);
}

std::optional<IpAddress> ParseIpAddress(std::string_view text) {
  if (text.size() >= INET6_ADDRSTRLEN || text.find('\0') != std::string_view::npos) return std::nullopt;
  const int bits = text.find(':') != std::string_view::npos ? 128 : 32;
  IpAddress address{.bits = bits, .prefix = bits};
  if (inet_pton(bits == 32 ? AF_INET : AF_INET6, std::string(text).c_str(), address.bytes.data()) != 1)
    return std::nullopt;
  return address;
}

std::optional<IpAddress> ParseCidr(std::string_view text) {
  const size_t slash = text.substr(0, INET6_ADDRSTRLEN).find('/');
  if (slash == std::string_view::npos || text.size() - slash > 4) return std::nullopt;
  const std::optional<uint8_t> prefix = ParseWholly<uint8_t>(text.substr(slash + 1));
  std::optional<IpAddress> address = ParseIpAddress(text.substr(0, slash));
  if (!address || !prefix || *prefix > address->bits) return std::nullopt;
  address->prefix = *prefix;
  return address;
}

}  // namespace jobgate
