#include "validate/launch/launch_rules.h"

#include <algorithm>

#include "document/numbers.h"
#include "document/quantity.h"
#include "document/text.h"
#include "validate/launch/topics.h"

namespace jobgate {
namespace launch {

int64_t CountPods(const Workload& job) {
  int64_t pods = 0;
  for (const Role& role : job.roles) pods = SaturatingAdd(pods, std::max<int64_t>(role.replicas, 0));
  return pods;
}

int64_t PodsInGroup(const Role& role) { return role.replicas / std::max<int64_t>(role.wiring.groups, 1); }

Node OwnField(const Node& field, const Node& otherwise) {
  return field.origin().note.empty() || otherwise.nowhere() ? field : otherwise;
}

std::string Written(const Setting& setting) {
  constexpr size_t kLongest = 80;
  return Shorten(setting.text().empty() ? setting.name : fmt::format("{}={}", setting.name, setting.text()), kLongest);
}

NodeRange NodesOf(const Launcher& launcher) {
  const std::string_view text = launcher.nodes.text();
  const size_t colon = text.find(':');
  const int32_t least = ParseWholly<int32_t>(text.substr(0, colon)).value_or(0);
  const int32_t most = ParseWholly<int32_t>(text.substr(colon + 1)).value_or(0);
  return least > 0 && most >= least ? NodeRange{least, most} : NodeRange{};
}

}  // namespace launch

RuleList LaunchRules() {
  return Gather({launch::CommandRules(), launch::SizeRules(), launch::RendezvousRules(), launch::PeerRules()});
}

}  // namespace jobgate
