#include "queues/kueue/route_rules.h"

#include <algorithm>

#include "base/text.h"
#include "kube/claims.h"
#include "queues/kueue/assignment.h"
#include "queues/kueue/domains.h"

namespace jobgate::kueue {
namespace {

void CheckQueues(const Route& route, Findings& out) {
  if (route.local_queue.absent && route.label) {
    route.at.cluster.ReportMissing(route.label, "LocalQueue", kLocalQueues, true, "Kueue keeps the job suspended", out);
  }
  if (std::optional<QueueFault> fault = FindQueueFault(route)) {
    out.Add(route.label && fault->kind == QueueFault::Kind::kOtherNamespaces, route.label, std::move(fault->message),
            std::move(fault->fix));
  }
}

void CheckResources(const Route& route, Findings& out) {
  const Context& cluster = route.at.cluster.context();
  ResourceList reported;
  for (const PodSet& set : route.pod_sets) {
    for (const auto& [key, amount] : set.requests) {
      const std::string_view resource = key;
      const auto covers = [resource](const ResourceGroup& group) { return Contains(group.resources, resource); };
      if (amount == Quantity() || std::ranges::any_of(route.groups, covers) || reported.Find(resource)) continue;
      reported.Set(resource, amount);
      if (route.MayRename(resource)) continue;
      // Kueue's configuration, which no API shows, is often told to ignore the rarer resources.
      const bool counted =
          resource == "cpu" || resource == "memory" || IsGpuResource(resource) || AnyQueueCovers(cluster, resource);
      out.Add(route.label && counted, set.pod.FieldOf(resource),
              fmt::format("{} requests {}, and {} has no quota for {}", set.pod.Subject(), Measure(amount, resource),
                          route.QueueName(), Shorten(resource, 100)),
              "use a queue that covers it, or ask the platform team to add it");
    }
  }
}

// A cluster that serves only v1beta1 may be older than v0.14, where topology-aware scheduling is off by default.
bool IsTopologyCertain(const Route& route) {
  return route.label && !route.cluster_queue.object["apiVersion"].text().ends_with("v1beta1");
}

// Reports each pod set that no flavor suits, if a topology is among the reasons or if it is not, as asked.
void ReportUnsuited(const Route& route, bool for_topology, Findings& out) {
  for (const PodSet& set : route.pod_sets) {
    for (const ResourceGroup& group : route.groups) {
      if (group.flavors.empty() || !set.DrawsOn(group) || !Suitable(route, set, group).empty()) continue;
      FlavorMisfit chief;
      std::vector<std::string> reasons;
      for (const Flavor& flavor : group.flavors) {
        FlavorMisfit misfit = FindFlavorMisfit(route, set, group, flavor).value_or(FlavorMisfit());
        if (reasons.empty() || (misfit.of_topology && !chief.of_topology)) chief = misfit;
        reasons.push_back(std::move(misfit.reason));
      }
      if (chief.of_topology != for_topology) continue;
      out.Add(
          for_topology ? IsTopologyCertain(route) : route.label.exists(), chief.field,
          fmt::format("no flavor of {} suits {}: {}", route.QueueName(), set.pod.Subject(), SomeOf(std::move(reasons))),
          for_topology ? "change the pods' topology annotations to suit one, or use another queue"
                       : "match one of those flavors, or use another queue");
    }
  }
}

void CheckFlavors(const Route& route, Findings& out) { ReportUnsuited(route, /*for_topology=*/false, out); }

void CheckTopologyLevels(const Route& route, Findings& out) {
  ReportUnsuited(route, /*for_topology=*/true, out);
  for (const PodSet& set : route.pod_sets) {
    const auto places_it = [&](const ResourceGroup& group) {
      const Choice choice = set.DrawsOn(group) ? Suitable(route, set, group) : Choice();
      return !choice.empty() &&
             std::ranges::all_of(choice, [&](const Flavor* flavor) { return route.PlacesByTopology(set, *flavor); });
    };
    if (route.groups.size() < 2 || std::ranges::count_if(route.groups, places_it) < 2) continue;
    out.Add(IsTopologyCertain(route), route.label,
            fmt::format("{} would get flavors with a Topology from several resource groups of {}, and Kueue places a "
                        "pod by only one",
                        set.pod.Subject(), route.QueueName()),
            "use another queue, or ask the platform team to cover those resources in one group");
  }
}

void ReportShortage(const Route& route, const Shortage& shortage, bool certain, std::string_view note, Findings& out) {
  out.AddExcess(certain && shortage.is_certain, shortage.field,
                fmt::format("the job needs {} ({}), and even with all that it may borrow {} gives at most {}{}",
                            Measure(shortage.needed, shortage.resource), shortage.terms, route.QueueName(),
                            shortage.limits, note),
                "make the job smaller, or use a queue with more quota", std::string(shortage.resource),
                shortage.needed);
}

void CheckSize(const Route& route, Findings& out) {
  for (const ResourceGroup& group : route.groups) {
    if (const std::optional<Shortage> shortage = FindShortage(route, group, Load::kIdle))
      ReportShortage(route, *shortage, route.label.exists(), "", out);
  }
}

// Returns what Kueue cannot count in a claim, or nothing.
std::string_view WhatKueueRefuses(const PodClaim& claim) {
  for (const Field request : DevicesOf(claim.object)["requests"].items()) {
    if (request["firstAvailable"]) return "firstAvailable";
  }
  for (const ClaimRequest& request : claim.requests) {
    if (std::ranges::any_of(request.alternatives, &DeviceRequest::all)) return "allocationMode All";
    if (std::ranges::any_of(request.alternatives, &DeviceRequest::admin_access)) return "adminAccess";
  }
  return {};
}

void CheckDeviceClaims(const Route& route, Findings& out) {
  if (route.local_queue.absent || !CanQueue(route.at.job) || (!route.local_queue.object && route.label.text().empty()))
    return;
  for (const Pod& pod : route.at.pods) {
    if (!pod.role->spec["resourceClaims"]) continue;
    for (const PodClaim& claim : ReadPodClaims(pod.role->spec, route.at.job.namespace_name, *route.at.job.context)) {
      if (claim.shared) {
        out.Add(false, claim.reference,
                fmt::format("{} names the ResourceClaim {}, and Kueue admits no pod that names one", pod.Subject(),
                            Show(claim.reference)),
                "use a resourceClaimTemplateName");
      } else if (const std::string_view refused = WhatKueueRefuses(claim); !refused.empty()) {
        out.Add(false, claim.reference,
                fmt::format("the ResourceClaimTemplate {} has {}, and Kueue admits no pod with such a claim",
                            Show(claim.reference), refused),
                "use a template that asks for a count of devices of one class");
      }
    }
  }
}

void CheckPriorityClass(const Route& route, Findings& out) {
  const Field name = route.at.job.labels[kKueuePriorityLabel];
  if (name.text().empty() || (!route.label && !route.local_queue.object)) return;
  if (route.at.cluster.ClusterWide(kWorkloadPriorityClasses, name.text()).absent) {
    route.at.cluster.ReportMissing(name, "WorkloadPriorityClass", kWorkloadPriorityClasses, false,
                                   "Kueue does not queue the job", out);
  }
}

// A pod set needs one flavor that has both the quota and the nodes for it.
void CheckDomains(const Route& route, Findings& out) {
  for (const ResourceGroup& group : route.groups) {
    const DomainSearch search(route, group);
    if (const DomainMisfit* misfit = search.MisfitInEveryFlavor()) {
      out.AddExcess(IsTopologyCertain(route) && misfit->is_certain, misfit->field, misfit->message, misfit->fix,
                    "topology", Quantity(misfit->pods));
      return;
    }
    const DomainMisfit* any = search.AnyMisfit();
    if (any == nullptr) continue;
    const auto has_nodes = [&](const PodSet& set, const Flavor& flavor) { return search.Fits(set, flavor); };
    if (const std::optional<Shortage> shortage = FindShortage(route, group, Load::kIdle, has_nodes))
      ReportShortage(route, *shortage, IsTopologyCertain(route) && any->is_certain, "; " + any->message, out);
  }
}

// Returns a queue that has 8 of one resource in one flavor, and a job for it.
std::string ExampleInQueue(std::string_view resource, std::string_view in_flavor, std::string_view in_pod, int gpus,
                           std::string_view in_template = "", std::string_view in_labels = "") {
  return fmt::format(R"(apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {{name: team}}
spec: {{clusterQueue: shared}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {{name: shared}}
spec:
  namespaceSelector: {{}}
  resourceGroups:
    - coveredResources: [{0}]
      flavors: [{{name: a100, resources: [{{name: {0}, nominalQuota: 8}}]}}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {{name: a100}}{1}
---
kind: JAXJob
metadata: {{labels: {{kueue.x-k8s.io/queue-name: team{5}}}}}
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      template:{4}
        spec:{2}
          containers: [{{name: jax, image: "r.io/a:1", resources: {{limits: {{nvidia.com/gpu: {3}}}}}}}])",
                     resource, in_flavor, in_pod, gpus, in_template, in_labels);
}

using RouteRule = RuleOf<void (*)(const Route& route, Findings& out)>;

std::span<const RouteRule> RouteRules() {
  static const std::string kUncovered = ExampleInQueue("cpu", "", "", 1);
  static const std::string kUnsuited =
      ExampleInQueue("nvidia.com/gpu", "\nspec: {nodeLabels: {gpu: A100}}", "\n          nodeSelector: {gpu: H100}", 1);
  static const std::string kTooLarge = ExampleInQueue("nvidia.com/gpu", "", "", 8);
  static const std::string kNoTopology =
      ExampleInQueue("nvidia.com/gpu", "", "", 1,
                     "\n        metadata: {annotations: {kueue.x-k8s.io/podset-required-topology: example.com/rack}}");
  static const std::string kNamedClaim = R"(apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: fabric}
---
)" + ExampleInQueue("nvidia.com/gpu", "", "\n          resourceClaims: [{name: net, resourceClaimName: fabric}]", 1);
  static const std::string kNoSuchPriority =
      ExampleInQueue("nvidia.com/gpu", "", "", 1, "", ", kueue.x-k8s.io/priority-class: urgent");
  static const RouteRule kRules[] = {
      {{.id = kQueueRule,
        .why = "Kueue never admits a job whose queue is missing, is stopped, or lacks a flavor, a Topology or an "
               "active AdmissionCheck, or whose namespace the ClusterQueue does not select. Only the last is an error.",
        .example = R"(kind: JAXJob
metadata: {labels: {kueue.x-k8s.io/queue-name: team}}
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      template: ...)",
        .fix = "Use a queue from `kubectl get localqueues`.",
        .needs_context = true},
       CheckQueues},
      {{.id = kResourceRule,
        .why =
            "Kueue never admits a job that requests a resource for which its ClusterQueue has no quota, unless Kueue "
            "is configured to ignore that resource.",
        .example = kUncovered,
        .fix = "Use a queue that covers the resource. If Kueue ignores it, soften this rule in the policy.",
        .needs_context = true},
       CheckResources},
      {{.id = kFlavorRule,
        .why = "Kueue never admits a pod whose selector, affinity or tolerations rule out every flavor of its "
               "ClusterQueue.",
        .example = kUnsuited,
        .fix = "Match one of the flavors, or use another queue.",
        .needs_context = true},
       CheckFlavors},
      {{.id = kSizeRule,
        .why = "Kueue never admits a job that needs more than its ClusterQueue has and may borrow. A role is not split "
               "between flavors.",
        .example = kTooLarge,
        .fix = "Make the job smaller, or use a queue with more quota.",
        .needs_context = true},
       CheckSize},
      {{.id = kTopologyRule,
        .why = "Kueue never admits pods that ask for a level which no flavor's Topology has, or that no one domain of "
               "that level would hold even if it were empty. The last is an error only under the policy's "
               "cluster.fixedNodes.",
        .example = kNoTopology,
        .fix = "Ask for a wider level, make the role smaller, or use a queue whose flavors have that level.",
        .needs_context = true},
       CheckTopologyLevels},
      {{.id = kClaimRule,
        .severity = Severity::kWarning,
        .why = "From v0.18, Kueue admits no pod that names a ResourceClaim, or whose template has firstAvailable, "
               "allocationMode All or adminAccess. This is only a warning, since older releases ignore claims.",
        .example = kNamedClaim,
        .fix = "Use a ResourceClaimTemplate that asks for a count of devices.",
        .needs_context = true},
       CheckDeviceClaims},
      {{.id = kPriorityRule,
        .severity = Severity::kWarning,
        .why = "Kueue makes no Workload for a job whose WorkloadPriorityClass does not exist, and says so only in its "
               "log. This is only a warning, since the class may be created a moment after the job.",
        .example = kNoSuchPriority,
        .fix = "Name a class from `kubectl get workloadpriorityclasses`.",
        .needs_context = true},
       CheckPriorityClass},
  };
  return kRules;
}

}  // namespace

std::vector<Finding> CheckRoute(const Route& route) {
  std::vector<Finding> findings;
  RunEach(RouteRules(), route, findings);
  return findings;
}

std::vector<Finding> CheckRouteOnNodes(const Route& route) {
  const auto has_topology = [](const ResourceGroup& group) {
    return std::ranges::any_of(group.flavors, &Flavor::has_topology);
  };
  if (std::ranges::none_of(route.groups, has_topology)) return {};
  Findings found;
  found.Begin(*std::ranges::find(RouteRules(), kTopologyRule, &RuleInfo::id));
  CheckDomains(route, found);
  return found.Take();
}

RuleInfos System::ClusterRules() {
  RuleInfos rules;
  for (const RuleInfo& rule : RouteRules()) rules.push_back(&rule);
  return rules;
}

QueueFit System::Fit(PlannedJob& at) const {
  const Route route(at);
  QueueFit result{route.elsewhere, {.system = info().name, .queue = route.label, .unknown = route.flavors_unknown}};
  if (route.elsewhere == QueueFit::Elsewhere::kYes) return result;
  for (const PodSet& set : route.pod_sets) {
    for (const ResourceGroup& group : route.groups) {
      if (!set.DrawsOn(group)) continue;
      QueueConstraints::Choice& choice = result.constraints.choices[&set.pod].emplace_back();
      for (const Flavor* flavor : Suitable(route, set, group))
        choice.push_back({flavor->name, flavor->spec["nodeLabels"], flavor->spec["tolerations"]});
    }
  }
  result.findings = CheckRoute(route);
  if (std::ranges::count(result.findings, Severity::kError, &Finding::severity) == 0)
    result.node_findings = CheckRouteOnNodes(route);
  return result;
}

}  // namespace jobgate::kueue
