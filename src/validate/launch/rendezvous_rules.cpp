// How the pods find each other, and which of them is which.
#include <algorithm>
#include <map>

#include "base/numbers.h"
#include "base/text.h"
#include "validate/launch/launch_rules.h"

namespace jobgate::launch {
namespace {

// An endpoint takes the place of the address, and only a static rendezvous uses the address at all.
bool IsStatic(const Launcher& launcher) { return !launcher.backend.given() || launcher.backend.text() == "static"; }

const Setting& AddressOf(const Launcher& launcher) {
  const bool by_endpoint = launcher.endpoint.given() || (launcher.program == Program::kTorchrun && !IsStatic(launcher));
  return by_endpoint ? launcher.endpoint : launcher.address;
}

bool OperatorGivesAddress(const Startup& startup, const Launcher& launcher) {
  return launcher.program == Program::kTorchrun &&
         (startup.OperatorSets("PET_MASTER_ADDR") || startup.OperatorSets("PET_RDZV_ENDPOINT"));
}

std::string FixAddress(const Startup& startup, const Launcher& launcher, std::string_view flag) {
  if (OperatorGivesAddress(startup, launcher)) {
    // Its variable is for one kind of rendezvous, which the author's choice of backend would undo.
    const bool with_backend =
        launcher.backend.name.starts_with('-') && !IsStatic(launcher) && !startup.OperatorSets("PET_RDZV_ENDPOINT");
    return fmt::format("remove {}{}, since the operator tells torchrun where to meet", flag,
                       with_backend ? " and " + launcher.backend.name : "");
  }
  if (launcher.standalone.given()) {
    // Without these too, torchrun would still run alone.
    const bool has_count = launcher.nodes.given() && NodesOf(launcher).most != 1;
    return fmt::format("in place of {}, write {}--rdzv-backend=c10d --rdzv-endpoint={}", flag,
                       has_count ? "" : "--nnodes=PODS ",
                       startup.OperatorSets("MASTER_ADDR") ? "$(MASTER_ADDR):29400" : "FIRST_POD:29400");
  }
  if (startup.OperatorSets("MASTER_ADDR"))
    return fmt::format("in place of {}, use the address in $MASTER_ADDR, which the operator sets", flag);
  return fmt::format("in place of {}, give every pod the address of the first one", flag);
}

// Says whether the pods are meant to train together. They are if the operator joins them, or if they read no index or
// host name, by which the pods of a sweep would tell themselves apart.
bool AreMeantToMeet(const Startup& startup) {
  const Role& role = *startup.role;
  if (role.wiring.peers > 0) return role.wiring.peers > 1;
  // The pods of a Job that is not Indexed work off a queue, each by itself.
  const bool is_queue = role.field["parallelism"] && role.field["completionMode"].text() != "Indexed";
  if (is_queue || role.wiring.sized_later) return false;
  return PodsInGroup(role) > 1 && !startup.Mentions({"_index", "-index", "node_rank", "hostname", "metadata.name"});
}

class RendezvousCheck {
 public:
  explicit RendezvousCheck(Findings& out) : out_(out) {}

  void Check(const Startup& startup) {
    if (startup.launchers.empty()) CheckMasterVariable(startup);
    for (const Launcher& launcher : startup.launchers) {
      if (launcher.program == Program::kMpirun || startup.role->wiring.hosts > 0) continue;
      // An earlier launcher for one node may prepare data in each pod.
      if (NodesOf(launcher).most == 1 && &launcher != &startup.launchers.back()) continue;
      if (launcher.standalone.given()) {
        CheckStandalone(startup, launcher);
      } else {
        CheckAddress(startup, launcher);
      }
    }
  }

 private:
  void CheckStandalone(const Startup& startup, const Launcher& launcher) {
    const int64_t nodes = NodesOf(launcher).least;
    if (nodes < 2 && !AreMeantToMeet(startup)) return;
    const bool waits = nodes > 1 || (nodes == 0 && startup.OperatorSets("PET_NNODES"));
    out_.Warn(OwnField(startup.FieldOf(launcher.standalone), startup.role->replicas_field),
              fmt::format("with --standalone each pod holds a rendezvous of its own, so {}",
                          waits ? "it waits for peers that never come" : "each trains alone"),
              FixAddress(startup, launcher, "--standalone"));
  }

  // Says whether a pod other than the first has this loopback address. The first may well call itself localhost.
  bool HasFollower(const Startup& startup, std::optional<int64_t> rank) {
    const Role& role = *startup.role;
    const bool second_role = first_on_loopback_ != nullptr && first_on_loopback_ != &role;
    if (first_on_loopback_ == nullptr) first_on_loopback_ = &role;
    return PodsInGroup(role) > 1 || rank > 0 || (role.wiring.peers > 1 ? !role.wiring.leads : second_role);
  }

  void CheckAddress(const Startup& startup, const Launcher& launcher) {
    const Setting& address = AddressOf(launcher);
    const NodeRange nodes = NodesOf(launcher);
    if (!address.given()) {
      if (launcher.program != Program::kTorchrun || !launcher.complete || nodes.least < 2 ||
          startup.may_have_more_variables())
        return;
      if (!HasFollower(startup, launcher.rank.number())) return;
      out_.Warn(startup.FieldOf(launcher.nodes),
                fmt::format("torchrun has {} and no address to meet at, so each pod waits on its own loopback",
                            Written(launcher.nodes)),
                startup.OperatorSets("MASTER_ADDR") && IsStatic(launcher)
                    ? "add --master-addr=$(MASTER_ADDR)"
                    : "add --rdzv-endpoint with the address of the first pod");
      return;
    }
    // launch/nodes reports the one node of a job that the operator joins.
    if (!IsLoopback(address.text()) || nodes.most == 1 || (nodes.least < 2 && !AreMeantToMeet(startup))) return;
    if (!HasFollower(startup, launcher.rank.number())) return;
    out_.Warn(OwnField(startup.FieldOf(address), startup.role->replicas_field),
              fmt::format("{} is each pod's own address, so the pods never meet", Written(address)),
              FixAddress(startup, launcher, address.name));
  }

  // A launcher sets MASTER_ADDR anew for its processes, so only a program that runs without one reads the author's.
  void CheckMasterVariable(const Startup& startup) {
    const Variable address = startup.Find("MASTER_ADDR");
    if (!IsLoopback(address.value)) return;
    const std::optional<int32_t> world = ParseWholly<int32_t>(startup.Find("WORLD_SIZE").value);
    const std::optional<int32_t> rank = ParseWholly<int32_t>(startup.Find("RANK").value);
    const bool ranked = rank > 0 || (world > 1 && !rank && startup.Find("RANK").field);
    if (world == 1 || !(ranked || AreMeantToMeet(startup)) || !HasFollower(startup, rank)) return;
    out_.Warn(address.field,
              fmt::format("MASTER_ADDR is {}, each pod's own address, so the pods never meet", Quote(address.value)),
              startup.OperatorSets("MASTER_ADDR") ? "leave MASTER_ADDR to the operator"
                                                  : "set it to the address of the first pod");
  }

  Findings& out_;
  const Role* first_on_loopback_ = nullptr;
};

void CheckRendezvous(const Workload& job, Findings& out) {
  RendezvousCheck check(out);
  for (const Startup& startup : ReadStartups(job)) check.Check(startup);
}

// Returns the variable that numbers the pods of a whole run. It is empty if the job has none.
std::string_view IndexVariable(const Workload& job, const Role& role) {
  if (IsLeaderWorkerSet(job)) return "$(LWS_WORKER_INDEX)";
  if (!role.wiring.script.nowhere()) return "$SKYPILOT_NODE_RANK";
  const Field spec = role.field["parallelism"] ? role.field : role.field["template"]["spec"];
  const bool one_indexed_job = job.roles.size() == 1 && spec["completionMode"].text() == "Indexed" &&
                               spec["parallelism"].integer() == role.replicas;
  return one_indexed_job ? "$(JOB_COMPLETION_INDEX)" : "";
}

std::string FixRank(const Workload& job, const Startup& startup, std::string_view name, bool is_torchrun) {
  if (name == "RANK" && startup.OperatorSets("RANK")) return "leave RANK to the operator";
  if (is_torchrun && startup.OperatorSets("PET_NODE_RANK"))
    return fmt::format("remove {}, since the operator gives each pod its rank", name);
  for (const char* variable : {"RANK", "PET_NODE_RANK"}) {
    if (startup.OperatorSets(variable)) return fmt::format("write {}=$({}), which the operator sets", name, variable);
  }
  if (const std::string_view index = IndexVariable(job, *startup.role); !index.empty() && name.starts_with('-'))
    return fmt::format("write {}={}", name, index);
  return fmt::format("take {} from a variable that holds the pod's index", name);
}

// The rank of a container that is one of several nodes, if it is a number written by hand.
struct FixedRank {
  Setting setting;
  Field field;
  int64_t nodes = 0;  // 0 if not known.
  bool is_torchrun = false;
};

std::optional<FixedRank> FindFixedRank(const Startup& startup) {
  const bool joined = startup.role->wiring.peers > 1;
  if (startup.launchers.empty()) {
    const Variable rank = startup.Find("RANK");
    const int64_t world = ParseWholly<int32_t>(startup.Find("WORLD_SIZE").value).value_or(0);
    if (rank.value.empty() || (world < 2 && !joined)) return std::nullopt;
    return FixedRank{{"RANK", {std::string(rank.value)}}, rank.field, world};
  }
  const Launcher& launcher = startup.launchers.back();
  const int64_t nodes = NodesOf(launcher).most;
  const bool several = nodes > 1 || (nodes == 0 && (joined || (launcher.nodes.given() && AreMeantToMeet(startup))));
  if (!several || launcher.standalone.given() || !IsStatic(launcher) || !launcher.complete) return std::nullopt;
  const bool is_torchrun = launcher.program == Program::kTorchrun;
  if (launcher.rank.given()) return FixedRank{launcher.rank, startup.FieldOf(launcher.rank), nodes, is_torchrun};
  // With no address either, launch/rendezvous has said enough.
  if (!is_torchrun || !AddressOf(launcher).given() || startup.may_have_more_variables()) return std::nullopt;
  return FixedRank{{"--node-rank", {"0"}}, startup.FieldOf(launcher.item), nodes, is_torchrun};
}

void CheckRanks(const Workload& job, Findings& out) {
  std::map<int64_t, const Role*> joined_by_rank;
  const int64_t pods = CountPods(job);
  for (const Startup& startup : ReadStartups(job)) {
    const std::optional<FixedRank> fixed = FindFixedRank(startup);
    const std::optional<int64_t> rank = fixed ? fixed->setting.number() : std::nullopt;
    if (!fixed || !rank) continue;
    const Role& role = *startup.role;
    const Wiring& wiring = role.wiring;
    const bool one_run = wiring.peers > 1 || fixed->nodes == pods / std::max<int64_t>(wiring.groups, 1);
    const Role* holder = one_run ? joined_by_rank.emplace(*rank, &role).first->second : &role;
    std::string fault;
    if (PodsInGroup(role) > 1) {
      fault = fmt::format("the {} pods of {} all have", PodsInGroup(role), Quote(role.name));
    } else if (holder != &role) {
      fault = fmt::format("{} and {} both have", Quote(holder->name), Quote(role.name));
    } else if (fixed->nodes > 0 && *rank >= fixed->nodes) {
      fault = fmt::format("ranks run from 0 to {}, and {} has", fixed->nodes - 1, Quote(role.name));
    } else if (wiring.peers > 1 && wiring.leads != (*rank == 0)) {
      fault = fmt::format("rank 0 must be the pod that the others connect to, and {} has", Quote(role.name));
    } else {
      continue;
    }
    out.Warn(OwnField(fixed->field, role.replicas_field),
             fmt::format("{} {} {}, so the ranks never all meet", fault, fixed->setting.name, *rank),
             FixRank(job, startup, fixed->setting.name, fixed->is_torchrun));
  }
}

// The operator names every pod after the job, so another name is often left from a job that this one was copied from.
void CheckForeignAddress(const Workload& job, const Startup& startup, Findings& out) {
  const auto is_foreign = [&](std::string_view address) {
    return !address.empty() && !job.name.empty() && !IsLoopback(address) && !address.starts_with(job.name) &&
           address.find_first_of("{<%") == std::string_view::npos;
  };
  if (startup.role->wiring.peers < 2) return;
  const Variable variable = startup.Find("MASTER_ADDR");
  if (variable.in_script && startup.OperatorSets("MASTER_ADDR") && is_foreign(variable.value)) {
    out.Warn(variable.field,
             fmt::format("the script replaces the operator's MASTER_ADDR with {}, which is no pod of this job",
                         Quote(variable.value)),
             "leave MASTER_ADDR to the operator");
  }
  for (const Launcher& launcher : startup.launchers) {
    const Setting& address = AddressOf(launcher);
    const bool among_pods = IsStatic(launcher) || launcher.backend.text() == "c10d";
    if (!among_pods || launcher.standalone.given() || !is_foreign(address.text())) continue;
    if (!OperatorGivesAddress(startup, launcher) && !startup.OperatorSets("MASTER_ADDR")) continue;
    out.Warn(startup.FieldOf(address),
             fmt::format("{} replaces the operator's address, and names no pod of this job", Written(address)),
             FixAddress(startup, launcher, address.name));
  }
}

void CheckOperatorSettings(const Workload& job, Findings& out) {
  if (std::ranges::all_of(job.roles, [](const Role& role) { return role.wiring.variables.empty(); })) return;
  for (const Startup& startup : ReadStartups(job)) {
    for (const Field variable : startup.container["env"].items()) {
      const Field name = variable["name"];
      if (!startup.OperatorSets(name.text())) continue;
      const std::string_view value = variable["value"].text();
      if (value.empty() || value.find('$') != std::string_view::npos) continue;
      out.Warn(name, fmt::format("the operator sets {} too, and its value replaces this one", name.text()),
               "remove it, or give it another name if your program needs this value");
    }
    CheckForeignAddress(job, startup, out);
  }
}

constexpr Rule kRendezvousRules[] = {
    {{.id = "launch/rendezvous",
      .severity = Severity::kWarning,
      .why =
          "The pods of one run meet at the address of the first. With --standalone, or with localhost as that address, "
          "each pod looks for the others inside itself.",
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
              command: [torchrun, --standalone, train.py])",
      .fix = "Give every pod the address of the first, or leave it to the operator where that sets it."},
     {CheckRendezvous}},
    {{.id = "launch/rank",
      .severity = Severity::kWarning,
      .why = "Each node of a run needs a rank of its own, counted from 0. A number in the pod template is the same in "
             "every pod.",
      .example = R"(kind: JobSet
spec:
  replicatedJobs:
    - name: node
      template:
        spec:
          parallelism: 2
          completions: 2
          template:
            spec:
              containers:
                - name: main
                  image: "trainer:1.0"
                  command: [torchrun, --nnodes=2, --node-rank=0, --master-addr=example-node-0-0.example, train.py])",
      .fix = "Take the rank from a variable, such as JOB_COMPLETION_INDEX, or leave it to the operator where that sets "
             "it."},
     {CheckRanks}},
    {{.id = "launch/operator-setting",
      .severity = Severity::kWarning,
      .why = "The operator tells each pod its rank, the size of the run and where to meet. It replaces a value in env, "
             "while a flag or an export replaces the operator's.",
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
              command: [torchrun, train.py]
              env: [{name: PET_NNODES, value: "8"}])",
      .fix = "Leave the rank, the size and the address to the operator."},
     {CheckOperatorSettings}},
};

}  // namespace

RuleTable RendezvousRules() { return kRendezvousRules; }

}  // namespace jobgate::launch
