#pragma once

#include "job/plan/planned_job.h"
#include "queues/kueue/kueue.h"

namespace jobgate::kueue {

using namespace fit;

struct Flavor {
  std::string_view name;
  Field spec;  // It is nowhere if the ResourceFlavor is absent or unknown.
};
// These flavors of one resource group would take a pod, which gets one of them.
using Choice = std::vector<const Flavor*>;

struct ResourceGroup {
  std::vector<std::string_view> resources;
  std::vector<Flavor> flavors;
};

// A job's way through Kueue: its LocalQueue, the ClusterQueue behind that, and the flavors that each pod could get.
// For a job that Kueue does not queue, it finds nothing.
struct Route {
  explicit Route(PlannedJob& planned);

  const ResourceList& Requested(const Pod& pod) const { return requests[&pod - at.pods.data()]; }
  bool DrawsOn(const Pod& pod, const ResourceGroup& group) const;
  std::string QueueName() const;

  PlannedJob& at;
  Field label;  // If it is missing, the job goes to the LocalQueue "default", provided that Kueue manages its kind.
  Found local_queue;
  Found cluster_queue;
  std::vector<ResourceGroup> groups;
  std::vector<std::string> lacking;    // These keep the ClusterQueue inactive.
  std::vector<ResourceList> requests;  // These are each pod's, as Kueue counts them.
  QueueFit::Elsewhere elsewhere = QueueFit::Elsewhere::kNo;
  bool flavors_unknown = false;

 private:
  void ReadAdmissionChecks();
  void ReadGroups();
};

Choice Suitable(const Pod& pod, const ResourceGroup& group);

// Reports a job that needs more than its ClusterQueue has and may borrow.
void CheckSize(const Route& route, Findings& out);

// Says whether any ClusterQueue covers a resource, which shows that Kueue's configuration does not ignore it.
bool AnyQueueCovers(const Context& cluster, std::string_view resource);

}  // namespace jobgate::kueue
