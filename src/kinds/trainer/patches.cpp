#include "kinds/trainer/patches.h"

#include <unordered_set>

namespace jobgate {
namespace {

std::vector<Node> ReadOverrideTargets(const Node& entry) {
  std::vector<Node> targets;
  std::unordered_set<std::string_view> seen;
  for (const Node target : entry["targetJobs"].items()) {
    if (seen.insert(target["name"].text()).second) targets.push_back(target["name"]);
  }
  return targets;
}

}  // namespace

std::vector<JobPatch> ReadJobPatches(const Node& spec) {
  std::vector<JobPatch> patches;
  for (const Node entry : spec[kSpecOverrides].items()) {
    patches.push_back({.targets = ReadOverrideTargets(entry), .pod_spec = entry});
  }
  for (const Node entry : spec[kTemplateOverrides].items()) {
    patches.push_back(
        {.targets = ReadOverrideTargets(entry), .pod_metadata = entry["metadata"], .pod_spec = entry["spec"]});
  }
  for (const Node entry : spec[kRuntimePatches].items()) {
    for (const Node job : PatchedJobSet(entry)["spec"]["replicatedJobs"].items()) {
      const Node pod = job["template"]["spec"]["template"];
      patches.push_back({.targets = {job["name"]},
                         .job_metadata = job["template"]["metadata"],
                         .pod_metadata = pod["metadata"],
                         .pod_spec = pod["spec"]});
    }
  }
  return patches;
}

}  // namespace jobgate
