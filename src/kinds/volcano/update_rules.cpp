#include "base/text.h"
#include "base/time.h"
#include "kinds/volcano/job.h"
#include "kinds/volcano/volcano.h"
#include "validate/checks.h"

namespace jobgate::volcano {
namespace {

// The frozen fields are listed, so that a field that a later Volcano adds is not taken for frozen.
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

// Returns the spec as Volcano compares it. It stays under "spec", so that findings have the right paths.
Json ComparableSpec(const Job& job) {
  Json spec = job.spec.is_object() ? job.spec.ToJson() : Json::object();
  if (!job.spec["queue"]) spec["queue"] = kDefaultQueue;
  if (!job.spec["maxRetry"]) spec["maxRetry"] = kDefaultMaxRetry;
  // An empty list still turns a plugin on.
  for (const auto [name, arguments] : job.spec["plugins"].members()) {
    if (arguments.size() == 0) spec["plugins"][name] = true;
  }
  Canonicalize(spec);
  return {{"spec", std::move(spec)}};
}

void CheckFrozenFields(const Field& now, const Field& before, Words fields, Findings& out) {
  for (const std::string_view field : fields) {
    const std::optional<Field> changed = FindDifference(now[field], before[field]);
    if (!changed) continue;
    out.Error(*changed,
              fmt::format("{} cannot be {} once the job exists", FieldName(*changed), *changed ? "changed" : "removed"),
              "delete the job and create it again; only replicas, minAvailable and priorityClassName can be edited");
  }
}

void CheckFrozen(const Workload& workload, const Workload& before, Findings& out) {
  const Job& job = JobOf(workload);
  const Job& old_job = JobOf(before);
  if (job.spec == old_job.spec) return;
  const Json now_json = ComparableSpec(job);
  const Json old_json = ComparableSpec(old_job);
  const Tree now_tree(now_json);
  const Tree old_tree(old_json);
  const Field now = now_tree.root()["spec"];
  const Field old = old_tree.root()["spec"];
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

constexpr Rule kUpdateRules[] = {
    {{.id = "volcano/immutable",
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
      .fix = "Delete the job and create it again."},
     {.on_update = CheckFrozen}},
};

}  // namespace

RuleTable UpdateRules() { return kUpdateRules; }

}  // namespace jobgate::volcano
