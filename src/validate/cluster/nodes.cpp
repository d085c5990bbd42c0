#include "validate/cluster/nodes.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "queues/volcano/names.h"
#include "validate/cluster/candidate.h"
#include "validate/cluster/packing.h"

namespace jobgate::fit {
namespace {

constexpr size_t kMostCandidates = 32;
constexpr size_t kMostPackedRoles = 8;

struct Member {
  const Candidate* candidate;
  int64_t count;
};

// Another scheduler may share GPUs under names of its own.
bool IsJudgedAsUsual(const Pod& pod) {
  return !pod.size_varies && Contains({"", "default-scheduler", volcano::kSchedulerName, "scheduler-plugins-scheduler"},
                                      pod.role->spec["schedulerName"].text());
}

Packing PackingOf(const std::vector<Member>& members, const NodeIndex& index) {
  ResourceList resources;
  std::map<std::string_view, size_t> exclusions;
  for (const Member& member : members) {
    resources.Fill(member.candidate->size());
    for (const Exclusion& exclusion : member.candidate->exclusions())
      exclusions.emplace(exclusion.key, exclusions.size());
  }
  const auto size_of = [&](const auto& amount_of, int64_t of_each_exclusion) {
    std::vector<int64_t> size(exclusions.size(), of_each_exclusion);
    for (const auto& [resource, ignored] : resources) size.push_back(SchedulerUnits(amount_of(resource), resource));
    return size;
  };

  Packing packing;
  for (const Member& member : members) {
    std::vector<int64_t> size =
        size_of([&](std::string_view resource) { return member.candidate->size()[resource]; }, 0);
    for (const Exclusion& exclusion : member.candidate->exclusions()) size[exclusions.at(exclusion.key)] = 1;
    packing.pods.push_back({std::move(size), member.count});
  }
  for (const auto& [key, group] : index.groups()) {
    // The nodes of one shape, split by which roles may go there.
    std::map<uint32_t, NodeSet> parts = {{0, group.nodes}};
    for (size_t i = 0; i < members.size(); ++i) {
      if (members[i].candidate->PodsPerNode(*group.shape) == 0) continue;
      for (const auto& [takes, nodes] : std::exchange(parts, {})) {
        if (NodeSet in = nodes & members[i].candidate->selected(); !in.empty()) parts[takes | 1U << i] = std::move(in);
        if (NodeSet rest = nodes - members[i].candidate->selected(); !rest.empty()) parts[takes] = std::move(rest);
      }
    }
    parts.erase(0);
    const NodeShape& shape = *group.shape;
    const auto room = [&](std::string_view resource) { return members.front().candidate->Room(shape, resource); };
    for (const auto& [takes, nodes] : parts) packing.nodes.push_back({size_of(room, 1), nodes.size(), takes});
  }
  return packing;
}

// For an anti-affinity by zone, rack or the like.
std::optional<Obstacle> FindTooFewDomains(const std::vector<Member>& members, const NodeIndex& index) {
  struct Spread {
    const Exclusion* exclusion = nullptr;
    std::vector<std::string> roles;
    int64_t pods = 0;
    NodeSet nodes;
  };
  std::map<std::string_view, Spread> spreads;
  for (const Member& member : members) {
    std::optional<NodeSet> usable;
    for (const Exclusion& exclusion : member.candidate->exclusions()) {
      if (exclusion.topology.empty()) continue;
      if (!usable) usable = member.candidate->UsableNodes();
      Spread& spread = spreads[exclusion.key];
      spread.exclusion = &exclusion;
      spread.roles.push_back(member.candidate->pod().Subject());
      spread.pods = SaturatingAdd(spread.pods, member.count);
      spread.nodes = spread.nodes | *usable;
    }
  }
  for (const auto& [key, spread] : spreads) {
    int64_t domains = 0;
    for (const auto& [value, nodes] : index.label(spread.exclusion->topology).by_value) {
      if (nodes.CountCommon(spread.nodes, 1) > 0 && ++domains == spread.pods) break;
    }
    if (domains == spread.pods) continue;
    return Obstacle{spread.exclusion->field,
                    fmt::format("the anti-affinity of {} allows one pod for each {}; there are {}, and the nodes that "
                                "they may use are in {}",
                                SomeOf(spread.roles), spread.exclusion->topology, Count(spread.pods, "pod"), domains),
                    "make the anti-affinity preferred, or run fewer pods"};
  }
  return std::nullopt;
}

// "8 GPUs", or whatever else of the pod there is least room for.
std::string TightestNeed(const Candidate& candidate, const NodeIndex& index) {
  if (!candidate.exclusions().empty()) return "a node to itself, for " + candidate.exclusions().front().cause;
  std::map<int64_t, std::string> by_room;
  for (const auto& [resource, amount] : candidate.size()) {
    int64_t pods = 0;
    for (const auto& [key, group] : index.groups()) {
      if (candidate.PodsPerNode(*group.shape) == 0) continue;
      const int64_t each =
          SchedulerUnits(candidate.Room(*group.shape, resource), resource) / SchedulerUnits(amount, resource);
      pods = SaturatingAdd(pods, SaturatingMultiply(each, group.nodes.CountCommon(candidate.selected())));
    }
    const std::string need = resource == "pods" ? "a place among a node's pods" : Measure(amount, resource);
    if (IsExtended(resource) || !by_room.contains(pods)) by_room[pods] = need;
  }
  return by_room.begin()->second;
}

std::optional<Obstacle> FindTooFewNodes(const Member& member, const NodeIndex& index) {
  const Candidate& candidate = *member.candidate;
  const int64_t room = candidate.CountPods(member.count);
  if (room >= member.count) return FindTooFewDomains({member}, index);
  return Obstacle{
      candidate.pod().role->count_field(),
      fmt::format("{} {} pods must run at once, each with {}, and the {} that they may use would hold {} if empty",
                  member.count, Shorten(candidate.pod().role->name, 63), TightestNeed(candidate, index),
                  Count(candidate.CountNodes(), "node"), room),
      fmt::format("run {} or fewer, or let them use other nodes", room)};
}

std::optional<Obstacle> FindMixedMisfit(const std::vector<Member>& members, int64_t pods, const NodeIndex& index) {
  // With a node to spare for every pod there is nothing to work out.
  const auto has_plenty = [pods](const Member& member) { return member.candidate->CountNodes(pods) >= pods; };
  if (members.size() < 2 || members.size() > kMostPackedRoles || std::ranges::all_of(members, has_plenty))
    return std::nullopt;
  const Packing packing = PackingOf(members, index);
  if (!CannotPack(packing)) return std::nullopt;
  int64_t nodes = 0;
  for (const Packing::Nodes& alike : packing.nodes) nodes += alike.count;
  std::vector<std::string> roles;
  roles.reserve(members.size());
  for (const Member& member : members) {
    roles.push_back(fmt::format("{} {} with {}", Shorten(member.candidate->pod().role->name, 63), member.count,
                                TightestNeed(*member.candidate, index)));
  }
  return Obstacle{std::ranges::max(members, {}, &Member::count).candidate->pod().role->count_field(),
                  fmt::format("{} must run at once ({}), and the {} that they may use would not hold them all if empty",
                              Count(pods, "pod"), Join(roles, " + "), Count(nodes, "node")),
                  "run fewer or smaller pods, or let them use other nodes"};
}

// Each role by itself first, since that is the plainest to explain.
std::optional<Obstacle> FindGangMisfit(const std::vector<Member>& members, int64_t pods, const NodeIndex& index) {
  for (const Member& member : members) {
    if (member.count == 1) continue;
    if (std::optional<Obstacle> obstacle = FindTooFewNodes(member, index)) return obstacle;
  }
  if (std::optional<Obstacle> obstacle = FindTooFewDomains(members, index)) return obstacle;
  return FindMixedMisfit(members, pods, index);
}

// For a job that needs some number of pods, of whichever roles.
std::optional<Obstacle> FindTooFewOfAny(const std::vector<Candidate>& candidates, const Stage& stage) {
  int64_t room = 0;
  for (const Candidate& candidate : candidates) {
    const int64_t replicas = candidate.pod().role->replicas;
    room = SaturatingAdd(room, std::min(replicas, candidate.CountPods(replicas)));
  }
  if (room >= stage.total) return std::nullopt;
  return Obstacle{candidates.back().pod().role->count_field(),
                  fmt::format("{} must run at once, and the nodes that they may use would hold at most {} if empty",
                              Count(stage.total, "pod"), room),
                  "run fewer or smaller pods, or let them use other nodes"};
}

NodeFit::Problems FindNodeProblems(PlannedJob& at, const QueueConstraints& queue, const NodeIndex& index,
                                   NodeState node_state) {
  NodeFit::Problems problems;
  std::vector<Candidate> candidates;
  candidates.reserve(std::min(at.pods.size(), kMostCandidates));
  std::vector<std::vector<Exclusion>> exclusions = ExclusionsOf(at, index);
  bool blocked = false;
  for (const Pod& pod : at.pods) {
    if (candidates.size() == kMostCandidates) break;
    const Candidate& candidate =
        candidates.emplace_back(at, queue, pod, index, node_state, std::move(exclusions[candidates.size()]));
    if (candidate.CountNodes(1) > 0) continue;
    problems.of_pods.push_back(candidate.Explain());
    problems.of_pods.back().certain = pod.needed && IsJudgedAsUsual(pod);
    blocked = blocked || pod.needed;
  }
  for (const Stage& stage : at.plan.stages) {
    if (blocked || problems.of_gang) break;
    std::vector<Member> members;
    int64_t pods = 0;
    for (const Candidate& candidate : candidates) {
      const int64_t count = stage.counts[candidate.pod().index];
      if (count == 0) continue;
      members.push_back({&candidate, count});
      pods = SaturatingAdd(pods, count);
    }
    problems.of_gang = FindGangMisfit(members, pods, index);
    if (!problems.of_gang && stage.total > pods && candidates.size() == at.pods.size()) {
      problems.of_gang = FindTooFewOfAny(candidates, stage);
    }
    problems.gang_size = std::max(pods, stage.total);
  }
  if (problems.of_gang) problems.of_gang->certain = std::ranges::all_of(at.pods, IsJudgedAsUsual);
  return problems;
}

}  // namespace

NodeFit::NodeFit(PlannedJob& at, const QueueConstraints& queue, bool fixed_nodes) : fixed_nodes_(fixed_nodes) {
  const std::shared_ptr<const NodeIndex> index = NodeIndex::Of(at.cluster.context());
  // A cluster with no nodes at all says nothing of those that it will get.
  if (!index->complete() || index->size() == 0 || at.pods.empty()) return;
  problems_ = FindNodeProblems(at, queue, *index, NodeState::kNow);
  if (problems_.empty()) return;
  Problems lasting = FindNodeProblems(at, queue, *index, NodeState::kEver);
  passing_ = lasting.empty();
  if (!passing_) problems_ = std::move(lasting);
}

std::string NodeFit::FixFor(const Obstacle& obstacle) const {
  if (passing_) return "wait if nodes are cordoned or starting; if not, tell the platform team";
  return fixed_nodes_ || obstacle.fix.ends_with('?') ? obstacle.fix
                                                     : obstacle.fix + ", unless an autoscaler adds other nodes";
}

void NodeFit::CheckPods(Findings& out) const {
  for (const Obstacle& obstacle : problems_.of_pods) {
    out.Add(fixed_nodes_ && !passing_ && obstacle.certain, obstacle.field, obstacle.message, FixFor(obstacle));
  }
}

void NodeFit::CheckGang(Findings& out) const {
  if (const std::optional<Obstacle>& obstacle = problems_.of_gang) {
    out.AddExcess(fixed_nodes_ && !passing_ && obstacle->certain, obstacle->field, obstacle->message, FixFor(*obstacle),
                  "gang", Quantity(problems_.gang_size));
  }
}

}  // namespace jobgate::fit
