// What may change in a stored JobSet.
#include <algorithm>

#include "job/kind/conditions.h"
#include "kinds/batch/batch.h"
#include "kinds/jobset/jobset.h"
#include "validate/checks.h"

namespace jobgate {
namespace {

// To a CRD, a list keyed by name is the same in any order.
Json WithNamedListsSorted(Json value) {
  if (!value.is_structured()) return value;
  for (Json& child : value) child = WithNamedListsSorted(std::move(child));
  if (value.is_array() && std::ranges::all_of(value, [](const Json& item) { return item.contains("name"); })) {
    std::stable_sort(value.begin(), value.end(),
                     [](const Json& left, const Json& right) { return left["name"] < right["name"]; });
  }
  return value;
}

// An absent field counts as `fallback`, which a mutator or the CRD fills in.
bool CheckUnchangedOr(const Field& now, const Field& before, const Json& fallback, Findings& out) {
  if ((now ? now.ToJson() : fallback) == (before ? before.ToJson() : fallback)) return true;
  out.Error(now, fmt::format("{} cannot change from {} to {}", FieldName(now), Show(before), Show(now)),
            "restore it, or delete the JobSet and create it again");
  return false;
}

// JobSet allows this behind its ElasticJobSet gate, whose setting cannot be seen from here.
void CheckResize(const ReplicatedJob& now, const ReplicatedJob& before, bool finished, Findings& out) {
  if (now.parallelism == before.parallelism && now.completions == before.completions) return;
  const Field field = now.spec[now.parallelism == before.parallelism ? "completions" : "parallelism"];
  if (finished || !now.indexed) {
    out.Error(field, finished ? "a finished JobSet cannot be resized" : "a NonIndexed job cannot be resized",
              "restore it, or delete the JobSet and create it again");
  } else if (now.parallelism < 1 || now.completions.value_or(now.parallelism) != now.parallelism) {
    out.Error(field,
              fmt::format("a job cannot be resized to a parallelism of {} and {} completions", now.parallelism,
                          Show(now.spec["completions"])),
              "set both to the same number, 1 or more");
  }
}

void CheckPlacementChange(const Field& now, const Field& before, Findings& out) {
  const auto unchanged = [&](const char* part, const char* key) {
    const auto changed = FindDifference(now[part][key], before[part][key]);
    if (!changed) return true;
    out.Error(*changed, fmt::format("a pod's {} can change only while the JobSet is suspended", key),
              "set spec.suspend to true in the same update");
    return false;
  };
  for (const auto& [part, key] : {std::pair{"metadata", "labels"},
                                  {"metadata", "annotations"},
                                  {"spec", "nodeSelector"},
                                  {"spec", "tolerations"},
                                  {"spec", "schedulingGates"}}) {
    if (!unchanged(part, key)) return;
  }
}

bool CheckFixedPartsOfJob(const ReplicatedJob& now, const ReplicatedJob& before, Findings& out) {
  const Field pod = now.pod["spec"];
  const Field old_pod = before.pod["spec"];
  return CheckUnchangedExcept(now.field, before.field, {"template", "replicas", "groupName"}, out) &&
         CheckUnchangedOr(now.field["replicas"], before.field["replicas"], 1, out) &&
         CheckUnchangedOr(now.field["groupName"], before.field["groupName"], "default", out) &&
         CheckUnchangedExcept(now.field["template"], before.field["template"], {"spec"}, out) &&
         CheckUnchangedExcept(now.spec, before.spec, {"template", "parallelism", "completions", "completionMode"},
                              out) &&
         CheckUnchangedOr(now.spec["completionMode"], before.spec["completionMode"], "Indexed", out) &&
         CheckUnchangedExcept(pod, old_pod, {"restartPolicy", "nodeSelector", "tolerations", "schedulingGates"}, out) &&
         CheckUnchangedOr(pod["restartPolicy"], old_pod["restartPolicy"], "OnFailure", out);
}

void CheckJobSetUpdate(const Workload& job, const Workload& before, Findings& out) {
  const JobSetView& now = ViewOf(job);
  const JobSetView& old = ViewOf(before);
  CheckFrozenJobSetFields(now, old, out);
  CheckUnchanged(now.spec["managedBy"], old.spec["managedBy"], out);
  if (!std::ranges::equal(now.jobs, old.jobs, {}, &ReplicatedJob::name, &ReplicatedJob::name)) {
    out.Error(now.spec["replicatedJobs"], "jobs cannot be added, removed, renamed or reordered",
              "restore them, or delete the JobSet and create it again");
    return;
  }
  const bool suspended = job.suspend.is_true() || before.suspend.is_true();
  const bool finished = TrueCondition(before.root, "Completed") || TrueCondition(before.root, "Failed");
  for (size_t i = 0; i < now.jobs.size(); ++i) {
    if (!CheckFixedPartsOfJob(now.jobs[i], old.jobs[i], out)) continue;
    CheckResize(now.jobs[i], old.jobs[i], finished, out);
    if (!suspended) CheckPlacementChange(now.jobs[i].pod, old.jobs[i].pod, out);
  }
}

constexpr Rule kSetUpdateRules[] = {
    {{.id = "jobset/immutable",
      .why = "A JobSet's jobs and policies are fixed. Only its pods' labels, annotations, node selector, tolerations "
             "and scheduling gates may change, and only while it is suspended.",
      .example = R"(kind: JobSet
spec:
  replicatedJobs:
    - name: workers
      template:
        spec:
          template: ...
---
kind: JobSet
spec:
  replicatedJobs:
    - name: workers
      replicas: 2
      template:
        spec:
          template: ...)",
      .fix = "Delete the JobSet and create it again."},
     {.on_update = CheckJobSetUpdate}},
};

}  // namespace

RuleTable JobSetUpdateRules() { return kSetUpdateRules; }

void CheckUnchangedIfBothSet(const Field& now, const Field& before, Findings& out) {
  if (!now || !before || now == before) return;
  const Json sorted_now = WithNamedListsSorted(now.ToJson());
  const Json sorted_before = WithNamedListsSorted(before.ToJson());
  if (FindDifference(Tree(sorted_now).root(), Tree(sorted_before).root())) CheckUnchanged(now, before, out);
}

void CheckFrozenJobSetFields(const JobSetView& now, const JobSetView& before, Findings& out) {
  for (const char* key : {"network", "successPolicy", "failurePolicy", "startupPolicy", "volumeClaimPolicies"}) {
    CheckUnchangedIfBothSet(now.spec[key], before.spec[key], out);
  }
  for (const ReplicatedJob& entry : now.jobs) {
    const ReplicatedJob* old = before.Find(entry.name);
    if (old != nullptr) CheckUnchangedIfBothSet(entry.field["dependsOn"], old->field["dependsOn"], out);
  }
}

}  // namespace jobgate
