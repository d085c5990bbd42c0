#include "queues/kueue/kueue.h"

#include <algorithm>

#include "base/text.h"
#include "defaults/platform.h"
#include "kube/owner.h"
#include "kube/store/cluster_types.h"
#include "queues/kueue/pod_sets.h"
#include "queues/kueue/workload_index.h"

namespace jobgate::kueue {
namespace {

constexpr std::string_view kGroup = "kueue.x-k8s.io";
constexpr ResourceType kLocalQueueType{kGroup, "v1beta2", "LocalQueue", "localqueues"};
constexpr ResourceType kClusterQueueType{kGroup, "v1beta2", "ClusterQueue", "clusterqueues", false};

Document TrimAdmissionCheck(const Cell& object) { return KeepFields(object, {"spec.controllerName"}); }

Document TrimTopology(const Cell& object) { return KeepFields(object, {"spec.levels.nodeLabel"}); }

Document TrimPriorityClass(const Cell& object) { return KeepFields(object, {"value"}); }

Document TrimLocalQueue(const Cell& object) { return KeepFields(object, {"metadata.deletionTimestamp", "spec"}); }

Document TrimClusterQueue(const Cell& object) {
  return KeepFields(object, {"metadata.deletionTimestamp", "spec", "status.conditions.type", "status.conditions.status",
                             "status.conditions.reason", "status.conditions.message"});
}

Document TrimClusterQueueWithUse(const Cell& object) {
  return KeepFields(object, {"metadata.deletionTimestamp", "spec", "status.conditions.type", "status.conditions.status",
                             "status.conditions.reason", "status.conditions.message", "status.reservingWorkloads",
                             "status.pendingWorkloads", "status.flavorsReservation"});
}

Document TrimWorkload(const Cell& workload) {
  static const FieldSet kKept = {"metadata.uid",
                                 "metadata.creationTimestamp",
                                 "metadata.ownerReferences",
                                 "spec.queueName",
                                 "spec.active",
                                 "spec.priority",
                                 "spec.maximumExecutionTimeSeconds",
                                 "status.accumulatedPastExecutionTimeSeconds",
                                 "status.accumulatedPastExexcutionTimeSeconds",
                                 "status.conditions.type",
                                 "status.conditions.status",
                                 "status.conditions.reason",
                                 "status.conditions.message",
                                 "status.conditions.lastTransitionTime",
                                 "status.admissionChecks.name",
                                 "status.admissionChecks.state",
                                 "status.admissionChecks.message",
                                 "status.clusterName",
                                 "status.admission.clusterQueue",
                                 "status.admission.podSetAssignments.flavors",
                                 "status.admission.podSetAssignments.resourceUsage",
                                 "status.requeueState",
                                 "status.schedulingStats.evictions"};
  const Tree tree(workload);
  const Field boost = tree.root()["metadata"]["annotations"][kBoostAnnotation];
  if (!boost) return KeepFields(workload, kKept);
  // It matters only that there is one.
  Edits kept(KeepFields(workload, kKept));
  kept.Impose(boost.path(), "");
  return kept.result();
}

// What jobgate reads of these types is the same in the older version.
std::vector<StoredType> WithV1beta1(std::initializer_list<StoredType> newest) {
  std::vector<StoredType> types;
  for (const StoredType& type : newest) types.insert(types.end(), 2, type)[1].version = "v1beta1";
  return types;
}

constexpr RuleInfo kSkipsQueueRule{
    .id = "gate/skips-queue",
    .why =
        "A LeaderWorkerSet got its Kueue queue from a policy's defaults, and Kueue's mutator did not see that: it ran "
        "first, or does not manage the kind. The pods would start at once, with no quota.",
    .example = "kubectl apply -f leaderworkerset.yaml  # with no queue, where Kueue's mutator runs before jobgate's",
    .fix = "Put the label kueue.x-k8s.io/queue-name in the manifest, or have jobgate's mutator run before Kueue's."};

}  // namespace

System::System()
    : QueueSystem(
          {.name = "Kueue",
           .suspends_jobs = true,
           .controller = {"kueue", {"system:serviceaccount:kueue-system:kueue-controller-manager"}},
           .wrapper = {"appwrapper", {"system:serviceaccount:appwrapper-system:appwrapper-controller-manager"}},
           .queue_label = kKueueQueueLabel,
           .priority_label = kKueuePriorityLabel,
           .key_prefix = "kueue.x-k8s.io/",
           .annotations = {kKueueElasticAnnotation, kMinParallelismAnnotation, kPrebuiltKey, kRequiredTopology,
                           kPreferredTopology, kUnconstrainedTopology, kSliceTopology, kSliceSize, kSliceLayers,
                           kPodSetGroup},
           .queue_type = kLocalQueueType,
           .cluster_types = WithV1beta1(
               {{kLocalQueueType, TrimLocalQueue},
                {kClusterQueueType, TrimClusterQueue},
                {{kGroup, "v1beta2", "Topology", "topologies", false}, TrimTopology},
                {{kGroup, "v1beta2", "WorkloadPriorityClass", "workloadpriorityclasses", false}, TrimPriorityClass},
                {{kGroup, "v1beta2", "ResourceFlavor", "resourceflavors", false}, TrimToSpec},
                {{kGroup, "v1beta2", "Cohort", "cohorts", false}, TrimToSpec},
                {{kGroup, "v1beta2", "AdmissionCheck", "admissionchecks", false}, TrimAdmissionCheck}}),
           .usage_types = WithV1beta1({{kClusterQueueType, TrimClusterQueueWithUse}}),
           .group_types = WithV1beta1({{{kGroup, "v1beta2", "Workload", "workloads"}, TrimWorkload}}),
           .group_uid_label = "kueue.x-k8s.io/job-uid",
           .admitted_condition = "Admitted",
           .job_rules = JoinRuleTables({PodSetRules()}),
           .cluster_rules = ClusterRules(),
           .stuck_rules = StuckRules(),
           .gate_rule = &kSkipsQueueRule}) {}

// A kind that Kueue cannot suspend keeps its own field.
Field System::QueueField(const Workload& job) const {
  return job.suspend.nowhere() ? job.queue : job.labels[kKueueQueueLabel];
}

// A Workload may be made before its job, as on a MultiKueue worker. Kueue fails such a job if its containers or
// tolerations differ from the Workload's.
bool System::FreezesPods(const Workload& job) const { return PrebuiltWorkloadOf(job).exists(); }

bool System::IsMeantBy(const PlatformDefaults& defaults, const Workload& job) const {
  if (defaults.labels.contains(std::string(kKueueQueueLabel))) return true;
  if (defaults.queue.empty()) return false;
  if (defaults.queue_system != nullptr) return defaults.queue_system == this;
  // A plain `queue` may be meant for another system, in a cluster where nothing would resume the job.
  return IsServed(kLocalQueueType, job, job.labels[kKueueQueueLabel].text()) ||
         job.root["spec"]["runtimePatches"].find("manager", kKueueManager);
}

void System::Hold(const Workload& job, Edits& edits) const {
  // Kueue would never resume a job whose owner it manages, and only it knows which owners those are.
  if (!job.suspend.nowhere() && job.labels[kKueueQueueLabel] && !OwnerOf(job.root)) edits.Set(job.suspend.path(), true);
}

// Kueue holds back the pods of a kind that cannot be suspended by an annotation, which its mutator puts on their
// template.
bool System::LacksGate(const ResourceType& type, const Workload& job) const {
  const bool is_gated_so =
      type.group == "apps" ? Contains({"Deployment", "StatefulSet"}, type.kind) : IsLeaderWorkerSet(job);
  if (!is_gated_so || !job.labels[kKueueQueueLabel]) return false;
  return std::ranges::any_of(job.roles, [](const Role& role) {
    return role.pod && !role.pod["metadata"]["annotations"]["kueue.x-k8s.io/pod-suspending-parent"];
  });
}

}  // namespace jobgate::kueue
