#pragma once

#include <optional>

#include "job/plan/planned_job.h"
#include "validate/cluster/node_selection.h"

namespace jobgate::fit {

// Whether the cluster's nodes, if they were all empty, would take a job.
class NodeFit {
 public:
  NodeFit(PlannedJob& at, const QueueConstraints& queue, bool fixed_nodes);

  // Each pod by itself.
  void CheckPods(Findings& out) const;
  // Those that must run together.
  void CheckGang(Findings& out) const;

  struct Problems {
    std::vector<Obstacle> of_pods;
    std::optional<Obstacle> of_gang;  // Looked for only if every pod that is needed fits.
    int64_t gang_size = 0;

    bool empty() const { return of_pods.empty() && !of_gang; }
  };

 private:
  std::string FixFor(const Obstacle& obstacle) const;

  Problems problems_;
  bool fixed_nodes_;
  bool passing_ = false;  // The problems will go when nodes come back.
};

}  // namespace jobgate::fit
