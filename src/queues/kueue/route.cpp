#include "queues/kueue/route.h"

#include <algorithm>

#include "base/text.h"
#include "kube/selectors.h"

namespace jobgate::kueue {
namespace {

// Kueue compares only the labels that the flavor itself sets.
bool AffinityAllows(const Field& spec, const Field& labels) {
  const Field terms = NodeSelectorTerms(spec);
  for (const Field term : terms.items()) {
    bool passes = true;
    for (const Field requirement : term["matchExpressions"].items()) {
      const Field label = labels[requirement["key"].text()];
      passes = passes && (!label || Satisfies(label.text(), requirement));
    }
    if (passes) return true;
  }
  return terms.size() == 0;
}

struct FlavorMisfit {
  Field field;
  std::string reason;
};

std::optional<FlavorMisfit> FindFlavorMisfit(const Pod& pod, const Flavor& flavor) {
  const Field spec = pod.role->spec;
  for (const auto [key, value] : flavor.spec["nodeLabels"].members()) {
    const Field own = spec["nodeSelector"][key];
    if (own && own.text() != value.text())
      return FlavorMisfit{own, fmt::format("{} has {}={}", flavor.name, key, value.text())};
  }
  if (!AffinityAllows(spec, flavor.spec["nodeLabels"])) {
    return FlavorMisfit{spec["affinity"]["nodeAffinity"],
                        fmt::format("{} has labels that the node affinity rules out", flavor.name)};
  }
  if (flavor.spec["nodeTaints"].size() == 0) return std::nullopt;
  Tolerations tolerations;
  tolerations.Add(spec["tolerations"]);
  tolerations.Add(flavor.spec["tolerations"]);
  for (const Field item : flavor.spec["nodeTaints"].items()) {
    const Taint taint = Taint::Read(item);
    if (taint.blocks() && !tolerations.Tolerate(taint)) {
      return FlavorMisfit{spec["tolerations"], fmt::format("{} has the taint {}", flavor.name, taint.str())};
    }
  }
  return std::nullopt;
}

bool IsStopped(const Field& queue) { return !Contains({"", "None"}, queue["spec"]["stopPolicy"].text()); }

void CheckQueues(const Route& route, Findings& out) {
  if (route.local_queue.absent && route.label) {
    route.at.cluster.ReportMissing(route.label, "LocalQueue", kLocalQueues, true, "Kueue keeps the job suspended", out);
  }
  if (!route.local_queue.object) return;
  const std::string local = "the LocalQueue " + Quote(NameOf(route.local_queue.object));
  const std::string fix = "use another queue, or tell the platform team";
  const Field home = route.at.cluster.namespace_object();
  const Field selector = route.cluster_queue.object["spec"]["namespaceSelector"];
  if (route.cluster_queue.absent) {
    out.Add(false, route.label,
            fmt::format("{} leads to the ClusterQueue {}, which does not exist", local,
                        Show(route.local_queue.object["spec"]["clusterQueue"])),
            fix);
  } else if (route.cluster_queue.object && (!selector || (home && !Selects(selector, home["metadata"]["labels"])))) {
    out.Add(
        route.label.exists(), route.label,
        fmt::format("{} leads to {}, {} jobs from namespace {}", local, route.QueueName(),
                    selector ? "whose namespaceSelector takes no" : "which has no namespaceSelector and so takes no",
                    route.at.job.namespace_name),
        fix);
  } else if (!route.lacking.empty()) {
    out.Add(false, route.label,
            fmt::format("{} admits nothing while it lacks {}", route.QueueName(), SomeOf(route.lacking)), fix);
  } else if (IsStopped(route.local_queue.object) || IsStopped(route.cluster_queue.object)) {
    out.Add(false, route.label,
            fmt::format("{} is stopped, and admits nothing until its stopPolicy is lifted",
                        IsStopped(route.local_queue.object) ? local : route.QueueName()),
            "wait, or use another queue");
  }
}

void CheckResources(const Route& route, Findings& out) {
  if (!route.cluster_queue.object) return;
  ResourceList reported;
  for (const Pod& pod : route.at.pods) {
    for (const auto& [key, amount] : route.Requested(pod)) {
      const std::string_view resource = key;
      const auto covers = [resource](const ResourceGroup& group) { return Contains(group.resources, resource); };
      if (amount == Quantity() || std::ranges::any_of(route.groups, covers) || reported.Find(resource)) continue;
      reported.Set(resource, amount);
      // Kueue's configuration, which no API shows, is often told to ignore the rarer resources.
      const bool counted = resource == "cpu" || resource == "memory" || IsGpuResource(resource) ||
                           AnyQueueCovers(route.at.cluster.context(), resource);
      out.Add(route.label && counted, pod.FieldOf(resource),
              fmt::format("{} requests {}, and {} has no quota for {}", pod.Subject(), Measure(amount, resource),
                          route.QueueName(), Shorten(resource, 100)),
              "use a queue that covers it, or ask the platform team to add it");
    }
  }
}

void CheckFlavors(const Route& route, Findings& out) {
  for (const Pod& pod : route.at.pods) {
    for (const ResourceGroup& group : route.groups) {
      if (group.flavors.empty() || !route.DrawsOn(pod, group) || !Suitable(pod, group).empty()) continue;
      Field field;
      std::vector<std::string> reasons;
      for (const Flavor& flavor : group.flavors) {
        FlavorMisfit misfit = FindFlavorMisfit(pod, flavor).value_or(FlavorMisfit());
        if (reasons.empty()) field = misfit.field;
        reasons.push_back(std::move(misfit.reason));
      }
      out.Add(route.label.exists(), field,
              fmt::format("no flavor of {} suits {}: {}", route.QueueName(), pod.Subject(), SomeOf(std::move(reasons))),
              "match one of those flavors, or use another queue");
    }
  }
}

// Returns a queue that has 8 of one resource in one flavor, and a job for it.
std::string ExampleInQueue(std::string_view resource, std::string_view in_flavor, std::string_view in_pod, int gpus) {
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
metadata: {{labels: {{kueue.x-k8s.io/queue-name: team}}}}
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:{2}
          containers: [{{name: jax, image: "r.io/a:1", resources: {{limits: {{nvidia.com/gpu: {3}}}}}}}])",
                     resource, in_flavor, in_pod, gpus);
}

using RouteRule = RuleOf<void (*)(const Route& route, Findings& out)>;

std::span<const RouteRule> RouteRules() {
  static const std::string kUncovered = ExampleInQueue("cpu", "", "", 1);
  static const std::string kUnsuited =
      ExampleInQueue("nvidia.com/gpu", "\nspec: {nodeLabels: {gpu: A100}}", "\n          nodeSelector: {gpu: H100}", 1);
  static const std::string kTooLarge = ExampleInQueue("nvidia.com/gpu", "", "", 8);
  static const RouteRule kRules[] = {
      {{.id = "cluster/queue",
        .why = "Kueue never admits a job whose LocalQueue, ClusterQueue or flavor is missing or stopped, or whose "
               "namespace the ClusterQueue does not select. Only the last is an error.",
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
      {{.id = "cluster/queue-resource",
        .why =
            "Kueue never admits a job that requests a resource for which its ClusterQueue has no quota, unless Kueue "
            "is configured to ignore that resource.",
        .example = kUncovered,
        .fix = "Use a queue that covers the resource. If Kueue ignores it, soften this rule in the policy.",
        .needs_context = true},
       CheckResources},
      {{.id = "cluster/queue-flavor",
        .why = "Kueue never admits a pod whose selector, affinity or tolerations rule out every flavor of its "
               "ClusterQueue.",
        .example = kUnsuited,
        .fix = "Match one of the flavors, or use another queue.",
        .needs_context = true},
       CheckFlavors},
      {{.id = "cluster/queue-size",
        .why = "Kueue never admits a job that needs more than its ClusterQueue has and may borrow. A role is not split "
               "between flavors.",
        .example = kTooLarge,
        .fix = "Make the job smaller, or use a queue with more quota.",
        .needs_context = true},
       CheckSize},
  };
  return kRules;
}

}  // namespace

Route::Route(PlannedJob& planned) : at(planned), label(at.job.labels[kKueueQueueLabel]) {
  if (label && label.text().empty()) return;
  // Kueue holds a job by suspending it. Of another kind it may queue the children, and give those a flavor.
  if (at.job.suspend.nowhere()) {
    flavors_unknown = label.exists();
    return;
  }
  local_queue = at.cluster.Local(kLocalQueues, label ? label.text() : "default");
  if (local_queue.object) {
    cluster_queue = at.cluster.ClusterWide(kClusterQueues, local_queue.object["spec"]["clusterQueue"].text());
  }
  if (!cluster_queue.object) {
    flavors_unknown = label || local_queue.object;
    return;
  }
  ReadAdmissionChecks();
  ReadGroups();
  // Kueue sees the template without the operator's additions, and applies a LimitRange's defaults before it lets a
  // limit stand in for a request.
  for (const Pod& pod : at.pods) {
    requests.push_back(
        PodRequests(*pod.role, {.defaults = &at.defaults, .defaults_before_limits = true, .overhead = &pod.overhead})
            .Bounded());
  }
}

void Route::ReadAdmissionChecks() {
  const Field spec = cluster_queue.object["spec"];
  const auto read = [this](std::string_view name) {
    const Found check = at.cluster.ClusterWide(kAdmissionChecks, name);
    if (check.absent) lacking.push_back("the AdmissionCheck " + Quote(name));
    if (!check.object) elsewhere = std::max(elsewhere, QueueFit::Elsewhere::kMaybe);
    if (check.object["spec"]["controllerName"].text() == kMultiKueue) elsewhere = QueueFit::Elsewhere::kYes;
  };
  for (const Field name : spec["admissionChecks"].items()) read(name.text());
  for (const Field check : spec["admissionChecksStrategy"]["admissionChecks"].items()) read(check["name"].text());
}

void Route::ReadGroups() {
  for (const Field written : cluster_queue.object["spec"]["resourceGroups"].items()) {
    ResourceGroup& group = groups.emplace_back();
    for (const Field resource : written["coveredResources"].items()) group.resources.push_back(resource.text());
    for (const Field entry : written["flavors"].items()) {
      const std::string_view name = entry["name"].text();
      const Found flavor = at.cluster.ClusterWide(kResourceFlavors, name);
      if (flavor.absent) lacking.push_back("the ResourceFlavor " + Quote(name));
      flavors_unknown = flavors_unknown || !flavor.object;
      group.flavors.push_back({name, flavor.object["spec"]});
    }
  }
}

bool Route::DrawsOn(const Pod& pod, const ResourceGroup& group) const {
  return std::ranges::any_of(group.resources, [&](std::string_view resource) {
    return resource == "pods" || Requested(pod)[resource] > Quantity();
  });
}

Choice Suitable(const Pod& pod, const ResourceGroup& group) {
  Choice choice;
  for (const Flavor& flavor : group.flavors) {
    if (!FindFlavorMisfit(pod, flavor)) choice.push_back(&flavor);
  }
  return choice;
}

std::string Route::QueueName() const { return "the ClusterQueue " + Quote(NameOf(cluster_queue.object)); }

RuleInfos System::ClusterRules() {
  RuleInfos rules;
  for (const RuleInfo& rule : RouteRules()) rules.push_back(&rule);
  return rules;
}

QueueFit System::Fit(PlannedJob& at) const {
  const Route route(at);
  QueueFit result{route.elsewhere, {.system = info().name, .queue = route.label, .unknown = route.flavors_unknown}};
  if (route.elsewhere == QueueFit::Elsewhere::kYes) return result;
  for (const Pod& pod : at.pods) {
    for (const ResourceGroup& group : route.groups) {
      if (!route.DrawsOn(pod, group)) continue;
      QueueConstraints::Choice& choice = result.constraints.choices[&pod].emplace_back();
      for (const Flavor* flavor : Suitable(pod, group))
        choice.push_back({flavor->name, flavor->spec["nodeLabels"], flavor->spec["tolerations"]});
    }
  }
  RunEach(RouteRules(), route, result.findings);
  return result;
}

}  // namespace jobgate::kueue
