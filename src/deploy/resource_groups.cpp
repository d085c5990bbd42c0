#include "deploy/resource_groups.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace jobgate {

void ResourceGroups::Add(std::string_view group, std::string_view version, std::string resource) {
  auto found = std::ranges::find_if(
      groups_, [&](const Group& known) { return known.name == group && known.version == version; });
  if (found == groups_.end()) found = groups_.insert(found, {std::string(group), std::string(version), {}});
  if (std::ranges::count(found->resources, resource) == 0) found->resources.push_back(std::move(resource));
}

std::string YamlList(size_t indent, std::string_view key, const std::vector<std::string>& items) {
  constexpr size_t kLongestLine = 120;
  const std::string margin(indent, ' ');
  std::string text = fmt::format("{}{}: [{}]\n", margin, key, Join(items, ", "));
  if (text.size() <= kLongestLine) return text;
  text = fmt::format("{}{}:\n", margin, key);
  for (const std::string& item : items) text += fmt::format("{}  - {}\n", margin, item);
  return text;
}

}  // namespace jobgate
