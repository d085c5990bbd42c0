#pragma once

#include "job/findings.h"
#include "job/kind/kind.h"

namespace jobgate {

inline constexpr std::string_view kTrainerGroup = "trainer.kubeflow.org";

inline constexpr std::string_view kTrainerController = "trainer.kubeflow.org/trainjob-controller";

// trainer.kubeflow.org/v1alpha1, as in Trainer 2.0 to 2.4.
const Kind& TrainJobKind();
const Kind& TrainingRuntimeKind();
const Kind& ClusterTrainingRuntimeKind();

// Reads a TrainJob's status together with its JobSet's, and adds the conditions Started, Pending and Running.
const Lifecycle& TrainJobLifecycle();

// Writes a policy's defaults into the TrainJob that `job` was read from, which must be what `edits` holds now.
// Pod defaults need the runtime, since a patch for a job that it lacks would stop the TrainJob.
void WriteTrainJobDefaults(const Workload& job, const PlatformDefaults& defaults, Edits& edits);

// Acts on the update with which Kueue admits a job. The tolerations in Kueue's patch would replace those in jobgate's,
// so this adds jobgate's to them. Kueue empties its patch again when it evicts the job.
void KeepTolerationsUnderKueue(const Workload& job, const Workload& before, Edits& edits);

// These hold for a runtime alone.
RuleTable RuntimeRules();
// These faults of a runtime stop its TrainJobs, so they are reported for both kinds.
RuleTable RuntimePolicyRules();

RuleTable TrainJobRules();
RuleTable TrainJobInitializerRules();
RuleTable TrainJobFrameworkRules();
RuleTable TorchTuneRules();
RuleTable TrainJobPatchRules();

// Returns kError, unless the job is for a Trainer before 2.2, which lets such faults pass.
Severity SeveritySince22(const Workload& job);

// Accepts a count of 1 or more, or one of the words that Trainer 2.0 and 2.1 take.
void CheckProcessesPerNode(const Field& field, Findings& out);

}  // namespace jobgate
