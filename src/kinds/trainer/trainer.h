#pragma once

#include "job/kind/kind.h"

namespace jobgate {

inline constexpr std::string_view kTrainerGroup = "trainer.kubeflow.org";

inline constexpr std::string_view kTrainerController = "trainer.kubeflow.org/trainjob-controller";

// trainer.kubeflow.org/v1alpha1, as in Trainer 2.0 to 2.4.
const Kind& TrainJobKind();
const Kind& TrainingRuntimeKind();
const Kind& ClusterTrainingRuntimeKind();

}  // namespace jobgate
