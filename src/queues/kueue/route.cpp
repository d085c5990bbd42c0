#include "queues/kueue/route.h"

#include <algorithm>

#include "base/masking.h"
#include "base/text.h"
#include "diagnose/evidence/evidence.h"
#include "kube/claims.h"
#include "kube/selectors.h"

namespace jobgate::kueue {
namespace {

constexpr std::string_view kProvisioningController = "kueue.x-k8s.io/provisioning-request";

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

std::optional<FlavorMisfit> FindNodeMisfit(const Field& spec, const Flavor& flavor) {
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

std::optional<FlavorMisfit> FindLevelMisfit(const TopologyRequest& request, const Flavor& flavor) {
  const auto misfit = [&](const Field& field, std::string_view what) {
    return FlavorMisfit{
        field, fmt::format("the Topology {} of {} {}", Show(flavor.spec["topologyName"]), flavor.name, what), true};
  };
  const auto lacks = [&](const Field& field, std::string_view level) {
    return misfit(field, fmt::format("has no level {}, only {}", Quote(level), ListOf(flavor.levels, "and")));
  };
  if (request.is_turned_off)
    return misfit(request.unconstrained, "takes no pods whose unconstrained topology is false");
  auto above = flavor.levels.begin();
  if (const Field own = request.required ? request.required : request.preferred) {
    above = std::ranges::find(flavor.levels, own.text());
    if (above == flavor.levels.end()) return lacks(own, own.text());
  }
  for (const TopologyRequest::Slice& slice : request.slices) {
    const auto level = std::ranges::find(flavor.levels, slice.level);
    if (level == flavor.levels.end()) return lacks(slice.field, slice.level);
    if (level < above)
      return misfit(slice.field,
                    fmt::format("has the slices' level {} above {}, which must hold them", *level, *above));
    above = level;
  }
  return std::nullopt;
}

std::optional<FlavorMisfit> FindTopologyMisfit(const Route& route, const PodSet& set, const ResourceGroup& group,
                                               const Flavor& flavor) {
  const Field asked = set.topology.field();
  if (flavor.spec.nowhere() || !set.topology.faults.empty()) return std::nullopt;
  if (!asked) {
    if (!flavor.has_topology() || route.all_flavors_have_topology) return std::nullopt;
    return FlavorMisfit{set.pod.role->pod["metadata"]["annotations"],
                        fmt::format("{} takes only pods that ask for a topology", flavor.name), true};
  }
  if (flavor.has_topology()) return flavor.levels.empty() ? std::nullopt : FindLevelMisfit(set.topology, flavor);
  const auto is_requested = [&](std::string_view resource) { return set.requests[resource] > Quantity(); };
  if (std::ranges::none_of(group.resources, is_requested)) return std::nullopt;
  return FlavorMisfit{asked, fmt::format("{} has no Topology", flavor.name), true};
}

bool IsStopped(const Field& queue) { return !Contains({"", "None"}, queue["spec"]["stopPolicy"].text()); }

}  // namespace

bool PodSet::DrawsOn(const ResourceGroup& group) const {
  return std::ranges::any_of(group.resources, [&](std::string_view resource) {
    return resource == "pods" || requests[resource] > Quantity();
  });
}

Route::Route(PlannedJob& planned) : at(planned), label(at.job.labels[kKueueQueueLabel]) {
  if (label && label.text().empty()) return;
  // Of another kind Kueue may queue the children, and give those a flavor.
  if (!CanQueue(at.job)) {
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
  ReadGroups();
  ReadAdmissionChecks();
  // Kueue sees the template without the operator's additions, and applies a LimitRange's defaults before it lets a
  // limit stand in for a request.
  pod_sets.reserve(at.pods.size());
  for (const Pod& pod : at.pods) {
    const PodOptions options{.defaults = &at.defaults, .defaults_before_limits = true, .overhead = &pod.overhead};
    pod_sets.push_back({pod, LeastPodSetCount(at.job, *pod.role), PodRequests(*pod.role, options).Bounded(),
                        TopologyRequest(at.job, *pod.role)});
  }
}

void Route::ReadGroups() {
  for (const Field written : cluster_queue.object["spec"]["resourceGroups"].items()) {
    ResourceGroup& group = groups.emplace_back();
    for (const Field resource : written["coveredResources"].items()) group.resources.push_back(resource.text());
    for (const Field entry : written["flavors"].items()) {
      const std::string_view name = entry["name"].text();
      const Found found = at.cluster.ClusterWide(kResourceFlavors, name);
      if (found.absent) lacking.push_back("the ResourceFlavor " + Quote(name));
      flavors_unknown = flavors_unknown || !found.object;
      Flavor& flavor = group.flavors.emplace_back(Flavor{name, found.object["spec"]});
      if (flavor.has_topology()) {
        ReadTopology(flavor);
      } else if (found.object) {
        all_flavors_have_topology = false;
      }
    }
  }
}

void Route::ReadTopology(Flavor& flavor) {
  const Field name = flavor.spec["topologyName"];
  const Found topology = at.cluster.ClusterWide(kTopologies, name.text());
  if (topology.absent) lacking.push_back("the Topology " + Show(name));
  for (const Field level : topology.object["spec"]["levels"].items())
    flavor.levels.push_back(level["nodeLabel"].text());
}

void Route::ReadAdmissionChecks() {
  const Field spec = cluster_queue.object["spec"];
  for (const Field name : spec["admissionChecks"].items()) ReadAdmissionCheck(name.text(), {});
  for (const Field check : spec["admissionChecksStrategy"]["admissionChecks"].items())
    ReadAdmissionCheck(check["name"].text(), check["onFlavors"]);
}

void Route::ReadAdmissionCheck(std::string_view name, const Field& on_flavors) {
  const Found check = at.cluster.ClusterWide(kAdmissionChecks, name);
  const std::string_view controller = check.object["spec"]["controllerName"].text();
  if (check.absent) lacking.push_back("the AdmissionCheck " + Quote(name));
  if (!check.object) elsewhere = std::max(elsewhere, QueueFit::Elsewhere::kMaybe);
  if (controller == kMultiKueue) elsewhere = QueueFit::Elsewhere::kYes;
  if (check.object && controller != kProvisioningController) return;
  const std::vector<std::string> names = ReadStrings(on_flavors);
  for (ResourceGroup& group : groups) {
    for (Flavor& flavor : group.flavors) {
      if (names.empty() || std::ranges::count(names, flavor.name) > 0) flavor.nodes_come_later = true;
    }
  }
}

std::string Route::QueueName() const { return "the ClusterQueue " + Quote(NameOf(cluster_queue.object)); }

bool Route::MayRename(std::string_view resource) const {
  const auto may_be_its_name = [resource](std::string_view covered) {
    return covered != resource && !Contains({"cpu", "memory", "pods", "ephemeral-storage"}, covered);
  };
  const auto has_such_a_name = [&](const ResourceGroup& group) {
    return std::ranges::any_of(group.resources, may_be_its_name);
  };
  return IsExtended(resource) && std::ranges::any_of(groups, has_such_a_name) &&
         DeviceClasses::Of(at.cluster.context())->Serving(resource) != nullptr;
}

bool Route::PlacesByTopology(const PodSet& set, const Flavor& flavor) const {
  return flavor.has_topology() && set.topology.faults.empty() &&
         (set.topology.field() || (all_flavors_have_topology && !flavors_unknown));
}

std::optional<FlavorMisfit> FindFlavorMisfit(const Route& route, const PodSet& set, const ResourceGroup& group,
                                             const Flavor& flavor) {
  std::optional<FlavorMisfit> misfit = FindNodeMisfit(set.pod.role->spec, flavor);
  return misfit ? misfit : FindTopologyMisfit(route, set, group, flavor);
}

Choice Suitable(const Route& route, const PodSet& set, const ResourceGroup& group) {
  Choice choice;
  for (const Flavor& flavor : group.flavors) {
    if (!FindFlavorMisfit(route, set, group, flavor)) choice.push_back(&flavor);
  }
  return choice;
}

std::optional<QueueFault> FindQueueFault(const Route& route) {
  using Kind = QueueFault::Kind;
  const Field& local = route.local_queue.object;
  const Field& shared = route.cluster_queue.object;
  if (!local) return std::nullopt;
  const auto local_name = [&] { return "the LocalQueue " + Quote(NameOf(local)); };
  const char* fix = "use another queue, or tell the platform team";
  if (route.cluster_queue.absent) {
    return QueueFault{Kind::kNoClusterQueue,
                      fmt::format("{} leads to the ClusterQueue {}, which does not exist", local_name(),
                                  Show(local["spec"]["clusterQueue"])),
                      fix};
  }
  const Field home = route.at.cluster.namespace_object();
  const Field selector = shared["spec"]["namespaceSelector"];
  if (shared && (!selector || (home && !Selects(selector, home["metadata"]["labels"])))) {
    return QueueFault{
        Kind::kOtherNamespaces,
        fmt::format("{} leads to {}, {} jobs from namespace {}", local_name(), route.QueueName(),
                    selector ? "whose namespaceSelector takes no" : "which has no namespaceSelector and so takes no",
                    route.at.job.namespace_name),
        fix, /*is_of_local_queue=*/true};
  }
  if (!route.lacking.empty()) {
    return QueueFault{Kind::kInactive,
                      fmt::format("{} admits nothing while it lacks {}", route.QueueName(), SomeOf(route.lacking)),
                      fix};
  }
  if (IsStopped(local) || IsStopped(shared)) {
    return QueueFault{Kind::kInactive,
                      fmt::format("{} is stopped, and admits nothing until its stopPolicy is lifted",
                                  IsStopped(local) ? local_name() : route.QueueName()),
                      "ask the platform team when it resumes, or use another queue", IsStopped(local)};
  }
  if (const bool is_local = local["metadata"]["deletionTimestamp"].exists();
      is_local || shared["metadata"]["deletionTimestamp"]) {
    return QueueFault{
        Kind::kInactive,
        fmt::format("{} is being deleted, and admits nothing", is_local ? local_name() : route.QueueName()), fix,
        is_local};
  }
  // Only this condition tells of an AdmissionCheck that no controller has taken up.
  const Field active = shared["status"]["conditions"].find("type", "Active");
  if (active["status"].text() != "False") return std::nullopt;
  return QueueFault{Kind::kInactive,
                    fmt::format("{} is inactive ({}): {}", route.QueueName(), Relayed(active["reason"].text(), 63),
                                stuck::Relay(active["message"].text())),
                    fix};
}

}  // namespace jobgate::kueue
