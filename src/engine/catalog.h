#pragma once

#include <string_view>
#include <vector>

#include "kinds/kind.h"
#include "policy/policy.h"

namespace jobgate {

// Every kind that jobgate judges.
const std::vector<const Kind*>& AllKinds();
// Null if unknown.
const Kind* FindKind(std::string_view api_version, std::string_view kind);
const Kind* FindKindByResource(std::string_view group, std::string_view version, std::string_view plural);

// Every rule, sorted by id.
const RuleList& AllRules();
const Rule* FindRule(std::string_view id);

// The rule ids and kinds that a policy may name.
const PolicyVocabulary& Vocabulary();

}  // namespace jobgate
