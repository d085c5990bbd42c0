#include <algorithm>
#include <set>
#include <tuple>

#include "validate/pod/fields.h"
#include "validate/pod/topics.h"

namespace jobgate::pod {
namespace {

constexpr int64_t kMaxPort = 65535;
constexpr size_t kMaxPortNameLength = 15;
constexpr std::string_view kProtocols[] = {"TCP", "UDP", "SCTP"};

// Each is a number, a protocol and an address.
using HostPorts = std::set<std::tuple<int64_t, std::string_view, std::string_view>>;

bool CheckPortName(const Field& field, Findings& out) {
  if (!CheckName(field, NameFormat::kDnsLabel, "the port name", out)) return false;
  const std::string_view name = field.text();
  if (name.size() > kMaxPortNameLength) {
    out.Error(field, fmt::format("the port name {} has {} characters", Quote(name), name.size()),
              fmt::format("shorten it to {}", kMaxPortNameLength));
  } else if (std::ranges::none_of(name, [](char c) { return c >= 'a' && c <= 'z'; })) {
    out.Error(field, fmt::format("the port name {} has no letter", Quote(name)),
              "put a letter in the name; where a number is meant, write it without quotes");
  } else if (name.find("--") != std::string_view::npos) {
    out.Error(field, fmt::format("the port name {} has two hyphens in a row", Quote(name)), "remove one");
  } else {
    return true;
  }
  return false;
}

void CheckHostPort(const Field& port, const Container& container, bool host_network, HostPorts& taken, Findings& out) {
  const Field host_port = port["hostPort"];
  const bool written = host_port.integer().value_or(0) != 0;
  if (!written && !host_network) return;
  if (written && !CheckBetween(host_port, 1, kMaxPort, out)) return;

  const Field own_port = port["containerPort"];
  const Field& field = written ? host_port : own_port;
  const int64_t number = field.integer().value_or(0);
  const std::string_view protocol = IsFilled(port["protocol"]) ? port["protocol"].text() : "TCP";
  if (host_network && !container.init && own_port.integer() != number) {
    out.Error(field,
              fmt::format("with hostNetwork, hostPort {} has to be the containerPort, {}", number, Show(own_port)),
              "remove hostPort");
  } else if (!taken.emplace(number, protocol, port["hostIP"].text()).second) {
    out.Error(field, fmt::format("the pod takes port {} of its node twice", number), "change or remove one of the two");
  }
}

void CheckPorts(const Role& role, Findings& out) {
  HostPorts taken;
  for (const Container& container : role.containers) {
    const Field ports = container.field["ports"];
    if (!ports) continue;
    const bool host_network = role.spec["hostNetwork"].is_true();
    NameSet names;
    for (const Field port : ports.items()) {
      if (const Field name = port["name"]; !name.text().empty() && CheckPortName(name, out)) {
        CheckUnique(name, names, "the port name", out);
      }
      CheckOneOf(port["protocol"], kProtocols, out);
      const Field number = port["containerPort"];
      if (RequireBetween(number, 1, kMaxPort, out) && number.integer()) {
        CheckHostPort(port, container, host_network, taken, out);
      }
    }
    // The API server compares an init container's host ports only with each other.
    if (container.init) taken.clear();
  }
}

constexpr Rule kPortRules[] = {
    {{.id = "pod/ports",
      .why = "A port needs a number from 1 to 65535 and, if named, a name of its own of up to 15 characters. A pod can "
             "take each port of its node only once, and with hostNetwork every port is one of the node's.",
      .example = R"(containers:
  - {name: main, image: busybox, ports: [{name: tensorboard-http, containerPort: 6006}]}
)",
      .fix = "Use a number from 1 to 65535 and a short name such as http, each once."},
     {EachPod<CheckPorts>}},
};

}  // namespace

void CheckPortNumberOrName(const Field& port, Findings& out) {
  if (port.is_string()) {
    CheckPortName(port, out);
  } else {
    RequireBetween(port, 1, kMaxPort, out);
  }
}

RuleTable PortRules() { return kPortRules; }

}  // namespace jobgate::pod
