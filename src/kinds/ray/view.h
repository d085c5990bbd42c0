#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "job/workload.h"

namespace jobgate::ray {

// The CRD writes this for a maxReplicas that is left out.
inline constexpr int64_t kNoMaximum = std::numeric_limits<int32_t>::max();

inline constexpr std::string_view kJobMode = "K8sJobMode";
inline constexpr std::string_view kSidecarMode = "SidecarMode";
inline constexpr std::string_view kInteractiveMode = "InteractiveMode";

enum class Holder { kCluster, kJob, kService };

// The head, or one of workerGroupSpecs, with the CRD's defaults applied.
struct Group {
  Group(const Field& group, bool head);

  Field field;
  bool is_head;
  std::string_view name;
  Field pod;     // This is the template as written, without the operator's sidecars.
  Field ray;     // Ray runs in the first container, whatever its name.
  Field params;  // This is rayStartParams.
  int64_t replicas = 1;
  int64_t min_replicas = 1;
  int64_t max_replicas = 1;
  int64_t hosts = 1;  // Each replica has this many pods.

  Field Variable(std::string_view variable) const { return ray["env"].find("name", variable); }
};

// A Ray cluster's spec, wherever it stands, and the object that holds it.
struct View {
  View(Holder held_by, const Field& root);

  Holder holder;
  Field spec;     // This is the spec of the object that holds the cluster's.
  Field cluster;  // It is missing if a RayJob describes no cluster.
  Field annotations;
  std::vector<Group> groups;  // The head comes first. Without a head the list is empty.
  bool autoscales = false;
  bool selects_cluster = false;  // A RayJob runs on an existing cluster, so `cluster` is checked but not built.
  std::string_view mode;         // This is a RayJob's submissionMode.

  // Returns the groups whose pods the operator makes.
  std::span<const Group> BuiltGroups() const { return selects_cluster ? std::span<const Group>() : groups; }
  // Returns null unless there is a head, and the operator builds it.
  const Group* BuiltHead() const { return groups.empty() || selects_cluster ? nullptr : &groups.front(); }
};

inline constexpr DetailSlot<View> kViewSlot;
inline const View& ViewOf(const Workload& job) { return kViewSlot.Of(job); }

// The start of a version such as "2.52.0".
struct Version {
  int64_t major_part = 0;
  int64_t minor_part = 0;
  std::string_view suffix;  // This text follows the numbers.

  bool IsAtLeast(int64_t major_needed, int64_t minor_needed) const {
    return major_part > major_needed || (major_part == major_needed && minor_part >= minor_needed);
  }
};
// Returns nothing unless `text` starts with a number.
std::optional<Version> ParseVersion(std::string_view text);

}  // namespace jobgate::ray
