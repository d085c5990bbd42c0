#include "queues/kueue/domain_tally.h"

#include <algorithm>

#include "base/budget.h"

namespace jobgate::kueue {

DomainNodes::DomainNodes(const NodeIndex& node_index, const DomainView& view)
    : index(node_index), at_its_best(view.at_its_best), shapes(node_index.end_number()) {
  for (const auto& entry : index.groups()) {
    entry.second.nodes.ForEach([&](uint32_t node) { shapes[node] = entry.second.shape.get(); });
  }
  if (view.pods == nullptr) return;
  for (const auto& [name, pods] : view.pods->by_node) {
    const NodeSet& node = index.names().With(name);
    for (const auto& pod : pods) {
      if (node.empty() || (at_its_best && !pod->footprint->stays)) continue;
      ResourceList& taken = used[node.first()];
      taken.Add(pod->footprint->requests);
      taken.Set("pods", taken["pods"] + Quantity(1));
    }
  }
}

Quantity DomainNodes::Room(const NodeShape& shape, std::string_view resource) const {
  if (const auto devices = shape.devices.Find(resource); devices && at_its_best) return *devices;
  // Every kubelet reports its pods, so only a node that was written by hand lacks them.
  return shape.allocatable.Find(resource).value_or(Quantity(resource == "pods" ? INT32_MAX : 0));
}

DomainTally::DomainTally(const DomainNodes& nodes, std::span<const std::string_view> levels, const Need& need)
    : nodes_(nodes),
      levels_(levels),
      need_(need),
      leaves_are_nodes_(levels.back() == kHostnameLabel),
      slice_at_(levels.size(), 1) {
  ResourceList all = need.size;
  if (need.leader != nullptr) all.Fill(*need.leader);
  for (const auto& [resource, amount] : all) {
    resources_.push_back(resource);
    size_.push_back(SchedulerUnits(need.size[resource], resource));
    if (need.leader != nullptr) leader_size_.push_back(SchedulerUnits((*need.leader)[resource], resource));
  }
  const auto depth_of = [&](std::string_view level) {
    return static_cast<size_t>(std::ranges::find(levels, level) - levels.begin()) + 1;
  };
  if (!need.required_level.empty()) required_depth_ = depth_of(need.required_level);
  last_depth_ = leaves_are_nodes_ ? required_depth_ : levels.size();
  for (const TopologyRequest::Slice& slice : need.slices) {
    const size_t depth = depth_of(slice.level);
    slice_at_[depth - 1] = slice.size;
    if (depth < levels.size()) last_depth_ = std::max(last_depth_, depth);
  }
}

int64_t DomainTally::BesideLeader(const Count& count) const {
  if (need_.leader == nullptr) return count.pods;
  return count.leader_takes == INT64_MAX ? -1 : count.pods - count.leader_takes;
}

int64_t DomainTally::Best(const NodeSet& domain, size_t depth) {
  if (depth == required_depth_) return BesideLeader(CountIn(domain, depth));
  int64_t best = BesideLeader({});
  if (leaves_are_nodes_ && required_depth_ == levels_.size()) {
    domain.ForEach([&](uint32_t node) {
      if (best < need_.count) best = std::max(best, BesideLeader(CountOnNode(node)));
    });
    return best;
  }
  ForEachDomain(domain, depth, [&](const NodeSet& part) {
    best = std::max(best, Best(part, depth + 1));
    return best < need_.count;
  });
  return best;
}

DomainTally::Count DomainTally::CountIn(const NodeSet& domain, size_t depth) {
  const int64_t slice = depth == 0 ? 1 : slice_at_[depth - 1];
  Count sum;
  const auto in_slices = [&] { return Count{sum.pods / slice * slice, sum.leader_takes}; };
  const auto has_too_few = [&] { return BesideLeader(in_slices()) < need_.count; };
  const auto add = [&](const Count& part) {
    sum = {SaturatingAdd(sum.pods, part.pods), std::min(sum.leader_takes, part.leader_takes)};
  };
  if (depth < last_depth_) {
    ForEachDomain(domain, depth, [&](const NodeSet& part) {
      add(CountIn(part, depth + 1));
      return has_too_few();
    });
  } else if (leaves_are_nodes_) {
    bool goes_on = true;
    domain.ForEach([&](uint32_t node) {
      if (!goes_on) return;
      add(CountOnNode(node));
      goes_on = has_too_few();
    });
  } else {
    Amounts room(resources_.size());
    domain.ForEach([&](uint32_t node) { std::ranges::transform(room, RoomOn(node), room.begin(), SaturatingAdd); });
    sum = CountInLeaf(room);
  }
  return in_slices();
}

DomainTally::Count DomainTally::CountInLeaf(const Amounts& room) const {
  int64_t pods = INT32_MAX;
  int64_t beside_leader = INT32_MAX;
  bool holds_leader = need_.leader != nullptr;
  for (size_t i = 0; i < room.size(); ++i) {
    holds_leader = holds_leader && leader_size_[i] <= room[i];
    if (size_[i] == 0) continue;
    pods = std::min(pods, room[i] / size_[i]);
    if (holds_leader) beside_leader = std::min(beside_leader, (room[i] - leader_size_[i]) / size_[i]);
  }
  return {pods, holds_leader ? pods - beside_leader : INT64_MAX};
}

DomainTally::Count DomainTally::CountOnNode(uint32_t node) {
  const NodeShape& shape = *nodes_.shapes[node];
  const auto count = [&] {
    Count on_node = need_.may_use(shape) ? CountInLeaf(RoomOn(node)) : Count();
    on_node.pods -= on_node.pods % slice_at_.back();
    return on_node;
  };
  if (nodes_.used.contains(node)) return count();
  const auto [known, is_new] = on_empty_node_.try_emplace(&shape);
  if (is_new) known->second = count();
  return known->second;
}

DomainTally::Amounts DomainTally::RoomOn(uint32_t node) const {
  Budget::Spend(resources_.size());
  const auto used = nodes_.used.find(node);
  Amounts room;
  room.reserve(resources_.size());
  for (const std::string& resource : resources_) {
    Quantity amount = nodes_.Room(*nodes_.shapes[node], resource);
    if (used != nodes_.used.end()) amount = amount + used->second[resource] * -1;
    room.push_back(std::max<int64_t>(SchedulerUnits(amount, resource), 0));
  }
  return room;
}

void DomainTally::ForEachDomain(const NodeSet& among, size_t level,
                                const std::function<bool(const NodeSet&)>& visit) const {
  const auto& values = nodes_.index.label(levels_[level]).by_value;
  SpendOnSearch(values.size());
  int64_t left = among.size();
  for (const auto& [value, nodes] : values) {
    if (nodes.CountCommon(among, 1) == 0) continue;
    const NodeSet part = nodes & among;
    left -= part.size();
    if (!visit(part) || left == 0) return;
  }
}

}  // namespace jobgate::kueue
