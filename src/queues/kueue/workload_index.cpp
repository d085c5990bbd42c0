#include "queues/kueue/workload_index.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "job/kind/conditions.h"
#include "kube/owner.h"
#include "queues/kueue/causes.h"

namespace jobgate::kueue {
namespace {

WorkloadIndex::Reserving ReadReserving(const Field& workload) {
  WorkloadIndex::Reserving reserving{QuotaHolder::Of(workload)};
  if (const Owner job = OwnerOf(workload); !job.group.empty()) {
    reserving.job_resource = fmt::format("{}s.{}", Lower(job.kind), job.group);
    reserving.job_name = job.name;
    reserving.job_uid = job.uid;
  }
  for (const Field assignment : workload["status"]["admission"]["podSetAssignments"].items()) {
    for (const auto& [resource, amount] : ResourceList(assignment["resourceUsage"])) {
      ResourceList& held = reserving.by_flavor[std::string(assignment["flavors"][resource].text())];
      held.Set(resource, held[resource] + amount);
    }
  }
  return reserving;
}

bool IsOutOfQueue(const Field& workload) {
  return workload["spec"]["active"].boolean() == false ||
         Contains({"OnHold", "AdmissionGated"}, ConditionOf(workload, "QuotaReserved")["reason"].text());
}

std::shared_ptr<const Digest> IndexWorkloads(const Listing& listing, const Digest* /*previous*/) {
  const auto index = std::make_shared<WorkloadIndex>();
  index->complete = listing.complete;
  for (const auto& stored : listing.objects) {
    const Tree tree(stored->Read());
    const Field workload = tree.root();
    index->by_uid.emplace(workload["metadata"]["uid"].text(), QuotaHolder::Of(workload));
    if (TrueCondition(workload, "Finished")) continue;
    const std::pair<std::string, std::string> local(stored->namespace_name, workload["spec"]["queueName"].text());
    if (!TrueCondition(workload, "QuotaReserved") && !IsOutOfQueue(workload))
      index->by_local_queue[local].waiting.push_back(WorkloadIndex::ReadPending(workload));
    if (TrueCondition(workload, "QuotaReserved")) {
      const std::string shared(workload["status"]["admission"]["clusterQueue"].text());
      (shared.empty() ? index->by_local_queue[local].reserving : index->by_cluster_queue[shared])
          .push_back(ReadReserving(workload));
    } else if (StandsInLine(workload)) {
      index->by_local_queue[local].arrivals.emplace_back(workload["metadata"]["creationTimestamp"].text());
      index->by_local_queue[local].some_were_tried |= WasEverTried(workload);
      std::optional<WorkloadIndex::Pending>& first = index->by_local_queue[local].first;
      if (WorkloadIndex::Pending pending = WorkloadIndex::ReadPending(workload); !first || pending < *first)
        first = std::move(pending);
    }
  }
  for (auto& [local, in_it] : index->by_local_queue) std::ranges::sort(in_it.arrivals);
  return index;
}

}  // namespace

bool StandsInLine(const Field& workload) {
  return !IsOutOfQueue(workload) && ConditionOf(workload, "Requeued")["status"].text() != "False";
}

// Times are in whole seconds, and of two in one second the one that was tried is ahead.
bool WorkloadIndex::Pending::operator<(const Pending& other) const {
  return std::tie(other.priority, queued, other.was_tried) < std::tie(priority, other.queued, was_tried);
}

// This is baseCompareFunc in Kueue's pkg/cache/queue/cluster_queue.go.
std::optional<bool> WorkloadIndex::Pending::IsAheadOf(const Pending& other) const {
  if (may_jump || other.may_jump) return std::nullopt;
  const auto goes_first = [&](const std::string& own_time, const std::string& other_time) -> std::optional<bool> {
    if (priority != other.priority) return priority > other.priority;
    if (own_time != other_time) return own_time < other_time;
    return ties_go_by_uid ? std::optional(uid < other.uid) : std::nullopt;
  };
  const std::optional<bool> is_ahead = goes_first(queued, other.queued);
  if (is_ahead != goes_first(other_queued, other.other_queued) || (is_ahead == true && may_be_left_out))
    return std::nullopt;
  return is_ahead;
}

std::shared_ptr<const WorkloadIndex> WorkloadIndex::Of(const Context& cluster, std::string_view own_namespace) {
  return DigestOfReadable<WorkloadIndex>(cluster, kWorkloads, own_namespace, IndexWorkloads);
}

WorkloadIndex::Pending WorkloadIndex::ReadPending(const Field& workload) {
  const Field reserved = ConditionOf(workload, "QuotaReserved");
  const std::string_view reason = reserved["reason"].text();
  const Field evicted = TrueCondition(workload, "Evicted");
  const Field created = workload["metadata"]["creationTimestamp"];
  // After a PodsReadyTimeout, waitForPodsReady.requeuingStrategy.timestamp says which time counts.
  const bool by_check = evicted["reason"].text() == "AdmissionCheck";
  const bool starts_over = by_check || evicted["reason"].text() == "PodsReadyTimeout";
  // One that has preempted others stays at the head until it is admitted.
  const bool preempts =
      reason == "WaitingForPreemptedWorkloads" || Says(reserved["message"].text(), Sign::kAwaitsPreemption);
  return {.holder = QuotaHolder::Of(workload),
          .uid = std::string(workload["metadata"]["uid"].text()),
          .priority = workload["spec"]["priority"].integer().value_or(0),
          .queued = std::string((starts_over ? evicted["lastTransitionTime"] : created).text()),
          .other_queued = std::string((by_check ? evicted["lastTransitionTime"] : created).text()),
          .was_tried = reason == "Pending",
          .ties_go_by_uid = !workload["apiVersion"].text().ends_with("/v1beta1"),
          .may_be_left_out = !StandsInLine(workload) || Contains({"Inadmissible", "Misconfigured"}, reason),
          .may_jump = preempts || workload["metadata"]["annotations"][kBoostAnnotation]};
}

}  // namespace jobgate::kueue
