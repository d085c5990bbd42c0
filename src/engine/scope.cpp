#include "engine/scope.h"

#include <algorithm>

#include "document/text.h"
#include "kinds/trainer/trainer.h"

namespace jobgate {
namespace {

constexpr std::string_view kTrainJob = "TrainJob";

template <typename Strings>
bool Has(const Strings& strings, std::string_view wanted) {
  return std::ranges::find(strings, wanted) != strings.end();
}

Node TrainJobOwner(const Node& object) {
  const Node owner = OwningTrainJob(object);
  return owner["apiVersion"].text().starts_with(kTrainerGroup) ? owner : Node();
}

bool IsFor(const Exception& exception, const User& user) {
  return MatchesAnyGlob(exception.users, user.name) || std::ranges::any_of(user.groups, [&](const std::string& group) {
           return MatchesAnyGlob(exception.groups, group);
         });
}

// The note on the owning TrainJob. Nothing if the cache does not have that job yet, which is no reason to refuse.
std::optional<std::string> InheritedNote(const Node& owner, std::string_view namespace_name, const Context& context) {
  const Lookup parent = context.Find({kTrainJobResource, namespace_name, owner["name"].text()});
  if (!parent.object) return std::nullopt;
  const Tree tree(*parent.object);
  const Node metadata = tree.root()["metadata"];
  if (metadata["uid"].text() != owner["uid"].text()) return std::nullopt;
  return std::string(metadata["annotations"][kExceptionsAnnotation].text());
}

}  // namespace

bool IsTrainJob(const Kind& kind) { return kind.info().kind == kTrainJob; }

Scope::Scope(const Request& request, const Settings& settings, const Context& context) : request_(request) {
  const KindInfo& info = request.kind->info();
  const Tree tree(*request.object);
  // Anyone can write an owner reference, so it counts only from the controller's own account.
  const bool from_trainer = info.kind == "JobSet" && Has(settings.trainer_users, request.user.name);
  const Node owner = from_trainer ? TrainJobOwner(tree.root()) : Node();
  is_trainers_ = from_trainer;
  if (settings.policies == nullptr) return;

  const std::string_view namespace_name = info.namespaced ? request.namespace_name : std::string_view();
  policies_ = is_trainers_ ? settings.policies->Matching(namespace_name, kTrainJob, kTrainerGroup)
                           : settings.policies->Matching(namespace_name, info.kind, info.group);
  for (const Policy* policy : policies_) {
    changes_rules_ = changes_rules_ || !policy->rules.empty();
    for (const Exception& exception : policy->exceptions) {
      if (context.Now() >= exception.until) continue;
      if (!exception.namespaces.empty() && !MatchesAnyGlob(exception.namespaces, namespace_name)) continue;
      if (exception.is_personal() && !IsFor(exception, request.user)) {
        if (!owner) continue;
        const std::optional<std::string> note = InheritedNote(owner, namespace_name, context);
        if (note && note->find(DumpJson(exception.name)) == std::string::npos) continue;
      }
      lifted_.push_back({policy, &exception});
      changes_rules_ = true;
    }
  }
}

bool Scope::Holds(Concern concern) const {
  if (!request_.kind->info().is_job) return concern == Concern::kPods;
  return concern != Concern::kObject || !is_trainers_;
}

bool Scope::Lifts(const Policy& policy, std::string_view rule) const {
  return std::ranges::any_of(
      lifted_, [&](const Lifted& lifted) { return lifted.policy == &policy && Has(lifted.exception->rules, rule); });
}

std::optional<RuleLevel> Scope::LevelOf(std::string_view rule) const {
  std::optional<RuleLevel> strictest;
  for (const Policy* policy : policies_) {
    const auto stated = policy->rules.find(rule);
    const bool lifted = Lifts(*policy, rule);
    if (!lifted && stated == policy->rules.end()) continue;
    strictest = std::max(strictest.value_or(RuleLevel::kOff), lifted ? RuleLevel::kOff : stated->second);
  }
  return strictest;
}

Action Scope::on_invalid() const {
  std::optional<Action> strictest;
  for (const Policy* policy : policies_) strictest = std::max(strictest, policy->on_invalid);
  const Action action = strictest.value_or(Action::kDeny);
  return is_trainers_ ? std::min(action, Action::kWarn) : action;
}

bool Scope::may_mark() const {
  const auto marks = [](const Policy* policy) { return policy->action == Action::kMarkFailed; };
  return !is_trainers_ && request_.operation == Operation::kCreate && request_.kind->lifecycle() != nullptr &&
         (on_invalid() == Action::kMarkFailed || std::ranges::any_of(policies_, marks));
}

StatusOptions StatusOptionsOf(const std::vector<const Policy*>& policies) {
  return {.train_job_conditions = std::ranges::any_of(policies, &Policy::train_job_conditions)};
}

std::string Scope::ExceptionsNote() const {
  Json names = Json::array();
  for (const Lifted& lifted : lifted_) {
    if (lifted.exception->is_personal()) names.push_back(lifted.exception->name);
  }
  return names.empty() ? "" : DumpJson(names);
}

}  // namespace jobgate
