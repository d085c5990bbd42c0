#pragma once

#include <string>

namespace jobgate {

// Twenty times what the API server takes in one write, which leaves room for a dump of many objects.
inline constexpr size_t kMaxFileBytes = size_t{64} << 20;

// Reads a whole file, or standard input for "-". Throws Failure if it cannot, or past kMaxFileBytes.
std::string ReadFile(const std::string& path);

}  // namespace jobgate
