// What the API server asks of a Deployment, a StatefulSet and the like, besides a valid pod.
#include "kinds/workloads/workloads.h"
#include "kube/selectors.h"
#include "validate/checks.h"
#include "validate/pod/pod_rules.h"

namespace jobgate::workloads {
namespace {

void CheckSelectorOfSet(const Workload& job, Findings& out) {
  // A ReplicationController's selector is a plain map, and defaults to the template's labels.
  if (job.root["kind"].text() == "ReplicationController") return;
  const Field selector = job.root["spec"]["selector"];
  const Field labels = job.roles.front().pod["metadata"]["labels"];
  if (out.Broken(selector) || out.Broken(labels)) return;
  CheckLabelSelector(selector, out);
  // A Kustomization may add both the selector and the labels.
  if (selector["matchLabels"].size() + selector["matchExpressions"].size() == 0) {
    out.Warn(selector, "there is no selector, which the API server requires",
             "add matchLabels with a label of the template");
  } else if (!Selects(selector, labels)) {
    out.Error(selector, "the selector does not match the template's labels",
              "give the template each label that the selector names");
  }
}

void CheckPodsRunForEver(const Role& role, Findings& out) {
  if (const Field policy = role.spec["restartPolicy"]; !Contains({"", "Always"}, policy.text())) {
    out.Error(policy, fmt::format("these pods always restart, and cannot have the restart policy {}", Show(policy)),
              "remove restartPolicy, or use a Job for work that ends");
  }
  if (const Field deadline = role.spec["activeDeadlineSeconds"])
    out.Error(deadline, "these pods cannot have a deadline", "remove it, or use a Job for work that ends");
}

constexpr Rule kTemplateRules[] = {
    {{.id = "workload/selector",
      .why = "A Deployment, a StatefulSet, a DaemonSet or a ReplicaSet finds its pods by its selector. The API server "
             "refuses one that does not match the template.",
      .example = R"(kind: Deployment
spec:
  selector: {matchLabels: {app: chat}}
  template:
    metadata: {labels: {app: chatbot}}
    spec:
      containers: [{name: main, image: "server:1.0", resources: {limits: {nvidia.com/gpu: 1}}}])",
      .fix = "Write the same labels in selector.matchLabels and in the template."},
     {CheckSelectorOfSet}},
    {{.id = "workload/restart-policy",
      .why = "These kinds keep their pods running, so the API server refuses any restart policy but Always, and a "
             "deadline.",
      .example = R"(kind: Deployment
spec:
  selector: {matchLabels: {app: chat}}
  template:
    metadata: {labels: {app: chat}}
    spec:
      restartPolicy: Never
      containers: [{name: main, image: "server:1.0", resources: {limits: {nvidia.com/gpu: 1}}}])",
      .fix = "Remove the field, or use a Job."},
     {EachPod<CheckPodsRunForEver>}},
};

}  // namespace

RuleTable TemplateRules() { return kTemplateRules; }

}  // namespace jobgate::workloads
