#pragma once

#include <string>
#include <string_view>

namespace jobgate {

// A type of object in the Kubernetes API. `group` is empty for the core group.
struct ResourceType {
  std::string_view group;
  std::string_view version;
  std::string_view kind;
  std::string_view plural;
  bool namespaced = true;

  // "v1", "batch/v1".
  std::string api_version() const { return (group.empty() ? "" : std::string(group) + "/") + std::string(version); }
  // As `kubectl api-resources -o name` has it: "pods", "jobs.batch".
  std::string resource() const { return std::string(plural) + (group.empty() ? "" : "." + std::string(group)); }
  bool operator==(const ResourceType& other) const = default;
};

inline constexpr ResourceType kPodType{"", "v1", "Pod", "pods"};
inline constexpr ResourceType kBatchJobType{"batch", "v1", "Job", "jobs"};

}  // namespace jobgate
