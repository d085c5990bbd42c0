// What a job waits for in Kueue: the difference between its queue and nodes as they are, and as they are when idle.
#include <algorithm>

#include "base/text.h"
#include "job/kind/conditions.h"
#include "queues/kueue/assignment.h"
#include "queues/kueue/causes.h"
#include "queues/kueue/domains.h"
#include "queues/kueue/workload_index.h"

namespace jobgate::kueue {
namespace {

std::shared_ptr<const PlacedPods> PodsOnNodes(const Evidence& evidence) {
  return PlacedPods::Everywhere(*evidence.job.context, evidence.job.namespace_name);
}

// Returns the resource by which the job is best measured, which is a device if it has one.
std::string ChiefResource(const Route& route) {
  for (const PodSet& set : route.pod_sets) {
    for (const auto& [resource, amount] : set.requests) {
      if (IsExtended(resource) && amount > Quantity()) return resource;
    }
  }
  return "cpu";
}

class WaitSearch {
 public:
  WaitSearch(const Evidence& evidence, const Route& route, std::string_view queue, const Field& workload)
      : evidence_(evidence),
        route_(route),
        cluster_(*evidence.job.context),
        queue_(queue),
        workload_(workload),
        audience_{evidence.job.namespace_name, evidence.may_name_others} {}

  std::optional<Cause> Run() {
    const auto pods = HasTopology() ? PodsOnNodes(evidence_) : nullptr;
    if (pods) {
      if (std::optional<Cause> cause = FindRoomTakenForGood(*pods)) return cause;
    }
    if (std::optional<Cause> cause = FindQuotaInUse()) return FindQuotaOfEndedJob().value_or(*std::move(cause));
    if (std::optional<Cause> cause = FindJobAhead()) return cause;
    if (pods) {
      if (std::optional<Cause> cause = FindDomainsInUse(*pods)) return cause;
    }
    // Without amounts, it is enough that the job fits the idle queue and the queue is not idle. The server is not
    // given other jobs' Workloads.
    if (KnowsUse(route_.cluster_queue.object) || !evidence_.may_name_others) return std::nullopt;
    const std::string holders = WordQuotaHolders(ChiefResource(route_), {});
    if (holders.empty()) return std::nullopt;
    return Wait(fmt::format("the quota of {} is held by {}", route_.QueueName(), holders));
  }

  bool IsSkippedInLine() {
    const std::vector<std::string> names = {std::string(NameOf(route_.cluster_queue.object))};
    const std::string created(workload_["metadata"]["creationTimestamp"].text());
    int64_t seen = 0;
    int64_t no_younger = 0;
    bool some_were_tried = false;
    for (const auto& [local, in_it] : Workloads().by_local_queue) {
      if (in_it.arrivals.empty() || !LeadsToOneOf(local, names)) continue;
      seen += std::ssize(in_it.arrivals);
      no_younger += std::ranges::upper_bound(in_it.arrivals, created) - in_it.arrivals.begin();
      some_were_tried |= in_it.some_were_tried;
    }
    const std::optional<int64_t> counted = route_.cluster_queue.object["status"]["pendingWorkloads"].integer();
    // A Kueue that runs has at least counted it.
    if (counted && *counted < no_younger) return false;
    // One that was not read may be ahead.
    return some_were_tried || counted > seen;
  }

 private:
  bool HasTopology() const {
    return route_.elsewhere != QueueFit::Elsewhere::kYes &&
           std::ranges::any_of(route_.groups, [](const ResourceGroup& group) {
             return std::ranges::any_of(group.flavors, &Flavor::has_topology);
           });
  }

  Cause Wait(std::string_view why) const {
    return OrdinaryWait(queue_, fmt::format("the job waits in Kueue's queue {}: {}", Quote(queue_), why));
  }

  const WorkloadIndex& Workloads() {
    if (!workloads_) workloads_ = WorkloadIndex::Of(cluster_, evidence_.job.namespace_name);
    return *workloads_;
  }

  bool LeadsToOneOf(const std::pair<std::string, std::string>& local, const std::vector<std::string>& names) const {
    // One list takes the place of a call for each.
    if (local.first != evidence_.job.namespace_name && !std::exchange(has_listed_queues_, true))
      cluster_.List(kLocalQueues, {});
    NamespaceView its_namespace(cluster_, local.first);
    const Found found = its_namespace.Local(kLocalQueues, local.second);
    return std::ranges::count(names, found.object["spec"]["clusterQueue"].text()) > 0;
  }

  // With no `flavors`, any flavor counts.
  std::string WordQuotaHolders(std::string_view resource, const Choice& flavors) {
    const Sharers sharers = SharersOf(cluster_, route_.cluster_queue.object);
    std::vector<QuotaHolder> holders;
    int64_t seen = 0;
    const auto add = [&](const std::vector<WorkloadIndex::Reserving>& all) {
      seen += std::ssize(all);
      for (const WorkloadIndex::Reserving& one : all) {
        QuotaHolder holder = one.holder;
        for (const auto& [flavor, held] : one.by_flavor) {
          if (flavors.empty() || std::ranges::count(flavors, flavor, &Flavor::name) > 0)
            holder.amount = holder.amount + held[resource];
        }
        if (one.by_flavor.empty() || holder.amount > Quantity()) holders.push_back(std::move(holder));
      }
    };
    for (const std::string& name : sharers.names) {
      const auto found = Workloads().by_cluster_queue.find(name);
      if (found != Workloads().by_cluster_queue.end()) add(found->second);
    }
    for (const auto& [local, in_it] : Workloads().by_local_queue) {
      if (!in_it.reserving.empty() && LeadsToOneOf(local, sharers.names)) add(in_it.reserving);
    }
    const int64_t unseen = Workloads().complete ? 0 : sharers.reserving.value_or(0) - seen;
    return WordHolders(std::move(holders), std::max<int64_t>(unseen, 0), resource, audience_);
  }

  std::optional<Cause> FindQuotaInUse() {
    if (!KnowsUse(route_.cluster_queue.object)) return std::nullopt;
    for (const ResourceGroup& group : route_.groups) {
      const std::optional<Shortage> shortage = FindShortage(route_, group, Load::kNow);
      if (!shortage) continue;
      const std::string holders = WordQuotaHolders(shortage->resource, shortage->flavors);
      return Wait(fmt::format("it needs {}, and {} can now give {}{}{}", Measure(shortage->needed, shortage->resource),
                              route_.QueueName(), shortage->limits, holders.empty() ? "" : "; the quota is held by ",
                              holders));
    }
    return std::nullopt;
  }

  // A Kueue that runs takes the quota back within seconds. Each job may cost a call, so only a few are looked at.
  std::optional<Cause> FindQuotaOfEndedJob() {
    constexpr size_t kMostLookedAt = 4;
    const auto found = Workloads().by_cluster_queue.find(NameOf(route_.cluster_queue.object));
    if (found == Workloads().by_cluster_queue.end()) return std::nullopt;
    for (const auto& one : std::span(found->second).first(std::min(found->second.size(), kMostLookedAt))) {
      if (one.job_resource.empty()) continue;
      const Lookup stored = cluster_.Find({one.job_resource, one.holder.namespace_name, one.job_name});
      if (!stored.object) continue;
      const Tree job(stored.object);
      for (const char* end : {"Complete", "Completed", "Succeeded", "Failed"}) {
        const std::optional<Time> ended = ParseTime(TrueCondition(job.root(), end)["lastTransitionTime"].text());
        if (!ended || evidence_.now - *ended < kTimeToWork || job.root()["metadata"]["uid"].text() != one.job_uid)
          continue;
        return Cause{.rule = kNoOperator,
                     .subject = "kueue",
                     .message = fmt::format(
                         "the job waits for quota in {}, and Kueue still holds some for {}, which ended {} ago",
                         route_.QueueName(), audience_.NameOf(one.holder), FormatDuration(evidence_.now - *ended)),
                     .fix = "check that Kueue runs, and read its log",
                     .root = CauseRoot{.kind = "Operator",
                                       .name = "kueue",
                                       .message = "Kueue does not take back the quota of jobs that have ended"}};
      }
    }
    return std::nullopt;
  }

  std::optional<Cause> FindJobAhead() {
    const Field& shared = route_.cluster_queue.object;
    if (shared["spec"]["queueingStrategy"].text() != "StrictFIFO" || !workload_ || !evidence_.may_name_others)
      return std::nullopt;
    const WorkloadIndex::Pending own = WorkloadIndex::ReadPending(workload_);
    const WorkloadIndex::Pending* first = &own;
    const std::vector<std::string> names = {std::string(NameOf(shared))};
    for (const auto& [local, in_it] : Workloads().by_local_queue) {
      if (in_it.first && *in_it.first < *first && LeadsToOneOf(local, names)) first = &*in_it.first;
    }
    if (first->uid == own.uid) return std::nullopt;
    const std::string ahead = audience_.NameOf(first->holder);
    if (!first->was_tried || !IsQueueIdle(route_) || HasTopology())
      return Wait(fmt::format("{} is StrictFIFO, and {} is ahead of it", route_.QueueName(), ahead));
    return Cause{.rule = kQueueStopped,
                 .subject = std::string(queue_),
                 .message = fmt::format("{} is StrictFIFO, so the job stands behind {}, which Kueue does not admit "
                                        "though no quota is in use",
                                        route_.QueueName(), ahead),
                 .fix = "have that job changed or deleted, or use another queue",
                 .root = CauseRoot{.kind = "Workload", .name = first->uid}};
  }

  std::optional<Cause> FindRoomTakenForGood(const PlacedPods& pods) const {
    for (const ResourceGroup& group : route_.groups) {
      const DomainSearch search(route_, group, {.pods = &pods});
      if (const DomainMisfit* misfit = search.MisfitInEveryFlavor()) {
        return Cause{.rule = kQueueMismatch,
                     .subject = std::string(queue_),
                     .message = misfit->message + " beside the pods of DaemonSets",
                     .fix = "ask for a little less in each pod, to leave room for those",
                     .field = PathInManifest(misfit->field)};
      }
    }
    return std::nullopt;
  }

  std::optional<Cause> FindDomainsInUse(const PlacedPods& pods) const {
    for (const ResourceGroup& group : route_.groups) {
      const DomainSearch search(route_, group, {.at_its_best = false, .pods = &pods});
      const DomainMisfit* misfit = search.MisfitInEveryFlavor();
      if (misfit != nullptr) return Wait(misfit->message + " for now" + WordWhatTakes(search.nodes(), pods));
    }
    return std::nullopt;
  }

  std::string WordWhatTakes(const NodeSet& nodes, const PlacedPods& pods) const {
    const auto index = NodeIndex::Of(cluster_);
    const std::string resource = ChiefResource(route_);
    std::vector<QuotaHolder> holders;
    for (const auto& [node, on_it] : pods.by_node) {
      if (index->names().With(node).CountCommon(nodes) == 0) continue;
      for (const auto& pod : on_it) {
        const PodFootprint& footprint = *pod->footprint;
        if (footprint.stays || footprint.requests[resource] == Quantity()) continue;
        holders.push_back({footprint.namespace_name, footprint.owner.empty() ? "Pod/" + pod->name : footprint.owner,
                           footprint.requests[resource]});
      }
    }
    NodeSet down;
    for (const auto& [key, group] : index->groups()) {
      if (!group.shape->passing_taints.empty() || !group.shape->devices.empty()) down |= group.nodes & nodes;
    }
    std::vector<std::string> names;
    for (const auto& [name, node] : index->names().by_value) {
      if (down.CountCommon(node) > 0) names.push_back(name);
    }
    std::string words = WordHolders(std::move(holders), 0, resource, audience_);
    if (!words.empty()) words = "; they are in use by " + words;
    if (!names.empty()) words += fmt::format("; not ready, cordoned or short of devices: {}", SomeOf(std::move(names)));
    return words;
  }

  const Evidence& evidence_;
  const Route& route_;
  const Context& cluster_;
  std::string_view queue_;
  Field workload_;
  HolderAudience audience_;
  std::shared_ptr<const WorkloadIndex> workloads_;
  mutable bool has_listed_queues_ = false;
};

}  // namespace

std::optional<Cause> FindWaitInObjects(const Evidence& evidence, const Route& route, std::string_view queue,
                                       const Field& workload) {
  return WaitSearch(evidence, route, queue, workload).Run();
}

bool IsSkippedInLine(const Evidence& evidence, const Route& route, const Field& workload) {
  return WaitSearch(evidence, route, {}, workload).IsSkippedInLine();
}

bool IsQueueIdle(const Route& route) {
  return route.cluster_queue.object && SharersOf(route.at.cluster.context(), route.cluster_queue.object).reserving == 0;
}

bool AreDomainsIdle(const Evidence& evidence, const Route& route) {
  const auto pods = IsQueueIdle(route) ? PodsOnNodes(evidence) : nullptr;
  if (!pods || !pods->complete) return false;
  const auto index = NodeIndex::Of(*evidence.job.context);
  NodeSet nodes;
  for (const ResourceGroup& group : route.groups) nodes |= DomainSearch(route, group).nodes();
  const auto is_down = [&](const auto& entry) {
    const NodeShape& shape = *entry.second.shape;
    return (!shape.passing_taints.empty() || !shape.devices.empty()) && entry.second.nodes.CountCommon(nodes, 1) > 0;
  };
  const auto is_in_use = [&](const auto& entry) {
    return index->names().With(entry.first).CountCommon(nodes) > 0 &&
           std::ranges::any_of(entry.second, [](const auto& pod) { return !pod->footprint->stays; });
  };
  return !nodes.empty() && std::ranges::none_of(index->groups(), is_down) &&
         std::ranges::none_of(pods->by_node, is_in_use);
}

}  // namespace jobgate::kueue
