#include "kinds/workloads/workloads.h"

#include <algorithm>
#include <string>
#include <utility>

#include "base/text.h"
#include "job/kind/selection.h"
#include "kinds/workloads/held_rollout.h"

namespace jobgate {
namespace workloads {
namespace {

constexpr ResourceType kDeploymentType{"apps", "v1", "Deployment", "deployments"};
constexpr ResourceType kStatefulSetType{"apps", "v1", "StatefulSet", "statefulsets"};
constexpr ResourceType kDaemonSetType{"apps", "v1", "DaemonSet", "daemonsets"};
constexpr ResourceType kReplicaSetType{"apps", "v1", "ReplicaSet", "replicasets"};
constexpr ResourceType kReplicationControllerType{"", "v1", "ReplicationController", "replicationcontrollers"};

KindInfo InfoOf(const ResourceType& type, std::string_view alias, const Path& pod) {
  return {.group = type.group,
          .version = type.version,
          .kind = type.kind,
          .plural = type.plural,
          .schema_file = "workloads.yaml",
          .schema = type.kind,
          .schema_options = {.enforced_by_crd = false},
          .is_training = false,
          .aliases = {alias},
          .has_common_name = true,
          .selector = WorkloadSelectorFor(pod),
          .is_patched = false};
}

// `account` is the controller's own. Without --use-service-account-credentials it runs as the controller manager.
KindInfo InfoOfSet(const ResourceType& type, std::string_view alias, std::string_view account,
                   const ResourceType& child) {
  KindInfo info = InfoOf(type, alias, {"spec", "template"});
  info.controller = {account.substr(account.rfind(':') + 1), {account, kControllerManagerUser}};
  info.children = {{child}};
  if (type != kDaemonSetType) info.scale_path = ".spec.replicas";
  if (const std::string_view held = HeldRolloutSelector(type.kind); !held.empty())
    info.selector += fmt::format(" ||\n{}", held);
  return info;
}

// Nothing says that the pods are one run, or that they are all of one.
Role& AddRole(const Field& holder, const Field& pod, Workload& job) {
  Role& role = job.roles.emplace_back("pod", holder, pod);
  role.wiring = {.sized_later = true, .needs_cluster_dns = false};
  return role;
}

class BarePod : public Kind {
 public:
  BarePod() : Kind(Info(), WithPodRules({RequiredPodRules()})) {}

  Workload Read(const Field& root, std::string_view namespace_name, const Context& context) const override {
    Workload job(root, namespace_name, context);
    AddRole(root["spec"], root, job);
    job.deadlines = {root["spec"]["activeDeadlineSeconds"]};
    return job;
  }

  const Lifecycle* lifecycle() const override { return &PodLifecycle(); }

 private:
  static KindInfo Info() {
    KindInfo info = InfoOf(kPodType, "po", {});
    info.has_resize = true;
    info.selector += " ||\n" + EphemeralSelector();
    return info;
  }
};

// Keeps copies of one template running. A DaemonSet counts as one pod, since the nodes decide how many it has.
class PodSet : public Kind {
 public:
  explicit PodSet(KindInfo info) : Kind(std::move(info), WithPodRules({RequiredPodRules(), TemplateRules()})) {}

  Workload Read(const Field& root, std::string_view namespace_name, const Context& context) const override {
    Workload job(root, namespace_name, context);
    const Field spec = root["spec"];
    Role& role = AddRole(spec, spec["template"], job);
    if (has_replicas()) {
      role.name = "replica";
      role.replicas_field = spec["replicas"];
      role.replicas = ReadCount(role.replicas_field).value_or(1);
    }
    if (info().kind == kStatefulSetType.kind) role.added = StatefulSetAdditions(spec["volumeClaimTemplates"], role);
    return job;
  }

  std::optional<std::string> Scale(const Workload& job, int64_t replicas, Edits& edits) const override {
    if (!has_replicas()) return Kind::Scale(job, replicas, edits);
    edits.Set({"spec", "replicas"}, replicas);
    return std::nullopt;
  }

  StartPlan Plan(const Workload& job) const override { return StartPlan::OnePodAtATime(job); }
  const Lifecycle* lifecycle() const override { return has_replicas() ? &ReplicaLifecycle() : &DaemonLifecycle(); }

 private:
  bool has_replicas() const { return !info().scale_path.empty(); }
};

}  // namespace
}  // namespace workloads

std::vector<const Kind*> WorkloadKinds() {
  using workloads::InfoOfSet;
  using workloads::PodSet;
  static const PodSet kDeployment(InfoOfSet(workloads::kDeploymentType, "deploy",
                                            "system:serviceaccount:kube-system:deployment-controller",
                                            workloads::kReplicaSetType));
  static const PodSet kStatefulSet(InfoOfSet(workloads::kStatefulSetType, "sts",
                                             "system:serviceaccount:kube-system:statefulset-controller", kPodType));
  static const PodSet kDaemonSet(
      InfoOfSet(workloads::kDaemonSetType, "ds", "system:serviceaccount:kube-system:daemon-set-controller", kPodType));
  static const PodSet kReplicaSet(
      InfoOfSet(workloads::kReplicaSetType, "rs", "system:serviceaccount:kube-system:replicaset-controller", kPodType));
  static const PodSet kReplicationController(InfoOfSet(workloads::kReplicationControllerType, "rc",
                                                       "system:serviceaccount:kube-system:replication-controller",
                                                       kPodType));
  static const workloads::BarePod kPod;
  return {&kDeployment, &kStatefulSet, &kDaemonSet, &kReplicaSet, &kReplicationController, &kPod};
}

}  // namespace jobgate
