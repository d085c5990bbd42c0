// spec.scheduling, since JobSet 0.13: which of a set's pods Kubernetes places together.
#include <algorithm>
#include <set>

#include "kinds/jobset/jobset.h"
#include "validate/checks.h"

namespace jobgate {
namespace {

constexpr const char* kGroupSettings[] = {"schedulingPolicy", "schedulingConstraints", "disruptionMode"};

void CheckOneOfTwo(const Field& choice, const char* first, const char* second, Findings& out) {
  if (!choice || choice[first].exists() != choice[second].exists()) return;
  out.Error(choice, fmt::format("{} needs exactly one of {} and {}", FieldName(choice), first, second),
            choice[first] ? "remove one of them" : "add one of them");
}

void CheckGroupSettings(const Field& group, Findings& out) {
  CheckOneOfTwo(group["schedulingPolicy"], "basic", "gang", out);
  CheckOneOfTwo(group["disruptionMode"], "single", "all", out);
  CheckMaxItems(group["schedulingConstraints"]["topology"], 1, out);
  if (const Field count = group["schedulingPolicy"]["gang"]["minGroupCount"]) {
    out.Error(count, "minGroupCount is not supported yet", "remove it: the gang is all of the group's pods");
  }
  for (const Field claim : group["resourceClaims"].items())
    CheckOneOfTwo(claim, "resourceClaimName", "resourceClaimTemplateName", out);
}

void RefuseSettingsBeside(const Field& group, const char* other, const char* fix, Findings& out) {
  for (const char* key : kGroupSettings) {
    if (group[key]) out.Error(group[key], fmt::format("{} cannot be used together with {}", key, other), fix);
  }
}

void CheckSamePriority(const ReplicatedJob& entry, const ReplicatedJob& first, Findings& out) {
  const Field priority = entry.pod["spec"]["priorityClassName"];
  if (priority.text() == first.pod["spec"]["priorityClassName"].text()) return;
  out.Error(priority,
            fmt::format("jobs {} and {} share a pod group, and differ in their priority class", Quote(first.name),
                        Quote(entry.name)),
            "give both the same priorityClassName, or put them in two groups");
}

// An entry with `job` makes a group of each replica. Returns how many groups the entry makes.
int64_t CheckGroupForEachJob(const JobSetView& view, const Field& group, Findings& out) {
  if (!group["job"]) return 1;
  const Field targets = group["targetReplicatedJobs"];
  RefuseSettingsBeside(group, "job", "move it under job", out);
  CheckGroupSettings(group["job"], out);
  if (targets.size() > 1) out.Error(targets, "an entry with job takes one target", "write an entry for each");
  const ReplicatedJob* entry = view.Find(targets.item(0).text());
  if (entry == nullptr) return 1;
  const Field count = group["job"]["schedulingPolicy"]["gang"]["minCount"];
  const int64_t pods = std::min(entry->parallelism, entry->completions.value_or(entry->parallelism));
  if (CheckAtLeast(count, 1, out) && !entry->sized_later && count.integer() > pods) {
    out.Error(count,
              fmt::format("the gang needs {} pods, and a Job of {} runs {}", Show(count), Quote(entry->name), pods),
              "remove minCount, or lower it");
  }
  return std::max<int64_t>(entry->replicas, 0);
}

void CheckListedGroups(const JobSetView& view, const Field& groups, Findings& out) {
  std::set<std::string_view> grouped;
  int64_t count = 0;
  bool misspelt = false;
  for (const Field group : groups.items()) {
    CheckGroupSettings(group, out);
    count += CheckGroupForEachJob(view, group, out);
    const ReplicatedJob* first = nullptr;
    for (const Field name : group["targetReplicatedJobs"].items()) {
      const ReplicatedJob* entry = view.Find(name.text());
      if (entry == nullptr) {
        CheckJobExists(view, name, out);
        misspelt = true;
      } else if (!grouped.insert(name.text()).second) {
        out.Error(name, fmt::format("job {} is in two pod groups", Show(name)), "name it in one entry only");
      } else if (first == nullptr) {
        first = entry;
      } else if (!group["job"]) {
        CheckSamePriority(*entry, *first, out);
      }
    }
  }
  if (count > static_cast<int64_t>(kMostPodGroups)) {
    out.Error(groups, fmt::format("these entries make {} pod groups, and Kubernetes takes {}", count, kMostPodGroups),
              "name several jobs in one entry, or remove the field job so that replicas share a group");
  }
  for (const ReplicatedJob& entry : view.jobs) {
    if (misspelt || grouped.contains(entry.name)) continue;
    out.Error(groups, fmt::format("job {} is in no pod group", Quote(entry.name)),
              "name it in an entry's targetReplicatedJobs");
  }
}

void CheckSetScheduling(const Workload& job, Findings& out) {
  const JobSetView& view = ViewOf(job);
  const Field scheduling = view.spec["scheduling"];
  if (!scheduling || out.Broken(scheduling)) return;
  CheckPodGroups(view, scheduling, out);
  CheckOneGroupCanStart(view, scheduling, out);
}

// Returns `scheduling` as JobSet's mutator leaves it.
Json WithDefaultGang(const Field& scheduling) {
  if (!scheduling.is_object()) return {};
  Json filled = scheduling.ToJson();
  if (scheduling["replicatedJobs"].size() > 0) return filled;
  filled.erase("replicatedJobs");
  if (!scheduling["schedulingPolicy"]) filled["schedulingPolicy"] = {{"gang", Json::object()}};
  return filled;
}

void CheckSchedulingUpdate(const Workload& job, const Workload& before, Findings& out) {
  const Field now = ViewOf(job).spec["scheduling"];
  if (ViewOf(job).holder != JobSetView::Holder::kJobSet ||
      WithDefaultGang(now) == WithDefaultGang(ViewOf(before).spec["scheduling"])) {
    return;
  }
  if (!now) {
    out.Error(now, "scheduling cannot be removed", "restore it, or delete the JobSet and create it again");
  } else if (!job.suspend.is_true() || !before.suspend.is_true()) {
    out.Error(now, "scheduling can change only while the JobSet is suspended",
              "set spec.suspend to true first, and resume it in a later update");
  }
}

constexpr Rule kSetSchedulingRules[] = {
    {{.id = "jobset/scheduling",
      .why =
          "Since 0.13, JobSet can put its pods in Kubernetes' own pod groups. It refuses groups that overlap, leave a "
          "job out or could never start, and a change to them unless the set is suspended.",
      .example = R"(kind: JobSet
spec:
  scheduling:
    replicatedJobs: [{targetReplicatedJobs: [workers], job: {schedulingPolicy: {gang: {minCount: 4}}}}]
  replicatedJobs:
    - name: workers
      template:
        spec:
          template: ...)",
      .fix = "Use either one policy for the whole set, or entries under scheduling.replicatedJobs that name each job "
             "once."},
     {.always = CheckSetScheduling, .on_update = CheckSchedulingUpdate}},
};

}  // namespace

RuleTable JobSetSchedulingRules() { return kSetSchedulingRules; }

void CheckPodGroups(const JobSetView& view, const Field& scheduling, Findings& out) {
  for (const ReplicatedJob& entry : view.jobs) {
    for (const Field& own : {entry.spec["scheduling"], entry.pod["spec"]["schedulingGroup"]}) {
      if (own) out.Error(own, "spec.scheduling puts these pods in a group already", "remove one of the two");
    }
  }
  if (const Field groups = scheduling["replicatedJobs"]; groups.size() > 0) {
    RefuseSettingsBeside(scheduling, "replicatedJobs", "move it into each entry of scheduling.replicatedJobs", out);
    CheckListedGroups(view, groups, out);
    return;
  }
  CheckGroupSettings(scheduling, out);
  for (const ReplicatedJob& entry : view.jobs) CheckSamePriority(entry, view.jobs.front(), out);
}

void CheckOneGroupCanStart(const JobSetView& view, const Field& scheduling, Findings& out) {
  if (scheduling["replicatedJobs"].size() > 0 || !StartsInStages(view)) return;
  out.Error(scheduling, "one pod group for all jobs would never fill, since some jobs wait for others",
            "give each job its own entry under scheduling.replicatedJobs");
}

}  // namespace jobgate
