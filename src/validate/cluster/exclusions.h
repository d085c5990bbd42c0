#pragma once

#include <string>
#include <vector>

#include "job/plan/node_index.h"
#include "job/plan/planned_job.h"

namespace jobgate::fit {

// Something of which a node has only one, so that two pods that take it cannot share a node.
struct Exclusion {
  std::string key;    // Equal for pods that exclude each other.
  std::string cause;  // "the host port 23456".
  Field field;
  // For an anti-affinity, the label whose values count as one node each; empty if it is the node itself.
  std::string_view topology;
};

// For each of the job's pods: its host ports, and the groups of pods that a required anti-affinity surely keeps apart.
std::vector<std::vector<Exclusion>> ExclusionsOf(const PlannedJob& at, const NodeIndex& index);

}  // namespace jobgate::fit
