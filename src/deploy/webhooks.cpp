#include <fmt/core.h>

#include "base/text.h"
#include "deploy/manifests.h"
#include "deploy/resource_groups.h"
#include "engine/controller_writes.h"
#include "job/kind/selection.h"
#include "kube/store/cluster_types.h"
#include "policy/policy_objects.h"

namespace jobgate {
namespace {

struct WebhookEntry {
  std::string_view name;
  std::string_view path;
  bool fails_open = false;
  bool reinvoked = false;
  int timeout_seconds = 10;
  std::string match_conditions;
  ResourceGroups objects;
  ResourceGroups subresources;
  ResourceGroups immutables;  // Only a new one is sent.
};

std::string WebhookRules(const ResourceGroups& resources, std::string_view operations) {
  std::string text;
  for (const ResourceGroups::Group& group : resources.groups()) {
    text += fmt::format("      - apiGroups: [{}]\n        apiVersions: [{}]\n{}        operations: [{}]\n",
                        YamlGroup(group.name), group.version, YamlList(8, "resources", group.resources), operations);
  }
  return text;
}

std::string WebhookYaml(const WebhookEntry& webhook) {
  const std::string rules = WebhookRules(webhook.objects, "CREATE, UPDATE") +
                            WebhookRules(webhook.subresources, "UPDATE") + WebhookRules(webhook.immutables, "CREATE");
  if (rules.empty()) return "";
  return fmt::format(R"(  - name: {}.jobgate.dev
    clientConfig:
      service: {{name: jobgate, namespace: jobgate-system, path: {}}}
    failurePolicy: {}
{}    timeoutSeconds: {}
    sideEffects: None
    admissionReviewVersions: [v1]
    namespaceSelector:
      matchExpressions:
        - {{key: kubernetes.io/metadata.name, operator: NotIn, values: [jobgate-system, kube-system]}}
{}    rules:
{})",
                     webhook.name, webhook.path, webhook.fails_open ? "Ignore" : "Fail",
                     webhook.reinvoked ? "    reinvocationPolicy: IfNeeded\n" : "", webhook.timeout_seconds,
                     webhook.match_conditions, rules);
}

// The condition that is true of an update that must go on while jobgate is down, or with `negated` its opposite: one by
// a queue's or a job's controller, or one that changes only finalizers or owners, as a deletion does.
std::string UpkeepCondition(const Settings& settings, bool negated) {
  std::string users;
  for (const std::string_view user : ControllerUsers(settings))
    users += fmt::format("              {},\n", DumpJson(user));
  return fmt::format(R"cel(    matchConditions:
      - name: {}
        expression: |-
          {}(request.operation == "UPDATE" && (
            request.userInfo.username in [
{}            ] ||
            size(object) == size(oldObject) &&
            object.all(key, key == "metadata" || key in oldObject && object[key] == oldObject[key]) &&
            object.metadata.?labels == oldObject.metadata.?labels &&
            object.metadata.?annotations == oldObject.metadata.?annotations))
)cel",
                     negated ? "not-upkeep" : "upkeep", negated ? "!" : "", users);
}

// A kubelet's copy of a static pod only shows what runs already.
constexpr std::string_view kNotMirrorPod = R"cel(      - name: not-from-a-kubelet
        expression: |-
          !("system:nodes" in request.userInfo.?groups.orValue([]))
)cel";

constexpr std::string_view kOnlyGrowth = R"cel(    matchConditions:
      - name: grows
        expression: |-
          object.?spec.?replicas.orValue(0) > oldObject.?spec.?replicas.orValue(0)
)cel";

// `kubectl debug` must work while jobgate is down, whatever else the pod has.
std::string NotPlainDebugging() {
  std::string yaml = fmt::format(
      "      - name: not-plain-debugging\n        expression: |-\n          request.?subResource.orValue(\"\") != {} "
      "||\n",
      DumpJson(kEphemeralSubresource));
  const std::string selector = EphemeralSelector();
  for (const std::string_view line : Split(selector, '\n')) yaml += fmt::format("          {}\n", line);
  return yaml;
}

// The claims that Kubernetes makes for pods were counted with their template or their request. A spec cannot change, so
// an update matters only if it may give a claim to a pod.
constexpr std::string_view kClaimConditions = R"cel(    matchConditions:
      - name: not-made-for-a-pod
        expression: |-
          !(request.userInfo.username in [
            "system:kube-controller-manager",
            "system:kube-scheduler",
            "system:serviceaccount:kube-system:resource-claim-controller",
          ])
      - name: new-or-given-to-a-pod
        expression: |-
          request.operation == "CREATE" ||
          object.metadata.?annotations[?"resource.kubernetes.io/pod-claim-name"].hasValue() &&
          (object.metadata.?annotations != oldObject.metadata.?annotations ||
            object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)
)cel";

WebhookEntry ClaimsWebhook() {
  WebhookEntry claims{
      .name = "claims", .path = "/validate", .fails_open = true, .match_conditions = std::string(kClaimConditions)};
  for (const StoredType& type : ClusterTypes()) {
    if (type.resource() == kClaimTemplates) claims.immutables.Add(type.group, type.version, std::string(type.plural));
    if (type.resource() == kDeviceClaims) claims.objects.Add(type.group, type.version, std::string(type.plural));
  }
  return claims;
}

}  // namespace

std::string WebhookManifests(const Settings& settings) {
  const std::string of_kinds = KindConditions(settings, /*of_training=*/true);
  WebhookEntry validate{
      .name = "validate", .path = "/validate", .match_conditions = UpkeepCondition(settings, true) + of_kinds};
  WebhookEntry mutate{.name = "mutate", .path = "/mutate", .fails_open = true, .reinvoked = true};
  if (!of_kinds.empty()) mutate.match_conditions = "    matchConditions:\n" + of_kinds;
  WebhookEntry workloads{.name = "workloads",
                         .path = "/validate",
                         .fails_open = true,
                         .timeout_seconds = 2,
                         .match_conditions = UpkeepCondition(settings, true) + std::string(kNotMirrorPod) +
                                             NotPlainDebugging() + KindConditions(settings, /*of_training=*/false)};
  WebhookEntry workload_defaults{.name = "workload-defaults",
                                 .path = "/mutate",
                                 .fails_open = true,
                                 .reinvoked = true,
                                 .timeout_seconds = 2,
                                 .match_conditions = workloads.match_conditions};
  // A Scale does not show whether its object is selected, so this one is sent all that grow, and must not hold them up.
  WebhookEntry scale{.name = "scale",
                     .path = "/validate",
                     .fails_open = true,
                     .timeout_seconds = 2,
                     .match_conditions = std::string(kOnlyGrowth)};
  WebhookEntry status{.name = "status", .path = "/mutate", .fails_open = true, .timeout_seconds = 2};
  for (const Kind* kind : settings.catalog->kinds()) {
    const KindInfo& info = kind->info();
    if (!info.is_kubernetes_object) continue;
    const std::string plural(info.plural);
    WebhookEntry& validator = info.is_training ? validate : workloads;
    WebhookEntry& mutator = info.is_training ? mutate : workload_defaults;
    std::vector<std::string_view> versions = info.other_versions;
    versions.insert(versions.begin(), info.version);
    for (const std::string_view version : versions) {
      validator.objects.Add(info.group, version, plural);
      // Without these, `kubectl scale` and a resize would pass every limit.
      if (!info.scale_path.empty())
        (info.selector.empty() ? validate : scale).subresources.Add(info.group, version, plural + "/scale");
      if (info.has_resize) validator.subresources.Add(info.group, version, plural + "/resize");
      if (info.has_resize)
        validator.subresources.Add(info.group, version, fmt::format("{}/{}", plural, kEphemeralSubresource));
      if (info.is_job) mutator.objects.Add(info.group, version, plural);
      if (info.device_selector.empty()) continue;
      for (WebhookEntry* open : {&workloads, &workload_defaults}) open->objects.Add(info.group, version, plural);
    }
    if (info.amends_status_writes) status.subresources.Add(info.group, info.version, plural + "/status");
  }
  WebhookEntry policies{.name = "policies", .path = "/validate", .fails_open = true};
  for (const PolicyKind& kind : kPolicyKinds)
    policies.objects.Add(kPolicyGroup, kPolicyVersion, std::string(kind.plural));
  const WebhookEntry upkeep{.name = "upkeep",
                            .path = "/validate",
                            .fails_open = true,
                            .timeout_seconds = 2,
                            .match_conditions = UpkeepCondition(settings, false) + of_kinds,
                            .objects = validate.objects,
                            .subresources = validate.subresources};
  return fmt::format(R"(# Written by `jobgate manifests webhooks`.
# jobgate fills in each caBundle. Deletes are never sent, so a job can be removed while jobgate is down.
# Each write of a job goes to one of the first two. The second takes the updates that start, evict and delete jobs, and
# fails open. So does the one for policy objects, since a broken one is never put in force. So do those for
# Pods, Deployments and the like, for their scale and for resource claims, which no rollout should wait for.
# Without the annotation, AKS adds to each namespaceSelector, and the next server-side apply meets a conflict.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: jobgate
  annotations:
    admissions.enforcer/disabled: "true"
webhooks:
{}{}{}---
# These fail open: the validator judges whatever comes out of them. The one for status keeps jobgate's conditions when
# a controller writes a job's status.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: jobgate
  annotations:
    admissions.enforcer/disabled: "true"
webhooks:
{}{})",
                     WebhookYaml(validate), WebhookYaml(upkeep),
                     WebhookYaml(policies) + WebhookYaml(scale) + WebhookYaml(workloads) + WebhookYaml(ClaimsWebhook()),
                     WebhookYaml(mutate), WebhookYaml(status) + WebhookYaml(workload_defaults));
}

}  // namespace jobgate
