#include "kinds/skypilot/recognise.h"

#include <algorithm>

#include "base/text.h"
#include "document/field.h"

namespace jobgate::skypilot {
namespace {

constexpr std::string_view kTaskKeys[] = {"name",
                                          "num_nodes",
                                          "resources",
                                          "workdir",
                                          "setup",
                                          "run",
                                          "event_callback",
                                          "envs",
                                          "secrets",
                                          "managed_secrets",
                                          "file_mounts",
                                          "volumes",
                                          "service",
                                          "pool",
                                          "config",
                                          "inputs",
                                          "outputs",
                                          "api_server_access",
                                          "file_mounts_mapping",
                                          "volume_mounts",
                                          "_metadata",
                                          "_user_specified_yaml"};

// These keys mark a file as another tool's. They belong to Kubernetes objects, CI systems, Helm charts, Compose files,
// and launchers whose files resemble SkyPilot's.
constexpr std::string_view kForeignKeys[] = {
    "apiVersion", "kind",     "jobs",         "steps",        "stages",           "on",
    "true",       "trigger",  "uses",         "runs-on",      "script",           "pipelines",
    "workflows",  "services", "replicaCount", "nameOverride", "fullnameOverride", "storage_mounts",
    "working_dir"};

// Hardly any other tool has the first keys under `resources`, and many have the second.
constexpr std::string_view kTellingResources[] = {"accelerators", "infra",    "use_spot",    "any_of",
                                                  "ordered",      "image_id", "job_recovery"};
constexpr std::string_view kPlainResources[] = {"cloud", "region", "zone",      "instance_type", "cpus",     "memory",
                                                "gpus",  "ports",  "disk_size", "disk_tier",     "autostop", "labels"};

bool HasAny(const Cell& map, Words keys) {
  return map.is_object() && std::ranges::any_of(keys, [&](std::string_view key) { return map.Find(key) != nullptr; });
}

size_t CountKeys(const Cell& map, Words keys) {
  return static_cast<size_t>(
      std::ranges::count_if(keys, [&](std::string_view key) { return map.Find(key) != nullptr; }));
}

// Counts a misspelt key too, so that a slip does not hide a file from lint.
size_t CountTaskKeys(const Cell& document) {
  size_t count = 0;
  for (const Cell& member : document.children()) {
    if (Contains(kTaskKeys, member.key()) || !Closest(member.key(), kTaskKeys).empty()) ++count;
  }
  return count;
}

}  // namespace

bool MayBeTask(const Cell& document) {
  if (!document.is_object() || HasAny(document, kForeignKeys) || document.size() > 2 * std::size(kTaskKeys))
    return false;
  return CountTaskKeys(document) * 2 >= document.size();
}

bool IsTask(const Cell& document) {
  if (!MayBeTask(document)) return false;
  const Tree tree(document);
  const Field root = tree.root();
  const Field resources = root["resources"];
  if (root["run"].is_object() || root["setup"].is_object()) return false;

  const bool has_script = root["run"].is_string() || root["setup"].is_string();
  const bool has_own_key = root["num_nodes"] || root["file_mounts"];
  // Helm and Kustomize have a `resources` too. A script and a key of SkyPilot's own show a task with a mistake.
  if (resources.is_array() || resources.contains("limits") || resources.contains("requests")) {
    return has_script && (has_own_key || HasAny(resources.cell(), kTellingResources));
  }
  if (HasAny(resources.cell(), kTellingResources)) return true;
  if (has_own_key && (root["run"] || root["setup"] || resources.is_object())) return true;

  const bool has_plain_resources = HasAny(resources.cell(), kPlainResources);
  const size_t task_keys = CountTaskKeys(document);
  if (has_script && task_keys == document.size()) return true;
  if (root["run"] || has_script) {
    return (has_plain_resources || root["envs"] || root["workdir"]) && task_keys * 2 > document.size();
  }
  // With nothing to run, every key must be SkyPilot's.
  return has_plain_resources && CountKeys(document, kTaskKeys) == document.size() &&
         CountKeys(resources.cell(), kPlainResources) == resources.size() && !root["service"]["type"] &&
         !root["service"]["port"];
}

bool ResemblesTask(std::string_view text) {
  Json keys = Json::object();
  for (const std::string_view line : Split(text, '\n')) {
    const size_t end = line.find_first_of(": \t#");
    if (end != std::string_view::npos && end > 0 && line[end] == ':') keys[std::string(line.substr(0, end))] = true;
  }
  return MayBeTask(*MakeDocument(keys)) && (keys.contains("run") || keys.contains("setup")) &&
         (keys.contains("resources") || keys.contains("num_nodes") || keys.contains("file_mounts"));
}

bool IsHeader(const Cell& document) {
  return document.is_object() && !HasAny(document, kForeignKeys) &&
         (document.Find("execution") != nullptr || (document.size() == 1 && document.Find("name") != nullptr));
}

}  // namespace jobgate::skypilot
