#include "lint/input/objects.h"

#include "base/text.h"

namespace jobgate {
namespace {

std::vector<EmbeddedObject> InExperiment(const Field& experiment) {
  const Field trial = experiment["spec"]["trialTemplate"]["trialSpec"];
  if (!trial.is_object()) return {};
  const Field metadata = experiment["metadata"];
  const std::string name =
      metadata["name"] ? std::string(metadata["name"].text()) : std::string(metadata["generateName"].text()) + "xxxxx";
  // A trial's job is named after the Experiment, with a dash and eight random characters.
  return {{.manifest = trial, .parameter_start = "${trial", .generate_name = name + "-xxx"}};
}

std::vector<EmbeddedObject> InAppWrapper(const Field& wrapper) {
  std::vector<EmbeddedObject> objects;
  const auto add = [&](const Field& manifest) {
    if (manifest.is_object()) objects.push_back({.manifest = manifest});
  };
  for (const Field component : wrapper["spec"]["components"].items()) add(component["template"]);
  // This is the layout before v1beta2.
  for (const Field item : wrapper["spec"]["resources"]["GenericItems"].items()) add(item["generictemplate"]);
  return objects;
}

// A template may be in `templates`, under `workflowSpec`, or inline in a step or a task.
void AddArgoManifests(const Field& field, std::vector<EmbeddedObject>& objects) {
  const Field resource = field["resource"];
  // The other actions take only a part of an object.
  if (resource["manifest"].is_string() && Contains({"create", "apply", "replace"}, resource["action"].text())) {
    objects.push_back({.manifest = resource["manifest"], .parameter_start = "{{"});
  }
  for (const Field item : field.items()) AddArgoManifests(item, objects);
  for (const auto [key, value] : field.members()) AddArgoManifests(value, objects);
}

}  // namespace

std::vector<EmbeddedObject> FindEmbeddedObjects(const Field& wrapper) {
  const std::string_view api_version = wrapper["apiVersion"].text();
  const std::string_view group = api_version.substr(0, api_version.find('/'));
  const std::string_view kind = wrapper["kind"].text();
  if (group == "kubeflow.org" && kind == "Experiment") return InExperiment(wrapper);
  if (Contains({"workload.codeflare.dev", "mcad.ibm.com"}, group) && kind == "AppWrapper") return InAppWrapper(wrapper);
  std::vector<EmbeddedObject> objects;
  if (group == "argoproj.io" &&
      Contains({"Workflow", "WorkflowTemplate", "ClusterWorkflowTemplate", "CronWorkflow"}, kind)) {
    AddArgoManifests(wrapper["spec"], objects);
  }
  return objects;
}

}  // namespace jobgate
