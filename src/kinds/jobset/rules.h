#pragma once

#include <string_view>

#include "document/text.h"
#include "kinds/jobset/view.h"
#include "validate/findings.h"

namespace jobgate {

// `onto`, and then what a JobSet and its Jobs must meet. For any kind that calls AdoptView.
RuleList WithJobSetRules(RuleList onto);

RuleTable JobSetLayoutRules();
RuleTable JobSetOutcomeRules();
RuleTable JobSetClaimRules();
RuleTable BatchJobRules();
RuleTable BatchPolicyRules();
RuleTable JobSetUpdateRules();

// The longest name that JobSet derives for `job`: a pod's, a host's or a Job's.
std::string LongestChildName(std::string_view job_set, const ReplicatedJob& job);
// What JobSet calls a failure rule that has no name.
std::string DefaultFailureRuleName(size_t index);

// As those of validate/checks.h, these return whether the field is fine.
bool CheckJobExists(const JobSetView& view, const Node& name, Findings& out);
bool CheckMaxItems(const Node& list, size_t most, Findings& out);
// As CheckOneOf, for a field in which an empty string is not the same as none.
bool CheckChoice(const Node& field, Words choices, Findings& out);
void CheckManagedBy(const Node& field, Findings& out);

// As a CRD's `self == oldSelf`, which passes a field that either side lacks.
void CheckUnchangedIfBothSet(const Node& now, const Node& before, Findings& out);
// The fields that JobSet's schema freezes, in a runtime too.
void CheckFrozenJobSetFields(const JobSetView& now, const JobSetView& before, Findings& out);

}  // namespace jobgate
