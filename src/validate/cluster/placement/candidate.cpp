#include "validate/cluster/placement/candidate.h"

#include <algorithm>

namespace jobgate::fit {
namespace {

// Splits the selected nodes by how many pods their stocks last for, and leaves out those where that is none.
Candidate::NodesByPods SplitByStocks(const Candidate& candidate) {
  Candidate::NodesByPods levels = {{INT32_MAX, candidate.selected}};
  for (const Stock& stock : candidate.stocks) {
    Candidate::NodesByPods bounds;
    for (const auto& [amount, nodes] : stock.nodes_by_amount)
      bounds[std::clamp<int64_t>(amount / std::max<int64_t>(stock.need, 1), 0, INT32_MAX)] |= nodes;
    for (auto& [pods, nodes] : std::exchange(levels, {})) {
      for (const auto& [bound, bounded] : bounds) {
        if (bound >= pods || nodes.CountCommon(bounded, 1) == 0) continue;
        if (bound > 0) levels[bound] |= nodes & bounded;
        nodes = nodes - bounded;
      }
      if (!nodes.empty()) levels[pods] |= nodes;
    }
  }
  return levels;
}

int64_t CountUpTo(const Candidate& candidate, int64_t most_per_node, int64_t enough) {
  const Candidate::NodesByPods levels = SplitByStocks(candidate);
  int64_t count = 0;
  for (const auto& [key, group] : candidate.view.nodes.groups()) {
    if (count >= enough) break;
    // A selector leaves few of the shapes, and only those are worth their tests.
    std::optional<int64_t> each;
    for (const auto& [bound, nodes] : levels) {
      const int64_t common = group.nodes.CountCommon(nodes, enough);
      if (common == 0) continue;
      if (!each) each = std::min(candidate.PodsPerNode(*group.shape), most_per_node);
      count += std::min(*each, bound) * common;
    }
  }
  return count;
}

}  // namespace

bool Occupancy::Counts(const PlacedPod& pod) const {
  return counted == Counted::kAll || (counted >= Counted::kStaying && pod.footprint->stays) ||
         (counted == Counted::kOwn && IsOwn(pod));
}

std::vector<const PlacedPod*> Occupancy::OwnPods() const {
  std::vector<const PlacedPod*> placed;
  if (pods == nullptr || own == nullptr) return placed;
  for (const std::string_view name : *own) {
    if (const PlacedPod* pod = pods->Find(own_namespace, name)) placed.push_back(pod);
  }
  return placed;
}

Quantity ClusterView::Room(const NodeShape& shape, std::string_view resource) const {
  if (shape.is_virtual) return Quantity(INT64_MAX);
  if (shape.pool) return shape.pool->Largest(resource).value_or(Quantity(INT64_MAX));
  if (const auto devices = shape.devices.Find(resource); devices && at_its_best) return *devices;
  // Every kubelet reports its pods, so only a node that was written by hand lacks them.
  return shape.allocatable.Find(resource).value_or(Quantity(resource == "pods" ? INT32_MAX : 0));
}

bool Candidate::Keep(const NodeSet& allowed) {
  if (misfit) return true;
  NodeSet both = selected & allowed;
  if (both.empty()) return false;
  selected = std::move(both);
  return true;
}

void Candidate::Reject(Misfit why) {
  misfit = std::move(why);
  selected = {};
}

void Candidate::RequireLabel(NoSuchLabel::Source source, const Field& field, std::string_view key,
                             std::string_view value) {
  if (!misfit && !Keep(view.nodes.MayHave(key, value))) Reject(NoSuchLabel{source, field, key, value, selected});
}

void Candidate::RequireTopology(const Field& key, std::string_view rule) {
  if (!key.text().empty() && !Keep(view.nodes.MayHave(key.text()))) Reject(NoSuchTopology{key, rule});
}

int64_t Candidate::PodsPerNode(const NodeShape& shape) const {
  int64_t pods = INT32_MAX;
  for (const ShapeTest& test : tests) {
    if (pods > 0) pods = std::min(pods, test.pods_per_node(*this, shape));
  }
  return pods;
}

Candidate::NodesByPods Candidate::FindRoom() const {
  NodesByPods by_shape;
  for (const auto& [key, group] : view.nodes.groups()) {
    if (const int64_t each = PodsPerNode(*group.shape); each > 0) by_shape[each] |= group.nodes;
  }
  NodesByPods found;
  for (const auto& [bound, bounded] : SplitByStocks(*this)) {
    for (const auto& [each, nodes] : by_shape) {
      if (const NodeSet both = nodes & bounded; !both.empty()) found[std::min(each, bound)] |= both;
    }
  }
  return found;
}

const Candidate::NodesByPods& Candidate::room() const {
  if (!settled_room) settled_room = FindRoom();
  return *settled_room;
}

NodeSet Candidate::UsableNodes() const {
  NodeSet usable;
  for (const auto& [each, nodes] : settled_room ? *settled_room : FindRoom()) usable |= nodes;
  return usable;
}

int64_t Candidate::CountNodes(int64_t enough) const { return CountUpTo(*this, 1, enough); }

int64_t Candidate::CountPods(int64_t enough) const { return CountUpTo(*this, INT32_MAX, enough); }

int64_t Candidate::CountPods(const NodeSet& among) const {
  int64_t pods = 0;
  for (const auto& [each, nodes] : room()) pods += each * among.CountCommon(nodes);
  return pods;
}

}  // namespace jobgate::fit
