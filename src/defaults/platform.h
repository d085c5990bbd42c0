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
  const QueueSystem* queue_system = nullptr;  // Whose queue it is; null if the policy does not say.
  std::optional<int64_t> ttl_seconds;
  std::optional<int64_t> deadline_seconds;
  bool deadline_is_operators = false;  // jobgate would not keep it, so it goes in the operator's field if there is one.

  Strings env;
  std::vector<std::string> image_pull_secrets;
  Strings gpu_node_selector;
  std::vector<Json> gpu_tolerations;
  bool shared_memory = false;
  std::string shared_memory_limit;  // Empty for none.

  // For SkyPilot tasks.
  std::optional<int64_t> autostop_minutes;
  bool delete_idle_clusters = false;

  bool MayMean(std::string_view system) const { return queue_system == nullptr || queue_system->info().name == system; }
};

// `defaults` less all that goes into a pod.
PlatformDefaults WithoutPodDefaults(PlatformDefaults defaults);

// Labels, annotations, queue, TTL and deadline, each where `job` says that its kind keeps it.
void WriteJobDefaults(const Workload& job, const PlatformDefaults& defaults, Edits& edits);

// The rest, for a role of `job` whose pod template is in the object that `edits` changes.
void WritePodDefaults(const Workload& job, const Role& role, const PlatformDefaults& defaults, Edits& edits);

// Writes the deadline as kDeadlineAnnotation, unless the job has that annotation.
void DefaultDeadlineAnnotation(int64_t seconds, Edits& edits);

// For a kind whose operator counts the time that pods wait in Volcano, and which nothing in a job need show to use it.
// In a cluster that has Volcano, moves the default deadline into kDeadlineAnnotation. Returns the other defaults.
PlatformDefaults KeepDeadlineFromOperator(const Workload& job, PlatformDefaults defaults, Edits& edits);

// Writes each quantity such as `cpu: 0.5` under `value` as a string, which is the only way that a CRD takes it.
// For a kind whose own mutator does that in passing, but only when it has a default to add: after ours, it has none.
void RespellFractions(const Field& value, Edits& edits);

}  // namespace jobgate
