#pragma once

#include "validate/cluster/fit.h"
#include "validate/cluster/placement/forecast.h"

namespace jobgate::fit {

// Whether the pod's scheduler goes by the nodes' resources. Another may share GPUs under names of its own.
bool HasOrdinaryScheduler(const Pod& pod);

// Reports whether the cluster's nodes and pools, if they were all empty, would take a job.
class NodeFit {
 public:
  NodeFit(PlannedJob& at, QueueConstraints queue, const FitOptions& options);
  NodeFit(const NodeFit&) = delete;

  // Judges each pod by itself.
  void CheckPods(Findings& out) const;
  // Judges those that must run together.
  void CheckGang(Findings& out) const;

  bool fits() const { return now_.fits(); }
  // Whether it is known that the cluster will get no other node.
  bool is_closed() const { return fixed_nodes_ && supply_.pools().empty() && supply_.knows_pools(); }

 private:
  std::string FixFor(const Obstacle& obstacle) const;
  bool IsCertain(const Pod& pod) const;
  // The job would fit the cluster at its best.
  bool is_passing() const { return at_best_ && at_best_->fits(); }
  const Placement& placement() const { return (at_best_ && !is_passing() ? *at_best_ : now_).placement(); }

  const PlannedJob& at_;
  QueueConstraints queue_;
  NodeSupply supply_;
  std::shared_ptr<const PlacedPods> bystanders_;
  Forecast now_;
  std::optional<Forecast> at_best_;
  bool fixed_nodes_;
};

}  // namespace jobgate::fit
