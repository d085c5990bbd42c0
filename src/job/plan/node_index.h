#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "job/plan/node_pools.h"
#include "job/plan/node_set.h"
#include "kube/context.h"
#include "kube/resources.h"
#include "kube/selectors.h"

namespace jobgate::fit {

// Describes nodes that are alike but for their labels.
struct NodeShape {
  ResourceList allocatable;
  ResourceList devices;               // This has the capacity where that is more, as while a device plugin restarts.
  std::vector<Taint> taints;          // These keep pods off, and are there to stay.
  std::vector<Taint> passing_taints;  // These come and go, as that of a cordon does.
  bool is_virtual = false;            // Its sizes are nominal.

  // These are set for the nodes that a pool may add.
  std::shared_ptr<const NodePool> pool;
  ResourceList taken;  // The nodes that it already has take this much of its limits.
};

// Groups all nodes by shape and indexes them by label, so that a review's cost depends on the shapes alone.
class NodeIndex : public Digest {
 public:
  struct Group {
    std::shared_ptr<const NodeShape> shape;
    NodeSet nodes;
  };
  struct Label {
    NodeSet nodes;
    std::map<std::string, NodeSet, std::less<>> by_value;

    const NodeSet& With(std::string_view value) const;
  };

  // Stands for the nodes that one pool may add.
  struct Growth {
    LabelRange RangeOf(std::string_view key) const;

    std::shared_ptr<const NodeShape> shape;
    NodeSet nodes;
    const NodeIndex* present = nullptr;  // `members` are the pool's nodes in this index.
    NodeSet members;
  };

  static std::shared_ptr<const NodeIndex> Of(const Context& cluster);
  // Returns a complete index with no node.
  static NodeIndex None();

  // Returns an index that starts as `base`, which it borrows, and copies only what is then changed.
  static NodeIndex Over(const NodeIndex& base);

  // These two turn such an index into the cluster as it may become. Grow fills in `growth.nodes`.
  void Grow(Growth growth, uint32_t count);
  void Drop(const NodeSet& nodes) { all_ = all_ - nodes; }

  // Two indexes with the same serial have the same named nodes, under the same numbers.
  uint64_t serial() const { return base_ != nullptr ? base_->serial_ : serial_; }
  bool complete() const { return complete_; }
  int64_t size() const { return all_.size(); }
  // Every node's number is below this.
  uint32_t end_number() const { return next_number_; }
  const NodeSet& all() const { return all_; }
  const std::map<std::string, Group>& groups() const { return groups_; }
  const std::map<std::string, Label, std::less<>>& labels() const {
    return base_ != nullptr ? base_->labels_ : labels_;
  }
  const Label& label(std::string_view key) const;
  // Returns the nodes' names as if they were a label's values.
  const Label& names() const { return base_ != nullptr ? base_->names_ : names_; }
  const std::vector<Growth>& growths() const { return growths_; }
  // Returns the nodes that pools may add. They have no names, and label() shows only the labels that are certain.
  const NodeSet& to_come() const { return to_come_; }
  // These return the nodes that have the label, or may get it.
  NodeSet MayHave(std::string_view key) const;
  NodeSet MayHave(std::string_view key, std::string_view value) const;
  // Returns what all nodes together offer of a resource.
  Quantity Allocatable(std::string_view resource) const;

 private:
  // Reads only the nodes that have changed since `previous`.
  static std::shared_ptr<const Digest> Make(const Listing& listing, const Digest* previous);
  void Add(const StoredObject& stored);
  void Remove(const StoredObject& stored);

  const NodeIndex* base_ = nullptr;
  uint64_t serial_ = 0;
  bool complete_ = false;
  std::vector<std::shared_ptr<const StoredObject>> objects_;
  NodeSet all_;
  std::vector<uint32_t> unused_numbers_;
  uint32_t next_number_ = 0;
  std::map<std::string, Group> groups_;
  std::map<std::string, Label, std::less<>> labels_;
  Label names_;
  std::vector<Growth> growths_;
  NodeSet to_come_;
};

}  // namespace jobgate::fit
