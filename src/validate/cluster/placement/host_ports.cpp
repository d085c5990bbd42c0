#include "base/text.h"
#include "validate/cluster/placement/pod_terms.h"

namespace jobgate::fit {

std::vector<HostPort> HostPortsOf(const Pod& pod) {
  std::vector<HostPort> ports;
  const Field host_network = pod.role->spec["hostNetwork"];
  for (const PodContainer& container : pod.containers) {
    if (container.written == nullptr || !container.runs_throughout) continue;
    for (const Field port : container.written->field["ports"].items()) {
      const int64_t number = port[host_network.is_true() ? "containerPort" : "hostPort"].integer().value_or(0);
      if (number <= 0 || ports.size() == kMostTerms) continue;
      ports.push_back({number, HostPortKey(number, port), host_network.is_true() ? host_network : port["hostPort"]});
    }
  }
  return ports;
}

void FilterByHostPorts(Candidate& candidate) {
  for (HostPort& port : HostPortsOf(candidate.pod)) {
    candidate.stocks.push_back({.key = std::move(port.key),
                                .nodes_by_amount = {{1, candidate.view.nodes.all()}},
                                .words = fmt::format("a node to itself, for the host port {}", port.number)});
  }
}

}  // namespace jobgate::fit
