#include "diagnose/start_causes.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "diagnose/warnings.h"
#include "kube/store/cluster_types.h"

namespace jobgate::stuck {
namespace {

using ContainerStatus = JobPod::ContainerStatus;

// How long a node may create a pod's containers, or a container may take to become ready, with no word of either.
constexpr std::chrono::minutes kTimeToStart{10};

bool CannotPull(std::string_view reason) {
  return Contains({"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError",
                   "RegistryUnavailable", "SignatureValidationFailed"},
                  reason);
}

// Nothing is proven by time alone, so what takes longer than `patience` is unknown.
void WaitNoLongerThan(const Evidence& evidence, std::optional<Time> start, std::chrono::seconds patience,
                      Cause& cause) {
  if (!start || evidence.now - *start < patience) return;
  cause.outlook = Outlook::kUnknown;
  cause.blame = Blame::kUnclear;
}

Cause ContainerError(const Evidence& evidence, const JobPod& pod, const ContainerStatus& container) {
  const std::string_view reason = container.waiting()["reason"].text();
  const std::string_view message = container.waiting()["message"].text();
  Cause cause{.rule = kContainerConfig,
              .subject = std::string(container.name),
              .message = fmt::format("cannot start the container {}: {}{}{}", Quote(container.name), Relay(reason),
                                     message.empty() ? "" : ": ", Relay(message)),
              .fix = "correct what the message names",
              .evidence = Basis::kMessage,
              .field = PathInManifest(pod.WrittenContainer(container.name))};
  if (reason == "PostStartHookError") {
    cause.fix = "correct the container's postStart hook";
    cause.evidence = Basis::kObjects;
  } else if (ConfigExistsByNow(evidence, message)) {
    cause.fix = "it exists by now; wait until the node tries again";
    cause.outlook = Outlook::kWaiting;
  } else if (Says(message, Sign::kNodeIsSlow)) {
    cause.fix = "wait, since the node keeps trying";
    cause.outlook = Outlook::kWaiting;
  } else if (Says(message, Sign::kRuntimeLacksDevice)) {
    cause.rule = kDevice;
    cause.fix = "ask the platform team about the driver on the node " + Quote(pod.node_name);
  } else if (Says(message, Sign::kImageRunsAsRoot)) {
    cause.fix = "set runAsUser to a number other than 0, or use an image that has one";
  } else if (!Says(message, Sign::kContainerIsMisconfigured)) {
    cause.fix = "correct what the message names, or ask the platform team about the node " + Quote(pod.node_name);
    cause.outlook = Outlook::kUnknown;
  }
  return cause;
}

Field FirstClaimVolume(const JobPod& pod) {
  for (const Field volume : (pod.role == nullptr ? Field() : pod.role->spec["volumes"]).items()) {
    if (volume["persistentVolumeClaim"]) return volume;
  }
  return {};
}

// A first try often fails by itself. Until the node has had its time, only known words say more than "unknown".
void JudgeVolumeError(const Evidence& evidence, const JobPod& pod, std::string_view message, Cause& cause) {
  cause.outlook = evidence.OutlookAfter(ScheduledAt(pod), kTimeToWork);
  if (cause.outlook != Outlook::kWaiting) return;
  cause.evidence = Basis::kMessage;
  if (!Says(message, Sign::kNodeIsSlow)) cause.outlook = Outlook::kUnknown;
}

Cause AttachCause(const Evidence& evidence, const JobPod& pod, std::string_view message) {
  Cause cause{.rule = kAttach,
              .message = "cannot attach a volume: " + Relay(message),
              .fix = "ask the platform team about the volume and its driver"};
  JudgeVolumeError(evidence, pod, message, cause);
  if (!Says(message, Sign::kAttachedElsewhere)) return cause;
  cause.subject = "Multi-Attach";
  cause.fix = "use a ReadWriteMany claim, give each pod a claim of its own, or end the pod that has the volume";
  cause.field = PathInManifest(FirstClaimVolume(pod));
  // If no pod is named, the volume is on its way from the node of one that has gone.
  if (cause.outlook == Outlook::kUnknown)
    cause.outlook = Says(message, Sign::kVolumeIsInUse) ? Outlook::kNeedsAction : Outlook::kWaiting;
  return cause;
}

Cause MountCause(const Evidence& evidence, const JobPod& pod, std::string_view message) {
  Cause cause{.rule = kMount,
              .subject = std::string(SaidAfter(message, Sign::kVolumeFollows, "\"")),
              .message = "cannot mount a volume: " + Relay(message),
              .fix = "correct the volume, or ask the platform team about its server or driver",
              .field = PathInManifest(VolumeNamedIn(pod, message))};
  JudgeVolumeError(evidence, pod, message, cause);
  return cause;
}

Cause SandboxCause(const Evidence& evidence, const JobPod& pod, const Field& event) {
  const std::string_view message = event["message"].text();
  const std::string node = Quote(pod.node_name);
  Cause cause{.rule = kSandbox,
              .message = "cannot start: the node cannot set up the pod: " + Relay(message),
              .fix = "ask the platform team about the network plugin and the container runtime on " + node,
              .outlook = evidence.OutlookAfter(ScheduledAt(pod), kTimeToWork)};
  cause.root = CauseRoot{.kind = "Node",
                         .name = std::string(pod.node_name),
                         .message = fmt::format("the node {} cannot set up pods: {}", node, Relay(message))};
  if (event["reason"].text() == "FailedPrepareDynamicResources") {
    cause.rule = kDevice;
    cause.message = "cannot start: the node cannot prepare their devices: " + Relay(message);
    cause.fix = Says(message, Sign::kDriverIsNotRegistered)
                    ? "ask the platform team to start that driver's kubelet plugin on " + node
                    : "ask the platform team about the device driver on " + node;
  } else if (event["reason"].text() == "NetworkNotReady") {
    cause.fix = "ask the platform team about the network plugin on " + node;
  } else if (Says(message, Sign::kNoAddressLeft)) {
    cause.fix = "ask the platform team for more pod addresses on " + node;
  } else if (Says(message, Sign::kNoSuchRuntime)) {
    cause.root.reset();
    cause.fix = "correct runtimeClassName, or select nodes that have that runtime";
    if (pod.role != nullptr) cause.field = PathInManifest(pod.role->spec["runtimeClassName"]);
  }
  return cause;
}

// While a pod's containers are being created, only Events say what is wrong.
std::optional<Cause> CauseInEvents(const Evidence& evidence, const JobPod& pod) {
  Field sandbox;
  Field attach;
  Field mount;
  std::optional<Cause> missing;
  for (const Field& event : StandingWarnings(pod)) {
    const std::string_view reason = event["reason"].text();
    const std::string_view message = event["message"].text();
    if (Contains({"FailedCreatePodSandBox", "FailedPrepareDynamicResources", "NetworkNotReady"}, reason)) {
      sandbox = event;
      // Each try stops at the first step that fails, so the volumes were no longer in the way.
      attach = mount = {};
      missing.reset();
    } else if (reason == "FailedAttachVolume") {
      attach = event;
    } else if (Contains({"FailedMount", "FailedMapVolume"}, reason) && !ConfigExistsByNow(evidence, message)) {
      if (auto named = MissingConfigIn(evidence, pod, message)) missing = std::move(named);
      if (!mount || !Says(message, Sign::kSumsUpVolumes)) mount = event;
    }
  }
  if (missing) return missing;
  if (attach) return AttachCause(evidence, pod, attach["message"].text());
  if (mount) return MountCause(evidence, pod, mount["message"].text());
  return sandbox ? std::optional(SandboxCause(evidence, pod, sandbox)) : std::nullopt;
}

bool VolumesAreMounted(const JobPod& pod) {
  return pod.condition("PodReadyToStartContainers")["status"].text() == "True" ||
         pod.LatestEvent({"Pulling", "Pulled", "Created", "Started"}) ||
         std::ranges::any_of(pod.containers, [](const ContainerStatus& container) {
           return container.status["state"]["running"] || container.status["state"]["terminated"];
         });
}

// Returns the init container that has begun and not yet succeeded, or null if there is none.
const ContainerStatus* InitContainerAtWork(const JobPod& pod) {
  const auto found = std::ranges::find_if(pod.containers, [](const ContainerStatus& container) {
    const Field state = container.status["state"];
    if (container.is_sidecar()) return state["running"] && container.status["started"].boolean() == false;
    const bool has_run = state["running"] || state["terminated"] || container.status["restartCount"].integer() > 0;
    return container.init && has_run && state["terminated"]["exitCode"].integer() != 0;
  });
  return found == pod.containers.end() ? nullptr : &*found;
}

Cause InitCause(const Evidence& evidence, const JobPod& pod, const ContainerStatus& container) {
  const std::string name = Quote(container.name);
  Cause cause{.rule = kStarting,
              .subject = std::string(container.name),
              .outlook = Outlook::kWaiting,
              .log = LogSource{std::string(pod.name), std::string(container.name)},
              .explains = {"BackOff"}};
  if (WaitsForPeer(pod, container)) {
    cause.rule = kWaitsForPeer;
    cause.message = fmt::format("cannot start yet: the init container {} waits for another pod of the job", name);
    cause.fix = "see the cause of the other pods; if they run, check the cluster's DNS and network policies";
    return cause;
  }
  cause.message = fmt::format("cannot start yet: the init container {} has not finished", name);
  cause.fix = "wait, or read its log; it may wait for another pod of the job";
  cause.blame = Blame::kNobody;
  cause.field = PathInManifest(pod.WrittenContainer(container.name));
  if (container.is_sidecar()) {
    cause.message = fmt::format("cannot start yet: the sidecar {} has not passed its startup probe", name);
    cause.fix = "wait, or check its probe and its log";
    cause.explains.emplace_back("Unhealthy");
    WaitNoLongerThan(evidence, ScheduledAt(pod), kTimeToStart, cause);
  }
  return cause;
}

std::optional<Cause> CauseInRunningPod(const Evidence& evidence, const JobPod& pod) {
  const Field ready = pod.condition("Ready");
  if (pod.phase != "Unknown" && ready["status"].text() != "False") return std::nullopt;
  // Its work is done, and the pod is about to end.
  const auto has_finished = [](const ContainerStatus& container) {
    return !container.init && container.status["state"]["terminated"]["exitCode"].integer() == 0;
  };
  if (std::ranges::any_of(pod.containers, has_finished)) return std::nullopt;
  const Field probe = pod.LatestEvent({"Unhealthy"});
  const Field said = (probe ? probe : ready)["message"];
  Cause cause{
      .rule = kNotReady,
      .message = fmt::format("started, but did not stay or become ready{}{}", said ? ": " : "", Relay(said.text())),
      .fix = "wait, or check the pods' readiness probes and logs",
      .outlook = Outlook::kWaiting,
      .explains = {"Unhealthy"}};
  // It has not been ready since it was scheduled, so a long pull is in that time too.
  std::optional<Time> since = std::max(ParseTime(ready["lastTransitionTime"].text()), ScheduledAt(pod));
  for (const ContainerStatus& container : pod.containers)
    since = std::max(since, ParseTime(container.status["state"]["running"]["startedAt"].text()));
  WaitNoLongerThan(evidence, since, kTimeToStart, cause);
  return cause;
}

}  // namespace

bool WaitsForPeer(const JobPod& pod, const JobPod::ContainerStatus& container) {
  if (!container.init || pod.role == nullptr) return false;
  // An operator's settings may leave one out, as KubeRay's can, and then the role does not list it.
  return std::ranges::count(pod.role->added.init_containers, container.name) > 0 ||
         (container.name.starts_with("wait-") && !pod.WrittenContainer(container.name));
}

StartCauses::StartCauses(const Evidence& evidence) : evidence_(&evidence) {
  for (const JobPod& pod : evidence.pods) {
    if (!pod.is_live()) continue;
    is_pulling_ = is_pulling_ || (pod.phase != "Running" &&
                                  pod.LatestEvent({"Pulling", "Pulled", "Failed"})["reason"].text() == "Pulling");
    for (const Field& event : pod.events) {
      const std::string_view rest = SaidAfter(event["message"].text(), Sign::kFailedImageFollows, "\n");
      if (!rest.empty()) pull_errors_[rest.substr(0, rest.find('"'))] = TextAfter(rest, "\": ", "\n");
    }
  }
  // A status is never older than an Event.
  for (const JobPod& pod : evidence.pods) {
    for (const ContainerStatus& container : pod.containers) {
      const std::string_view reason = container.waiting()["reason"].text();
      if (!pod.is_live() || !CannotPull(reason)) continue;
      std::string_view error = container.waiting()["message"].text();
      if (reason == "ImagePullBackOff") error = SaidAfter(error, Sign::kPullErrorFollows, "\n");
      if (!error.empty()) pull_errors_[container.spec["image"].text()] = error;
    }
  }
}

std::optional<Cause> StartCauses::InContainer(const JobPod& pod, const ContainerStatus& container) const {
  const std::string_view reason = container.waiting()["reason"].text();
  if (Contains({"", "ContainerCreating", "PodInitializing", "CrashLoopBackOff"}, reason)) return std::nullopt;
  if (CannotPull(reason)) {
    const auto error = pull_errors_.find(container.spec["image"].text());
    return ImageCause(*evidence_, pod, container, error == pull_errors_.end() ? std::string_view() : error->second);
  }
  std::optional<Cause> cause;
  if (reason == "CreateContainerConfigError") {
    cause = MissingConfigIn(*evidence_, pod, container.waiting()["message"].text());
    if (!cause) cause = AbsentConfig(*evidence_, pod, /*in_volumes=*/false);
  }
  if (!cause) cause = ContainerError(*evidence_, pod, container);
  cause->explains = {"Failed", "BackOff", "FailedPostStartHook"};
  return cause;
}

Cause StartCauses::Starting(const JobPod& pod) const {
  if (const ContainerStatus* container = InitContainerAtWork(pod)) return InitCause(*evidence_, pod, *container);
  const Field named = pod.role == nullptr ? Field() : pod.role->spec["nodeName"];
  if (named && pod.containers.empty() && pod.context->Find({.resource = kNodes, .name = pod.node_name}).absent) {
    return {
        .rule = kNoNodeFits,
        .subject = "nodeName",
        .message = fmt::format("cannot start: their nodeName is {}, and there is no such node", Quote(pod.node_name)),
        .fix = "remove nodeName, or name a node that exists",
        .field = PathInManifest(named)};
  }
  // Without its Events, a pod that pulls cannot be told from one whose volume does not mount.
  Cause cause{.rule = kStarting,
              .message = "cannot run yet: the node is pulling their images",
              .fix = "wait; a large image takes minutes",
              .outlook = Outlook::kWaiting,
              .blame = evidence_->family.Knows(kEvents) ? Blame::kNobody : Blame::kUnclear};
  if (is_pulling_) return cause;
  std::optional<Time> since = ScheduledAt(pod);
  for (const ContainerStatus& container : pod.containers)
    since = std::max(since, ParseTime(container.status["state"]["terminated"]["finishedAt"].text()));
  if (const Field pulled = pod.LatestEvent({"Pulled"})) since = std::max(since, std::optional(TimeOfEvent(pulled)));
  const bool is_silent = pod.containers.empty();
  cause.message = is_silent ? "cannot run yet: the node has not reported on them"
                            : "cannot run yet: the node is creating the containers";
  WaitNoLongerThan(*evidence_, since, is_silent ? kTimeToWork : kTimeToStart, cause);
  if (cause.outlook == Outlook::kUnknown) {
    cause.message += ", and nothing says why that takes so long";
    cause.fix = "ask the platform team to read the kubelet's log on " + Quote(pod.node_name);
  }
  return cause;
}

std::optional<Cause> StartCauses::Of(const JobPod& pod) const {
  for (const ContainerStatus& container : pod.containers) {
    if (std::optional<Cause> cause = InContainer(pod, container)) return cause;
  }
  if (Crashes(*evidence_, pod)) return std::nullopt;
  if (!Contains({"", "Pending"}, pod.phase)) return CauseInRunningPod(*evidence_, pod);
  if (VolumesAreMounted(pod)) return Starting(pod);
  std::optional<Cause> cause = AbsentConfig(*evidence_, pod, /*in_volumes=*/true);
  if (!cause) cause = CauseInEvents(*evidence_, pod);
  if (!cause) cause = Starting(pod);
  // All that stand among these were weighed, and what is left names an object that exists by now.
  cause->explains.insert(cause->explains.end(),
                         {"FailedMount", "FailedMapVolume", "FailedAttachVolume", "FailedCreatePodSandBox",
                          "FailedPrepareDynamicResources", "NetworkNotReady"});
  return cause;
}

}  // namespace jobgate::stuck
