#include "validate/launch/launch_rules.h"

#include <algorithm>

#include "base/numbers.h"
#include "base/text.h"
#include "kube/quantity.h"

namespace jobgate {
namespace launch {
namespace {

// Returns the host of HOST, HOST:PORT or [HOST]:PORT.
std::string_view HostOf(std::string_view address) {
  if (address.starts_with('[')) return address.substr(1, address.find(']') - 1);
  return address.starts_with("::") ? address : address.substr(0, address.find(':'));
}

}  // namespace

int64_t CountPods(const Workload& job) {
  int64_t pods = 0;
  for (const Role& role : job.roles) pods = SaturatingAdd(pods, std::max<int64_t>(role.replicas, 0));
  return pods;
}

int64_t PodsInGroup(const Role& role) { return role.replicas / std::max<int64_t>(role.wiring.groups, 1); }

bool IsLeaderWorkerSet(const Workload& job) { return job.root["spec"]["leaderWorkerTemplate"].exists(); }

bool IsLoopback(std::string_view address) {
  const std::string_view host = HostOf(address);
  return Contains({"localhost", "::1", "0.0.0.0"}, host) || host.starts_with("127.");
}

bool SizeIsKnown(const Workload& job, const Findings& out) {
  return std::ranges::none_of(job.roles, [&](const Role& role) {
    return role.wiring.sized_later || role.replicas < 0 ||
           (!role.replicas_field.nowhere() && out.Broken(role.replicas_field));
  });
}

Field OwnField(const Field& field, const Field& otherwise) {
  return field.origin().note.empty() || otherwise.nowhere() ? field : otherwise;
}

std::string Written(const Setting& setting) {
  constexpr size_t kLongest = 80;
  if (setting.text().empty()) return Shorten(setting.name, kLongest);
  // mpirun does not take -np=8.
  const bool one_dash = setting.name.starts_with('-') && !setting.name.starts_with("--");
  return Shorten(fmt::format("{}{}{}", setting.name, one_dash ? ' ' : '=', setting.text()), kLongest);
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
  return JoinRuleTables({launch::CommandRules(), launch::SizeRules(), launch::RendezvousRules(), launch::PeerRules()});
}

}  // namespace jobgate
