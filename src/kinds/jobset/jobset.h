#pragma once

#include <string_view>

#include "base/text.h"
#include "job/findings.h"
#include "job/kind/kind.h"
#include "kinds/batch/batch.h"
#include "kinds/jobset/view.h"

namespace jobgate {

inline constexpr ResourceType kJobSetType{"jobset.x-k8s.io", "v1alpha2", "JobSet", "jobsets"};
inline constexpr std::string_view kJobSetPodLabel = "jobset.sigs.k8s.io/jobset-name";
inline constexpr std::string_view kJobSetResource = "jobsets.jobset.x-k8s.io";

// jobset.x-k8s.io/v1alpha2 JobSet.
const Kind& JobSetKind();

// Returns `onto`, followed by the rules for a JobSet and its Jobs. They serve any kind that calls AdoptView.
RuleList WithJobSetRules(RuleList onto);

RuleTable JobSetLayoutRules();
RuleTable JobSetOutcomeRules();
RuleTable JobSetClaimRules();
RuleTable JobSetSchedulingRules();
RuleTable JobSetUpdateRules();

// Whether some job waits for another.
bool StartsInStages(const JobSetView& view);
// Serves as Kind::Plan for any kind that has a JobSetView.
StartPlan PlanJobSetStart(const Workload& job);

// Kubernetes allows one job this many pod groups.
inline constexpr size_t kMostPodGroups = 8;
// `scheduling` puts the set's pods in Kubernetes' pod groups. It is the set's own, or that of a runtime.
void CheckPodGroups(const JobSetView& view, const Field& scheduling, Findings& out);
// One group for all jobs never fills if some jobs wait for others.
void CheckOneGroupCanStart(const JobSetView& view, const Field& scheduling, Findings& out);

// Returns the longest name that JobSet derives for `job`: a pod's, a host's or a Job's.
std::string LongestChildName(std::string_view job_set, const ReplicatedJob& job);
// Returns what JobSet calls a failure rule that has no name.
std::string DefaultFailureRuleName(size_t index);

// Reports `name` unless it is that of one of the jobs, and returns whether it is.
bool CheckJobExists(const JobSetView& view, const Field& name, Findings& out);

// Works like a CRD's `self == oldSelf`, which passes a field that either side lacks.
void CheckUnchangedIfBothSet(const Field& now, const Field& before, Findings& out);
// Reports changes to the fields that JobSet's schema freezes. A runtime inherits that schema.
void CheckFrozenJobSetFields(const JobSetView& now, const JobSetView& before, Findings& out);

}  // namespace jobgate
