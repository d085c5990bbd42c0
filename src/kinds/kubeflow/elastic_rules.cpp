#include "kinds/kubeflow/kubeflow.h"
#include "validate/checks.h"

namespace jobgate::kubeflow {
namespace {

Field ElasticPolicyOf(const Workload& job) {
  const Id id = FrameworkOf(job).id;
  return id == Id::kPyTorch || id == Id::kPaddle ? job.root["spec"]["elasticPolicy"] : Field();
}

void CheckElasticWorker(const Workload& job, Findings& out) {
  const Field elastic = ElasticPolicyOf(job);
  const Field roles = RoleMap(job);
  if (!elastic || job.roles.empty() || out.Broken(elastic)) return;
  const bool unbounded = !elastic["minReplicas"] && !elastic["maxReplicas"];
  const bool pytorch = FrameworkOf(job).id == Id::kPyTorch;
  if (roles["Worker"]) {
    if (pytorch && unbounded && roles["Master"]) {
      out.Warn(elastic, "with no bounds the rendezvous counts only the workers, and leaves the Master out",
               "set minReplicas and maxReplicas, or remove the Master");
    }
  } else if ((pytorch || unbounded) && roles.size() == 1 && roles["Master"]) {
    // Any other role is unknown, and is reported as that.
    out.Error(roles["Worker"], "elasticPolicy needs a Worker", "add a Worker, or remove elasticPolicy")
        .crashes_operator = unbounded;
  }
}

void CheckElasticBounds(const Workload& job, Findings& out) {
  const Field elastic = ElasticPolicyOf(job);
  const Field least = elastic["minReplicas"];
  const Field most = elastic["maxReplicas"];
  // With metrics the bounds go into an autoscaler, which is refused before any pod is made.
  const Severity severity =
      FrameworkOf(job).id == Id::kPyTorch && elastic["metrics"] ? Severity::kError : Severity::kWarning;
  for (const Field& bound : {least, most}) {
    if (bound.integer().value_or(1) >= 1) continue;
    out.Add(severity, bound.origin(), fmt::format("{} cannot be {}", FieldName(bound), Show(bound)), "use 1 or more");
    return;
  }
  if (least.integer() && most.integer() && least.integer() > most.integer()) {
    out.Add(severity, least.origin(), fmt::format("minReplicas, {}, is above maxReplicas, {}", Show(least), Show(most)),
            "lower minReplicas or raise maxReplicas");
  }
}

void CheckRendezvous(const Workload& job, Findings& out) {
  const Field settings = ElasticPolicyOf(job)["rdzvConf"];
  if (settings.is_array() && settings.size() == 0) {
    out.Error(settings, "an empty rdzvConf crashes the operator", "remove rdzvConf");
  }
}

void CheckProcessCount(const Workload& job, Findings& out) {
  constexpr std::string_view kWords[] = {"auto", "cpu", "gpu", "xpu"};
  const Field current = job.root["spec"]["nprocPerNode"];
  const Field deprecated = ElasticPolicyOf(job)["nProcPerNode"];
  if (deprecated && current) {
    out.Error(deprecated, "nProcPerNode cannot be used beside spec.nprocPerNode", "keep only spec.nprocPerNode");
  } else if (deprecated) {
    out.Warn(deprecated, "nProcPerNode is deprecated",
             fmt::format("write spec.nprocPerNode: \"{}\" instead", Show(deprecated)));
  }
  const std::string_view count = current.text();
  const bool positive =
      count.find_first_not_of("0123456789") == count.npos && count.find_first_not_of('0') != count.npos;
  if (count.empty() || positive || Contains(kWords, count)) return;
  out.Warn(current, fmt::format("torchrun does not take {} processes for each node", Show(current)),
           "use a number in quotes, or auto, cpu or gpu");
}

constexpr Rule kElasticRules[] = {
    {{.id = "kubeflow/elastic-worker",
      .why = "An elastic job scales its Worker. Without one it is refused, or crashes the operator. Without bounds, a "
             "PyTorchJob's Master is left out of the node count.",
      .example =
          "{kind: PaddleJob, spec: {elasticPolicy: {maxRestarts: 3}, paddleReplicaSpecs: {Master: {template: ...}}}}",
      .fix = "Use Worker alone, with minReplicas and maxReplicas."},
     {CheckElasticWorker}},
    {{.id = "kubeflow/elastic-bounds",
      .why = "With metrics, the bounds go into an autoscaler. If that is refused, no pod is made.",
      .example =
          "{kind: PyTorchJob, spec: {elasticPolicy: {minReplicas: 4, maxReplicas: 2}, pytorchReplicaSpecs: {Worker: "
          "{template: ...}}}}",
      .fix = "Keep 1 <= minReplicas <= maxReplicas."},
     {CheckElasticBounds}},
    {{.id = "kubeflow/rendezvous",
      .why = "The operator panics while it builds a pod for a PyTorchJob whose rdzvConf is an empty list.",
      .example =
          "{kind: PyTorchJob, spec: {elasticPolicy: {rdzvConf: []}, pytorchReplicaSpecs: {Worker: {template: ...}}}}",
      .fix = "Remove rdzvConf.",
      .crashes_operator = true},
     {CheckRendezvous}},
    {{.id = "kubeflow/processes",
      .why = "elasticPolicy.nProcPerNode is deprecated, and is refused beside its successor, spec.nprocPerNode.",
      .example = "{kind: PyTorchJob, spec: {elasticPolicy: {nProcPerNode: 2}, pytorchReplicaSpecs: {Worker: {template: "
                 "...}}}}",
      .fix = "Use only spec.nprocPerNode: a number in quotes, or auto, cpu or gpu."},
     {CheckProcessCount}},
};

}  // namespace

RuleTable ElasticRules() { return kElasticRules; }

}  // namespace jobgate::kubeflow
