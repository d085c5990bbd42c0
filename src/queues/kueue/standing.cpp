// A job's place in its ClusterQueue, and the times that its Workload tells.
#include "queues/standing.h"

#include <algorithm>

#include "base/text.h"
#include "job/kind/conditions.h"
#include "queues/kueue/causes.h"
#include "queues/kueue/workload_index.h"

namespace jobgate::kueue {
namespace {

std::optional<Time> TimeOfCondition(const Field& condition) {
  return ParseTime(condition["lastTransitionTime"].text());
}

// Kueue's visibility API tells a tenant the place among all namespaces' jobs, and names none of the others.
Json AskForPendingWorkloads(const Evidence& evidence, const Field& workload, const ApiReader& ask) {
  const std::string_view queue = workload["spec"]["queueName"].text();
  const auto is_plain = [](char c) { return IsAsciiAlphanumeric(c) || c == '-' || c == '.'; };
  if (!ask || queue.empty() || !IsAsciiAlphanumeric(queue.front()) || !std::ranges::all_of(queue, is_plain)) return {};
  return ask(fmt::format("/apis/visibility.{}/namespaces/{}/localqueues/{}/pendingworkloads?limit=10000",
                         workload["apiVersion"].text(), evidence.job.namespace_name, queue));
}

std::optional<int64_t> PlaceInAnswer(const Field& answer, const Field& workload) {
  for (const Field item : answer["items"].items()) {
    const std::optional<int64_t> position = item["positionInClusterQueue"].integer();
    if (item["metadata"]["name"] == workload["metadata"]["name"] && position && *position >= 0)
      return SaturatingAdd(*position, 1);
  }
  return std::nullopt;
}

// Returns nothing unless every setting of Kueue's that cannot be read would give the same place.
std::optional<int64_t> CountPlace(const Evidence& evidence, const Field& shared, const Field& workload,
                                  bool from_snapshot) {
  const Context& cluster = *evidence.job.context;
  // A snapshot of an earlier release has none of the fields that decide the order.
  const bool is_old_snapshot = from_snapshot && !shared["spec"]["queueingStrategy"];
  if (!shared || is_old_snapshot || shared["spec"]["concurrentAdmissionPolicy"]) return std::nullopt;
  const auto index = WorkloadIndex::Of(cluster, evidence.job.namespace_name);
  if (!index->complete) return std::nullopt;
  // The past use of each LocalQueue then comes first, and only Kueue has that.
  const Field mode = shared["spec"]["admissionScope"]["admissionMode"];
  const bool goes_by_use = mode && mode.text() != "NoAdmissionFairSharing";
  const std::pair<std::string, std::string> own_queue(evidence.job.namespace_name,
                                                      workload["spec"]["queueName"].text());
  const WorkloadIndex::Pending own = WorkloadIndex::ReadPending(workload);
  // One list takes the place of a call for each.
  if (index->by_local_queue.size() > 2) cluster.List(kLocalQueues, {});

  int64_t place = 1;
  for (const auto& [local, in_it] : index->by_local_queue) {
    if (in_it.waiting.empty() || local.second.empty()) continue;
    const Lookup found = cluster.Find({kLocalQueues, local.first, local.second});
    if (found.absent) continue;
    if (!found.object) return std::nullopt;
    const Tree tree(found.object);
    const Field spec = tree.root()["spec"];
    if (spec["clusterQueue"].text() != NameOf(shared) || !Contains({"", "None"}, spec["stopPolicy"].text())) continue;
    if (goes_by_use && local != own_queue) return std::nullopt;
    for (const WorkloadIndex::Pending& other : in_it.waiting) {
      if (other.uid == own.uid) continue;
      const std::optional<bool> is_ahead = other.IsAheadOf(own);
      if (!is_ahead) return std::nullopt;
      place += *is_ahead ? 1 : 0;
    }
  }
  return place;
}

void FindPlace(const Evidence& evidence, const Field& workload, const ApiReader& ask, QueueStanding& standing) {
  if (!StandsInLine(workload)) return;
  NamespaceView cluster(*evidence.job.context, evidence.job.namespace_name);
  const Found local = cluster.Local(kLocalQueues, workload["spec"]["queueName"].text());
  if (local.absent || !Contains({"", "None"}, local.object["spec"]["stopPolicy"].text())) return;
  const Field name = local.object["spec"]["clusterQueue"];
  const Field shared = name ? cluster.ClusterWide(kClusterQueues, name.text()).object : Field();
  standing.shared_queue = name ? "the ClusterQueue " + Show(name) : "its ClusterQueue";
  standing.may_be_passed = shared["spec"]["queueingStrategy"].text() == "BestEffortFIFO";

  const Json answer = AskForPendingWorkloads(evidence, workload, ask);
  const Tree tree(answer);
  standing.place =
      answer.is_null() ? CountPlace(evidence, shared, workload, !ask) : PlaceInAnswer(tree.root(), workload);
}

std::optional<Time> EndOfExecutionTime(const Field& workload, Time admitted) {
  const std::optional<int64_t> most = workload["spec"]["maximumExecutionTimeSeconds"].integer();
  if (!most) return std::nullopt;
  // v1beta1 misspells it.
  const int64_t used = workload["status"]["accumulatedPastExecutionTimeSeconds"].integer().value_or(
      workload["status"]["accumulatedPastExexcutionTimeSeconds"].integer().value_or(0));
  const auto bounded = [](int64_t seconds) { return std::chrono::seconds(std::clamp<int64_t>(seconds, 0, INT32_MAX)); };
  return admitted + bounded(*most) - bounded(used);
}

}  // namespace

std::optional<QueueStanding> System::StandingOf(const Evidence& evidence, const ApiReader& ask) const {
  std::vector<Field> workloads = evidence.family.Of(kWorkloads);
  std::erase_if(workloads, [](const Field& workload) { return TrueCondition(workload, "Finished").exists(); });
  QueueStanding standing{.queue = std::string(evidence.job.labels[kKueueQueueLabel].text())};
  if (workloads.empty()) {
    if (standing.queue.empty()) return std::nullopt;
    standing.waits = evidence.job.suspend.is_true() && !evidence.family.Knows(kWorkloads);
    return standing;
  }
  // A LeaderWorkerSet or an elastic job has several, and waits only while none is admitted.
  for (const Field& workload : workloads) {
    const Field admitted = TrueCondition(workload, "Admitted");
    if (!admitted || TrueCondition(workload, "Evicted")) continue;
    standing.admitted = TimeOfCondition(admitted).value_or(evidence.now);
    const Field name = workload["status"]["admission"]["clusterQueue"];
    if (name) standing.shared_queue = "the ClusterQueue " + Show(name);
    if (workloads.size() == 1 && TimeOfCondition(admitted))
      standing.deadline = EndOfExecutionTime(workload, *standing.admitted);
    return standing;
  }
  const Field& workload = workloads.front();
  standing.waits = true;
  if (const Field evicted = TrueCondition(workload, "Evicted")) {
    standing.evicted = TimeOfCondition(evicted);
    standing.was_preempted = evicted["reason"].text() == "Preempted";
    if (standing.was_preempted) standing.preemptor = NameOfPreemptor(evidence, evicted);
  }
  if (workloads.size() == 1 && !TrueCondition(workload, "QuotaReserved")) FindPlace(evidence, workload, ask, standing);
  return standing;
}

}  // namespace jobgate::kueue
