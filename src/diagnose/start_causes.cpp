#include <algorithm>
#include <utility>

#include "base/text.h"
#include "diagnose/evidence/evidence.h"
#include "kube/store/cluster_types.h"

namespace jobgate::stuck {
namespace {

using ContainerStatus = JobPod::ContainerStatus;

// Secrets and ConfigMaps are named, and missed, in the same ways.
struct ConfigKind {
  const char* rule;
  std::string_view kind;
  std::string_view resource;
  std::string_view in_messages;
  std::string_view in_env;
  std::string_view in_env_from;
  std::string_view in_volume;
  std::string_view volume_name_key;
};

constexpr ConfigKind kConfigKinds[] = {
    {kMissingSecret, "Secret", kSecrets, "secret", "secretKeyRef", "secretRef", "secret", "secretName"},
    {kMissingConfigMap, "ConfigMap", kConfigMaps, "configmap", "configMapKeyRef", "configMapRef", "configMap", "name"},
};

struct ConfigUse {
  Field name;
  std::string place;  // In a few words: "envFrom[0]".
  bool in_volume = false;
};

// Those that are not optional.
std::vector<ConfigUse> UsesOf(const ConfigKind& config, const JobPod& pod) {
  std::vector<ConfigUse> uses;
  if (pod.role == nullptr) return uses;
  const auto add = [&](const Field& source, std::string_view key, std::string_view list, size_t index) {
    if (!source[key] || source["optional"].is_true()) return;
    uses.push_back({source[key], fmt::format("{}[{}]", list, index), list == "volumes"});
  };
  for (const Container& container : pod.role->containers) {
    for (size_t i = 0; i < container.field["envFrom"].size(); ++i) {
      add(container.field["envFrom"].item(i)[config.in_env_from], "name", "envFrom", i);
    }
    for (size_t i = 0; i < container.field["env"].size(); ++i) {
      add(container.field["env"].item(i)["valueFrom"][config.in_env], "name", "env", i);
    }
  }
  for (size_t i = 0; i < pod.role->spec["volumes"].size(); ++i) {
    const Field volume = pod.role->spec["volumes"].item(i);
    add(volume[config.in_volume], config.volume_name_key, "volumes", i);
    for (const Field source : volume["projected"]["sources"].items())
      add(source[config.in_volume], "name", "volumes", i);
  }
  return uses;
}

// With a `key`, the object exists and lacks that.
Cause MissingConfig(const Evidence& evidence, const JobPod& pod, const ConfigKind& config, std::string_view name,
                    std::string_view key = {}) {
  Cause cause{.rule = config.rule,
              .subject = fmt::format("{} {}", name, key),
              .message = fmt::format("cannot start: the {} {} {}", config.kind, Quote(name),
                                     key.empty() ? "does not exist" : "has no key " + Quote(key)),
              .fix = key.empty()
                         ? fmt::format("create the {} in {}", config.kind, Printable(evidence.job.namespace_name))
                         : fmt::format("add that key to the {}", config.kind),
              .blame = Blame::kJob};
  for (const ConfigUse& use : UsesOf(config, pod)) {
    if (use.name.text() != name || (!key.empty() && use.place.starts_with("envFrom"))) continue;
    cause.fix += ", or correct " + use.place;
    cause.field = PathInManifest(use.name);
    break;
  }
  return cause;
}

Field VolumeNamedIn(const JobPod& pod, std::string_view message) {
  const Field volume =
      pod.role == nullptr ? Field() : pod.role->spec["volumes"].find("name", TextAfter(message, "volume \"", "\""));
  return volume ? volume : Field();
}

std::optional<Cause> ConfigNamedIn(const Evidence& evidence, const JobPod& pod, std::string_view message) {
  for (const ConfigKind& config : kConfigKinds) {
    const std::string_view name = TextAfter(message, fmt::format("{} \"", config.in_messages), "\"");
    if (!name.empty() && Mentions(message, "not found")) return MissingConfig(evidence, pod, config, name);
    // couldn't find key KEY in Secret NAMESPACE/NAME
    if (const std::string_view owner = TextAfter(message, fmt::format(" in {} ", config.kind), " "); !owner.empty()) {
      return MissingConfig(evidence, pod, config, owner.substr(owner.find('/') + 1),
                           TextAfter(message, "find key ", " "));
    }
    const Field mounted = VolumeNamedIn(pod, message)[config.in_volume][config.volume_name_key];
    if (mounted && Mentions(message, "references non-existent")) {
      return MissingConfig(evidence, pod, config, mounted.text(), TextAfter(message, " key: ", " "));
    }
  }
  return std::nullopt;
}

// The kubelet's status often says only that it is backing off. An event, or a sibling's status, has the error.
std::string_view PullError(const Evidence& evidence, std::string_view image) {
  for (const JobPod& pod : evidence.pods) {
    for (const ContainerStatus& container : pod.containers) {
      const std::string_view reason = container.waiting()["reason"].text();
      const std::string_view message = container.waiting()["message"].text();
      if (!Mentions(reason, "Image") || container.spec["image"].text() != image) continue;
      if (Says(message, Sign::kPullErrorFollows)) return SaidAfter(message, Sign::kPullErrorFollows, "\n");
      if (reason != "ImagePullBackOff" && !message.empty()) return message;
    }
    const std::string opening = fmt::format("Failed to pull image \"{}\": ", image);
    std::string_view latest;
    for (const Field& event : pod.events) {
      if (event["message"].text().starts_with(opening)) latest = event["message"].text().substr(opening.size());
    }
    if (!latest.empty()) return latest;
  }
  return {};
}

// The image's own name is in the error, and may hold any of the words that are looked for.
std::string WithoutQuotedText(std::string_view text) {
  std::string rest;
  bool quoted = false;
  for (const std::string_view part : Split(text, '"')) {
    if (!std::exchange(quoted, !quoted)) rest += Lower(part);
  }
  return rest;
}

Cause ImageCause(const Evidence& evidence, const JobPod& pod, const ContainerStatus& container) {
  const std::string_view image = (container.spec["image"] ? container.spec : container.status)["image"].text();
  const std::string_view reason = container.waiting()["reason"].text();
  auto [known, is_new] = evidence.pull_errors.try_emplace(image);
  if (is_new) known->second = PullError(evidence, image);
  const std::string_view error = known->second;
  const std::string words = WithoutQuotedText(error);
  const Field written = pod.WrittenContainer(container.name);
  Cause cause{
      .rule = kImage,
      .subject = std::string(image),
      .message = fmt::format("cannot pull the image {}: {}", Quote(image), Relay(error.empty() ? reason : error)),
      .fix = "correct the image's name or tag, or push the image",
      // An image that the operator adds is in every job.
      .blame = written || pod.role == nullptr ? Blame::kJob : Blame::kUnclear,
      .field = written ? PathInManifest(written["image"]) : ""};
  if (reason == "InvalidImageName") {
    cause.outlook = Outlook::kFinal;
    cause.fix = "correct the image's name";
  } else if (reason == "ErrImageNeverPull") {
    cause.fix = "load the image onto the nodes, or change imagePullPolicy";
  } else if (reason == "RegistryUnavailable" ||
             MentionsAny(words,
                         {"timeout", "timed out", "deadline exceeded", "connection re", "unreachable", "no route",
                          "toomanyrequests", "too many requests", "qps exceeded", "service unavailable", "bad gateway",
                          "internal server error", ": eof", "unexpected eof", "misbehaving"})) {
    cause.rule = kRegistry;
    cause.fix = "wait, since the node keeps trying; if it lasts, ask the platform team about the registry";
    cause.outlook = Outlook::kWaiting;
    cause.blame = Blame::kUnclear;
  } else if (MentionsAny(words, {"no such host", "x509", "dial tcp"})) {
    cause.rule = kRegistry;
    cause.fix = "check the registry's name in the image, and that the nodes can reach and trust it";
    cause.blame = Blame::kUnclear;
  } else if (MentionsAny(words, {"unauthorized", "denied", "forbidden", "authoriz", "no basic auth"})) {
    cause.fix = "check the image's name, and give the pods an imagePullSecret that may read it";
  } else if (!MentionsAny(words,
                          {"not found", "notfound", "manifest unknown", "name unknown", "no match for platform"})) {
    cause.fix = "check the image's name and tag, and that the nodes may pull it";
    cause.blame = Blame::kUnclear;
  }
  return cause;
}

std::optional<Cause> CauseInContainer(const Evidence& evidence, const JobPod& pod, const ContainerStatus& container) {
  const std::string_view reason = container.waiting()["reason"].text();
  const std::string_view message = container.waiting()["message"].text();
  if (Mentions(reason, "Image") || reason == "RegistryUnavailable") return ImageCause(evidence, pod, container);
  if (!Contains({"CreateContainerConfigError", "CreateContainerError", "RunContainerError"}, reason))
    return std::nullopt;
  if (std::optional<Cause> missing = ConfigNamedIn(evidence, pod, message)) return missing;
  const bool passing = MentionsAny(message, {"timed out", "deadline exceeded", "failed to sync"});
  return Cause{.rule = kContainerConfig,
               .subject = std::string(container.name),
               .message = fmt::format("cannot create the container {}: {}", Quote(container.name),
                                      Relay(message.empty() ? reason : message)),
               .fix = passing ? "wait, since the node keeps trying" : "correct what the message names",
               .outlook = passing ? Outlook::kWaiting : Outlook::kNeedsAction,
               // The other two come from the node's runtime.
               .blame = reason == "CreateContainerConfigError" && !passing ? Blame::kJob : Blame::kUnclear,
               .field = PathInManifest(pod.WrittenContainer(container.name))};
}

Cause AttachCause(const Evidence& evidence, const JobPod& pod, std::string_view message) {
  Cause cause{.rule = kAttach,
              .message = "cannot attach a volume: " + Relay(message),
              .fix = "ask the platform team about the volume and its driver"};
  if (!Mentions(message, "Multi-Attach")) return cause;
  cause.subject = "Multi-Attach";
  cause.fix = "use a ReadWriteMany claim, give each pod a claim of its own, or end the pod that has the volume";
  const std::vector<std::string_view> users = Split(TextAfter(message, "pod(s) ", "\n"), ',');
  const auto is_sibling = [&](std::string_view user) {
    return std::ranges::any_of(evidence.pods,
                               [&](const JobPod& other) { return other.name == Trim(user) && other.is_live(); });
  };
  if (is_sibling(users.front())) {
    cause.outlook = Outlook::kFinal;
    cause.blame = Blame::kJob;
  }
  for (const Field volume : (pod.role == nullptr ? Field() : pod.role->spec["volumes"]).items()) {
    if (cause.field.empty() && volume["persistentVolumeClaim"]) cause.field = PathInManifest(volume);
  }
  return cause;
}

bool VolumesAreMounted(const JobPod& pod) {
  return pod.condition("PodReadyToStartContainers")["status"].text() == "True" ||
         pod.LatestEvent({"Pulling", "Pulled", "Created", "Started"}) ||
         std::ranges::any_of(pod.containers, [](const ContainerStatus& container) {
           return container.status["state"]["running"] || container.status["state"]["terminated"];
         });
}

// A mount that still fails is tried, and told of, every two minutes. What exists by now is no cause.
bool NowExists(const Evidence& evidence, std::string_view message) {
  return std::ranges::any_of(kConfigKinds, [&](const ConfigKind& config) {
    const std::string_view name = TextAfter(message, fmt::format("{} \"", config.in_messages), "\"");
    return !name.empty() && evidence.job.context->Find({config.resource, evidence.job.namespace_name, name}).object;
  });
}

// While a pod's containers are being created, only events say what is wrong.
std::optional<Cause> CauseInEvents(const Evidence& evidence, const JobPod& pod) {
  const Field mounted = pod.LatestEvent({"FailedCreatePodSandBox"});  // The sandbox comes after the volumes.
  Field failed_mount;
  std::optional<Cause> missing;
  for (const Field& event : pod.events) {
    const std::string_view message = event["message"].text();
    if (event["reason"].text() != "FailedMount" || NowExists(evidence, message)) continue;
    if (auto named = ConfigNamedIn(evidence, pod, message)) missing = std::move(named);
    if (!failed_mount || !Mentions(message, "Unable to attach or mount")) failed_mount = event;
  }
  if (mounted) {
    return Cause{.rule = kSandbox,
                 .message = "cannot start: the node cannot set up the pod: " + Relay(mounted["message"].text()),
                 .fix = "ask the platform team about the node's network plugin and container runtime",
                 .outlook = evidence.OutlookAfter(pod.created, kTimeToWork)};
  }
  if (missing) return missing;
  const Field attach = pod.LatestEvent({"FailedAttachVolume", "SuccessfulAttachVolume"});
  if (attach["reason"].text() == "FailedAttachVolume") return AttachCause(evidence, pod, attach["message"].text());
  if (!failed_mount) return std::nullopt;
  const std::string_view message = failed_mount["message"].text();
  return Cause{.rule = kMount,
               .subject = std::string(TextAfter(message, "volume \"", "\"")),
               .message = "cannot mount a volume: " + Relay(message),
               .fix = "correct the volume, or ask the platform team about its server or driver",
               .outlook = MentionsAny(message, {"timed out waiting", "failed to sync"})
                              ? evidence.OutlookAfter(pod.created, kTimeToWork)
                              : Outlook::kNeedsAction,
               .field = PathInManifest(VolumeNamedIn(pod, message))};
}

// For when the events have expired, or may not be read.
std::optional<Cause> AbsentMountedConfig(const Evidence& evidence, const JobPod& pod) {
  for (const ConfigKind& config : kConfigKinds) {
    for (const ConfigUse& use : UsesOf(config, pod)) {
      if (use.in_volume &&
          evidence.job.context->Find({config.resource, evidence.job.namespace_name, use.name.text()}).absent) {
        return MissingConfig(evidence, pod, config, use.name.text());
      }
    }
  }
  return std::nullopt;
}

Cause StartingPod(const JobPod& pod) {
  Cause cause{.rule = kStarting,
              .message = "cannot run yet: the node is creating the containers, which includes pulling their images",
              .fix = "wait; a large image takes minutes",
              .outlook = Outlook::kWaiting};
  for (const ContainerStatus& container : pod.containers) {
    if (!container.init || container.is_sidecar()) continue;
    const bool has_run = container.status["state"]["running"] || container.status["restartCount"].integer() > 0 ||
                         container.status["state"]["terminated"];
    if (!has_run || container.status["state"]["terminated"]["exitCode"].integer() == 0) continue;
    cause.subject = container.name;
    cause.log = LogSource{std::string(pod.name), std::string(container.name)};
    if (WaitsForPeer(pod, container)) {
      cause.rule = kWaitsForPeer;
      cause.message = fmt::format("cannot start yet: the init container {} waits for another pod of the job",
                                  Quote(container.name));
      cause.fix = "see the cause of the other pods; if they run, check the cluster's DNS and network policies";
    } else {
      cause.message = fmt::format("cannot start yet: the init container {} has not finished", Quote(container.name));
      cause.fix = "wait, or read its log; it may wait for another pod of the job";
      cause.field = PathInManifest(pod.WrittenContainer(container.name));
    }
    break;
  }
  return cause;
}

std::optional<Cause> CauseInRunningPod(const JobPod& pod) {
  const Field ready = pod.condition("Ready");
  if (pod.phase != "Unknown" && ready["status"].text() != "False") return std::nullopt;
  // Its work is done, and the pod is about to end.
  const auto has_finished = [](const ContainerStatus& container) {
    return !container.init && container.status["state"]["terminated"]["exitCode"].integer() == 0;
  };
  if (std::ranges::any_of(pod.containers, has_finished)) return std::nullopt;
  const Field event = pod.LatestEvent({"Unhealthy", "NodeNotReady"});
  const bool lost = pod.phase == "Unknown" || event["reason"].text() == "NodeNotReady";
  return Cause{.rule = kNotReady,
               .subject = lost ? "node" : "probe",
               .message = fmt::format("started, but did not stay or become ready{}{}", event ? ": " : "",
                                      Relay(event["message"].text())),
               .fix = lost ? "ask the platform team about the node " + Quote(pod.node_name)
                           : "wait, or check the pods' readiness probes and logs",
               .outlook = Outlook::kWaiting};
}

}  // namespace

bool WaitsForPeer(const JobPod& pod, const JobPod::ContainerStatus& container) {
  if (!container.init || pod.role == nullptr) return false;
  // An operator's settings may leave one out, as KubeRay's can, and then the role does not list it.
  return std::ranges::count(pod.role->added.init_containers, container.name) > 0 ||
         (container.name.starts_with("wait-") && !pod.WrittenContainer(container.name));
}

std::optional<Cause> StartCause(const Evidence& evidence, const JobPod& pod) {
  for (const ContainerStatus& container : pod.containers) {
    if (std::optional<Cause> cause = CauseInContainer(evidence, pod, container)) return cause;
  }
  if (Crashes(evidence, pod)) return std::nullopt;
  if (!Contains({"", "Pending"}, pod.phase)) return CauseInRunningPod(pod);
  if (!VolumesAreMounted(pod)) {
    if (std::optional<Cause> cause = CauseInEvents(evidence, pod)) return cause;
    if (std::optional<Cause> cause = AbsentMountedConfig(evidence, pod)) return cause;
  }
  return StartingPod(pod);
}

}  // namespace jobgate::stuck
