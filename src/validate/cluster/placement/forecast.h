#pragma once

#include <list>

#include "validate/cluster/placement/placement.h"

namespace jobgate::fit {

// Holds the nodes that a cluster has, and the pools that may add others.
class NodeSupply {
 public:
  // Borrows both. `declared` are the pools of policies.
  NodeSupply(const Context& cluster, std::vector<const NodePool*> declared);

  const NodeIndex& nodes() const { return *nodes_; }
  // The pools are read on first use, since most jobs fit the nodes that there are.
  std::span<const std::shared_ptr<const NodePool>> pools() const;
  // It is false if Karpenter is there and its pools cannot be read.
  bool knows_pools() const;
  NodeSet MembersOf(const NodePool& pool) const;

 private:
  const Context& cluster_;
  std::vector<const NodePool*> declared_;
  std::shared_ptr<const NodeIndex> nodes_;
  mutable std::optional<std::vector<std::shared_ptr<const NodePool>>> pools_;
};

// Places a job on the nodes that there are, and if they will not do, on those that the pools can make.
class Forecast {
 public:
  // Borrows all of them. `view` must show the supply's nodes.
  Forecast(PlannedJob& at, const QueueConstraints& queue, const NodeSupply& supply, const ClusterView& view);
  Forecast(const Forecast&) = delete;

  // This is the one that fits, or else the one to explain.
  const Placement& placement() const { return *placement_; }
  bool fits() const { return placement_->fits(); }
  bool starts() const { return placement_->starts(); }
  // Returns the pools whose new nodes a role may use. There are none if the job needs no new node.
  std::vector<const NodePool*> PoolsFor(size_t role) const;

 private:
  enum class Members { kKept, kReplaced, kNoOtherNodes };
  void TryWithPools(Members members);

  PlannedJob& at_;
  const QueueConstraints& queue_;
  const NodeSupply& supply_;
  ClusterView view_;
  std::list<NodeIndex> grown_;
  std::unique_ptr<Placement> placement_;
};

}  // namespace jobgate::fit
