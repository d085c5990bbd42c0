#include "diagnose/diagnosis.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "diagnose/authorship.h"
#include "diagnose/evidence/evidence.h"
#include "diagnose/history_causes.h"
#include "diagnose/job_state.h"
#include "diagnose/logs/failure_classes.h"
#include "diagnose/manifest_causes.h"
#include "diagnose/node_causes.h"
#include "diagnose/start_causes.h"
#include "diagnose/stuck_event.h"
#include "diagnose/warnings.h"
#include "document/known_credentials.h"
#include "engine/judge.h"
#include "job/kind/conditions.h"
#include "job/start_plan.h"

namespace jobgate {
namespace stuck {
namespace {

void Append(std::vector<Cause> more, std::vector<Cause>& causes) {
  std::ranges::move(more, std::back_inserter(causes));
}

// These follow from another cause, if there is one.
bool IsSymptom(const Cause& cause) { return Contains({kWaitsForPeer, kStarting, kNotReady, kPartialGang}, cause.rule); }

void PutRootCauseFirst(std::vector<Cause>& causes) {
  std::ranges::stable_sort(causes, {}, [](const Cause& cause) {
    return std::tuple(IsSymptom(cause), cause.rule == kWaitsForPeer, cause.outlook < Outlook::kNeedsAction,
                      cause.outlook == Outlook::kWaiting, cause.blame == Blame::kNobody);
  });
}

// A finding is only a forecast until the API server is `seen` to call a pod invalid. A refusal for anything else, such
// as a quota, confirms none.
bool ConfirmsFindings(const Cause& seen) {
  return seen.rule == kRefused && seen.blame == Blame::kJob && seen.outlook == Outlook::kFinal;
}

// The scheduler's and the queues' Warnings then add nothing.
Cause ExplainingTheWait(Cause cause) {
  if (cause.outlook != Outlook::kUnknown) cause.explains.emplace_back("FailedScheduling");
  return cause;
}

// Says whether the operator has left no trace of itself.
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
    std::optional<Cause> cause = system->FindCause(evidence);
    if (!cause) continue;
    if (cause->blame == Blame::kJob) {
      const Field queue = system->QueueField(evidence.job);
      if (queue.text() != cause->subject || !Authorship::Of(evidence).Wrote(queue)) cause->blame = Blame::kUnclear;
    }
    return ExplainingTheWait(*std::move(cause));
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

Cause NoOperator(const Evidence& evidence, std::string message, std::string_view resource) {
  return {
      .rule = kNoOperator,
      .subject = std::string(resource),
      .message = std::move(message),
      .fix = evidence.kind.lifecycle()->ManagedElsewhere(evidence.job)
                 ? "its managedBy names another controller; check that this one runs"
                 : fmt::format("check that the operator for {} runs, and read its log", resource),
      .outlook = evidence.OutlookAfter(evidence.released, kTimeToAnswer),
      .root = CauseRoot{.kind = "Operator",
                        .name = std::string(resource),
                        .message = fmt::format("the operator for {} writes no status, and makes nothing", resource)}};
}

// Returns the child that should have made something in its turn, or null if the job has a pod or no child.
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
  if (!evidence.state.message.empty()) message += "; the status says: " + Relay(evidence.state.message);
  const JobFamily::Member* child = ChildThatMadeNothing(evidence);
  const bool saw_pods = !evidence.pods.empty() || evidence.family.Knows(kPodType.plural);
  const bool is_new = saw_pods && evidence.OutlookAfter(evidence.released, kTimeToWork) == Outlook::kWaiting;
  return {.rule = kUnknown,
          .message = std::move(message),
          .fix = fmt::format("check that the controller for {} runs, and read its log",
                             child != nullptr ? child->resource : evidence.kind.info().resource()),
          .outlook = is_new ? Outlook::kWaiting : Outlook::kUnknown,
          .blame = saw_pods ? Blame::kUnclear : Blame::kNobody};
}

std::vector<Cause> CausesInPods(const Evidence& evidence, const LostPods& lost) {
  const StartCauses start(evidence);
  PodCauses like;
  std::vector<const JobPod*> crashing;
  std::vector<const JobPod*> outliving;
  for (const JobPod& pod : evidence.pods) {
    if (!pod.is_live() || lost.Has(pod)) continue;
    if (!pod.is_scheduled()) {
      like.Add(pod, ExplainingTheWait(SchedulingCause(evidence, pod)));
    } else if (OutlivesAFailure(evidence, pod)) {
      outliving.push_back(&pod);
    } else if (std::optional<Cause> cause = start.Of(pod)) {
      if (MainContainersRun(evidence, pod)) cause->blame = std::min(cause->blame, Blame::kUnclear);
      like.Add(pod, *std::move(cause));
    } else if (Crashes(evidence, pod)) {
      crashing.push_back(&pod);
    }
  }
  std::vector<Cause> causes = like.Take(evidence);
  if (!crashing.empty()) causes.emplace_back(CrashCause(evidence, crashing)).explains.emplace_back("BackOff");
  if (!outliving.empty()) causes.push_back(OutlivedFailureCause(evidence, outliving));
  return causes;
}

// Ranks that cannot reach an absent peer time out and exit, so their crash says nothing of its own.
void BlameCrashOnAbsentPeer(std::vector<Cause>& causes) {
  const auto crash = std::ranges::find(causes, kCrashLoop, &Cause::rule);
  const auto keeps_pods_away = [](const Cause& cause) {
    return cause.rule.starts_with("stuck/") &&
           !Contains({kCrashLoop, kRestartLoop, kNotReady, kWaitsForPeer, kExitCode, kOutOfMemory}, cause.rule) &&
           (cause.rule != kStarting || cause.subject.empty());
  };
  const auto root = std::ranges::find_if(causes, keeps_pods_away);
  if (crash == causes.end() || !crash->field.empty() || root == causes.end()) return;
  crash->message += "; that may be because the other pods have not started";
  crash->outlook = root->outlook;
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
  std::vector<std::string_view> systems;
  for (const QueueSystem* system : QueueSystems()) systems.emplace_back(system->info().name);
  cause.fix =
      fmt::format("remove the cause above, or delete the job to free them; gang scheduling, as by {}, prevents this",
                  ListOf(systems));
  return cause;
}

// Returns why a job lacks a pod, where none that it has is at fault.
std::optional<Cause> CauseOfMissingPod(const Evidence& evidence) {
  std::optional<Cause> lingering = LingeringPodCause(evidence);
  if (lingering && lingering->outlook != Outlook::kWaiting) return lingering;
  std::optional<Cause> cause = UnreplacedPodCause(evidence);
  std::optional<Cause> rejection = RejectionCause(evidence);
  if (!cause || !rejection) return cause ? cause : lingering;
  rejection->outlook = cause->outlook;
  return rejection;
}

// Returns what can be seen to keep a job that is neither queued nor suspended from running.
std::vector<Cause> ObservedCauses(const Evidence& evidence, const LostPods& lost, bool makes_progress) {
  std::vector<Cause> causes;
  if (std::optional<Cause> refusal = RefusalCause(evidence)) causes.push_back(*std::move(refusal));
  Append(lost.Causes(), causes);
  Append(CausesInPods(evidence, lost), causes);
  if (std::optional<Cause> rejection = RejectionCause(evidence); rejection && rejection->pods > 1)
    causes.push_back(*std::move(rejection));
  if (std::ranges::all_of(causes, IsSymptom) && evidence.lacks_pods()) {
    if (std::optional<Cause> missing = CauseOfMissingPod(evidence)) {
      if (makes_progress) missing->outlook = Outlook::kWaiting;
      causes.push_back(*std::move(missing));
    }
  } else if (!causes.empty() && causes.front().outlook < Outlook::kNeedsAction) {
    if (const std::optional<Cause> gone = GonePodCause(evidence))
      causes.front().message += "; earlier, " + gone->message;
  }
  if (std::optional<Cause> loop = RestartLoopCause(evidence)) causes.push_back(*std::move(loop));
  return causes;
}

// Returns why a job failed. What befell it from outside counts first, if it came before its pods' own ends.
Cause RootOfEnd(const Evidence& evidence, const LostPods& lost) {
  Cause told = CauseOfEnd(evidence);
  if (Contains({kDeadline, kMarkedFailed}, told.rule)) return told;
  std::optional<Cause> root = EarlierCauseOfEnd(evidence, told);
  if (!root && Contains({kEvicted, kFailed}, told.rule)) root = RejectionCause(evidence);
  const std::optional<Time> ended = ParseTime(TrueCondition(evidence.job.root, "Failed")["lastTransitionTime"].text());
  for (Cause& cause : lost.Causes()) {
    if (!root && ended && cause.since <= ended &&
        Contains({kExitCode, kFailed, logs::kSilentRank, logs::kLostPeer}, told.rule))
      root = std::move(cause);
  }
  if (!root) return told;
  root->outlook = Outlook::kFinal;
  return *std::move(root);
}

std::vector<Cause> CausesOfFailedJob(const Evidence& evidence, const LostPods& lost) {
  std::vector<Cause> causes = {RootOfEnd(evidence, lost)};
  if (const int64_t restarts = RestartsInStatus(evidence); restarts > 1 && causes.front().rule != kMarkedFailed)
    causes.front().message += fmt::format("; the job had used {} restarts", restarts);
  if (causes.front().rule != kDeadline && causes.front().rule != kFailed) return causes;
  // It may have spent its time without ever starting.
  std::vector<Cause> before = CausesInPods(evidence, lost);
  if (std::optional<Cause> refusal = RefusalCause(evidence)) before.push_back(*std::move(refusal));
  std::erase_if(before, IsSymptom);
  if (before.empty()) causes.front().message += PastTrouble(evidence);
  for (Cause& cause : before) cause.outlook = Outlook::kFinal;
  const bool status_says_little = causes.front().rule == kFailed;
  causes.insert(status_says_little ? causes.begin() : causes.end(), before.begin(), before.end());
  return causes;
}

// A symptom is worth no more than its root. With none, a wait for a peer has nothing to end it.
void WeighSymptoms(const Evidence& evidence, std::vector<Cause>& causes) {
  Cause& root = causes.front();
  if (root.rule == kWaitsForPeer && evidence.now - LatestProgress(evidence) > kTimeToWork) {
    root.outlook = Outlook::kUnknown;
    root.blame = Blame::kUnclear;
  }
  if (IsSymptom(root)) return;
  for (Cause& cause : causes) {
    if (IsSymptom(cause)) cause.outlook = std::min(cause.outlook, root.outlook);
  }
}

bool HasGangScheduler(const Evidence& evidence) {
  return std::ranges::any_of(evidence.family.members(), [](const JobFamily::Member& member) {
    return member.group_of != nullptr && !member.is_made_by_queue();
  });
}

bool HoldsANode(const Evidence& evidence) {
  return std::ranges::any_of(evidence.pods, [](const JobPod& pod) { return pod.is_live() && pod.is_scheduled(); });
}

// A job that is kept from taking any node until there is room for it waits as it would in a queue.
bool WaitsAsAWhole(const Evidence& evidence, const std::vector<Cause>& causes) {
  if (causes.front().outlook != Outlook::kWaiting || !Contains({kNodesBusy, kWaitsForPeer}, causes.front().rule))
    return false;
  const auto is_held = [](const Cause& cause) {
    return cause.rule == kWaitsForPeer && cause.subject == kHeldForLeader;
  };
  return !HoldsANode(evidence) && (HasGangScheduler(evidence) || std::ranges::any_of(causes, is_held));
}

// A Warning is the best that is known, where the first cause is only that nothing else was found.
std::optional<Cause> CauseInWarning(const Evidence& evidence, const Cause* first, const Warning& warning) {
  if (warning.is_routine || (first != nullptr && first->outlook >= Outlook::kNeedsAction)) return std::nullopt;
  const std::string said =
      fmt::format("{} has the Warning {}: {}", warning.objects.front(), warning.reason, warning.message);
  Cause cause{.rule = kWarning,
              .subject = warning.reason,
              .message = said,
              .fix = "act on what it says, or ask the platform team; jobgate does not know whether it will pass",
              .outlook = Outlook::kUnknown,
              .evidence = Basis::kMessage,
              .objects = warning.objects,
              .since = first == nullptr ? std::nullopt : first->since};
  const int64_t made = std::ranges::count_if(evidence.pods, &JobPod::is_live);
  const bool gang_lacks_pods = made > 0 && evidence.lacks_pods() && HasGangScheduler(evidence) && !HoldsANode(evidence);
  if (gang_lacks_pods && warning.objects.front().starts_with("Pod/") && warning.reason != "FailedScheduling" &&
      evidence.now - LatestProgress(evidence) > kTimeToWork) {
    cause.message = fmt::format("the gang cannot start, since the operator has made only {} of {}; {}", made,
                                Count(evidence.wanted_pods, "pod"), said);
    cause.fix = "act on what it says, or read the operator's log";
    cause.outlook = Outlook::kNeedsAction;
    cause.evidence = Basis::kObjects;
    return cause;
  }
  const bool is_weak = first == nullptr ? evidence.state.state == State::kPending && !evidence.runs_on_a_schedule()
                                        : IsSymptom(*first) || first->rule == kUnknown;
  return is_weak ? std::optional(cause) : std::nullopt;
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

// Counts the pods that are at work, or have done theirs.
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

// Says whether the job has the pods that it cannot do without: an elastic job its minimum, a Ray cluster its head.
bool MakesProgress(const Evidence& evidence, const LostPods& lost) {
  if (evidence.state.state != State::kRunning) return false;
  const std::vector<Role>& roles = evidence.job.roles;
  WorkingPods force{.of_role = std::vector<int64_t>(roles.size()), .role_runs = std::vector<bool>(roles.size())};
  bool any_runs = false;
  for (const JobPod& pod : evidence.pods) {
    const bool runs = pod.is_live() && pod.phase == "Running" && !Crashes(evidence, pod) && !lost.Has(pod);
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

// Says whether it goes on with fewer pods than it wants, so that some may keep failing.
bool CanSparePods(const Evidence& evidence) {
  if (evidence.kind.lifecycle()->RunsInStages(evidence.job)) return false;
  if (evidence.job.roles.size() == 1 && evidence.job.roles[0].spec["subdomain"]) return false;
  return std::ranges::any_of(evidence.kind.Plan(evidence.job).stages, [&](const Stage& stage) {
    return std::max(std::reduce(stage.counts.begin(), stage.counts.end(), int64_t{0}, SaturatingAdd), stage.total) <
           evidence.wanted_pods;
  });
}

// Says whether it is a fault that a running job shows no pod. Whoever looks at many jobs may have kept none of the pods
// that are well, and a RayJob on a shared RayCluster has none of its own.
bool HasLostAllPods(const Evidence& evidence) {
  return evidence.is_asked_about_alone() && evidence.family.Knows(kPodType.plural) && evidence.wanted_pods > 0;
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

// A system's FindCause weighs its own rules against what became of the job, so their findings add nothing.
void DropFindingsOfQueues(const Evidence& evidence, bool is_queued, ManifestCauses& manifest) {
  for (const QueueSystem* system : QueueSystems()) {
    if (!is_queued && std::ranges::count(evidence.family.members(), system, &JobFamily::Member::group_of) == 0)
      continue;
    const auto is_its = [system](const Cause& cause) {
      return std::ranges::count(system->info().cluster_rules, cause.rule, &RuleInfo::id) > 0;
    };
    std::erase_if(manifest.of_cluster, is_its);
    std::erase_if(manifest.doubts, is_its);
  }
}

// The pods of a job that its queue has evicted are gone, so only the manifest can say that the next will fare no
// better.
void ConfirmDoubtsOfRequeuedJob(const Evidence& evidence, ManifestCauses& manifest) {
  const bool nodes_were_sent_for = std::ranges::any_of(evidence.family.events_of_gone_pods(), [](const Field& event) {
    return Contains({"TriggeredScaleUp", "FailedScaleUp", "Nominated"}, event["reason"].text());
  });
  for (const Cause& doubt : manifest.doubts) {
    const bool confirms =
        IsOfNodes(doubt.rule)
            ? !nodes_were_sent_for
            : Contains({"cluster/secret", "cluster/config-map", "cluster/service-account"}, doubt.rule);
    if (confirms && doubt.outlook == Outlook::kNeedsAction) manifest.of_cluster.push_back(doubt);
  }
}

class Diagnostician {
 public:
  Diagnostician(Evidence& evidence, const Settings* settings)
      : evidence_(evidence), settings_(settings), lost_(evidence) {}

  Diagnosis Run() {
    result_.state = evidence_.state;
    result_.roles = TallyRoles(evidence_);
    GpuSum held;
    for (const JobPod& pod : evidence_.pods) {
      if (pod.is_live() && pod.is_scheduled()) held.Add(pod.Accelerators());
    }
    result_.held_gpus = held.total().whole();
    if (evidence_.state.state == State::kFailed) {
      result_.causes = CausesOfFailedJob(evidence_, lost_);
    } else if (evidence_.job.root["metadata"]["deletionTimestamp"]) {
      result_.causes = {Deleting()};
    } else if (evidence_.state.state != State::kSucceeded) {
      ExamineUnfinishedJob();
    }
    AddWarnings();
    if (result_.causes.size() > kMostCauses) result_.causes.resize(kMostCauses);
    for (Cause& cause : result_.causes) cause.since = std::max(cause.since, evidence_.released);
    return std::move(result_);
  }

 private:
  void AddWarnings() {
    std::vector<Cause>& causes = result_.causes;
    const bool is_unfinished = !IsTerminal(evidence_.state.state);
    if (evidence_.is_asked_about_alone() && is_unfinished && !causes.empty() && !result_.makes_progress) {
      if (std::optional<Cause> told = CauseInStuckEvent(evidence_, causes.front())) causes.front() = *std::move(told);
    }
    std::vector<Warning>& warnings = result_.warnings = UnexplainedWarnings(evidence_, causes);
    if (warnings.empty() || !is_unfinished) return;
    if (!causes.empty() && causes.front().rule == kNoOperator && !warnings.front().is_routine) {
      causes.front().message +=
          fmt::format("; the latest Warning is {}: {}", warnings.front().reason, warnings.front().message);
    } else if (std::optional<Cause> cause =
                   CauseInWarning(evidence_, causes.empty() ? nullptr : causes.data(), warnings.front())) {
      std::erase_if(causes, [](const Cause& other) { return other.rule == kUnknown; });
      causes.insert(causes.begin(), *std::move(cause));
    } else {
      return;
    }
    warnings.erase(warnings.begin());
  }

  Cause Deleting() const {
    constexpr std::chrono::minutes kTimeToDelete{10};
    const std::vector<std::string> finalizers = ReadStrings(evidence_.job.root["metadata"]["finalizers"]);
    return {.rule = kDeleting,
            .message = "the job is being deleted" +
                       (finalizers.empty() ? "" : ", and waits for " + Relay(Join(finalizers, ", "))),
            .fix = "wait; if it lasts, check the controllers that own its finalizers",
            .outlook = evidence_.OutlookAfter(ParseTime(evidence_.job.root["metadata"]["deletionTimestamp"].text()),
                                              kTimeToDelete),
            .blame = Blame::kNobody};
  }

  Cause CauseOnAnotherCluster() {
    if (std::optional<Cause> queued = QueueCause(evidence_)) return *std::move(queued);
    return evidence_.state.state == State::kSuspended ? Suspended(evidence_)
                                                      : Elsewhere("the job's managedBy hands it to another controller");
  }

  void ExamineUnfinishedJob() {
    std::vector<Cause>& causes = result_.causes;
    const bool running = evidence_.state.state == State::kRunning;
    evidence_.runs_elsewhere = RunsOnAnotherCluster(evidence_);
    if (evidence_.runs_elsewhere) {
      if (!running) causes = {CauseOnAnotherCluster()};
      return;
    }
    if (evidence_.runs_on_a_schedule() && evidence_.state.state == State::kPending) {
      causes = CausesBetweenRuns(evidence_);
      return;
    }
    result_.makes_progress = MakesProgress(evidence_, lost_);
    std::optional<Cause> held = result_.makes_progress ? std::nullopt : QueueCause(evidence_);
    if (!held && evidence_.state.state == State::kSuspended) held = Suspended(evidence_);
    if (held) {
      // Unlike a system that suspends jobs, a gang scheduler does not say when a job is too large for ever.
      result_.wants_closer_look = held->rule == kQueueBusy && !evidence_.job.suspend.is_true();
      // An operator gives a suspended job a status too, unless it is invalid.
      result_.wants_closer_look |= held->rule == kSuspended && AwaitsOperator(evidence_.kind, evidence_.job);
      if (held->rule != kSuspended && !HoldsANode(evidence_)) held->message += PastTrouble(evidence_);
      causes = {*std::move(held)};
      AddManifestCauses(ReadManifest());
      return;
    }
    const auto is_unscheduled = [](const JobPod& pod) { return pod.is_live() && !pod.is_scheduled(); };
    const bool is_placed = !evidence_.lacks_pods() && std::ranges::none_of(evidence_.pods, is_unscheduled);
    ManifestCauses manifest = is_placed || result_.makes_progress ? ManifestCauses() : ReadManifest();
    causes = ObservedCauses(evidence_, lost_, result_.makes_progress);
    if (std::ranges::count(causes, kRestartLoop, &Cause::rule) > 0 && !CanSparePods(evidence_))
      result_.makes_progress = false;
    if (running && causes.empty()) {
      if ((evidence_.pods.empty() && !HasLostAllPods(evidence_)) || !evidence_.lacks_pods() || result_.makes_progress)
        return;
      result_.wants_closer_look = true;
      if (evidence_.job.unchecked.empty() && !evidence_.runs_on_a_schedule()) ExplainSilence();
      return;
    }
    const bool refused = !causes.empty() && Contains({kRefused, kQuotaInUse}, causes.front().rule);
    AddManifestCauses(std::move(manifest));
    if (causes.empty()) return ExplainSilence();
    BlameCrashOnAbsentPeer(causes);
    WeighSymptoms(evidence_, causes);
    if (WaitsAsAWhole(evidence_, causes)) causes.front().blame = Blame::kNobody;
    if (result_.makes_progress) {
      // Pods that are kept only for screening may not show their roles, and the one at fault may be the head.
      result_.wants_closer_look =
          std::ranges::any_of(causes, [](const Cause& cause) { return cause.outlook >= Outlook::kNeedsAction; });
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
    DropFindingsOfQueues(evidence_, queued, manifest);
    if (seen.rule == kRequeued) ConfirmDoubtsOfRequeuedJob(evidence_, manifest);
    if (queued) {
      std::erase_if(manifest.errors, [](const Cause& cause) { return cause.outlook != Outlook::kFinal; });
    }
    if (ConfirmsFindings(seen) && settings_ != nullptr) BlameAuthorsErrors(evidence_, *settings_, manifest.errors);
    if (evidence_.lacks_pods() && (!evidence_.job.suspend.is_true() || AwaitsOperator(evidence_.kind, evidence_.job))) {
      causes.insert(causes.begin(), manifest.errors.begin(), manifest.errors.end());
    }
    if (causes.empty() && OperatorIsSilent(evidence_)) ExplainSilence();
    if (evidence_.lacks_pods() || queued) Append(std::move(manifest.of_cluster), causes);
    if (causes.empty() && evidence_.lacks_pods()) Append(std::exchange(manifest.doubts, {}), causes);
    if (seen.rule != kSuspended) PutRootCauseFirst(causes);
    if (!causes.empty() && Contains({kQueueBusy, kQuotaInUse}, causes.front().rule) && !HoldsANode(evidence_))
      AddWhatLiesAhead(std::move(manifest.doubts));
  }

  // Adds what a job that waits for its turn will meet then. Whatever it names may be there by that time, but nothing
  // is known to bring a node that would take it.
  void AddWhatLiesAhead(std::vector<Cause> doubts) {
    std::vector<Cause>& causes = result_.causes;
    const bool has_fixed_nodes = settings_ != nullptr && HasFixedNodes(PoliciesOf(evidence_, *settings_));
    for (Cause& cause : doubts) {
      const bool fits_no_node = IsOfNodes(cause.rule) && cause.outlook != Outlook::kWaiting;
      if (!fits_no_node && !evidence_.pods.empty()) continue;
      if (!fits_no_node) {
        cause.outlook = Outlook::kWaiting;
      } else if (!has_fixed_nodes || cause.outlook == Outlook::kUnknown) {
        cause.message += "; so it will not run when its turn comes, unless an autoscaler adds other nodes then";
        cause.outlook = Outlook::kUnknown;
        cause.blame = causes.front().blame;
      }
      causes.push_back(std::move(cause));
    }
    std::ranges::stable_sort(causes, std::greater(), [](const Cause& cause) {
      return IsOfNodes(cause.rule) ? cause.outlook : Outlook::kWaiting;
    });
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
    } else if (!some_live && evidence_.wanted_pods == 0 && !evidence_.job.roles.empty() &&
               evidence_.job.unchecked.empty()) {
      result_.causes = {{.rule = kSuspended,
                         .message = "the job asks for no pods, so it neither runs nor ends",
                         .fix = "scale it up",
                         .blame = Blame::kNobody,
                         .field = PathInManifest(evidence_.job.roles.front().count_field())}};
    } else if (some_live && (!evidence_.lacks_pods() || evidence_.kind.lifecycle()->RunsInStages(evidence_.job))) {
      // Its pods run, and the status is about to say so, or an early stage is at work.
      result_.wants_closer_look = evidence_.lacks_pods();
    } else {
      result_.causes = {Unknown(evidence_)};
    }
  }

  Evidence& evidence_;
  const Settings* settings_;
  LostPods lost_;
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
  const NamingContext named(*job.context, settings && settings->policies ? &settings->policies->accelerators : nullptr);
  for (JobPod& pod : evidence.pods) pod.context = &named;
  evidence.may_name_others = audience == Audience::kCaller;
  Diagnosis diagnosis = stuck::Diagnostician(evidence, settings).Run();
  if (diagnosis.causes.empty() && diagnosis.warnings.empty()) return diagnosis;
  const KnownCredentials credentials(job.root.cell());
  for (Cause& cause : diagnosis.causes) {
    cause.message = credentials.Mask(cause.message);
    cause.fix = credentials.Mask(cause.fix);
    if (cause.root) cause.root->message = credentials.Mask(cause.root->message);
  }
  for (Warning& warning : diagnosis.warnings) warning.message = credentials.Mask(warning.message);
  return diagnosis;
}

}  // namespace jobgate
