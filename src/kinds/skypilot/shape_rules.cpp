#include <re2/re2.h>

#include <algorithm>

#include "kinds/skypilot/rules.h"
#include "validate/checks.h"
#include "validate/schema/schema.h"

namespace jobgate::skypilot {
namespace {

// A field that is each a scalar or a map with a schema of its own.
struct ScalarOrMap {
  Field field;
  std::string_view definition;
  std::string_view example;  // It shows the string form, and is empty if another rule checks that form.
};

std::vector<ScalarOrMap> FieldsOfTwoShapes(const Task& task) {
  std::vector<ScalarOrMap> fields = {{task.root["workdir"], "SkyGitWorkdir", "."},
                                     {task.root["service"]["readiness_probe"], "SkyProbe", "/health"},
                                     {task.root["service"]["pool"], "SkyPool"}};
  for (const Field& block : task.blocks) {
    fields.push_back({block["job_recovery"], "SkyJobRecovery", "FAILOVER"});
    fields.push_back({block["autostop"], "SkyAutostop"});
  }
  for (const auto [destination, source] : task.root["file_mounts"].members()) {
    fields.push_back({source, "SkyStorage", "./data"});
  }
  return fields;
}

void CheckShapes(const Workload& job, Findings& out) {
  const Task& task = TaskOf(job);
  const std::vector<ScalarOrMap> fields = FieldsOfTwoShapes(task);
  for (const auto& [field, definition, example] : fields) {
    if (!field || field.is_string() || field.is_object() || example.empty()) continue;
    out.Error(field, fmt::format("{} must be a string or a map, not {}", FieldName(field), Show(field)),
              fmt::format("write a string such as {}", Quote(example)));
  }
  for (const char* key : {"inputs", "outputs"}) {
    if (const Field field = task.root[key]; field.is_object() && field.size() != 1) {
      out.Error(field, fmt::format("{} has {} entries, and takes exactly one", key, field.size()),
                "keep one location, with its size in gigabytes");
    }
  }
  if (const Field nodes = task.root["num_nodes"]; nodes.cell().is_fraction()) {
    out.Error(nodes, fmt::format("num_nodes must be written as a whole number, not {}", Show(nodes)),
              "remove the fraction");
  }
  // These come last, since they report under the schema's own rules.
  const SchemaOptions options = {.unknown_fields =
                                     task.from_skypilot ? UnknownFields::kIgnore : UnknownFields::kRefuse};
  for (const ScalarOrMap& each : fields) {
    if (each.field.is_object()) Schema::BuiltIn(kSchemaFile, each.definition).Check(each.field, options, out);
  }
}

void RefuseEmptyValues(const Field& map, std::initializer_list<std::string_view> excused, Findings& out) {
  if (!map.is_object()) return;
  for (const Cell& value : map.cell().children()) {
    const std::string_view key = value.key();
    if (!value.is_null() || Contains(excused, key)) continue;
    out.Error(map[key], fmt::format("{} has no value, which SkyPilot refuses here", Quote(key)),
              "give it a value, or remove the line");
  }
}

void CheckEmptyValues(const Workload& job, Findings& out) {
  const Task& task = TaskOf(job);
  for (const char* key : {"envs", "inputs", "outputs"}) {
    if (!task.root[key].is_null()) continue;
    out.Error(task.root[key], fmt::format("{} has no value, and SkyPilot fails to load such a task", key),
              "indent its entries below it, or remove the line");
  }
  RefuseEmptyValues(task.root["file_mounts"], {}, out);
  RefuseEmptyValues(task.root["volumes"], {}, out);
  for (const Alternative& alternative : task.alternatives) {
    RefuseEmptyValues(alternative.entry, {"ports", "image_id"}, out);
  }
  for (const Field& block : task.blocks) {
    for (const char* key : {"labels", "autostop", "accelerator_args"}) RefuseEmptyValues(block[key], {}, out);
  }
  for (const char* key : {"accelerators", "gpus"}) {
    const Field field = task.blocks.front()[key];
    if (!field.is_null() || !task.AcceleratorsInUse().empty()) continue;
    out.Warn(field, fmt::format("{} has no value, so the task gets a machine with no GPU", key),
             "name one, such as L4:1, or remove the line if the task needs no GPU");
  }
}

void CheckTaskName(const Workload& job, Findings& out) {
  static const RE2 kName("[a-zA-Z0-9]+([._-]{1,2}[a-zA-Z0-9]+)*");
  static const RE2 kOthers("[^a-zA-Z0-9]+");
  if (!job.name_field.is_string() || RE2::FullMatch(job.name, kName)) return;
  std::string better = Shorten(job.name, 60);
  RE2::GlobalReplace(&better, kOthers, " ");
  better = std::string(Trim(better));
  std::ranges::replace(better, ' ', '-');
  out.Error(
      job.name_field,
      fmt::format(R"(the name {} is not letters and digits joined by one or two of ".", "_" and "-")", Quote(job.name)),
      fmt::format("use a name such as {}", Quote(better.empty() ? "train" : better)));
}

void CheckHooks(const Workload& job, Findings& out) {
  static constexpr std::string_view kEvents[] = {"stop", "preemption", "down"};
  const Task& task = TaskOf(job);
  if (task.from_skypilot) return;
  for (const Field hook : task.root["config"]["hooks"].items()) {
    for (const Field event : hook["events"].items()) CheckOneOf(event, kEvents, out);
  }
  for (const Field& block : task.blocks) {
    if (block["hooks"]) out.Error(block["hooks"], "hooks does not belong under resources", "move it to config.hooks");
  }
}

constexpr Rule kShapeRules[] = {
    {{.id = "skypilot/shape",
      .why = "Some fields of a task are each a string or a map, and SkyPilot refuses anything else.",
      .example = "workdir: [src, data]",
      .fix = "Write the field in one of its two forms."},
     {CheckShapes}},
    {{.id = "skypilot/empty-value",
      .why = "SkyPilot refuses some keys that have no value, and drops an empty `accelerators` without a word.",
      .example = "envs:\nrun: python train.py",
      .fix = "Give the key a value, or remove it."},
     {CheckEmptyValues}},
    {{.id = "skypilot/name",
      .why = "SkyPilot names clusters and jobs after the task, and refuses a name with other characters.",
      .example = "name: my first task",
      .fix = "Use letters and digits, joined by `.`, `_` or `-`."},
     {CheckTaskName}},
    {{.id = "skypilot/hooks",
      .why = "SkyPilot reads lifecycle hooks from `config`, not `resources`, and knows three events.",
      .example = "resources:\n  hooks: [{run: ./save.sh}]",
      .fix = "Put them in `config.hooks`, for `stop`, `preemption` or `down`."},
     {CheckHooks}},
};

}  // namespace

RuleTable ShapeRules() { return kShapeRules; }

void CheckChoice(const Task& task, const Field& field, std::string_view word, Words choices, Findings& out) {
  if (task.from_skypilot || !field.is_string()) return;
  const std::string lower = Lower(word);
  if (std::ranges::any_of(choices, [&](std::string_view choice) { return Lower(choice) == lower; })) return;
  const std::string name = FieldName(field);
  out.Error(field, fmt::format("SkyPilot has no {} called {}", name == "infra" ? "cloud" : name, Quote(word)),
            SuggestOneOf(word, choices))
      .edit = RespellValue(word, choices);
}

}  // namespace jobgate::skypilot
