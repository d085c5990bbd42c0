#include "engine/judge.h"

#include <algorithm>

#include "base/budget.h"
#include "base/text.h"
#include "document/known_credentials.h"
#include "engine/fixed_rules.h"
#include "engine/observing.h"
#include "engine/ratchet.h"
#include "engine/selection.h"
#include "engine/withheld.h"
#include "job/kind/selection.h"
#include "policy/custom_rules.h"
#include "validate/checks.h"
#include "validate/schema/crd_validations.h"

namespace jobgate {
namespace {

void CheckSchema(const Request& request, const Settings& settings, const Workload& job, Findings& out) {
  SchemaOptions options = request.kind->info().schema_options;
  // A field that reaches the webhook is one that the cluster knows, unless the kind has no schema there at all.
  if (!request.from_file && options.unknown_fields == UnknownFields::kRefuse)
    options.unknown_fields = UnknownFields::kIgnore;
  if (const auto replaced = settings.schemas.find(request.kind); replaced != settings.schemas.end()) {
    replaced->second.Check(job.root, options, out);
    if (!settings.keeps_built_in_schemas) return;
    options.unknown_fields = UnknownFields::kIgnore;
  }
  if (const Schema* schema = request.kind->schema()) schema->Check(job.root, options, out);
}

// Findings must hold no credential, since they go to CI logs, Events and a job's status.
void MaskCredentialsOf(const Cell& object, std::vector<Finding>& findings) {
  if (findings.empty()) return;
  std::vector<std::string_view> texts;
  for (const Finding& finding : findings) texts.insert(texts.end(), {finding.message, finding.fix});
  const KnownCredentials credentials = KnownCredentials::ShownIn(object, texts);
  if (credentials.empty()) return;
  for (Finding& finding : findings) {
    finding.message = credentials.Mask(finding.message);
    finding.fix = credentials.Mask(finding.fix);
  }
}

}  // namespace

void Judge::KeepBuiltIn(std::vector<Finding> findings, Verdict& verdict) const {
  for (Finding& finding : findings) {
    if (const std::optional<RuleLevel> level = scope_.LevelOf(finding.rule)) {
      if (*level == RuleLevel::kOff) continue;
      finding.severity = *level == RuleLevel::kError ? Severity::kError : Severity::kWarning;
    }
    if (finding.severity == Severity::kError) finding.action = scope_.on_invalid();
    verdict.findings.push_back(std::move(finding));
  }
}

FindingsOptions Judge::BuiltInOptions(bool exhaustive) const {
  FindingsOptions options{.exhaustive = exhaustive, .limit = settings_.max_findings};
  if (scope_.changes_rules()) {
    options.is_softened = [this](std::string_view rule) {
      return scope_.LevelOf(rule).value_or(RuleLevel::kError) != RuleLevel::kError;
    };
  }
  return options;
}

void Judge::FindBuiltIn(const Workload& job, const Workload* before, bool exhaustive, Verdict& verdict) const {
  static const RuleList kObjectRules = JoinRuleTables({ObjectRules()});
  const Kind& kind = *request_.kind;
  Findings found(BuiltInOptions(exhaustive));
  CheckSchema(request_, settings_, job, found);
  if (kind.info().is_kubernetes_object) RunRules(kObjectRules, job, before, found);
  RunRules(kind.rules(), job, before, found);
  for (const QueueSystem* system : QueueSystems()) RunRules(system->info().job_rules, job, before, found);
  // The CRD's rules come last, since where a built-in rule finds the same fault it says more.
  if (const auto validations = settings_.validations.find(&kind); validations != settings_.validations.end()) {
    found.Begin(kCrdValidationRule);
    validations->second->Check(job.root, found);
  }
  verdict.omitted += found.omitted();
  KeepBuiltIn(found.Take(), verdict);
}

Action Judge::ActionFor(const Policy& policy, Concern concern) const {
  // A held job's controller still makes its child, which would be refused for the same fault, again and again.
  const bool child_is_refused = concern != Concern::kObject && request_.kind->info().passes_on_exceptions();
  return policy.action == Action::kMarkFailed && child_is_refused ? Action::kDeny : policy.action;
}

void Judge::FindRequiredBy(const Policy& policy, JobModel& model, InputsReader* inputs, const Search& search,
                           Verdict& verdict) const {
  // Each has its own Findings, so that a flood from one cannot crowd out another.
  const auto run = [&](std::string_view rule, Concern concern, const auto& check) {
    if (concern != search.only.value_or(concern) || scope_.Lifts(policy, rule) || !scope_.Holds(concern)) return;
    Findings found({.exhaustive = search.exhaustive});
    check(found);
    verdict.omitted += found.omitted();
    for (Finding& finding : found.Take()) {
      if (finding.severity == Severity::kError) finding.action = ActionFor(policy, concern);
      verdict.findings.push_back(std::move(finding));
    }
  };
  for (const Requirement* requirement : AllRequirements()) {
    if (!requirement->check.stated(policy)) continue;
    if (requirement->check.concern != Concern::kSize && !scope_.HoldsWholly(policy)) continue;
    const bool in_part = requirement->check.part != nullptr && !scope_.Holds(requirement->check.concern);
    run(requirement->id, in_part ? Concern::kPods : requirement->check.concern, [&](Findings& found) {
      found.Begin(*requirement, policy.name);
      if (requirement->check.of_model != nullptr) return requirement->check.of_model(policy, model, found);
      (in_part ? requirement->check.part : requirement->check.whole)(policy, model.job(), found);
    });
  }
  // A search of one concern may be given only counts, and a custom rule needs the whole job.
  if (search.only || !request_.starts_pods || !scope_.HoldsWholly(policy)) return;
  PolicyBudget budget;
  for (const CustomRule& rule : policy.custom) {
    run(rule.id, ConcernOf(rule), [&](Findings& found) {
      const Unknown unknown = CheckCustomRule(policy, rule, model, inputs, budget, found);
      if (unknown == Unknown::kNamespace)
        scope_.NoteUnknownNamespace(fmt::format("{} of policy {}", rule.id, policy.name));
      if (unknown != Unknown::kUser) return;
      verdict.AddUnchecked(fmt::format("{} of policy {} depends on who submits the job", rule.id, policy.name));
    });
  }
}

void Judge::FindRequired(const Workload& job, const Search& search, Verdict& verdict) const {
  const bool knows_user = request_.from_file || request_.can_retry || !request_.user.name.empty();
  // A search of one concern is given a sum of counts, which its kind has not read.
  const Lifecycle* lifecycle = search.only ? nullptr : request_.kind->lifecycle();
  const bool is_elsewhere = lifecycle != nullptr && lifecycle->ManagedElsewhere(job);
  JobModel model(job, {.kind = (scope_.parent_kind() != nullptr ? scope_.parent_kind() : request_.kind)->info().kind,
                       .old_object = search.old_object,
                       .user = knows_user ? &request_.user : nullptr,
                       .job_namespace = &scope_.job_namespace(),
                       .runs_in_namespace = request_.kind->info().is_kubernetes_object && !is_elsewhere});
  // Only an update and a baseline compare faults.
  InputsReader inputs(model);
  const bool is_compared = (search.exhaustive || request_.from_file) && !search.cluster_only;
  for (const Policy* policy : scope_.policies()) {
    if (search.unselected && !SelectsAll(*policy, request_.kind->info())) continue;
    if (!policy->own_namespace.empty()) {
      if (search.cluster_only) continue;
      // A tenant wrote both the policy and the job, so what they cost together counts.
      for (const Role& role : job.roles) Budget::Spend(policy->size * (1 + role.containers.size()));
    }
    FindRequiredBy(*policy, model, is_compared ? &inputs : nullptr, search, verdict);
  }
}

std::set<std::tuple<std::string, std::string, Path>> Judge::BrokenClusterRequirements(const Workload& job) const {
  Verdict verdict;
  FindRequired(job, {.exhaustive = true, .cluster_only = true}, verdict);
  std::set<std::tuple<std::string, std::string, Path>> broken;
  for (const Finding& finding : verdict.findings) {
    // An expression's finding points at what it read last, which a default can change.
    if (finding.action)
      broken.emplace(finding.policy, finding.rule + finding.subject, finding.subject.empty() ? finding.path : Path());
  }
  return broken;
}

// A job that was not selected has met only the policies that name its kind.
std::vector<Finding> Judge::FindOldErrors(const Workload& before, bool was_selected) const {
  Verdict earlier;
  if (was_selected) FindBuiltIn(before, nullptr, /*exhaustive=*/true, earlier);
  FindRequired(before, {.exhaustive = true, .unselected = !was_selected}, earlier);
  return std::move(earlier.findings);
}

// In a cluster, what a runtime makes of the job is judged when it is made. A run on files has no later chance.
void Judge::WarnOfUnknownPods(Verdict& verdict) const {
  for (const Policy* policy : scope_.policies()) {
    std::vector<std::string_view> rules;
    const auto note = [&](std::string_view rule) {
      const auto is_it = [&](const Finding& found) { return found.policy == policy->name && found.rule == rule; };
      if (!scope_.Lifts(*policy, rule) && std::ranges::none_of(verdict.findings, is_it)) rules.push_back(rule);
    };
    for (const Requirement* requirement : AllRequirements()) {
      const bool is_about_pods =
          requirement->check.concern == Concern::kPods || requirement->check.concern == Concern::kSize;
      // These two only say that another limit was not checked.
      if (is_about_pods && !Contains({kUnknownSizeRuleId, kUncountedGpusRuleId}, requirement->id) &&
          requirement->check.stated(*policy))
        note(requirement->id);
    }
    for (const CustomRule& rule : policy->custom) {
      if (rule.target != CustomRule::Target::kObject || ConcernOf(rule) == Concern::kSize) note(rule.id);
    }
    if (rules.empty()) continue;
    verdict.findings.push_back({.rule = std::string(kUncheckedRule.id),
                                .severity = Severity::kWarning,
                                .path = {"spec", "runtimeRef"},
                                .message = fmt::format("{} of policy {} cannot be checked without the job's runtime",
                                                       ListOf(rules, "and"), policy->name),
                                .fix = "lint the job together with its runtime, or with --cluster or --snapshot"});
  }
}

// Warns only of an exception that this job needs.
void Judge::WarnOfExpiry(const Workload& job, Verdict& verdict) const {
  std::set<Time> ends;
  for (const Scope::Lifted& lifted : scope_.lifted()) {
    if (lifted.exception->until <= job.context->Now() + kExpiryNotice) ends.insert(lifted.exception->until);
  }
  // Each costs a whole judgement, and a team can write hundreds.
  constexpr size_t kMostEnds = 8;
  while (ends.size() > kMostEnds) ends.erase(std::prev(ends.end()));
  for (const Time end : ends) {
    const Scope later(request_, settings_, *job.context, end);
    const Judge judge(request_, settings_, later);
    Verdict then;
    judge.FindBuiltIn(job, nullptr, /*exhaustive=*/false, then);
    judge.FindRequired(job, {}, then);
    for (const Scope::Lifted& lifted : scope_.lifted()) {
      const auto needed = std::ranges::find_if(then.findings, [&](const Finding& finding) {
        return finding.action >= Action::kMarkFailed && lifted.Covers(finding.policy, finding.rule);
      });
      if (lifted.exception->until != end || needed == then.findings.end()) continue;
      verdict.findings.push_back(
          {.rule = std::string(kExpiringExceptionRule.id),
           .severity = Severity::kWarning,
           .path = needed->path,
           .message = fmt::format("the job passes {} only by the exception {} of policy {}, which expires at {}",
                                  needed->rule, Quote(lifted.exception->reason), lifted.policy->name, FormatTime(end)),
           .fix = "have the exception renewed, or meet the rule by then"});
    }
  }
}

void Judge::Decide(const Workload& job, Verdict& verdict) const {
  for (Finding& finding : verdict.findings) {
    if (!finding.action) continue;
    if (finding.action == Action::kMarkFailed) {
      const bool markable = scope_.may_mark() && !finding.crashes_operator &&
                            request_.kind->holding()->HoldIsHarmless(job, finding.rule) &&
                            (settings_.can_write_status || !request_.kind->info().has_status);
      if (!markable) finding.action = Action::kDeny;
    }
    if (settings_.observe) Observe(finding);
    if (finding.action <= Action::kWarn) {
      finding.severity = Severity::kWarning;
    } else {
      verdict.decision =
          std::max(verdict.decision, finding.action == Action::kDeny ? Decision::kDeny : Decision::kMarkFailed);
    }
  }
}

Verdict Judge::Full(const Draft& now, const Draft* stored, Writer writer) const {
  const Workload& job = now.job();
  const Workload* before = stored != nullptr ? &stored->job() : nullptr;
  Verdict verdict{.unchecked = job.unchecked};
  KeepBuiltIn(request_.reader_findings, verdict);
  // On an update no finding may be dropped before the comparison, or an old fault could hide a new one.
  const bool is_update = before != nullptr;
  const KindInfo& info = request_.kind->info();
  const bool enters_selection =
      is_update && writer == Writer::kAuthor && !IsSelected(info, *before) && IsSelected(info, job);
  FindBuiltIn(job, enters_selection ? nullptr : before, is_update, verdict);
  FindRequired(job, {.exhaustive = is_update, .old_object = is_update ? &stored->object() : nullptr}, verdict);
  const auto is_error = [](const Finding& finding) { return finding.action.has_value(); };
  if (is_update && std::ranges::any_of(verdict.findings, is_error)) {
    ForgiveOldErrors(FindOldErrors(*before, !enters_selection), stored->object(), verdict.findings, now.object(),
                     writer);
  }
  if (settings_.from_snapshot) WithheldValues(job, request_.from_file).SetAside(scope_, verdict);
  if (request_.from_file && HasUnknownPods(job)) WarnOfUnknownPods(verdict);
  AddClusterFindings(*request_.kind, scope_, job, enters_selection ? nullptr : before, verdict);
  KeepTightestCaps(scope_, verdict.findings);
  Decide(job, verdict);
  if (is_update) ThinFindings(verdict);
  MaskCredentialsOf(now.object(), verdict.findings);
  if (is_update) MaskCredentialsOf(stored->object(), verdict.findings);
  AddPolicyRemarks(scope_, verdict.findings);
  if (!is_update && verdict.decision == Decision::kAllow && !settings_.observe) WarnOfExpiry(job, verdict);
  scope_.ReportUnapplied(verdict);
  return verdict;
}

Verdict Judge::SizeOnly(const Workload& job) const {
  Verdict verdict;
  FindRequired(job, {.only = Concern::kSize}, verdict);
  Decide(job, verdict);
  return verdict;
}

Verdict Judge::Early(const Workload& job) const {
  RuleList rules;
  std::ranges::copy_if(request_.kind->rules(), std::back_inserter(rules), &Rule::before_mutators);
  Findings found(BuiltInOptions(/*exhaustive=*/false));
  RunRules(rules, job, nullptr, found);
  Verdict verdict;
  KeepBuiltIn(found.Take(), verdict);
  for (Finding& finding : verdict.findings) {
    finding.severity = Severity::kWarning;
    finding.action.reset();
  }
  MaskCredentialsOf(job.root.cell(), verdict.findings);
  return verdict;
}

}  // namespace jobgate
