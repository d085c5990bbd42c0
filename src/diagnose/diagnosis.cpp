#include "diagnose/diagnosis.h"

#include <algorithm>
#include <iterator>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "diagnose/evidence/evidence.h"
#include "diagnose/job_state.h"
#include "diagnose/manifest_causes.h"
#include "document/known_credentials.h"
#include "job/start_plan.h"

namespace jobgate {
namespace stuck {
namespace {

constexpr size_t kMostCauses = 20;

void Append(std::vector<Cause> more, std::vector<Cause>& causes) {
  std::ranges::move(more, std::back_inserter(causes));
}

// These follow from another cause, if there is one.
bool IsSymptom(const Cause& cause) { return Contains({kWaitsForPeer, kStarting, kNotReady, kPartialGang}, cause.rule); }

void PutRootCauseFirst(std::vector<Cause>& causes) {
  std::ranges::stable_sort(causes, {}, [](const Cause& cause) {
    return std::tuple(IsSymptom(cause), cause.rule == kWaitsForPeer, cause.outlook == Outlook::kWaiting,
                      cause.blame == Blame::kNobody);
  });
}

// Until something has been `seen` to refuse the job, a finding is only a forecast. An outage or a wait confirms none.
Blame BlameForFinding(const Cause& finding, const Cause& seen) {
  const bool refused = seen.rule == kRefused && seen.blame == Blame::kJob && seen.outlook != Outlook::kWaiting;
  const bool over_quota = seen.rule == kQuotaInUse && finding.rule == "cluster/quota";
  return refused || over_quota ? Blame::kJob : Blame::kUnclear;
}

// The operator has left no trace of itself.
bool OperatorIsSilent(const Evidence& evidence) {
  return AwaitsOperator(evidence.kind, evidence.job) &&
         std::ranges::all_of(evidence.family.members(), &JobFamily::Member::is_made_by_queue);
}

bool RunsOnAnotherCluster(const Evidence& evidence) {
  return evidence.kind.lifecycle()->ManagedElsewhere(evidence.job) &&
         (!AwaitsOperator(evidence.kind, evidence.job) || evidence.job.labels[kJobQueueLabel]);
}

std::optional<Cause> QueueCause(const Evidence& evidence) {
  for (const QueueSystem* system : QueueSystems()) {
    if (std::optional<Cause> cause = system->FindCause(evidence)) return cause;
  }
  return std::nullopt;
}

Cause Suspended(const Evidence& evidence) {
  const Field field = evidence.runs_on_a_schedule() ? evidence.job.root["spec"]["suspend"] : evidence.job.suspend;
  const bool by_field = field.is_true();
  const char* other_way = evidence.wanted_pods == 0 ? "scale it up" : "resume it with its operator's command";
  return {.rule = kSuspended,
          .message = by_field ? "the job is suspended, and no queue will resume it"
                              : fmt::format("the job is suspended ({})", Relay(evidence.state.reason)),
          .fix = by_field ? "set suspend to false" : other_way,
          .blame = Blame::kNobody,
          .field = by_field ? PathInManifest(field) : ""};
}

// "REASON: MESSAGE", or nothing.
std::string LatestWarning(const Evidence& evidence) {
  Field latest;
  const auto look_at = [&](const Field& object) {
    for (const Field& event : evidence.family.EventsAbout(object)) {
      if (event["type"].text() == "Warning" && TimeOfEvent(event) >= TimeOfEvent(latest)) latest = event;
    }
  };
  look_at(evidence.job.root);
  for (const JobFamily::Member& member : evidence.family.members()) look_at(member.object);
  return latest ? fmt::format("{}: {}", Relay(latest["reason"].text()), Relay(latest["message"].text())) : "";
}

Cause NoOperator(const Evidence& evidence, std::string message, std::string_view resource) {
  if (const std::string warning = LatestWarning(evidence); !warning.empty())
    message += "; the latest Warning is " + warning;
  return {.rule = kNoOperator,
          .subject = std::string(resource),
          .message = std::move(message),
          .fix = evidence.kind.lifecycle()->ManagedElsewhere(evidence.job)
                     ? "its managedBy names another controller; check that this one runs"
                     : fmt::format("check that the operator for {} runs, and read its log", resource),
          .outlook = evidence.OutlookAfter(evidence.released, kTimeToAnswer)};
}

// A child that should have made something in its turn, while nothing of the job has made a pod.
const JobFamily::Member* ChildThatMadeNothing(const Evidence& evidence) {
  if (!evidence.pods.empty() || !evidence.family.Knows(kPodType.plural)) return nullptr;
  const JobFamily::Member* last = nullptr;
  for (const JobFamily::Member& member : evidence.family.members()) {
    if (member.group_of == nullptr) last = &member;
  }
  return last;
}

Cause Unknown(const Evidence& evidence) {
  std::vector<std::string> seen = {"the job's status"};
  std::vector<std::string> unseen;
  for (const std::string& resource : evidence.family.resources()) {
    const size_t count = evidence.family.Of(resource).size();
    if (count > 0 || evidence.family.Knows(resource)) {
      seen.push_back(fmt::format("its {} ({})", resource, count));
    } else {
      unseen.push_back(resource);
    }
  }
  (evidence.family.Knows(kEvents) ? seen : unseen).emplace_back(kEvents);
  std::string message = fmt::format("no cause was found in {}", Join(seen, ", "));
  if (!unseen.empty()) message += "; not read: " + Join(unseen, ", ");
  if (const std::string warning = LatestWarning(evidence); !warning.empty())
    message += "; the latest Warning is " + warning;
  if (!evidence.state.message.empty()) message += "; the status says: " + Relay(evidence.state.message);
  const JobFamily::Member* child = ChildThatMadeNothing(evidence);
  const bool saw_pods = !evidence.pods.empty() || evidence.family.Knows(kPodType.plural);
  return {.rule = kUnknown,
          .message = std::move(message),
          .fix = fmt::format("check that the controller for {} runs, and read its log",
                             child != nullptr ? child->resource : evidence.kind.info().resource()),
          .outlook = saw_pods ? evidence.OutlookAfter(evidence.released, kTimeToWork) : Outlook::kWaiting,
          .blame = saw_pods ? Blame::kUnclear : Blame::kNobody};
}

std::vector<Cause> CausesInPods(const Evidence& evidence) {
  PodCauses like;
  std::vector<const JobPod*> crashing;
  std::vector<const JobPod*> outliving;
  for (const JobPod& pod : evidence.pods) {
    if (!pod.is_live()) continue;
    if (!pod.is_scheduled()) {
      like.Add(pod, SchedulingCause(evidence, pod));
    } else if (OutlivesAFailure(evidence, pod)) {
      outliving.push_back(&pod);
    } else if (std::optional<Cause> cause = StartCause(evidence, pod)) {
      if (MainContainersRun(evidence, pod)) cause->blame = Blame::kUnclear;
      like.Add(pod, *std::move(cause));
    } else if (Crashes(evidence, pod)) {
      crashing.push_back(&pod);
    }
  }
  std::vector<Cause> causes = like.Take(evidence);
  if (!crashing.empty()) causes.push_back(CrashCause(evidence, crashing));
  if (!outliving.empty()) causes.push_back(OutlivedFailureCause(evidence, outliving));
  return causes;
}

// Ranks that cannot reach an absent peer time out and exit, so their crash says nothing of its own.
void BlameCrashOnAbsentPeer(std::vector<Cause>& causes) {
  const auto crash = std::ranges::find(causes, kCrashLoop, &Cause::rule);
  const auto keeps_pods_away = [](const Cause& cause) {
    return cause.rule.starts_with("stuck/") &&
           !Contains({kCrashLoop, kNotReady, kWaitsForPeer, kExitCode, kOutOfMemory}, cause.rule) &&
           (cause.rule != kStarting || cause.subject.empty());
  };
  const auto root = std::ranges::find_if(causes, keeps_pods_away);
  if (crash == causes.end() || root == causes.end() || !crash->field.empty()) return;
  crash->message += "; that may be because the other pods have not started";
  crash->outlook = root->outlook;
  crash->blame = Blame::kUnclear;
  if (crash < root) std::rotate(crash, std::next(crash), std::next(root));
}

std::optional<Cause> PartialGang(const Evidence& evidence, const Cause& root, bool refused) {
  Cause cause{.rule = kPartialGang, .outlook = root.outlook};
  GpuSum held;
  int64_t unscheduled = 0;
  for (const JobPod& pod : evidence.pods) {
    if (!pod.is_live()) continue;
    unscheduled += pod.is_scheduled() ? 0 : 1;
    const PodGpus own = pod.is_scheduled() ? pod.Accelerators() : PodGpus();
    if (own.sources.empty()) continue;
    held.Add(own);
    if (++cause.pods <= 3) cause.objects.push_back(ReferenceTo(pod.root));
  }
  const int64_t gpus = held.total().whole();
  if (gpus == 0 || (unscheduled == 0 && !refused)) return std::nullopt;
  const int64_t live = std::ranges::count_if(evidence.pods, &JobPod::is_live);
  const int64_t all = refused ? std::max(live, evidence.wanted_pods) : live;
  const int64_t waiting = all - (live - unscheduled);
  cause.message = fmt::format("{} of {} {} {} while {} for a node", cause.pods, Count(all, "pod"),
                              cause.pods == 1 ? "holds" : "hold", Count(gpus, "GPU"),
                              waiting == 1 ? "1 waits" : fmt::format("{} wait", waiting));
  std::vector<std::string> systems;
  for (const QueueSystem* system : QueueSystems()) systems.emplace_back(system->info().name);
  cause.fix =
      fmt::format("remove the cause above, or delete the job to free them; gang scheduling, as by {}, prevents this",
                  Join(systems, " or "));
  return cause;
}

// What can be seen to keep a job that is neither queued nor suspended from running.
std::vector<Cause> ObservedCauses(const Evidence& evidence) {
  std::vector<Cause> causes = CausesInPods(evidence);
  if (std::optional<Cause> refusal = RefusalCause(evidence)) causes.insert(causes.begin(), *std::move(refusal));
  if (causes.empty() && evidence.lacks_pods()) {
    if (std::optional<Cause> failure = FirstFailure(evidence)) {
      failure->outlook = Outlook::kWaiting;
      failure->message += "; the operator has yet to replace it, or to fail the job";
      causes.push_back(*std::move(failure));
    }
  }
  return causes;
}

std::vector<Cause> CausesOfFailedJob(const Evidence& evidence) {
  std::vector<Cause> causes = {CauseOfEnd(evidence)};
  if (causes.front().rule != kDeadline && causes.front().rule != kFailed) return causes;
  // It may have spent its time without ever starting.
  std::vector<Cause> before = CausesInPods(evidence);
  if (std::optional<Cause> refusal = RefusalCause(evidence)) before.push_back(*std::move(refusal));
  std::erase_if(before, IsSymptom);
  for (Cause& cause : before) cause.outlook = Outlook::kFinal;
  const bool status_says_little = causes.front().rule == kFailed;
  causes.insert(status_says_little ? causes.begin() : causes.end(), before.begin(), before.end());
  return causes;
}

std::vector<RoleTally> TallyRoles(const Evidence& evidence) {
  std::vector<RoleTally> roles;
  roles.reserve(evidence.job.roles.size() + 1);
  for (const Role& role : evidence.job.roles)
    roles.push_back({Printable(role.name), std::max<int64_t>(role.replicas, 0)});
  roles.emplace_back();
  for (const JobPod& pod : evidence.pods) {
    std::vector<PodTally>& tallies =
        (pod.role == nullptr ? roles.back() : roles[static_cast<size_t>(pod.role - evidence.job.roles.data())]).pods;
    const std::string status = pod.Status();
    auto tally = std::ranges::find(tallies, status, &PodTally::status);
    if (tally == tallies.end()) tally = tallies.insert(tally, {status, 0, Printable(pod.name)});
    ++tally->count;
  }
  std::erase_if(roles, [](const RoleTally& role) { return role.wanted == 0 && role.pods.empty(); });
  return roles;
}

// The pods that are at work, or have done theirs.
struct WorkingPods {
  std::vector<int64_t> of_role;
  std::vector<bool> role_runs;
  int64_t of_unknown_role = 0;  // Each counts for whichever role lacks one.
  bool unknown_role_runs = false;
  int64_t total = 0;

  bool Fills(const Stage& stage) const {
    int64_t lacking = 0;
    bool runs = unknown_role_runs;
    for (size_t i = 0; i < std::min(stage.counts.size(), of_role.size()); ++i) {
      lacking = SaturatingAdd(lacking, std::max<int64_t>(stage.counts[i] - of_role[i], 0));
      runs = runs || (role_runs[i] && (stage.counts[i] > 0 || stage.total > 0));
    }
    return runs && lacking <= of_unknown_role && total >= stage.total;
  }
};

// Whether it has the pods that it cannot do without: an elastic job its minimum, a Ray cluster its head.
bool MakesProgress(const Evidence& evidence) {
  if (evidence.state.state != State::kRunning) return false;
  const std::vector<Role>& roles = evidence.job.roles;
  WorkingPods force{.of_role = std::vector<int64_t>(roles.size()), .role_runs = std::vector<bool>(roles.size())};
  bool any_runs = false;
  for (const JobPod& pod : evidence.pods) {
    const bool runs = pod.is_live() && pod.phase == "Running" && !Crashes(evidence, pod);
    if (!runs && pod.phase != "Succeeded") continue;
    any_runs = any_runs || runs;
    ++force.total;
    if (pod.role == nullptr) {
      ++force.of_unknown_role;
      force.unknown_role_runs = force.unknown_role_runs || runs;
      continue;
    }
    const auto role = static_cast<size_t>(pod.role - roles.data());
    ++force.of_role[role];
    if (runs) force.role_runs[role] = true;
  }
  if (!any_runs) return false;
  if (force.total >= evidence.wanted_pods) return true;
  // A Job's pods that find each other by name wait for each other, though it could be started in waves.
  if (roles.size() == 1 && roles[0].spec["subdomain"]) return false;
  const StartPlan plan = evidence.kind.Plan(evidence.job);
  return std::ranges::any_of(plan.stages, [&](const Stage& stage) { return force.Fills(stage); });
}

// Between two runs nothing is wrong, unless the next cannot be made.
std::vector<Cause> CausesBetweenRuns(const Evidence& evidence) {
  std::vector<Cause> causes;
  std::optional<Cause> refusal = RefusalCause(evidence);
  if (refusal && refusal->objects.front() == ReferenceTo(evidence.job.root)) causes.push_back(*std::move(refusal));
  const auto succeeded = [](const JobPod& pod) { return pod.phase == "Succeeded"; };
  std::optional<Cause> failure = std::ranges::any_of(evidence.pods, succeeded) ? std::nullopt : FirstFailure(evidence);
  if (!failure) return causes;
  failure->message = "in the latest run, " + failure->message;
  failure->outlook = Outlook::kWaiting;
  failure->blame = Blame::kNobody;
  causes.push_back(*std::move(failure));
  return causes;
}

// A finding that foretold what the queue has said adds only the field to change.
void MergeQueueFindings(std::vector<Cause>& findings, Cause& seen) {
  const auto repeats = [&seen](const Cause& finding) {
    const bool of_size = Contains({"cluster/queue-size", "cluster/gang-queue"}, finding.rule);
    return seen.rule == kQueueTooSmall
               ? of_size
               : seen.rule == kQueueMismatch && !of_size && finding.rule.starts_with("cluster/queue");
  };
  const auto found = std::ranges::find_if(findings, repeats);
  if (found != findings.end() && !found->field.empty()) seen.field = found->field;
  std::erase_if(findings, repeats);
}

class Diagnostician {
 public:
  Diagnostician(Evidence& evidence, const Settings* settings) : evidence_(evidence), settings_(settings) {}

  Diagnosis Run() {
    result_.state = evidence_.state;
    result_.roles = TallyRoles(evidence_);
    GpuSum held;
    for (const JobPod& pod : evidence_.pods) {
      if (pod.is_live() && pod.is_scheduled()) held.Add(pod.Accelerators());
    }
    result_.held_gpus = held.total().whole();
    if (evidence_.state.state == State::kFailed) {
      result_.causes = CausesOfFailedJob(evidence_);
    } else if (evidence_.job.root["metadata"]["deletionTimestamp"]) {
      result_.causes = {Deleting()};
    } else if (evidence_.state.state != State::kSucceeded) {
      ExamineUnfinishedJob();
    }
    if (result_.causes.size() > kMostCauses) result_.causes.resize(kMostCauses);
    for (Cause& cause : result_.causes) cause.since = std::max(cause.since, evidence_.released);
    return std::move(result_);
  }

 private:
  Cause Deleting() const {
    const std::vector<std::string> finalizers = ReadStrings(evidence_.job.root["metadata"]["finalizers"]);
    return {.rule = kDeleting,
            .message = "the job is being deleted" +
                       (finalizers.empty() ? "" : ", and waits for " + Relay(Join(finalizers, ", "))),
            .fix = "wait; if it lasts, check the controllers that own its finalizers",
            .outlook = Outlook::kWaiting,
            .blame = Blame::kNobody};
  }

  void ExamineUnfinishedJob() {
    std::vector<Cause>& causes = result_.causes;
    const bool running = evidence_.state.state == State::kRunning;
    evidence_.runs_elsewhere = RunsOnAnotherCluster(evidence_);
    if (evidence_.runs_elsewhere) {
      if (!running)
        causes = {
            QueueCause(evidence_).value_or(evidence_.state.state == State::kSuspended
                                               ? Suspended(evidence_)
                                               : Elsewhere("the job's managedBy hands it to another controller"))};
      return;
    }
    if (evidence_.runs_on_a_schedule() && evidence_.state.state == State::kPending) {
      causes = CausesBetweenRuns(evidence_);
      return;
    }
    result_.makes_progress = MakesProgress(evidence_);
    std::optional<Cause> held = result_.makes_progress ? std::nullopt : QueueCause(evidence_);
    if (!held && evidence_.state.state == State::kSuspended) held = Suspended(evidence_);
    if (held) {
      // Unlike a system that suspends jobs, a gang scheduler does not say when a job is too large for ever.
      result_.wants_closer_look = held->rule == kQueueBusy && !evidence_.job.suspend.is_true();
      // An operator gives a suspended job a status too, unless it is invalid.
      result_.wants_closer_look |= held->rule == kSuspended && AwaitsOperator(evidence_.kind, evidence_.job);
      causes = {*std::move(held)};
      AddManifestCauses(ReadManifest());
      return;
    }
    const auto is_unscheduled = [](const JobPod& pod) { return pod.is_live() && !pod.is_scheduled(); };
    const bool is_placed = !evidence_.lacks_pods() && std::ranges::none_of(evidence_.pods, is_unscheduled);
    ManifestCauses manifest = is_placed || result_.makes_progress ? ManifestCauses() : ReadManifest();
    evidence_.node_findings = manifest.of_nodes;
    causes = ObservedCauses(evidence_);
    if (running && causes.empty()) {
      result_.wants_closer_look = !evidence_.pods.empty() && evidence_.lacks_pods() && !result_.makes_progress;
      return;
    }
    const bool refused = !causes.empty() && Contains({kRefused, kQuotaInUse}, causes.front().rule);
    AddManifestCauses(std::move(manifest));
    if (causes.empty()) return ExplainSilence();
    BlameCrashOnAbsentPeer(causes);
    if (result_.makes_progress) {
      // Pods that are kept only for screening may not show their roles, and the one at fault may be the head.
      result_.wants_closer_look = std::ranges::count(causes, Blame::kJob, &Cause::blame) > 0;
      return;
    }
    if (std::optional<Cause> gang = PartialGang(evidence_, causes.front(), refused)) causes.push_back(*std::move(gang));
  }

  ManifestCauses ReadManifest() const {
    return settings_ == nullptr ? ManifestCauses() : CausesInManifest(evidence_, *settings_);
  }

  // A manifest's faults show as pods that are never made. Of pods that exist, what was seen says more.
  void AddManifestCauses(ManifestCauses manifest) {
    std::vector<Cause>& causes = result_.causes;
    const Cause seen = causes.empty() ? Cause() : causes.front();
    // What a rule says of the job's queue has been said already.
    const bool queued = seen.rule.starts_with("stuck/queue-");
    if (queued) {
      std::erase_if(manifest.errors, [](const Cause& cause) { return cause.outlook != Outlook::kFinal; });
      MergeQueueFindings(manifest.of_cluster, causes.front());
    }
    for (Cause& cause : manifest.errors) cause.blame = BlameForFinding(cause, seen);
    for (Cause& cause : manifest.of_cluster) cause.blame = BlameForFinding(cause, seen);
    if (evidence_.lacks_pods() && (!evidence_.job.suspend.is_true() || AwaitsOperator(evidence_.kind, evidence_.job))) {
      causes.insert(causes.begin(), manifest.errors.begin(), manifest.errors.end());
    }
    if (causes.empty() && OperatorIsSilent(evidence_)) ExplainSilence();
    if (evidence_.lacks_pods() || queued) Append(std::move(manifest.of_cluster), causes);
    if (causes.empty() && evidence_.lacks_pods()) Append(std::exchange(manifest.doubts, {}), causes);
    if (seen.rule != kSuspended) PutRootCauseFirst(causes);
    if (!evidence_.pods.empty() || causes.empty() || causes.front().rule != kQueueBusy) return;
    // What the job will meet when its turn comes, unless that has changed by then.
    for (Cause& cause : manifest.doubts) cause.outlook = Outlook::kWaiting;
    Append(std::move(manifest.doubts), causes);
  }

  void ExplainSilence() {
    const ChildInfo* namesake = evidence_.kind.info().namesake();
    const JobFamily::Member* child = ChildThatMadeNothing(evidence_);
    const bool some_live = std::ranges::any_of(evidence_.pods, &JobPod::is_live);
    if (OperatorIsSilent(evidence_)) {
      result_.causes = {NoOperator(evidence_, "the operator has written no status, and made nothing for the job",
                                   evidence_.kind.info().resource())};
    } else if (child != nullptr && namesake != nullptr && child->resource == namesake->type.resource() &&
               evidence_.state.reason == JobState().reason) {
      result_.causes = {NoOperator(
          evidence_, fmt::format("{} has no status, and nothing was made for it", ReferenceTo(child->object)),
          child->resource)};
    } else if (some_live && (!evidence_.lacks_pods() || evidence_.kind.lifecycle()->RunsInStages(evidence_.job))) {
      // Its pods run, and the status is about to say so, or an early stage is at work.
      result_.wants_closer_look = evidence_.lacks_pods();
    } else {
      result_.causes = {Unknown(evidence_)};
    }
  }

  Evidence& evidence_;
  const Settings* settings_;
  Diagnosis result_;
};

}  // namespace
}  // namespace stuck

bool Diagnosis::in_trouble() const {
  return !IsTerminal(state.state) && !makes_progress && !causes.empty() && causes.front().blame != Blame::kNobody;
}

bool Diagnosis::IsStuck(Time now, std::chrono::seconds patience) const {
  if (!in_trouble()) return false;
  const std::optional<Time>& since = causes.front().since;
  return since && now - *since > patience;
}

bool Diagnosis::is_hopeless() const { return in_trouble() && IsGroundToStop(causes.front()); }

Diagnosis Diagnose(const Kind& kind, const Workload& job, const JobFamily& family, const Settings* settings,
                   Audience audience, logs::LogReader* logs) {
  if (kind.lifecycle() == nullptr) return {};
  stuck::Evidence evidence(kind, job, family, StateOf(kind, job));
  evidence.logs = logs;
  evidence.settings = settings;
  evidence.may_name_others = audience == Audience::kCaller;
  Diagnosis diagnosis = stuck::Diagnostician(evidence, settings).Run();
  if (diagnosis.causes.empty()) return diagnosis;
  const KnownCredentials credentials(job.root.cell());
  for (Cause& cause : diagnosis.causes) {
    cause.message = credentials.Mask(cause.message);
    cause.fix = credentials.Mask(cause.fix);
  }
  return diagnosis;
}

}  // namespace jobgate
