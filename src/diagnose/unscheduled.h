#pragma once

#include <list>

#include "diagnose/evidence/evidence.h"
#include "validate/cluster/placement/forecast.h"

// The parts of SchedulingCause.
namespace jobgate::stuck {

// Holds live pods with no node that ask the same of one.
struct LikePods {
  const JobPod& first() const { return *pods.front(); }

  std::vector<const JobPod*> pods;
  const Role* role = nullptr;  // It is made from the first pod.
};

// Returns the role's pod as it stands, with no default of its namespace.
fit::Pod AsPlannedPod(const Role& role, size_t index);

// Turns a job's pods into roles for the placement. A pod shows what queues and webhooks have added to its template.
class MadePods {
 public:
  // Borrows `evidence`.
  explicit MadePods(const Evidence& evidence);

  const std::vector<LikePods>& unscheduled() const { return unscheduled_; }
  // Past a few dozen kinds of pod, one is taken to be like another of its role.
  size_t PlaceOf(const JobPod& pod) const { return places_.at(&pod); }

  // Returns some of `unscheduled()` as a job. With `counts` they are one stage, and else each is judged alone.
  std::unique_ptr<fit::PlannedJob> Plan(const std::vector<size_t>& places,
                                        const std::vector<int64_t>& counts = {}) const;
  // Returns the whole job, with only the stages in which `role` has pods.
  std::unique_ptr<fit::PlannedJob> PlanWholeJob(const Role* role);
  // Returns the same field in the job's manifest, which is missing if only the pod has it.
  Field InManifest(const Field& field) const;

 private:
  const Role& AddRole(Json pod, const JobPod& source, int64_t replicas);
  const Role* RoleOfAll(const Role& written);

  const Evidence& evidence_;
  std::list<Tree> trees_;
  std::list<Role> roles_;
  std::vector<const Role*> written_;  // By the number that is the key of each tree's only field.
  std::vector<LikePods> unscheduled_;
  std::map<const JobPod*, size_t> places_;
  std::map<const Role*, const Role*> of_all_;
};

// Says what an autoscaler last told of some pods.
struct Scaling {
  enum class State { kSilent, kAdding, kAtLimit, kOutOfStock, kOverQuota, kNothingFits, kUnclear };

  static Scaling Of(const Evidence& evidence, const LikePods& like);

  // Returns a clause that starts "an autoscaler", with its words.
  std::string Describe() const;
  // Returns the cause for pods that only a new node can help. The state must not be kSilent.
  Cause AsCause() const;

  State state = State::kSilent;
  Field event;
  bool is_karpenter = false;
  std::string status;  // What Cluster Autoscaler's status adds to the Event.
};

// Returns `scaling` as a cause, with what the cloud last answered when Karpenter asked it for a node of these pools.
Cause WithFailedLaunch(const Evidence& evidence, const Scaling& scaling, std::span<const fit::NodePool* const> pools);

// Returns the cause if one of the pod's claims, of a volume or of devices, keeps it from every node.
std::optional<Cause> ClaimCause(const Evidence& evidence, const JobPod& pod);

struct Crowding {
  std::string text;
  bool has_holders = false;  // If not, it is the nodes themselves that are amiss.
  std::string nodes_amiss;   // The first few names of those that are away, or short of devices.
};
// Says how the nodes that a pod could use at their best differ now. Returns nothing if they do not.
std::optional<Crowding> DescribeCrowding(const Evidence& evidence, const fit::Candidate& at_best,
                                         const fit::Candidate& now);

// Returns the words with which a scheduler turned the pod down, if one has.
std::string_view SchedulersMessage(const JobPod& pod);

}  // namespace jobgate::stuck
