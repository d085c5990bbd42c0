#include "job/plan/node_index.h"

#include <algorithm>
#include <bit>

#include "base/text.h"
#include "kube/store/cluster_types.h"

namespace jobgate::fit {
namespace {

constexpr uint32_t kWordBits = 64;

// Kubernetes, an autoscaler or a driver sets these for a while.
bool IsPassing(const Taint& taint) {
  const std::string_view key = taint.key;
  return key.starts_with("node.kubernetes.io/") || key.starts_with("node.cloudprovider.kubernetes.io/") ||
         key.starts_with("karpenter.sh/") || key.starts_with("node.cluster.x-k8s.io/") ||
         key.find("cluster-autoscaler.kubernetes.io/") != std::string_view::npos ||
         key.ends_with("ByClusterAutoscaler") || key.ends_with("not-ready");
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
  return fmt::format("{} {} {}", node["status"].Dump(), node["spec"].Dump(),
                     node["metadata"]["labels"]["type"].text() == "virtual-kubelet");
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

void NodeSet::Insert(uint32_t node) {
  auto word = std::ranges::lower_bound(words_, node / kWordBits, {}, &Word::index);
  if (word == words_.end() || word->index != node / kWordBits) word = words_.insert(word, {node / kWordBits, 0});
  word->bits |= uint64_t{1} << (node % kWordBits);
}

void NodeSet::Erase(uint32_t node) {
  const auto word = std::ranges::lower_bound(words_, node / kWordBits, {}, &Word::index);
  if (word == words_.end() || word->index != node / kWordBits) return;
  word->bits &= ~(uint64_t{1} << (node % kWordBits));
  if (word->bits == 0) words_.erase(word);
}

int64_t NodeSet::size() const {
  int64_t count = 0;
  for (const Word& word : words_) count += std::popcount(word.bits);
  return count;
}

uint32_t NodeSet::first() const { return words_.front().index * kWordBits + std::countr_zero(words_.front().bits); }

int64_t NodeSet::CountCommon(const NodeSet& other, int64_t enough) const {
  int64_t count = 0;
  auto theirs = other.words_.begin();
  for (auto mine = words_.begin(); mine != words_.end() && count < enough; ++mine) {
    while (theirs != other.words_.end() && theirs->index < mine->index) ++theirs;
    if (theirs == other.words_.end()) break;
    if (theirs->index == mine->index) count += std::popcount(mine->bits & theirs->bits);
  }
  return count;
}

template <typename Operation>
NodeSet NodeSet::Combine(const NodeSet& other, Operation operation) const {
  NodeSet result;
  result.words_.reserve(std::max(words_.size(), other.words_.size()));
  auto mine = words_.begin();
  auto theirs = other.words_.begin();
  while (mine != words_.end() || theirs != other.words_.end()) {
    const uint32_t left = mine != words_.end() ? mine->index : UINT32_MAX;
    const uint32_t right = theirs != other.words_.end() ? theirs->index : UINT32_MAX;
    const uint64_t bits = operation(left <= right ? (mine++)->bits : 0, right <= left ? (theirs++)->bits : 0);
    if (bits != 0) result.words_.push_back({std::min(left, right), bits});
  }
  return result;
}

NodeSet NodeSet::operator&(const NodeSet& other) const {
  return Combine(other, [](uint64_t left, uint64_t right) { return left & right; });
}

NodeSet NodeSet::operator|(const NodeSet& other) const {
  return Combine(other, [](uint64_t left, uint64_t right) { return left | right; });
}

NodeSet NodeSet::operator-(const NodeSet& other) const {
  return Combine(other, [](uint64_t left, uint64_t right) { return left & ~right; });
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
  return found == labels_.end() ? kNone : found->second;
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
