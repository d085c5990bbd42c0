#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace jobgate {

// An IPv4 or IPv6 address, or a range of them.
struct IpAddress {
  std::array<uint8_t, 16> bytes{};
  int bits = 32;    // 32 or 128.
  int prefix = 32;  // It equals `bits` in a single address.

  // Returns the range of that prefix length which holds this address.
  IpAddress Masked(int length) const;
  bool Covers(const IpAddress& inner) const;

  bool operator==(const IpAddress&) const = default;
};

// Reads "10.0.0.1" or "::1". It takes no zone, and no leading zero in IPv4.
std::optional<IpAddress> ParseIpAddress(std::string_view text);
// Reads "10.0.0.0/8".
std::optional<IpAddress> ParseCidr(std::string_view text);

}  // namespace jobgate
