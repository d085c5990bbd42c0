#pragma once

#include <functional>
#include <optional>
#include <variant>

#include "job/plan/node_index.h"
#include "job/plan/placed_pods.h"
#include "job/plan/planned_job.h"

namespace jobgate::fit {

// Says which of the cluster's pods take room in a view. Each choice includes those before it.
struct Occupancy {
  enum class Counted { kNone, kStaying, kOwn, kAll };

  bool IsOwn(const PlacedPod& pod) const {
    return own != nullptr && pod.footprint->namespace_name == own_namespace && own->contains(pod.name);
  }
  bool Counts(const PlacedPod& pod) const;
  // Returns those of the job's live pods that have a node.
  std::vector<const PlacedPod*> OwnPods() const;

  // Whatever is counted, these may be what a pod's affinity asks for. It is null if they are not known.
  const PlacedPods* pods = nullptr;
  Counted counted = Counted::kNone;
  std::string_view own_namespace;
  const std::set<std::string_view>* own = nullptr;  // These are the names of the job's live pods.
};

// Shows a cluster's nodes, and by default no pod on them.
struct ClusterView {
  const NodeIndex& nodes;
  // At its best no node is cordoned or starting, every device is healthy, and no setting that may be off applies.
  bool at_its_best = false;
  bool ignores_taints = false;
  Occupancy occupancy;
  std::span<const std::shared_ptr<const NodePool>> pools;  // Their start-up taints pass.

  // Whether other jobs hold what they hold now.
  bool is_busy() const { return occupancy.counted == Occupancy::Counted::kAll; }
  // Whether some of the job's pods are on their nodes already, and only the others are to be placed.
  bool has_own_pods() const { return occupancy.counted >= Occupancy::Counted::kOwn; }
  Quantity Room(const NodeShape& shape, std::string_view resource) const;
};

using NodeGroups = std::vector<const NodeIndex::Group*>;

struct Obstacle {
  Field field;
  std::string message;
  std::string fix;
  bool is_certain = true;      // If not, what is lacking may come a moment later.
  bool is_own = true;          // If not, the cause lies in another object, such as a volume.
  bool may_be_outage = false;  // A driver that is down would look the same.
};

// Is SuggestClosest for labels and resources, where "h100" and "a100" are other hardware and no slip of the hand.
std::string SuggestSpelling(std::string_view word, std::span<const std::string_view> candidates, std::string otherwise);

// These say why a pod can go to no node. A filter decides that, and wording.cpp puts it in words. A filter that reads
// objects of its own gives an Obstacle.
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
struct NoSuchTopology {
  Field key;
  std::string_view rule;  // This is the likes of "pod affinity".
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
struct PoolCannotGrow {
  const NodeShape* shape;
};
// The view's pods leave it no node. The candidate's stocks and barriers say how.
struct Crowded {};
using Misfit = std::variant<NoSuchNode, EmptyTerm, NoSuchLabel, NoSuchTopology, NoNodeOfFlavor, TooLarge, Untolerated,
                            PoolCannotGrow, Crowded, Obstacle>;

// Each node has a number of these, whatever its shape: devices, a host port, or the CPUs that are left.
struct Stock {
  std::string key;  // Pods with the same key share it, and must give the same amounts.
  int64_t need = 1;
  std::map<int64_t, NodeSet> nodes_by_amount;  // A node that is not here has no bound.
  std::string words;                           // They follow "each with", as "8 devices of gpu.nvidia.com" does.
};

// Returns the key of the stock that is what the view's pods leave of a resource.
inline std::string LeftoverKey(std::string_view resource) { return "free " + std::string(resource); }

// The pods with one key must share a domain: a value of the label `topology`, one of `choices`, or else one node.
struct Tie {
  std::string key;
  Field field;
  std::string reason;  // This is the likes of "the pod affinity".
  std::string_view topology;
  std::vector<NodeSet> choices;
  int64_t domains = 1;  // With a `topology`, they may be in this many.
};

// Bounds how many of the pods with one key may be in each domain.
struct Spread {
  std::string key;
  Field field;
  std::string_view topology;
  int64_t max_skew = 0;  // This is 0 for an anti-affinity, which allows one pod.
  int64_t min_domains = 1;
  NodeSet counted;        // The emptiest domain is looked for among these nodes.
  uint32_t selected = 0;  // It has a bit for each candidate whose pods the selector may count.
};

// No pod of this role may share a domain with one of the other.
struct Aversion {
  size_t other;  // This is a place in PlannedJob::pods.
  Field field;
  std::string_view topology;
};

// The view's pods keep a pod off these nodes, whatever room they have.
struct Barrier {
  enum class Kind { kHostPort, kClaim, kAntiAffinity, kAffinity, kNoPartner, kSpread };
  Kind kind;
  Field field;
  NodeSet nodes;
  std::vector<const PlacedPod*> pods;
};

// No more of a pod's ports, terms or constraints of one kind are read.
inline constexpr size_t kMostTerms = 8;

// Holds one role's pod, and what the filters have said of where it can go.
struct Candidate {
  // A test of shapes runs only as far as a count needs, since a cluster may have thousands.
  struct ShapeTest {
    std::function<int64_t(const Candidate&, const NodeShape&)> pods_per_node;
    std::function<Misfit(const Candidate&, NodeGroups)> explain;  // It is given groups that all fail the test.
  };
  using NodesByPods = std::map<int64_t, NodeSet>;

  PlannedJob& at;
  const Pod& pod;
  const QueueConstraints& queue;
  ClusterView view;

  NodeSet selected = view.nodes.all();  // Their names, labels and volumes allow these nodes.
  NodeSet by_selector;                  // Its selectors alone allow these.
  ResourceList size;                    // A node must have this, one of its `pods` included.
  std::vector<ShapeTest> tests;
  std::function<bool(const ClusterView&, const NodeShape&)> tolerates;  // It is empty if that cannot be told.
  std::vector<Stock> stocks;
  std::vector<Tie> ties;
  std::vector<Spread> spreads;
  std::vector<Aversion> aversions;
  std::vector<Barrier> barriers;
  std::optional<Misfit> misfit;
  mutable std::optional<NodesByPods> settled_room;

  // With a nodeName the scheduler is not asked.
  bool is_scheduled_by_name() const { return !pod.role->spec["nodeName"].text().empty(); }

  // Narrows the selection. If that would leave none it returns false, and the caller must Reject.
  bool Keep(const NodeSet& allowed);
  void Reject(Misfit why);
  void RequireLabel(NoSuchLabel::Source source, const Field& field, std::string_view key, std::string_view value);
  void RequireTopology(const Field& key, std::string_view rule);

  // Returns how many such pods one node of that shape takes, if it is selected and its stocks last.
  int64_t PodsPerNode(const NodeShape& shape) const;
  // Returns the nodes that take any, by how many each takes.
  NodesByPods FindRoom() const;
  NodeSet UsableNodes() const;
  // These stop counting once there are `enough`.
  int64_t CountNodes(int64_t enough = INT64_MAX) const;
  int64_t CountPods(int64_t enough = INT64_MAX) const;

  // These two keep what FindRoom returns, so they are for when every filter has run.
  const NodesByPods& room() const;
  int64_t CountPods(const NodeSet& among) const;
};

// Whether a DeviceClass may serve the resource, on nodes that do not offer it. FilterByDevices then sees to it.
bool IsServedByDevices(const Candidate& candidate, std::string_view resource);

// Each filter has a file of its own, and placement.cpp lists them.
void FilterByNodeName(Candidate& candidate);
void FilterByNodeAffinity(Candidate& candidate);
void FilterByQueueFlavors(Candidate& candidate);
void FilterByNamespaceSelector(Candidate& candidate);
void FilterByTopologyKeys(Candidate& candidate);
void FilterByVolumes(Candidate& candidate);
void FilterByNodeResources(Candidate& candidate);
void FilterByTaints(Candidate& candidate);
void FilterByPoolLimits(Candidate& candidate);
void FilterByHostPorts(Candidate& candidate);
void FilterByDevices(Candidate& candidate);
void FilterByPodAffinity(std::span<Candidate> candidates);
void FilterByPodAntiAffinity(std::span<Candidate> candidates);
void FilterByTopologySpread(std::span<Candidate> candidates);
void FilterByPlacedPods(std::span<Candidate> candidates);
void FilterByChildJobs(std::span<Candidate> candidates);

}  // namespace jobgate::fit
