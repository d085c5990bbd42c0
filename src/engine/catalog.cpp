#include "engine/catalog.h"

#include <algorithm>

#include "engine/own_rules.h"
#include "kinds/jobset/jobset.h"
#include "kinds/kubeflow/kubeflow.h"
#include "kinds/skypilot/skypilot.h"
#include "kinds/tfjob/tfjob.h"
#include "kinds/trainer/trainer.h"
#include "kinds/volcano/volcano.h"
#include "policy/requirements.h"
#include "validate/object_rules.h"

namespace jobgate {

const std::vector<const Kind*>& AllKinds() {
  static const std::vector<const Kind*> kKinds = [] {
    std::vector<const Kind*> kinds = KubeflowKinds();
    kinds.push_back(&TfJobKind());
    kinds.push_back(&VolcanoJobKind());
    kinds.insert(kinds.end(), {&TrainJobKind(), &TrainingRuntimeKind(), &ClusterTrainingRuntimeKind(), &JobSetKind()});
    kinds.push_back(&SkyTaskKind());
    return kinds;
  }();
  return kKinds;
}

const Kind* FindKind(std::string_view api_version, std::string_view kind) {
  const auto found = std::ranges::find_if(AllKinds(), [&](const Kind* known) {
    return known->info().kind == kind && !known->info().group.empty() && known->info().api_version() == api_version;
  });
  return found == AllKinds().end() ? nullptr : *found;
}

const Kind* FindKindByResource(std::string_view group, std::string_view version, std::string_view plural) {
  const auto found = std::ranges::find_if(AllKinds(), [&](const Kind* known) {
    const KindInfo& info = known->info();
    return !group.empty() && info.plural == plural && info.group == group && info.version == version;
  });
  return found == AllKinds().end() ? nullptr : *found;
}

const RuleList& AllRules() {
  static const RuleList kRules = [] {
    RuleList rules = Gather({SchemaRules(), ObjectRules()}, FixedRules());
    rules.push_back(&kRepeatedKeyRule);
    for (const Requirement* requirement : AllRequirements()) rules.push_back(&requirement->rule);
    for (const Kind* kind : AllKinds()) rules.insert(rules.end(), kind->rules().begin(), kind->rules().end());
    std::ranges::sort(rules, {}, [](const Rule* rule) { return std::pair(rule->id, rule); });
    rules.erase(std::unique(rules.begin(), rules.end()), rules.end());
    return rules;
  }();
  return kRules;
}

const Rule* FindRule(std::string_view id) {
  const auto found = std::ranges::lower_bound(AllRules(), id, {}, &Rule::id);
  return found != AllRules().end() && (*found)->id == id ? *found : nullptr;
}

const PolicyVocabulary& Vocabulary() {
  static const PolicyVocabulary kVocabulary = [] {
    PolicyVocabulary vocabulary;
    const RuleList fixed = FixedRules();
    for (const Rule* rule : AllRules()) {
      if (std::ranges::find(fixed, rule) == fixed.end()) vocabulary.rule_ids.push_back(rule->id);
    }
    std::vector<std::string> qualified;
    for (const Kind* kind : AllKinds()) {
      const std::string name(kind->info().kind);
      if (std::ranges::count(vocabulary.kinds, name) > 0) continue;
      vocabulary.kinds.push_back(name);
      if (!kind->info().group.empty()) qualified.push_back(name + "." + std::string(kind->info().group));
    }
    vocabulary.kinds.insert(vocabulary.kinds.end(), qualified.begin(), qualified.end());
    return vocabulary;
  }();
  return kVocabulary;
}

}  // namespace jobgate
