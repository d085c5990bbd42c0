#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "document/edits.h"
#include "queues/queue_system.h"

namespace jobgate {

// A policy's `defaults`.
struct PlatformDefaults {
  using Strings = std::map<std::string, std::string>;

  Strings labels;
  Strings annotations;
  std::string queue;
  const QueueSystem* queue_system = nullptr;  // The queue belongs to this system, if the policy names one.
  std::optional<int64_t> ttl_seconds;
  std::optional<int64_t> deadline_seconds;
  // jobgate would not keep this job's deadline, so it goes in the operator's field if there is one.
  bool deadline_is_operators = false;

  Strings env;
  std::vector<std::string> image_pull_secrets;
  Strings gpu_node_selector;
  std::vector<Json> gpu_tolerations;
  bool shared_memory = false;
  std::string shared_memory_limit;  // It is empty if there is no limit.

  // These two apply only to SkyPilot tasks.
  std::optional<int64_t> autostop_minutes;
  bool delete_idle_clusters = false;

  // Whether `queue` may be a queue of this system.
  bool MayMean(std::string_view system) const { return queue_system == nullptr || queue_system->info().name == system; }
};

// Returns `defaults` without those that go into a pod.
PlatformDefaults WithoutPodDefaults(PlatformDefaults defaults);

// Writes the labels, annotations, queue, TTL and deadline, each where `job` says that its kind keeps it.
void WriteJobDefaults(const Workload& job, const PlatformDefaults& defaults, Edits& edits);

// Writes the defaults of one role's pod. Its template must be in the object that `edits` changes.
void WritePodDefaults(const Workload& job, const Role& role, const PlatformDefaults& defaults, Edits& edits);

// Writes the deadline as kDeadlineAnnotation, unless the job has that annotation.
void DefaultDeadlineAnnotation(int64_t seconds, Edits& edits);

// In a cluster that has Volcano, writes the default deadline as kDeadlineAnnotation, and returns the other defaults.
// Some operators count the time that pods wait in Volcano, and their jobs need not show that they use it.
PlatformDefaults KeepDeadlineFromOperator(const Workload& job, PlatformDefaults defaults, Edits& edits);

// Writes each quantity such as `cpu: 0.5` under `value` as a string, which is the only way that a CRD takes it. Some
// operators' mutators do that in passing, but only when they have a default to add, and after ours they have none.
void RespellFractions(const Field& value, Edits& edits);

}  // namespace jobgate
