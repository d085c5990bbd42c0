#pragma once

#include "policy/policy.h"

namespace jobgate {

// Reads one document of a policy file, and reports every fault in it. The result is of use only if there is none.
// A NamespacePolicy that names no namespace is for `default_namespace`.
Policy ReadPolicy(const Field& root, const PolicyVocabulary& vocabulary, Findings& faults,
                  std::string_view default_namespace = "default");

// Its `defaults`, which are checked so that they cannot make a valid job invalid.
PlatformDefaults ReadPolicyDefaults(const Field& defaults, const Policy& policy, Findings& faults);

// A warning for each cap on what only a ResourceQuota counts. Such a policy has always loaded, so it is no fault.
std::vector<std::string> FindIdleCaps(const Policy& policy);

}  // namespace jobgate
