#include "engine/catalog.h"

#include <algorithm>
#include <iterator>
#include <unordered_set>

#include "engine/fixed_rules.h"
#include "kinds/declared/declared.h"
#include "kube/owner.h"
#include "policy/requirements.h"
#include "validate/checks.h"
#include "validate/cluster/fit.h"

namespace jobgate {
namespace {

template <typename Predicate>
const Kind* FindObjectKind(const std::vector<const Kind*>& kinds, Predicate matches) {
  const auto found = std::ranges::find_if(
      kinds, [&](const Kind* kind) { return kind->info().is_kubernetes_object && matches(kind->info()); });
  return found == kinds.end() ? nullptr : *found;
}

RuleInfos RulesOf(const std::vector<const Kind*>& kinds) {
  RuleInfos rules = FixedRules();
  std::ranges::copy(JoinRuleTables({SchemaRules(), ObjectRules(), DeclaredRules()}), std::back_inserter(rules));
  std::ranges::copy(ClusterRules(), std::back_inserter(rules));
  rules.insert(rules.end(),
               {&kRepeatedKeyRule, &kCrdValidationRule, &kTryAgainRule, &kExpiringExceptionRule, &kUncheckedRule});
  for (const QueueSystem* system : QueueSystems()) {
    std::ranges::copy(system->info().job_rules, std::back_inserter(rules));
    std::ranges::copy(system->info().cluster_rules, std::back_inserter(rules));
  }
  for (const Requirement* requirement : AllRequirements()) rules.push_back(requirement);
  std::unordered_set<const RuleInfo*> all(rules.begin(), rules.end());
  // Most rules are shared by every kind.
  for (const Kind* kind : kinds) all.insert(kind->rules().begin(), kind->rules().end());
  rules.assign(all.begin(), all.end());
  std::ranges::sort(rules);
  std::ranges::stable_sort(rules, {}, &RuleInfo::id);
  return rules;
}

PolicyVocabulary VocabularyOf(const std::vector<const Kind*>& kinds, const RuleInfos& rules) {
  PolicyVocabulary vocabulary{.queue_systems = QueueSystems()};
  RuleInfos fixed = FixedRules();
  fixed.insert(fixed.end(), {&kTryAgainRule, &kExpiringExceptionRule, &kUncheckedRule});
  for (const RuleInfo* rule : rules) {
    if (std::ranges::find(fixed, rule) == fixed.end()) vocabulary.rule_ids.push_back(rule->id);
  }
  std::vector<std::string> qualified;
  for (const Kind* kind : kinds) {
    const std::string name(kind->info().name());
    if (std::ranges::count(vocabulary.kinds, name) > 0) continue;
    vocabulary.kinds.push_back(name);
    if (kind->info().group.empty() || !kind->info().is_kubernetes_object || !kind->info().qualified_name.empty())
      continue;
    qualified.push_back(name + "." + std::string(kind->info().group));
    if (!kind->info().is_training) vocabulary.replaceable_kinds.push_back(qualified.back());
  }
  vocabulary.kinds.insert(vocabulary.kinds.end(), qualified.begin(), qualified.end());
  return vocabulary;
}

}  // namespace

Catalog::Catalog(const Catalog& base, const PolicySet& policies) : kinds_(base.kinds_) {
  for (const KindDeclaration& declaration : policies.declared_kinds) {
    const Kind* replaced = FindInAnyVersion(declaration.group, declaration.kind);
    std::erase(kinds_, replaced);
    const auto has_name = [&](const Kind* other) {
      return other->info().is_training && other->info().kind == declaration.kind;
    };
    declared_.push_back(MakeDeclaredKind(declaration, std::ranges::any_of(kinds_, has_name), replaced));
    kinds_.push_back(declared_.back().get());
  }
}

const Kind* Catalog::Find(std::string_view api_version, std::string_view kind) const {
  const std::string_view group = GroupOf(api_version);
  const std::string_view version = api_version.substr(group.empty() ? 0 : group.size() + 1);
  return FindObjectKind(kinds_, [&](const KindInfo& info) {
    return info.kind == kind && info.group == group && info.HasVersion(version);
  });
}

const Kind* Catalog::FindByResource(std::string_view group, std::string_view version, std::string_view plural) const {
  return FindObjectKind(kinds_, [&](const KindInfo& info) {
    return info.plural == plural && info.group == group && info.HasVersion(version);
  });
}

const Kind* Catalog::FindInAnyVersion(std::string_view group, std::string_view kind) const {
  return FindObjectKind(kinds_, [&](const KindInfo& info) { return info.kind == kind && info.group == group; });
}

const Kind* Catalog::KindOfOwner(const Kind& kind, const Field& object) const {
  const Owner owner = OwnerOf(object);
  if (!owner) return nullptr;
  return FindObjectKind(kinds_, [&](const KindInfo& info) {
    return info.kind == owner.kind && info.group == owner.group &&
           info.FindChild(kind.info().group, kind.info().kind) != nullptr;
  });
}

const RuleInfo* Catalog::FindRule(std::string_view id) const {
  const auto found = std::ranges::lower_bound(rules(), id, {}, &RuleInfo::id);
  return found != rules().end() && (*found)->id == id ? *found : nullptr;
}

const Catalog::Index& Catalog::index() const {
  std::call_once(indexed_, [this] {
    index_.rules = RulesOf(kinds_);
    index_.vocabulary = VocabularyOf(kinds_, index_.rules);
  });
  return index_;
}

}  // namespace jobgate
