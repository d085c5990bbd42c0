#include "engine/scope.h"

#include <algorithm>

#include "kube/store/trim.h"

namespace jobgate {
namespace {

// A Scale carries the resourceVersion of its job.
bool IsWholeAndCurrent(const Cell& job, const Field& scale) {
  const Tree tree(job);
  const Field version = scale["metadata"]["resourceVersion"];
  return !tree.root()[kSummaryField] &&
         (!version || version.text() == tree.root()["metadata"]["resourceVersion"].text());
}

}  // namespace

Document FindScaledJob(const Request& request, const Field& scale, const Context& context) {
  const std::string resource = request.kind->info().resource();
  const ObjectKey key{resource, request.namespace_name, scale["metadata"]["name"].text()};
  const Lookup cached = context.Find(key);
  return cached.object && IsWholeAndCurrent(*cached.object, scale) ? cached.object : context.Fetch(key).object;
}

const Policy* PolicyThatLimitsGrowth(const Scope& scope) {
  // A Scale does not show whether its job is selected.
  std::vector<const Policy*> policies = scope.policies();
  policies.insert(policies.end(), scope.set_aside().begin(), scope.set_aside().end());
  for (const Policy* policy : policies) {
    if (policy->action <= Action::kWarn) continue;
    const auto may_refuse = [&](const CustomRule& rule) {
      return rule.severity == Severity::kError && scope.HoldsWholly(*policy) && !scope.Lifts(*policy, rule.id);
    };
    if ((policy->limits.replicas && !scope.Lifts(*policy, "policy/replicas")) ||
        (policy->limits.gpus && !scope.Lifts(*policy, "policy/gpus")) ||
        (!policy->limits.resources.empty() && !scope.Lifts(*policy, "policy/resources")) ||
        std::ranges::any_of(policy->custom, may_refuse)) {
      return policy;
    }
  }
  return nullptr;
}

}  // namespace jobgate
