#pragma once

#include <optional>
#include <string>

#include "document/edits.h"
#include "kinds/volcano/job.h"

// The scale subresource cannot point into a list, so manifests/volcano-scale/crd-patch.json points it at spec.scale:
//   replicas  what /scale reads and writes;
//   applied   the count at which `replicas` and the task last agreed, which tells which of them has moved since;
//   selector  the task's pods.
namespace jobgate::volcano {

inline constexpr std::string_view kScaleReplicasPath = ".spec.scale.replicas";
inline constexpr std::string_view kScaleTaskAnnotation = "jobgate.dev/scale-task";

// Returns the task that the annotation names, else "worker", else the only task, else null.
const Task* ScaledTask(const Workload& workload);

// Returns a count in spec.scale that the controller has not yet carried to the task or turned down.
std::optional<int64_t> RequestedReplicas(const Workload& job);

// Serves as Kind::Scale. The minimums follow the count, as minimums.h describes.
std::optional<std::string> ScaleJob(const Workload& workload, int64_t replicas, Edits& edits);

// Copies the scaled task's count into spec.scale, which drops any request. Removes spec.scale if there is no such task.
void MirrorScale(const Workload& job, Edits& edits);

// On an update of a job that had spec.scale: puts it back if it was dropped, and mirrors an edit of the task.
void KeepScaleInStep(const Workload& job, const Workload& before, Edits& edits);

// For a job that has spec.scale: counts the scaled task's unfinished pods in status.scale.
void WriteScaleStatus(const Workload& job, Edits& edits);

}  // namespace jobgate::volcano
