#include "lint/input/inputs.h"

#include <filesystem>

namespace jobgate {

std::string WholePath(const std::string& path) {
  std::string whole = std::filesystem::absolute(path.empty() ? "." : path).lexically_normal();
  if (whole.size() > 1 && whole.ends_with('/')) whole.pop_back();
  return whole;
}

std::optional<std::string> PathWithin(const std::string& folder, const std::string& path) {
  const std::filesystem::path relative = std::filesystem::path(WholePath(path)).lexically_relative(WholePath(folder));
  if (relative.empty() || *relative.begin() == "..") return std::nullopt;
  return relative.string();
}

std::string ShortPath(const std::string& path) {
  const std::string whole = WholePath(path);
  const std::string relative = std::filesystem::path(whole).lexically_relative(WholePath("."));
  return relative.empty() || relative.size() > whole.size() ? whole : relative;
}

}  // namespace jobgate
