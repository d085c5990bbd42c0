#include <algorithm>

#include "kube/names.h"
#include "validate/pod/feature_gates.h"
#include "validate/pod/fields.h"
#include "validate/pod/topics.h"

namespace jobgate::pod {
namespace {

constexpr std::string_view kTerminationMessagePolicies[] = {"File", "FallbackToLogsOnError"};
constexpr std::string_view kResizableResources[] = {"cpu", "memory"};
constexpr std::string_view kResizeRestartPolicies[] = {"NotRequired", "RestartContainer"};
// Only a long-running container may have these keys.
constexpr std::string_view kLongRunningFields[] = {"lifecycle", "livenessProbe", "readinessProbe", "startupProbe"};

void CheckContainerLists(const Role& role, Findings& out) {
  const Field containers = role.spec["containers"];
  if (containers.size() == 0) out.Error(containers, "the pod has no containers", "add one, with a name and an image");
  for (const Field& list : {role.spec["initContainers"], containers}) {
    for (const Field item : list.items()) {
      if (!item) out.Error(item, "this container is empty", "give it a name and an image, or remove it");
    }
  }
}

void CheckContainerNames(const Role& role, Findings& out) {
  CheckContainerLists(role, out);
  NameSet names;
  for (const Container& container : role.containers) {
    const Field name = container.field["name"];
    if (!CheckName(name, NameFormat::kDnsLabel, "the container name", out)) continue;
    if (std::ranges::count(role.added.init_containers, container.name) > 0) {
      out.Error(name, fmt::format("the operator adds a container named {} itself", Quote(container.name)),
                "choose another name");
    } else {
      CheckUnique(name, names, "the container name", out);
    }
  }
}

bool IsPadded(std::string_view text) {
  // The last is a no-break space, which comes with text copied from a web page.
  constexpr std::string_view kSpaces[] = {" ", "\t", "\n", "\v", "\f", "\r", "\xC2\xA0"};
  return std::ranges::any_of(kSpaces, [&](auto space) { return text.starts_with(space) || text.ends_with(space); });
}

void CheckImage(const Role& role, const Container& container, Findings& out) {
  const Field image = container.field["image"];
  if (IsPadded(image.text())) {
    out.Error(image, fmt::format("the image {} starts or ends with white space", Show(image)),
              "remove the white space");
  } else if (image.text().empty() && (role.added.image_for.empty() || role.added.image_for != container.name)) {
    out.Error(image, "the container has no image", "set image, as in registry.example.com/team/train:1.0");
  }
  CheckOneOf(container.field["imagePullPolicy"], kPullPolicies, out);
}

void WarnOfUnpullableImage(const Role& /*role*/, const Container& container, Findings& out) {
  const Field image = container.field["image"];
  if (image.text().empty() || ParseImage(image.text()) || IsPadded(image.text())) return;
  out.Warn(image, fmt::format("{} is not an image reference, so no node can pull it", Show(image)),
           image.text().find("://") != std::string_view::npos
               ? "remove the scheme, as in registry.example.com/team/image:tag"
               : "write it as registry.example.com/team/image:tag, with the name in lower case");
}

void CheckResizePolicies(const Role& role, const Field& policies, Findings& out) {
  const bool never_restarts = !role.added.sets_restart_policy && role.spec["restartPolicy"].text() == "Never";
  NameSet resources;
  for (const Field policy : policies.items()) {
    const Field resource = policy["resourceName"];
    const Field restart = policy["restartPolicy"];
    if (RequireOneOf(resource, kResizableResources, out)) CheckUnique(resource, resources, "the resource", out);
    if (RequireOneOf(restart, kResizeRestartPolicies, out) && never_restarts && restart.text() != "NotRequired") {
      out.Error(restart, "a resize cannot restart a container in a pod whose restartPolicy is Never",
                "use NotRequired");
    }
  }
}

void CheckContainerPolicies(const Role& role, const Container& container, Findings& out) {
  CheckOneOf(container.field["terminationMessagePolicy"], kTerminationMessagePolicies, out);
  if (const Field policies = container.field["resizePolicy"]) CheckResizePolicies(role, policies, out);
}

std::vector<std::string_view> LongRunningFieldsOf(const Container& container) {
  std::vector<std::string_view> found;
  for (const std::string_view key : kLongRunningFields) {
    const Field field = container.field[key];
    // A stopSignal is dropped while its feature gate is off, and takes an otherwise empty lifecycle with it.
    if (field && !(field.size() == 1 && field["stopSignal"])) found.push_back(key);
  }
  return found;
}

void CheckInitContainer(const Role& /*role*/, const Container& container, Findings& out) {
  if (!container.init || container.is_sidecar()) return;
  const std::vector<std::string_view> fields = LongRunningFieldsOf(container);
  if (fields.empty()) return;
  const Field policy = container.field["restartPolicy"];
  out.Error(policy ? policy : container.field[fields.front()],
            fmt::format("an init container can have {} only if it is a sidecar", ListOf(fields, "and")),
            fmt::format("give it restartPolicy: Always, or remove {}", ListOf(fields, "and")));
}

void WarnOfContainerRestartPolicy(const Workload& job, const Container& container, Findings& out) {
  const Field policy = container.field["restartPolicy"];
  if (!policy || container.is_sidecar() || (container.init && !LongRunningFieldsOf(container).empty())) return;
  if (IsFilled(container.field["restartPolicyRules"])) return;  // pod/feature-gate reports those.
  if (kContainerRestartRules.IsOnFor(job)) return;
  out.Warn(policy,
           fmt::format("Kubernetes 1.{} ignores restartPolicy {} on this container", KubernetesMinor(*job.context),
                       Show(policy)),
           container.init ? "write Always for a sidecar, or remove it"
                          : "set the restart policy of the pod or role instead");
}

void WarnOfContainerRestartPolicies(const Workload& job, Findings& out) {
  for (const Role& role : job.roles) {
    for (const Container& container : role.containers) WarnOfContainerRestartPolicy(job, container, out);
  }
}

constexpr Rule kContainerRules[] = {
    {{.id = "pod/containers",
      .why = "A pod needs a container, and each container a name of its own that is a DNS label.",
      .example = "containers: [{name: Trainer_1, image: busybox}]\n",
      .fix = "Name each container with up to 63 lower-case letters, digits and '-'."},
     {EachPod<CheckContainerNames>}},
    {{.id = "pod/image",
      .why = "The API server refuses a container with no image, with white space around it, or with an unknown pull "
             "policy.",
      .example = "containers: [{name: main}]\n",
      .fix = "Set image, and leave imagePullPolicy out or use Always, IfNotPresent or Never."},
     {EachContainer<CheckImage>}},
    {{.id = "pod/image-reference",
      .severity = Severity::kWarning,
      .why =
          "The API server takes any text as an image. If it is no image reference, the pod waits in InvalidImageName.",
      .example = "containers: [{name: main, image: \"https://registry.example.com/Train\"}]\n",
      .fix = "Write [registry/]name[:tag][@digest], with the name in lower case."},
     {EachContainer<WarnOfUnpullableImage>}},
    {{.id = "pod/container-policies",
      .why = "The API server refuses an unknown terminationMessagePolicy, and a resizePolicy that it cannot follow.",
      .example = "containers: [{name: main, image: busybox, terminationMessagePolicy: Logs}]\n",
      .fix = "Use one of the values that the finding lists."},
     {EachContainer<CheckContainerPolicies>}},
    {{.id = "pod/sidecar",
      .why = "An init container runs to its end, so it can have no probes or hooks unless it is a sidecar.",
      .example = R"(initContainers:
  - {name: proxy, image: envoy, readinessProbe: {tcpSocket: {port: 9901}}}
containers: [{name: main, image: busybox}]
)",
      .fix = "Give the init container restartPolicy: Always, or remove its probes and lifecycle."},
     {EachContainer<CheckInitContainer>}},
    {{.id = "pod/container-restart-policy",
      .severity = Severity::kWarning,
      .why = "Before Kubernetes 1.35, unless the ContainerRestartRules feature gate is on, a container's restartPolicy "
             "is dropped without a word. The one exception is Always on an init container, which makes a sidecar.",
      .example = "containers: [{name: main, image: busybox, restartPolicy: Never}]\n",
      .fix = "Set the restart policy of the pod or role."},
     {WarnOfContainerRestartPolicies}},
};

}  // namespace

RuleTable ContainerRules() { return kContainerRules; }

}  // namespace jobgate::pod
