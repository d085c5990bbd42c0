#include "validate/cluster/placement/placement.h"

#include <algorithm>
#include <map>

#include "validate/cluster/placement/packing.h"

namespace jobgate::fit {
namespace {

// The first filter that leaves a pod no node is the one to blame, so the plainest come first.
constexpr std::array kFilters = {FilterByNodeName,          FilterByNodeAffinity,  FilterByQueueFlavors,
                                 FilterByNamespaceSelector, FilterByNodeResources, FilterByTaints,
                                 FilterByHostPorts};
// These compare the job's pods with each other.
constexpr std::array kGangFilters = {FilterByPodAntiAffinity};

constexpr size_t kMostCandidates = 32;
constexpr size_t kMostPackedRoles = 8;

using GangReason = GangMisfit::Reason;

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
}

Packing PackingOf(const std::vector<Member>& members, const ClusterView& view) {
  ResourceList resources;
  std::map<std::string_view, size_t> exclusions;
  for (const Member& member : members) {
    resources.Fill(member.candidate->size);
    for (const Exclusion& exclusion : member.candidate->exclusions)
      exclusions.emplace(exclusion.key, exclusions.size());
  }
  const auto size_of = [&](const auto& amount_of, int64_t of_each_exclusion) {
    std::vector<int64_t> size(exclusions.size(), of_each_exclusion);
    for (const auto& [resource, ignored] : resources) size.push_back(SchedulerUnits(amount_of(resource), resource));
    return size;
  };

  Packing packing;
  for (const Member& member : members) {
    std::vector<int64_t> size = size_of([&](std::string_view resource) { return member.candidate->size[resource]; }, 0);
    for (const Exclusion& exclusion : member.candidate->exclusions) size[exclusions.at(exclusion.key)] = 1;
    packing.pods.push_back({std::move(size), member.count});
  }
  for (const auto& [key, group] : view.nodes.groups()) {
    // The nodes of one shape are split by which roles may go there.
    std::map<uint32_t, NodeSet> parts = {{0, group.nodes}};
    for (size_t i = 0; i < members.size(); ++i) {
      if (members[i].candidate->PodsPerNode(*group.shape) == 0) continue;
      for (const auto& [takes, nodes] : std::exchange(parts, {})) {
        if (NodeSet in = nodes & members[i].candidate->selected; !in.empty()) parts[takes | 1U << i] = std::move(in);
        if (NodeSet rest = nodes - members[i].candidate->selected; !rest.empty()) parts[takes] = std::move(rest);
      }
    }
    parts.erase(0);
    const NodeShape& shape = *group.shape;
    const auto room = [&](std::string_view resource) { return view.Room(shape, resource); };
    for (const auto& [takes, nodes] : parts) packing.nodes.push_back({size_of(room, 1), nodes.size(), takes});
  }
  return packing;
}

std::optional<GangMisfit> FindTooFewDomains(const std::vector<Member>& members, const ClusterView& view) {
  std::map<std::string_view, std::pair<GangMisfit, NodeSet>> spreads;
  for (const Member& member : members) {
    std::optional<NodeSet> usable;
    for (const Exclusion& exclusion : member.candidate->exclusions) {
      if (exclusion.topology.empty()) continue;
      if (!usable) usable = member.candidate->UsableNodes();
      auto& [misfit, nodes] = spreads[exclusion.key];
      misfit.reason = GangReason::kTooFewDomains;
      misfit.exclusion = &exclusion;
      misfit.members.push_back(member);
      misfit.pods = SaturatingAdd(misfit.pods, member.count);
      nodes = nodes | *usable;
    }
  }
  for (auto& [key, spread] : spreads) {
    auto& [misfit, usable] = spread;
    for (const auto& [value, nodes] : view.nodes.label(misfit.exclusion->topology).by_value) {
      if (nodes.CountCommon(usable, 1) > 0 && ++misfit.room == misfit.pods) break;
    }
    if (misfit.room < misfit.pods) return misfit;
  }
  return std::nullopt;
}

std::optional<GangMisfit> FindGangMisfit(const std::vector<Member>& members, int64_t pods, const ClusterView& view) {
  // Each role is tried by itself first, since that is the plainest to explain.
  for (const Member& member : members) {
    if (member.count == 1) continue;
    const int64_t room = member.candidate->CountPods(member.count);
    if (room < member.count) return GangMisfit{GangReason::kTooFewNodes, {member}, member.count, room};
    if (std::optional<GangMisfit> misfit = FindTooFewDomains({member}, view)) return misfit;
  }
  if (std::optional<GangMisfit> misfit = FindTooFewDomains(members, view)) return misfit;
  // With a node to spare for every pod there is nothing to work out.
  const auto has_plenty = [pods](const Member& member) { return member.candidate->CountNodes(pods) >= pods; };
  if (members.size() < 2 || members.size() > kMostPackedRoles || std::ranges::all_of(members, has_plenty))
    return std::nullopt;
  const Packing packing = PackingOf(members, view);
  if (!CannotPack(packing)) return std::nullopt;
  int64_t nodes = 0;
  for (const Packing::Nodes& alike : packing.nodes) nodes += alike.count;
  return GangMisfit{GangReason::kNoPacking, members, pods, nodes};
}

std::optional<GangMisfit> FindTooFewOfAny(const std::vector<Candidate>& candidates, int64_t pods) {
  int64_t room = 0;
  for (const Candidate& candidate : candidates) {
    const int64_t replicas = candidate.pod.role->replicas;
    room = SaturatingAdd(room, std::min(replicas, candidate.CountPods(replicas)));
  }
  if (room >= pods) return std::nullopt;
  return GangMisfit{GangReason::kTooFewOfAny, {{&candidates.back(), pods}}, pods, room};
}

}  // namespace

bool Placement::fits() const {
  return !gang_misfit && std::ranges::none_of(candidates, [](const auto& each) { return each.misfit.has_value(); });
}

Placement Place(PlannedJob& at, const QueueConstraints& queue, const ClusterView& view) {
  Placement placement;
  // A cluster with no nodes at all says nothing of those that it will get.
  if (!view.nodes.complete() || view.nodes.size() == 0 || at.pods.empty()) return placement;
  std::vector<Candidate>& candidates = placement.candidates;
  candidates.reserve(std::min(at.pods.size(), kMostCandidates));
  for (const Pod& pod : std::span(at.pods).first(std::min(at.pods.size(), kMostCandidates))) {
    candidates.push_back({at, pod, queue, view});
    for (const auto filter : kFilters) filter(candidates.back());
  }
  for (const auto filter : kGangFilters) filter(candidates);
  std::ranges::for_each(candidates, FindShapeMisfit);
  if (std::ranges::any_of(candidates, [](const auto& each) { return each.misfit && each.pod.needed; }))
    return placement;

  for (const Stage& stage : at.plan.stages) {
    std::vector<Member> members;
    int64_t pods = 0;
    for (const Candidate& candidate : candidates) {
      const int64_t count = stage.counts[candidate.pod.index];
      if (count > 0) members.push_back({&candidate, count});
      pods = SaturatingAdd(pods, count);
    }
    placement.gang_size = std::max(pods, stage.total);
    placement.gang_misfit = FindGangMisfit(members, pods, view);
    if (!placement.gang_misfit && stage.total > pods && candidates.size() == at.pods.size())
      placement.gang_misfit = FindTooFewOfAny(candidates, stage.total);
    if (placement.gang_misfit) break;
  }
  return placement;
}

}  // namespace jobgate::fit
