#include "job/plan/node_index.h"

#include <algorithm>
#include <atomic>

#include "base/text.h"
#include "kube/store/cluster_types.h"

namespace jobgate::fit {
namespace {

// Kubernetes, an autoscaler or a driver sets these for a while.
bool IsPassing(const Taint& taint) {
  const std::string_view key = taint.key;
  return key.starts_with("node.kubernetes.io/") || key.starts_with("node.cloudprovider.kubernetes.io/") ||
         key.starts_with("karpenter.sh/") || key.starts_with("node.cluster.x-k8s.io/") ||
         key.find("cluster-autoscaler.kubernetes.io/") != std::string_view::npos ||
         key.ends_with("ByClusterAutoscaler") || key.ends_with("not-ready") || key.ends_with("unready") ||
         key.starts_with("readiness.k8s.io/") || key.starts_with("aws-node-termination-handler/") ||
         key == "cloud.google.com/impending-node-termination";
}

NodeShape ReadShape(const Field& node) {
  NodeShape shape{.is_virtual = node["metadata"]["labels"]["type"].text() == "virtual-kubelet"};
  const Field status = node["status"];
  shape.allocatable = ResourceList(status[status["allocatable"] ? "allocatable" : "capacity"]);
  for (const auto& [resource, amount] : ResourceList(status["capacity"])) {
    if (IsExtended(resource) && amount > shape.allocatable[resource]) shape.devices.Set(resource, amount);
  }
  for (const Field item : node["spec"]["taints"].items()) {
    Taint taint = Taint::Read(item);
    if (taint.blocks()) (IsPassing(taint) ? shape.passing_taints : shape.taints).push_back(std::move(taint));
  }
  if (node["spec"]["unschedulable"].is_true())
    shape.passing_taints.push_back({"node.kubernetes.io/unschedulable", "", "NoSchedule"});
  return shape;
}

std::string ShapeKey(const Field& node) {
  std::string key = fmt::format("{} {} {} {}", node["status"]["allocatable"].Dump(), node["status"]["capacity"].Dump(),
                                node["spec"]["unschedulable"].is_true(),
                                node["metadata"]["labels"]["type"].text() == "virtual-kubelet");
  for (const Field taint : node["spec"]["taints"].items()) key += " " + Taint::Read(taint).str();
  return key;
}

void EraseFrom(NodeIndex::Label& label, std::string_view value, uint32_t number) {
  label.nodes.Erase(number);
  const auto found = label.by_value.find(value);
  found->second.Erase(number);
  if (found->second.empty()) label.by_value.erase(found);
}

void InsertInto(NodeIndex::Label& label, std::string_view value, uint32_t number) {
  label.nodes.Insert(number);
  label.by_value[std::string(value)].Insert(number);
}

}  // namespace

LabelRange NodeIndex::Growth::RangeOf(std::string_view key) const {
  LabelRange range = shape->pool->RangeOf(key);
  if (shape->pool->is_karpenter || key == kHostnameLabel || !range.only || !range.only->empty()) return range;
  // Cluster Autoscaler takes a new node to be like one that the pool has, with the labels that were added later.
  for (const auto& [value, nodes_of_value] : present->label(key).by_value) {
    if (nodes_of_value.CountCommon(members, 1) > 0) range.only->insert(value);
  }
  return range;
}

NodeIndex NodeIndex::None() {
  NodeIndex index;
  index.complete_ = true;
  return index;
}

NodeIndex NodeIndex::Over(const NodeIndex& base) {
  NodeIndex index;
  index.base_ = &base;
  index.complete_ = base.complete_;
  index.all_ = base.all_;
  index.next_number_ = base.next_number_;
  index.groups_ = base.groups_;
  return index;
}

void NodeIndex::Grow(Growth growth, uint32_t count) {
  growth.nodes = NodeSet::Range(next_number_, count);
  next_number_ += count;
  all_ |= growth.nodes;
  to_come_ |= growth.nodes;
  groups_[fmt::format("pool {}", growths_.size())] = {growth.shape, growth.nodes};
  for (const auto& [key, range] : growth.shape->pool->labels) {
    if (!range.only || range.only->size() != 1) continue;
    Label& own = labels_.try_emplace(key, label(key)).first->second;
    own.nodes |= growth.nodes;
    own.by_value[*range.only->begin()] |= growth.nodes;
  }
  growths_.push_back(std::move(growth));
}

NodeSet NodeIndex::MayHave(std::string_view key) const {
  NodeSet nodes = label(key).nodes;
  for (const Growth& growth : growths_) {
    const LabelRange range = growth.RangeOf(key);
    if (key == kHostnameLabel || !range.only || !range.only->empty()) nodes |= growth.nodes;
  }
  return nodes;
}

NodeSet NodeIndex::MayHave(std::string_view key, std::string_view value) const {
  NodeSet nodes = label(key).With(value);
  for (const Growth& growth : growths_) {
    if (growth.RangeOf(key).Allows(value)) nodes |= growth.nodes;
  }
  return nodes;
}

std::shared_ptr<const NodeIndex> NodeIndex::Of(const Context& cluster) {
  return std::static_pointer_cast<const NodeIndex>(cluster.DigestOf(kNodes, Make));
}

const NodeSet& NodeIndex::Label::With(std::string_view value) const {
  static const NodeSet kNone;
  const auto found = by_value.find(value);
  return found == by_value.end() ? kNone : found->second;
}

const NodeIndex::Label& NodeIndex::label(std::string_view key) const {
  static const Label kNone;
  const auto found = labels_.find(key);
  if (found != labels_.end()) return found->second;
  return base_ != nullptr ? base_->label(key) : kNone;
}

Quantity NodeIndex::Allocatable(std::string_view resource) const {
  Quantity total;
  for (const auto& [key, group] : groups_) total = total + group.shape->allocatable[resource] * group.nodes.size();
  return total;
}

std::shared_ptr<const Digest> NodeIndex::Make(const Listing& listing, const Digest* previous) {
  const auto* last = dynamic_cast<const NodeIndex*>(previous);
  const auto index = last != nullptr ? std::make_shared<NodeIndex>(*last) : std::make_shared<NodeIndex>();
  std::vector<const StoredObject*> added;
  auto old = index->objects_.begin();
  const auto end = index->objects_.end();
  for (const auto& object : listing.objects) {
    for (; old != end && *old != object && (*old)->name <= object->name; ++old) index->Remove(**old);
    if (old != end && *old == object) {
      ++old;
    } else {
      added.push_back(object.get());
    }
  }
  for (; old != end; ++old) index->Remove(**old);
  for (const StoredObject* object : added) index->Add(*object);
  index->objects_ = listing.objects;
  index->complete_ = listing.complete;
  static std::atomic<uint64_t> made = 0;
  index->serial_ = ++made;
  return index;
}

void NodeIndex::Add(const StoredObject& stored) {
  if (unused_numbers_.empty()) unused_numbers_.push_back(next_number_++);
  const uint32_t number = unused_numbers_.back();
  unused_numbers_.pop_back();
  const Tree tree(stored.Read());
  all_.Insert(number);
  InsertInto(names_, stored.name, number);
  for (const auto [key, value] : tree.root()["metadata"]["labels"].members()) {
    InsertInto(labels_[std::string(key)], value.text(), number);
  }
  Group& group = groups_[ShapeKey(tree.root())];
  if (!group.shape) group.shape = std::make_shared<const NodeShape>(ReadShape(tree.root()));
  group.nodes.Insert(number);
}

void NodeIndex::Remove(const StoredObject& stored) {
  const uint32_t number = names_.by_value.at(stored.name).first();
  unused_numbers_.push_back(number);
  const Tree tree(stored.Read());
  all_.Erase(number);
  EraseFrom(names_, stored.name, number);
  for (const auto [key, value] : tree.root()["metadata"]["labels"].members()) {
    const auto label = labels_.find(key);
    EraseFrom(label->second, value.text(), number);
    if (label->second.nodes.empty()) labels_.erase(label);
  }
  const auto group = groups_.find(ShapeKey(tree.root()));
  group->second.nodes.Erase(number);
  if (group->second.nodes.empty()) groups_.erase(group);
}

}  // namespace jobgate::fit
