#include "base/failure.h"
#include "validate/cluster/placement/candidate.h"

namespace jobgate::fit {
namespace {

struct PodTolerations {
  // Returns null if the pod tolerates them all.
  const Taint* FindUntolerated(const ClusterView& view, const NodeShape& shape) const {
    if (view.ignores_taints) return nullptr;
    const Taint* lasting = all.FindUntolerated(shape.taints);
    return lasting != nullptr || view.at_its_best ? lasting : all.FindUntolerated(shape.passing_taints);
  }

  Tolerations all;
  std::optional<Tree> of_namespace;
};

// Returns null if they cannot be told.
std::shared_ptr<const PodTolerations> ReadTolerations(const Candidate& candidate) {
  const Pod& pod = candidate.pod;
  auto read = std::make_shared<PodTolerations>();
  read->all.Add(pod.role->spec["tolerations"]);
  if (candidate.is_scheduled_by_name()) read->all.AddKey("", "NoSchedule");
  for (const auto& pool : candidate.view.pools) {
    for (const Taint& taint : pool->startup_taints) {
      if (candidate.view.at_its_best) read->all.AddKey(taint.key, taint.effect);
    }
  }
  if (pod.is_made) return read;
  if (candidate.queue.unknown || (pod.role->spec["runtimeClassName"] && !pod.runtime_class.object)) return nullptr;
  read->all.Add(pod.runtime_class.object["scheduling"]["tolerations"]);
  // The admission plugin ExtendedResourceToleration does this. No API shows it, and managed clusters have it on.
  for (const auto& [resource, amount] : pod.requests) {
    if (IsExtended(resource)) read->all.AddKey(resource, "NoSchedule");
  }
  for (const QueueConstraints::Choice& choice : candidate.queue.ChoicesOf(pod)) {
    for (const QueueConstraints::Flavor& flavor : choice) read->all.Add(flavor.tolerations);
  }
  const Field annotations = candidate.at.cluster.namespace_object()["metadata"]["annotations"];
  const Field defaults = annotations["scheduler.alpha.kubernetes.io/defaultTolerations"];
  if (!defaults) return read;
  try {
    constexpr size_t kMostValues = 1000;
    read->all.Add(read->of_namespace.emplace(ParseJson(defaults.text(), kMostValues), Derivation()).root());
    return read;
  } catch (const Failure&) {
    return nullptr;
  }
}

}  // namespace

void FilterByTaints(Candidate& candidate) {
  const std::shared_ptr<const PodTolerations> tolerations = ReadTolerations(candidate);
  if (!tolerations) return;
  candidate.tolerates = [tolerations](const ClusterView& view, const NodeShape& shape) {
    return tolerations->FindUntolerated(view, shape) == nullptr;
  };
  const auto pods_per_node = [](const Candidate& of, const NodeShape& shape) {
    return of.tolerates(of.view, shape) ? INT32_MAX : 0;
  };
  const auto explain = [tolerations](const Candidate& of, NodeGroups groups) {
    std::set<std::string> taints;
    for (const auto* group : groups) taints.insert(tolerations->FindUntolerated(of.view, *group->shape)->str());
    return Untolerated{std::move(taints), std::move(groups)};
  };
  candidate.tests.push_back({pods_per_node, explain});
}

}  // namespace jobgate::fit
