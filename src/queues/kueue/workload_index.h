#pragma once

#include "queues/holders.h"

namespace jobgate::kueue {

// Holds the Workloads that may be read, by their queues.
struct WorkloadIndex : Digest {
  struct Reserving {
    QuotaHolder holder;
    std::map<std::string, ResourceList, std::less<>> by_flavor;  // It is empty if the amounts are not known.
  };
  struct Pending {
    // Kueue tries the lesser first.
    bool operator<(const Pending& other) const;

    QuotaHolder holder;
    std::string uid;
    int64_t priority = 0;
    std::string created;
    bool was_tried = false;
  };
  struct InLocalQueue {
    std::vector<Reserving> reserving;  // These do not say which ClusterQueue has admitted them.
    std::optional<Pending> first;
  };

  static std::shared_ptr<const WorkloadIndex> Of(const Context& cluster, std::string_view own_namespace);
  static Pending ReadPending(const Field& workload);

  std::map<std::string, std::vector<Reserving>, std::less<>> by_cluster_queue;
  std::map<std::pair<std::string, std::string>, InLocalQueue> by_local_queue;  // The key is a namespace and a name.
  std::map<std::string, QuotaHolder, std::less<>> by_uid;
  bool complete = false;
};

}  // namespace jobgate::kueue
