#include "kinds/skypilot/task.h"

#include <algorithm>

namespace jobgate::skypilot {
namespace {

constexpr size_t kMaxComparedAlternatives = 64;

// `inherited`, with what `block` says of it.
Infra ReadInfra(const Node& block, Infra inherited) {
  if (block["infra"].is_string()) return ParseInfra(block["infra"].text());
  if (block["cloud"].is_string()) inherited.cloud = CanonicalCloud(block["cloud"].text());
  if (block["region"].is_string()) inherited.region = block["region"].text();
  return inherited;
}

template <typename Select>
std::vector<Node> SelectInUse(const Task& task, Select select) {
  std::vector<Node> fields;
  bool inherited = false;
  for (const Alternative& alternative : task.alternatives) {
    if (const Node own = select(alternative.entry)) {
      fields.push_back(own);
    } else {
      inherited = true;
    }
  }
  if (const Node base = select(task.blocks.front()); base && inherited) fields.push_back(base);
  return fields;
}

}  // namespace

Node AcceleratorsOf(const Node& block) {
  return !block["accelerators"] && block["gpus"] ? block["gpus"] : block["accelerators"];
}

Node Alternative::accelerators() const { return AcceleratorsOf(AcceleratorsOf(entry) ? entry : base); }

Task::Task(const Node& task_root) : root(task_root), blocks{task_root["resources"]} {
  const Node base = blocks.front();
  const Infra infra = ReadInfra(base, {});
  for (const char* list : {"any_of", "ordered"}) {
    for (const Node entry : base[list].items()) {
      blocks.push_back(entry);
      alternatives.push_back({.base = base, .entry = entry, .infra = ReadInfra(entry, infra)});
    }
  }
  if (alternatives.empty()) alternatives.push_back({.base = base, .infra = infra});
}

std::vector<Node> Task::InUse(const char* key) const {
  return SelectInUse(*this, [key](const Node& block) { return block[key]; });
}

std::vector<Node> Task::AcceleratorsInUse() const { return SelectInUse(*this, AcceleratorsOf); }

std::span<const Alternative> Task::first_alternatives() const {
  return std::span(alternatives).first(std::min(alternatives.size(), kMaxComparedAlternatives));
}

const Task& TaskOf(const Workload& job) { return std::any_cast<const Task&>(job.detail); }

LaunchContext::LaunchContext(std::string_view request_name, Json config, const Context& outer)
    : ForwardingContext(outer),
      launch_(std::make_shared<const Json>(Json{{"request", request_name}, {"config", std::move(config)}})) {}

Lookup LaunchContext::Find(const ObjectKey& key) const {
  return key.resource == kKey.resource ? Lookup{.object = launch_} : ForwardingContext::Find(key);
}

}  // namespace jobgate::skypilot
