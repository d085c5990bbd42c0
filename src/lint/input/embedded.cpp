#include "lint/input/embedded.h"

#include "base/text.h"

namespace jobgate {
namespace {

std::vector<EmbeddedObject> InExperiment(const Node& experiment) {
  const Node trial = experiment["spec"]["trialTemplate"]["trialSpec"];
  if (!trial.is_object()) return {};
  const Node metadata = experiment["metadata"];
  const std::string name =
      metadata["name"] ? std::string(metadata["name"].text()) : std::string(metadata["generateName"].text()) + "xxxxx";
  // A trial's job is named after the Experiment, with a dash and eight random characters.
  return {{.manifest = trial, .parameter_start = "${trial", .generate_name = name + "-xxx"}};
}

std::vector<EmbeddedObject> InAppWrapper(const Node& wrapper) {
  std::vector<EmbeddedObject> objects;
  const auto add = [&](const Node& manifest) {
    if (manifest.is_object()) objects.push_back({.manifest = manifest});
  };
  for (const Node component : wrapper["spec"]["components"].items()) add(component["template"]);
  // The layout before v1beta2.
  for (const Node item : wrapper["spec"]["resources"]["GenericItems"].items()) add(item["generictemplate"]);
  return objects;
}

// A template may be in `templates`, under `workflowSpec`, or inline in a step or a task.
void AddArgoManifests(const Node& node, std::vector<EmbeddedObject>& objects) {
  const Node resource = node["resource"];
  // The other actions take only a part of an object.
  if (resource["manifest"].is_string() && Contains({"create", "apply", "replace"}, resource["action"].text())) {
    objects.push_back({.manifest = resource["manifest"], .parameter_start = "{{"});
  }
  for (const Node item : node.items()) AddArgoManifests(item, objects);
  for (const auto [key, value] : node.members()) AddArgoManifests(value, objects);
}

}  // namespace

std::vector<EmbeddedObject> FindEmbeddedObjects(const Node& wrapper) {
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
