#include "kinds/skypilot/recognise.h"

#include <gtest/gtest.h>

#include "support/judge.h"

namespace jobgate::skypilot {
namespace {

TEST(SkyRecognition, FindsTasks) {
  for (const char* text : {
           "run: ./train",
           "setup: pip install .",
           "{nme: a, resource: {cpus: 2}, run: ./train}",
           "resources: {accelerators: L4}",
           "{name: a, resources: {cpus: 4+}}",
           "{num_nodes: 2, run: [a, b]}",
           "{resources: {memory: 8}, run: ./train, image: ubuntu}",
           "{num_nodes: 2, resources: {limits: {cpu: 1}}, run: ./train}",
       }) {
    EXPECT_TRUE(IsTask(test::Cells(test::Yaml(text)))) << text;
  }
}

TEST(SkyRecognition, LeavesOtherFilesAlone) {
  const std::pair<const char*, const char*> cases[] = {
      {"Helm values", "{name: a, envs: {A: b}, resources: {limits: {cpu: 1}}}"},
      {"Helm values with empty resources", "{name: a, envs: {A: b}, service: {port: 80}, resources: {}}"},
      {"Helm values with flat resources", "{name: a, resources: {cpu: 1, memory: 1Gi}}"},
      {"Helm values with a service", "{service: {type: ClusterIP}, resources: {memory: 1G}}"},
      {"Helm values with a command", "{run: serve, resources: {requests: {cpu: 1}}}"},
      {"Helm values with a count", "{replicaCount: 1, resources: {accelerators: 1}}"},
      {"Kustomize", "resources: [job.yaml]"},
      {"Concourse task", "{inputs: [{name: a}], run: {path: make}}"},
      {"GitHub workflow", "{name: ci, on: push, jobs: {a: {steps: [{run: make}]}}}"},
      {"GitLab job", "{name: a, run: b, script: [make]}"},
      {"Azure pipeline", "{pool: {vmImage: a}, resources: {repositories: []}, steps: []}"},
      {"SkyPilot's config", "{kubernetes: {pod_config: {}}, allowed_clouds: [aws]}"},
      {"SkyPilot volume", "{name: a, type: k8s-pvc, infra: k8s, size: 1Gi}"},
      {"another launcher", "{name: a, working_dir: ., resources: {accelerators: L4}, run: a}"},
      {"Kubernetes object", "{kind: Task, run: a}"},
      {"a name alone", "name: a"},
      {"empty map", "{}"},
      {"list", "[{run: a}]"},
  };
  for (const auto& [name, text] : cases) EXPECT_FALSE(IsTask(test::Cells(test::Yaml(text)))) << name;
}

}  // namespace
}  // namespace jobgate::skypilot
