#include "validate/pod/fields.h"
#include "validate/pod/topics.h"

namespace jobgate::pod {
namespace {

constexpr std::string_view kPreemptionPolicies[] = {"PreemptLowerPriority", "Never"};

void CheckSpecField(const Role& role, std::string_view key, const Field& value, Findings& out) {
  if (key == "restartPolicy") {
    if (!role.added.sets_restart_policy) CheckOneOf(value, kRestartPolicies, out);
  } else if (key == "activeDeadlineSeconds") {
    CheckBetween(value, 1, kMaxInt32, out);
  } else if (key == "hostname" || key == "subdomain") {
    if (!role.added.sets_hostname) {
      CheckNameIfFilled(value, NameFormat::kDnsLabel, key == "hostname" ? "the host name" : "the subdomain", out);
    }
  } else if (key == "serviceAccountName" || (key == "serviceAccount" && !IsFilled(role.spec["serviceAccountName"]))) {
    CheckNameIfFilled(value, NameFormat::kDnsSubdomain, "the service account name", out);
  } else if (key == "priorityClassName") {
    CheckNameIfFilled(value, NameFormat::kDnsSubdomain, "the priority class name", out);
  } else if (key == "runtimeClassName") {
    CheckName(value, NameFormat::kDnsSubdomain, "the runtime class name", out);
  } else if (key == "preemptionPolicy") {
    RequireOneOf(value, kPreemptionPolicies, out);
  } else if (key == "readinessGates") {
    for (const Field gate : value.items()) {
      CheckName(gate["conditionType"], NameFormat::kQualifiedName, "the condition type", out);
    }
  } else if (key == "ephemeralContainers" && value.size() > 0 && !role.pod["metadata"]["uid"]) {
    out.Error(value, "a new pod cannot have ephemeral containers",
              "remove them; `kubectl debug` adds one to a running pod");
  } else if (key == "overhead" && value.size() > 0 && !role.spec["runtimeClassName"]) {
    out.Error(value, "overhead is set, but only a runtime class can give a pod one",
              "set runtimeClassName, or add these amounts to a container's requests instead");
  }
}

void CheckSpecFields(const Role& role, Findings& out) {
  for (const auto [key, value] : role.spec.members()) CheckSpecField(role, key, value, out);
}

void WarnOfPriorityWithoutClass(const Role& role, Findings& out) {
  for (const auto [key, value] : role.spec.members()) {
    const bool not_default = (key == "priority" && value.integer().value_or(0) != 0) ||
                             (key == "preemptionPolicy" && value.text() == "Never");
    if (!not_default || IsFilled(role.spec["priorityClassName"])) continue;
    out.Warn(value,
             fmt::format("{} is {}, and the pod is refused unless its priority class says the same", key, Show(value)),
             fmt::format("remove {}, and set priorityClassName", key));
  }
}

constexpr Rule kSpecRules[] = {
    {{.id = "pod/spec",
      .why =
          "The API server refuses a pod with a wrong restart policy, deadline, host name, readiness gate, or name of "
          "a service account or class, and one with fields that only it may set.",
      .example = R"(activeDeadlineSeconds: 0
containers: [{name: main, image: busybox}]
)",
      .fix = "Correct the value, or remove the field to get the default."},
     {EachPod<CheckSpecFields>}},
    {{.id = "pod/priority-without-class",
      .severity = Severity::kWarning,
      .why = "A pod takes priority and preemptionPolicy from its PriorityClass, and is refused if it states others.",
      .example = R"(priority: 1000
containers: [{name: main, image: busybox}]
)",
      .fix = "Set priorityClassName instead."},
     {EachPod<WarnOfPriorityWithoutClass>}},
};

}  // namespace

RuleTable SpecRules() { return kSpecRules; }

}  // namespace jobgate::pod
