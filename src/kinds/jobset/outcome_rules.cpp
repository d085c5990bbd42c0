// When a set counts as succeeded or failed, and how it restarts.
#include <re2/re2.h>

#include <limits>

#include "base/budget.h"
#include "base/keyed_hash.h"
#include "cel/pattern.h"
#include "kinds/jobset/jobset.h"
#include "validate/checks.h"

namespace jobgate {
namespace {

constexpr size_t kMaxRuleNameLength = 128;
constexpr int64_t kMaxRestartableReplicas = 1024;
// Compiling is the costly part of a review that has patterns, so only so many, of such a size, are tried.
constexpr size_t kMaxCheckedPatterns = 64;
constexpr size_t kMaxCheckedPatternWeight = size_t{256} << 10;
constexpr int64_t kPatternMemory = 1 << 16;

constexpr std::string_view kJobFailureReasons[] = {"BackoffLimitExceeded", "DeadlineExceeded", "FailedIndexes",
                                                   "MaxFailedIndexesExceeded", "PodFailurePolicy"};

void CheckSuccessTargets(const Workload& job, Findings& out) {
  const JobSetView& view = ViewOf(job);
  for (const Field name : view.spec["successPolicy"]["targetReplicatedJobs"].items()) CheckJobExists(view, name, out);
}

void CheckFailureRuleNames(const JobSetView& view, const Field& rules, Findings& out) {
  static const RE2 kRuleName("[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?");
  TextSet<std::string> seen;
  for (size_t i = 0; i < rules.size(); ++i) {
    const Field field = rules.item(i)["name"];
    const std::string name = field.text().empty() ? DefaultFailureRuleName(i) : std::string(field.text());
    if (!field && view.holder == JobSetView::Holder::kRuntime) {
      out.Error(field, "a failure rule in a runtime needs a name", "give it one, such as restartOnEviction");
    } else if (name.size() > kMaxRuleNameLength || !RE2::FullMatch(name, kRuleName)) {
      out.Error(field, fmt::format("{} cannot name a failure rule", Quote(name)),
                "use up to 128 letters, digits and underscores, starting with a letter, as in restartOnEviction");
    } else if (!seen.insert(name).second) {
      out.Error(field, fmt::format("two failure rules are named {}", Quote(name)), "rename one of them");
    }
  }
}

void CheckMessagePattern(const Field& pattern, Findings& out) {
  const size_t weight = cel::PatternWeight(pattern.text());
  if (weight > kMaxCheckedPatternWeight) return;
  Budget::Spend(weight);
  RE2::Options options(RE2::Quiet);
  options.set_max_mem(kPatternMemory);
  const RE2 compiled(std::string(pattern.text()), options);
  if (compiled.ok() || compiled.error_code() == RE2::ErrorPatternTooLarge) return;
  out.Warn(pattern, fmt::format("{} is not a regular expression, so it never matches", Show(pattern)),
           "write it in RE2 syntax, with a backslash before a literal ( [ * + or ?");
}

void CheckFailureRules(const Workload& job, Findings& out) {
  const JobSetView& view = ViewOf(job);
  const Field rules = view.spec["failurePolicy"]["rules"];
  if (!rules.is_array()) return;
  CheckFailureRuleNames(view, rules, out);
  size_t patterns = 0;
  for (const Field rule : rules.items()) {
    for (const Field name : rule["targetReplicatedJobs"].items()) CheckJobExists(view, name, out);
    for (const Field reason : rule["onJobFailureReasons"].items()) CheckOneOfIfWritten(reason, kJobFailureReasons, out);
    for (const Field pattern : rule["onJobFailureMessagePatterns"].items()) {
      if (++patterns <= kMaxCheckedPatterns) CheckMessagePattern(pattern, out);
    }
  }
}

// JobSet's webhook tells the author of a JobSet at once, but a runtime's TrainJobs would just hang.
void WarnOfFeatureGate(const JobSetView& view, const Field& field, std::string_view gate, Findings& out) {
  if (view.holder != JobSetView::Holder::kRuntime) return;
  out.Warn(field, fmt::format("{} is off in JobSet by default, and then no TrainJob here starts", Show(field)),
           fmt::format("check that the JobSet controller has the feature gate {}", gate));
}

void CheckInPlaceRestart(const JobSetView& view, const ReplicatedJob& entry, Findings& out) {
  constexpr int64_t kUnlimited = std::numeric_limits<int32_t>::max();
  const auto require = [&](bool met, const char* key, const std::string& fix) {
    if (met) return;
    out.Error(entry.spec[key], fmt::format("InPlaceRestart does not work when {} is {}", key, Show(entry.spec[key])),
              fix);
  };
  require(entry.spec["backoffLimit"].integer() == kUnlimited, "backoffLimit", fmt::format("set it to {}", kUnlimited));
  require(entry.spec["podReplacementPolicy"].text() == "Failed", "podReplacementPolicy", "set it to Failed");
  // Trainer sets the two counts alike.
  if (view.holder != JobSetView::Holder::kJobSet) return;
  const bool stated = entry.spec["parallelism"].exists();
  require(stated && entry.completions == entry.parallelism, stated ? "completions" : "parallelism",
          "set parallelism and completions to the same number");
}

void CheckRestarts(const Workload& job, Findings& out) {
  const JobSetView& view = ViewOf(job);
  const Field policy = view.spec["failurePolicy"];
  if (policy["restartStrategy"].text() == "InPlaceRestart") {
    WarnOfFeatureGate(view, policy["restartStrategy"], "InPlaceRestart", out);
    for (const ReplicatedJob& entry : view.jobs) CheckInPlaceRestart(view, entry, out);
  }
  for (const Field rule : policy["rules"].items()) {
    if (!Contains({"RestartJob", "RestartJobAndIgnoreMaxRestarts"}, rule["action"].text())) continue;
    WarnOfFeatureGate(view, rule["action"], "RestartJob", out);
    for (const ReplicatedJob& entry : view.jobs) {
      if (entry.replicas <= kMaxRestartableReplicas) continue;
      out.Error(entry.field["replicas"],
                fmt::format("{} replicas are too many for the action {}", entry.replicas, Show(rule["action"])),
                fmt::format("use at most {}, or the action RestartJobSet", kMaxRestartableReplicas));
    }
    return;
  }
}

constexpr Rule kOutcomeRules[] = {
    {{.id = "jobset/success-policy",
      .why = "JobSet refuses a success policy that names a job it lacks. In a runtime, that stops every TrainJob.",
      .example = R"(kind: JobSet
spec:
  successPolicy: {operator: All, targetReplicatedJobs: [worker]}
  replicatedJobs:
    - name: workers
      template:
        spec:
          template: ...)",
      .fix = "Name one of the replicatedJobs."},
     {CheckSuccessTargets}},
    {{.id = "jobset/failure-policy",
      .why = "A failure rule needs a unique name, jobs that exist and reasons that a Job can fail with.",
      .example = R"(kind: JobSet
spec:
  failurePolicy:
    rules: [{name: onOom, action: FailJobSet, onJobFailureReasons: [OOMKilled]}]
  replicatedJobs:
    - name: workers
      template:
        spec:
          template: ...)",
      .fix = "Match an exit code in the Job's podFailurePolicy, and the reason PodFailurePolicy here."},
     {CheckFailureRules}},
    {{.id = "jobset/restart",
      .why = "Restarting in place needs Jobs that never give up or overlap their pods, and restarting single Jobs "
             "works for up to 1024 of them.",
      .example = R"(kind: JobSet
spec:
  failurePolicy: {restartStrategy: InPlaceRestart}
  replicatedJobs:
    - name: workers
      template:
        spec:
          parallelism: 2
          completions: 2
          podReplacementPolicy: Failed
          template: ...)",
      .fix = "Set backoffLimit to 2147483647, podReplacementPolicy to Failed, and completions equal to parallelism."},
     {CheckRestarts}},
};

}  // namespace

RuleTable JobSetOutcomeRules() { return kOutcomeRules; }

std::string DefaultFailureRuleName(size_t index) { return fmt::format("failurePolicyRule{}", index); }

}  // namespace jobgate
