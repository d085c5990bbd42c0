#include "queues/kueue/workload_index.h"

#include <tuple>

#include "job/kind/conditions.h"
#include "queues/kueue/causes.h"

namespace jobgate::kueue {
namespace {

WorkloadIndex::Reserving ReadReserving(const Field& workload) {
  WorkloadIndex::Reserving reserving{QuotaHolder::Of(workload)};
  for (const Field assignment : workload["status"]["admission"]["podSetAssignments"].items()) {
    for (const auto& [resource, amount] : ResourceList(assignment["resourceUsage"])) {
      ResourceList& held = reserving.by_flavor[std::string(assignment["flavors"][resource].text())];
      held.Set(resource, held[resource] + amount);
    }
  }
  return reserving;
}

bool StandsInLine(const Field& workload) {
  return workload["spec"]["active"].boolean() != false && ConditionOf(workload, "Requeued")["status"].text() != "False";
}

std::shared_ptr<const Digest> IndexWorkloads(const Listing& listing, const Digest* /*previous*/) {
  const auto index = std::make_shared<WorkloadIndex>();
  index->complete = listing.complete;
  for (const auto& stored : listing.objects) {
    const Tree tree(stored->Read());
    const Field workload = tree.root();
    if (TrueCondition(workload, "Finished")) continue;
    index->by_uid.emplace(workload["metadata"]["uid"].text(), QuotaHolder::Of(workload));
    const std::pair<std::string, std::string> local(stored->namespace_name, workload["spec"]["queueName"].text());
    if (TrueCondition(workload, "QuotaReserved")) {
      const std::string shared(workload["status"]["admission"]["clusterQueue"].text());
      (shared.empty() ? index->by_local_queue[local].reserving : index->by_cluster_queue[shared])
          .push_back(ReadReserving(workload));
    } else if (StandsInLine(workload)) {
      std::optional<WorkloadIndex::Pending>& first = index->by_local_queue[local].first;
      if (WorkloadIndex::Pending pending = WorkloadIndex::ReadPending(workload); !first || pending < *first)
        first = std::move(pending);
    }
  }
  return index;
}

}  // namespace

// Times are in whole seconds, and of two in one second the one that was tried is ahead.
bool WorkloadIndex::Pending::operator<(const Pending& other) const {
  return std::tie(other.priority, created, other.was_tried) < std::tie(priority, other.created, was_tried);
}

std::shared_ptr<const WorkloadIndex> WorkloadIndex::Of(const Context& cluster, std::string_view own_namespace) {
  return DigestOfReadable<WorkloadIndex>(cluster, kWorkloads, own_namespace, IndexWorkloads);
}

WorkloadIndex::Pending WorkloadIndex::ReadPending(const Field& workload) {
  return {.holder = QuotaHolder::Of(workload),
          .uid = std::string(workload["metadata"]["uid"].text()),
          .priority = workload["spec"]["priority"].integer().value_or(0),
          .created = std::string(workload["metadata"]["creationTimestamp"].text()),
          .was_tried = ConditionOf(workload, "QuotaReserved")["reason"].text() == "Pending"};
}

}  // namespace jobgate::kueue
