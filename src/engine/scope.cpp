#include "engine/scope.h"

#include <algorithm>
#include <iterator>

#include "base/text.h"
#include "engine/fixed_rules.h"
#include "engine/owners.h"
#include "engine/selection.h"
#include "job/kind/selection.h"
#include "job/totals.h"
#include "kube/owner.h"

namespace jobgate {
namespace {

// Anyone can write an owner reference, so a child is known by the account that writes it.
const Kind* KindWhoseControllerWrites(const Request& request, const Settings& settings) {
  const KindInfo& info = request.kind->info();
  for (const Kind* parent : settings.catalog->kinds()) {
    if (parent->info().FindChild(info.group, info.kind) == nullptr) continue;
    if (Contains(settings.UsersOf(parent->info().controller), request.user.name)) return parent;
  }
  return nullptr;
}

// Null unless the Context has the very object that `owner` refers to.
Document FindOwner(const Kind& kind, const Owner& owner, std::string_view namespace_name, const Context& context) {
  Lookup found = context.Find({kind.info().resource(), namespace_name, owner.name});
  if (!found.object || !owner.Is(Tree(*found.object).root())) return nullptr;
  return std::move(found.object);
}

bool IsFor(const Exception& exception, const User& user) {
  return MatchesAnyGlob(exception.users, user.name) || std::ranges::any_of(user.groups, [&](const std::string& group) {
           return MatchesAnyGlob(exception.groups, group);
         });
}

// Until the cache has the parent, any exception may have been its author's, which is no reason to refuse.
bool MayInherit(const Exception& exception, const Cell* parent) {
  if (parent == nullptr) return true;
  // Only a whole name counts, since a team's own exception can hold any text in its name.
  const Document names = ReadJsonAnnotation(Tree(*parent).root(), kExceptionsAnnotation);
  return names->is_array() && std::ranges::count(names->children(), exception.name, &Cell::text) > 0;
}

std::string_view NameOfJob(const Field& root, const KindInfo& info) {
  if (!info.is_kubernetes_object) return root["name"].text();
  return root["metadata"][root["metadata"]["name"] ? "name" : "generateName"].text();
}

}  // namespace

bool IsPartOfKnownJob(const Catalog& catalog, const Kind& kind, const Workload& child) {
  if (!kind.info().is_training) return IsWithinKnownOwner(catalog, child);
  const Kind* parent = catalog.KindOfOwner(kind, child.root);
  if (parent == nullptr) return false;
  const Owner owner = OwnerOf(child.root);
  const bool same_name = parent->info().FindChild(kind.info().group, kind.info().kind)->same_name;
  if (same_name && owner.name != child.name) return false;
  const Document found = FindOwner(*parent, owner, child.namespace_name, *child.context);
  if (found == nullptr || same_name) return found != nullptr;
  // Naming a small job as its owner must not hide a large one.
  const Tree tree(*found);
  Workload whole = parent->Read(tree.root(), child.namespace_name, *child.context);
  for (Role& role : whole.roles) role.replicas = role.peak_replicas();
  return TotalGpus(child) <= TotalGpus(whole);
}

Scope::Scope(const Request& request, const Settings& settings, const Context& context, std::optional<Time> at)
    : request_(request),
      settings_(settings),
      parent_kind_(KindWhoseControllerWrites(request, settings)),
      namespace_(request.kind->info().namespaced ? request.namespace_name : std::string_view(), context,
                 settings.namespace_labels.is_null() ? nullptr : &settings.namespace_labels) {
  if (settings.policies == nullptr) return;
  const KindInfo& info = (parent_kind_ != nullptr ? parent_kind_ : request.kind)->info();
  std::vector<const Policy*> undecided;
  policies_ = settings.policies->Matching(namespace_, info.name(), info.group, &undecided);
  for (const std::string_view name : info.selected_by_names) {
    for (const Policy* policy : settings.policies->Matching(namespace_, name, info.group, &undecided)) {
      if (std::ranges::count(policies_, policy) == 0) policies_.push_back(policy);
    }
  }
  for (const Policy* policy : undecided) NoteUnknownNamespace("policy " + policy->name);

  const Tree tree(*request.object);
  const bool inherits =
      parent_kind_ != nullptr && settings.catalog->KindOfOwner(*request.kind, tree.root()) == parent_kind_;
  if (inherits) parent_ = FindOwner(*parent_kind_, OwnerOf(tree.root()), namespace_.name(), context);
  for (const Policy*& policy : policies_) {
    changes_rules_ = changes_rules_ || !policy->rules.empty();
    if (policy->exceptions.empty()) continue;
    FindExceptions(policy, inherits ? OwnerOf(tree.root()).name : NameOfJob(tree.root(), info), inherits,
                   at.value_or(context.Now()));
  }
  if (!info.selector.empty()) SetAsideUnlessSelected(context);
}

void Scope::SetAsideUnlessSelected(const Context& context) {
  const Kind& kind = *request_.kind;
  const Tree tree(*request_.object);
  if (policies_.empty() || IsSelected(kind.info(), kind.Read(tree.root(), request_.namespace_name, context))) return;
  const auto others = std::stable_partition(policies_.begin(), policies_.end(),
                                            [&](const Policy* policy) { return SelectsAll(*policy, kind.info()); });
  set_aside_.assign(others, policies_.end());
  policies_.erase(others, policies_.end());
}

void Scope::FindExceptions(const Policy*& policy, std::string_view job_name, bool inherits, Time now) {
  std::vector<const Exception*> holding;
  for (const Exception& exception : policy->exceptions) {
    if (!exception.namespaces.empty() && !MatchesAnyGlob(exception.namespaces, namespace_.name())) continue;
    if (!exception.jobs.empty() && !MatchesAnyGlob(exception.jobs, job_name)) continue;
    const bool is_theirs = !exception.is_personal() || IsFor(exception, request_.user);
    if (now >= exception.until) {
      if (is_theirs) expired_.push_back({policy, &exception});
    } else if (is_theirs || (inherits && MayInherit(exception, parent_.get()))) {
      holding.push_back(&exception);
    }
  }
  if (std::ranges::any_of(holding, [](const Exception* exception) { return !exception->raised_rules.empty(); })) {
    Policy& raised = *raised_.emplace_back(std::make_unique<Policy>(*policy));
    RaiseLimits(holding, raised.limits);
    policy = &raised;
  }
  for (const Exception* exception : holding) lifted_.push_back({policy, exception});
  changes_rules_ = changes_rules_ || !holding.empty();
}

bool Scope::Lifted::Covers(std::string_view owner, std::string_view rule) const {
  return (owner.empty() || owner == policy->name) &&
         (std::ranges::count(exception->rules, rule) > 0 || std::ranges::count(exception->raised_rules, rule) > 0);
}

const Exception* Scope::FindExpired(std::string_view owner, std::string_view rule) const {
  const Exception* latest = nullptr;
  for (const Lifted& expired : expired_) {
    if (expired.Covers(owner, rule) && (latest == nullptr || expired.exception->until > latest->until))
      latest = expired.exception;
  }
  // One that was renewed is no longer the reason.
  const auto covers = [&](const Lifted& lifted) { return lifted.Covers(owner, rule); };
  return std::ranges::any_of(lifted_, covers) ? nullptr : latest;
}

void Scope::ReportUnapplied(Verdict& verdict) const {
  const bool loading = settings_.policies != nullptr && settings_.policies->loading;
  if (!loading && unapplied_.empty()) return;
  const std::vector<std::string_view> parts(unapplied_.begin(), unapplied_.end());
  const std::string reason = loading
                                 ? "jobgate has not read the cluster's policy objects yet"
                                 : fmt::format("the labels of namespace {} are not known, so {} could not be applied",
                                               Quote(namespace_.name()), ListOf(parts, "and"));
  if (!request_.can_retry || settings_.observe) {
    verdict.unapplied = reason;
    if (request_.from_file)
      verdict.unapplied += " (give them with --namespace-labels, a Namespace in the files, or --snapshot)";
    verdict.AddUnchecked(verdict.unapplied);
    return;
  }
  // What was found may be wrong too, since what is missing could have added a default or an exception.
  verdict = {
      .decision = Decision::kDeny,
      .findings = {
          {.rule = std::string(kTryAgainRule.id),
           .path = request_.kind->info().is_kubernetes_object ? Path{"metadata"} : Path(),
           .message = reason,
           .fix = settings_.can_write_status ? "try again" : "try again once jobgate is run with access to the cluster",
           .action = Action::kDeny}}};
}

bool Scope::holds_more_than_size() const {
  return request_.kind->info().is_training ||
         std::ranges::any_of(policies_, [this](const Policy* policy) { return HoldsWholly(*policy); });
}

std::vector<const Policy*> Scope::PoliciesThatOnlySoften() const {
  std::vector<const Policy*> policies = set_aside_;
  std::ranges::copy_if(policies_, std::back_inserter(policies),
                       [this](const Policy* policy) { return !HoldsWholly(*policy); });
  return policies;
}

bool Scope::Holds(Concern concern) const {
  if (!request_.kind->info().is_job) return concern == Concern::kPods;
  if ((parent_kind_ == nullptr && request_.starts_pods) || concern == Concern::kPods || concern == Concern::kSize)
    return true;
  return concern == Concern::kRunTime && ParentLeavesDeadlineToChild();
}

// Until the cache has the parent, it may have a deadline, which is no reason to refuse.
bool Scope::ParentLeavesDeadlineToChild() const {
  if (!parent_) return false;
  const Tree tree(*parent_);
  // With no context, the parent is read without its runtime, so any deadline that it shows is its own.
  const EmptyContext nothing;
  const Workload parent = parent_kind_->Read(tree.root(), request_.namespace_name, nothing);
  return std::ranges::none_of(parent.deadlines, &Field::exists);
}

bool Scope::Lifts(const Policy& policy, std::string_view rule) const {
  return std::ranges::any_of(lifted_, [&](const Lifted& lifted) {
    return lifted.policy == &policy && std::ranges::count(lifted.exception->rules, rule) > 0;
  });
}

std::optional<RuleLevel> Scope::LevelOf(std::string_view rule) const {
  std::optional<RuleLevel> strictest;
  for (const Policy* policy : policies_) {
    if (!HoldsWholly(*policy)) continue;
    const auto stated = policy->rules.find(rule);
    const bool lifted = Lifts(*policy, rule);
    if (!lifted && stated == policy->rules.end()) continue;
    strictest = std::max(strictest.value_or(RuleLevel::kOff), lifted ? RuleLevel::kOff : stated->second);
  }
  for (const Policy* policy : PoliciesThatOnlySoften()) {
    if (strictest) break;
    const auto stated = policy->rules.find(rule);
    if (stated != policy->rules.end() && stated->second != RuleLevel::kError) strictest = stated->second;
    if (Lifts(*policy, rule)) strictest = RuleLevel::kOff;
  }
  return strictest;
}

Action Scope::on_invalid() const {
  std::optional<Action> of_cluster;
  std::optional<Action> of_namespace;
  for (const Policy* policy : policies_) {
    if (!HoldsWholly(*policy)) continue;
    std::optional<Action>& strictest = policy->own_namespace.empty() ? of_cluster : of_namespace;
    strictest = std::max(strictest, policy->on_invalid);
  }
  for (const Policy* policy : PoliciesThatOnlySoften()) {
    if (!of_cluster && policy->own_namespace.empty() && policy->on_invalid <= Action::kWarn)
      of_cluster = policy->on_invalid;
  }
  const Action action = std::max(of_cluster.value_or(Action::kDeny), of_namespace.value_or(Action::kAudit));
  const bool only_warns = parent_kind_ != nullptr || (!request_.from_file && !holds_more_than_size());
  return only_warns ? std::min(action, Action::kWarn) : action;
}

bool Scope::may_mark() const {
  const auto marks = [](const Policy* policy) {
    return policy->action == Action::kMarkFailed || policy->on_unrunnable == Action::kMarkFailed;
  };
  return parent_kind_ == nullptr && request_.operation == Operation::kCreate && request_.kind->holding() != nullptr &&
         (on_invalid() == Action::kMarkFailed || std::ranges::any_of(policies_, marks));
}

StatusOptions StatusOptionsOf(const std::vector<const Policy*>& policies) {
  return {.extra_conditions = std::ranges::any_of(policies, &Policy::extra_conditions)};
}

std::string Scope::ExceptionsNote() const {
  Json names = Json::array();
  for (const Lifted& lifted : lifted_) {
    if (lifted.exception->is_personal()) names.push_back(lifted.exception->name);
  }
  return names.empty() ? "" : DumpJson(names);
}

}  // namespace jobgate
