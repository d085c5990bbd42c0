#pragma once

#include "job/findings.h"

namespace jobgate {

// A LabelSelector: matchLabels and matchExpressions. Passes an absent one.
void CheckLabelSelector(const Field& selector, Findings& out);

// A term of a node affinity. The API server checks label values only in a required term.
void CheckNodeSelectorTerm(const Field& term, bool required, Findings& out);

}  // namespace jobgate
