#pragma once

#include "job/kind/kind.h"

namespace jobgate {

// tensorflow.org/v1alpha1 TfJob, as the operator of December 2017 knew it.
const Kind& TfJobKind();

namespace tfjob {

inline constexpr std::string_view kMaster = "MASTER";
inline constexpr std::string_view kParameterServer = "PS";
inline constexpr std::string_view kWorker = "WORKER";

// Returns the type of an item of replicaSpecs, with the operator's default.
std::string_view TypeOf(const Field& replica);

// Whether a key is spelt as in `Replicas`. Such a job gets no defaults, since `replicas` beside it would override it.
bool HasKeysInOtherCase(const Workload& job);

RuleTable Rules();
const Lifecycle& JobLifecycle();

}  // namespace tfjob
}  // namespace jobgate
