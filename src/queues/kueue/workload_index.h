#pragma once

#include "queues/holders.h"

namespace jobgate::kueue {

// With a feature gate, Kueue adds this to a Workload's priority.
inline constexpr std::string_view kBoostAnnotation = "kueue.x-k8s.io/priority-boost";

// Says whether a Workload that has no quota is one that Kueue would try.
bool StandsInLine(const Field& workload);

// Holds the Workloads that may be read, by their queues.
struct WorkloadIndex : Digest {
  struct Reserving {
    QuotaHolder holder;
    std::map<std::string, ResourceList, std::less<>> by_flavor;  // It is empty if the amounts are not known.
    // These name the job that owns it.
    std::string job_resource;
    std::string job_name;
    std::string job_uid;
  };
  struct Pending {
    // Kueue tries the lesser first.
    bool operator<(const Pending& other) const;
    // Returns nothing if that depends on Kueue's version or settings, or on what only its memory holds.
    std::optional<bool> IsAheadOf(const Pending& other) const;

    QuotaHolder holder;
    std::string uid;
    int64_t priority = 0;
    std::string queued;        // The time that counts by default.
    std::string other_queued;  // The one that counts under another setting.
    bool was_tried = false;
    bool ties_go_by_uid = false;
    bool may_be_left_out = false;
    bool may_jump = false;  // Its priority may not be what counts.
  };
  struct InLocalQueue {
    std::vector<Reserving> reserving;  // These do not say which ClusterQueue has admitted them.
    std::optional<Pending> first;
    std::vector<Pending> waiting;
    std::vector<std::string> arrivals;  // When each of the pending was created, in order.
    bool some_were_tried = false;       // Of the pending.
  };

  static std::shared_ptr<const WorkloadIndex> Of(const Context& cluster, std::string_view own_namespace);
  static Pending ReadPending(const Field& workload);

  std::map<std::string, std::vector<Reserving>, std::less<>> by_cluster_queue;
  std::map<std::pair<std::string, std::string>, InLocalQueue> by_local_queue;  // The key is a namespace and a name.
  std::map<std::string, QuotaHolder, std::less<>> by_uid;
  bool complete = false;
};

}  // namespace jobgate::kueue
