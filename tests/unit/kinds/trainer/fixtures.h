#pragma once

#include <gtest/gtest.h>

#include "support/judge.h"

namespace jobgate::test {

inline constexpr std::string_view kClusterRuntimes = "clustertrainingruntimes.trainer.kubeflow.org";
inline constexpr std::string_view kRuntimes = "trainingruntimes.trainer.kubeflow.org";

// YAML values by JSON pointer, in which JOB stands for the first replicated job's Job spec and POD for its pod's.
using Changes = std::vector<std::pair<std::string, std::string>>;

// The valid examples, changed.
Json JobSetWith(const Changes& changes);
Json RuntimeWith(const Changes& changes);
Json TrainJobWith(const Changes& changes);

// A replicated job with one container, in YAML. `step` is its label, if any.
std::string ReplicatedJobYaml(std::string_view name, std::string_view container, std::string_view step = "");
// runtimePatches that patch one job's pod spec, in YAML.
std::string PodPatchYaml(std::string_view pod_spec, std::string_view job = "node");

// As Summary, with the long paths to those two specs, and to the first patch's pod, as JOB, POD and PATCH.
Strings Brief(const Verdict& verdict);

}  // namespace jobgate::test
