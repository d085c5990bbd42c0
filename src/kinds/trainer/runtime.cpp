#include "kinds/trainer/runtime.h"

#include <algorithm>

namespace jobgate {
namespace {

constexpr std::string_view kTorchEnv[] = {"PET_NNODES", "PET_NPROC_PER_NODE", "PET_NODE_RANK", "PET_MASTER_ADDR",
                                          "PET_MASTER_PORT"};
constexpr std::string_view kMpiEnv[] = {"OMPI_MCA_orte_default_hostfile", "OMPI_MCA_plm_rsh_args",
                                        "OMPI_MCA_orte_keep_fqdn_hostnames", "OMPI_MCA_orte_set_default_slots"};
constexpr std::string_view kMpi5Env[] = {"PRTE_MCA_prte_default_hostfile", "PRTE_MCA_plm_ssh_args",
                                         "PRTE_MCA_prte_keep_fqdn_hostnames", "PRTE_MCA_prte_set_default_slots"};
constexpr std::string_view kJaxEnv[] = {"JAX_NUM_PROCESSES", "JAX_PROCESS_ID", "JAX_COORDINATOR_ADDRESS"};
constexpr std::string_view kXgboostEnv[] = {"DMLC_TRACKER_URI", "DMLC_TRACKER_PORT", "DMLC_TASK_ID", "DMLC_NUM_WORKER"};

constexpr Framework kFrameworks[] = {
    {.name = "torch", .managed_env = kTorchEnv, .refuses_env = true, .has_leader = true},
    {.name = "mpi", .managed_env = kMpiEnv, .env_since_2_4 = kMpi5Env, .refuses_env = true},
    {.name = "jax", .managed_env = kJaxEnv, .has_leader = true},
    {.name = "xgboost", .managed_env = kXgboostEnv, .refuses_env = true, .has_leader = true},
    {.name = "flux", .has_leader = true},
};

}  // namespace

std::span<const Framework> Frameworks() { return kFrameworks; }

RuntimeView::RuntimeView(Holder held_by, const Field& runtime_spec, TrainerRelease for_release)
    : JobSetView(held_by, runtime_spec["template"]),
      ml_policy(runtime_spec["mlPolicy"]),
      gang_policy(runtime_spec["podGroupPolicy"]),
      scheduling(runtime_spec["scheduling"]),
      release(for_release) {
  for (const Framework& candidate : kFrameworks) {
    if (framework == nullptr && ml_policy[candidate.name]) framework = &candidate;
  }
}

const ReplicatedJob* RuntimeView::FindStep(std::string_view step) const {
  const auto found = std::ranges::find(jobs, step, StepOf);
  return found == jobs.end() ? nullptr : &*found;
}

std::string_view StepOf(const ReplicatedJob& job) {
  return job.field["template"]["metadata"]["labels"][kStepLabel].text();
}

std::string_view ContainerOfStep(std::string_view step) {
  for (const InitializerStep& initializer : kInitializerSteps) {
    if (step == initializer.name) return step;
  }
  return step == kTrainerStep ? kNode : "";
}

bool TrainerAddsVolume(const RuntimeView& view, std::string_view job, std::string_view volume) {
  if (view.Uses("flux")) {
    return job == kNode && Contains({"flux-install", "flux-curve", "spack-install", "shared-memory"}, volume);
  }
  if (!view.Uses("mpi")) return false;
  if (volume == "mpi-hostfile") return job == kLauncher;
  return volume == "mpi-ssh-auth" && (job == kLauncher || job == kNode);
}

void AdoptRuntimeView(const std::shared_ptr<const RuntimeView>& view, Workload& job) {
  AdoptView(view, job);
  const bool is_runtime = view->holder == JobSetView::Holder::kRuntime;
  // A runtime may leave a volume or the image to each TrainJob, and a TrainJob to a runtime that is not known.
  const bool incomplete = is_runtime || view->partial;
  for (size_t i = 0; i < job.roles.size(); ++i) {
    Role& role = job.roles[i];
    if (incomplete) role.added.volumes.clear();
    for (const auto& [volume, mount] : UndeclaredMounts(role)) {
      if (incomplete || TrainerAddsVolume(*view, role.name, volume)) role.added.volumes.emplace_back(volume);
    }
    if (view->Uses("flux") && role.name == kNode) role.added.init_containers.emplace_back("flux-installer");
    if (StepOf(view->jobs[i]) != kTrainerStep) continue;
    if (incomplete) role.added.image_for = kNode;
    role.max_replicas = view->ml_policy["torch"]["elasticPolicy"]["maxNodes"].integer().value_or(0);
  }
  ReadTrainerWiring(*view, job);
}

const RuntimeView& RuntimeViewOf(const Workload& job) { return static_cast<const RuntimeView&>(ViewOf(job)); }

}  // namespace jobgate
