#pragma once

#include <string>
#include <string_view>

namespace jobgate {

// This is twenty times what the API server takes in one write, which leaves room for a dump of many objects.
inline constexpr size_t kMaxFileBytes = size_t{64} << 20;

// Reads a whole file, or standard input for "-". Throws Failure if it cannot, or past kMaxFileBytes.
std::string ReadFile(const std::string& path);

// Puts `bytes` in the place of the file at `path`, or of the file that it links to, so that a reader or a crash sees
// either all the old content or all the new. The mode and the owner stay. A file with several hard links is written in
// place, with a copy beside it meanwhile. Throws Failure.
void ReplaceFile(const std::string& path, std::string_view bytes);

}  // namespace jobgate
