#include "engine/review.h"

#include <algorithm>

#include "base/budget.h"
#include "base/text.h"
#include "engine/controller_writes.h"
#include "engine/defaulting.h"
#include "engine/earlier_templates.h"
#include "engine/fixed_rules.h"
#include "engine/gpu_context.h"
#include "engine/judge.h"
#include "engine/mark.h"
#include "engine/observing.h"
#include "engine/owners.h"
#include "engine/parent_limits.h"
#include "engine/scope.h"
#include "engine/selection.h"
#include "job/kind/selection.h"
#include "kinds/workloads/held_rollout.h"
#include "kube/store/review_view.h"
#include "policy/rule_inputs.h"
#include "validate/checks.h"

namespace jobgate {
namespace {

void AddRefusal(const RuleInfo& rule, Path path, std::string message, std::string_view fix, const Settings& settings,
                Verdict& verdict) {
  verdict.Refuse(
      {.rule = std::string(rule.id), .path = std::move(path), .message = std::move(message), .fix = std::string(fix)},
      settings);
}

// Whether each member of `one` that is not `ignored` is the same in `other`, and the other way round.
bool HaveSameMembers(const Field& one, const Field& other, std::initializer_list<std::string_view> ignored) {
  for (const auto [key, value] : one.members()) {
    if (!Contains(ignored, key) && value != other[key]) return false;
  }
  for (const auto [key, value] : other.members()) {
    if (!Contains(ignored, key) && !one[key]) return false;
  }
  return true;
}

// Whether an update changes nothing that a rule reads: finalizers, owners and the like. A custom rule can read beyond
// `spec`.
bool KeepsWhatRulesRead(const Field& root, const Field& old) {
  return root["metadata"]["labels"] == old["metadata"]["labels"] &&
         HaveSameMembers(root["metadata"]["annotations"], old["metadata"]["annotations"], {kLastAppliedAnnotation}) &&
         HaveSameMembers(root, old, {"metadata", "status"});
}

// Whether an update changes nothing that a rule reads, or only suspends.
bool IsHousekeeping(const Draft& now, const Draft& before) {
  const Field root = now.job().root;
  if (KeepsWhatRulesRead(root, before.job().root)) return true;
  // A CronJob's own switch is not Workload::suspend, which is the one that a queue uses.
  const Field suspend = now.job().suspend.nowhere() ? root["spec"]["suspend"] : now.job().suspend;
  if (!suspend.is_true()) return false;
  Edits suspended(before.object());
  suspended.Set(suspend.path(), true);
  return suspended.changed() && KeepsWhatRulesRead(root, Tree(suspended.result()).root());
}

Verdict ValidateMarked(const Request& request, const Settings& settings, const Mark& mark, Draft& now, Draft& before) {
  const Kind& kind = *request.kind;
  const Path spec = {"spec"};
  Verdict verdict;
  if (!ReadMark(kind, now.job())) {
    AddRefusal(kMarkedRule, spec, "this job is marked failed, and cannot be released", kRecreate, settings, verdict);
    return verdict;
  }
  for (Draft* draft : {&now, &before}) {
    draft->Edit([&](const Workload& job, Edits& edits) { kind.holding()->Release(job, edits); });
  }
  if (const std::optional<Field> changed = FindDifference(now.job().root["spec"], before.job().root["spec"])) {
    AddRefusal(kMarkedRule, changed->path(), "this job is marked failed, and a changed spec would not start it",
               kRecreate, settings, verdict);
  } else {
    verdict.findings.push_back(StaysMarked(mark));
  }
  return verdict;
}

// A job's children inherit the exceptions that this annotation names, so only the mutator's own value may be stored.
void CheckExceptionsNote(const Workload& job, const Workload* before, const Scope& scope, const Settings& settings,
                         Verdict& verdict) {
  const Field note = job.root["metadata"]["annotations"][kExceptionsAnnotation];
  if (!note) return;
  const std::string allowed = before != nullptr
                                  ? std::string(before->root["metadata"]["annotations"][kExceptionsAnnotation].text())
                                  : scope.ExceptionsNote();
  if (note.text() == allowed) return;
  AddRefusal(kClaimedExceptionRule, note.path(), "only jobgate may write this annotation", "remove it", settings,
             verdict);
}

Verdict ValidateNew(const Request& request, const Settings& settings, const Scope& scope, Draft& now) {
  const std::optional<Mark> mark = Unmark(*request.kind, now);
  Verdict verdict = settings.observe ? ObserveNew(scope, now) : JudgeWrite(request, settings, scope, now, nullptr);
  if (verdict.decision == Decision::kMarkFailed && !mark) verdict.decision = Decision::kDeny;
  // A mutator has mended it since ours last ran, but it is still held, and its author must hear so.
  if (verdict.decision == Decision::kAllow && mark && !settings.observe) {
    verdict.decision = Decision::kMarkFailed;
    verdict.findings.push_back(StaysMarked(*mark));
  }
  if (request.kind->info().passes_on_exceptions()) CheckExceptionsNote(now.job(), nullptr, scope, settings, verdict);
  return verdict;
}

Verdict ValidateUpdate(const Request& request, const Settings& settings, const Scope& scope, Draft& now,
                       Draft& before) {
  const Kind& kind = *request.kind;
  const std::optional<Mark> mark = ReadMark(kind, before.job());
  if (IsHousekeeping(now, before) && (!mark || ReadMark(kind, now.job()))) return {};
  if (mark) return ValidateMarked(request, settings, *mark, now, before);
  // The controller marks a stuck job with an update.
  Unmark(kind, now);
  Verdict verdict = JudgeWrite(request, settings, scope, now, &before);
  JudgeByParentLimits(scope, now.job(), before.job(), verdict);
  if (kind.info().passes_on_exceptions()) CheckExceptionsNote(now.job(), &before.job(), scope, settings, verdict);
  return verdict;
}

// A Deployment whose own template asks for no accelerator may still make pods from one that does.
Verdict ValidateWorkloadUpdate(const Request& request, const Settings& settings, const Scope& scope, Draft& now,
                               Draft& before) {
  const bool is_selected = IsSelected(request.kind->info(), now.job());
  Verdict verdict = is_selected ? ValidateUpdate(request, settings, scope, now, before) : Verdict();
  JudgeEarlierTemplates(scope, now.job(), before.job(), verdict);
  return verdict;
}

// `kubectl debug` is never refused. Its container can ask for no resource, and can only be shown the node's GPUs.
Verdict ValidateEphemeral(const Request& request, const Settings& settings, const Scope& scope, const Workload& pod) {
  const Path list = {"spec", "ephemeralContainers"};
  Verdict verdict{.findings = Judge(request, settings, scope).SizeOnly(pod).findings};
  std::erase_if(verdict.findings, [&list](const Finding& finding) { return !finding.path.StartsWith(list); });
  return verdict;
}

// Judges a Scale whose job cannot be read. The scaled role alone can still be too large.
Verdict ValidateLoneScale(const Request& request, const Settings& settings, const Scope& scope, const Field& scale,
                          const Context& context) {
  Workload job(scale, request.namespace_name, context);
  Role& role = job.roles.emplace_back("replicas", scale, Field());
  role.replicas = scale["spec"]["replicas"].integer().value_or(0);
  Verdict verdict = Judge(request, settings, scope).SizeOnly(job);
  verdict.unchecked = "the job is not in the cache, so only the replica limit was checked";
  if (verdict.decision == Decision::kAllow) scope.ReportUnapplied(verdict);
  const Policy* limiting = context.has_cluster() ? PolicyThatLimitsGrowth(scope) : nullptr;
  if (limiting != nullptr && verdict.decision == Decision::kAllow) {
    AddRefusal(kScaleRule, {},
               fmt::format("jobgate cannot read the job just now, to check it against policy {}", limiting->name),
               "try again", settings, verdict);
  }
  return verdict;
}

bool IsCached(const Request& request, const Field& scale, const Context& context) {
  const KindInfo& info = request.kind->info();
  const Lookup found = context.Find({info.resource(), request.namespace_name, scale["metadata"]["name"].text()});
  return found.object && !IsPassedOver(info, Draft(*found.object, request, context).job());
}

// A review of /scale holds only the counts. It is judged as the update of its parent that it stands for.
Verdict ValidateScale(const Request& request, const Settings& settings, const Scope& scope, const Context& context) {
  const Tree tree(*request.object);
  const Tree old_tree(request.old_object != nullptr ? *request.old_object : *request.object);
  const Field field = tree.root()["spec"]["replicas"];
  const int64_t replicas = field.integer().value_or(0);
  const int64_t old_replicas = old_tree.root()["spec"]["replicas"].integer().value_or(0);
  // A mirrored count is a field that the tenant can write, so it says nothing of how large the job is.
  const bool mirrored = request.kind->scale_mirror() != nullptr;

  // Every Deployment's scale comes here, and most need no call to the API server.
  const bool is_training = request.kind->info().is_training;
  if (!is_training && (replicas <= old_replicas || scope.set_aside().empty())) return {};

  Verdict verdict;
  if (const auto parent = FindScaledJob(request, old_tree.root(), context)) {
    Draft before(*parent, request, context);
    Draft now(*parent, request, context);
    if (!mirrored)
      before.Edit([&](const Workload& job, Edits& edits) { request.kind->Scale(job, old_replicas, edits); });
    std::optional<std::string> refusal;
    now.Edit([&](const Workload& job, Edits& edits) { refusal = request.kind->Scale(job, replicas, edits); });
    if (refusal) {
      AddRefusal(kScaleRule, {}, Printable(*refusal), "", settings, verdict);
    } else if (!request.kind->info().selector.empty()) {
      // Only the job, and not its Scale, shows whether it is selected.
      Request whole = request;
      whole.object = parent.get();
      verdict = (is_training ? ValidateUpdate : ValidateWorkloadUpdate)(request, settings,
                                                                        Scope(whole, settings, context), now, before);
    } else {
      verdict = ValidateUpdate(request, settings, scope, now, before);
    }
  } else if (!is_training && !IsCached(request, tree.root(), context)) {
    // The cache has those with accelerators, and a web server must be able to grow while the API server is slow.
    verdict.unchecked = "the object could not be read, and is not known to have accelerators";
  } else if (replicas > (mirrored && context.has_cluster() ? 0 : old_replicas)) {
    verdict = ValidateLoneScale(request, settings, scope, tree.root(), context);
  }
  // Whoever shrinks a job need not hear that it is still too large.
  const auto is_forgiven = [](const Finding& finding) { return finding.magnitude && !finding.action; };
  if (replicas <= old_replicas) std::erase_if(verdict.findings, is_forgiven);
  for (Finding& finding : verdict.findings) {
    if (WouldStopJob(finding)) finding.path = field.path();
  }
  return verdict;
}

Verdict ValidateDraft(const Request& request, const Settings& settings, const Scope& scope, const Context& context,
                      Draft& now) {
  if (request.subresource == "scale") return ValidateScale(request, settings, scope, context);
  if (request.subresource == kEphemeralSubresource) return ValidateEphemeral(request, settings, scope, now.job());
  if (!request.subresource.empty() && request.subresource != "resize") return {};
  if (request.old_object == nullptr) return ValidateNew(request, settings, scope, now);
  Draft before(*request.old_object, request, context);
  return (request.kind->info().is_training ? ValidateUpdate : ValidateWorkloadUpdate)(request, settings, scope, now,
                                                                                      before);
}

// Only the validating webhook sees what a queue system's mutator has made of a job.
void CheckQueueHolds(const Request& request, const Settings& settings, const Scope& scope, const Draft& now,
                     Verdict& verdict) {
  if (!request.subresource.empty() || verdict.decision == Decision::kDeny) return;
  const Workload& job = now.job();
  for (const QueueSystem* system : QueueSystems()) {
    if (!SkipsDefaultQueue(*system, scope, job)) continue;
    const QueueSystemInfo& info = system->info();
    const Field queue = job.labels[info.queue_label];
    AddRefusal(
        *info.gate_rule, queue.path(),
        fmt::format("{} has not seen the default queue {}, so the pods would start without quota", info.name,
                    Show(queue)),
        fmt::format("write this label in the manifest; the platform team can have jobgate's mutator run before {}'s",
                    info.name),
        settings, verdict);
  }
}

// A job that is stored already can still get a status, and lose its finalizers.
Verdict RefuseAsTooLarge(const Request& request, const Settings& settings) {
  if (request.subresource == "status") return {};
  if (request.old_object != nullptr) {
    const Tree now(*request.object);
    const Tree old(*request.old_object);
    if (KeepsWhatRulesRead(now.root(), old.root())) return {};
  }
  std::string fix = "use fewer roles, containers and list items, and move data to a file";
  if (settings.policies != nullptr && settings.policies->by_namespace.contains(request.namespace_name))
    fix += "; or simplify this namespace's NamespacePolicies, whose work counts too";
  Verdict verdict;
  AddRefusal(kTooLargeRule, request.kind->info().is_kubernetes_object ? Path{"spec"} : Path(),
             fmt::format("with all that is merged into it and added to it, the job is too large to judge in {} MiB",
                         Budget::kLimit >> 20),
             fix, settings, verdict);
  return verdict;
}

// The API server sends some objects that it cannot tell from those that are selected.
bool IsOutOfScope(const Request& request, const Settings& settings, const Workload& job) {
  const KindInfo& info = request.kind->info();
  if (info.is_training)
    return !request.from_file && IsPassedOver(info, job) && PolicyThatSelectsAll(settings.policies, info) == nullptr;
  if (IsSelected(info, job)) return false;
  return request.old_object == nullptr || !workloads::GrowsHeldRollout(job.root, Tree(*request.old_object).root());
}

// Gives `step` the scope, the context and the draft of one review, within one Budget.
template <typename Step>
Verdict RunReviewStep(const Request& request, const Settings& settings, const Context& cluster, const Step& step) {
  if (request.operation == Operation::kDelete || IsSettledChild(request, settings)) return {};
  const Budget budget;
  const StatedContext stated(cluster, settings.versions);
  const GpuContext with_gpus(stated, settings, request.can_retry);
  const ReviewView context(with_gpus);
  try {
    Draft draft(*request.object, request, context);
    const KindInfo& info = request.kind->info();
    if (info.selector.empty() || request.subresource == "scale")
      return step(Scope(request, settings, context), context, draft);
    if (IsOutOfScope(request, settings, draft.job())) return {};
    Verdict verdict = step(Scope(request, settings, context), context, draft);
    // No owner has answered for an ephemeral container.
    if (!info.is_training && request.subresource != kEphemeralSubresource)
      ExcuseWhatOwnerAnswersFor(*settings.catalog, draft.job(), verdict);
    return verdict;
  } catch (const OverBudget&) {
    return RefuseAsTooLarge(request, settings);
  }
}

}  // namespace

Verdict Mutate(const Request& request, const Settings& settings, const Context& cluster) {
  Verdict result =
      RunReviewStep(request, settings, cluster, [&](const Scope& scope, const Context& context, Draft& draft) {
        Verdict verdict = MutateDraft(request, settings, scope, context, draft);
        if (verdict.decision != Decision::kDeny) verdict.patch = draft.patch();
        return verdict;
      });
  // An update needs none of our defaults to be safe, so the validator may decide.
  if (result.decision == Decision::kDeny && request.old_object != nullptr) return {};
  return result;
}

Verdict Validate(const Request& request, const Settings& settings, const Context& cluster) {
  return RunReviewStep(request, settings, cluster, [&](const Scope& scope, const Context& context, Draft& draft) {
    Verdict verdict = ValidateDraft(request, settings, scope, context, draft);
    // An observing server gives no job a queue.
    if (!settings.observe) CheckQueueHolds(request, settings, scope, draft, verdict);
    return verdict;
  });
}

Verdict Review(const Request& request, const Settings& settings, const Context& cluster) {
  return RunReviewStep(request, settings, cluster, [&](const Scope& scope, const Context& context, Draft& draft) {
    MutateDraft(request, settings, scope, context, draft);
    Patch patch = draft.patch();
    Verdict verdict = ValidateDraft(request, settings, scope, context, draft);
    verdict.patch = std::move(patch);
    return verdict;
  });
}

void Verdict::Refuse(Finding finding, const Settings& settings) {
  finding.action = Action::kDeny;
  if (settings.observe) {
    Observe(finding);
  } else {
    decision = Decision::kDeny;
  }
  findings.push_back(std::move(finding));
}

std::vector<std::string_view> Settings::UsersOf(const ControllerInfo& controller) const {
  const auto given = controller_users.find(controller.name);
  if (given == controller_users.end()) return controller.users;
  return {given->second.begin(), given->second.end()};
}

std::string_view DecisionName(Decision decision) {
  return decision == Decision::kAllow ? "allow" : decision == Decision::kDeny ? "deny" : "mark-failed";
}

std::string Describe(const Finding& finding) {
  return fmt::format("{}{}{} [{}]", finding.message, finding.fix.empty() ? "" : "; ", finding.fix, finding.rule);
}

std::string DescribeWithPath(const Finding& finding) {
  return finding.path.empty() ? Describe(finding) : finding.path.str() + ": " + Describe(finding);
}

bool WouldStopJob(const Finding& finding) {
  return finding.severity == Severity::kError || finding.observed >= Action::kMarkFailed;
}

Decision DecisionFor(const Finding& finding) {
  if (finding.severity != Severity::kError) return Decision::kAllow;
  return finding.action == Action::kMarkFailed ? Decision::kMarkFailed : Decision::kDeny;
}

Decision DecisionFor(const std::vector<Finding>& findings) {
  Decision decision = Decision::kAllow;
  for (const Finding& finding : findings) decision = std::max(decision, DecisionFor(finding));
  return decision;
}

}  // namespace jobgate
