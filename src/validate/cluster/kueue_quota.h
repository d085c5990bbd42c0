#pragma once

#include <optional>
#include <string_view>

#include "kube/context.h"
#include "kube/quantity.h"

namespace jobgate::fit {

// A ClusterQueue's entry for one resource of one flavor; missing if it has none.
Field QuotaEntry(const Field& cluster_queue, std::string_view flavor, std::string_view resource);

// The most of that resource and flavor that the ClusterQueue could ever use: its own quota, and all that it may borrow
// when the rest of its cohort is idle. Nothing if that cannot be told.
std::optional<Quantity> MostWithBorrowing(const Context& cluster, const Field& cluster_queue, std::string_view flavor,
                                          std::string_view resource);

// If not, a Cohort object that is unknown could add to that.
bool CohortIsKnown(const Context& cluster, const Field& cluster_queue);

// Whether any ClusterQueue covers a resource, which shows that Kueue's configuration does not ignore it.
bool AnyQueueCovers(const Context& cluster, std::string_view resource);

}  // namespace jobgate::fit
