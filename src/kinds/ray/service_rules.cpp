// What KubeRay asks of a RayService beyond its cluster.
#include "base/numbers.h"
#include "base/time.h"
#include "kinds/ray/ray.h"
#include "validate/checks.h"

namespace jobgate::ray {
namespace {

constexpr std::string_view kIncrementalUpgrade = "NewClusterWithIncrementalUpgrade";
constexpr std::string_view kUpgradeTypes[] = {"NewCluster", kIncrementalUpgrade, "None"};

bool IsPositiveDuration(std::string_view text) {
  if (const auto duration = ParseDuration(text)) return duration->count() > 0;
  if (text.starts_with('+')) text.remove_prefix(1);
  return ParseWholly<int64_t>(text).value_or(0) > 0;
}

void CheckServe(const Workload& job, Findings& out) {
  const View& view = ViewOf(job);
  CheckEmbeddedYaml(view.spec["serveConfigV2"], out);
  if (const Field name = view.cluster["headGroupSpec"]["headService"]["metadata"]["name"]; !name.text().empty()) {
    out.Error(name, "a RayService cannot name its head's Service, since an upgrade needs two", "remove the name");
  }
  const Field timeout = view.annotations["ray.io/initializing-timeout"];
  if (!timeout.text().empty() && !IsPositiveDuration(timeout.text())) {
    out.Error(timeout, fmt::format("{} is not a time to wait", Show(timeout)), "write it as 30m, or in seconds");
  }
}

void CheckServiceUpgrade(const Workload& job, Findings& out) {
  const View& view = ViewOf(job);
  const Field strategy = view.spec["upgradeStrategy"];
  if (!CheckOneOfIfWritten(strategy["type"], kUpgradeTypes, out) || strategy["type"].text() != kIncrementalUpgrade)
    return;
  if (!view.autoscales) {
    out.Error(view.cluster["enableInTreeAutoscaling"], "an incremental upgrade needs the autoscaler",
              "set enableInTreeAutoscaling: true");
  }
  const Field options = strategy["clusterUpgradeOptions"];
  if (!options) {
    out.Error(options, "an incremental upgrade needs clusterUpgradeOptions",
              "add them, with gatewayClassName, stepSizePercent and intervalSeconds");
    return;
  }
  const Field surge = options["maxSurgePercent"];
  if (CheckBetween(surge, 0, 100, out)) CheckBetween(options["stepSizePercent"], 0, surge.integer().value_or(100), out);
  CheckAtLeast(options["intervalSeconds"], 1, out);
  if (const Field gateway = options["gatewayClassName"]; gateway.text().empty()) {
    out.Error(gateway, "an incremental upgrade needs a gateway to shift traffic", "name a GatewayClass");
  }
}

constexpr Rule kRayServiceRules[] = {
    {{.id = "ray/serve",
      .why =
          "A RayService never becomes ready if serveConfigV2 is no YAML map, its head's Service has a fixed name, or "
          "its timeout cannot be read.",
      .example = R"(kind: RayService
spec:
  serveConfigV2: "applications: [{name: chat"
  rayClusterConfig: {headGroupSpec: {template: ...}})",
      .fix = "Correct the value that the finding names.",
      .about_secret = true},
     {CheckServe}},
    {{.id = "ray/service-upgrade",
      .why =
          "KubeRay builds nothing for an unknown kind of upgrade, or an incremental one with no autoscaler or options.",
      .example = R"(kind: RayService
spec:
  upgradeStrategy: {type: NewClusterWithIncrementalUpgrade}
  rayClusterConfig: {headGroupSpec: {template: ...}})",
      .fix = "Turn autoscaling on and add clusterUpgradeOptions, or use NewCluster."},
     {CheckServiceUpgrade}},
};

}  // namespace

RuleTable ServiceRules() { return kRayServiceRules; }

}  // namespace jobgate::ray
