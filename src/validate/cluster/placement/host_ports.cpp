#include "base/text.h"
#include "validate/cluster/placement/candidate.h"

namespace jobgate::fit {

void FilterByHostPorts(Candidate& candidate) {
  const Field host_network = candidate.pod.role->spec["hostNetwork"];
  for (const PodContainer& container : candidate.pod.containers) {
    if (container.written == nullptr || !container.runs_throughout) continue;
    for (const Field port : container.written->field["ports"].items()) {
      const int64_t number = port[host_network.is_true() ? "containerPort" : "hostPort"].integer().value_or(0);
      if (number <= 0 || candidate.exclusions.size() == kMostExclusions) continue;
      const std::string_view protocol = port["protocol"] ? port["protocol"].text() : "TCP";
      const std::string_view address = port["hostIP"].text().empty() ? "0.0.0.0" : port["hostIP"].text();
      candidate.exclusions.push_back({fmt::format("{} {} {}", number, protocol, address),
                                      host_network.is_true() ? host_network : port["hostPort"], number});
    }
  }
}

}  // namespace jobgate::fit
