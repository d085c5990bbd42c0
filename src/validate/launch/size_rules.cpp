// The sizes that a launcher is told, against those that the job has.
#include <algorithm>
#include <map>

#include "base/numbers.h"
#include "base/text.h"
#include "job/totals.h"
#include "validate/checks.h"
#include "validate/launch/launch_rules.h"

namespace jobgate::launch {
namespace {

// Says whether the launcher starts its processes in other pods, over SSH.
bool StartsRemotely(const Startup& startup, const Launcher& launcher) {
  if (launcher.program == Program::kMpirun || startup.role->wiring.hosts > 0) return true;
  return !launcher.rank.given() &&
         (launcher.hosts.given() || (launcher.program == Program::kDeepSpeed && NodesOf(launcher).most > 1));
}

class NodeCheck {
 public:
  NodeCheck(const Workload& job, Findings& out)
      : job_(job), out_(out), startups_(ReadStartups(job)), pods_(CountPods(job)) {
    for (const Startup& startup : startups_) {
      if (startup.launchers.empty()) continue;
      int64_t& pods = pods_by_nodes_[NodesOf(startup.launchers.back()).most];
      pods = SaturatingAdd(pods, PodsInGroup(*startup.role));
    }
  }

  void Run() {
    for (const Startup& startup : startups_) {
      if (startup.launchers.empty()) CheckWorldSize(startup);
      for (const Launcher& launcher : startup.launchers) {
        if (!launcher.standalone.given() || NodesOf(launcher).least > 1) CheckLauncher(startup, launcher);
      }
    }
  }

 private:
  void CheckLauncher(const Startup& startup, const Launcher& launcher) {
    const Role& role = *startup.role;
    const Wiring& wiring = role.wiring;
    const NodeRange nodes = NodesOf(launcher);
    if (nodes.most == 0) return CheckDefaultOfOne(startup, launcher);
    int64_t pods = wiring.peers > 0 ? wiring.peers : pods_ / std::max<int64_t>(wiring.groups, 1);
    const bool spans_groups = wiring.peers == 0 && nodes.least > pods && !IsLeaderWorkerSet(job_);
    if (spans_groups) pods = pods_;
    if (wiring.hosts > 0) pods = wiring.hosts;
    const char* whole = wiring.groups > 1 && wiring.peers == 0 && !spans_groups ? "each group" : "the job";
    const char* unit = wiring.hosts > 0 ? "worker" : "pod";
    // One pod that is given its rank may be a part of a run that several objects make up.
    if (pods_ == 1 && wiring.peers == 0 && launcher.rank.number()) return;
    const auto warn = [&](int64_t count, const std::string& outcome) {
      const bool by_operator = launcher.program == Program::kTorchrun && startup.OperatorSets("PET_NNODES");
      out_.Warn(
          OwnField(startup.FieldOf(launcher.nodes), role.replicas_field),
          fmt::format("{} has {} and {} has {}, so {}", launcher.name, Written(launcher.nodes), whole,
                      Count(count, unit), outcome),
          by_operator
              ? fmt::format("remove {}, since the operator tells torchrun how many pods there are", launcher.nodes.name)
              : fmt::format("give {} {}, or write {}={}", whole, Count(nodes.least, unit), launcher.nodes.name, count));
    };
    if (nodes.least > pods)
      return warn(pods, StartsRemotely(startup, launcher) ? "it cannot start" : "it waits for nodes that never come");
    if (wiring.peers == 0 && wiring.hosts == 0) {
      // Pods that each train alone, and roles that each make a run, may well be meant.
      pods = std::max(pods_by_nodes_[nodes.most], PodsInGroup(role));
      if (nodes.most == 1 || (pods % nodes.most == 0 && PodsInGroup(role) <= nodes.most)) return;
    }
    // An earlier launcher may prepare data in each pod.
    if (nodes.most >= pods || &launcher != &startup.launchers.back()) return;
    warn(pods, nodes.most == 1 && wiring.hosts == 0 ? "they do not train together"
                                                    : Count(pods - nodes.most, "pod") + " cannot join");
  }

  // Volcano sets WORLD_SIZE and RANK, which torchrun does not read.
  void CheckDefaultOfOne(const Startup& startup, const Launcher& launcher) {
    const int64_t peers = startup.role->wiring.peers;
    if (launcher.program != Program::kTorchrun || !launcher.complete || launcher.nodes.given() || peers < 2) return;
    if (!startup.OperatorSets("WORLD_SIZE") || startup.may_have_more_variables()) return;
    out_.Warn(
        startup.FieldOf(launcher.item),
        fmt::format("torchrun is not told of the job's {} pods, so each trains alone", peers),
        "add --nnodes=$(WORLD_SIZE) --node-rank=$(RANK) --master-addr=$(MASTER_ADDR) --master-port=$(MASTER_PORT)");
  }

  // With no launcher, WORLD_SIZE counts pods, or the processes that the program starts for their GPUs.
  void CheckWorldSize(const Startup& startup) {
    const Variable variable = startup.Find("WORLD_SIZE");
    const int64_t size = ParseWholly<int32_t>(variable.value).value_or(0);
    const int64_t peers = startup.role->wiring.peers;
    const int64_t pods = peers > 0 ? peers : pods_;
    if (size <= 0 || pods < 2) return;
    if (!gpus_) gpus_ = GpusForRanks(job_);
    const bool too_many = size > pods && (*gpus_ > 0 ? size > *gpus_ : size % pods != 0);
    if (!too_many && size >= (peers > 0 ? peers : PodsInGroup(*startup.role))) return;
    if (size == 1 && peers == 0) return;
    out_.Warn(variable.field,
              fmt::format("WORLD_SIZE is {} and the job has {}{}, so the ranks never all meet", size,
                          Count(pods, "pod"), *gpus_ > 0 ? " with " + Count(*gpus_, "GPU") : ""),
              startup.OperatorSets("WORLD_SIZE") ? "leave WORLD_SIZE to the operator"
                                                 : "set it to the number of processes in all pods together");
  }

  const Workload& job_;
  Findings& out_;
  const std::vector<Startup>& startups_;
  int64_t pods_;
  std::optional<int64_t> gpus_;
  std::map<int64_t, int64_t> pods_by_nodes_;  // The pods whose launchers ask for that many nodes.
};

void CheckEntrypointNodes(const Startup& entrypoint, Findings& out) {
  for (const Launcher& launcher : entrypoint.launchers) {
    if (NodesOf(launcher).least < 2 || StartsRemotely(entrypoint, launcher)) continue;
    out.Warn(
        entrypoint.FieldOf(launcher.nodes),
        fmt::format("{} has {} and the entrypoint runs in one pod only, so it waits for nodes that never come",
                    launcher.name, Written(launcher.nodes)),
        "have the program start its own workers, as Ray Train does, or use a kind that runs a command in each pod");
  }
}

void CheckNodes(const Workload& job, Findings& out) {
  if (const std::optional<Startup> entrypoint = ReadEntrypoint(job)) CheckEntrypointNodes(*entrypoint, out);
  if (SizeIsKnown(job, out)) NodeCheck(job, out).Run();
}

// The processes that one pod starts, and what says so.
struct Processes {
  int64_t count = 0;
  Field field;
  std::string source;
  std::string name;
  int64_t nodes = 1;  // What a count for one pod is multiplied by, where `name` takes the total.
};

Processes ProcessesFromOperator(const Startup& startup) {
  const Field& field = startup.role->wiring.processes;
  if (!field || !startup.OperatorSets("PET_NPROC_PER_NODE")) return {};
  const int64_t count = field.integer().value_or(ParseWholly<int32_t>(field.text()).value_or(0));
  return {count, field, FieldName(field), FieldName(field)};
}

bool UsesOperatorsHosts(const Startup& startup, const Launcher& launcher) {
  return launcher.program == Program::kMpirun && startup.role->wiring.hosts > 0 && launcher.complete &&
         (!launcher.hosts.given() || launcher.hosts.text() == "/etc/mpi/hostfile");
}

// With no count of its own, Open MPI starts a rank in each slot.
Processes ProcessesFromSlots(const Startup& startup) {
  const Wiring& wiring = startup.role->wiring;
  if (!wiring.slots_field.integer() || startup.Mentions({"ppr:", "pernode", "persocket"})) return {};
  return {wiring.slots, wiring.slots_field, FieldName(wiring.slots_field), FieldName(wiring.slots_field)};
}

Processes ProcessesOf(const Startup& startup, const Launcher& launcher, int64_t pods) {
  if (launcher.on_cpu.given()) return {};
  if (const Setting& each = launcher.processes; each.given()) {
    if (each.name.starts_with("PET_") && !startup.FieldOf(each)) return ProcessesFromOperator(startup);
    return {each.number().value_or(0), startup.FieldOf(each), Written(each), each.name};
  }
  const Setting& total = launcher.total_processes;
  if (!total.given() && UsesOperatorsHosts(startup, launcher)) return ProcessesFromSlots(startup);
  int64_t nodes = NodesOf(launcher).most;
  if (!launcher.nodes.given() && launcher.complete && pods == 1) nodes = 1;
  if (launcher.program != Program::kAccelerate || !total.number() || nodes == 0) return {};
  return {total.number().value_or(0) / nodes, startup.FieldOf(total), Written(total), total.name, nodes};
}

GpuRequest GpusOfEntrypoint(const Workload& job, const Startup& entrypoint) {
  const Wiring& wiring = entrypoint.role->wiring;
  if (!wiring.entrypoint_moves) return ContainerGpus(job, *entrypoint.role, entrypoint.container);
  return {wiring.entrypoint_gpus.integer().value_or(0), wiring.entrypoint_gpus};
}

// Calls `visit` with each count of processes, and the GPUs that they are to share.
template <typename Visit>
void ForEachProcessCount(const Workload& job, Visit visit) {
  int64_t largest = 0;
  for (const Role& role : job.roles) {
    for (const Container& container : role.containers)
      largest = std::max(largest, ContainerGpus(job, role, container.field).count);
  }
  if (largest == 0) return;
  const int64_t pods = CountPods(job);
  for (const Startup& startup : ReadStartups(job)) {
    const GpuRequest own = ContainerGpus(job, *startup.role, startup.container);
    if (startup.launchers.empty() && startup.readable && own.count > 0)
      visit(startup, ProcessesFromOperator(startup), own);
    for (const Launcher& launcher : startup.launchers) {
      const GpuRequest gpus = StartsRemotely(startup, launcher) ? GpuRequest{.count = largest} : own;
      if (gpus.count > 0) visit(startup, ProcessesOf(startup, launcher, pods), gpus);
    }
  }
  const std::optional<Startup> entrypoint = ReadEntrypoint(job);
  if (!entrypoint) return;
  const GpuRequest own = GpusOfEntrypoint(job, *entrypoint);
  for (const Launcher& launcher : entrypoint->launchers) {
    if (own.count > 0 && !StartsRemotely(*entrypoint, launcher))
      visit(*entrypoint, ProcessesOf(*entrypoint, launcher, 1), own);
  }
}

std::string DescribeProcesses(const Processes& processes, int64_t gpus) {
  return fmt::format("{} starts {} {} in a pod with {}", processes.source, processes.count,
                     processes.count == 1 ? "process" : "processes", Count(gpus, "GPU"));
}

std::string FixProcesses(const Processes& processes, int64_t gpus) {
  return fmt::format("set {} to {}{}, or ask for {} in each pod", processes.name,
                     SaturatingMultiply(gpus, processes.nodes),
                     processes.nodes > 1 ? ", the total over all machines" : "", Count(processes.count, "GPU"));
}

// Checks a total of processes that comes with no count of nodes, and so cannot be checked pod by pod.
void CheckTotalProcesses(const Workload& job, Findings& out) {
  const int64_t pods = CountPods(job);
  std::optional<int64_t> gpus;
  for (const Startup& startup : ReadStartups(job)) {
    for (const Launcher& launcher : startup.launchers) {
      const int64_t total = launcher.total_processes.number().value_or(0);
      if (total < 2 || launcher.on_cpu.given() || ProcessesOf(startup, launcher, pods).count > 0) continue;
      if (!gpus) gpus = GpusForRanks(job);
      if (*gpus == 0 || total <= *gpus || startup.Mentions({"oversubscribe"})) continue;
      const Wiring& wiring = startup.role->wiring;
      if (wiring.slots > 0 && total > SaturatingMultiply(wiring.slots, wiring.hosts)) continue;  // launch/slots has it.
      out.Warn(OwnField(startup.FieldOf(launcher.total_processes), startup.role->replicas_field),
               fmt::format("{} starts {} processes, and the whole job has {}", Written(launcher.total_processes), total,
                           Count(*gpus, "GPU")),
               fmt::format("set {} to {}, or ask for more GPUs", launcher.total_processes.name, *gpus));
    }
  }
}

// A head usually has no GPU, and a launcher there does not reach those of the workers.
void CheckEntrypointHasGpus(const Workload& job, Findings& out) {
  const std::optional<Startup> entrypoint = ReadEntrypoint(job);
  if (!entrypoint || entrypoint->role->wiring.entrypoint_moves || AsksForAccelerator(entrypoint->role->pod)) return;
  for (const Launcher& launcher : entrypoint->launchers) {
    const Processes processes = ProcessesOf(*entrypoint, launcher, 1);
    if (processes.count < 2 || StartsRemotely(*entrypoint, launcher) || GpusForRanks(job) == 0) continue;
    out.Warn(
        processes.field,
        fmt::format("{} starts {} processes in the head's pod, which has no GPU", processes.source, processes.count),
        fmt::format("set entrypointNumGpus: {}, so that the entrypoint runs on a worker", processes.count));
  }
}

void CheckProcesses(const Workload& job, Findings& out) {
  CheckEntrypointHasGpus(job, out);
  ForEachProcessCount(job, [&](const Startup& /*startup*/, const Processes& processes, const GpuRequest& gpus) {
    if (processes.count <= gpus.count) return;
    out.Warn(OwnField(processes.field, gpus.field),
             DescribeProcesses(processes, gpus.count) + ", so some have none of their own",
             FixProcesses(processes, gpus.count));
  });
  if (SizeIsKnown(job, out)) CheckTotalProcesses(job, out);
}

// The other GPUs may be for a server beside the trainer.
bool MayUseOtherGpus(const Startup& startup) {
  return startup.launchers.size() > 1 || startup.Mentions({"_visible_devices", "vllm", "sglang"});
}

// One rank on each worker may drive all of its GPUs.
void CheckTotalRanks(const Workload& job, Findings& out) {
  if (std::ranges::none_of(job.roles, [](const Role& role) { return role.wiring.hosts > 0; })) return;
  const int64_t gpus = GpusForRanks(job);
  for (const Startup& startup : ReadStartups(job)) {
    if (startup.launchers.empty()) continue;
    const Launcher& mpirun = startup.launchers.back();
    const Setting& total = mpirun.total_processes;
    const int64_t ranks = total.number().value_or(0);
    if (!UsesOperatorsHosts(startup, mpirun) || mpirun.processes.given() || ranks <= startup.role->wiring.hosts ||
        ranks >= gpus || MayUseOtherGpus(startup))
      continue;
    out.Warn(OwnField(startup.FieldOf(total), startup.role->wiring.slots_field),
             fmt::format("{} starts {} processes and the whole job has {} GPUs, so {} may stay idle", Written(total),
                         ranks, gpus, gpus - ranks),
             fmt::format("set {} to {}, with a slot for each GPU, or ask for fewer GPUs", total.name, gpus));
  }
}

void CheckIdleGpus(const Workload& job, Findings& out) {
  if (SizeIsKnown(job, out)) CheckTotalRanks(job, out);
  ForEachProcessCount(job, [&](const Startup& startup, const Processes& processes, const GpuRequest& gpus) {
    // One process may drive every GPU.
    if (processes.count < 2 || processes.count >= gpus.count || MayUseOtherGpus(startup)) return;
    out.Warn(
        OwnField(processes.field, gpus.field),
        fmt::format("{}, so {} may stay idle", DescribeProcesses(processes, gpus.count), gpus.count - processes.count),
        FixProcesses(processes, gpus.count));
  });
}

void CheckSlotsOf(const Startup& startup, const Launcher& mpirun, int64_t gpus, Findings& out) {
  const Wiring& wiring = startup.role->wiring;
  const Setting& total = mpirun.total_processes;
  const int64_t ranks = total.number().value_or(0);
  if (ranks > 0 && ranks < wiring.hosts && &mpirun == &startup.launchers.back()) {
    out.Warn(OwnField(startup.FieldOf(total), wiring.slots_field),
             fmt::format("mpirun starts {} on {}, so some workers get none", Count(ranks, "rank"),
                         Count(wiring.hosts, "worker")),
             fmt::format("set {} to {}, or use fewer workers", total.name,
                         SaturatingMultiply(wiring.hosts, std::max<int64_t>(wiring.slots, 1))));
    return;
  }
  const int64_t on_each =
      std::max(mpirun.processes.number().value_or(0), ranks / wiring.hosts + (ranks % wiring.hosts > 0 ? 1 : 0));
  if (wiring.slots <= 0 || on_each <= wiring.slots || startup.Mentions({"oversubscribe"})) return;
  const Setting& asked = ranks > 0 ? total : mpirun.processes;
  // More slots would only put two ranks on one GPU.
  const bool lacks_gpus = gpus > 0 && ranks > gpus;
  out.Warn(
      OwnField(startup.FieldOf(asked), wiring.slots_field),
      fmt::format("mpirun {} {} needs {} slots on each of {}, and the hostfile gives {}, so Open MPI refuses to start",
                  asked.name, asked.text(), on_each, Count(wiring.hosts, "worker"), wiring.slots),
      lacks_gpus ? fmt::format("add workers, or set {} to {}; the job has {}", total.name,
                               std::min(gpus, SaturatingMultiply(wiring.slots, wiring.hosts)), Count(gpus, "GPU"))
                 : fmt::format("set {} to {}, or add workers", wiring.slots_field.path().str(), on_each));
}

void CheckSlots(const Workload& job, Findings& out) {
  if (std::ranges::none_of(job.roles, [](const Role& role) { return role.wiring.hosts > 0; }) || !SizeIsKnown(job, out))
    return;
  const int64_t gpus = GpusForRanks(job);
  for (const Startup& startup : ReadStartups(job)) {
    const Wiring& wiring = startup.role->wiring;
    if (wiring.hosts <= 0 || out.Broken(wiring.slots_field)) continue;
    for (const Launcher& launcher : startup.launchers) {
      if (UsesOperatorsHosts(startup, launcher)) CheckSlotsOf(startup, launcher, gpus, out);
    }
  }
}

// With no --hostfile, deepspeed reads /job/hostfile.
bool MayHaveDefaultHostfile(const Startup& startup) {
  for (const Field mount : startup.container["volumeMounts"].items()) {
    if (Contains({"/job", "/job/", "/job/hostfile"}, mount["mountPath"].text())) return true;
  }
  return startup.Mentions({"hostfile"});
}

void CheckHostfileOf(const Startup& startup, Findings& out) {
  for (const Launcher& launcher : startup.launchers) {
    if (launcher.program != Program::kDeepSpeed || !launcher.complete || launcher.hosts.given() ||
        NodesOf(launcher).least < 2 || MayHaveDefaultHostfile(startup))
      continue;
    out.Warn(OwnField(startup.FieldOf(launcher.nodes), startup.role->replicas_field),
             fmt::format("deepspeed has {} and no hostfile, so it exits, unless the image has /job/hostfile",
                         Written(launcher.nodes)),
             startup.role->wiring.hosts > 0 ? "add --hostfile=/etc/mpi/hostfile, which the operator writes"
                                            : "start the program with torchrun, or add --hostfile and --no_ssh");
  }
}

void CheckHostfile(const Workload& job, Findings& out) {
  for (const Startup& startup : ReadStartups(job)) CheckHostfileOf(startup, out);
  if (const std::optional<Startup> entrypoint = ReadEntrypoint(job)) CheckHostfileOf(*entrypoint, out);
}

constexpr Rule kSizeRules[] = {
    {{.id = "launch/nodes",
      .severity = Severity::kWarning,
      .why =
          "A launcher waits until as many nodes have joined as it was told to expect, and each pod is one node. With "
          "too few pods, all hold their GPUs until the wait times out. With too many, some cannot join.",
      .example = R"(kind: PyTorchJob
spec:
  elasticPolicy: {rdzvBackend: c10d}
  pytorchReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: pytorch
              image: "trainer:1.0"
              command: [torchrun, --nnodes=4, train.py])",
      .fix = "Make the count of nodes equal the pods, or leave it to the operator where that sets it."},
     {CheckNodes}},
    {{.id = "launch/processes",
      .severity = Severity::kWarning,
      .why =
          "Each process takes the GPU with its own local rank. One that finds none fails, and the others wait for it.",
      .example = R"(kind: PyTorchJob
spec:
  elasticPolicy: {rdzvBackend: c10d}
  pytorchReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: pytorch
              image: "trainer:1.0"
              command: [torchrun, --nproc-per-node=8, train.py]
              resources: {limits: {nvidia.com/gpu: 1}})",
      .fix = "Start one process for each GPU."},
     {CheckProcesses}},
    {{.id = "launch/idle-gpus",
      .severity = Severity::kWarning,
      .why = "A pod that starts fewer processes than it has GPUs usually leaves the rest idle. For accelerate, "
             "--num_processes is the total over all machines.",
      .example = R"(kind: PyTorchJob
spec:
  elasticPolicy: {rdzvBackend: c10d}
  pytorchReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: pytorch
              image: "trainer:1.0"
              command: [torchrun, --nproc-per-node=2, train.py]
              resources: {limits: {nvidia.com/gpu: 8}})",
      .fix = "Start one process for each GPU, or ask for fewer GPUs."},
     {CheckIdleGpus}},
    {{.id = "launch/slots",
      .severity = Severity::kWarning,
      .why =
          "The operator's hostfile gives each worker a number of slots, 1 by default. Open MPI refuses more ranks than "
          "slots, and fewer ranks than workers leave some idle.",
      .example = R"(apiVersion: kubeflow.org/v2beta1
kind: MPIJob
spec:
  mpiReplicaSpecs:
    Launcher:
      template:
        spec:
          containers: [{name: launcher, image: "solver:1.0", command: [mpirun, -np, "8", ./solve]}]
    Worker: {replicas: 2, template: ...})",
      .fix = "Make the ranks equal the workers times their slots."},
     {CheckSlots}},
    {{.id = "launch/hostfile",
      .severity = Severity::kWarning,
      .why =
          "deepspeed learns of other nodes only from a hostfile. Without one it refuses --num_nodes above 1, whatever "
          "--node_rank and --master_addr say.",
      .example = R"(kind: PyTorchJob
spec:
  elasticPolicy: {rdzvBackend: c10d}
  pytorchReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: pytorch
              image: "trainer:1.0"
              command: [deepspeed, --num_nodes=2, --node_rank=$(RANK), train.py])",
      .fix = "Start the program with torchrun, which DeepSpeed works under, or give deepspeed a hostfile."},
     {CheckHostfile}},
};

}  // namespace

RuleTable SizeRules() { return kSizeRules; }

}  // namespace jobgate::launch
