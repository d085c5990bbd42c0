#pragma once

#include "queues/kai/names.h"
#include "queues/queue_system.h"

namespace jobgate::kai {

inline constexpr std::string_view kQueueLabel = "kai.scheduler/queue";
inline constexpr std::string_view kMinMemberAnnotation = "kai.scheduler/batch-min-member";
inline constexpr std::string_view kSubmissionModeRule = "kai/submission-mode";

inline constexpr ResourceType kQueueType{"scheduling.run.ai", "v2", "Queue", "queues", false};
inline constexpr ResourceType kPodGroupType{"scheduling.run.ai", "v2alpha2", "PodGroup", "podgroups"};
inline constexpr std::string_view kQueues = "queues.scheduling.run.ai";
inline constexpr std::string_view kPodGroups = "podgroups.scheduling.run.ai";

// KAI Scheduler keeps the pods that name it pending, until their Queue and each of its ancestors have room.
class System final : public QueueSystem {
 public:
  System();

  Field QueueField(const Workload& job) const override;
  fit::QueueFit Fit(fit::PlannedJob& at) const override;
  std::optional<Cause> FindCause(const stuck::Evidence& evidence) const override;
};

// Says whether KubeRay names the scheduler in the job's pods, as its label suggests.
bool IsLeftToKubeRay(const Workload& job);
// Returns the submissionMode, written or not, of a RayJob for which KubeRay would then make no cluster; else nowhere.
Field UnsupportedSubmissionMode(const Workload& job);
inline constexpr const char* kSubmissionModeFix = "set submissionMode to SidecarMode or HTTPMode";

}  // namespace jobgate::kai
