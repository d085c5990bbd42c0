#include "queues/kueue/causes.h"

#include <algorithm>

#include "base/text.h"
#include "job/kind/conditions.h"
#include "kube/store/cluster_types.h"

namespace jobgate::kueue {
namespace {

// Returns the first of Kueue's scheduling gates on a pod, or nothing.
std::string_view GateOn(const JobPod& pod) {
  for (const Field gate : pod.root["spec"]["schedulingGates"].items()) {
    if (pod.is_live() && gate["name"].text().starts_with("kueue.x-k8s.io/")) return gate["name"].text();
  }
  return {};
}

Cause CauseInCheck(const Evidence& evidence, std::string_view queue, const Field& check) {
  const std::string_view state = check["state"].text();
  const std::string said = check["message"].text().empty() ? "" : ": " + Relay(check["message"].text());
  Cause cause = OrdinaryWait(
      queue, fmt::format("the job has its quota, and waits for the admission check {}{}{}", Show(check["name"]),
                         state == "Retry" ? ", which will be tried again" : "", said));
  cause.rule = kAdmissionCheck;
  cause.fix = "wait, or ask the platform team about that check";
  const Lookup found = evidence.job.context->Find({.resource = kAdmissionChecks, .name = check["name"].text()});
  if (state != "Rejected" && !found.absent) return cause;
  std::optional<CauseRoot> root;
  if (state != "Rejected") {
    root = CauseRoot{.kind = "AdmissionCheck",
                     .name = std::string(check["name"].text()),
                     .message = fmt::format("the AdmissionCheck {} does not exist", Show(check["name"]))};
  }
  return {.rule = state == "Rejected" ? kDeactivated : kQueueStopped,
          .subject = std::string(queue),
          .message =
              state == "Rejected"
                  ? fmt::format("the admission check {} has rejected the job{}", Show(check["name"]), said)
                  : fmt::format("the job waits for the AdmissionCheck {}, which does not exist", Show(check["name"])),
          .fix = "ask the platform team about that check",
          .root = std::move(root)};
}

Cause CauseInAdmissionChecks(const Evidence& evidence, std::string_view queue, const Field& workload) {
  for (const char* state : {"Rejected", "Retry", "Pending"}) {
    if (const Field check = workload["status"]["admissionChecks"].find("state", state))
      return CauseInCheck(evidence, queue, check);
  }
  Cause cause = OrdinaryWait(queue, "the job has its quota and has passed its checks, and Kueue has yet to admit it");
  // Each check's own time is not kept, and new nodes may take long to be ready.
  const std::optional<Time> reserved = ParseTime(ConditionOf(workload, "QuotaReserved")["lastTransitionTime"].text());
  if (evidence.OutlookAfter(reserved, kTimeToWork) == Outlook::kWaiting) return cause;
  return {.rule = kUnknown,
          .subject = std::string(queue),
          .message = std::move(cause.message),
          .fix = "check that Kueue runs, and that any nodes that were made for the job have the labels of its Topology",
          .outlook = Outlook::kUnknown};
}

std::optional<Cause> CauseAfterAdmission(const Evidence& evidence, std::string_view queue, const Field& workload) {
  if (TrueCondition(workload, "Evicted")) {
    if (std::optional<Cause> cause = FindCauseInEviction(evidence, queue, workload)) return cause;
    return OrdinaryWait(queue, WordEviction(evidence, workload) + "; it is queued again once its pods are gone");
  }
  if (!evidence.job.suspend.is_true() || evidence.kind.lifecycle()->ManagedElsewhere(evidence.job)) return std::nullopt;
  return Cause{.rule = kNoOperator,
               .subject = "kueue",
               .message = "Kueue has admitted the job and holds quota for it, but has not resumed it",
               .fix = "check that Kueue runs, and look in its log for an update of the job that was refused",
               .outlook = evidence.OutlookAfter(evidence.released, kTimeToAnswer),
               .root = CauseRoot{.kind = "Operator", .name = "kueue"}};
}

std::optional<Cause> CauseInWorkload(const Evidence& evidence, const Field& workload) {
  const std::string_view named = workload["spec"]["queueName"].text();
  const std::string_view queue = named.empty() ? evidence.job.labels[kKueueQueueLabel].text() : named;
  if (workload["spec"]["active"].boolean() == false) return CauseOfDeactivation(evidence, workload);
  if (TrueCondition(workload, "Admitted")) return CauseAfterAdmission(evidence, queue, workload);
  if (TrueCondition(workload, "QuotaReserved")) return CauseInAdmissionChecks(evidence, queue, workload);
  return CauseWithoutQuota(evidence, queue, workload);
}

// Every Workload of the job is admitted, so Kueue has nothing left to wait for.
std::optional<Cause> FindGateThatStays(const Evidence& evidence) {
  PodCauses gated;
  for (const JobPod& pod : evidence.pods) {
    const std::string_view gate = GateOn(pod);
    if (gate.empty() ||
        evidence.OutlookAfter(std::max(pod.created, evidence.released), kTimeToWork) == Outlook::kWaiting)
      continue;
    gated.Add(pod, {.rule = kGated,
                    .subject = std::string(gate),
                    .message = fmt::format("are held by the gate {}, though Kueue has admitted the job", Quote(gate)),
                    .fix = "check that Kueue runs, and read its log",
                    .outlook = Outlook::kUnknown});
  }
  std::vector<Cause> causes = gated.Take(evidence);
  return causes.empty() ? std::nullopt : std::optional(std::move(causes.front()));
}

// Kueue looks the priority up before it makes a Workload, and says only in its log that it could not.
std::optional<Cause> FindMissingPriority(const Evidence& evidence) {
  Field name = evidence.job.labels[kKueuePriorityLabel];
  const bool is_kueues = !name.text().empty();
  for (const Role& role : evidence.job.roles) {
    if (name.text().empty()) name = role.spec["priorityClassName"];
  }
  const std::string_view resource = is_kueues ? kWorkloadPriorityClasses : kPriorityClasses;
  NamespaceView cluster(*evidence.job.context, evidence.job.namespace_name);
  if (name.text().empty() || !cluster.ClusterWide(resource, name.text()).absent) return std::nullopt;
  return Cause{.rule = kNoWorkload,
               .subject = std::string(name.text()),
               .message = fmt::format("the {} {} does not exist, so Kueue makes no Workload for the job",
                                      is_kueues ? "WorkloadPriorityClass" : "PriorityClass", Show(name)),
               .fix = cluster.Suggest(resource, /*local=*/false, name.text(), "have it created, or name another"),
               .field = PathInManifest(name),
               .root = CauseRoot{.kind = is_kueues ? "WorkloadPriorityClass" : "PriorityClass",
                                 .name = std::string(name.text())}};
}

std::optional<Cause> CauseWithoutWorkload(const Evidence& evidence) {
  const Workload& job = evidence.job;
  const std::string_view queue = job.labels[kKueueQueueLabel].text();
  const auto is_gated = [](const JobPod& pod) { return !GateOn(pod).empty(); };
  const bool is_held =
      job.suspend.is_true() || (IsLeaderWorkerSet(job) && std::ranges::any_of(evidence.pods, is_gated));
  if (queue.empty() || !is_held) return std::nullopt;
  if (job.context->Find({kLocalQueues, job.namespace_name, queue}).absent) return MissingLocalQueue(evidence, queue);
  if (evidence.kind.lifecycle()->ManagedElsewhere(job))
    return OrdinaryWait(queue, "the job waits in Kueue's queue " + Quote(queue));
  if (!evidence.family.Knows(kWorkloads)) return CauseWithoutQuota(evidence, queue, {});
  if (std::optional<Cause> cause = FindMissingPriority(evidence)) return cause;
  Cause cause{
      .rule = kNoWorkload,
      .subject = std::string(queue),
      .message =
          fmt::format("the job is held for Kueue's queue {}, and Kueue has made no Workload for it", Quote(queue)),
      .fix = fmt::format("check that Kueue runs, and that its integrations include {}", evidence.kind.info().kind),
      .outlook = evidence.OutlookAfter(evidence.released, kTimeToAnswer)};
  cause.root = CauseRoot{.kind = "Operator",
                         .name = "kueue",
                         .message = "jobs are held for Kueue's queues, and Kueue has made no Workload for them"};
  if (const Field prebuilt = PrebuiltWorkloadOf(job)) {
    cause.root.reset();
    cause.message =
        fmt::format("the job waits for its prebuilt Workload {}, and has not been given it", Show(prebuilt));
    cause.fix = "create that Workload with no other owner, or remove " + std::string(kPrebuiltKey);
  } else if (const Field priority = job.labels[kKueuePriorityLabel];
             priority && !job.context->Find({.resource = kWorkloadPriorityClasses, .name = priority.text()}).object) {
    cause.fix = fmt::format("check that the WorkloadPriorityClass {} exists; then {}", Show(priority), cause.fix);
  }
  return cause;
}

std::optional<Cause> CauseInFinishedWorkload(const Evidence& evidence, const Field& workload) {
  const Field finished = TrueCondition(workload, "Finished");
  if (!evidence.job.suspend.is_true() || evidence.kind.lifecycle()->ManagedElsewhere(evidence.job)) return std::nullopt;
  const bool is_out_of_sync = finished["reason"].text() == "OutOfSync";
  return Cause{.rule = kNoWorkload,
               .subject = ReferenceTo(workload),
               .message = is_out_of_sync
                              ? fmt::format("the prebuilt {} does not match the job, so Kueue has finished it "
                                            "(OutOfSync) and never starts the job",
                                            ReferenceTo(workload))
                              : fmt::format("Kueue has finished {} ({}), so it does not start the job: {}",
                                            ReferenceTo(workload), Relay(finished["reason"].text()),
                                            Relay(finished["message"].text())),
               .fix = is_out_of_sync ? "create both again, with the job's pod template and its defaults in the Workload"
                                     : "delete the job, and create it again",
               .objects = {ReferenceTo(workload)}};
}

std::optional<Cause> CauseInWorkloads(const Evidence& evidence) {
  std::vector<Field> workloads = evidence.family.Of(kWorkloads);
  if (workloads.empty()) return CauseWithoutWorkload(evidence);
  const Field last = workloads.back();
  std::erase_if(workloads, [](const Field& workload) { return TrueCondition(workload, "Finished").exists(); });
  if (workloads.empty()) return CauseInFinishedWorkload(evidence, last);
  // A LeaderWorkerSet or an elastic job has several. Of one that is admitted, the pods say more than the others' wait.
  const auto runs = [](const Field& workload) {
    return TrueCondition(workload, "Admitted") && !TrueCondition(workload, "Evicted");
  };
  if (!evidence.job.suspend.is_true() && std::ranges::any_of(workloads, runs))
    return std::ranges::all_of(workloads, runs) ? FindGateThatStays(evidence) : std::nullopt;
  std::optional<Cause> cause = CauseInWorkload(evidence, workloads.front());
  if (cause) cause->objects = {ReferenceTo(workloads.front())};
  return cause;
}

constexpr RuleInfo kStuckRules[] = {
    {.id = kNoWorkload,
     .why =
         "The job is suspended for Kueue, which has made no Workload for it. The job's priority class does not exist, "
         "its prebuilt Workload does not match it, or Kueue is down or is not configured for this kind.",
     .example = "{kind: PyTorchJob, metadata: {labels: {kueue.x-k8s.io/queue-name: gpus}}, spec: {runPolicy: {suspend: "
                "true}}}",
     .fix = "Correct what the cause names, or start Kueue and add the kind to its integrations."},
    {.id = kAdmissionCheck,
     .severity = Severity::kWarning,
     .why = "Kueue has reserved quota, and waits for an admission check, such as for new nodes or another cluster.",
     .example = "{kind: Workload, status: {conditions: [{type: QuotaReserved, status: 'True'}], admissionChecks: "
                "[{name: nodes, state: Pending}]}}",
     .fix = "Wait."},
    {.id = kRequeued,
     .why =
         "Kueue admitted the job, and evicted it since its pods were not ready in time. It will try again, which helps "
         "only if what held them up has passed.",
     .example = "{kind: Workload, status: {conditions: [{type: Evicted, status: 'True', reason: PodsReadyTimeout}, "
                "{type: Requeued, status: 'False'}]}}",
     .fix = "Remove what kept the pods from starting, or wait if they only lacked nodes."},
    {.id = kDeactivated,
     .why = "The job's Workload was deactivated, by someone or by Kueue, and is in no queue.",
     .example = "{kind: Workload, spec: {active: false}}",
     .fix = "Remove what Kueue deactivated it for, and set spec.active to true on the Workload."},
};

}  // namespace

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
          .blame = Blame::kJob,
          .root = CauseRoot{"LocalQueue", std::string(evidence.job.namespace_name), std::string(queue)}};
}

std::span<const RuleInfo> System::StuckRules() { return kStuckRules; }

std::optional<Cause> System::FindCause(const Evidence& evidence) const {
  const Field label = evidence.job.labels[kKueueQueueLabel];
  if (std::optional<Cause> cause = CauseInWorkloads(evidence)) {
    if (label && cause->field.empty()) cause->field = PathInManifest(label);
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
