#pragma once

#include <optional>
#include <string>

#include "job/plan/node_index.h"
#include "job/plan/planned_job.h"

namespace jobgate::fit {

// Why a pod can go to no node.
struct Obstacle {
  Field field;
  std::string message;
  std::string fix;
  bool certain = true;
};

struct Selected {
  NodeSet nodes;
  std::optional<Obstacle> obstacle;  // If there are none: the constraint that ruled out the last.
};

// The nodes that a pod's nodeName, selector, affinity, RuntimeClass and Kueue flavors allow, whatever their taints and
// sizes. With `as_configured`, also its namespace's selector, which holds only if the API server has that plugin on.
Selected SelectNodes(PlannedJob& at, const QueueConstraints& queue, const Pod& pod, const NodeIndex& index,
                     bool as_configured);

}  // namespace jobgate::fit
