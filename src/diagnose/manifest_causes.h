#pragma once

#include <vector>

#include "diagnose/evidence/evidence.h"
#include "engine/review.h"

namespace jobgate::stuck {

// What the other families of rules say of a stored job.
struct ManifestCauses {
  std::vector<Cause> errors;      // Of the built-in rules.
  std::vector<Cause> of_cluster;  // The errors of the cluster/ rules, but for those about nodes.
  std::vector<Cause> doubts;      // Their warnings, and what they say of nodes.
};

// Returns those that surely match the job.
std::vector<const Policy*> PoliciesOf(const Evidence& evidence, const Settings& settings);

ManifestCauses CausesInManifest(const Evidence& evidence, const Settings& settings);

// Gives Blame::kJob to those of `errors` that the job has even without what others have added to it.
void BlameAuthorsErrors(const Evidence& evidence, const Settings& settings, std::vector<Cause>& errors);

inline bool IsOfNodes(std::string_view rule) { return rule == "cluster/node" || rule == "cluster/gang"; }

}  // namespace jobgate::stuck
