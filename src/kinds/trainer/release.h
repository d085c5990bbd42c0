#pragma once

#include <vector>

#include "document/field.h"
#include "kinds/trainer/trainer.h"
#include "kube/context.h"

namespace jobgate {

inline constexpr ResourceType kTrainJobType{kTrainerGroup, "v1alpha1", "TrainJob", "trainjobs"};
inline constexpr ResourceType kRuntimeType{kTrainerGroup, "v1alpha1", "TrainingRuntime", "trainingruntimes"};
inline constexpr ResourceType kClusterRuntimeType{kTrainerGroup, "v1alpha1", "ClusterTrainingRuntime",
                                                  "clustertrainingruntimes", false};

// Which Trainer an object is for. All share one apiVersion.
struct TrainerRelease {
  int minor = 3;  // The x of 2.x. Only a runtime's CRD tells 2.2 from 2.3.
  bool from_crd = false;

  bool before_2_2() const { return minor < 2; }
  bool before_2_3() const { return minor < 3; }
  bool since_2_4() const { return minor >= 4; }
};

// Tells the release by the CRDs, if the context has one, and else by a field that only some releases have. Either spec
// may be missing.
TrainerRelease ReadTrainerRelease(const Field& job_spec, const Field& runtime_spec, const Context& context);

// Returns the fields in a TrainJob's runtimePatches that 2.4 added.
std::vector<Field> PatchFieldsSince24(const Field& job_spec);

}  // namespace jobgate
