// What KubeRay and Kueue ask of a RayJob, RayCluster or RayService as a whole.
#include <algorithm>

#include "kinds/ray/ray.h"
#include "validate/checks.h"

namespace jobgate::ray {
namespace {

constexpr std::string_view kManagers[] = {"ray.io/kuberay-operator", kMultiKueue};
constexpr size_t kMostQueuedGroups = 17;

void CheckRayName(const Workload& job, Findings& out) {
  if (job.name.empty()) return;
  const size_t limit = ViewOf(job).holder == Holder::kCluster ? 53 : 47;
  if (job.name.size() > limit) {
    const auto excess = static_cast<int64_t>(job.name.size() - limit);
    out.Error(job.name_field,
              fmt::format("the name has {} characters{}, and KubeRay takes {}", job.name.size(),
                          job.name == job.name_field.text() ? "" : " with its random ending", limit),
              "shorten it by " + Count(excess, "character"))
        .magnitude = static_cast<double>(excess);
  } else if (const auto fault = FindNameFault(job.name, NameFormat::kServiceName)) {
    out.Error(job.name_field, fmt::format("the name {} {}", Show(job.name_field), fault->problem), fault->fix);
  }
}

void CheckManager(const Workload& job, Findings& out) {
  const View& view = ViewOf(job);
  CheckOneOfIfWritten(view.spec["managedBy"], kManagers, out);
  CheckOneOfIfWritten(view.cluster["managedBy"], kManagers, out);
}

void CheckFrozenFields(const Workload& job, const Workload& before, Findings& out) {
  const View& now = ViewOf(job);
  const View& old = ViewOf(before);
  // The CRD passes a field that either side lacks.
  const auto frozen = [&](const Field& field, const Field& earlier) {
    if (field && earlier) CheckUnchanged(field, earlier, out);
  };
  frozen(now.spec["managedBy"], old.spec["managedBy"]);
  if (!old.spec["managedBy"]) CheckNotHandedOver(LifecycleOf(now.holder), job, before, now.spec["managedBy"], out);
  frozen(now.cluster["managedBy"], old.cluster["managedBy"]);
  frozen(now.cluster["gcsFaultToleranceOptions"]["backend"], old.cluster["gcsFaultToleranceOptions"]["backend"]);
}

struct Objection {
  Field field;
  std::string message;
  std::string_view fix;
};

std::vector<Objection> KueueObjections(const View& view) {
  std::vector<Objection> objections;
  if (view.selects_cluster) {
    if (view.cluster)
      objections.push_back({view.spec["clusterSelector"],
                            "Kueue takes no RayJob that both describes a cluster and selects one",
                            "remove clusterSelector or rayClusterSpec"});
    return objections;
  }
  const Field shutdown = view.spec["shutdownAfterJobFinishes"];
  if (view.holder == Holder::kJob && !shutdown.is_true()) {
    objections.push_back(
        {shutdown, "Kueue takes no RayJob whose cluster would outlive it", "set shutdownAfterJobFinishes: true"});
  }
  if (view.autoscales && view.annotations[kKueueElasticAnnotation].text() != "true") {
    objections.push_back({view.cluster["enableInTreeAutoscaling"],
                          "Kueue takes no autoscaling cluster unless it is elastic",
                          "turn autoscaling off, or add the annotation kueue.x-k8s.io/elastic-job: \"true\""});
  }
  if (const Field groups = view.cluster["workerGroupSpecs"]; groups.size() > kMostQueuedGroups) {
    objections.push_back(
        {groups, fmt::format("there are {} worker groups, and Kueue takes {}", groups.size(), kMostQueuedGroups),
         "merge the groups whose pods are alike"});
  }
  if (const Field named_head = view.cluster["workerGroupSpecs"].find("groupName", "head")) {
    objections.push_back({named_head["groupName"], "Kueue keeps the name \"head\" for the head group",
                          "give this worker group another name"});
  }
  return objections;
}

void CheckForKueue(const Workload& job, Findings& out) {
  if (job.labels[kKueueQueueLabel].text().empty() || out.Broken(ViewOf(job).spec)) return;
  for (Objection& objection : KueueObjections(ViewOf(job))) {
    out.Error(objection.field, std::move(objection.message), std::string(objection.fix));
  }
}

constexpr Rule kRayObjectRules[] = {
    {{.id = "ray/name",
      .why = "KubeRay builds nothing for a name that starts with a digit, has a dot, or passes 47 characters (53 for a "
             "RayCluster).",
      .example = "{kind: RayCluster, metadata: {name: 7b-tuning}, spec: {headGroupSpec: {template: ...}}}",
      .fix = "Start the name with a letter, and keep it short."},
     {CheckRayName}},
    {{.id = "ray/managed-by",
      .why = "The CRD knows two controllers: KubeRay itself, and MultiKueue.",
      .example = "{kind: RayCluster, spec: {managedBy: example.com/ours, headGroupSpec: {template: ...}}}",
      .fix = "Remove managedBy."},
     {CheckManager}},
    {{.id = "ray/immutable",
      .why = "Once they are set, managedBy and the backend for fault tolerance cannot take another value. No RayJob "
             "that has started can be handed to another manager.",
      .example = R"({kind: RayCluster, spec: {managedBy: ray.io/kuberay-operator, headGroupSpec: {template: ...}}}
---
{kind: RayCluster, spec: {managedBy: kueue.x-k8s.io/multikueue, headGroupSpec: {template: ...}}})",
      .fix = "Restore the value, or delete the object and create it again."},
     {.on_update = CheckFrozenFields}},
    {{.id = "ray/kueue",
      .why = "Kueue refuses a queued RayJob that keeps its cluster, autoscaling that is not declared elastic, more "
             "than 17 worker groups, and one that is named head.",
      .example = R"(kind: RayJob
metadata:
  labels: {kueue.x-k8s.io/queue-name: research}
spec:
  entrypoint: python train.py
  rayClusterSpec: {headGroupSpec: {template: ...}})",
      .fix = "Set shutdownAfterJobFinishes, and give each group a fixed size."},
     {CheckForKueue}},
};

}  // namespace

bool KueueWouldRefuse(const View& view) { return !KueueObjections(view).empty(); }

RuleTable ObjectRules() { return kRayObjectRules; }

}  // namespace jobgate::ray
