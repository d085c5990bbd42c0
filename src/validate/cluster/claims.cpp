#include <algorithm>
#include <map>

#include "base/text.h"
#include "job/plan/node_index.h"
#include "job/pod_sources.h"
#include "kube/store/cluster_types.h"
#include "validate/cluster/checks.h"
#include "validate/cluster/placement/volumes.h"

namespace jobgate::fit {
namespace {

struct ClaimUse {
  Field name;
  std::vector<bool> roles;  // Which of the job's roles mount it.
};

std::map<std::string_view, ClaimUse> ClaimsOf(const PlannedJob& at) {
  constexpr size_t kMostClaims = 100;
  std::map<std::string_view, ClaimUse> claims;
  const auto add = [&](const Field& name, const Pod& pod) {
    if (name.text().empty() || (claims.size() == kMostClaims && !claims.contains(name.text()))) return;
    ClaimUse& use = claims.try_emplace(name.text(), ClaimUse{name}).first->second;
    use.roles.resize(at.job.roles.size());
    use.roles[pod.index] = true;
  };
  for (const Pod& pod : at.pods) {
    for (const PodSources::Volume& each : SourcesOf(*pod.role).VolumesOf("persistentVolumeClaim"))
      add(each.source()["claimName"], pod);
    for (size_t i = 0; i < std::min(at.plan.claims.size(), kMostClaims); ++i) add(at.plan.claims[i], pod);
  }
  for (const std::string& made : at.plan.made_claims) claims.erase(made);
  return claims;
}

bool HasAccessMode(const Field& claim, std::string_view mode) {
  bool has = false;
  for (const char* part : {"spec", "status"}) {
    for (const Field item : claim[part]["accessModes"].items()) has = has || item.text() == mode;
  }
  return has;
}

// Whether the pods may have been made to share a node, or have no other.
bool MayShareOneNode(const PlannedJob& at, const ClaimUse& use) {
  const auto is_steered = [&use](const Pod& pod) {
    const Field spec = pod.role->spec;
    return use.roles[pod.index] && (spec["nodeName"] || spec["nodeSelector"][kHostnameLabel] ||
                                    spec["affinity"]["podAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]);
  };
  return std::ranges::any_of(at.pods, is_steered) || NodeIndex::Of(at.cluster.context())->size() == 1;
}

void CheckAccessMode(const PlannedJob& at, const ClaimUse& use, const Field& claim, Findings& out) {
  if (HasAccessMode(claim, "ReadWriteMany") || HasAccessMode(claim, "ReadOnlyMany")) return;
  int64_t pods = 0;
  for (const Stage& stage : at.plan.stages) {
    const Demand demand(at.pods, stage, [&use](const Pod& pod) { return Quantity(use.roles[pod.index] ? 1 : 0); });
    pods = std::max(pods, demand.total().units());
  }
  if (pods < 2) return;
  const std::string fix = "use a ReadWriteMany claim, or give each pod an ephemeral volume of its own";
  if (HasAccessMode(claim, "ReadWriteOncePod")) {
    out.AddExcess(true, use.name,
                  fmt::format("{} pods mount the claim {} at once, and it is ReadWriteOncePod", pods, Show(use.name)),
                  fix, std::string(use.name.text()), Quantity(pods));
  } else if (HasAccessMode(claim, "ReadWriteOnce") && !MayShareOneNode(at, use)) {
    out.Add(false, use.name,
            fmt::format("{} pods mount the claim {} at once, and a ReadWriteOnce disk attaches to one node only", pods,
                        Show(use.name)),
            fix);
  }
}

void CheckBoundVolume(PlannedJob& at, const ClaimUse& use, const Field& volume, Findings& out) {
  if (volume.text().empty() || !at.cluster.ClusterWide(kVolumes, volume.text()).absent) return;
  out.Add(false, use.name,
          fmt::format("the PersistentVolume {} of the claim {} does not exist", Show(volume), Show(use.name)),
          "have that volume created, or use another claim");
}

// Each pod gets a claim of its own for an ephemeral volume.
void CheckVolumeEach(const PlannedJob& at, const Pod& pod, const VolumeSupply& supply, Findings& out) {
  int64_t pods = 0;
  for (const Stage& stage : at.plan.stages) pods = std::max(pods, stage.counts[pod.index]);
  if (supply.may_provision || !supply.knows_volumes || pods <= std::ssize(supply.volumes)) return;
  out.Add(false, supply.class_name,
          fmt::format("{} pods each need an ephemeral volume at once, {}, and only {} "
                      "would suit",
                      pods,
                      supply.class_name ? fmt::format("the StorageClass {} makes none", Show(supply.class_name))
                                        : "there is no default StorageClass",
                      Count(std::ssize(supply.volumes), "free PersistentVolume")),
          "have more such volumes created, or use another class");
}

void CheckSupplies(PlannedJob& at, Findings& out) {
  constexpr size_t kMostChecked = 32;
  std::set<std::string> checked;
  std::set<std::string> told;
  for (const Pod& pod : at.pods) {
    for (const MountedClaim& claim : MountedClaims(at, pod)) {
      if (checked.size() == kMostChecked) return;
      if (!claim.spec) continue;
      const std::string class_name = claim.spec["storageClassName"].Dump();
      // The role with the most pods is the one that may run out of volumes.
      const int64_t replicas = claim.name.empty() ? pod.role->replicas : 0;
      if (!checked.insert(fmt::format("{} {} {}", claim.name, class_name, replicas)).second) continue;
      if (const VolumeSupply supply(at.cluster, claim); supply.is_empty()) {
        const Obstacle obstacle = supply.Describe(at.cluster, claim);
        if (told.insert(obstacle.message).second) out.Add(false, obstacle.field, obstacle.message, obstacle.fix);
      } else if (claim.name.empty()) {
        CheckVolumeEach(at, pod, supply, out);
      }
    }
  }
}

}  // namespace

void CheckClaims(PlannedJob& at, Findings& out) {
  CheckSupplies(at, out);
  for (const auto& [name, use] : ClaimsOf(at)) {
    const Found claim = at.cluster.Local(kVolumeClaims, name);
    if (claim.absent) {
      at.cluster.ReportMissing(use.name, "PersistentVolumeClaim", kVolumeClaims, true, "its pods cannot be scheduled",
                               out);
    } else if (claim.object["metadata"]["deletionTimestamp"]) {
      out.Add(false, use.name, fmt::format("the claim {} is being deleted, and no new pod may use it", Quote(name)),
              "create it again once it is gone, or use another");
    } else if (claim.object) {
      CheckAccessMode(at, use, claim.object, out);
      CheckBoundVolume(at, use, claim.object["spec"]["volumeName"], out);
    }
  }
}

}  // namespace jobgate::fit
