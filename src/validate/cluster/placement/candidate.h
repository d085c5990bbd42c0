#pragma once

#include <functional>
#include <optional>
#include <variant>

#include "job/plan/node_index.h"
#include "job/plan/planned_job.h"

namespace jobgate::fit {

// Shows a cluster's nodes with no pod on them.
struct ClusterView {
  const NodeIndex& nodes;
  // At its best no node is cordoned or starting, every device is healthy, and no setting that may be off applies.
  bool at_its_best = false;

  Quantity Room(const NodeShape& shape, std::string_view resource) const;
};

using NodeGroups = std::vector<const NodeIndex::Group*>;

// These say why a pod can go to no node. A filter decides that, and wording.cpp puts it in words.
struct NoSuchNode {};
struct EmptyTerm {};
struct NoSuchLabel {
  enum class Source { kPod, kFirstOfTerms, kRuntimeClass, kNamespace };
  Source source;
  Field field;  // For a node affinity, this is the requirement.
  std::string_view key;
  std::string_view value;
  NodeSet among;  // These nodes were left until then.
};
struct NoNodeOfFlavor {
  const QueueConstraints::Choice* flavors;
};
struct TooLarge {
  std::string_view resource;
  Quantity largest;
  std::vector<std::string_view> met;  // It is `among` the nodes with enough of these that none has more.
  NodeGroups among;
};
struct Untolerated {
  std::set<std::string> taints;
  NodeGroups among;
};
using Misfit = std::variant<NoSuchNode, EmptyTerm, NoSuchLabel, NoNodeOfFlavor, TooLarge, Untolerated>;

// A node has only one of this, so two pods that take it cannot share a node.
struct Exclusion {
  std::string key;  // Pods with the same key exclude each other.
  Field field;
  int64_t host_port = 0;  // This is 0 for an anti-affinity.
  // For an anti-affinity, each value of this label counts as one node. It is empty if they are the nodes themselves.
  std::string_view topology;
};
inline constexpr size_t kMostExclusions = 8;

// Holds one role's pod, and what the filters have said of where it can go.
struct Candidate {
  // A test of shapes runs only as far as a count needs, since a cluster may have thousands.
  struct ShapeTest {
    std::function<int64_t(const Candidate&, const NodeShape&)> pods_per_node;
    std::function<Misfit(const Candidate&, NodeGroups)> explain;  // It is given groups that all fail the test.
  };

  PlannedJob& at;
  const Pod& pod;
  const QueueConstraints& queue;
  ClusterView view;

  NodeSet selected = view.nodes.all();  // Their names and labels allow these nodes.
  ResourceList size;                    // A node must have this, one of its `pods` included.
  std::vector<ShapeTest> tests;
  std::vector<Exclusion> exclusions;
  std::optional<Misfit> misfit;

  // Narrows the selection. If that would leave none it returns false, and the caller must Reject.
  bool Keep(const NodeSet& allowed);
  void Reject(Misfit why);
  void RequireLabel(NoSuchLabel::Source source, const Field& field, std::string_view key, std::string_view value);

  // Returns how many such pods one node of that shape takes, if it is selected.
  int64_t PodsPerNode(const NodeShape& shape) const;
  NodeSet UsableNodes() const;
  // These stop counting once there are `enough`.
  int64_t CountNodes(int64_t enough = INT64_MAX) const;
  int64_t CountPods(int64_t enough = INT64_MAX) const;
};

// Each filter has a file of its own, and placement.cpp lists them.
void FilterByNodeName(Candidate& candidate);
void FilterByNodeAffinity(Candidate& candidate);
void FilterByQueueFlavors(Candidate& candidate);
void FilterByNamespaceSelector(Candidate& candidate);
void FilterByNodeResources(Candidate& candidate);
void FilterByTaints(Candidate& candidate);
void FilterByHostPorts(Candidate& candidate);
void FilterByPodAntiAffinity(std::span<Candidate> candidates);

}  // namespace jobgate::fit
