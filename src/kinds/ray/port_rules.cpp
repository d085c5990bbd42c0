// The head's ports, from which KubeRay makes its Services.
#include <algorithm>
#include <map>
#include <string>

#include "kinds/ray/ray.h"
#include "validate/checks.h"

namespace jobgate::ray {
namespace {

constexpr int64_t kMetricsPort = 8080;
constexpr std::string_view kServiceTypes[] = {"ClusterIP", "NodePort", "LoadBalancer"};

struct ServicePort {
  int64_t number = 0;
  Field field;  // It is nowhere for a port that the operator adds.
};
using ServicePorts = std::map<std::string, ServicePort, std::less<>>;

// Listing any port turns off the usual ones, except for metrics.
ServicePorts GeneratedPorts(const Group& head) {
  ServicePorts ports;
  for (const Field port : head.ray["ports"].items()) {
    const int64_t number = port["containerPort"].integer().value_or(0);
    const std::string_view name = port["name"].text();
    ports[name.empty() ? fmt::format("{}-port", number) : std::string(name)] = {number, port};
  }
  if (ports.empty()) ports = {{"client", {10001}}, {"gcs-server", {6379}}, {"dashboard", {8265}}, {"serve", {8000}}};
  ports.emplace("metrics", ServicePort{kMetricsPort});
  return ports;
}

void CheckRepeatedPorts(const Group& head, const ServicePorts& ports, Findings& out) {
  std::map<int64_t, const ServicePort*> numbers;
  for (const auto& [name, port] : ports) {
    const auto [other, is_new] = numbers.emplace(port.number, &port);
    if (is_new) continue;
    if (port.field && other->second->field) {
      out.Error(port.field, fmt::format("the head's Service would have the port {} twice", port.number),
                "remove one of the two");
    } else {
      out.Error(port.field ? port.field : other->second->field,
                "the operator adds a port 8080 named metrics, so the head's Service would have that port twice",
                "name this port metrics, or add a port of that name with another number");
    }
  }
  for (const Field port : head.field["headService"]["spec"]["ports"].items()) {
    const bool same_number =
        Contains({"", "TCP"}, port["protocol"].text()) && numbers.contains(port["port"].integer().value_or(0));
    if (!same_number && !ports.contains(port["name"].text())) continue;
    out.Error(port,
              fmt::format("the operator adds a port with this {} to the head's Service itself",
                          same_number ? "number" : "name"),
              "remove it here, and list it among the ports of the head's container");
  }
}

void CheckHeadService(const Workload& job, Findings& out) {
  const Group* head = ViewOf(job).BuiltHead();
  if (head == nullptr) return;
  const Field service = head->field["headService"];
  if (service["spec"]["type"].text().empty() && !service["spec"]["externalName"]) {
    CheckOneOf(head->field["serviceType"], kServiceTypes, out);
  }
  if (!out.Broken(head->ray["ports"])) CheckRepeatedPorts(*head, GeneratedPorts(*head), out);
}

void CheckNamedPorts(const Workload& job, Findings& out) {
  const View& view = ViewOf(job);
  const Group* head = view.BuiltHead();
  if (head == nullptr || view.holder == Holder::kCluster || out.Broken(head->ray["ports"])) return;
  const ServicePorts ports = GeneratedPorts(*head);
  if (!ports.contains("dashboard") && !head->field["headService"]["spec"]["ports"].find("name", "dashboard")) {
    out.Error(head->ray["ports"], "the head lists ports, but none named dashboard, by which the operator reaches Ray",
              "add {name: dashboard, containerPort: 8265}, or remove all ports to get the usual ones");
  }
  const auto serves = [](const auto& port) { return port.first == "serve" || port.first.starts_with("serve-"); };
  if (view.holder == Holder::kService && !view.spec["serveService"] && std::ranges::none_of(ports, serves)) {
    out.Error(head->ray["ports"], "the head lists ports, but none named serve, so no Service is made for traffic",
              "add {name: serve, containerPort: 8000}, or remove all ports to get the usual ones");
  }
}

constexpr Rule kRayPortRules[] = {
    {{.id = "ray/head-service",
      .why = "KubeRay makes the head's Service before any pod. If a port repeats or the type is wrong, the API server "
             "refuses it, and nothing starts.",
      .example = R"(kind: RayCluster
spec:
  headGroupSpec:
    template:
      spec:
        containers: [{name: ray, image: "rayproject/ray:2.52.0", ports: [{name: http, containerPort: 8080}]}])",
      .fix = "Leave port 8080 to metrics, and list each port once."},
     {CheckHeadService}},
    {{.id = "ray/port-names",
      .why =
          "KubeRay finds the dashboard and Ray Serve by their ports' names, and a head that lists any port loses the "
          "usual ones. The cluster then runs, and its work never starts.",
      .example = R"(kind: RayJob
spec:
  entrypoint: python train.py
  rayClusterSpec:
    headGroupSpec:
      template:
        spec:
          containers: [{name: ray, image: "rayproject/ray:2.52.0", ports: [{containerPort: 8265}]}])",
      .fix = "Name the ports dashboard and serve, or list none."},
     {CheckNamedPorts}},
};

}  // namespace

RuleTable PortRules() { return kRayPortRules; }

}  // namespace jobgate::ray
