#include "policy/requirements.h"

#include "document/text.h"

namespace jobgate {

const std::vector<const Requirement*>& AllRequirements() {
  static const std::vector<const Requirement*> kAll = [] {
    std::vector<const Requirement*> all;
    for (const auto table : {LimitRequirements(), PodRequirements(), ObjectRequirements()}) {
      for (const Requirement& requirement : table) all.push_back(&requirement);
    }
    return all;
  }();
  return kAll;
}

Concern ConcernOf(const CustomRule& rule) {
  // A pod's own rule may ask for what only the finished job has, such as a default.
  return rule.target == CustomRule::Target::kObject ? Concern::kObject : Concern::kSize;
}

void CheckCustomRule(const Policy& policy, const CustomRule& rule, const Workload& job, Findings& out) {
  const Rule described{.id = rule.id};
  out.Begin(described, policy.name);
  const auto check = [&](const Node& target) {
    if (!target) return;
    for (const JsonSchema::Fault& fault : rule.schema->FindFaults(target.json())) {
      Node at = target;
      for (const Path::Step& step : fault.path.steps()) {
        at = std::holds_alternative<size_t>(step) ? at.item(std::get<size_t>(step)) : at[std::get<std::string>(step)];
      }
      out.Add(rule.severity, at.origin(), rule.message, rule.fix).detail += fault.detail;
    }
  };
  if (rule.target == CustomRule::Target::kObject) return check(job.root);
  for (const Role& role : job.roles) {
    if (rule.target == CustomRule::Target::kPod) check(role.pod);
    if (rule.target != CustomRule::Target::kContainer) continue;
    for (const Container& container : role.containers) check(container.node);
  }
}

std::string ListChoices(const std::vector<std::string>& choices) {
  return ListOf(std::vector<std::string_view>(choices.begin(), choices.end()));
}

}  // namespace jobgate
