#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace jobgate {

// Resources by API group and version, as a webhook's or a role's rules list them: in the order added, each once.
class ResourceGroups {
 public:
  struct Group {
    std::string name;
    std::string version;
    std::vector<std::string> resources;
  };

  void Add(std::string_view group, std::string_view version, std::string resource);
  const std::vector<Group>& groups() const { return groups_; }

 private:
  std::vector<Group> groups_;
};

// `key: [a, b]` at this indent, or an item on each line if that would be too long. It ends with a newline.
std::string YamlList(size_t indent, std::string_view key, const std::vector<std::string>& items);

// An API group as an item of a YAML list.
inline std::string_view YamlGroup(std::string_view group) { return group.empty() ? R"("")" : group; }

}  // namespace jobgate
