#include "validate/cluster/placement/domains.h"

#include <algorithm>
#include <numeric>

namespace jobgate::fit {
namespace {

constexpr int64_t kAnyNumber = INT64_MAX;

const Spread* FindSpread(const Member& member, std::string_view key) {
  const auto found = std::ranges::find(member.candidate->spreads, key, &Spread::key);
  return found == member.candidate->spreads.end() ? nullptr : &*found;
}

// Returns how many pods of these roles together a node of that shape could take, if all were as small as the smallest.
int64_t SharedPodsPerNode(std::span<const Member> members, const NodeShape& shape) {
  const Candidate& first = *members.front().candidate;
  int64_t pods = kAnyNumber;
  for (const auto& [resource, amount] : first.size) {
    Quantity least = amount;
    for (const Member& member : members) least = std::min(least, member.candidate->size[resource]);
    if (least > Quantity())
      pods =
          std::min(pods, SchedulerUnits(first.view.Room(shape, resource), resource) / SchedulerUnits(least, resource));
  }
  return pods;
}

// Returns the least that each of the members needs of a stock, which is 0 unless all need some.
int64_t SharedNeed(std::span<const Member> members, const Stock& stock) {
  int64_t least = stock.need;
  for (const Member& member : members) {
    const auto found = std::ranges::find(member.candidate->stocks, stock.key, &Stock::key);
    least = std::min(least, found == member.candidate->stocks.end() ? 0 : found->need);
  }
  return least;
}

NodeSet UsableByAll(std::span<const Member> members) {
  NodeSet nodes = members.front().candidate->view.nodes.all();
  for (const Member& member : members) {
    member.candidate->room();
    nodes = nodes & member.candidate->UsableNodes();
    if (member.among) nodes = nodes & *member.among;
  }
  return nodes;
}

// Whether there is a domain for each pod.
bool HasDomainEach(const NodeIndex::Label& label, const NodeSet& usable, int64_t pods) {
  for (const auto& [value, nodes] : label.by_value) {
    if (nodes.CountCommon(usable, 1) > 0 && --pods <= 0) return true;
  }
  return false;
}

// Whether each domain that a spread counts has a node for every pod of an even share.
bool HasEvenShares(const NodeIndex::Label& label, const NodeSet& usable, int64_t pods, const Spread& spread) {
  int64_t domains = 0;
  int64_t fewest = pods;
  for (const auto& [value, nodes] : label.by_value) {
    if (nodes.CountCommon(spread.counted, 1) == 0) continue;
    ++domains;
    fewest = std::min(fewest, nodes.CountCommon(usable, pods));
  }
  return domains >= spread.min_domains && SaturatingMultiply(fewest, domains) >= pods;
}

// Among many nodes there is mostly room to spare, and that shows without counting each node.
bool IsAmple(std::span<const Member> members, int64_t pods) {
  constexpr int64_t kFewNodes = 64;
  const NodeSet usable = UsableByAll(members);
  const Candidate& first = *members.front().candidate;
  return usable.size() > kFewNodes && std::ranges::all_of(first.spreads, [&](const Spread& spread) {
           const NodeIndex::Label& label = first.view.nodes.label(spread.topology);
           return HasDomainEach(label, usable, pods) ||
                  (spread.max_skew > 0 && HasEvenShares(label, usable, pods, spread));
         });
}

// Returns the highest level to which `extra` can raise all of `levels`, which are sorted.
int64_t RaiseLowest(const std::vector<int64_t>& levels, int64_t extra) {
  int64_t sum = extra;
  for (size_t i = 0;; ++i) {
    sum = SaturatingAdd(sum, levels[i]);
    const int64_t level = sum / static_cast<int64_t>(i + 1);
    if (i + 1 == levels.size() || level <= levels[i + 1]) return level;
  }
}

}  // namespace

const DomainCounter::Domains& DomainCounter::DomainsOf(std::string_view topology) {
  const auto [found, is_new] = domains_.try_emplace(topology);
  Domains& domains = found->second;
  if (!is_new) return domains;
  domains.assign(index_.end_number(), kNoDomain);
  int32_t next = 0;
  (index_.MayHave(topology) & index_.to_come()).ForEach([&](uint32_t node) {
    domains[node] = topology == kHostnameLabel ? next++ : kUndecided;
  });
  for (const auto& [value, nodes] : index_.label(topology).by_value) {
    nodes.ForEach([&](uint32_t node) { domains[node] = next; });
    ++next;
  }
  return domains;
}

std::optional<std::vector<int32_t>> DomainCounter::DomainsOfPools(std::span<const Member> members,
                                                                  std::string_view topology) {
  LabelRange::Values values;
  for (const NodeIndex::Growth& growth : index_.growths()) {
    const auto may_use = [&](const Member& member) { return member.candidate->CountPods(growth.nodes) > 0; };
    if (DomainsOf(topology)[growth.nodes.first()] != kUndecided || std::ranges::none_of(members, may_use)) continue;
    const LabelRange range = growth.RangeOf(topology);
    if (!range.only || range.may_be_absent) return std::nullopt;
    values.insert(range.only->begin(), range.only->end());
  }
  steps_ += std::ssize(values);
  std::vector<int32_t> open;
  for (const std::string& value : values) {
    const NodeSet& nodes = index_.label(topology).With(value);
    open.push_back(nodes.empty() ? kUndecided : DomainsOf(topology)[nodes.first()]);
  }
  return open;
}

std::vector<DomainCounter::Seat> DomainCounter::SeatsOf(std::span<const Member> members) {
  std::vector<Seat> seats;
  NodeSet all;
  for (const Member& member : members) {
    const NodeSet* among = member.among ? &*member.among : nullptr;
    for (const auto& [each, usable] : member.candidate->room()) {
      const NodeSet nodes = among != nullptr ? usable & *among : usable;
      const int64_t pods = std::min(each, member.candidate->pod.role->replicas);
      nodes.ForEach([&](uint32_t node) { seats.push_back({node, pods}); });
      all |= nodes;
    }
  }
  steps_ += std::ssize(seats) + 1;
  if (members.size() == 1) return seats;
  std::map<uint32_t, int64_t> shared;
  for (const Seat& seat : seats) shared[seat.node] = SaturatingAdd(shared[seat.node], seat.pods);
  const auto lower = [&](const NodeSet& nodes, int64_t most) {
    (nodes & all).ForEach([&](uint32_t node) { shared[node] = std::min(shared[node], most); });
    ++steps_;
  };
  for (const auto& [key, group] : index_.groups()) lower(group.nodes, SharedPodsPerNode(members, *group.shape));
  for (const Stock& stock : members.front().candidate->stocks) {
    const int64_t need = SharedNeed(members, stock);
    for (const auto& [amount, nodes] : stock.nodes_by_amount) {
      if (need > 0) lower(nodes, amount / need);
    }
  }
  seats.clear();
  for (const auto& [node, pods] : shared) seats.push_back({node, pods});
  return seats;
}

std::map<int32_t, int64_t> DomainCounter::RoomByDomain(std::span<Seat> seats, const Domains& domains,
                                                       std::span<const Bound> inner) {
  steps_ += std::ssize(seats);
  std::ranges::sort(seats, {}, [&](const Seat& seat) { return domains[seat.node]; });
  std::map<int32_t, int64_t> room;
  for (auto first = seats.begin(); first != seats.end();) {
    const int32_t domain = domains[first->node];
    const auto last = std::find_if(first, seats.end(), [&](const Seat& seat) { return domains[seat.node] != domain; });
    room.emplace_hint(room.end(), domain, Room({first, last}, inner));
    first = last;
  }
  return room;
}

int64_t DomainCounter::Room(std::span<Seat> seats, std::span<const Bound> bounds) {
  int64_t pods = 0;
  if (bounds.empty()) {
    for (const Seat& seat : seats) pods = SaturatingAdd(pods, seat.pods);
    return pods;
  }
  const Bound& bound = bounds.front();
  const std::map<int32_t, int64_t> rooms = RoomByDomain(seats, *bound.domains, bounds.subspan(1));
  const auto is_uncounted = [&](int32_t domain) {
    return domain < 0 || !rooms.contains(domain) || rooms.at(domain) == 0;
  };
  for (const auto& [domain, room] : rooms) {
    int64_t most = domain < 0 ? kAnyNumber : bound.most;
    if (domain == kUndecided && bound.open) most = std::ranges::count_if(*bound.open, is_uncounted);
    pods = SaturatingAdd(pods, std::min(room, most));
  }
  return pods;
}

// A domain may hold maxSkew more than the emptiest, and that one can be no fuller than its nodes allow.
int64_t DomainCounter::MostInADomain(const Bound& bound, const std::map<int32_t, int64_t>& room,
                                     std::span<const Member> members) {
  const Spread& spread = *bound.spread;
  if (room.contains(kUndecided)) return kAnyNumber;
  const auto [entry, is_new] = counted_.try_emplace(&spread);
  auto& [counted, has_enough] = entry->second;
  if (is_new) {
    std::set<int32_t> present;
    std::set<int32_t> all;
    spread.counted.ForEach([&](uint32_t node) { all.insert((*bound.domains)[node]); });
    (spread.counted - index_.to_come()).ForEach([&](uint32_t node) { present.insert((*bound.domains)[node]); });
    counted.assign(present.begin(), present.end());
    has_enough = std::ssize(all) >= spread.min_domains || all.contains(kUndecided);
  }
  if (!has_enough) return spread.max_skew;
  if (counted.empty()) return kAnyNumber;

  // The job's other pods that the selector counts may fill the emptiest domains, where they can go.
  int64_t extra = 0;
  std::set<int32_t> reached;
  for (size_t i = 0; i < candidates_.size(); ++i) {
    if ((spread.selected >> i & 1U) == 0 || std::ranges::count(members, &candidates_[i], &Member::candidate) > 0)
      continue;
    extra = SaturatingAdd(extra, candidates_[i].pod.role->replicas);
    (candidates_[i].UsableNodes() & spread.counted).ForEach([&](uint32_t node) {
      reached.insert((*bound.domains)[node]);
      ++steps_;
    });
  }
  std::vector<int64_t> levels;
  int64_t lowest_unreached = kAnyNumber;
  for (const int32_t domain : counted) {
    const auto found = room.find(domain);
    levels.push_back(found == room.end() ? 0 : found->second);
    if (!reached.contains(domain)) lowest_unreached = std::min(lowest_unreached, levels.back());
    if (lowest_unreached == 0) break;
  }
  steps_ += std::ssize(levels);
  std::ranges::sort(levels);
  return SaturatingAdd(std::min(RaiseLowest(levels, extra), lowest_unreached), spread.max_skew);
}

std::vector<DomainCounter::Bound> DomainCounter::BoundsOf(std::span<const Member> members, std::span<Seat> seats) {
  constexpr size_t kMostBounds = 4;
  std::vector<Bound> bounds;
  for (const Spread& spread : members.front().candidate->spreads) {
    const auto has_it = [&](const Member& member) { return FindSpread(member, spread.key) != nullptr; };
    if (bounds.size() == kMostBounds || !std::ranges::all_of(members, has_it)) continue;
    bounds.push_back({&spread, &DomainsOf(spread.topology), spread.max_skew == 0 ? 1 : kAnyNumber});
    if (spread.max_skew == 0) bounds.back().open = DomainsOfPools(members, spread.topology);
  }
  // The widest domains come first, since the others lie within them.
  std::ranges::stable_sort(bounds, {}, [&](const Bound& bound) {
    return bound.spread->topology == kHostnameLabel ? SIZE_MAX : index_.label(bound.spread->topology).by_value.size();
  });
  // Each bound lowers what the domains of the others can hold.
  for (size_t round = 0; round < std::min<size_t>(bounds.size(), 3); ++round) {
    for (size_t i = bounds.size(); i-- > 0;) {
      if (bounds[i].spread->max_skew == 0) continue;
      std::vector<Bound> others = bounds;
      others.erase(others.begin() + static_cast<ptrdiff_t>(i));
      bounds[i].most = MostInADomain(bounds[i], RoomByDomain(seats, *bounds[i].domains, others), members);
    }
  }
  return bounds;
}

std::optional<GangMisfit> DomainCounter::FindTooUnevenTogether(std::vector<Member> members) {
  const int64_t pods = CountPods(members);
  const auto is_loose = [pods](const Spread& spread) { return std::max<int64_t>(spread.max_skew, 1) >= pods; };
  if (std::ranges::all_of(members.front().candidate->spreads, is_loose) || IsAmple(members, pods)) return std::nullopt;
  std::vector<Seat> seats = SeatsOf(members);
  const std::vector<Bound> bounds = BoundsOf(members, seats);
  const int64_t room = Room(seats, bounds);
  // Where the nodes are too few anyway, that is the plainer cause.
  if (room >= pods || Room(seats, {}) < pods) return std::nullopt;
  const Spread* tightest = std::ranges::min(bounds, {}, [&](const Bound& bound) {
                             return Room(seats, {&bound, 1});
                           }).spread;
  return GangMisfit{
      .reason = tightest->max_skew == 0 ? GangMisfit::Reason::kTooFewDomains : GangMisfit::Reason::kTooUneven,
      .members = std::move(members),
      .pods = pods,
      .room = room,
      .spread = tightest};
}

std::optional<GangMisfit> DomainCounter::FindTooUneven(const std::vector<Member>& members) {
  std::set<std::vector<size_t>> groups;
  for (size_t i = 0; i < members.size(); ++i) {
    if (std::optional<GangMisfit> misfit = FindTooUnevenTogether({members[i]})) return misfit;
    for (const Spread& spread : members[i].candidate->spreads) {
      std::vector<size_t> group;
      for (size_t other = 0; other < members.size(); ++other) {
        if (FindSpread(members[other], spread.key) != nullptr) group.push_back(other);
      }
      if (group.size() > 1) groups.insert(std::move(group));
    }
  }
  for (const std::vector<size_t>& group : groups) {
    std::vector<Member> sharing;
    for (const size_t i : group) sharing.push_back(members[i]);
    if (std::optional<GangMisfit> misfit = FindTooUnevenTogether(std::move(sharing))) return misfit;
  }
  return std::nullopt;
}

std::optional<GangMisfit> DomainCounter::FindNoRoomApart(const std::vector<Member>& members) {
  for (const Member& member : members) {
    for (const Aversion& aversion : member.candidate->aversions) {
      const Pod* pod = &member.candidate->at.pods[aversion.other];
      const auto other = std::ranges::find(members, pod, [](const Member& each) { return &each.candidate->pod; });
      if (other == members.end()) continue;
      const std::vector<Member> both = {member, *other};
      if (HasDomainEach(index_.label(aversion.topology), UsableByAll(both), CountPods(both))) continue;
      const Domains& domains = DomainsOf(aversion.topology);
      std::vector<Seat> seats = SeatsOf({&member, 1});
      std::vector<Seat> theirs = SeatsOf({&*other, 1});
      const std::vector<Bound> bounds = BoundsOf({&member, 1}, seats);
      const std::map<int32_t, int64_t> own = RoomByDomain(seats, domains, bounds);
      const std::map<int32_t, int64_t> offered = RoomByDomain(theirs, domains, BoundsOf({&*other, 1}, theirs));
      // The other role takes at least as many domains as it would of its largest, and at best those worth least here.
      std::vector<int64_t> sizes;
      std::vector<int64_t> losses;
      int64_t to_place = other->count;
      for (const auto& [domain, room] : offered) {
        if (domain < 0) to_place -= std::min(to_place, room);
        if (domain < 0 || room == 0) continue;
        sizes.push_back(room);
        losses.push_back(own.contains(domain) ? own.at(domain) : 0);
      }
      std::ranges::sort(sizes, std::greater());
      std::ranges::sort(losses);
      int64_t room = 0;
      for (const auto& [domain, pods] : own) room = SaturatingAdd(room, pods);
      for (size_t i = 0; i < sizes.size() && to_place > 0; to_place -= sizes[i++]) room -= losses[i];
      if (room >= member.count) continue;
      return GangMisfit{.reason = GangMisfit::Reason::kNoRoomApart,
                        .members = {member, *other},
                        .pods = member.count,
                        .room = room,
                        .aversion = &aversion};
    }
  }
  return std::nullopt;
}

int64_t DomainCounter::RoomInLargest(const std::vector<Member>& members, std::string_view topology, int64_t count) {
  std::vector<Seat> seats = SeatsOf(members);
  const std::vector<Bound> bounds = BoundsOf(members, seats);
  std::vector<int64_t> sizes;
  int64_t room = 0;
  for (const auto& [domain, pods] : RoomByDomain(seats, DomainsOf(topology), bounds)) {
    if (domain == kUndecided) room = pods;
    if (domain >= 0) sizes.push_back(pods);
  }
  std::ranges::sort(sizes, std::greater());
  sizes.resize(static_cast<size_t>(std::min<int64_t>(count, std::ssize(sizes))));
  return std::accumulate(sizes.begin(), sizes.end(), room, SaturatingAdd);
}

}  // namespace jobgate::fit
