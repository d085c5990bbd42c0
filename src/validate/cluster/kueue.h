#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "job/findings.h"
#include "job/plan/planned_job.h"

namespace jobgate::fit {

// A job's way through Kueue: its LocalQueue, the ClusterQueue behind that, and the flavors that each pod could get.
// For a job that Kueue does not queue, it finds nothing.
class KueueRoute {
 public:
  struct Flavor {
    std::string_view name;
    Found found;
  };
  // The flavors of one resource group that would take a pod. It gets one of them.
  using Choice = std::vector<const Flavor*>;

  explicit KueueRoute(PlannedJob& at);

  enum class Elsewhere { kNo, kMaybe, kYes };
  // Whether MultiKueue sends the job to another cluster.
  Elsewhere elsewhere() const { return elsewhere_; }
  QueueConstraints Constraints() const;

  void CheckQueues(Findings& out) const;
  void CheckResources(Findings& out) const;
  void CheckFlavors(Findings& out) const;
  void CheckSize(Findings& out) const;

 private:
  struct Group {
    std::vector<std::string_view> resources;
    std::vector<Flavor> flavors;
  };
  class Assignment;

  void ReadAdmissionChecks();
  void ReadGroups();
  const ResourceList& Requested(const Pod& pod) const { return requests_[&pod - at_.pods.data()]; }
  bool DrawsOn(const Pod& pod, const Group& group) const;
  Choice Suitable(const Pod& pod, const Group& group) const;
  std::string QueueName() const;

  PlannedJob& at_;
  Field label_;  // If it is missing, the job goes to the LocalQueue "default", provided that Kueue manages its kind.
  Found local_queue_;
  Found cluster_queue_;
  std::vector<Group> groups_;
  std::vector<std::string> lacking_;    // What keeps the ClusterQueue inactive.
  std::vector<ResourceList> requests_;  // Of each pod, as Kueue counts them.
  Elsewhere elsewhere_ = Elsewhere::kNo;
  bool flavors_unknown_ = false;
};

}  // namespace jobgate::fit
