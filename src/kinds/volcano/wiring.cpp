#include "kinds/volcano/job.h"
#include "kube/quantity.h"

namespace jobgate::volcano {
namespace {

constexpr std::string_view kPyTorchPluginVariables[] = {"MASTER_ADDR", "WORLD_SIZE", "RANK"};

void WirePyTorchPlugin(const Job& job, const Plugin& plugin, Workload& workload) {
  const Task* master = job.FindTask(plugin.Flag("master").value);
  const Task* worker = job.FindTask(plugin.Flag("worker").value);
  if (master == nullptr) return;
  const int64_t pods = SaturatingAdd(master->replicas, worker != nullptr && worker != master ? worker->replicas : 0);
  for (const Task* task : {master, worker}) {
    if (task == nullptr) continue;
    Wiring& wiring = workload.roles[task->index].wiring;
    wiring.peers = pods;
    wiring.leads = task == master;
    wiring.variables = kPyTorchPluginVariables;
  }
}

}  // namespace

void ReadWiring(const Job& job, Workload& workload) {
  const Plugin* ssh = job.FindPlugin("ssh");
  const Plugin* mpi = job.FindPlugin("mpi");
  const bool has_names = job.FindPlugin("svc") != nullptr;
  const bool key_in_root = ssh != nullptr && ssh->Flag("ssh-key-file-path").value == "/root/.ssh";
  for (Role& role : workload.roles) {
    // Volcano sets dnsPolicy for a pod on the host's network, unless the template has one.
    role.wiring.needs_cluster_dns = has_names && role.spec["dnsPolicy"];
    role.wiring.mounts_root_ssh_key = key_in_root && (mpi == nullptr || role.name == mpi->Flag("master").value);
  }
  if (const Plugin* pytorch = job.FindPlugin("pytorch")) WirePyTorchPlugin(job, *pytorch, workload);
}

}  // namespace jobgate::volcano
