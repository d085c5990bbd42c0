#include "validate/cluster/placement/gang.h"

#include <algorithm>
#include <bit>

#include "validate/cluster/placement/domains.h"
#include "validate/cluster/placement/packing.h"

namespace jobgate::fit {
namespace {

constexpr size_t kMostPackedRoles = 8;
constexpr size_t kMostPackedParts = 4096;

using GangReason = GangMisfit::Reason;

// Holds nodes that are alike for every member.
struct PackedPart {
  NodeSet nodes;
  Packing::Nodes packed;
};

void SplitParts(std::vector<PackedPart>& parts, const NodeSet& by, const auto& mark) {
  for (size_t i = 0, end = parts.size(); i < end; ++i) {
    if (parts[i].nodes.CountCommon(by, 1) == 0) continue;
    if (NodeSet rest = parts[i].nodes - by; !rest.empty()) {
      parts.push_back({std::move(rest), parts[i].packed});
      parts[i].nodes = parts[i].nodes & by;
    }
    mark(parts[i].packed);
  }
}

class GangSearch {
 public:
  explicit GangSearch(std::span<const Candidate> candidates)
      : at_(candidates.front().at), view_(candidates.front().view), counter_(candidates, steps_) {}

  std::optional<GangMisfit> Run(const std::vector<Member>& members) {
    if (std::optional<GangMisfit> misfit = FindAboveLimit(members)) return misfit;
    if (std::optional<GangMisfit> misfit = Find(members, {})) return misfit;
    return view_.has_own_pods() ? std::nullopt : FindTooFewExclusive(members);
  }

 private:
  // Past this much work the pods are taken to fit.
  bool is_spent() const { return steps_ > 400'000; }

  // `tried` has the keys of the ties whose domain is chosen.
  std::optional<GangMisfit> Find(const std::vector<Member>& members, const std::set<std::string_view>& tried) {
    // Each role is tried by itself first, since that is the plainest to explain.
    for (const Member& member : members) {
      if (member.count == 1 && !member.among) continue;
      const Candidate& candidate = *member.candidate;
      const int64_t room = member.among ? candidate.CountPods(*member.among) : candidate.CountPods(member.count);
      if (room < member.count) return GangMisfit{GangReason::kTooFewNodes, {member}, member.count, room};
    }
    if (is_spent()) return std::nullopt;
    if (std::optional<GangMisfit> misfit = counter_.FindTooUneven(members)) return misfit;
    if (std::optional<GangMisfit> misfit = FindNoPacking(members)) return misfit;
    if (std::optional<GangMisfit> misfit = counter_.FindNoRoomApart(members)) return misfit;
    std::set<std::string_view> more = tried;
    for (const Member& member : members) {
      for (const Tie& tie : member.candidate->ties) {
        if (!more.insert(tie.key).second) continue;
        if (tie.domains == 1) return FindNoDomain(members, tie, more);
        if (std::optional<GangMisfit> misfit = FindTooFewInLargest(members, tie)) return misfit;
      }
    }
    return std::nullopt;
  }

  static bool IsTied(const Member& member, const Tie& tie) {
    return std::ranges::count(member.candidate->ties, tie.key, &Tie::key) > 0;
  }

  static std::vector<Member> TiedMembers(std::vector<Member> members, const Tie& tie) {
    std::erase_if(members, [&tie](const Member& member) { return !IsTied(member, tie); });
    return members;
  }

  // Calls `visit` with each domain until it returns true. Nodes that may get any value are added to every domain.
  bool AnyDomain(std::string_view topology, const auto& visit) {
    const NodeIndex& index = view_.nodes;
    const bool is_node = topology.empty() || topology == kHostnameLabel;
    const NodeIndex::Label& label = topology.empty() ? index.names() : index.label(topology);
    const NodeSet undecided = is_node ? NodeSet() : index.MayHave(topology) - label.nodes;
    for (const auto& [value, nodes] : label.by_value) {
      steps_ += 4;
      if (visit(undecided.empty() ? nodes : nodes | undecided)) return true;
    }
    if (!undecided.empty()) return visit(undecided);
    return is_node && std::ranges::any_of(index.growths(), [&](const NodeIndex::Growth& growth) {
             return visit(NodeSet::Range(growth.nodes.first(), 1));
           });
  }

  std::optional<GangMisfit> FindNoDomain(const std::vector<Member>& members, const Tie& tie,
                                         const std::set<std::string_view>& tried) {
    GangMisfit misfit{.reason = GangReason::kNoDomain, .members = TiedMembers(members, tie), .tie = &tie};
    misfit.pods = CountPods(misfit.members);
    if (misfit.pods == 1 && tie.choices.empty()) return Find(members, tried);
    const auto holds_them = [&](const NodeSet& domain) {
      int64_t room = 0;
      for (const Member& member : misfit.members) room += std::min(member.count, member.candidate->CountPods(domain));
      misfit.room = std::max(misfit.room, room);
      if (room < misfit.pods) return is_spent();
      std::vector<Member> kept = members;
      for (Member& member : kept) {
        if (IsTied(member, tie)) member.among = member.among ? *member.among & domain : domain;
      }
      return !Find(kept, tried);
    };
    if (tie.choices.empty() ? AnyDomain(tie.topology, holds_them) : std::ranges::any_of(tie.choices, holds_them))
      return std::nullopt;
    return misfit;
  }

  std::optional<GangMisfit> FindTooFewInLargest(const std::vector<Member>& members, const Tie& tie) {
    std::vector<std::vector<Member>> groups = {TiedMembers(members, tie)};
    for (const Member& member : TiedMembers(members, tie)) groups.push_back({member});
    for (const std::vector<Member>& group : groups) {
      const int64_t pods = CountPods(group);
      if (pods <= tie.domains) continue;
      if (const int64_t room = counter_.RoomInLargest(group, tie.topology, tie.domains); room < pods)
        return GangMisfit{.reason = GangReason::kNoDomain, .members = group, .pods = pods, .room = room, .tie = &tie};
    }
    return std::nullopt;
  }

  // Returns the numbers of up to `enough` domains that would hold one of the groups, or nothing if there is no telling.
  std::optional<std::set<int64_t>> DomainsThatHold(const std::vector<Member>& group, std::string_view topology,
                                                   int64_t enough) {
    std::set<int64_t> found;
    int64_t number = 0;
    const bool is_open = AnyDomain(topology, [&](const NodeSet& domain) {
      ++number;
      std::vector<Member> kept = group;
      for (Member& member : kept) member.among = domain;
      if (Find(kept, {})) return is_spent();
      found.insert(number);
      const bool may_be_many = domain.CountCommon(view_.nodes.to_come() - view_.nodes.label(topology).nodes, 1) > 0;
      return may_be_many || std::ssize(found) >= enough;
    });
    return is_open ? std::nullopt : std::optional(found);
  }

  std::optional<GangMisfit> FindTooFewExclusive(const std::vector<Member>& members) {
    struct Demand {
      GangMisfit misfit;
      std::set<int64_t> domains;
    };
    int64_t all_groups = 0;
    for (const ExclusiveGroups& entry : at_.plan.exclusive) all_groups = SaturatingAdd(all_groups, entry.groups);
    std::map<std::string_view, std::vector<Demand>> by_topology;
    for (const ExclusiveGroups& entry : at_.plan.exclusive) {
      std::vector<Member> group;
      for (const Member& member : members) {
        if (entry.groups > 0 && std::ranges::count(entry.roles, member.candidate->pod.index) > 0)
          group.push_back({member.candidate, member.count / entry.groups});
      }
      std::vector<Demand>& demands = by_topology[entry.topology.text()];
      if (CountPods(group) == 0 || entry.topology.text().empty() || demands.size() == kMostPackedRoles) continue;
      // With as many domains as there are groups in all, these groups are never the ones left out.
      if (auto domains = DomainsThatHold(group, entry.topology.text(), all_groups)) {
        demands.push_back(
            {{.reason = GangReason::kTooFewExclusive, .members = group, .pods = entry.groups, .exclusive = &entry},
             *std::move(domains)});
      }
    }
    // Every group finds a domain only if each choice of them has enough domains between them.
    for (const auto& [topology, demands] : by_topology) {
      for (uint32_t choice = 1; choice < 1U << demands.size(); ++choice) {
        GangMisfit misfit = demands[static_cast<size_t>(std::countr_zero(choice))].misfit;
        std::set<int64_t> domains;
        misfit.pods = 0;
        for (size_t i = 0; i < demands.size(); ++i) {
          if ((choice >> i & 1U) == 0) continue;
          misfit.pods = SaturatingAdd(misfit.pods, demands[i].misfit.pods);
          domains.insert(demands[i].domains.begin(), demands[i].domains.end());
        }
        misfit.room = std::ssize(domains);
        if (misfit.room < misfit.pods) return misfit;
      }
    }
    return std::nullopt;
  }

  std::optional<GangMisfit> FindAboveLimit(const std::vector<Member>& members) const {
    std::set<std::string_view> limited;
    for (const NodeIndex::Growth& growth : view_.nodes.growths()) {
      for (const auto& [resource, limit] : growth.shape->pool->limits) limited.insert(resource);
    }
    for (const std::string_view resource : limited) {
      // It is counted in the size of the smallest pod, since a node has no use for less.
      GangMisfit misfit{.reason = GangReason::kAboveLimit, .resource = resource};
      const auto need = [&](const Member& member) {
        return SchedulerUnits(member.candidate->size[resource], resource);
      };
      std::ranges::copy_if(members, std::back_inserter(misfit.members), need);
      if (misfit.members.empty()) continue;
      const int64_t unit = need(std::ranges::min(misfit.members, {}, need));
      int64_t needed = 0;
      NodeSet usable;
      for (const Member& member : misfit.members) {
        needed = SaturatingAdd(needed, SaturatingMultiply(need(member) / unit, member.count));
        usable |= member.candidate->UsableNodes();
      }
      bool is_capped = false;
      for (const auto& [key, group] : view_.nodes.groups()) {
        const NodeShape& shape = *group.shape;
        int64_t units = SaturatingMultiply(SchedulerUnits(view_.Room(shape, resource), resource) / unit,
                                           group.nodes.CountCommon(usable));
        if (const auto limit = shape.pool ? shape.pool->limits.Find(resource) : std::nullopt; limit && units > 0) {
          const int64_t left = SchedulerUnits(*limit, resource) - SchedulerUnits(shape.taken[resource], resource);
          is_capped = is_capped || left / unit < units;
          units = std::clamp<int64_t>(left / unit, 0, units);
        }
        misfit.room = SaturatingAdd(misfit.room, units);
      }
      misfit.pods = CountPods(misfit.members);
      if (is_capped && misfit.room < needed) return misfit;
    }
    return std::nullopt;
  }

  // Returns nothing if the nodes are too unlike each other.
  std::optional<Packing> PackingOf(const std::vector<Member>& members) {
    ResourceList resources;
    std::map<std::string_view, const Stock*> stocks;
    std::vector<NodeSet> usable;
    NodeSet all;
    for (const Member& member : members) {
      resources.Fill(member.candidate->size);
      for (const Stock& stock : member.candidate->stocks) stocks.emplace(stock.key, &stock);
      member.candidate->room();
      NodeSet nodes = member.candidate->UsableNodes();
      if (const std::optional<NodeSet>& among = member.among) nodes = nodes & *among;
      usable.push_back(std::move(nodes));
      all |= usable.back();
    }
    Packing packing;
    for (const Member& member : members) {
      std::vector<int64_t> size;
      for (const auto& [key, ignored] : stocks) {
        const auto own = std::ranges::find(member.candidate->stocks, key, &Stock::key);
        size.push_back(own == member.candidate->stocks.end() ? 0 : own->need);
      }
      for (const auto& [resource, ignored] : resources)
        size.push_back(SchedulerUnits(member.candidate->size[resource], resource));
      packing.pods.push_back({std::move(size), member.count});
    }
    std::vector<PackedPart> parts;
    steps_ += std::ssize(view_.nodes.groups());
    for (const auto& [key, group] : view_.nodes.groups()) {
      if (group.nodes.CountCommon(all, 1) == 0) continue;
      std::vector<int64_t> size(stocks.size(), INT64_MAX);
      for (const auto& [resource, ignored] : resources)
        size.push_back(SchedulerUnits(view_.Room(*group.shape, resource), resource));
      parts.push_back({group.nodes & all, {.size = std::move(size)}});
    }
    for (size_t i = 0; i < members.size(); ++i)
      SplitParts(parts, usable[i], [i](Packing::Nodes& nodes) { nodes.takes |= 1U << i; });
    size_t place = 0;
    for (const auto& [key, stock] : stocks) {
      for (const auto& [amount, nodes] : stock->nodes_by_amount) {
        if (nodes.CountCommon(all, 1) == 0) continue;
        steps_ += std::ssize(parts);
        if (parts.size() > kMostPackedParts || is_spent()) return std::nullopt;
        SplitParts(parts, nodes, [place, left = amount](Packing::Nodes& alike) { alike.size[place] = left; });
      }
      ++place;
    }
    for (PackedPart& part : parts) {
      part.packed.count = part.nodes.size();
      packing.nodes.push_back(std::move(part.packed));
    }
    return packing;
  }

  std::optional<GangMisfit> FindNoPacking(const std::vector<Member>& members) {
    if (members.size() < 2 || members.size() > kMostPackedRoles) return std::nullopt;
    const int64_t pods = CountPods(members);
    // With a node to spare for every pod there is nothing to work out.
    const auto has_plenty = [pods](const Member& member) {
      if (!member.among) return member.candidate->CountNodes(pods) >= pods;
      return member.candidate->UsableNodes().CountCommon(*member.among, pods) >= pods;
    };
    if (std::ranges::all_of(members, has_plenty)) return std::nullopt;
    constexpr int64_t kStepsOfAPacking = 200;
    steps_ += kStepsOfAPacking;
    const std::optional<Packing> packing = PackingOf(members);
    if (!packing || !CannotPack(*packing, &steps_)) return std::nullopt;
    int64_t nodes = 0;
    for (const Packing::Nodes& alike : packing->nodes) nodes += alike.count;
    return GangMisfit{GangReason::kNoPacking, members, pods, nodes};
  }

  const PlannedJob& at_;
  const ClusterView& view_;
  int64_t steps_ = 0;
  DomainCounter counter_;
};

}  // namespace

std::optional<GangMisfit> FindGangMisfit(std::span<const Candidate> candidates, const std::vector<Member>& members) {
  return GangSearch(candidates).Run(members);
}

int64_t CountPods(std::span<const Member> members) {
  int64_t pods = 0;
  for (const Member& member : members) pods = SaturatingAdd(pods, member.count);
  return pods;
}

}  // namespace jobgate::fit
