#include "kinds/trainer/fixtures.h"

#include "base/text.h"

namespace jobgate::test {
namespace {

void ReplaceFirst(std::string& text, std::string_view from, std::string_view to) {
  if (const size_t at = text.find(from); at != std::string::npos) text.replace(at, from.size(), to);
}

Json Changed(const std::string& example, const std::string& job_set_spec, const Changes& changes) {
  Json object = Example(example);
  for (auto [pointer, value] : changes) {
    if (pointer.starts_with("POD")) ReplaceFirst(pointer, "POD", "JOB/template/spec");
    if (pointer.starts_with("JOB")) ReplaceFirst(pointer, "JOB", job_set_spec + "/replicatedJobs/0/template/spec");
    object = With(std::move(object), pointer, value);
  }
  return object;
}

}  // namespace

Json JobSetWith(const Changes& changes) { return Changed("jobset", "/spec", changes); }
Json RuntimeWith(const Changes& changes) { return Changed("clustertrainingruntime", "/spec/template/spec", changes); }
Json TrainJobWith(const Changes& changes) { return Changed("trainjob", "", changes); }

std::string ReplicatedJobYaml(std::string_view name, std::string_view container, std::string_view step) {
  Json job = {{"name", name}};
  if (!step.empty()) job["template"]["metadata"]["labels"]["trainer.kubeflow.org/trainjob-ancestor-step"] = step;
  job["template"]["spec"]["template"]["spec"]["containers"].push_back(
      {{"name", container}, {"image", fmt::format("registry.example.com/{}:1.0", container)}});
  return job.dump();
}

std::string PodPatchYaml(std::string_view pod_spec, std::string_view job) {
  Json patched = {{"name", job}};
  patched["template"]["spec"]["template"]["spec"] = Yaml(pod_spec);
  Json entry = {{"manager", "example.com/team"}};
  entry["trainingRuntimeSpec"]["template"]["spec"]["replicatedJobs"].push_back(patched);
  return Json::array({entry}).dump();
}

Strings Brief(const Verdict& verdict) {
  Strings lines = Summary(verdict);
  for (std::string& line : lines) {
    ReplaceFirst(line, "spec.runtimePatches[0].trainingRuntimeSpec.template.spec.replicatedJobs[0]", "PATCHED");
    ReplaceFirst(line, "PATCHED.template.spec.template.spec", "PATCH");
    ReplaceFirst(line, "spec.template.spec.replicatedJobs[0].template.spec", "JOB");
    ReplaceFirst(line, "spec.replicatedJobs[0].template.spec", "JOB");
    ReplaceFirst(line, "JOB.template.spec", "POD");
  }
  return lines;
}

}  // namespace jobgate::test
