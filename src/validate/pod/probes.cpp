#include <algorithm>

#include "validate/pod/fields.h"
#include "validate/pod/topics.h"

namespace jobgate::pod {
namespace {

constexpr int64_t kDefaultGraceSeconds = 30;
constexpr std::string_view kProbes[] = {"livenessProbe", "readinessProbe", "startupProbe"};
constexpr std::string_view kProbeActions[] = {"exec", "httpGet", "tcpSocket", "grpc"};
constexpr std::string_view kProbeNumbers[] = {"initialDelaySeconds", "timeoutSeconds",
                                              "periodSeconds",       "successThreshold",
                                              "failureThreshold",    "terminationGracePeriodSeconds"};
constexpr std::string_view kHookActions[] = {"exec", "httpGet", "tcpSocket", "sleep"};
constexpr std::string_view kHttpSchemes[] = {"HTTP", "HTTPS"};

void CheckHttpGet(const Field& request, Findings& out) {
  CheckOneOf(request["scheme"], kHttpSchemes, out);
  for (const Field header : request["httpHeaders"].items()) {
    const Field name = header["name"];
    if (Require(name, out) &&
        !std::ranges::all_of(name.text(), [](char c) { return IsAsciiAlphanumeric(c) || c == '-'; })) {
      out.Error(name, fmt::format("{} is not a header name", Show(name)), "use letters, digits and \"-\"");
    }
  }
}

void CheckSleep(const Role& role, const Field& seconds, Findings& out) {
  const Field grace_field = role.spec["terminationGracePeriodSeconds"];
  const int64_t written = grace_field.integer().value_or(kDefaultGraceSeconds);
  const int64_t grace = written < 0 ? 1 : written;  // As the API server stores it.
  if (!CheckAtLeast(seconds, 0, out) || seconds.integer().value_or(0) <= grace || out.Broken(grace_field)) return;
  out.Error(seconds,
            fmt::format("the hook sleeps for {} s, longer than the pod's grace period of {} s", Show(seconds), grace),
            "shorten it, or raise terminationGracePeriodSeconds");
}

void CheckAction(const Role& role, const Field& handler, Words actions, Words options, Findings& out) {
  const std::string_view type = ChooseOne(handler, actions, options, out);
  if (type.empty()) return;
  const Field action = handler[type];
  if (type == "exec") {
    Require(action["command"], out);
  } else if (type == "sleep") {
    CheckSleep(role, action["seconds"], out);
  } else {
    CheckPortNumberOrName(action["port"], out);
    if (type == "httpGet") CheckHttpGet(action, out);
  }
}

void CheckProbe(const Role& role, std::string_view type, const Field& probe, Findings& out) {
  CheckAction(role, probe, kProbeActions, kProbeNumbers, out);
  const bool readiness = type == "readinessProbe";
  for (const auto [key, value] : probe.members()) {
    if (key == "terminationGracePeriodSeconds" && readiness) {
      out.Error(value, "a readinessProbe stops no container, so it cannot have a grace period", "remove it");
    } else if (key == "successThreshold" && !readiness && value.integer() > 1) {
      out.Error(value, fmt::format("successThreshold is {}, and a {} allows only 1", Show(value), type), "remove it");
    } else if (Contains(kProbeNumbers, key)) {
      CheckAtLeast(value, key == "terminationGracePeriodSeconds" ? 1 : 0, out);
    }
  }
}

// A plain init container may have neither probes nor hooks, which pod/sidecar reports.
bool IsLongRunning(const Container& container) { return !container.init || container.is_sidecar(); }

void CheckProbes(const Role& role, const Container& container, Findings& out) {
  if (!IsLongRunning(container)) return;
  for (const std::string_view type : kProbes) {
    if (const Field probe = container.field[type]) CheckProbe(role, type, probe, out);
  }
}

void CheckLifecycle(const Role& role, const Container& container, Findings& out) {
  if (!IsLongRunning(container)) return;
  for (const auto [key, hook] : container.field["lifecycle"].members()) {
    if (key == "postStart" || key == "preStop") CheckAction(role, hook, kHookActions, {}, out);
  }
}

constexpr Rule kProbeRules[] = {
    {{.id = "pod/probes",
      .why = "A probe needs exactly one action with a valid port or command, and no negative numbers. Only a readiness "
             "probe can wait for several successes.",
      .example = R"(containers:
  - {name: main, image: busybox, livenessProbe: {httpGet: {port: "8080"}}}
)",
      .fix = "Keep one action, and write a port number without quotes."},
     {EachContainer<CheckProbes>}},
    {{.id = "pod/lifecycle",
      .why = "A postStart or preStop hook needs exactly one action, and cannot sleep past the pod's grace period.",
      .example = R"(containers:
  - {name: main, image: busybox, lifecycle: {preStop: {sleep: {seconds: 120}}}}
)",
      .fix = "Keep one action, and raise terminationGracePeriodSeconds to cover a sleep."},
     {EachContainer<CheckLifecycle>}},
};

}  // namespace

RuleTable ProbeRules() { return kProbeRules; }

}  // namespace jobgate::pod
