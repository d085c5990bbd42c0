#include "kinds/lws/lws.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "job/kind/conditions.h"

namespace jobgate {
namespace lws {
namespace {

constexpr ResourceType kStatefulSetType{"apps", "v1", "StatefulSet", "statefulsets"};

// A set serves until it is deleted. It has no finished state, and nothing that would hold it.
class SetLifecycle : public Lifecycle {
 public:
  JobState ReadState(const Workload& job) const override {
    if (!OperatorHasReported(job)) return {};
    const int64_t groups = GroupSizes(job.root).groups;
    if (groups == 0) return {State::kSuspended, "ScaledToZero"};
    const int64_t ready = job.root["status"]["readyReplicas"].integer().value_or(0);
    const char* reason = TrueCondition(job.root, "UpdateInProgress") ? "UpdateInProgress"
                         : TrueCondition(job.root, "Available")      ? "Available"
                                                                     : "Progressing";
    return {ready > 0 ? State::kRunning : State::kPending, reason,
            fmt::format("{} of {} groups are ready", ready, groups)};
  }

  bool OperatorHasReported(const Workload& job) const override {
    return job.root["status"]["conditions"].size() > 0 || job.root["status"]["hpaPodSelector"];
  }
};

void AddRole(const GroupSizes& sizes, const char* name, const Field& pod, int64_t pods_in_group, Workload& job) {
  Role& role = job.roles.emplace_back(name, pod, pod);
  role.replicas = std::max<int64_t>(sizes.groups, 0) * pods_in_group;
  role.replicas_field = sizes.groups > 1 || pods_in_group == 1 ? sizes.spec["replicas"] : sizes.group["size"];
  if (sizes.peak_groups() > sizes.groups) {
    role.max_replicas = sizes.peak_groups() * pods_in_group;
    role.max_replicas_field = role.replicas_field;
  }
  role.added = StatefulSetAdditions(sizes.group["volumeClaimTemplates"], role);
  role.wiring.groups = std::max<int64_t>(sizes.groups, 1);
}

class LeaderWorkerSet : public Kind {
 public:
  LeaderWorkerSet()
      : Kind({.group = "leaderworkerset.x-k8s.io",
              .version = "v1",
              .kind = "LeaderWorkerSet",
              .plural = "leaderworkersets",
              .schema_file = "lws.yaml",
              .schema = "LeaderWorkerSet",
              .schema_options = {.fractional_quantities = true},
              .aliases = {"lws"},
              .telling_field = "leaderWorkerTemplate",
              .scale_path = ".spec.replicas",
              .controller = {"lws", {"system:serviceaccount:lws-system:lws-controller-manager"}},
              .children = {{kStatefulSetType}},
              .pod_label = "leaderworkerset.sigs.k8s.io/name",
              .is_patched = false},
             WithPodRules({RequiredPodRules(), Rules()})) {}

  Workload Read(const Field& root, std::string_view namespace_name, const Context& context) const override {
    Workload job(root, namespace_name, context);
    const GroupSizes sizes(root);
    const Field leader = sizes.group["leaderTemplate"];
    const Field worker = sizes.group["workerTemplate"];
    if (!leader) {
      AddRole(sizes, "worker", worker, std::max<int64_t>(sizes.size, 1), job);
      return job;
    }
    AddRole(sizes, "leader", leader, 1, job);
    // In a group of one the worker's template is never used.
    if (sizes.size > 1) AddRole(sizes, "worker", worker, sizes.size - 1, job);
    return job;
  }

  std::optional<std::string> Scale(const Workload& /*job*/, int64_t replicas, Edits& edits) const override {
    edits.Set({"spec", "replicas"}, replicas);
    return std::nullopt;
  }

  // Each group serves by itself.
  StartPlan Plan(const Workload& job) const override {
    StartPlan plan(job);
    for (int64_t& count : plan.stages.front().counts) count /= std::max<int64_t>(GroupSizes(job.root).groups, 1);
    if (const Field key = job.root["metadata"]["annotations"]["leaderworkerset.sigs.k8s.io/exclusive-topology"]) {
      plan.exclusive.push_back({key, {0}});
      if (job.roles.size() > 1) plan.exclusive.back().roles.push_back(1);
    }
    return plan;
  }

  const Lifecycle* lifecycle() const override { return &lifecycle_; }

 private:
  SetLifecycle lifecycle_;
};

}  // namespace
}  // namespace lws

const Kind& LeaderWorkerSetKind() {
  static const lws::LeaderWorkerSet kKind;
  return kKind;
}

}  // namespace jobgate
