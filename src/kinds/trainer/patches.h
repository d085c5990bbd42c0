#pragma once

#include <string_view>
#include <vector>

#include "document/field.h"

namespace jobgate {

// A TrainJob changes its runtime's pods through one of these: in Trainer 2.0, in 2.1, and since 2.2.
inline constexpr std::string_view kSpecOverrides = "podSpecOverrides";
inline constexpr std::string_view kTemplateOverrides = "podTemplateOverrides";
inline constexpr std::string_view kRuntimePatches = "runtimePatches";
inline constexpr std::string_view kOverrideFields[] = {kSpecOverrides, kTemplateOverrides, kRuntimePatches};

// A change to some of the runtime's jobs, in whichever of the three forms it was written.
struct JobPatch {
  std::vector<Field> targets;  // These name the jobs, each once.
  Field job_metadata;
  Field pod_metadata;
  Field pod_spec;
};

// Returns the patches in the order that Trainer applies them. `spec` is a TrainJob's.
std::vector<JobPatch> ReadJobPatches(const Field& spec);

// Returns the JobSet template of an entry of runtimePatches.
inline Field PatchedJobSet(const Field& entry) { return entry["trainingRuntimeSpec"]["template"]; }

}  // namespace jobgate
