#pragma once

#include <cstdint>
#include <functional>
#include <unordered_map>
#include <vector>

#include "queues/kueue/domains.h"

namespace jobgate::kueue {

// Holds the nodes of one view, by their numbers.
struct DomainNodes {
  DomainNodes(const NodeIndex& node_index, const DomainView& view);

  Quantity Room(const NodeShape& shape, std::string_view resource) const;

  const NodeIndex& index;
  bool at_its_best;
  std::vector<const NodeShape*> shapes;
  std::unordered_map<uint32_t, ResourceList> used;
};

// Counts how many pods of one size the domains of a Topology hold, as Kueue does. Where the lowest level is not the
// node, Kueue adds up the resources of all the nodes in each lowest domain.
class DomainTally {
 public:
  struct Need {
    ResourceList size;
    int64_t count = 0;
    std::string_view required_level;  // All the pods must be in one domain of this, unless it is empty.
    std::span<const TopologyRequest::Slice> slices;
    const ResourceList* leader = nullptr;  // One more pod, of this size, must be with them.
    std::function<bool(const NodeShape&)> may_use;
  };

  // Borrows all three. `levels` must have those that `need` names.
  DomainTally(const DomainNodes& nodes, std::span<const std::string_view> levels, const Need& need);

  // Returns the most that fit together on `among`, or -1 if the leader does not. It stops once there are enough.
  int64_t MostPods(const NodeSet& among) { return Best(among, 0); }

 private:
  using Amounts = std::vector<int64_t>;  // It has one for each of `resources_`.
  struct Count {
    int64_t pods = 0;
    int64_t leader_takes = INT64_MAX;  // The leader takes the room of so many, in the best place for it.
  };

  int64_t Best(const NodeSet& domain, size_t depth);
  Count CountIn(const NodeSet& domain, size_t depth);
  Count CountInLeaf(const Amounts& room) const;
  Count CountOnNode(uint32_t node);
  Amounts RoomOn(uint32_t node) const;
  int64_t BesideLeader(const Count& count) const;
  // Stops once `visit` returns false.
  void ForEachDomain(const NodeSet& among, size_t level, const std::function<bool(const NodeSet&)>& visit) const;

  const DomainNodes& nodes_;
  std::span<const std::string_view> levels_;
  const Need& need_;
  bool leaves_are_nodes_;
  std::vector<std::string> resources_;
  Amounts size_;
  Amounts leader_size_;
  std::vector<int64_t> slice_at_;  // For each level, a domain takes a multiple of this.
  size_t required_depth_ = 0;      // A domain's depth is the number of levels that name it.
  size_t last_depth_ = 0;          // No domain needs to be split further.
  std::unordered_map<const NodeShape*, Count> on_empty_node_;
};

}  // namespace jobgate::kueue
