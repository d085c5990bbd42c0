#include "diagnose/warnings.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/text.h"
#include "diagnose/history_causes.h"

namespace jobgate::stuck {
namespace {

// A trouble that lasts is told of again, though a recorder that has been busy sends only one Event in five minutes.
constexpr std::chrono::minutes kTimeToRetell{10};
constexpr size_t kMostWarnings = 10;
constexpr size_t kMostObjectsOfWarning = 10;

bool IsWarning(const Field& event) { return event["type"].text() == "Warning"; }

// Schedulers and queues say these of whatever waits, and operators pass them on.
bool TellsOfWaiting(std::string_view reason) {
  return Contains({"FailedScheduling", "Unschedulable", "PodGroupPending", "Pending"}, reason);
}

// These are worth showing, and keep no pod from running.
bool IsRoutine(const Field& event) {
  return TellsOfRestart(event) || Says(event["message"].text(), Sign::kLostRace) ||
         Contains({"DNSConfigForming", "MissingClusterDNS", "CheckLimitsForResolvConf", "ProbeWarning",
                   "FailedToRetrieveImagePullSecret", "VolumePermissionChangeInProgress", "LifecycleHTTPFallback",
                   "SettedPodTemplateRestartPolicy", "SettedPodTemplateSchedulerName", "PolicyViolation"},
                  event["reason"].text());
}

Time TimeIn(const Field& field) { return ParseTime(field.text()).value_or(Time()); }

Time ProgressOfPod(const JobPod& pod) {
  Time latest;
  for (const Field condition : pod.root["status"]["conditions"].items()) {
    if (condition["status"].text() == "True" && condition["type"].text() != "DisruptionTarget")
      latest = std::max(latest, TimeIn(condition["lastTransitionTime"]));
  }
  for (const JobPod::ContainerStatus& container : pod.containers) {
    for (const char* state : {"running", "terminated"})
      latest = std::max(latest, TimeIn(container.status["state"][state]["startedAt"]));
  }
  if (const Field step = pod.LatestEvent({"Pulling", "Pulled", "Created", "Started"}))
    latest = std::max(latest, TimeOfEvent(step));
  return latest;
}

// The kubelet mounts the volumes, prepares the devices and makes the sandbox before it turns to any container.
bool HasSandbox(const JobPod& pod) {
  return pod.condition("PodReadyToStartContainers")["status"].text() == "True" ||
         std::ranges::any_of(pod.containers, [](const JobPod::ContainerStatus& container) {
           return container.status["state"]["running"].exists();
         });
}

// Gathers the Warnings of one reason, so that a thousand like pods give one line.
class WarningList {
 public:
  explicit WarningList(std::span<const Cause> causes) : causes_(causes) {
    for (const Cause& cause : causes) explained_.insert(cause.explains.begin(), cause.explains.end());
  }

  void Add(const Field& event, const std::string& about) {
    const std::string_view reason = event["reason"].text();
    const std::string_view message = event["message"].text();
    if (explained_.contains(reason) || Says(message, Sign::kRepeatsPodStatus)) return;
    if (IsQuoted(message)) return;
    Warning& warning = by_reason_[reason];
    if (warning.objects.empty() || TimeOfEvent(event) >= warning.last_seen) {
      warning.reason = Relay(reason);
      warning.message = Relay(message);
      warning.last_seen = TimeOfEvent(event);
      warning.is_routine = IsRoutine(event);
    }
    if (warning.objects.size() < kMostObjectsOfWarning && std::ranges::count(warning.objects, about) == 0)
      warning.objects.push_back(about);
  }

  std::vector<Warning> Take() {
    std::vector<Warning> warnings;
    for (auto& [reason, warning] : by_reason_) warnings.push_back(std::move(warning));
    std::ranges::stable_sort(warnings, {}, [](const Warning& warning) {
      return std::tuple(warning.is_routine, -warning.last_seen.time_since_epoch());
    });
    warnings.resize(std::min(warnings.size(), kMostWarnings));
    return warnings;
  }

 private:
  bool IsQuoted(std::string_view message) const {
    const std::string relayed = Relay(message);
    return !relayed.empty() &&
           std::ranges::any_of(causes_.first(std::min(causes_.size(), kMostCauses)),
                               [&](const Cause& cause) { return Mentions(cause.message, relayed); });
  }

  std::span<const Cause> causes_;
  std::set<std::string_view> explained_;
  std::map<std::string_view, Warning> by_reason_;
};

// Tells which of a job's Warnings stand.
class StandingWarningFinder {
 public:
  StandingWarningFinder(const Evidence& evidence, std::span<const Cause> causes)
      : evidence_(evidence),
        list_(causes),
        is_well_(causes.empty()),
        lacks_pods_(evidence.lacks_pods()),
        progress_(LatestProgress(evidence)) {
    for (const JobPod& pod : evidence.pods) {
      awaits_node_ = awaits_node_ || (pod.is_live() && !pod.is_scheduled());
      awaits_volumes_ = awaits_volumes_ || (pod.is_live() && pod.phase != "Running");
    }
    const auto tells_of_wait = [](const Cause& cause) {
      return cause.outlook != Outlook::kUnknown && std::ranges::any_of(cause.explains, TellsOfWaiting);
    };
    wait_is_explained_ = std::ranges::any_of(causes, tells_of_wait);
    is_held_ = std::ranges::none_of(evidence.pods, &JobPod::is_live) && !IsTerminal(evidence.state.state);
  }

  std::vector<Warning> Find() {
    if (evidence_.job.root["kind"].text() != kPodType.kind) AddThoseOfOwner(evidence_.job.root, /*is_group=*/false);
    for (const JobFamily::Member& member : evidence_.family.members()) {
      if (member.resource != kPodType.plural) AddThoseOfOwner(member.object, member.group_of != nullptr);
    }
    const bool ended_pods_count = evidence_.state.state == State::kFailed || lacks_pods_;
    for (const JobPod& pod : evidence_.pods) {
      if (!pod.is_live() && !ended_pods_count) continue;
      for (const Field& event : StandingWarnings(pod)) Add(event, ReferenceTo(pod.root));
    }
    for (const auto& [claim, events] : evidence_.family.claims()) AddThoseOfClaim(claim.first, claim.second, events);
    return list_.Take();
  }

 private:
  void Add(const Field& event, const std::string& about) {
    if (is_well_ &&
        (evidence_.now - TimeOfEvent(event) > kTimeToRetell || Says(event["message"].text(), Sign::kLostRace)))
      return;
    if (TellsOfWaiting(event["reason"].text()) && (wait_is_explained_ || !(awaits_node_ || is_held_))) return;
    list_.Add(event, about);
  }

  void AddThoseOfOwner(const Field& object, bool is_group) {
    if (is_group && wait_is_explained_) return;
    for (const Field& event : evidence_.family.EventsAbout(object)) {
      const Time time = TimeOfEvent(event);
      if (!IsWarning(event) || time <= progress_ || time < evidence_.released) continue;
      // The job's own status says as much.
      if (event["reason"].text() == evidence_.state.reason) continue;
      if (!lacks_pods_ && TellsOfRefusal(event)) continue;
      Add(event, ReferenceTo(object));
    }
  }

  void AddThoseOfClaim(std::string_view kind, std::string_view name, std::span<const Field> events) {
    Time bound;
    for (const Field& event : events) {
      if (event["reason"].text() == "ProvisioningSucceeded") bound = TimeOfEvent(event);
    }
    for (const Field& event : events) {
      // No pod gets a node while its claim lacks a volume.
      const bool of_binding = Contains({"ProvisioningFailed", "FailedBinding"}, event["reason"].text());
      const bool is_recent = evidence_.now - TimeOfEvent(event) <= kTimeToRetell;
      if (IsWarning(event) && TimeOfEvent(event) > bound && (of_binding ? awaits_node_ : awaits_volumes_ || is_recent))
        Add(event, Printable(fmt::format("{}/{}", kind, name)));
    }
  }

  const Evidence& evidence_;
  WarningList list_;
  bool is_well_;
  bool lacks_pods_;
  Time progress_;
  bool awaits_node_ = false;
  bool awaits_volumes_ = false;
  bool is_held_ = false;
  bool wait_is_explained_ = false;
};

}  // namespace

std::optional<Time> ScheduledAt(const JobPod& pod) {
  const Field condition = pod.condition("PodScheduled");
  const std::optional<Time> time = ParseTime(condition["lastTransitionTime"].text());
  return time && condition["status"].text() == "True" ? time : pod.created;
}

Time LatestProgress(const Evidence& evidence) {
  Time latest;
  for (const JobFamily::Member& member : evidence.family.members()) {
    if (!member.is_made_by_queue()) latest = std::max(latest, TimeIn(member.object["metadata"]["creationTimestamp"]));
  }
  for (const JobPod& pod : evidence.pods) latest = std::max(latest, ProgressOfPod(pod));
  return latest;
}

std::vector<Field> StandingWarnings(const JobPod& pod) {
  std::vector<Field> standing;
  std::ranges::copy_if(pod.events, std::back_inserter(standing), IsWarning);
  if (standing.empty() || pod.phase == "Succeeded") return {};
  const Time latest = TimeOfEvent(standing.back());
  const Time progress = ProgressOfPod(pod);
  const bool is_ready = pod.condition("Ready")["status"].text() == "True";
  const bool has_sandbox = HasSandbox(pod);
  const Field attached = pod.LatestEvent({"SuccessfulAttachVolume"});
  std::erase_if(standing, [&](const Field& event) {
    const std::string_view reason = event["reason"].text();
    const Time time = TimeOfEvent(event);
    if (time < progress || time + kTimeToRetell < latest) return true;
    if (Contains({"FailedScheduling", "FailedResourceClaimCreation"}, reason)) return pod.is_scheduled();
    if (reason == "FailedAttachVolume" && attached && TimeOfEvent(attached) >= time) return true;
    if (is_ready && (time == progress || Contains({"Unhealthy", "BackOff", "Failed", "NodeNotReady"}, reason)))
      return true;
    // Times are whole seconds. Once the pod runs, the kubelet says these only of a later trouble.
    return has_sandbox && (progress == Time() || time == progress) &&
           Contains({"FailedMount", "FailedMapVolume", "FailedAttachVolume", "FailedPrepareDynamicResources",
                     "FailedCreatePodSandBox", "NetworkNotReady"},
                    reason);
  });
  return standing;
}

std::vector<Warning> UnexplainedWarnings(const Evidence& evidence, std::span<const Cause> causes) {
  if (evidence.state.state == State::kSucceeded) return {};
  return StandingWarningFinder(evidence, causes).Find();
}

std::string QuoteEvent(const Field& event) {
  const std::string message = Relay(event["message"].text());
  return Relay(event["reason"].text()) + (message.empty() ? "" : ": " + message);
}

}  // namespace jobgate::stuck
