#include "fit/exclusions.h"

#include "document/text.h"

namespace jobgate::fit {
namespace {

constexpr size_t kMostExclusions = 8;

void AddHostPorts(const Pod& pod, std::vector<Exclusion>& exclusions) {
  const Node host_network = pod.role->spec["hostNetwork"];
  for (const PodContainer& container : pod.containers) {
    if (container.written == nullptr || !container.runs_throughout) continue;
    for (const Node port : container.written->node["ports"].items()) {
      const int64_t number = port[host_network.is_true() ? "containerPort" : "hostPort"].integer().value_or(0);
      if (number <= 0 || exclusions.size() == kMostExclusions) continue;
      const std::string_view protocol = port["protocol"] ? port["protocol"].text() : "TCP";
      exclusions.push_back({fmt::format("{} {} {}", number, protocol, port["hostIP"].text()),
                            fmt::format("the host port {}", number),
                            host_network.is_true() ? host_network : port["hostPort"]});
    }
  }
}

// Controllers add labels that are not known here, so a selector that needs one to be absent cannot be judged.
bool SurelySelectsItself(const Placement& at, const Pod& pod, const Node& term) {
  if (term["namespaces"].size() > 0 || term["namespaceSelector"].size() > 0 || term["mismatchLabelKeys"].size() > 0)
    return false;
  for (const Node requirement : term["labelSelector"]["matchExpressions"].items()) {
    if (!Contains({"In", "Exists"}, requirement["operator"].text())) return false;
  }
  const Node written = pod.role->pod["metadata"]["labels"];
  Json labels = written.is_object() ? written.json() : Json::object();
  if (const std::string_view key = at.kind.info().pod_label; !key.empty()) labels[std::string(key)] = at.job.name;
  if (!at.plan.role_label.empty()) labels[std::string(at.plan.role_label)] = Lower(pod.role->name);
  const Tree tree(labels);
  return term["matchLabelKeys"].size() == 0 && Selects(term["labelSelector"], tree.root());
}

}  // namespace

std::vector<Exclusion> ExclusionsOf(const Placement& at, const Pod& pod, const NodeIndex& index) {
  std::vector<Exclusion> exclusions;
  AddHostPorts(pod, exclusions);
  const Node terms = pod.role->spec["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
  for (size_t i = 0; i < std::min(terms.size(), kMostExclusions); ++i) {
    const Node term = terms.item(i);
    const std::string_view topology = term["topologyKey"].text();
    const NodeIndex::Label& label = index.label(topology);
    // A node without the label takes any number.
    if (label.nodes.size() < index.size() || !SurelySelectsItself(at, pod, term)) continue;
    const bool per_node = std::ssize(label.by_value) == index.size();
    exclusions.push_back({DumpJson(term.json()), "its pod anti-affinity", term, per_node ? "" : topology});
  }
  return exclusions;
}

}  // namespace jobgate::fit
