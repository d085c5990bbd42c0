#include "workload/workload.h"

namespace jobgate {

Role::Role(std::string role_name, const Node& role_node, const Node& pod_template)
    : name(std::move(role_name)), node(role_node), pod(pod_template), spec(pod_template["spec"]) {
  for (const bool init : {true, false}) {
    for (const Node container : spec[init ? "initContainers" : "containers"].items()) {
      if (container.is_object()) containers.push_back({container, container["name"].text(), init});
    }
  }
}

Workload::Workload(const Node& object, std::string_view object_namespace, const Context& surroundings)
    : root(object), namespace_name(object_namespace), context(&surroundings) {
  const Node metadata = root["metadata"];
  name_field = metadata["name"];
  name = name_field.text();
  if (const Node prefix = metadata["generateName"]; name.empty() && !prefix.text().empty()) {
    constexpr size_t kLongestPrefix = 58;
    name_field = prefix;
    name = std::string(prefix.text().substr(0, kLongestPrefix)) + "xxxxx";
  }
  labels = metadata["labels"];
  queue = labels[kKueueQueueLabel];
}

}  // namespace jobgate
