#include <set>

#include "kinds/tfjob/tfjob.h"
#include "validate/checks.h"
#include "validate/pod/feature_gates.h"

namespace jobgate::tfjob {
namespace {

constexpr std::string_view kTypes[] = {kMaster, kParameterServer, kWorker};

Field ReplicasOf(const Workload& job) { return job.root["spec"]["replicaSpecs"]; }

void CheckTensorBoard(const Workload& job, Findings& out) {
  const Field tensorboard = job.root["spec"]["tensorboard"];
  if (tensorboard && tensorboard["logDir"].text().empty()) {
    out.Error(tensorboard["logDir"], "TensorBoard needs a log directory",
              "set logDir, or remove the tensorboard block");
  }
}

void CheckServices(const Workload& job, Findings& out) {
  constexpr std::string_view kServiceTypes[] = {"ClusterIP", "NodePort", "LoadBalancer"};
  CheckOneOf(job.root["spec"]["tensorboard"]["serviceType"], kServiceTypes, out);
  for (const Field replica : ReplicasOf(job).items()) CheckBetween(replica["tfPort"], 1, 65535, out);
}

void CheckReplicas(const Workload& job, Findings& out) {
  const Field replicas = ReplicasOf(job);
  if (replicas.size() == 0) {
    out.Error(replicas, "the job has no replicas, so nothing would run", "add a MASTER to spec.replicaSpecs");
  }
  std::set<std::string_view> types;
  for (const Field replica : replicas.items()) {
    if (!CheckOneOf(replica["tfReplicaType"], kTypes, out) || out.Broken(replica["tfReplicaType"])) continue;
    const Field count = replica["replicas"];
    if (TypeOf(replica) == kMaster && count.integer().value_or(1) != 1) {
      out.Error(
          count, fmt::format("a MASTER has exactly 1 replica, not {}", Show(count)),
          replica["tfReplicaType"] ? "set replicas to 1, and add a WORKER for the rest" : "set tfReplicaType: WORKER");
    }
    CheckAtLeast(count, 0, out);
    if (!types.insert(TypeOf(replica)).second && !out.Broken(replicas)) {
      out.Warn(replica["tfReplicaType"],
               fmt::format("there is already a {}, whose pods would have the same names", TypeOf(replica)),
               "give each item its own tfReplicaType; the default is MASTER");
    }
  }
}

void CheckTemplates(const Workload& job, Findings& out) {
  for (const Field replica : ReplicasOf(job).items()) {
    const Field pod = replica["template"];
    const Field containers = pod["spec"]["containers"];
    if (!pod["spec"]) {
      if (!pod && (Lower(TypeOf(replica)) == "ps" || out.Broken(replica["tfReplicaType"]))) continue;
      out.Error(pod ? pod["spec"] : pod, "the replica has no pod template",
                "add template.spec; only a PS may leave it out");
    } else if (containers.size() > 0 && !containers.find("name", "tensorflow") && !out.Broken(containers)) {
      out.Error(containers, "no container is named \"tensorflow\"", "rename the one that trains to tensorflow");
    }
  }
}

void CheckRestartPolicies(const Workload& job, Findings& out) {
  for (const Field replica : ReplicasOf(job).items()) {
    const Field spec = replica["template"]["spec"];
    const Field policy = spec["restartPolicy"];
    if (!spec || (!policy.text().empty() && policy.text() != "Always")) continue;
    out.Error(policy,
              fmt::format("the batch Job of this replica cannot restart Always{}", policy ? "" : ", the default"),
              "set restartPolicy to OnFailure or Never");
  }
}

void CheckChief(const Workload& job, Findings& out) {
  const Field policy = job.root["spec"]["terminationPolicy"];
  if (!policy) return;
  const Field chief = policy["chief"];
  if (chief["replicaName"].text() != kMaster) {
    out.Error(chief ? chief["replicaName"] : chief,
              fmt::format("the chief must be MASTER, not {}", Show(chief["replicaName"])),
              "remove terminationPolicy; MASTER 0 is the default");
  } else if (chief["replicaIndex"].integer().value_or(0) != 0) {
    out.Error(chief["replicaIndex"], fmt::format("the chief must have index 0, not {}", Show(chief["replicaIndex"])),
              "set replicaIndex to 0");
  }
}

void CheckHasMaster(const Workload& job, Findings& out) {
  const Field replicas = ReplicasOf(job);
  if (replicas.size() == 0 || out.Broken(replicas)) return;
  for (const Field replica : replicas.items()) {
    if (TypeOf(replica) == kMaster || !Contains(kTypes, TypeOf(replica))) return;
  }
  out.Warn(replicas, "only a MASTER ends the job, so this one would stay Running",
           "set tfReplicaType: MASTER on an item that has 1 replica");
}

void CheckChildNames(const Workload& job, Findings& out) {
  constexpr size_t kKeptCharacters = 40;
  CheckChildName(job, job.name.substr(0, kKeptCharacters) + "-master-xxxx-0", pod::ServiceNameFormat(job),
                 "its Service", out);
  if (job.name.size() > kMaxLabelLength) CheckChildName(job, job.name, NameFormat::kLabelValue, "its pods' label", out);
}

void WarnOfRespeltKeys(const Field& field, Findings& out) {
  for (const Field item : field.items()) WarnOfRespeltKeys(item, out);
  for (const auto [key, member] : field.members()) {
    const std::string written = std::get<std::string>(member.origin().path.steps().back());
    if (written != key) {
      out.Warn(member,
               fmt::format("the operator reads {} as {}, but the job then gets no defaults", Quote(written), key),
               fmt::format("did you mean {}?", Quote(key)))
          .edit = {FieldEdit::Action::kRename, written, key};
    }
    WarnOfRespeltKeys(member, out);
  }
}

void CheckKeyCase(const Workload& job, Findings& out) {
  if (HasKeysInOtherCase(job)) WarnOfRespeltKeys(job.root, out);
}

constexpr Rule kRules[] = {
    {{.id = "tfjob/key-case",
      .severity = Severity::kWarning,
      .why = "The operator takes a key in any case, and jobgate judges it so. A default could override such a key, so "
             "none is written.",
      .example = "{kind: TfJob, spec: {tensorboard: {logdir: /logs}, replicaSpecs: [{template: ...}]}}",
      .fix = "Use the spelling that the finding offers."},
     {CheckKeyCase}},
    {{.id = "tfjob/log-dir",
      .why = "The operator gives up on a job whose tensorboard block has no logDir, and leaves its state empty.",
      .example = "{kind: TfJob, spec: {tensorboard: {logDir: \"\"}, replicaSpecs: [{template: ...}]}}",
      .fix = "Set logDir, or remove the tensorboard block."},
     {CheckTensorBoard}},
    {{.id = "tfjob/service",
      .why = "The operator makes a Service for each replica and for TensorBoard. One that is refused stalls the job.",
      .example = "{kind: TfJob, spec: {replicaSpecs: [{tfPort: 70000, template: ...}]}}",
      .fix = "Use a port from 1 to 65535, and a serviceType of ClusterIP, NodePort or LoadBalancer."},
     {CheckServices}},
    {{.id = "tfjob/replicas",
      .why = "The operator knows MASTER, PS and WORKER, in capitals, and exactly one replica of a MASTER.",
      .example = "{kind: TfJob, spec: {replicaSpecs: [{tfReplicaType: MASTER, replicas: 2, template: ...}]}}",
      .fix = "Keep one MASTER, and make the rest WORKER or PS."},
     {CheckReplicas}},
    {{.id = "tfjob/template",
      .why = "Each replica but a PS needs a pod template, with a container named tensorflow.",
      .example = "{kind: TfJob, spec: {replicaSpecs: [{tfReplicaType: MASTER}]}}",
      .fix = "Add the template, and name its main container tensorflow."},
     {CheckTemplates}},
    {{.id = "tfjob/restart-policy",
      .why = "Each replica runs as a batch Job, which is refused with the default restartPolicy, Always.",
      .example = "{kind: TfJob, spec: {replicaSpecs: [{template: {spec: {containers: [{name: tensorflow, image: "
                 "\"tf:1\"}]}}}]}}",
      .fix = "Set restartPolicy to OnFailure or Never."},
     {CheckRestartPolicies}},
    {{.id = "tfjob/chief",
      .why = "The only terminationPolicy that the operator takes has MASTER 0 as its chief.",
      .example =
          "{kind: TfJob, spec: {terminationPolicy: {chief: {replicaName: WORKER}}, replicaSpecs: [{template: ...}]}}",
      .fix = "Remove terminationPolicy."},
     {CheckChief}},
    {{.id = "tfjob/no-master",
      .severity = Severity::kWarning,
      .why = "Only the MASTER decides the outcome, so without one the job stays Running after its workers end.",
      .example = "{kind: TfJob, spec: {replicaSpecs: [{tfReplicaType: WORKER, template: ...}]}}",
      .fix = "Make one replica the MASTER."},
     {CheckHasMaster}},
    {{.id = "tfjob/name",
      .why = "The first 40 characters of the name go into Service names, and all of it into a label.",
      .example = "{kind: TfJob, metadata: {name: mnist.v2}, spec: {replicaSpecs: [{template: ...}]}}",
      .fix = "Use at most 63 lower-case letters, digits and -, starting with a letter."},
     {CheckChildNames}},
};

}  // namespace

RuleTable Rules() { return kRules; }

}  // namespace jobgate::tfjob
