#pragma once

#include <string_view>

#include "base/text.h"
#include "kinds/jobset/view.h"
#include "kinds/trainer/release.h"

namespace jobgate {

inline constexpr std::string_view kClusterRuntimeKind = kClusterRuntimeType.kind;
inline constexpr std::string_view kNamespacedRuntimeKind = kRuntimeType.kind;

// This label of a Job template says which part of a TrainJob fills that job in.
inline constexpr std::string_view kStepLabel = "trainer.kubeflow.org/trainjob-ancestor-step";
inline constexpr std::string_view kTrainerStep = "trainer";
// This names both the trainer's container and the job that Trainer expects the workers in.
inline constexpr std::string_view kNode = "node";
inline constexpr std::string_view kLauncher = "launcher";

// An initializer's step, job and container all have the same name.
struct InitializerStep {
  std::string_view field;  // This is its key in a TrainJob's `initializer`.
  std::string_view name;
};
inline constexpr InitializerStep kInitializerSteps[] = {{"dataset", "dataset-initializer"},
                                                        {"model", "model-initializer"}};

// A member of `mlPolicy`.
struct Framework {
  std::string_view name;
  Words managed_env;  // Trainer sets these variables.
  Words env_since_2_4;
  bool refuses_env = false;  // Trainer's webhook refuses a TrainJob that sets one of those.
  bool has_leader = false;   // Its pods look for NAME-node-0-0.NAME.

  bool Manages(std::string_view variable, TrainerRelease release) const {
    return Contains(managed_env, variable) || (release.since_2_4() && Contains(env_since_2_4, variable));
  }
};
std::span<const Framework> Frameworks();

// A runtime's spec: as written, or with a TrainJob merged in.
struct RuntimeView : JobSetView {
  RuntimeView(Holder held_by, const Field& runtime_spec, TrainerRelease for_release);

  bool Uses(std::string_view framework_name) const { return framework != nullptr && framework->name == framework_name; }
  bool launcher_is_node() const { return ml_policy["mpi"]["runLauncherAsNode"].is_true(); }
  // Returns the first job of that step, or null if there is none.
  const ReplicatedJob* FindStep(std::string_view step) const;

  Field ml_policy;
  Field gang_policy;
  Field scheduling;  // This is the runtime's own field. The JobSet in it may have another.
  const Framework* framework = nullptr;
  TrainerRelease release;
  bool too_large = false;  // The merge stopped at kMaxRepeatedBytes.
};

std::string_view StepOf(const ReplicatedJob& job);
// Returns the container that a step fills in, or an empty name for a step that Trainer does not know.
std::string_view ContainerOfStep(std::string_view step);

// Calls AdoptView, and tells the roles what Trainer adds to their pods.
void AdoptRuntimeView(const std::shared_ptr<const RuntimeView>& view, Workload& job);
// `job` must be a runtime or a TrainJob.
const RuntimeView& RuntimeViewOf(const Workload& job);

// Whether Trainer gives the pods of `job` a volume of that name.
bool TrainerAddsVolume(const RuntimeView& view, std::string_view job, std::string_view volume);

// Tells the roles of a runtime or a TrainJob how Trainer joins their pods.
void ReadTrainerWiring(const RuntimeView& view, Workload& job);

}  // namespace jobgate
