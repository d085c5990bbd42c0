#include "kinds/skypilot/skypilot.h"

#include <algorithm>

#include "kinds/skypilot/read.h"
#include "kinds/skypilot/rules.h"
#include "kinds/skypilot/task.h"
#include "validate/launch/launch_rules.h"

namespace jobgate {
namespace skypilot {
namespace {

void DefaultLabels(const Task& task, const PlatformDefaults& defaults, Edits& edits) {
  for (const Alternative& alternative : task.alternatives) {
    for (const auto& [key, value] : defaults.labels) {
      if (!alternative.base["labels"][key]) edits.Default(alternative.own().path() / "labels" / key, value);
    }
  }
}

void DefaultEnvs(const Task& task, const PlatformDefaults& defaults, Edits& edits) {
  // A name with no value is the author's way to ask for one at launch.
  const auto names = [&](const char* map, const std::string& name) { return task.root[map].contains(name); };
  for (const auto& [name, value] : defaults.env) {
    if (!names("envs", name) && !names("secrets", name)) edits.Default(Path{"envs"} / name, value);
  }
}

// SkyPilot passes over a cloud that cannot do what `autostop` asks, and fails the launch if no other is left.
bool CanStop(const Alternative& alternative) {
  const auto is_tpu = [](const AcceleratorItem& item) { return Lower(item.text).starts_with("tpu"); };
  return Contains({"aws", "azure", "gcp"}, alternative.infra.cloud) && !alternative["use_spot"].is_true() &&
         std::ranges::none_of(ListAccelerators(alternative.accelerators()), is_tpu);
}

// A machine that stops loses what is on its local disks.
bool KeepsDataWhenStopped(const Alternative& alternative) { return CanStop(alternative) && !alternative["local_disk"]; }

bool CanTearDown(const Alternative& alternative) {
  return !Contains({"hyperbolic", "primeintellect", "verda", "yotta"}, alternative.infra.cloud);
}

void DefaultAutostop(const Task& task, const PlatformDefaults& defaults, Edits& edits) {
  if (!defaults.autostop_minutes) return;
  if (!task.starts_cluster || task.root["service"] || task.root["pool"] || !task.InUse("autostop").empty()) return;
  if (!std::ranges::all_of(task.alternatives, defaults.delete_idle_clusters ? CanTearDown : KeepsDataWhenStopped))
    return;
  // All alternatives must have the same setting.
  const Json autostop = {{"idle_minutes", *defaults.autostop_minutes},
                         {"down", !std::ranges::all_of(task.alternatives, CanStop)}};
  for (const Alternative& alternative : task.alternatives)
    edits.Default(alternative.own().path() / "autostop", autostop);
}

void DefaultQueue(const Workload& job, const Task& task, const std::string& queue, Edits& edits) {
  if (queue.empty() || job.queue.nowhere() || job.queue) return;
  const Path field = {"kubernetes", "kueue", "local_queue_name"};
  // A task may not have both `config` and the overrides that SkyPilot turns it into.
  if (task.InUse("_cluster_config_overrides").empty()) {
    edits.Default(Path{"config"} / field, queue);
    return;
  }
  for (const Alternative& alternative : task.alternatives) {
    const Field overrides = alternative["_cluster_config_overrides"];
    edits.Default((overrides ? overrides : alternative.own()["_cluster_config_overrides"]).path() / field, queue);
  }
}

class SkyTask : public Kind {
 public:
  SkyTask()
      : Kind({.kind = "SkyTask",
              .plural = "skytasks",
              .schema_file = kSchemaFile,
              .schema = "SkyTask",
              .is_kubernetes_object = false,
              .has_status = false},
             JoinRuleTables({ShapeRules(), ResourceRules(), PlacementRules(), EnvRules(), MountRules(), ServiceRules(),
                             FileRules()},
                            LaunchRules())) {}

  Workload Read(const Field& root, std::string_view namespace_name, const Context& context) const override {
    return ReadTask(root, namespace_name, context);
  }

  const FileFormat* file_format() const override { return &TaskFiles(); }

  void WritePlatformDefaults(const Workload& job, const PlatformDefaults& defaults, Edits& edits) const override {
    const Task& task = TaskOf(job);
    DefaultEnvs(task, defaults, edits);
    DefaultLabels(task, defaults, edits);
    if (defaults.MayMean("Kueue")) DefaultQueue(job, task, defaults.queue, edits);
    DefaultAutostop(task, defaults, edits);
  }
};

}  // namespace
}  // namespace skypilot

const Kind& SkyTaskKind() {
  static const skypilot::SkyTask kKind;
  return kKind;
}

}  // namespace jobgate
