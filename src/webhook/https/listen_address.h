#pragma once

#include <string>
#include <string_view>

namespace jobgate {

struct ListenAddress {
  std::string host;
  int port = 0;
};

// Reads "HOST:PORT", "[IPv6]:PORT", or ":PORT" for every address. Throws Failure.
ListenAddress ParseListenAddress(std::string_view text);

}  // namespace jobgate
