#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "base/text.h"
#include "base/time.h"
#include "job/totals.h"
#include "kinds/volcano/job.h"
#include "kinds/volcano/volcano.h"

namespace jobgate::volcano {
namespace {

constexpr std::string_view kEvents[] = {"PodFailed",  "PodEvicted", "PodPending", "TaskCompleted",
                                        "TaskFailed", "Unknown",    "*"};
constexpr std::string_view kActions[] = {"AbortJob",     "CompleteJob", "RestartJob", "RestartTask",
                                         "TerminateJob", "ResumeJob",   "RestartPod", "RestartPartition"};
constexpr int64_t kMaxExitCode = 255;

std::string DescribeAction(const Field& action) {
  return action ? fmt::format("{} is not an action that a policy may take", Show(action)) : "the policy has no action";
}

// What the policies of one list have claimed so far.
struct Claimed {
  std::map<std::string_view, size_t> events;  // The value is the index of the policy.
  std::set<int64_t> exit_codes;
  Field wildcard;
};

void CheckEventPolicy(const Field& policy, size_t index, Claimed& claimed, Findings& out) {
  for (const Field& event : EventsOf(policy)) {
    if (!Contains(kEvents, event.text()) && event.text() != "JobUpdated") {
      out.Error(event, fmt::format("the event {} is for Volcano's own use", Show(event)),
                fmt::format("use {}", ListOf(kEvents)));
    } else if (const size_t first = claimed.events.emplace(event.text(), index).first->second; first != index) {
      out.Error(event, fmt::format("policies[{}] already handles the event {}", first, Show(event)),
                "keep each event in one policy");
    } else if (event.text() == "*") {
      claimed.wildcard = event;
    }
  }
  if (const Field action = policy["action"]; !Contains(kActions, action.text())) {
    out.Error(action, DescribeAction(action), SuggestOneOf(action.text(), kActions));
  }
}

void CheckExitCodePolicy(const Field& code, Claimed& claimed, Findings& out) {
  const std::optional<int64_t> value = code.integer();
  if (value == 0) {
    out.Error(code, "exit code 0 is success, which no policy can react to", "use event: TaskCompleted");
  } else if (value && !claimed.exit_codes.insert(*value).second) {
    out.Error(code, fmt::format("an earlier policy already handles exit code {}", *value),
              "keep each exit code in one policy");
  }
}

void CheckPolicyList(const Field& policies, Findings& out) {
  Claimed claimed;
  size_t index = 0;
  for (const Field policy : policies.items()) {
    const bool has_events = policy["event"] || policy["events"].size() > 0;
    if (has_events && policy["exitCode"]) {
      out.Error(policy["exitCode"],
                fmt::format("the policy has both an event and exit code {}", Show(policy["exitCode"])),
                "split it into two policies");
    } else if (has_events) {
      CheckEventPolicy(policy, index, claimed, out);
    } else if (policy["exitCode"]) {
      CheckExitCodePolicy(policy["exitCode"], claimed, out);
    } else if (!out.Broken(policy)) {
      out.Error(policy, "the policy has nothing to react to", "add event, events or exitCode");
    }
    ++index;
  }
  if (claimed.wildcard && claimed.events.size() > 1) {
    out.Error(claimed.wildcard, R"("*" covers every event, so the list may name no other)",
              R"(remove the other events, or replace "*" with those that you mean)");
  }
}

void CheckPolicies(const Workload& workload, Findings& out) {
  const Job& job = JobOf(workload);
  CheckPolicyList(job.spec["policies"], out);
  for (const Task& task : job.tasks) CheckPolicyList(task.field["policies"], out);
}

void CheckDurations(const Workload& workload, Findings& out) {
  const auto check = [&](const Field& field) {
    if (!field.is_string() || ParseDuration(field.text())) return;
    out.Error(field, fmt::format("{} is not a duration", Show(field)),
              "use hours, minutes or seconds, as in 36h or 90s");
  };
  const Job& job = JobOf(workload);
  check(job.spec["runningEstimate"]);
  for (const Field policy : job.spec["policies"].items()) check(policy["timeout"]);
  for (const Task& task : job.tasks) {
    for (const Field policy : task.field["policies"].items()) check(policy["timeout"]);
  }
}

// What the pods under a list of policies have in common.
struct GovernedPods {
  explicit GovernedPods(std::span<const Task> tasks)
      : never_fail(!tasks.empty() && std::ranges::all_of(tasks, RestartsInPlace)),
        several_containers(std::ranges::any_of(tasks, HasSeveralContainers)) {}

  static bool RestartsInPlace(const Task& task) { return Contains({"Always", "OnFailure"}, task.restart_policy()); }
  static bool HasSeveralContainers(const Task& task) { return task.pod_spec()["containers"].size() > 1; }

  bool never_fail;
  bool several_containers;
};

void WarnOfIdleExitCode(const Field& policy, const GovernedPods& pods, Findings& out) {
  const Field code = policy["exitCode"];
  const int64_t value = code.integer().value_or(0);
  if (value == 0) return;
  if (const Field action = policy["action"]; !Contains(kActions, action.text())) {
    out.Warn(action, DescribeAction(action) + ", so nothing happens", SuggestOneOf(action.text(), kActions));
  } else if (value < 0 || value > kMaxExitCode) {
    out.Warn(code, fmt::format("no Linux container exits with code {}", value), "use a code from 1 to 255");
  } else if (pods.never_fail) {
    out.Warn(code,
             fmt::format("exit code {} is never seen: the container is restarted, and its pod does not fail", value),
             "set restartPolicy: Never in the template");
  } else if (pods.several_containers) {
    out.Warn(code, fmt::format("exit code {} is looked for only in the first container of a pod's status", value),
             "use event: PodFailed to react to any container");
  }
}

void WarnOfIdlePolicies(const Field& policies, std::span<const Task> tasks, Findings& out) {
  if (policies.size() == 0) return;
  const GovernedPods pods(tasks);
  for (const Field policy : policies.items()) {
    const std::vector<Field> events = EventsOf(policy);
    if (events.empty()) WarnOfIdleExitCode(policy, pods, out);
    for (const Field& event : events) {
      if (event.text() == "JobUpdated")
        out.Warn(event, "Volcano never raises JobUpdated",
                 "use an event that it raises, such as PodFailed, or remove this one");
      if (event.text() == "PodPending" && !policy["timeout"]) {
        out.Warn(event, "PodPending is ignored in a policy that has no timeout",
                 "add timeout: 10m, or as long as suits");
      }
    }
  }
}

void CheckIdlePolicies(const Workload& workload, Findings& out) {
  const Job& job = JobOf(workload);
  WarnOfIdlePolicies(job.spec["policies"], job.tasks, out);
  for (const Task& task : job.tasks) WarnOfIdlePolicies(task.field["policies"], {&task, 1}, out);
}

// Servers that run until some other task ends the job are meant to restart.
bool SomeTaskEndsTheJob(const Job& job) {
  const bool by_job = job.spec["minSuccess"] || PolicyFor(job.spec["policies"], "TaskCompleted");
  return std::ranges::any_of(job.tasks, [&](const Task& task) {
    return task.restart_policy() != "Always" && (by_job || PolicyFor(task.field["policies"], "TaskCompleted"));
  });
}

void CheckRestartAlways(const Workload& workload, Findings& out) {
  const Job& job = JobOf(workload);
  const auto restarts = [](const Task& task) { return task.pod_spec() && task.restart_policy() == "Always"; };
  if (std::ranges::none_of(job.tasks, restarts) || job.FindPlugin("ray") != nullptr || SomeTaskEndsTheJob(job)) return;
  for (const Task& task : job.tasks) {
    if (!restarts(task)) continue;
    const Field field = task.pod_spec()["restartPolicy"];
    out.Warn(field,
             fmt::format("restartPolicy {} Always, so task {} restarts when it finishes and the job never completes",
                         field ? "is" : "defaults to", Quote(task.name)),
             "set restartPolicy: Never or OnFailure");
  }
}

// Warns only of a task that holds GPUs, and once for the job, since one policy mends every task.
void CheckCrashLoop(const Workload& workload, Findings& out) {
  const Job& job = JobOf(workload);
  if (PolicyFor(job.spec["policies"], "TaskFailed")) return;
  for (const Task& task : job.tasks) {
    if (task.restart_policy() != "OnFailure" || task.pod_spec()["activeDeadlineSeconds"]) continue;
    if (PolicyFor(task.field["policies"], "TaskFailed") || !UsesGpus(workload, workload.roles[task.index])) continue;
    out.Warn(task.pod_spec()["restartPolicy"],
             "with OnFailure and no TaskFailed policy, a crashing container restarts for ever and keeps its GPUs",
             "add {event: TaskFailed, action: TerminateJob} to spec.policies, or use Never");
    return;
  }
}

constexpr Rule kPolicyRules[] = {
    {{.id = "volcano/policy",
      .why =
          "Volcano refuses a policy unless it has either events or a non-zero exit code. In one list, each event and "
          "code belongs to one policy, \"*\" stands alone, and an event needs a known action.",
      .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  policies:
    - {event: PodFailed, action: FailJob}
  tasks:
    - {name: worker, replicas: 2, template: ...})",
      .fix = "Give each policy one trigger, and an action such as RestartJob or TerminateJob."},
     {CheckPolicies}},
    {{.id = "volcano/duration",
      .why = "The CRD takes any text for timeout and runningEstimate, but Volcano can read only a Go duration.",
      .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  runningEstimate: 2d
  tasks:
    - {name: worker, replicas: 2, template: ...})",
      .fix = "Write it in hours, minutes and seconds: 48h.",
      // A stored job that does not decode fails the controller's whole list of jobs.
      .crashes_operator = true},
     {CheckDurations}},
    {{.id = "volcano/idle-policy",
      .severity = Severity::kWarning,
      .why = "Volcano accepts policies that never act: an exit code where containers restart in place, or of any "
             "container but the first; an exit code with an unknown action; PodPending with no timeout; JobUpdated.",
      .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  policies:
    - {event: PodPending, action: AbortJob}
  tasks:
    - {name: worker, replicas: 2, template: ...})",
      .fix = "Use restartPolicy: Never with exit codes, and a timeout with PodPending."},
     {CheckIdlePolicies}},
    {{.id = "volcano/restart-always",
      .severity = Severity::kWarning,
      .why =
          "Volcano leaves restartPolicy alone, so it defaults to Always. Finished containers start again, and unless "
          "another task ends the job, it never completes.",
      .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  tasks:
    - name: worker
      replicas: 1
      template:
        spec:
          containers:
            - {name: main, image: "trainer:1.0"})",
      .fix = "Set restartPolicy to Never or OnFailure."},
     {CheckRestartAlways}},
    {{.id = "volcano/crash-loop",
      .severity = Severity::kWarning,
      .why = "With OnFailure, a task's maxRetry only raises the TaskFailed event. If no policy reacts, a crashing "
             "container restarts for ever and keeps its GPUs, while the job shows Running. Tasks without GPUs are left "
             "alone.",
      .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  tasks:
    - name: worker
      replicas: 1
      template:
        spec:
          restartPolicy: OnFailure
          containers:
            - {name: main, image: "trainer:1.0", resources: {limits: {nvidia.com/gpu: 1}}})",
      .fix = "Add a TaskFailed policy or an activeDeadlineSeconds, or use restartPolicy: Never."},
     {CheckCrashLoop}},
};

}  // namespace

RuleTable PolicyRules() { return kPolicyRules; }

}  // namespace jobgate::volcano
