// A batch Job's own podFailurePolicy and successPolicy.
#include <limits>

#include "base/numbers.h"
#include "kinds/batch/batch.h"
#include "validate/checks.h"

namespace jobgate {
namespace {

constexpr size_t kMaxPolicyItems = 20;
constexpr size_t kMaxExitCodes = 255;
constexpr size_t kMaxIndexListLength = size_t{64} * 1024;

constexpr std::string_view kPodFailureActions[] = {"Count", "FailIndex", "FailJob", "Ignore"};
constexpr std::string_view kExitCodeOperators[] = {"In", "NotIn"};
constexpr std::string_view kConditionStatuses[] = {"True", "False", "Unknown"};

void CheckExitCodeValues(const Field& values, bool matches_in, Findings& out) {
  if (values.size() == 0) out.Error(values, "there are no exit codes to match", "list at least one");
  if (!CheckMaxItems(values, kMaxExitCodes, out)) return;
  std::optional<int64_t> previous;
  for (const Field value : values.items()) {
    const auto code = value.integer();
    if (!code) continue;
    if (matches_in && code == 0) {
      out.Error(value, "the exit code 0 is not a failure", "remove it");
    } else if (previous && *code <= *previous) {
      out.Error(value, fmt::format("the exit code {} follows {}", *code, *previous),
                "list each code once, in rising order");
      return;
    }
    previous = code;
  }
}

void CheckExitCodes(const JobSpec& entry, const Field& match, Findings& out) {
  RequireOneOf(match["operator"], kExitCodeOperators, out);
  CheckExitCodeValues(match["values"], match["operator"].text() == "In", out);
  const Field name = match["containerName"];
  if (name && !entry.FindContainer(name.text()) && !out.Broken(entry.pod["spec"]["containers"])) {
    out.Error(name, fmt::format("the pod has no container named {}", Show(name)),
              "name one of its containers, or remove containerName to match them all");
  }
}

void CheckPodFailureRule(const JobSpec& entry, const Field& rule, Findings& out) {
  const Field action = rule["action"];
  RequireOneOf(action, kPodFailureActions, out);
  if (action.text() == "FailIndex" && !entry.spec["backoffLimitPerIndex"]) {
    out.Error(action, "the action FailIndex needs backoffLimitPerIndex",
              "set backoffLimitPerIndex beside podFailurePolicy, or use FailJob");
  }
  const Field codes = rule["onExitCodes"];
  const Field conditions = rule["onPodConditions"];
  if (codes.exists() == (conditions.size() > 0) && !out.Broken(rule)) {
    out.Error(rule, codes ? "the rule has both onExitCodes and onPodConditions" : "the rule matches nothing",
              "give it either onExitCodes or onPodConditions");
  }
  if (codes) CheckExitCodes(entry, codes, out);
  CheckMaxItems(conditions, kMaxPolicyItems, out);
  for (const Field condition : conditions.items()) {
    CheckName(condition["type"], NameFormat::kQualifiedName, "the condition type", out);
    CheckOneOf(condition["status"], kConditionStatuses, out);
  }
}

void CheckPodFailurePolicy(const JobSpec& entry, Findings& out) {
  const Field rules = entry.spec["podFailurePolicy"]["rules"];
  if (!CheckMaxItems(rules, kMaxPolicyItems, out)) return;
  for (const Field rule : rules.items()) CheckPodFailureRule(entry, rule, out);
}

std::optional<int64_t> ParseIndex(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  return ParseWholly<int32_t>(text);
}

// Counts the indexes in a list such as "0,2-4". Returns nothing unless they rise and stay below `completions`.
std::optional<int64_t> CountIndexes(std::string_view list, int64_t completions) {
  if (list.empty()) return 0;
  int64_t count = 0;
  int64_t previous = -1;
  for (const std::string_view range : Split(list, ',')) {
    const std::vector<std::string_view> ends = Split(range, '-');
    const auto first = ParseIndex(ends.front());
    const auto last = ParseIndex(ends.back());
    if (ends.size() > 2 || !first || !last || *first <= previous || *last >= completions) return std::nullopt;
    if (ends.size() == 2 && *last <= *first) return std::nullopt;
    count += *last - *first + 1;
    previous = *last;
  }
  return count;
}

void CheckJobSuccessRule(const Field& rule, int64_t completions, Findings& out) {
  const Field indexes = rule["succeededIndexes"];
  if (!indexes && !rule["succeededCount"]) {
    out.Error(rule, "the rule does not say which pods must succeed", "set succeededIndexes or succeededCount");
    return;
  }
  std::optional<int64_t> most = completions;
  if (indexes.is_string()) {
    most = indexes.text().size() > kMaxIndexListLength ? std::nullopt : CountIndexes(indexes.text(), completions);
  }
  if (most) {
    CheckBetween(rule["succeededCount"], 0, *most, out);
  } else {
    out.Error(indexes, fmt::format("{} is not a list of this Job's indexes", Show(indexes)),
              "list rising indexes below completions, as in \"0,2-4\"");
  }
}

void CheckJobSuccessPolicy(const JobSpec& entry, Findings& out) {
  const Field policy = entry.spec["successPolicy"];
  if (!policy) return;
  if (!entry.indexed) {
    out.Error(policy, "a Job's successPolicy needs an Indexed Job", "remove it, or set completionMode to Indexed");
    return;
  }
  const Field rules = policy["rules"];
  if (rules.size() == 0) out.Error(rules, "the success policy has no rules", "add one, or remove successPolicy");
  CheckMaxItems(rules, kMaxPolicyItems, out);
  int64_t completions = entry.completions.value_or(entry.parallelism);
  if (entry.sized_later || completions < 0) completions = std::numeric_limits<int32_t>::max();
  for (const Field rule : rules.items()) CheckJobSuccessRule(rule, completions, out);
}

constexpr Rule kBatchPolicyRules[] = {
    {{.id = "batch/pod-failure-policy",
      .why = "The API server refuses a Job whose podFailurePolicy has a rule that cannot match or cannot act.",
      .example = R"(kind: JobSet
spec:
  replicatedJobs:
    - name: workers
      template:
        spec:
          podFailurePolicy:
            rules: [{action: FailJob, onExitCodes: {operator: In, values: [137, 1]}}]
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "registry.example.com/train:1.0"}])",
      .fix = "Give each rule either exit codes, in rising order, or pod conditions."},
     {EachJobSpec<CheckPodFailurePolicy>}},
    {{.id = "batch/success-policy",
      .why = "The API server refuses a Job whose successPolicy waits for pods that it does not have.",
      .example = R"(kind: JobSet
spec:
  replicatedJobs:
    - name: workers
      template:
        spec:
          completions: 2
          successPolicy: {rules: [{succeededIndexes: "1-2"}]}
          template: ...)",
      .fix = "Count indexes from 0, and stay below completions."},
     {EachJobSpec<CheckJobSuccessPolicy>}},
};

}  // namespace

RuleTable BatchPolicyRules() { return kBatchPolicyRules; }

}  // namespace jobgate
