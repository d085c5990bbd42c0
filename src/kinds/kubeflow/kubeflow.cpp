#include "kinds/kubeflow/kubeflow.h"

#include <algorithm>
#include <deque>

#include "queues/volcano/names.h"

namespace jobgate {
namespace kubeflow {
namespace {

constexpr DetailSlot<const Framework*> kFrameworkSlot;

constexpr std::string_view kTensorFlowRoles[] = {"Chief", "Master", "Worker", "PS", "Evaluator"};
constexpr std::string_view kMasterAndWorker[] = {"Master", "Worker"};
constexpr std::string_view kWorkerOnly[] = {"Worker"};
constexpr std::string_view kMpiRoles[] = {"Launcher", "Worker"};

constexpr Framework kFrameworks[] = {
    {Id::kPyTorch, "PyTorchJob", "pytorchjobs", "pytorchReplicaSpecs", kMasterAndWorker, "pytorch", "pytorchjob-port",
     23456, "OnFailure"},
    {Id::kTensorFlow, "TFJob", "tfjobs", "tfReplicaSpecs", kTensorFlowRoles, "tensorflow", "tfjob-port", 2222, "Never"},
    {Id::kXGBoost, "XGBoostJob", "xgboostjobs", "xgbReplicaSpecs", kMasterAndWorker, "xgboost", "xgboostjob-port", 9999,
     "Never"},
    {Id::kPaddle, "PaddleJob", "paddlejobs", "paddleReplicaSpecs", kMasterAndWorker, "paddle", "master", 36543,
     "OnFailure"},
    {Id::kJax, "JAXJob", "jaxjobs", "jaxReplicaSpecs", kWorkerOnly, "jax", "jaxjob-port", 6666, "Never"},
    {Id::kMpiV1, "MPIJob", "mpijobs", "mpiReplicaSpecs", kMpiRoles, "", "", 0, "Never"},
    {Id::kMpiV2, "MPIJob", "mpijobs", "mpiReplicaSpecs", kMpiRoles, "", "", 0, "Never"},
};

PodAdditions AdditionsTo(const Framework& framework, std::string_view role, const Field& roles) {
  PodAdditions added{.sets_restart_policy = true};
  const bool launcher = role == "Launcher";
  if (framework.id == Id::kMpiV1) {
    added.volumes = {"mpi-job-config"};
    if (launcher) added.volumes.emplace_back("mpi-job-kubectl");
    if (launcher) added.init_containers = {"kubectl-delivery"};
  } else if (framework.id == Id::kMpiV2) {
    added.volumes = {"ssh-auth"};
    if (launcher) added.volumes.emplace_back("mpi-job-config");
    added.sets_hostname = true;
  } else if (framework.id == Id::kPyTorch && role == "Worker" && roles["Master"]) {
    added.init_containers = {"init-pytorch"};
  }
  return added;
}

// Appends the port that the operator would, unless its number is taken, which kubeflow/port reports.
void DefaultPort(const Framework& framework, const Role& role, Edits& edits) {
  const Field container = role.spec["containers"].find("name", framework.container);
  if (!container || container["ports"].find("name", framework.port_name)) return;
  for (const Field port : container["ports"].items()) {
    if (port["containerPort"].integer() == framework.port) return;
  }
  edits.Insert(container.path() / "ports", SIZE_MAX,
               {{"name", framework.port_name}, {"containerPort", framework.port}, {"protocol", "TCP"}});
}

// An operator that is set up for Volcano queues every job there, and nothing in the job need say so.
bool MayWaitInVolcano(const Workload& job) {
  return job.gang_queue || job.root["metadata"]["annotations"][volcano::kQueueAnnotation] ||
         NamesScheduler(job, volcano::kSchedulerName) ||
         volcano::FindQueue(*job.context, volcano::kDefaultQueue).object;
}

KindInfo InfoOf(const Framework& framework) {
  const bool v2 = framework.id == Id::kMpiV2;
  const bool scales = framework.id == Id::kPyTorch || framework.id == Id::kPaddle || framework.id == Id::kJax;
  KindInfo info{.group = "kubeflow.org",
                .version = v2 ? "v2beta1" : "v1",
                .kind = framework.kind,
                .plural = framework.plural,
                .schema_file = "kubeflow.yaml",
                .schema = !framework.is_mpi() ? framework.kind
                          : v2                ? "MPIJobV2"
                                              : "MPIJobV1",
                .telling_field = framework.roles_field,
                .scale_path = scales ? fmt::format(".spec.{}.Worker.replicas", framework.roles_field) : "",
                .controller = {"training-operator", {"system:serviceaccount:kubeflow:training-operator"}},
                .children = {{kPodType}},
                .pod_label = "training.kubeflow.org/job-name"};
  if (v2) {
    info.controller = {
        "mpi-operator",
        {"system:serviceaccount:mpi-operator:mpi-operator", "system:serviceaccount:kubeflow:mpi-operator"}};
    info.children.push_back({kBatchJobType});
  }
  return info;
}

class KubeflowJob : public Kind {
 public:
  explicit KubeflowJob(const Framework& framework)
      : Kind(InfoOf(framework),
             WithPodRules({RoleRules(), ChildRules(), RunPolicyRules(), ElasticRules(), WiringRules()})),
        framework_(framework) {}

  Workload Read(const Field& root, std::string_view namespace_name, const Context& context) const override {
    Workload job(root, namespace_name, context);
    kFrameworkSlot.Fill(job, &framework_);
    const Field run_policy = root["spec"]["runPolicy"];
    const Field scheduling = run_policy["schedulingPolicy"];
    if (scheduling["queue"] || !job.queue) job.queue = scheduling["queue"];
    job.gang_queue = scheduling["queue"];
    job.priority_class = scheduling["priorityClass"];
    job.ttl = run_policy["ttlSecondsAfterFinished"];
    job.deadlines = {run_policy["activeDeadlineSeconds"]};
    job.suspend = run_policy["suspend"];

    const Field roles = RoleMap(job);
    const Field elastic = root["spec"]["elasticPolicy"];
    job.roles.reserve(roles.size());
    for (const auto [name, field] : roles.members()) {
      // mpi-operator makes nothing for a role that it does not know.
      if (!field.is_object() || (framework_.id == Id::kMpiV2 && KnownRole(framework_, name).empty())) continue;
      Role& role = job.roles.emplace_back(std::string(name), field, field["template"]);
      role.replicas_field = field["replicas"];
      role.replicas = role.replicas_field.integer().value_or(framework_.is_mpi() && name == "Worker" ? 0 : 1);
      role.added = AdditionsTo(framework_, name, roles);
      if (name != "Worker") continue;
      role.max_replicas_field = elastic[elastic["maxReplicas"] ? "maxReplicas" : "minReplicas"];
      role.max_replicas = role.max_replicas_field.integer().value_or(0);
    }
    const bool is_mpi_v2 = framework_.id == Id::kMpiV2;
    job.waits_in_gang_queue = is_mpi_v2 && MayWaitInVolcano(job);
    const bool is_annotated = context.has_cluster() && root["metadata"]["annotations"][kDeadlineAnnotation];
    if ((is_mpi_v2 || is_annotated) && !lifecycle()->ManagedElsewhere(job)) ReadDeadlineAnnotation(job);
    ReadWiring(job);
    return job;
  }

  void WritePlatformDefaults(const Workload& job, const PlatformDefaults& defaults, Edits& edits) const override {
    Kind::WritePlatformDefaults(job, KeepDeadlineFromOperator(job, defaults, edits), edits);
  }

  void WriteDefaults(const Workload& job, Edits& edits) const override {
    for (const Role& role : job.roles) {
      // An MPI Worker's default of 0 is a mistake, and written out it would look like the author's choice.
      if (!role.replicas_field && role.replicas == 1 && !NeedsWrittenCount(framework_, role.name)) {
        edits.Default(role.replicas_field.path(), 1);
      }
      if (const Field policy = role.field["restartPolicy"]; !policy) {
        edits.Default(policy.path(), DefaultRestartPolicy(framework_, role.name));
      }
      if (!framework_.is_mpi()) DefaultPort(framework_, role, edits);
    }
  }

  std::optional<std::string> Scale(const Workload& job, int64_t replicas, Edits& edits) const override {
    const Field worker = RoleMap(job)["Worker"];
    if (!worker) return "the job has no Worker to scale; add that role to the job first";
    edits.Set(worker["replicas"].path(), replicas);
    return std::nullopt;
  }

  StartPlan Plan(const Workload& job) const override { return PlanStart(job); }

  const Lifecycle* lifecycle() const override { return &JobLifecycle(); }

 private:
  const Framework& framework_;
};

}  // namespace

const Framework& FrameworkOf(const Workload& job) { return *kFrameworkSlot.Of(job); }

Field RoleMap(const Workload& job) { return job.root["spec"][FrameworkOf(job).roles_field]; }

std::string_view KnownRole(const Framework& framework, std::string_view name) {
  for (const std::string_view role : framework.roles) {
    if (role == name || (framework.id == Id::kTensorFlow && Lower(role) == Lower(name))) return role;
  }
  return {};
}

const Role* FindRole(const Workload& job, std::string_view known_role) {
  const auto found = std::ranges::find_if(
      job.roles, [&](const Role& role) { return KnownRole(FrameworkOf(job), role.name) == known_role; });
  return found == job.roles.end() ? nullptr : &*found;
}

const Role* DecidingRole(const Workload& job) {
  for (const std::string_view name : FrameworkOf(job).roles) {
    if (const Role* role = FindRole(job, name)) return role;
    if (name == "Worker") break;
  }
  return nullptr;
}

std::string_view DefaultRestartPolicy(const Framework& framework, std::string_view role) {
  return framework.id == Id::kMpiV2 && role == "Launcher" ? "OnFailure" : framework.restart_policy;
}

bool NeedsWrittenCount(const Framework& framework, std::string_view role) {
  return role == "Master" && (framework.id == Id::kPyTorch || framework.id == Id::kXGBoost);
}

}  // namespace kubeflow

std::vector<const Kind*> KubeflowKinds() {
  static const std::deque<kubeflow::KubeflowJob> kJobs(std::begin(kubeflow::kFrameworks),
                                                       std::end(kubeflow::kFrameworks));
  std::vector<const Kind*> kinds;
  kinds.reserve(kJobs.size());
  for (const Kind& kind : kJobs) kinds.push_back(&kind);
  return kinds;
}

}  // namespace jobgate
