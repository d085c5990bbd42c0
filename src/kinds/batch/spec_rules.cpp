// What the API server asks of a batch Job's spec. JobSet checks none of it, and reports nothing if its Job is refused.
#include "kinds/batch/batch.h"
#include "validate/checks.h"
#include "validate/pod/pod_rules.h"

namespace jobgate {
namespace {

constexpr int64_t kMaxIndexedCount = 100'000;
// This bounds a Job that counts failures by index, once it has more than kMaxIndexedCount completions.
constexpr int64_t kMaxTrackedIndexes = 10'000;

constexpr std::string_view kCompletionModes[] = {"Indexed", "NonIndexed"};
constexpr std::string_view kReplacementPolicies[] = {"Failed", "TerminatingOrFailed"};

void WarnOfIdleJob(const JobSpec& entry, Findings& out) {
  if (entry.replicas == 0) return;
  if (entry.completions == 0) {
    out.Warn(entry.spec["completions"], "with 0 completions the Job succeeds at once, and no pod runs",
             "set it to the number of pods");
  } else if (entry.parallelism == 0) {
    out.Warn(entry.spec["parallelism"], "with a parallelism of 0 the Job starts no pod and never finishes",
             "set it to the number of pods");
  }
}

void CheckJobCounts(const JobSpec& entry, Findings& out) {
  const Field parallelism = entry.spec["parallelism"];
  const Field completions = entry.spec["completions"];
  const bool known_mode = CheckOneOfIfWritten(entry.spec["completionMode"], kCompletionModes, out);
  // Trainer makes a runtime's count at least 1.
  if (entry.sized_later || (entry.maker != JobSpec::Maker::kRuntime && !CheckAtLeast(parallelism, 0, out))) return;
  if (entry.indexed && entry.parallelism > kMaxIndexedCount) {
    out.Error(parallelism, fmt::format("{} pods are too many for one Indexed Job", entry.parallelism),
              fmt::format("use at most {}", kMaxIndexedCount));
  }
  // Trainer sets completions to the parallelism.
  if (entry.maker == JobSpec::Maker::kTrainer || entry.maker == JobSpec::Maker::kRuntime) return;
  // A CronJob's template is checked before the counts get their defaults.
  if (known_mode && entry.indexed && !completions &&
      (parallelism.integer() || entry.maker == JobSpec::Maker::kCronJob)) {
    out.Error(completions,
              parallelism ? "the Job is Indexed, and so needs completions once it has a parallelism"
                          : "the Job is Indexed, and so needs completions",
              fmt::format("set completions to {}", entry.parallelism));
  } else if (CheckAtLeast(completions, 0, out)) {
    WarnOfIdleJob(entry, out);
  }
}

void CheckFailedIndexLimits(const JobSpec& entry, Findings& out) {
  const Field per_index = entry.spec["backoffLimitPerIndex"];
  const Field max_failed = entry.spec["maxFailedIndexes"];
  if (!per_index && !max_failed) return;
  if (!entry.indexed) {
    const Field field = per_index ? per_index : max_failed;
    out.Error(field, fmt::format("{} needs an Indexed Job", FieldName(field)),
              "remove it, or set completionMode to Indexed");
    return;
  }
  if (!per_index) {
    out.Error(per_index, "maxFailedIndexes needs backoffLimitPerIndex",
              "set backoffLimitPerIndex to the retries that each pod gets, or remove maxFailedIndexes");
  }
  const int64_t completions = entry.completions.value_or(entry.parallelism);
  if (entry.sized_later || completions < 0) return;
  if (completions <= kMaxIndexedCount) {
    CheckBetween(max_failed, 0, completions, out);
    return;
  }
  if (!max_failed) {
    out.Error(max_failed, fmt::format("with {} completions, backoffLimitPerIndex needs maxFailedIndexes", completions),
              fmt::format("set it to at most {}", kMaxTrackedIndexes));
  }
  CheckBetween(max_failed, 0, kMaxTrackedIndexes, out);
  CheckBetween(entry.spec["parallelism"], 0, kMaxTrackedIndexes, out);
}

void CheckJobLimits(const JobSpec& entry, Findings& out) {
  for (const char* key : {"activeDeadlineSeconds", "backoffLimit", "backoffLimitPerIndex", "maxFailedIndexes",
                          "ttlSecondsAfterFinished"}) {
    CheckAtLeast(entry.spec[key], 0, out);
  }
  CheckFailedIndexLimits(entry, out);
  if (const Field deadline = entry.spec["activeDeadlineSeconds"]; deadline.integer() == 0) {
    out.Warn(deadline, "with a deadline of 0 seconds the Job fails at once",
             "remove it, or set the time that the Job may run");
  }
}

void CheckJobRestartPolicy(const JobSpec& entry, Findings& out) {
  const Field restart = entry.pod["spec"]["restartPolicy"];
  const Field replacement = entry.spec["podReplacementPolicy"];
  const bool known_replacement = CheckOneOfIfWritten(replacement, kReplacementPolicies, out);
  const std::string shown = !restart.text().empty() ? Show(restart)
                            : entry.in_job_set()    ? "OnFailure, which JobSet fills in"
                                                    : "Always, which is the default";
  if (!entry.spec["podFailurePolicy"]) {
    // A pod that is missing altogether has its own rule.
    const bool is_filled_in = restart.text().empty() && (entry.in_job_set() || !entry.pod["spec"]);
    if (is_filled_in || Contains({"OnFailure", "Never"}, restart.text())) return;
    out.Error(restart, fmt::format("a Job's pods cannot have the restart policy {}", shown), "use OnFailure or Never");
    return;
  }
  if (restart.text() != "Never") {
    out.Error(restart, fmt::format("podFailurePolicy does not work with the restart policy {}", shown),
              "set restartPolicy to Never");
  }
  if (known_replacement && replacement && replacement.text() != "Failed") {
    out.Error(replacement, fmt::format("podFailurePolicy does not work with {}", Show(replacement)),
              "set podReplacementPolicy to Failed, or remove it");
  }
}

constexpr std::string_view kGeneratedLabels[] = {"job-name", "controller-uid", "batch.kubernetes.io/job-name",
                                                 "batch.kubernetes.io/controller-uid"};

// Whether Kubernetes would give the Job's pods this very label. By admission it has done so.
bool MayBeGenerated(const JobSpec& entry, std::string_view key, const Field& value) {
  if (!Contains(kGeneratedLabels, key) || value.text().empty()) return false;
  const bool is_name = key.ends_with("job-name");
  if (entry.maker == JobSpec::Maker::kAuthor)
    return value.text() == (is_name ? entry.name : entry.metadata["uid"].text());
  return is_name && entry.in_job_set() && entry.replicas == 1 &&
         value.text().ends_with(fmt::format("-{}-0", entry.name));
}

// A generated selector and its labels are often pasted in from a Job that has run.
void CheckGeneratedSelector(const JobSpec& entry, Findings& out) {
  const Field selector = entry.spec["selector"];
  bool misses_pods = false;
  for (const auto [key, value] : selector["matchLabels"].members())
    misses_pods = misses_pods || !MayBeGenerated(entry, key, value);
  if (misses_pods || selector["matchExpressions"].size() > 0) {
    // An expression can happen to fit the labels that Kubernetes adds.
    out.Add(misses_pods ? Severity::kError : Severity::kWarning, selector.origin(),
            "Kubernetes makes a Job's selector itself", "remove the selector");
  }
  for (const std::string_view key : kGeneratedLabels) {
    const Field label = entry.pod["metadata"]["labels"][key];
    if (!label || MayBeGenerated(entry, key, label)) continue;
    out.Error(label, fmt::format("Kubernetes sets the label {} of a Job's pods itself", key), "remove it");
  }
}

void CheckManualSelector(const JobSpec& entry, Findings& out) {
  const Field selector = entry.spec["selector"];
  if (!selector) out.Error(selector, "manualSelector needs a selector", "remove manualSelector");
  CheckLabelSelector(selector, out);
  for (const auto [key, value] : selector["matchLabels"].members()) {
    if ((entry.in_job_set() && key.starts_with("jobset.sigs.k8s.io/")) || entry.pod["metadata"]["labels"][key] == value)
      continue;
    out.Error(value, fmt::format("the pods lack the label {} with the value {}", Quote(key), Show(value)),
              "add it to the pod template, or remove selector and manualSelector");
  }
}

void CheckJobMetadata(const JobSpec& entry, Findings& out) {
  if (entry.maker != JobSpec::Maker::kAuthor) {
    CheckLabels(entry.metadata["labels"], out);
    CheckAnnotations(entry.metadata["annotations"], out);
  }
  CheckManagedBy(entry.spec["managedBy"], out);
  if (entry.spec["manualSelector"].is_true()) {
    CheckManualSelector(entry, out);
  } else {
    CheckGeneratedSelector(entry, out);
  }
}

constexpr Rule kBatchRules[] = {
    {{.id = "batch/counts",
      .why = "The API server refuses a Job with a negative count, and an Indexed one with a parallelism but no "
             "completions. JobSet makes its Jobs Indexed, and shows no status if one is refused.",
      .example = R"(kind: JobSet
spec:
  replicatedJobs:
    - name: workers
      template:
        spec:
          parallelism: 4
          template: ...)",
      .fix = "Set both parallelism and completions to the number of pods."},
     {EachJobSpec<CheckJobCounts>}},
    {{.id = "batch/limits",
      .why = "The API server refuses a Job with a negative limit, or with limits on failed indexes that do not fit it.",
      .example = R"(kind: JobSet
spec:
  replicatedJobs:
    - name: workers
      template:
        spec:
          backoffLimit: -1
          template: ...)",
      .fix = "Use 0 or more, and set maxFailedIndexes only beside backoffLimitPerIndex, no higher than completions."},
     {EachJobSpec<CheckJobLimits>}},
    {{.id = "batch/restart-policy",
      .why = "A Job's pods must be able to end. With a podFailurePolicy they must not restart in place either, "
             "which is what JobSet's default does.",
      .example = R"(kind: JobSet
spec:
  replicatedJobs:
    - name: workers
      template:
        spec:
          podFailurePolicy:
            rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}]
          template:
            spec:
              containers: [{name: main, image: "registry.example.com/train:1.0"}])",
      .fix = "Set the pod's restartPolicy to Never."},
     {EachJobSpec<CheckJobRestartPolicy>}},
    {{.id = "batch/metadata",
      .why = "The API server refuses a Job with a malformed label or managedBy, or a selector that misses its pods.",
      .example = R"(kind: JobSet
spec:
  replicatedJobs:
    - name: workers
      template:
        spec:
          selector: {matchLabels: {app: train}}
          template: ...)",
      .fix = "Correct the value, and leave the selector to Kubernetes."},
     {EachJobSpec<CheckJobMetadata>}},
};

}  // namespace

void CheckManagedBy(const Field& field, Findings& out) {
  if (!field || !CheckName(field, NameFormat::kDomainPath, "managedBy", out)) return;
  if (field.text().size() > kMaxLabelLength) {
    out.Error(field, fmt::format("managedBy {} has {} characters", Show(field), field.text().size()),
              fmt::format("use at most {}", kMaxLabelLength));
  }
}

RuleTable BatchJobRules() { return kBatchRules; }

}  // namespace jobgate
