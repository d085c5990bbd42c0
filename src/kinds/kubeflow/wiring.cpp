// How the operators join a job's pods.
#include <algorithm>

#include "kinds/kubeflow/kubeflow.h"
#include "kube/quantity.h"
#include "validate/launch/launch_rules.h"

namespace jobgate::kubeflow {
namespace {

// A job with a Master gets the first five, and an elastic one the last two. Every job gets the two between.
constexpr std::string_view kPyTorchVariables[] = {
    "MASTER_ADDR",        "PET_MASTER_ADDR",   "WORLD_SIZE",      "RANK", "PET_NODE_RANK", "PET_NNODES",
    "PET_NPROC_PER_NODE", "PET_RDZV_ENDPOINT", "PET_RDZV_BACKEND"};
constexpr size_t kMasterVariables = 5;
constexpr size_t kElasticVariables = 2;
constexpr std::string_view kXgboostVariables[] = {"MASTER_ADDR", "WORLD_SIZE", "RANK"};

void WirePyTorch(Workload& job) {
  const Field spec = job.root["spec"];
  const Field elastic = spec["elasticPolicy"];
  const bool has_master = FindRole(job, "Master") != nullptr;
  Words variables = kPyTorchVariables;
  if (!has_master) variables = variables.subspan(kMasterVariables);
  if (!elastic) variables = variables.first(variables.size() - kElasticVariables);
  const int64_t pods = launch::CountPods(job);
  for (Role& role : job.roles) {
    role.wiring.peers = has_master || elastic ? pods : 0;
    role.wiring.leads = role.name == (has_master && !elastic ? "Master" : "Worker");
    role.wiring.variables = variables;
    role.wiring.processes = elastic["nProcPerNode"] ? elastic["nProcPerNode"] : spec["nprocPerNode"];
  }
}

void WireMpi(Workload& job) {
  const Field spec = job.root["spec"];
  const bool v2 = FrameworkOf(job).id == Id::kMpiV2;
  const Role* worker = FindRole(job, "Worker");
  const int64_t workers = worker != nullptr ? std::max<int64_t>(worker->replicas, 0) : 0;
  for (Role& role : job.roles) {
    // v1 reaches its workers with kubectl exec, and v2beta1 sets dnsPolicy itself.
    role.wiring.needs_cluster_dns = false;
    if (role.name != "Launcher" || workers == 0) continue;
    // In v1, a launcher that has GPUs is in the hostfile too.
    const auto has_gpus = [](const Container& container) { return GpusInLimits(container.field).count > 0; };
    const bool is_host = v2 ? spec["runLauncherAsWorker"].is_true() : std::ranges::any_of(role.containers, has_gpus);
    role.wiring.hosts = SaturatingAdd(workers, is_host ? 1 : 0);
    role.wiring.slots_field = spec["slotsPerWorker"];
    // Intel MPI and MPICH go round the hostfile again.
    if (Contains({"", "OpenMPI"}, spec["mpiImplementation"].text()))
      role.wiring.slots = spec["slotsPerWorker"].integer().value_or(1);
    role.wiring.mounts_root_ssh_key = v2 && Contains({"", "/root/.ssh"}, spec["sshAuthMountPath"].text());
  }
}

}  // namespace

void ReadWiring(Workload& job) {
  const Framework& framework = FrameworkOf(job);
  if (framework.id == Id::kPyTorch) return WirePyTorch(job);
  if (framework.is_mpi()) return WireMpi(job);
  if (framework.id != Id::kXGBoost) return;
  const int64_t pods = launch::CountPods(job);
  for (Role& role : job.roles)
    role.wiring = {.peers = pods, .leads = role.name == "Master", .variables = kXgboostVariables};
}

}  // namespace jobgate::kubeflow
