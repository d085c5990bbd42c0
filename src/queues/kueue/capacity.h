#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "document/field.h"
#include "kube/context.h"
#include "kube/quantity.h"

// How much a ClusterQueue can give: its own quota, and what it may borrow in its tree of cohorts.
namespace jobgate::kueue {

enum class Load {
  kIdle,  // No Workload holds any quota.
  kNow,   // They hold what each ClusterQueue's status says.
};

// Says whether the object has its status' count of the quota in use, which the server does not keep.
inline bool KnowsUse(const Field& cluster_queue) { return cluster_queue["status"]["flavorsReservation"].exists(); }

// Returns what is free of the ClusterQueue's own quota. Under Load::kNow it must know its use.
Quantity OwnQuota(const Field& cluster_queue, std::string_view flavor, std::string_view resource, Load load);

// Returns the most that it could give one more Workload, or nothing if that cannot be told. An amount may be too low
// unless KnowsCohorts holds.
std::optional<Quantity> QuotaWithBorrowing(const Context& cluster, const Field& cluster_queue, std::string_view flavor,
                                           std::string_view resource, Load load);
// A Cohort object that is unknown could add to the quota.
bool KnowsCohorts(const Context& cluster, const Field& cluster_queue);
// Without all the other ClusterQueues, only a borrowingLimit bounds it, and there may be less to borrow.
bool KnowsAllLenders(const Context& cluster, const Field& cluster_queue);

// The ClusterQueues whose Workloads can hold quota that one of them might use: itself, and the rest of its tree.
struct Sharers {
  std::vector<std::string> names;
  std::optional<int64_t> reserving;  // So many Workloads hold quota in them, if that is known.
};
Sharers SharersOf(const Context& cluster, const Field& cluster_queue);

// Says whether any ClusterQueue covers a resource, which shows that Kueue's configuration does not ignore it.
bool AnyQueueCovers(const Context& cluster, std::string_view resource);

}  // namespace jobgate::kueue
