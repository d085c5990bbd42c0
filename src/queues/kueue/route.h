#pragma once

#include "job/plan/planned_job.h"
#include "queues/kueue/kueue.h"
#include "queues/kueue/pod_sets.h"

namespace jobgate::kueue {

using namespace fit;

struct Flavor {
  bool has_topology() const { return !spec["topologyName"].text().empty(); }

  std::string_view name;
  Field spec;                            // It is nowhere if the ResourceFlavor is absent or unknown.
  std::vector<std::string_view> levels;  // These are its Topology's, widest first, if that is known.
  bool nodes_come_later = false;         // An admission check may have nodes added once the job has quota.
};
// These flavors of one resource group would take a pod, which gets one of them.
using Choice = std::vector<const Flavor*>;

struct ResourceGroup {
  std::vector<std::string_view> resources;
  std::vector<Flavor> flavors;
};

// The pods of one role, as Kueue counts them.
struct PodSet {
  const Pod& pod;
  int64_t count;  // Kueue starts the job with no fewer.
  ResourceList requests;
  TopologyRequest topology;

  bool DrawsOn(const ResourceGroup& group) const;
};

// A job's way through Kueue: its LocalQueue, the ClusterQueue behind that, and the flavors that each pod could get.
// For a job that Kueue does not queue, it finds nothing.
struct Route {
  explicit Route(PlannedJob& planned);

  std::string QueueName() const;
  // Says whether a DeviceClass serves the resource, which Kueue's configuration may then count under another name.
  bool MayRename(std::string_view resource) const;
  // Says whether Kueue chooses the pods' nodes itself, if they get this flavor.
  bool PlacesByTopology(const PodSet& set, const Flavor& flavor) const;

  PlannedJob& at;
  Field label;  // If it is missing, the job goes to the LocalQueue "default", provided that Kueue manages its kind.
  Found local_queue;
  Found cluster_queue;
  std::vector<ResourceGroup> groups;
  std::vector<PodSet> pod_sets;      // It is empty unless the ClusterQueue is known.
  std::vector<std::string> lacking;  // These keep the ClusterQueue inactive.
  QueueFit::Elsewhere elsewhere = QueueFit::Elsewhere::kNo;
  bool flavors_unknown = false;
  bool all_flavors_have_topology = true;  // Kueue then places every pod set, whether or not it asks.

 private:
  void ReadGroups();
  void ReadTopology(Flavor& flavor);
  void ReadAdmissionChecks();
  void ReadAdmissionCheck(std::string_view name, const Field& on_flavors);
};

struct FlavorMisfit {
  Field field;
  std::string reason;
  bool of_topology = false;
};
// Returns why a flavor would never take the pods, however much quota it had and whatever its nodes.
std::optional<FlavorMisfit> FindFlavorMisfit(const Route& route, const PodSet& set, const ResourceGroup& group,
                                             const Flavor& flavor);
Choice Suitable(const Route& route, const PodSet& set, const ResourceGroup& group);

// What keeps a queue from admitting any job of this namespace.
struct QueueFault {
  enum class Kind { kNoClusterQueue, kOtherNamespaces, kInactive };
  Kind kind;
  std::string message;
  std::string fix;
  bool is_of_local_queue = false;  // The ClusterQueue may be well for other LocalQueues.
};
std::optional<QueueFault> FindQueueFault(const Route& route);

}  // namespace jobgate::kueue
