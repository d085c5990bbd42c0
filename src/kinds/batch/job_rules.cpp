// What the API server asks of a Job that is an object of its own: its name, and its updates.
#include <initializer_list>

#include "kinds/batch/batch.h"
#include "validate/checks.h"

namespace jobgate {
namespace {

constexpr std::string_view kRecreateJob = "restore it, or delete the Job and create it again";

void CheckJobName(const Workload& job, Findings& out) {
  // With a manual selector the pods get no job-name label.
  if (!job.root["spec"]["manualSelector"].is_true() && job.name.size() > kMaxLabelLength) {
    const auto excess = static_cast<int64_t>(job.name.size() - kMaxLabelLength);
    out.Error(job.name_field,
              fmt::format("the name has {} characters, and its pods' job-name label takes {}", job.name.size(),
                          kMaxLabelLength),
              "shorten it by " + Count(excess, "character"));
  }
  CheckIndexedHostName(job, job.name, out);
}

void CheckTemplateUpdate(const Workload& job, const Workload& before, Findings& out) {
  const Field now = job.root["spec"]["template"];
  const Field old = before.root["spec"]["template"];
  // A new generation shows that the API server has passed the update. Later versions of Kubernetes let more of a
  // suspended Job change than this knows of.
  const bool was_passed =
      job.root["metadata"]["generation"].integer() > before.root["metadata"]["generation"].integer();
  if (before.suspend.is_true() && was_passed) return;
  if (!before.suspend.is_true() || before.root["status"]["startTime"]) {
    CheckUnchanged(now, old, out);
  } else if (CheckUnchangedExcept(now["spec"], old["spec"],
                                  {"nodeSelector", "tolerations", "schedulingGates", "affinity"}, out)) {
    CheckUnchangedExcept(now["spec"]["affinity"], old["spec"]["affinity"], {"nodeAffinity"}, out);
  }
}

void CheckJobUpdate(const Workload& job, const Workload& before, Findings& out) {
  const JobSpec& now = *JobSpecsOf(job).specs().front();
  const JobSpec& old = *JobSpecsOf(before).specs().front();
  CheckTemplateUpdate(job, before, out);
  for (const char* key : {"selector", "podFailurePolicy", "successPolicy", "backoffLimitPerIndex", "managedBy"}) {
    CheckUnchanged(now.spec[key], old.spec[key], out);
  }
  if (now.indexed != old.indexed)
    out.Error(now.spec["completionMode"], "completionMode cannot change", std::string(kRecreateJob));
  // With neither count written, both are 1.
  const auto completions_of = [](const JobSpec& entry) {
    return entry.completions || entry.spec["parallelism"] ? entry.completions : 1;
  };
  if (completions_of(now) == completions_of(old) || (now.indexed && completions_of(now) == now.parallelism)) return;
  out.Error(now.spec["completions"],
            now.indexed ? "completions can change only to the same number as parallelism"
                        : "completions can change only in an Indexed Job",
            now.indexed ? "set both to the same number" : std::string(kRecreateJob));
}

constexpr Rule kJobObjectRules[] = {
    {{.id = "batch/name",
      .why = "A Job's name is a label of its pods, of at most 63 characters. In an Indexed Job it also begins their "
             "host names, which take no dot.",
      .example = R"(apiVersion: batch/v1
kind: Job
metadata: {name: llama-3.1}
spec: {completionMode: Indexed, completions: 2, template: ...})",
      .fix = "Use a shorter name, of lower-case letters, digits and -."},
     {CheckJobName}},
    {{.id = "batch/immutable",
      .why = "A Job's pods and policies are fixed. Only their labels, annotations and placement may change, and only "
             "before a suspended Job first starts.",
      .example = R"({apiVersion: batch/v1, kind: Job, spec: {completions: 2, template: ...}}
---
{apiVersion: batch/v1, kind: Job, spec: {completions: 4, template: ...}})",
      .fix = "Delete the Job and create it again."},
     {.on_update = CheckJobUpdate}},
};

}  // namespace

bool CheckUnchangedExcept(const Field& now, const Field& before, std::initializer_list<std::string_view> free,
                          Findings& out) {
  for (const Field* side : {&now, &before}) {
    for (const auto [key, value] : side->members()) {
      if (!Contains(free, key) && !CheckUnchanged(now[key], before[key], out)) return false;
    }
  }
  return true;
}

void CheckIndexedHostName(const Workload& job, std::string_view job_name, Findings& out) {
  const JobSpec& entry = *JobSpecsOf(job).specs().front();
  const int64_t completions = entry.completions.value_or(1);
  if (!entry.indexed || completions < 1) return;
  CheckChildName(job, fmt::format("{}-{}", job_name, completions - 1), NameFormat::kDnsLabel, "the last pod's host",
                 out);
}

RuleTable JobObjectRules() { return kJobObjectRules; }

}  // namespace jobgate
