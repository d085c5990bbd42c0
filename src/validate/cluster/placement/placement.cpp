#include "validate/cluster/placement/placement.h"

#include <algorithm>

namespace jobgate::fit {
namespace {

// The first filter that leaves a pod no node is the one to blame, so the plainest come first.
constexpr std::array kSelectors = {FilterByNodeName, FilterByNodeAffinity, FilterByQueueFlavors,
                                   FilterByNamespaceSelector};
constexpr std::array kFilters = {
    FilterByTopologyKeys, FilterByNodeResources, FilterByTaints,  FilterByPoolLimits,
    FilterByHostPorts,    FilterByDevices,       FilterByVolumes,
};

constexpr size_t kMostCandidates = 32;

void FindShapeMisfit(Candidate& candidate) {
  if (candidate.misfit || candidate.CountNodes(1) > 0) return;
  NodeGroups left;
  for (const auto& [key, group] : candidate.view.nodes.groups()) {
    if (group.nodes.CountCommon(candidate.selected, 1) > 0) left.push_back(&group);
  }
  for (const Candidate::ShapeTest& test : candidate.tests) {
    const auto fails = [&](const auto* group) { return test.pods_per_node(candidate, *group->shape) == 0; };
    if (std::ranges::all_of(left, fails)) {
      candidate.misfit = test.explain(candidate, std::move(left));
      return;
    }
    std::erase_if(left, fails);
  }
  candidate.misfit = Crowded();
}

// These compare the job's pods with each other, and with those on the nodes.
void FilterTogether(std::span<Candidate> candidates) {
  const Candidate& first = candidates.front();
  if (!first.at.plan.stages.empty()) {
    FilterByPodAntiAffinity(candidates);
    if (!first.view.has_own_pods()) FilterByPodAffinity(candidates);
    if (!first.view.has_own_pods()) FilterByTopologySpread(candidates);
  }
  FilterByPlacedPods(candidates);
}

std::optional<GangMisfit> FindTooFewOfAny(const std::vector<Candidate>& candidates, int64_t pods) {
  int64_t room = 0;
  for (const Candidate& candidate : candidates) {
    const int64_t replicas = candidate.pod.role->replicas;
    room = SaturatingAdd(room, std::min(replicas, candidate.CountPods(replicas)));
  }
  if (room >= pods) return std::nullopt;
  return GangMisfit{GangMisfit::Reason::kTooFewOfAny, {{&candidates.back(), pods}}, pods, room};
}

}  // namespace

bool Placement::fits() const {
  return !gang_misfit && std::ranges::none_of(candidates, [](const auto& each) { return each.misfit.has_value(); });
}

bool Placement::starts() const {
  return !gang_misfit &&
         std::ranges::none_of(candidates, [](const auto& each) { return each.misfit && each.pod.needed; });
}

Placement Place(PlannedJob& at, const QueueConstraints& queue, const ClusterView& view) {
  Placement placement;
  // A cluster with no nodes at all says nothing of those that it will get.
  if (!view.nodes.complete() || view.nodes.size() == 0 || at.pods.empty()) return placement;
  std::vector<Candidate>& candidates = placement.candidates;
  candidates.reserve(std::min(at.pods.size(), kMostCandidates));
  for (const Pod& pod : std::span(at.pods).first(std::min(at.pods.size(), kMostCandidates))) {
    candidates.push_back({at, pod, queue, view});
    Candidate& candidate = candidates.back();
    for (const auto filter : kSelectors) filter(candidate);
    candidate.by_selector = candidate.selected;
    for (const auto filter : kFilters) filter(candidate);
    FindShapeMisfit(candidate);
  }
  FilterTogether(candidates);
  if (!placement.starts()) return placement;

  for (const Stage& stage : at.plan.stages) {
    std::vector<Member> members;
    int64_t pods = 0;
    for (const Candidate& candidate : candidates) {
      const int64_t count = stage.counts[candidate.pod.index];
      if (count > 0) members.push_back({&candidate, count});
      pods = SaturatingAdd(pods, count);
    }
    placement.gang_size = std::max(pods, stage.total);
    placement.gang_misfit = FindGangMisfit(candidates, members);
    if (!placement.gang_misfit && stage.total > pods && candidates.size() == at.pods.size())
      placement.gang_misfit = FindTooFewOfAny(candidates, stage.total);
    if (placement.gang_misfit) return placement;
  }
  // It comes last, since too few nodes for the whole job is the plainer cause.
  FilterByChildJobs(candidates);
  return placement;
}

}  // namespace jobgate::fit
