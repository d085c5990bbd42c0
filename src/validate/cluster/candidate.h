#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "validate/cluster/exclusions.h"
#include "validate/cluster/node_selection.h"

namespace jobgate::fit {

// Which state of the nodes a job is judged against.
enum class NodeState {
  kNow,   // As they are.
  kEver,  // At their best: none cordoned or starting, and every device healthy.
};

// One role's pod, and where it could go if the cluster were empty.
class Candidate {
 public:
  // Borrows the first four.
  Candidate(PlannedJob& at, const QueueConstraints& queue, const Pod& pod, const NodeIndex& index, NodeState node_state,
            std::vector<Exclusion> exclusions);

  const Pod& pod() const { return *pod_; }
  // What a node must have, one of its `pods` included.
  const ResourceList& size() const { return size_; }
  const std::vector<Exclusion>& exclusions() const { return exclusions_; }
  const NodeSet& selected() const { return selected_.nodes; }

  Quantity Room(const NodeShape& shape, std::string_view resource) const;
  // How many such pods one empty node of that shape takes, if its labels are right.
  int64_t PodsPerNode(const NodeShape& shape) const;
  // Those that it selects, tolerates and fits.
  NodeSet UsableNodes() const;
  // These stop counting once there are `enough`.
  int64_t CountNodes(int64_t enough = INT64_MAX) const;
  int64_t CountPods(int64_t enough = INT64_MAX) const;

  // For a pod that fits no node.
  Obstacle Explain() const;

 private:
  void ReadTolerations(PlannedJob& at, const QueueConstraints& queue);
  // Null if there is none.
  const Taint* Untolerated(const NodeShape& shape) const;
  int64_t PodsBySize(const NodeShape& shape) const;
  Obstacle ExplainTaints(const std::vector<const NodeIndex::Group*>& groups, bool others_are_small) const;
  Obstacle ExplainSize(std::vector<const NodeIndex::Group*> groups) const;

  const Pod* pod_;
  const NodeIndex* index_;
  NodeState node_state_;
  Selected selected_;
  ResourceList size_;
  Tolerations tolerations_;
  std::shared_ptr<const Tree> namespace_tolerations_;
  bool tolerates_all_ = false;
  std::vector<Exclusion> exclusions_;
};

}  // namespace jobgate::fit
