#include "validate/cluster/placement/candidate.h"

#include <algorithm>

namespace jobgate::fit {

Quantity ClusterView::Room(const NodeShape& shape, std::string_view resource) const {
  if (shape.is_virtual) return Quantity(INT64_MAX);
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
  if (!Keep(view.nodes.label(key).With(value))) Reject(NoSuchLabel{source, field, key, value, selected});
}

int64_t Candidate::PodsPerNode(const NodeShape& shape) const {
  int64_t pods = exclusions.empty() ? INT32_MAX : 1;
  for (const ShapeTest& test : tests) {
    if (pods > 0) pods = std::min(pods, test.pods_per_node(*this, shape));
  }
  return pods;
}

NodeSet Candidate::UsableNodes() const {
  NodeSet nodes;
  for (const auto& [key, group] : view.nodes.groups()) {
    if (PodsPerNode(*group.shape) > 0) nodes = nodes | group.nodes;
  }
  return nodes & selected;
}

int64_t Candidate::CountNodes(int64_t enough) const {
  int64_t nodes = 0;
  for (const auto& [key, group] : view.nodes.groups()) {
    if (nodes >= enough) break;
    if (PodsPerNode(*group.shape) > 0) nodes += group.nodes.CountCommon(selected, enough);
  }
  return nodes;
}

int64_t Candidate::CountPods(int64_t enough) const {
  int64_t pods = 0;
  for (const auto& [key, group] : view.nodes.groups()) {
    if (pods >= enough) break;
    if (const int64_t each = PodsPerNode(*group.shape); each > 0)
      pods += each * group.nodes.CountCommon(selected, enough);
  }
  return pods;
}

}  // namespace jobgate::fit
