#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "kube/context.h"
#include "kube/resources.h"
#include "kube/selectors.h"

namespace jobgate::fit {

inline constexpr std::string_view kHostnameLabel = "kubernetes.io/hostname";
inline constexpr std::string_view kKarpenterPoolLabel = "karpenter.sh/nodepool";

// Holds the values that a label may get on a node that is yet to be made.
struct LabelRange {
  static LabelRange Only(std::string_view value) { return {.only = {{std::string(value)}}, .may_be_absent = false}; }
  static LabelRange Absent() { return {.only = Values()}; }

  // These two take one item of matchExpressions.
  void Narrow(const Field& requirement);
  bool MaySatisfy(const Field& requirement) const;
  bool Allows(std::string_view value) const;

  using Values = std::set<std::string, std::less<>>;
  std::optional<Values> only;
  Values except;
  std::optional<int64_t> least;
  std::optional<int64_t> most;
  bool may_be_absent = true;
};

// Describes the nodes that an autoscaler may add: one shape, and a maximum.
struct NodePool {
  // Reads an item of a policy's cluster.nodePools.
  static NodePool Declared(const Field& item);

  LabelRange RangeOf(std::string_view key) const;
  // Returns the most of a resource that one node may have, or nothing if that is not known.
  std::optional<Quantity> Largest(std::string_view resource) const;
  // Returns how many more nodes fit under `limits`. `taken` is what the pool's nodes use, with their count as "nodes".
  int64_t NodesLeft(const ResourceList& taken) const;

  std::string name;
  bool is_karpenter = false;
  bool is_ready = true;
  std::string provider;  // This is the API group of its node class.
  std::map<std::string, LabelRange, std::less<>> labels;
  std::vector<Taint> taints;
  std::vector<Taint> startup_taints;

  ResourceList largest;  // This and the next three describe one node.
  bool lists_all_devices = false;
  std::optional<int64_t> most_gpus;  // It counts the GPUs of any maker.
  ResourceList smallest;

  ResourceList limits;  // These cap the capacity of all its nodes together, and as "nodes" their count.
  ResourceList in_use;  // Karpenter reports this, with the nodes that are still starting.
};

// Holds Karpenter's NodePools.
struct KarpenterPools : Digest {
  static std::shared_ptr<const KarpenterPools> Of(const Context& cluster);

  std::vector<NodePool> pools;
  bool complete = false;
};

}  // namespace jobgate::fit
