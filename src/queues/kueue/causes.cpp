#include <algorithm>
#include <set>

#include "base/text.h"
#include "diagnose/evidence/evidence.h"
#include "job/kind/conditions.h"
#include "queues/kueue/kueue.h"

namespace jobgate::kueue {
namespace {

using namespace stuck;

constexpr char kNoWorkload[] = "stuck/no-workload";
constexpr char kAdmissionCheck[] = "stuck/admission-check";
constexpr char kDeactivated[] = "stuck/deactivated";

Cause MissingLocalQueue(const Evidence& evidence, std::string_view queue) {
  const Listing queues = evidence.job.context->List(kLocalQueues, evidence.job.namespace_name);
  std::vector<std::string_view> names;
  names.reserve(queues.objects.size());
  for (const auto& stored : queues.objects) names.emplace_back(stored->name);
  std::erase(names, queue);
  const std::string where = Printable(evidence.job.namespace_name);
  return {.rule = kQueueMissing,
          .subject = std::string(queue),
          .message =
              fmt::format("the LocalQueue {} does not exist in {}, so Kueue never starts the job", Quote(queue), where),
          .fix = SuggestClosest(queue, names,
                                fmt::format("create it, or pick one from `kubectl get localqueues -n {}`", where)),
          .blame = Blame::kJob};
}

// Kueue gives a reason for each flavor that it tried. One that only lacks unused quota will do in time.
bool SomeFlavorIsOnlyBusy(std::string_view reasons) {
  constexpr std::string_view kBusy = "insufficient unused quota for ";
  constexpr std::string_view kSmall = "insufficient quota for ";
  const auto flavors_after = [reasons](std::string_view mark) {
    std::set<std::string_view> flavors;
    for (size_t at = reasons.find(mark); at != std::string_view::npos; at = reasons.find(mark, at + 1)) {
      flavors.insert(TextAfter(reasons.substr(at), " in flavor ", ","));
    }
    return flavors;
  };
  return !std::ranges::includes(flavors_after(kSmall), flavors_after(kBusy));
}

// Returns the part of the message about a pod set that no flavor can ever take, if there is one.
std::string_view HopelessPodSet(std::string_view message) {
  for (const std::string_view part : Split(message, ';')) {
    if (Mentions(part, "unavailable in ClusterQueue")) return part;
    const bool never = MentionsAny(part, {"maximum capacity", "untolerated taint", "doesn't match node affinity"});
    if (never && !SomeFlavorIsOnlyBusy(part) && !Mentions(part, "topology")) return part;
  }
  return {};
}

// Returns nothing if the ClusterQueue cannot be read, or is only stopped.
std::string WhatClusterQueueLacks(const Evidence& evidence, std::string_view name) {
  const Lookup found = evidence.job.context->Find({.resource = kClusterQueues, .name = name});
  if (!found.object) return {};
  const Tree tree(*found.object);
  for (const Field group : tree.root()["spec"]["resourceGroups"].items()) {
    for (const Field flavor : group["flavors"].items()) {
      if (evidence.job.context->Find({.resource = kResourceFlavors, .name = flavor["name"].text()}).absent) {
        return fmt::format(" (its ResourceFlavor {} does not exist)", Show(flavor["name"]));
      }
    }
  }
  return {};
}

Cause CauseWithoutQuota(const Evidence& evidence, std::string_view queue, std::string_view message) {
  const auto fault = [&](const char* rule, std::string_view what, std::string fix, Blame blame) {
    return Cause{.rule = rule,
                 .subject = std::string(queue),
                 .message = fmt::format("Kueue's queue {} {}: {}", Quote(queue), what, Relay(message)),
                 .fix = std::move(fix),
                 .blame = blame};
  };
  if (Mentions(message, "doesn't exist")) {
    if (message.starts_with("LocalQueue")) return MissingLocalQueue(evidence, queue);
    return fault(kQueueMissing, "leads nowhere",
                 "ask the platform team to create the ClusterQueue, or use another queue", Blame::kUnclear);
  }
  if (MentionsAny(message, {"is inactive", "is stopped"})) {
    Cause cause = fault(kQueueStopped, "is stopped or inactive",
                        "ask the platform team to resume it, or use another queue", Blame::kUnclear);
    cause.message += WhatClusterQueueLacks(evidence, TextAfter(message, "ClusterQueue ", " "));
    return cause;
  }
  if (Mentions(message, "doesn't match ClusterQueue selector")) {
    return fault(kQueueMismatch, "takes no job from this namespace",
                 "use another queue, or have the ClusterQueue's namespaceSelector widened", Blame::kJob);
  }
  if (MentionsAny(message, {"resources validation failed", "didn't satisfy LimitRange"})) {
    return fault(kQueueMismatch, "does not accept the job's resources", "correct the requests and limits", Blame::kJob);
  }
  const std::string_view hopeless = HopelessPodSet(message);
  if (Mentions(hopeless, "maximum capacity")) {
    return fault(kQueueTooSmall, "is too small for the job, even when idle",
                 "ask for less, use another queue, or have this queue's quota raised", Blame::kJob);
  }
  if (!hopeless.empty()) {
    return fault(kQueueMismatch, "has no flavor for the job's pods",
                 "change the pods' resources, selector or tolerations, or use another queue", Blame::kJob);
  }
  return OrdinaryWait(queue, fmt::format("the job waits in Kueue's queue {}{}{}", Quote(queue),
                                         message.empty() ? "" : ": ", Relay(message)));
}

Cause CauseInAdmissionChecks(std::string_view queue, const Field& workload) {
  Cause cause = OrdinaryWait(queue, "the job has its quota, and waits for Kueue to admit it");
  for (const Field check : workload["status"]["admissionChecks"].items()) {
    if (check["state"].text() == "Ready") continue;
    cause.rule = kAdmissionCheck;
    cause.message = fmt::format("the job has its quota, and waits for the admission check {}", Show(check["name"]));
    if (!check["message"].text().empty()) cause.message += ": " + Relay(check["message"].text());
    cause.fix = "wait, or ask the platform team about that check";
    break;
  }
  return cause;
}

std::optional<Cause> CauseInWorkload(const Evidence& evidence, const Field& workload) {
  const std::string_view named = workload["spec"]["queueName"].text();
  const std::string_view queue = named.empty() ? evidence.job.labels[kKueueQueueLabel].text() : named;
  const Field evicted = TrueCondition(workload, "Evicted");
  if (workload["spec"]["active"].boolean() == false) {
    return Cause{.rule = kDeactivated,
                 .message = fmt::format("the job's Workload is deactivated, so Kueue does not queue it{}{}",
                                        evicted ? ": " : "", Relay(evicted["message"].text())),
                 .fix = fmt::format("set spec.active: true on {}", ReferenceTo(workload))};
  }
  if (TrueCondition(workload, "Admitted")) {
    if (!evidence.job.suspend.is_true() || evicted || evidence.kind.lifecycle()->ManagedElsewhere(evidence.job)) {
      return std::nullopt;
    }
    return Cause{.rule = kNoOperator,
                 .subject = "kueue",
                 .message = "Kueue has admitted the job and holds quota for it, but has not resumed it",
                 .fix = "check that Kueue runs, and look in its log for an update of the job that was refused",
                 .outlook = evidence.OutlookAfter(evidence.released, kTimeToAnswer)};
  }
  if (TrueCondition(workload, "QuotaReserved")) return CauseInAdmissionChecks(queue, workload);
  const std::string_view message = workload["status"]["conditions"].find("type", "QuotaReserved")["message"].text();
  if (message.empty() && evidence.job.context->Find({kLocalQueues, evidence.job.namespace_name, queue}).absent) {
    return MissingLocalQueue(evidence, queue);
  }
  Cause cause = CauseWithoutQuota(evidence, queue, message);
  if (evicted && cause.rule == kQueueBusy) {
    cause.message += fmt::format(" (it was evicted: {})", Relay(evicted["message"].text()));
  }
  return cause;
}

std::optional<Cause> CauseWithoutWorkload(const Evidence& evidence) {
  const std::string_view queue = evidence.job.labels[kKueueQueueLabel].text();
  if (queue.empty() || !evidence.job.suspend.is_true()) return std::nullopt;
  if (evidence.job.context->Find({kLocalQueues, evidence.job.namespace_name, queue}).absent) {
    return MissingLocalQueue(evidence, queue);
  }
  if (!evidence.family.Knows(kWorkloads) || evidence.kind.lifecycle()->ManagedElsewhere(evidence.job)) {
    return OrdinaryWait(queue, "the job waits in Kueue's queue " + Quote(queue));
  }
  return Cause{
      .rule = kNoWorkload,
      .subject = std::string(queue),
      .message =
          fmt::format("the job is suspended for Kueue's queue {}, and Kueue has made no Workload for it", Quote(queue)),
      .fix = fmt::format("check that Kueue runs, and that its integrations include {}", evidence.kind.info().kind),
      .outlook = evidence.OutlookAfter(evidence.released, kTimeToAnswer)};
}

std::optional<Cause> CauseInWorkloads(const Evidence& evidence) {
  std::vector<Field> workloads = evidence.family.Of(kWorkloads);
  if (workloads.empty()) return CauseWithoutWorkload(evidence);
  std::erase_if(workloads, [](const Field& workload) { return TrueCondition(workload, "Finished").exists(); });
  for (const Field& workload : workloads) {
    if (std::optional<Cause> cause = CauseInWorkload(evidence, workload)) {
      cause->objects = {ReferenceTo(workload)};
      return cause;
    }
  }
  return std::nullopt;
}

constexpr RuleInfo kStuckRules[] = {
    {.id = kNoWorkload,
     .why = "The job is suspended for Kueue, which has made no Workload for it. Kueue is down, or is not configured "
            "for this kind.",
     .example = "{kind: PyTorchJob, metadata: {labels: {kueue.x-k8s.io/queue-name: gpus}}, spec: {runPolicy: {suspend: "
                "true}}}",
     .fix = "Start Kueue, or add the kind to its integrations."},
    {.id = kAdmissionCheck,
     .severity = Severity::kWarning,
     .why = "Kueue has reserved quota, and waits for an admission check, such as for new nodes or another cluster.",
     .example = "{kind: Workload, status: {conditions: [{type: QuotaReserved, status: 'True'}], admissionChecks: "
                "[{name: nodes, state: Pending}]}}",
     .fix = "Wait."},
    {.id = kDeactivated,
     .why = "The job's Workload was deactivated, by someone or by Kueue, and is in no queue.",
     .example = "{kind: Workload, spec: {active: false}}",
     .fix = "Set spec.active to true on the Workload."},
};

}  // namespace

std::span<const RuleInfo> System::StuckRules() { return kStuckRules; }

std::optional<Cause> System::FindCause(const Evidence& evidence) const {
  const Field label = evidence.job.labels[kKueueQueueLabel];
  if (std::optional<Cause> cause = CauseInWorkloads(evidence)) {
    if (label) cause->field = PathInManifest(label);
    return cause;
  }
  Field cluster;
  for (const Field& workload : evidence.family.Of(kWorkloads)) {
    if (const Field name = workload["status"]["clusterName"]) cluster = name;
  }
  if (!cluster || !evidence.runs_elsewhere || evidence.state.state == State::kSuspended) return std::nullopt;
  return Elsewhere("MultiKueue has sent the job to the cluster " + Show(cluster));
}

}  // namespace jobgate::kueue
