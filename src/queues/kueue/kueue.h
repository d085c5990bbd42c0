#pragma once

#include "queues/queue_system.h"

namespace jobgate::kueue {

inline constexpr std::string_view kLocalQueues = "localqueues.kueue.x-k8s.io";
inline constexpr std::string_view kClusterQueues = "clusterqueues.kueue.x-k8s.io";
inline constexpr std::string_view kResourceFlavors = "resourceflavors.kueue.x-k8s.io";
inline constexpr std::string_view kCohorts = "cohorts.kueue.x-k8s.io";
inline constexpr std::string_view kAdmissionChecks = "admissionchecks.kueue.x-k8s.io";
inline constexpr std::string_view kWorkloads = "workloads.kueue.x-k8s.io";
inline constexpr std::string_view kTopologies = "topologies.kueue.x-k8s.io";
inline constexpr std::string_view kWorkloadPriorityClasses = "workloadpriorityclasses.kueue.x-k8s.io";

// Kueue keeps a job that has its label suspended, until a ClusterQueue has quota for the job's Workload.
class System final : public QueueSystem {
 public:
  System();

  Field QueueField(const Workload& job) const override;
  bool FreezesPods(const Workload& job) const override;
  bool IsMeantBy(const PlatformDefaults& defaults, const Workload& job) const override;
  void Hold(const Workload& job, Edits& edits) const override;
  bool LacksGate(const ResourceType& type, const Workload& job) const override;
  fit::QueueFit Fit(fit::PlannedJob& at) const override;
  std::optional<Cause> FindCause(const stuck::Evidence& evidence) const override;
  std::optional<QueueStanding> StandingOf(const stuck::Evidence& evidence, const ApiReader& ask) const override;

 private:
  static RuleInfos ClusterRules();
  static std::span<const RuleInfo> StuckRules();
};

}  // namespace jobgate::kueue
