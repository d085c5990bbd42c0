#include "kinds/trainer/runtime.h"

#include <algorithm>
#include "kube/gpus.h"

namespace jobgate {
namespace {

constexpr std::string_view kTorchWiring[] = {"PET_NNODES", "PET_NPROC_PER_NODE", "PET_NODE_RANK", "PET_MASTER_ADDR"};

void WireMpiLauncher(const RuntimeView& view, const Field& trainer, Role& launcher) {
  const ReplicatedJob* nodes = view.Find(kNode);
  Wiring& wiring = launcher.wiring;
  wiring.hosts = (nodes != nullptr ? nodes->pods() : 0) + (view.launcher_is_node() ? launcher.replicas : 0);
  wiring.slots_field = trainer["numProcPerNode"];
  wiring.slots = wiring.slots_field.integer().value_or(view.ml_policy["mpi"]["numProcPerNode"].integer().value_or(1));
  if (wiring.slots_field || wiring.slots != 1) return;
  // The runtime's default of 1 is raised to the GPUs of a node.
  wiring.slots = std::max(wiring.slots, GpusInLimits(launcher.spec["containers"].find("name", kNode)).count);
  if (nodes != nullptr) wiring.slots = std::max(wiring.slots, GpusInLimits(nodes->FindContainer(kNode)).count);
}

}  // namespace

void ReadTrainerWiring(const RuntimeView& view, Workload& job) {
  const bool is_runtime = view.holder == JobSetView::Holder::kRuntime;
  const Field trainer = job.root["spec"]["trainer"];
  for (size_t i = 0; i < job.roles.size(); ++i) {
    Role& role = job.roles[i];
    Wiring& wiring = role.wiring;
    const bool is_flux_node = view.Uses("flux") && role.name == kNode;
    wiring.sized_later = is_runtime || (view.partial && !trainer["numNodes"]);
    wiring.adds_shared_memory = view.partial || is_flux_node;
    wiring.wraps_command = is_flux_node;
    if (view.Uses("mpi") && role.name == kLauncher) WireMpiLauncher(view, trainer, role);
    // A job that runs torchrun under a runtime that is not known most likely names a torch runtime.
    if (StepOf(view.jobs[i]) != kTrainerStep || !(view.Uses("torch") || view.partial)) continue;
    wiring.peers = role.replicas;
    wiring.leads = true;
    wiring.variables = kTorchWiring;
    wiring.container = kNode;
    wiring.processes = trainer["numProcPerNode"];
  }
}

}  // namespace jobgate
