#include "kinds/skypilot/task.h"

#include <algorithm>

namespace jobgate::skypilot {
namespace {

constexpr size_t kMaxComparedAlternatives = 64;

// Returns `inherited`, changed by what `block` says.
Infra ReadInfra(const Field& block, Infra inherited) {
  if (block["infra"].is_string()) return ParseInfra(block["infra"].text());
  if (block["cloud"].is_string()) inherited.cloud = CanonicalCloud(block["cloud"].text());
  if (block["region"].is_string()) inherited.region = block["region"].text();
  return inherited;
}

template <typename Select>
std::vector<Field> SelectInUse(const Task& task, Select select) {
  std::vector<Field> fields;
  bool inherited = false;
  for (const Alternative& alternative : task.alternatives) {
    if (const Field own = select(alternative.entry)) {
      fields.push_back(own);
    } else {
      inherited = true;
    }
  }
  if (const Field base = select(task.blocks.front()); base && inherited) fields.push_back(base);
  return fields;
}

}  // namespace

Field AcceleratorsOf(const Field& block) {
  return !block["accelerators"] && block["gpus"] ? block["gpus"] : block["accelerators"];
}

Field Alternative::accelerators() const { return AcceleratorsOf(AcceleratorsOf(entry) ? entry : base); }

Task::Task(const Field& task_root) : root(task_root), blocks{task_root["resources"]} {
  const Field base = blocks.front();
  const Infra infra = ReadInfra(base, {});
  for (const char* list : {"any_of", "ordered"}) {
    for (const Field entry : base[list].items()) {
      blocks.push_back(entry);
      alternatives.push_back({.base = base, .entry = entry, .infra = ReadInfra(entry, infra)});
    }
  }
  if (alternatives.empty()) alternatives.push_back({.base = base, .infra = infra});
}

std::vector<Field> Task::InUse(const char* key) const {
  return SelectInUse(*this, [key](const Field& block) { return block[key]; });
}

std::vector<Field> Task::AcceleratorsInUse() const { return SelectInUse(*this, AcceleratorsOf); }

std::span<const Alternative> Task::first_alternatives() const {
  return std::span(alternatives).first(std::min(alternatives.size(), kMaxComparedAlternatives));
}

LaunchContext::LaunchContext(std::string_view request_name, Json config, const Context& outer)
    : ForwardingContext(outer),
      launch_(MakeDocument(Json{{"request", request_name}, {"skypilot_config", std::move(config)}})) {}

Lookup LaunchContext::Find(const ObjectKey& key) const {
  return key.resource == kKey.resource ? Lookup{.object = launch_} : ForwardingContext::Find(key);
}

}  // namespace jobgate::skypilot
