#pragma once

#include "job/findings.h"
#include "job/rule.h"

namespace jobgate {

// Judges each role's pod as the kube-apiserver of KubernetesMinor would, allowing for Role::added.
RuleList PodRules();

// Reports what kube-apiserver would refuse in the `spec` of a PersistentVolumeClaim, a missing one too.
void CheckClaimSpec(const Field& spec, Findings& out);

// Checks a LabelSelector, and passes an absent one.
void CheckLabelSelector(const Field& selector, Findings& out);

// Checks a term of a node affinity. The API server checks label values only in a required term.
void CheckNodeSelectorTerm(const Field& term, bool required, Findings& out);

}  // namespace jobgate
