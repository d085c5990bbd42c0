#include "policy/custom_rules.h"

#include <algorithm>
#include <memory>
#include <optional>

#include "base/budget.h"
#include "base/failure.h"
#include "base/text.h"
#include "job/identity.h"
#include "policy/namespace_policy.h"
#include "validate/checks.h"

namespace jobgate {
namespace {

using Target = CustomRule::Target;

constexpr size_t kBytesPerCost = 4;
// An expression that needs more than this makes its review a heavy one, which may have to wait its turn.
constexpr int64_t kLightCost = 20'000;
constexpr size_t kLongestMessage = 1000;

std::shared_ptr<const cel::Expression> ReadExpression(const Field& field, Target target, cel::Type result,
                                                      Findings& faults) {
  if (!field.is_string()) return nullptr;
  try {
    return std::make_shared<const cel::Expression>(field.text(), VariablesOf(target), Only(result));
  } catch (const Failure& failure) {
    const std::string_view what = failure.what();
    const size_t advice = what.rfind("; ");
    const bool needs_target = what.find(R"(unknown variable "role")") != std::string_view::npos ||
                              what.find(R"(unknown variable "pod")") != std::string_view::npos ||
                              what.find(R"(unknown variable "container")") != std::string_view::npos;
    faults.Error(field, fmt::format("in the expression, {}", what.substr(0, advice)),
                 needs_target                       ? "set the rule's target to the name of that variable"
                 : advice != std::string_view::npos ? std::string(what.substr(advice + 2))
                                                    : "try it with jobgate policy eval");
    return nullptr;
  }
}

void CheckRuleFields(const Field& entry, Findings& faults) {
  if (faults.Broken(entry)) return;
  if (entry["schema"].exists() == entry["expression"].exists()) {
    faults.Error(entry, "a rule needs either an expression or a schema", "give it one of the two");
  } else if (entry["schema"] && entry["messageExpression"]) {
    faults.Error(entry["messageExpression"], "messageExpression goes with expression", "use message");
  } else if (entry["schema"] && entry["target"].text() == "role") {
    faults.Error(entry["target"], "a schema cannot be about a role", "use the target pod, or an expression");
  } else if (!entry["message"] && !entry["messageExpression"]) {
    faults.Error(entry["message"], "the rule has no message", "add message or messageExpression");
  }
}

// Each part of a tenant's schema can apply to each value of the tenant's job. A cluster's Policy is free.
size_t WorstSchemaWork(const Policy& policy, const Field& target) {
  constexpr size_t kBytesPerValue = 64;
  if (policy.own_namespace.empty()) return 0;
  return std::min(policy.size, kMaxNamespaceSchemaBytes) * (Footprint(target.cell()) / kBytesPerValue);
}

void CheckWithSchema(const Policy& policy, const CustomRule& rule, const Field& target, Findings& out) {
  // Listing the faults takes memory for each part and each value.
  constexpr size_t kMostWorkToList = size_t{256} << 10;
  if (!target) return;
  const size_t work = WorstSchemaWork(policy, target);
  Budget::Spend(work);
  if (work > kMostWorkToList) {
    if (!rule.schema->Accepts(target.ToJson()))
      out.Add(rule.severity, OwnOriginOf(target), rule.message, rule.fix).detail += Fingerprint(target.cell());
    return;
  }
  const std::vector<JsonSchema::Fault> faults = rule.schema->FindFaults(target.ToJson());
  for (const JsonSchema::Fault& fault : faults) {
    Field at = target.at(fault.path);
    const auto entries = static_cast<double>(at.size());
    if (faults.size() == 1) at = FindOwnCause(*rule.schema, target, at);
    Finding& finding = out.Add(rule.severity, OwnOriginOf(at), rule.message, rule.fix);
    finding.detail += fault.detail;
    // With maxItems and maxProperties, one fault stands for any number of entries too many.
    if (fault.detail.find(" no more than ") != std::string::npos && at.cell().is_structured())
      finding.inputs = RuleInputs{.sizes = {.whole = {entries}}};
  }
}

// Evaluates one rule's expressions, within its policy's budget.
class ExpressionCheck {
 public:
  ExpressionCheck(const CustomRule& rule, const cel::Expression& expression, JobModel& model, InputsReader* inputs,
                  PolicyBudget& budget)
      : rule_(rule), expression_(expression), model_(model), inputs_(inputs), budget_(budget) {}

  Unknown unknown() const { return unknown_; }

  // Returns false if the policy's budget is spent, so that no further target can be checked.
  bool Check(const RuleTarget& target, Findings& out) {
    const Evaluated evaluated = Evaluate(expression_, target);
    const cel::Value& result = evaluated.result;
    const JobModel::Reads reads = model_.reads();
    const bool is_spent = evaluated.evaluation.exhausted() && budget_.checks <= 0;
    if (reads.unknown_namespace || (reads.unknown_user && !result.is_true())) {
      unknown_ = reads.unknown_namespace ? Unknown::kNamespace : Unknown::kUser;
    } else if (!result.is_true()) {
      Report(target, evaluated, reads, out);
    }
    return !is_spent;
  }

 private:
  // Both members last until the next call of Evaluate.
  struct Evaluated {
    cel::Value result;
    const cel::Evaluation& evaluation;
  };

  Evaluated Evaluate(const cel::Expression& expression, const RuleTarget& target) {
    const int64_t allowed = std::clamp<int64_t>(budget_.checks, 0, cel::kMaxExpressionCost);
    cel::Evaluation* evaluation = &evaluation_.emplace(std::min(allowed, kLightCost));
    cel::Value result = model_.Evaluate(expression, target, *evaluation);
    if (evaluation->exhausted() && allowed > kLightCost) {
      Budget::Announce(Budget::kHeavy);
      evaluation = &evaluation_.emplace(allowed);
      result = model_.Evaluate(expression, target, *evaluation);
    }
    budget_.checks -= evaluation->cost();
    Budget::Spend(static_cast<size_t>(evaluation->cost()) * kBytesPerCost);
    return {result, *evaluation};
  }

  void Report(const RuleTarget& target, const Evaluated& evaluated, const JobModel::Reads& reads, Findings& out) {
    const cel::Value& result = evaluated.result;
    const bool was_cut_short = evaluated.evaluation.exhausted();
    const Field field = model_.LastField(target, evaluated.evaluation);
    Origin origin = OwnOriginOf(field);
    const bool has_value = field && !field.cell().is_structured();
    // With its runtime unknown, a job's pods are known only as far as the job itself spells them out.
    const bool uncertain = !result.is_false() || (reads.pods && (!has_value || !origin.note.empty()));
    if (uncertain && !was_cut_short && HasUnknownPods(model_.job())) return;
    if (origin.path.empty() && !origin.note.empty()) origin = model_.job().root["spec"].origin();

    std::string message = result.is_false() ? MessageFor(target) : DescribeFailure(result);
    Finding& finding = out.Add(rule_.severity, std::move(origin), std::move(message), rule_.fix);
    // The field that was read last can change with an unrelated edit, so it is no part of the fault's identity.
    finding.magnitude = reads.size;
    finding.subject =
        fmt::format("{}/{}/{}", target.role != nullptr ? target.role->name : "",
                    target.container != nullptr ? target.container->name : "", result.is_false() ? "" : "error");
    if (inputs_ == nullptr) return;
    // A check that was cut short stands for the targets after it too.
    finding.inputs = was_cut_short ? inputs_->OfWholeJob() : inputs_->Of(expression_, target, budget_.inputs);
    Budget::Spend(finding.inputs->sizes.whole.size() * sizeof(double));
    if (has_value && !reads.size) finding.inputs->last_value = fmt::format("{:016x}", HashText(field.Dump()));
  }

  std::string DescribeFailure(const cel::Value& result) const {
    const std::string reason = result.is_error()
                                   ? std::string(result.text())
                                   : fmt::format("its result is of type {}, not bool", PlainName(result.type()));
    return fmt::format("{}the rule cannot be evaluated, since {}", rule_.message.empty() ? "" : rule_.message + ": ",
                       reason);
  }

  std::string MessageFor(const RuleTarget& target) {
    if (rule_.message_expression) {
      const cel::Value text = Evaluate(*rule_.message_expression, target).result;
      if (text.is(cel::Type::kString) && !Trim(text.text()).empty()) return Shorten(Trim(text.text()), kLongestMessage);
    }
    return !rule_.message.empty() ? rule_.message : "this is false: " + Shorten(expression_.source(), 200);
  }

  const CustomRule& rule_;
  const cel::Expression& expression_;
  JobModel& model_;
  InputsReader* inputs_;
  PolicyBudget& budget_;
  std::optional<cel::Evaluation> evaluation_;
  Unknown unknown_ = Unknown::kNothing;
};

}  // namespace

bool HasUnknownPods(const Workload& job) {
  return !job.unchecked.empty() && std::ranges::any_of(job.roles, [](const Role& role) {
    const Origin origin = role.spec.origin();
    return origin.path.empty() && !origin.note.empty();
  });
}

CustomRule ReadCustomRule(const Field& entry, Findings& faults) {
  CheckName(entry["name"], NameFormat::kDnsLabel, "the rule's name", faults);
  CheckRuleFields(entry, faults);
  const std::string_view target = entry["target"].text();
  CustomRule rule{.id = "custom/" + std::string(entry["name"].text()),
                  .target = target == "role"        ? Target::kRole
                            : target == "pod"       ? Target::kPod
                            : target == "container" ? Target::kContainer
                                                    : Target::kObject,
                  .severity = entry["severity"].text() == "warning" ? Severity::kWarning : Severity::kError,
                  .message = std::string(Trim(entry["message"].text())),
                  .fix = std::string(Trim(entry["fix"].text()))};
  rule.expression = ReadExpression(entry["expression"], rule.target, cel::Type::kBool, faults);
  rule.message_expression = ReadExpression(entry["messageExpression"], rule.target, cel::Type::kString, faults);
  try {
    if (entry["schema"]) rule.schema = std::make_shared<JsonSchema>(entry["schema"].ToJson());
  } catch (const Failure& failure) {
    faults.Error(entry["schema"], failure.what(), "correct the schema");
  }
  return rule;
}

Concern ConcernOf(const CustomRule& rule) {
  // A pod's own rule may ask for what only the finished job has, such as a default.
  if (!rule.expression) return rule.target == Target::kObject ? Concern::kObject : Concern::kSize;
  // The object that a controller makes from an admitted job has other metadata and another author, and no queue.
  const cel::Expression& expression = *rule.expression;
  const bool about_submission = expression.Reads(kObjectVariable) || expression.Reads(kOldObjectVariable) ||
                                expression.Reads(kRequestVariable) || expression.Names("queue");
  return about_submission ? Concern::kObject : Concern::kSize;
}

Unknown CheckCustomRule(const Policy& policy, const CustomRule& rule, JobModel& model, InputsReader* inputs,
                        PolicyBudget& budget, Findings& out) {
  const RuleInfo described{.id = rule.id};
  out.Begin(described, policy.name);
  if (rule.expression) {
    ExpressionCheck check(rule, *rule.expression, model, inputs, budget);
    model.ForEachTarget(rule.target, [&](const RuleTarget& target) { return check.Check(target, out); });
    return check.unknown();
  }
  model.ForEachTarget(rule.target, [&](const RuleTarget& target) {
    CheckWithSchema(policy, rule,
                    target.container != nullptr ? target.container->field
                    : target.role != nullptr    ? target.role->pod
                                                : model.job().root,
                    out);
    return true;
  });
  return Unknown::kNothing;
}

}  // namespace jobgate
