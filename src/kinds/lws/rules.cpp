#include <algorithm>
#include <limits>
#include <string>

#include "kinds/lws/lws.h"
#include "validate/checks.h"
#include "validate/pod/pod_rules.h"

namespace jobgate::lws {
namespace {

constexpr std::string_view kRetentionPolicies[] = {"Retain", "Delete"};
constexpr std::string_view kSubgroupTopology = "leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology";

// Each pod has a label "<StatefulSet>-<hash>". The hash has 10 characters three times in four, and hardly ever under 8.
constexpr int64_t kLongestHash = 10;
constexpr int64_t kShortestHash = 8;

void CheckSetName(const Workload& job, Findings& out) {
  if (job.name.empty()) return;
  const GroupSizes sizes(job.root);
  const size_t suffix = sizes.size > 1 ? 1 + std::to_string(std::max<int64_t>(sizes.groups - 1, 0)).size() : 0;
  const int64_t safe = static_cast<int64_t>(kMaxLabelLength - suffix) - 1 - kLongestHash;
  const int64_t excess = std::ssize(job.name) - safe;
  const std::string fix = fmt::format("shorten the name by {}", Count(excess, "character"));
  if (excess > kLongestHash - kShortestHash) {
    out.Error(job.name_field,
              fmt::format("the name has {} characters, and its pods' revision label has room for {}", job.name.size(),
                          safe),
              fix)
        .magnitude = static_cast<double>(excess);
  } else if (const auto fault = FindNameFault(job.name, NameFormat::kServiceName)) {
    out.Error(job.name_field,
              fmt::format("the name {} is also a Service's, and {}", Show(job.name_field), fault->problem), fault->fix);
  } else if (excess > 0) {
    out.Warn(job.name_field,
             fmt::format("with {} characters, the name fits its pods' revision label only if the hash there is short, "
                         "and most are not",
                         job.name.size()),
             fix);
  }
}

void CheckSetSize(const Workload& job, Findings& out) {
  const GroupSizes sizes(job.root);
  if (!CheckAtLeast(sizes.group["size"], 1, out) || sizes.groups * sizes.size <= std::numeric_limits<int32_t>::max())
    return;
  out.Error(sizes.spec["replicas"],
            fmt::format("{} groups of {} are more pods than can be counted", sizes.groups, sizes.size),
            "use fewer or smaller groups");
}

void CheckRolloutNumbers(const Workload& job, Findings& out) {
  const GroupSizes sizes(job.root);
  CheckAtLeast(sizes.rollout["partition"], 0, out);
  for (const char* key : {"maxUnavailable", "maxSurge"}) {
    const Field field = sizes.rollout[key];
    if (!field.is_string()) {
      CheckAtLeast(field, 0, out);
    } else if (Percentage(field).value_or(101) > 100) {
      out.Error(field, fmt::format("{} is not a percentage up to 100", Show(field)),
                "write a number of groups without quotes, or a share such as 25%");
    }
  }
}

void ReportStandstill(const GroupSizes& sizes, Severity severity, Findings& out) {
  if (sizes.groups <= 0 || sizes.unavailable != 0 || sizes.surge != 0) return;
  out.Add(severity, sizes.rollout["maxUnavailable"].origin(),
          fmt::format(
              "with {}, both maxUnavailable and maxSurge come to 0, and the operator refuses any edit of such a set",
              Count(sizes.groups, "group")),
          "set maxUnavailable or maxSurge to 1");
}

void CheckRolloutMoves(const Workload& job, Findings& out) {
  ReportStandstill(GroupSizes(job.root), Severity::kError, out);
}

// /scale goes around the operator's webhook, and a set must always be able to shrink.
void CheckRolloutStillMoves(const Workload& job, const Workload& before, Findings& out) {
  const GroupSizes sizes(job.root);
  const bool only_scaled = sizes.rollout == GroupSizes(before.root).rollout;
  ReportStandstill(sizes, only_scaled ? Severity::kWarning : Severity::kError, out);
}

void CheckSubgroups(const Workload& job, Findings& out) {
  const GroupSizes sizes(job.root);
  const Field policy = sizes.group["subGroupPolicy"];
  if (!policy) {
    if (const Field topology = job.root["metadata"]["annotations"][kSubgroupTopology]) {
      out.Error(topology, "this annotation places subgroups, and the set has none",
                "add a subGroupPolicy, or remove the annotation");
    }
    return;
  }
  // Later releases can list the subgroups instead.
  if (policy["subGroupPlacement"] || sizes.size < 1 || out.Broken(sizes.group["size"]) || out.Broken(policy)) return;
  const Field field = policy["subGroupSize"];
  const int64_t each = field.integer().value_or(0);
  if (each < 1 || each > sizes.size) {
    out.Error(field, fmt::format("a group of {} cannot have subgroups of {}", Count(sizes.size, "pod"), Show(field)),
              fmt::format("set subGroupSize between 1 and {}", sizes.size));
    return;
  }
  const bool without_leader = policy["subGroupPolicyType"].text() == "LeaderExcluded";
  if ((sizes.size - 1) % each == 0 || (!without_leader && sizes.size % each == 0)) return;
  out.Error(field,
            without_leader ? fmt::format("the {} workers do not divide into subgroups of {}", sizes.size - 1, each)
                           : fmt::format("neither {} pods nor {} workers divide into subgroups of {}", sizes.size,
                                         sizes.size - 1, each),
            "change size or subGroupSize");
}

void CheckSubgroupsStay(const Workload& job, const Workload& before, Findings& out) {
  const Field now = GroupSizes(job.root).group["subGroupPolicy"];
  const Field old = GroupSizes(before.root).group["subGroupPolicy"];
  if (now.exists() == old.exists() && now["subGroupSize"] == old["subGroupSize"]) return;
  out.Error(now && old ? now["subGroupSize"] : now, "subgroups cannot be added, removed or resized",
            "restore them, or delete the set and create it again");
}

void CheckStatefulPods(const Role& role, Findings& out) {
  if (const Field restart = role.spec["restartPolicy"]; !Contains({"", "Always"}, restart.text())) {
    out.Error(restart,
              fmt::format("these pods belong to a StatefulSet, which takes no restart policy {}", Show(restart)),
              "remove restartPolicy from the pod");
  }
  if (const Field deadline = role.spec["activeDeadlineSeconds"]) {
    out.Error(deadline, "these pods belong to a StatefulSet, which takes no deadline", "remove activeDeadlineSeconds");
  }
}

void CheckClaimTemplates(const Workload& job, Findings& out) {
  const Field group = GroupSizes(job.root).group;
  for (const Field claim : group["volumeClaimTemplates"].items()) {
    CheckName(claim["metadata"]["name"], NameFormat::kDnsLabel, "the claim template's name", out);
    CheckClaimSpec(claim["spec"], out);
  }
  for (const char* key : {"whenDeleted", "whenScaled"}) {
    CheckOneOf(group["persistentVolumeClaimRetentionPolicy"][key], kRetentionPolicies, out);
  }
}

void WarnOfChangedClaims(const Workload& job, const Workload& before, Findings& out) {
  const Field now = GroupSizes(job.root).group["volumeClaimTemplates"];
  const std::optional<Field> changed = FindDifference(now, GroupSizes(before.root).group["volumeClaimTemplates"]);
  if (!changed) return;
  out.Warn(*changed, "a StatefulSet's claim templates cannot change, so the set will neither roll out nor scale",
           "restore them, or delete the set and create it again");
}

constexpr Rule kSetRules[] = {
    {{.id = "lws/name",
      .why = "The name becomes a Service's, and with a group's number and a hash it must fit a label of 63 characters. "
             "If it does not, every pod is refused.",
      .example = R"(kind: LeaderWorkerSet
metadata: {name: llama-405b-instruct-with-a-long-context-for-the-evaluation}
spec: {leaderWorkerTemplate: {size: 2, workerTemplate: ...}})",
      .fix = "Start with a letter, and keep to 50 characters."},
     {CheckSetName}},
    {{.id = "lws/size",
      .why = "size counts the leader too, so it is at least 1.",
      .example = "{kind: LeaderWorkerSet, spec: {leaderWorkerTemplate: {size: 0, workerTemplate: ...}}}",
      .fix = "Set size to the number of pods in one group."},
     {CheckSetSize}},
    {{.id = "lws/rollout",
      .why = "The operator refuses a rollout with a negative number, or a share above 100%.",
      .example = R"(kind: LeaderWorkerSet
spec:
  rolloutStrategy: {rollingUpdateConfiguration: {maxSurge: 200%}}
  leaderWorkerTemplate: {workerTemplate: ...})",
      .fix = "Write a number of groups, or a share up to 100%."},
     {CheckRolloutNumbers}},
    {{.id = "lws/rollout-standstill",
      .why = "A rollout must be able to stop a group or to add one. A share in maxUnavailable is rounded down.",
      .example = R"(kind: LeaderWorkerSet
spec:
  replicas: 2
  rolloutStrategy: {rollingUpdateConfiguration: {maxUnavailable: 25%}}
  leaderWorkerTemplate: {workerTemplate: ...})",
      .fix = "Set maxUnavailable or maxSurge to 1."},
     {.on_create = CheckRolloutMoves, .on_update = CheckRolloutStillMoves}},
    {{.id = "lws/subgroups",
      .why = "Subgroups must divide a group's pods, or its workers, evenly. They are fixed once the set exists.",
      .example = R"(kind: LeaderWorkerSet
spec:
  leaderWorkerTemplate: {size: 8, subGroupPolicy: {subGroupSize: 3}, workerTemplate: ...})",
      .fix = "Choose a subGroupSize that divides size, or size less one."},
     {.always = CheckSubgroups, .on_update = CheckSubgroupsStay}},
    {{.id = "lws/pod",
      .why = "The operator does not look at the pod templates, but its StatefulSets refuse a pod that can end. The set "
             "is then stored, and has no pods.",
      .example = R"(kind: LeaderWorkerSet
spec:
  leaderWorkerTemplate:
    workerTemplate:
      spec: {restartPolicy: Never, containers: [{name: main, image: "registry.example.com/serve:1.0"}]})",
      .fix = "Remove restartPolicy and activeDeadlineSeconds from the pod. For work that ends, use a JobSet."},
     {EachPod<CheckStatefulPods>}},
    {{.id = "lws/claims",
      .why = "Each pod waits for a claim made from each template. A StatefulSet takes no change to those templates.",
      .example = R"(kind: LeaderWorkerSet
spec:
  leaderWorkerTemplate:
    volumeClaimTemplates: [{metadata: {name: weights}, spec: {accessModes: [ReadWriteOnce]}}]
    workerTemplate: ...)",
      .fix = "Give each template a name, access modes and a size, and leave it unchanged."},
     {.always = CheckClaimTemplates, .on_update = WarnOfChangedClaims}},
};

}  // namespace

RuleTable Rules() { return kSetRules; }

}  // namespace jobgate::lws
