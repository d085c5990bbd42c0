#include "kinds/ray/ray.h"

#include <memory>

#include "kinds/ray/pods.h"

namespace jobgate {
namespace ray {
namespace {

constexpr ResourceType kClusterType{"ray.io", "v1", "RayCluster", "rayclusters"};
constexpr ResourceType kJobType{"ray.io", "v1", "RayJob", "rayjobs"};
constexpr ResourceType kServiceType{"ray.io", "v1", "RayService", "rayservices"};

KindInfo InfoOf(Holder holder) {
  const ResourceType type = holder == Holder::kJob       ? kJobType
                            : holder == Holder::kCluster ? kClusterType
                                                         : kServiceType;
  KindInfo info{.group = type.group,
                .version = type.version,
                .kind = type.kind,
                .plural = type.plural,
                .schema_file = "ray.yaml",
                .schema = type.kind,
                .controller = {"kuberay",
                               {"system:serviceaccount:default:kuberay-operator",
                                "system:serviceaccount:kuberay:kuberay-operator",
                                "system:serviceaccount:kuberay-system:kuberay-operator",
                                "system:serviceaccount:ray-system:kuberay-operator"}},
                .other_versions = {"v1alpha1"}};
  switch (holder) {
    case Holder::kCluster:
      info.telling_field = "headGroupSpec";
      info.children = {{kPodType}};
      info.pod_label = "ray.io/cluster";
      break;
    case Holder::kJob:
      info.telling_field = "rayClusterSpec";
      info.children = {{kClusterType}, {kBatchJobType}};
      break;
    case Holder::kService:
      info.telling_field = "rayClusterConfig";
      info.children = {{kClusterType}};
      break;
  }
  return info;
}

RuleList RulesOf(Holder holder) {
  const bool is_job = holder == Holder::kJob;
  return WithPodRules({RequiredPodRules(), is_job ? JobRules() : RuleTable(), is_job ? DeletionRules() : RuleTable(),
                       holder == Holder::kService ? ServiceRules() : RuleTable(), ObjectRules(), GroupRules(),
                       OptionRules(), PortRules()});
}

class RayKind : public Kind {
 public:
  explicit RayKind(Holder holder) : Kind(InfoOf(holder), RulesOf(holder)), holder_(holder) {}

  // It sets no Workload::ttl: a RayJob's is how long its cluster keeps its GPUs, which no policy means to default.
  Workload Read(const Field& root, std::string_view namespace_name, const Context& context) const override {
    Workload job(root, namespace_name, context);
    auto view = std::make_shared<const View>(holder_, root);
    ReadRoles(*view, job);
    job.suspend = view->spec["suspend"];
    if (holder_ == Holder::kJob) job.deadlines = {view->spec["activeDeadlineSeconds"]};
    if (holder_ == Holder::kJob && context.has_cluster() && view->annotations[kDeadlineAnnotation] &&
        !lifecycle()->ManagedElsewhere(job))
      ReadDeadlineAnnotation(job);
    // Kueue suspends a RayService's cluster, and so does a mark: older CRDs have no other field.
    if (holder_ == Holder::kService && !job.suspend.is_true()) job.suspend = view->cluster["suspend"];
    job.choices.priority_classes = {job.labels["ray.io/priority-class-name"]};
    job.gang_queue = job.labels["volcano.sh/queue-name"];
    if (job.gang_queue) job.queue = job.gang_queue;
    kViewSlot.Fill(job, std::move(view));
    return job;
  }

  void WritePlatformDefaults(const Workload& job, const PlatformDefaults& given, Edits& edits) const override {
    const View& view = ViewOf(job);
    PlatformDefaults defaults = KeepDeadlineFromOperator(job, given, edits);
    // A default must not be what gets a job refused.
    if (given.MayMean("Kueue") && KueueWouldRefuse(view)) defaults.queue.clear();
    WriteJobDefaults(job, defaults, edits);
    // The roles hold the operator's sidecars, so these are made from the templates as they are written.
    for (const Group& group : view.BuiltGroups()) {
      // A mount of ours would stop KubeRay from adding its own volume, which other containers may mount.
      defaults.shared_memory = given.shared_memory && !GetsSharedMemory(group);
      WritePodDefaults(job, Role("", group.field, group.pod), defaults, edits);
    }
    defaults.shared_memory = false;
    const Field submitter = view.spec["submitterPodTemplate"];
    if (view.mode == kJobMode) WritePodDefaults(job, Role("", submitter, submitter), defaults, edits);
  }

  // A RayJob is submitted only once every pod of its cluster runs. After that, as any other cluster, it works with
  // its head alone.
  StartPlan Plan(const Workload& job) const override {
    StartPlan plan(job);
    std::vector<int64_t>& counts = plan.stages.front().counts;
    const bool awaits_all = holder_ == Holder::kJob && job.root["status"]["jobStatus"].text() != "RUNNING";
    if (!awaits_all && !counts.empty()) std::fill(counts.begin() + 1, counts.end(), 0);
    return plan;
  }

  const Lifecycle* lifecycle() const override { return &LifecycleOf(holder_); }

 private:
  Holder holder_;
};

}  // namespace
}  // namespace ray

std::vector<const Kind*> RayKinds() {
  static const ray::RayKind kJob(ray::Holder::kJob);
  static const ray::RayKind kCluster(ray::Holder::kCluster);
  static const ray::RayKind kService(ray::Holder::kService);
  return {&kJob, &kCluster, &kService};
}

}  // namespace jobgate
