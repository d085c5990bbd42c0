#include "document/text.h"
#include "document/time.h"
#include "kinds/volcano/lifecycle.h"
#include "kinds/volcano/policies.h"
#include "kinds/volcano/rules.h"
#include "kinds/volcano/scale.h"
#include "validate/checks.h"

namespace jobgate::volcano {
namespace {

// Listed, so that a field that a later Volcano adds is not taken for frozen.
constexpr std::string_view kFrozenJobFields[] = {
    "maxRetry",        "minSuccess",    "networkTopology",         "plugins", "policies", "queue",
    "runningEstimate", "schedulerName", "ttlSecondsAfterFinished", "volumes"};
constexpr std::string_view kFrozenTaskFields[] = {"name",     "dependsOn",      "maxRetry", "partitionPolicy",
                                                  "policies", "topologyPolicy", "template"};

// Hides what Volcano's controller changes when it writes a job back: it adds claim names, spells durations as Go
// does, and writes an absent divisor as "0".
void Canonicalize(Json& value) {
  if (value.is_array()) {
    for (Json& item : value) Canonicalize(item);
  }
  if (!value.is_object()) return;
  if (const auto claim = value.find("volumeClaim"); claim != value.end() && !claim->is_null()) {
    value.erase("volumeClaimName");
  }
  for (auto& [key, member] : value.get_ref<Json::object_t&>()) {
    if ((key == "timeout" || key == "runningEstimate") && member.is_string()) {
      if (const auto duration = ParseDuration(member.get_ref<const std::string&>())) member = duration->count();
    } else if (key == "divisor" && member == "0") {
      member = 0;
    } else {
      Canonicalize(member);
    }
  }
}

// The spec as Volcano compares it, at its own path.
Json ComparableSpec(const Job& job) {
  Json spec = job.spec.is_object() ? job.spec.json() : Json::object();
  if (!job.spec["queue"]) spec["queue"] = kDefaultQueue;
  if (!job.spec["maxRetry"]) spec["maxRetry"] = kDefaultMaxRetry;
  // An empty list still turns a plugin on.
  for (const auto [name, arguments] : job.spec["plugins"].members()) {
    if (arguments.size() == 0) spec["plugins"][name] = true;
  }
  Canonicalize(spec);
  return {{"spec", std::move(spec)}};
}

void CheckFrozenFields(const Node& now, const Node& before, Words fields, Findings& out) {
  for (const std::string_view field : fields) {
    const std::optional<Node> changed = FindDifference(now[field], before[field]);
    if (!changed) continue;
    out.Error(*changed,
              fmt::format("{} cannot be {} once the job exists", FieldName(*changed), *changed ? "changed" : "removed"),
              "delete the job and create it again; only replicas, minAvailable and priorityClassName can be edited");
  }
}

void CheckFrozen(const Workload& workload, const Workload& before, Findings& out) {
  const Job& job = JobOf(workload);
  const Job& old_job = JobOf(before);
  if (job.spec.json() == old_job.spec.json()) return;
  const Json now_json = ComparableSpec(job);
  const Json old_json = ComparableSpec(old_job);
  const Tree now_tree(now_json);
  const Tree old_tree(old_json);
  const Node now = now_tree.root()["spec"];
  const Node old = old_tree.root()["spec"];
  CheckFrozenFields(now, old, kFrozenJobFields, out);
  if (job.tasks.size() != old_job.tasks.size()) {
    out.Error(
        job.spec["tasks"],
        fmt::format("the job has {}, and cannot go to {}", Count(std::ssize(old_job.tasks), "task"), job.tasks.size()),
        "set a task's replicas to 0, or delete the job and create it again");
    return;
  }
  for (const Task& task : job.tasks) {
    CheckFrozenFields(now["tasks"].item(task.index), old["tasks"].item(task.index), kFrozenTaskFields, out);
  }
}

// A removed pod always counts as evicted, and also as failed if it ends with a non-zero code.
bool WarnOfRemovedPods(const Task& task, int64_t removed, std::string_view event, const Node& job_policy,
                       Findings& out) {
  const Node task_policy = PolicyFor(task.node["policies"], event);
  const Node& policy = task_policy ? task_policy : job_policy;
  if (!policy || policy["action"].text() == "ResumeJob") return false;
  out.Warn(
      task.node["replicas"],
      fmt::format("removing {} {} {}, and {} answers that with {}", Count(removed, "pod"),
                  event == "PodEvicted" ? "raises" : "may raise", event, policy.path().str(), Show(policy["action"])),
      "to shrink a job undisturbed, create it without that policy");
  return true;
}

void CheckScaleDown(const Workload& workload, const Workload& before, Findings& out) {
  const Job& job = JobOf(workload);
  if (IsTerminal(JobLifecycle().ReadState(before).state)) return;
  const Node on_eviction = PolicyFor(job.spec["policies"], "PodEvicted");
  const Node on_failure = PolicyFor(job.spec["policies"], "PodFailed");
  for (const Task& task : job.tasks) {
    const Task* old_task = JobOf(before).FindTask(task.name);
    if (old_task == nullptr || task.replicas < 0 || task.replicas >= old_task->replicas) continue;
    const int64_t removed = old_task->replicas - task.replicas;
    if (!WarnOfRemovedPods(task, removed, "PodEvicted", on_eviction, out)) {
      WarnOfRemovedPods(task, removed, "PodFailed", on_failure, out);
    }
  }
}

void CheckScaleAnnotation(const Workload& workload, Findings& out) {
  const Job& job = JobOf(workload);
  const Node named = workload.root["metadata"]["annotations"][kScaleTaskAnnotation];
  if (!named || ScaledTask(workload) != nullptr || !TaskNamesAreKnown(job, out)) return;
  out.Warn(named, fmt::format("there is no task {} for kubectl scale to change", Show(named)),
           SuggestTask(job, named.text()));
}

constexpr Rule kUpdateRules[] = {
    {.id = "volcano/immutable",
     .why = "Volcano refuses an update to anything in the spec but the replicas, the minimums and priorityClassName.",
     .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  queue: research
  tasks:
    - {name: worker, replicas: 2, template: ...}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  queue: production
  tasks:
    - {name: worker, replicas: 2, template: ...})",
     .fix = "Delete the job and create it again.",
     .check_update = CheckFrozen},
    {.id = "volcano/scale-down-policy",
     .severity = Severity::kWarning,
     .why = "Pods that scaling down removes raise PodEvicted, and PodFailed if they end with a non-zero code. A policy "
            "on either event then restarts or ends the job.",
     .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  minAvailable: 2
  policies: [{event: PodEvicted, action: RestartJob}]
  tasks:
    - {name: worker, replicas: 4, minAvailable: 2, template: ...}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  minAvailable: 2
  policies: [{event: PodEvicted, action: RestartJob}]
  tasks:
    - {name: worker, replicas: 2, minAvailable: 2, template: ...})",
     .fix = "Put such policies on the tasks that are not scaled, rather than on the job.",
     .check_update = CheckScaleDown},
    {.id = "volcano/scale-task",
     .severity = Severity::kWarning,
     .why = "The annotation jobgate.dev/scale-task names the task that kubectl scale changes. If there is no such "
            "task, every scale is refused.",
     .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  annotations: {jobgate.dev/scale-task: trainers}
spec:
  tasks:
    - {name: trainer, replicas: 2, template: ...})",
     .fix = "Name one of the job's tasks.",
     .check = CheckScaleAnnotation},
};

}  // namespace

RuleTable UpdateRules() { return kUpdateRules; }

}  // namespace jobgate::volcano
