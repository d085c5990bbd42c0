#include "kinds/trainer/patches.h"
#include "base/keyed_hash.h"

namespace jobgate {
namespace {

std::vector<Field> ReadOverrideTargets(const Field& entry) {
  std::vector<Field> targets;
  TextSet<std::string_view> seen;
  for (const Field target : entry["targetJobs"].items()) {
    if (seen.insert(target["name"].text()).second) targets.push_back(target["name"]);
  }
  return targets;
}

}  // namespace

std::vector<JobPatch> ReadJobPatches(const Field& spec) {
  std::vector<JobPatch> patches;
  for (const Field entry : spec[kSpecOverrides].items()) {
    patches.push_back({.targets = ReadOverrideTargets(entry), .pod_spec = entry});
  }
  for (const Field entry : spec[kTemplateOverrides].items()) {
    patches.push_back(
        {.targets = ReadOverrideTargets(entry), .pod_metadata = entry["metadata"], .pod_spec = entry["spec"]});
  }
  for (const Field entry : spec[kRuntimePatches].items()) {
    for (const Field job : PatchedJobSet(entry)["spec"]["replicatedJobs"].items()) {
      const Field pod = job["template"]["spec"]["template"];
      patches.push_back({.targets = {job["name"]},
                         .job_metadata = job["template"]["metadata"],
                         .pod_metadata = pod["metadata"],
                         .pod_spec = pod["spec"]});
    }
  }
  return patches;
}

}  // namespace jobgate
