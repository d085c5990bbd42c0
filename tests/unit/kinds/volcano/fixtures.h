#pragma once

#include <string>
#include <string_view>

#include "kinds/volcano/volcano.h"
#include "support/judge.h"

namespace jobgate::test {

// A job from its `spec` in YAML. Each task's template is merged over a valid pod with one container, "main".
inline Json VolcanoJob(std::string_view spec, std::string_view name = "train") {
  Json job = Yaml("{apiVersion: batch.volcano.sh/v1alpha1, kind: Job}");
  job["metadata"]["name"] = name;
  job["spec"] = Yaml(spec);
  if (!job["spec"].contains("tasks")) job["spec"]["tasks"] = Yaml("[{name: worker, replicas: 2}]");
  for (Json& task : job["spec"]["tasks"]) {
    Json pod = Yaml("{spec: {restartPolicy: Never, containers: [{name: main, image: 'trainer:1.0'}]}}");
    pod.merge_patch(task.value("template", Json::object()));
    task["template"] = pod;
  }
  return job;
}

// As a cluster would hold it.
inline Json StoredVolcanoJob(std::string_view spec, std::string_view name = "train") {
  return With(Gate().Stored(VolcanoJob(spec, name)), "/metadata/resourceVersion", "'7'");
}

// What `change`, given the Workload and its Edits, makes of `object`.
template <typename Change>
Json EditedVolcanoJob(const Json& object, Change change) {
  const FakeContext context;
  const Tree tree(object);
  Edits edits(Cells(object));
  change(VolcanoJobKind().Read(tree.root(), "default", context), edits);
  return edits.result()->ToJson();
}

}  // namespace jobgate::test
