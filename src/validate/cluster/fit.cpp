#include "validate/cluster/fit.h"

#include <algorithm>

#include "kube/device_index.h"
#include "kube/store/cluster_types.h"
#include "validate/cluster/checks.h"
#include "validate/cluster/nodes.h"
#include "validate/cluster/placement/volumes.h"

namespace jobgate {
namespace fit {
namespace {

// These are in the order in which a job meets them. An example's earlier documents are all that its cluster has.
constexpr RuleOf<void (*)(PlannedJob& at, Findings& out)> kNamespaceRules[] = {
    {{.id = "cluster/pod-security",
      .why = "The namespace enforces a Pod Security level, and the API server refuses each pod that falls short of it.",
      .example = R"(apiVersion: v1
kind: Namespace
metadata: {name: default, labels: {pod-security.kubernetes.io/enforce: baseline}}
---
kind: JAXJob
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          hostIPC: true
          containers: [{name: jax, image: "r.io/a:1"}])",
      .fix = "Change the pod to meet the level, or use a namespace that allows it.",
      .needs_context = true},
     CheckPodSecurity},
    {{.id = "cluster/limit-range",
      .why = "The API server refuses a pod that breaks a LimitRange of its namespace, once that range's defaults are "
             "filled in.",
      .example = R"(apiVersion: v1
kind: LimitRange
metadata: {name: sizes}
spec: {limits: [{type: Container, max: {nvidia.com/gpu: 4}}]}
---
kind: JAXJob
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          containers: [{name: jax, image: "r.io/a:1", resources: {limits: {nvidia.com/gpu: 8}}}])",
      .fix = "Keep each request and limit within the range.",
      .needs_context = true},
     CheckLimitRanges},
    {{.id = "cluster/quota",
      .why = "The pods that must exist together take more than a ResourceQuota allows even when nothing else runs, or "
             "a container leaves out a value that the quota counts.",
      .example = R"(apiVersion: v1
kind: ResourceQuota
metadata: {name: team}
spec: {hard: {requests.nvidia.com/gpu: 8}}
---
kind: JAXJob
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          containers: [{name: jax, image: "r.io/a:1", resources: {limits: {nvidia.com/gpu: 8}}}])",
      .fix = "Make the job smaller, or ask the platform team for more quota.",
      .needs_context = true},
     CheckQuotas},
    {{.id = "cluster/priority-class",
      .why = "The API server refuses a pod whose PriorityClass does not exist, or that states another priority than "
             "its class has. A missing class is only a warning.",
      .example = R"(kind: JAXJob
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          priorityClassName: urgent
          containers: [{name: jax, image: "r.io/a:1"}])",
      .fix = "Name a class from `kubectl get priorityclasses`, and leave priority out.",
      .needs_context = true},
     CheckPriorityClasses},
    {{.id = "cluster/runtime-class",
      .why = "The API server refuses a pod whose RuntimeClass does not exist, or that contradicts its selector or "
             "overhead. A missing class is only a warning.",
      .example = R"(kind: JAXJob
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          runtimeClassName: nvidia
          containers: [{name: jax, image: "r.io/a:1"}])",
      .fix = "Name a class from `kubectl get runtimeclasses`.",
      .needs_context = true},
     CheckRuntimeClasses},
    {{.id = "cluster/service-account",
      .severity = Severity::kWarning,
      .why = "The API server refuses a pod whose ServiceAccount does not exist. This is only a warning, since it may "
             "be created a moment after the job.",
      .example = R"(kind: JAXJob
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          serviceAccountName: trainer
          containers: [{name: jax, image: "r.io/a:1"}])",
      .fix = "Create the account in the job's namespace, or name one that is there.",
      .needs_context = true},
     CheckServiceAccounts},
    {{.id = "cluster/claim",
      .why = "A pod is not scheduled while its claim is missing, or has no StorageClass or volume. Only one pod can "
             "mount a ReadWriteOncePod claim, and "
             "a ReadWriteOnce disk attaches to one node. Only ReadWriteOncePod is an error.",
      .example = R"(kind: JAXJob
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          volumes: [{name: data, persistentVolumeClaim: {claimName: imagenet}}]
          containers: [{name: jax, image: "r.io/a:1"}])",
      .fix = "Create the claim, as ReadWriteMany if several pods mount it.",
      .needs_context = true},
     CheckClaims},
    {{.id = "cluster/device-claim",
      .severity = Severity::kWarning,
      .why = "A pod is not scheduled while its ResourceClaimTemplate, its ResourceClaim or a DeviceClass that they "
             "name is "
             "missing. That is only a warning, since it may be created a moment after the job. It is an error if more "
             "than 256 pods must share one claim.",
      .example = R"(kind: JAXJob
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          resourceClaims: [{name: gpus, resourceClaimTemplateName: eight-gpus}]
          containers: [{name: jax, image: "r.io/a:1"}])",
      .fix = "Create it, or name one that is there.",
      .needs_context = true},
     CheckDeviceClaims},
    {{.id = "cluster/secret",
      .severity = Severity::kWarning,
      .why = "A pod that needs a missing Secret is scheduled, holds its GPUs, and never starts. The server may not "
             "read Secrets, so only `lint --cluster` checks this.",
      .example = R"(kind: JAXJob
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          volumes: [{name: token, secret: {secretName: hub}}]
          containers: [{name: jax, image: "r.io/a:1"}])",
      .fix = "Create the Secret in the job's namespace, or mark it optional.",
      .needs_context = true},
     CheckSecrets},
    {{.id = "cluster/config-map",
      .severity = Severity::kWarning,
      .why = "A pod that needs a missing ConfigMap is scheduled, holds its GPUs, and never starts. Only `lint "
             "--cluster` checks this.",
      .example = R"(kind: JAXJob
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          volumes: [{name: settings, configMap: {name: settings}}]
          containers: [{name: jax, image: "r.io/a:1"}])",
      .fix = "Create the ConfigMap in the job's namespace, or mark it optional.",
      .needs_context = true},
     CheckConfigMaps},
};

// A job meets these after its queue system's.
constexpr RuleOf<void (NodeFit::*)(Findings& out) const> kNodeRules[] = {
    {{.id = "cluster/node",
      .why = "No node has, and no pool can make one with, the labels, the size and the volumes that a pod needs, "
             "without a taint that keeps it off. This is an error only under the policy's cluster.fixedNodes, since an "
             "autoscaler may add other nodes.",
      .example = R"(apiVersion: v1
kind: Node
metadata: {name: gpu-0}
status: {allocatable: {nvidia.com/gpu: 8}}
---
kind: JAXJob
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          containers: [{name: jax, image: "r.io/a:1", resources: {limits: {nvidia.com/gpu: 16}}}])",
      .fix = "Change the constraint that the finding names.",
      .needs_context = true},
     &NodeFit::CheckPods},
    {{.id = "cluster/gang",
      .why = "Each pod fits a node, but those that must run together would not fit even an empty cluster with "
             "its pools grown, for their size, affinity or spread. This is an error only under the policy's "
             "cluster.fixedNodes, since an autoscaler may add other nodes.",
      .example = R"(apiVersion: v1
kind: Node
metadata: {name: gpu-0}
status: {allocatable: {nvidia.com/gpu: 8}}
---
kind: JAXJob
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          containers: [{name: jax, image: "r.io/a:1", resources: {limits: {nvidia.com/gpu: 8}}}])",
      .fix = "Run fewer or smaller pods, or let them use other nodes.",
      .needs_context = true},
     &NodeFit::CheckGang},
};

// The rules compare each container with each bound and node shape, so their cost needs a limit of its own.
bool IsOfUsualSize(const Workload& job) {
  constexpr size_t kMostRoles = 128;
  constexpr size_t kMostContainers = 512;
  size_t containers = 0;
  for (const Role& role : job.roles) containers += role.containers.size();
  return job.roles.size() <= kMostRoles && containers <= kMostContainers;
}

std::vector<Finding> AsWarnings(std::vector<Finding> findings) {
  for (Finding& finding : findings) finding.severity = Severity::kWarning;
  return findings;
}

// With no cluster, a queue among the linted files still says what the job will meet.
std::vector<Finding> CheckWithoutCluster(const Kind& kind, const Workload& job, QueueSystemList systems) {
  for (const QueueSystem* system : systems) {
    if (!system->FindsQueueInFiles(job)) continue;
    PlannedJob at(kind, job);
    return AsWarnings(system->Fit(at).findings);
  }
  return {};
}

}  // namespace
}  // namespace fit

std::vector<Finding> CheckFit(const Kind& kind, const Workload& job, const FitOptions& options) {
  if (!kind.info().is_job || !kind.info().is_kubernetes_object) return {};
  if (!job.unchecked.empty() || !fit::IsOfUsualSize(job)) return {};
  if (kind.lifecycle() != nullptr && kind.lifecycle()->ManagedElsewhere(job)) return {};

  if (!job.context->has_cluster()) return fit::CheckWithoutCluster(kind, job, options.queue_systems);
  using Elsewhere = fit::QueueFit::Elsewhere;
  fit::PlannedJob at(kind, job);
  fit::QueueFit queues;
  for (const QueueSystem* system : options.queue_systems) {
    fit::QueueFit one = system->Fit(at);
    queues.elsewhere = std::max(queues.elsewhere, one.elsewhere);
    if (one.constraints.unknown || !one.constraints.choices.empty()) queues.constraints = std::move(one.constraints);
    std::ranges::move(one.findings, std::back_inserter(queues.findings));
    std::ranges::move(one.node_findings, std::back_inserter(queues.node_findings));
  }
  if (queues.elsewhere == Elsewhere::kYes) return {};
  std::vector<Finding> findings;
  fit::RunEach(fit::kNamespaceRules, at, findings);
  std::ranges::move(queues.findings, std::back_inserter(findings));
  const fit::NodeFit nodes(at, queues.constraints, options);
  fit::RunEach(fit::kNodeRules, nodes, findings);
  if (!queues.node_findings.empty() && nodes.fits()) {
    std::ranges::move(nodes.is_closed() ? queues.node_findings : fit::AsWarnings(queues.node_findings),
                      std::back_inserter(findings));
  }
  return queues.elsewhere == Elsewhere::kMaybe ? fit::AsWarnings(std::move(findings)) : findings;
}

RuleInfos ClusterRules() {
  RuleInfos rules;
  for (const RuleInfo& rule : fit::kNamespaceRules) rules.push_back(&rule);
  for (const RuleInfo& rule : fit::kNodeRules) rules.push_back(&rule);
  return rules;
}

void PrepareFit(const Context& cluster, std::string_view resource) {
  if (resource == kNodes) fit::NodeIndex::Of(cluster);
  if (resource == kResourceSlices) DeviceIndex::Of(cluster);
  if (resource == kVolumes) fit::PrepareVolumes(cluster);
}

}  // namespace jobgate
