#pragma once

#include <string>
#include <vector>

#include "fit/node_index.h"
#include "fit/pods.h"

namespace jobgate::fit {

// Something of which a node has only one, so that two pods that take it cannot share a node.
struct Exclusion {
  std::string key;    // Equal for pods that exclude each other.
  std::string cause;  // "the host port 23456".
  Node field;
  // For an anti-affinity, the label whose values count as one node each; empty if it is the node itself.
  std::string_view topology;
};

// Its host ports, and the terms of its required anti-affinity that surely match the pod itself.
std::vector<Exclusion> ExclusionsOf(const Placement& at, const Pod& pod, const NodeIndex& index);

}  // namespace jobgate::fit
