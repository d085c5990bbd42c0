#include "validate/launch/jobs.h"

#include <set>

#include "base/text.h"

namespace jobgate::test {
namespace {

Json Inside(std::string_view map) { return Yaml(fmt::format("{{{}}}", map)); }

Json NamedJob(std::string_view api_version, std::string_view kind, std::string_view spec) {
  return {{"apiVersion", api_version}, {"kind", kind}, {"metadata", {{"name", "job"}}}, {"spec", Inside(spec)}};
}

}  // namespace

Json LaunchPod(std::string_view container, std::string_view spec) {
  Json main = Inside("name: pytorch, image: 'r.io/a:1', volumeMounts: [{name: shm, mountPath: /dev/shm}]");
  main.merge_patch(Inside(container));
  Json pod = Inside("volumes: [{name: shm, emptyDir: {medium: Memory}}]");
  pod["containers"] = Json::array({main});
  pod.merge_patch(Inside(spec));
  return {{"spec", pod}};
}

Json PyTorchOf(const Json& pod, int workers, std::string_view spec) {
  Json job = NamedJob("kubeflow.org/v1", "PyTorchJob", spec);
  job["spec"]["pytorchReplicaSpecs"] = {{"Master", {{"replicas", 1}, {"template", pod}}},
                                        {"Worker", {{"replicas", workers}, {"template", pod}}}};
  return job;
}

Json JobSetOf(const Json& pod, int pods, int replicas) {
  Json job = NamedJob("jobset.x-k8s.io/v1alpha2", "JobSet", "replicatedJobs: [{name: node}]");
  Json& entry = job["spec"]["replicatedJobs"][0];
  entry["replicas"] = replicas;
  entry["template"]["spec"] = {{"parallelism", pods}, {"completions", pods}, {"template", pod}};
  return job;
}

Json MpiOf(const Json& launcher, std::string_view spec, const Json& worker) {
  Json job = NamedJob("kubeflow.org/v2beta1", "MPIJob", spec);
  job["spec"]["mpiReplicaSpecs"] = {{"Launcher", {{"template", launcher}}},
                                    {"Worker", {{"replicas", 2}, {"template", worker}}}};
  return job;
}

std::string RulesOf(const Verdict& verdict) {
  std::set<std::string> rules;
  for (const Finding& finding : verdict.findings) rules.insert(finding.rule);
  return Join({rules.begin(), rules.end()}, " ");
}

std::string RulesOf(const Json& job) { return RulesOf(Gate().Create(job)); }

}  // namespace jobgate::test
