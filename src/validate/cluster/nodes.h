#pragma once

#include "validate/cluster/placement/placement.h"

namespace jobgate::fit {

// Reports whether the cluster's nodes, if they were all empty, would take a job.
class NodeFit {
 public:
  NodeFit(PlannedJob& at, QueueConstraints queue, bool fixed_nodes);
  NodeFit(const NodeFit&) = delete;

  // Judges each pod by itself.
  void CheckPods(Findings& out) const;
  // Judges those that must run together.
  void CheckGang(Findings& out) const;

 private:
  std::string FixFor(const Obstacle& obstacle) const;
  bool IsCertain(const Pod& pod) const;

  const PlannedJob& at_;
  QueueConstraints queue_;
  std::shared_ptr<const NodeIndex> nodes_;
  Placement placement_;
  bool fixed_nodes_;
  bool passing_ = false;  // The job would fit the cluster at its best.
};

}  // namespace jobgate::fit
