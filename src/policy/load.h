#pragma once

#include <string>
#include <vector>

#include "policy/policy.h"

namespace jobgate {

struct PolicyFile {
  std::string name;
  std::string text;

  bool operator==(const PolicyFile& other) const = default;
};

// A file, or the YAML and JSON files of a folder in name order. Throws Failure if they cannot be read.
std::vector<PolicyFile> ReadPolicyFiles(const std::string& path);

// Throws Failure that lists every fault, each on a line that starts with "file:line:column".
// A NamespacePolicy that names no namespace is for `default_namespace`.
PolicySet ParsePolicies(const std::vector<PolicyFile>& files, const PolicyVocabulary& vocabulary,
                        std::string_view default_namespace = "default");

// A sentence for each default of `policy` that another policy in `set` would refuse in a job that both match.
std::vector<std::string> FindRefusedDefaults(const Policy& policy, const PolicySet& set);

// Reads one document of a policy file, and reports every fault in it. The result is of use only if there is none.
// A NamespacePolicy that names no namespace is for `default_namespace`.
Policy ReadPolicy(const Field& root, const PolicyVocabulary& vocabulary, Findings& faults,
                  std::string_view default_namespace = "default");

// Reads a policy's `defaults`, and checks them so that they cannot make a valid job invalid.
PlatformDefaults ReadPolicyDefaults(const Field& defaults, const Policy& policy, Findings& faults);

// A warning for each cap on what only a ResourceQuota counts. Such a policy has always loaded, so it is no fault.
std::vector<std::string> FindIdleCaps(const Policy& policy);

}  // namespace jobgate
