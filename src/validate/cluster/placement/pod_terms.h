#pragma once

#include "validate/cluster/placement/candidate.h"

// What a pod says of other pods, and which pods that means.
namespace jobgate::fit {

// In a job with more roles, each is compared only with itself.
inline constexpr size_t kMostComparedRoles = 8;

// Each returns the first few that are required.
std::vector<Field> AffinityTerms(const Pod& pod);
std::vector<Field> AntiAffinityTerms(const Pod& pod);
std::vector<Field> SpreadConstraints(const Pod& pod);

// Returns the nodes whose domains the scheduler compares, or nothing if they cannot be told. Size plays no part.
std::optional<NodeSet> NodesCountedBySpread(const Candidate& candidate, const Field& constraint);

// Returns nothing if the constraint's bound cannot be told. The caller gives it its key, and says whom it selects.
std::optional<Spread> ReadSpread(const Candidate& candidate, const Field& constraint);
// Allows one pod with this key in each domain of an anti-affinity's term.
void KeepApart(Candidate& candidate, std::string key, const Field& term);

// Says whether each role is some Jobs, as in a JobSet.
bool HasChildJobs(const PlannedJob& at);
// Says whether a term selects by the label of each pod's own Job.
bool IsAboutEachJob(const Field& term);
// The same, or it names one Job.
bool IsAboutOneJob(const Field& term);

struct HostPort {
  int64_t number;
  std::string key;
  Field field;
};
std::vector<HostPort> HostPortsOf(const Pod& pod);

// Stands for a pod of the job, or for one that is placed.
class PodLabels {
 public:
  PodLabels(const PlannedJob& at, const Pod& pod);
  explicit PodLabels(const PodFootprint& placed) : placed_(&placed) {}

  // For a JobSet, this has the labels that tell a role's first Job from the others.
  static PodLabels OfFirstJob(const PlannedJob& at, const Pod& pod);

  LabelValue operator[](std::string_view key) const;
  std::string_view namespace_name() const;
  bool is_of_job() const { return placed_ == nullptr; }

 private:
  const PlannedJob* at_ = nullptr;
  const Pod* pod_ = nullptr;
  std::string role_;
  std::string first_job_;  // Its name, if the pod is of that Job.
  const PodFootprint* placed_ = nullptr;
};

// Whether a term or a spread constraint of `owner` counts `other`. It returns nothing if that cannot be told.
std::optional<bool> TermSelects(PlannedJob& at, const Field& term, const PodLabels& owner, const PodLabels& other);
std::optional<bool> AllTermsSelect(PlannedJob& at, std::span<const Field> terms, const PodLabels& owner,
                                   const PodLabels& other);

// Returns the view's pods, the job's own among them, of which `wanted` holds. It asks once for like pods.
std::vector<const PlacedPod*> FindPlacedPods(const ClusterView& view,
                                             const std::function<bool(const PodFootprint&)>& wanted);
// Whether a pod that is not the job's may pass all these terms of the candidate.
bool SelectsABystander(const Candidate& candidate, std::span<const Field> terms);

}  // namespace jobgate::fit
