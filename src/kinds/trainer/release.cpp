#include "kinds/trainer/release.h"

#include <optional>

#include "kinds/trainer/patches.h"
#include "kube/versions.h"

namespace jobgate {
namespace {

// 2.2 and 2.3 differ in the runtimes' CRDs, where 2.3 adds envInjection. A snapshot may lack all names at that depth.
int MinorWithPatches(const Context& context) {
  for (const ResourceType& type : {kClusterRuntimeType, kRuntimeType}) {
    const CrdFields runtime(type, context);
    if (runtime.Has("mlPolicy", "mpi", "mpiImplementation"))
      return runtime.Has("mlPolicy", "torch", "envInjection") ? 3 : 2;
  }
  return 3;
}

std::optional<int> MinorByCrds(const Context& context) {
  if (const CrdFields job(kTrainJobType, context); job.known()) {
    if (job.Has("trainer", "resourceClaimsPerNode")) return 4;
    if (job.Has(kRuntimePatches)) return MinorWithPatches(context);
    if (job.Has(kTemplateOverrides)) return 1;
    if (job.Has(kSpecOverrides)) return 0;
  }
  for (const ResourceType& type : {kClusterRuntimeType, kRuntimeType}) {
    const CrdFields runtime(type, context);
    if (!runtime.Has("mlPolicy", "torch")) continue;
    if (runtime.Has("scheduling")) return 4;
    if (runtime.Has("mlPolicy", "jax")) return MinorWithPatches(context);
    return runtime.Has("podGroupPolicy", "volcano") ? 1 : 0;
  }
  return std::nullopt;
}

int MinorByFields(const Field& job, const Field& runtime) {
  if (job[kSpecOverrides]) return 0;
  const Field torch = runtime["mlPolicy"]["torch"];
  if (job[kTemplateOverrides] || job["labels"] || job["annotations"] || job["trainer"]["numProcPerNode"].is_string() ||
      torch["numProcPerNode"] || torch["elasticPolicy"]) {
    return 1;
  }
  const Field job_set = runtime["template"]["spec"];
  const bool is_newest = job["trainer"]["resourceClaimsPerNode"] || runtime["scheduling"] || job_set["scheduling"] ||
                         job_set["activeDeadlineSeconds"] || !PatchFieldsSince24(job).empty();
  return is_newest ? 4 : 3;
}

}  // namespace

TrainerRelease ReadTrainerRelease(const Field& job_spec, const Field& runtime_spec, const Context& context) {
  if (const std::optional<int> minor = MinorByCrds(context)) return {.minor = *minor, .from_crd = true};
  return {.minor = MinorByFields(job_spec, runtime_spec)};
}

std::vector<Field> PatchFieldsSince24(const Field& job_spec) {
  std::vector<Field> fields;
  for (const JobPatch& patch : ReadJobPatches(job_spec)) {
    for (const char* key : {"resourceClaims", "schedulerName"}) {
      if (const Field field = patch.pod_spec[key]) fields.push_back(field);
    }
    for (const char* list : {"containers", "initContainers"}) {
      for (const Field container : patch.pod_spec[list].items()) {
        if (const Field resources = container["resources"]) fields.push_back(resources);
      }
    }
  }
  return fields;
}

}  // namespace jobgate
