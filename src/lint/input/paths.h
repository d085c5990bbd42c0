#pragma once

#include <optional>
#include <string>

// One file has many spellings. These follow no symlink, so a path stays as its author sees it.
namespace jobgate {

// From the root, with no "." or "..", and no slash at its end.
std::string WholePath(const std::string& path);
// From `folder`, or "." for the folder itself. Nothing if it is not in there.
std::optional<std::string> PathWithin(const std::string& folder, const std::string& path);
// From the current folder, unless the whole path is shorter.
std::string ShortPath(const std::string& path);

}  // namespace jobgate
