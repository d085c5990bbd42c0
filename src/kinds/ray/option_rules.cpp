// The options of a Ray cluster that depend on each other: autoscaling, fault tolerance, tokens, TLS, network policy
// and the history server.
#include <algorithm>

#include "base/keyed_hash.h"
#include "kinds/ray/ray.h"
#include "validate/checks.h"

namespace jobgate::ray {
namespace {

constexpr std::string_view kAutoscalerVariable = "RAY_enable_autoscaler_v2";
constexpr std::string_view kToleranceOptions = "gcsFaultToleranceOptions";

bool IsSwitchedOn(const Field& variable) { return Contains({"1", "true"}, variable["value"].text()); }

void CheckAutoscaledGroup(const View& view, const Group& group, bool second_version, Findings& out) {
  const Field restart = group.pod["spec"]["restartPolicy"];
  if (view.autoscales && view.cluster["autoscalerOptions"]["version"].text() == "v2" &&
      !Contains({"", "Never"}, restart.text())) {
    out.Error(restart, fmt::format("autoscaler v2 replaces pods itself, and takes no restart policy {}", Show(restart)),
              "remove restartPolicy, or set it to Never");
  }
  if (view.autoscales && group.field["suspend"].is_true()) RefuseBeside(group.field["suspend"], "autoscaling", out);
  const Field timeout = group.field["idleTimeoutSeconds"];
  const Field priority = group.field["priority"];
  const bool has_priority = priority.integer().value_or(0) != 0;
  CheckAtLeast(timeout, 0, out);
  if (has_priority) RequireRayVersion(view, 56, "a group's priority", out);
  if (second_version || out.Broken(view.cluster["autoscalerOptions"])) return;
  for (const Field& field : {timeout, has_priority ? priority : Field()}) {
    if (!field) continue;
    out.Error(field, fmt::format("a group's {} needs autoscaler v2", FieldName(field)),
              "set autoscalerOptions.version to v2, or remove this field");
  }
}

void CheckAutoscaler(const Workload& job, Findings& out) {
  const View& view = ViewOf(job);
  if (view.groups.empty()) return;
  const Field options = view.cluster["autoscalerOptions"];
  const Field variable = view.groups.front().Variable(kAutoscalerVariable);
  if (view.autoscales && options["version"]) RefuseBeside(variable, "autoscalerOptions.version", out);
  if (!view.autoscales && IsSwitchedOn(variable) && !out.Broken(view.cluster["enableInTreeAutoscaling"])) {
    out.Error(variable, fmt::format("{} is on, but the cluster has no autoscaler", kAutoscalerVariable),
              "set enableInTreeAutoscaling: true, or remove the variable");
  }
  CheckAtLeast(options["idleTimeoutSeconds"], 0, out);
  if (const Field own = options["env"].find("name", "KUBERAY_GEN_AUTOSCALER_START_CMD")) {
    out.Error(own, "the operator sets KUBERAY_GEN_AUTOSCALER_START_CMD itself", "remove it");
  }
  const bool second_version = options["version"].text() == "v2" || IsSwitchedOn(variable);
  for (const Group& group : view.groups) CheckAutoscaledGroup(view, group, second_version, out);
}

// To the operator an empty string is no value.
Field UnlessEmpty(const Field& field) { return field.is_string() && field.text().empty() ? Field() : field; }

void CheckToleranceBackend(const Group& head, const Field& options, Findings& out) {
  const Field storage = options["storage"];
  if (options["backend"].text() != "rocksdb") {
    if (!out.Broken(options["backend"])) RefuseBeside(storage, "the redis backend", out);
    return;
  }
  for (const Field& field :
       {options["redisAddress"], options["redisUsername"], options["redisPassword"],
        options["externalStorageNamespace"], head.Variable("RAY_gcs_storage"), head.Variable("RAY_gcs_storage_path"),
        head.pod["spec"]["volumes"].find("name", "gcs-storage")}) {
    RefuseBeside(UnlessEmpty(field), "the rocksdb backend", out);
  }
  if (storage["claimName"].text().empty()) return;
  for (const char* key : {"size", "storageClassName"}) RefuseBeside(storage[key], "claimName", out);
  if (storage["accessModes"].size() > 0) RefuseBeside(storage["accessModes"], "claimName", out);
}

void CheckFaultTolerance(const Workload& job, Findings& out) {
  const View& view = ViewOf(job);
  if (view.groups.empty()) return;
  const Group& head = view.groups.front();
  const Field options = view.cluster[kToleranceOptions];
  const Field annotation = view.annotations["ray.io/ft-enabled"];
  const Field address = head.Variable("RAY_REDIS_ADDRESS");
  for (const Field& field : {UnlessEmpty(head.params["redis-username"]), head.Variable("REDIS_USERNAME")}) {
    if (!field) continue;
    out.Error(field, "KubeRay takes Redis's user name only from gcsFaultToleranceOptions",
              "move it to redisUsername there");
  }
  if (options) {
    for (const Field& field : {annotation, view.annotations["ray.io/external-storage-namespace"], address,
                               head.Variable("REDIS_PASSWORD"), head.params["redis-password"]}) {
      RefuseBeside(UnlessEmpty(field), kToleranceOptions, out);
    }
    CheckToleranceBackend(head, options, out);
  } else if (address && Lower(annotation.text()) != "true" && !out.Broken(annotation)) {
    out.Error(address, "RAY_REDIS_ADDRESS is set, but fault tolerance is off",
              "move the address to gcsFaultToleranceOptions.redisAddress");
  }
}

void CheckTokens(const View& view, Findings& out) {
  const Field options = view.cluster["authOptions"];
  const Field cluster_tokens = options["enableK8sTokenAuth"];
  const bool has_tokens = options["mode"].text() == "token";
  if (has_tokens) RequireRayVersion(view, cluster_tokens.is_true() ? 55 : 52, "this kind of token", out);
  if (!cluster_tokens.is_true()) return;
  if (view.holder != Holder::kCluster) {
    out.Error(cluster_tokens, "only a RayCluster can use Kubernetes' tokens", "remove enableK8sTokenAuth");
  } else if (!has_tokens) {
    out.Error(options["mode"], "enableK8sTokenAuth needs the mode token", "set mode: token");
  }
  RefuseBeside(UnlessEmpty(options["secretName"]), "enableK8sTokenAuth", out);
}

void CheckOwnTls(const Field& container, Findings& out) {
  for (const char* name : {"RAY_USE_TLS", "RAY_TLS_SERVER_CERT", "RAY_TLS_SERVER_KEY", "RAY_TLS_CA_CERT"}) {
    RefuseBeside(container["env"].find("name", name), "tlsOptions", out);
  }
  RefuseBeside(container["volumeMounts"].find("name", "ray-tls"), "tlsOptions", out);
}

void CheckNetworkPolicy(const View& view, Findings& out) {
  const Field policy = view.cluster["networkPolicy"];
  if (!policy) return;
  const std::string_view mode = policy["mode"].text();
  const auto check_rules = [&](const Field& rules) {
    const Field unused = mode == "DenyAllEgress"    ? rules["ingressRules"]
                         : mode == "DenyAllIngress" ? rules["egressRules"]
                                                    : Field();
    if (unused.size() > 0) RefuseBeside(unused, fmt::format("the mode {}", mode), out);
  };
  check_rules(policy["head"]);
  check_rules(policy["worker"]);
  TextSet<std::string_view> names;
  for (const Group& group : view.groups) {
    if (group.is_head) continue;
    names.insert(group.name);
    CheckName(group.field["groupName"], NameFormat::kDnsLabel, "beside networkPolicy, the group name", out);
  }
  for (const Field entry : policy["workerGroups"].items()) {
    check_rules(entry);
    if (names.contains(entry["groupName"].text()) || out.Broken(view.cluster["workerGroupSpecs"])) continue;
    out.Error(entry["groupName"], fmt::format("there is no worker group named {}", Show(entry["groupName"])),
              "name one of workerGroupSpecs");
  }
}

void CheckSecurityOptions(const Workload& job, Findings& out) {
  const View& view = ViewOf(job);
  CheckTokens(view, out);
  CheckNetworkPolicy(view, out);
  if (!view.cluster["tlsOptions"]["enabled"].is_true()) return;
  for (const Group& group : view.groups) CheckOwnTls(group.ray, out);
  CheckOwnTls(view.cluster["autoscalerOptions"], out);
}

void CheckInnerUpgradeStrategy(const Workload& job, Findings& out) {
  const View& view = ViewOf(job);
  const Field type = view.cluster["upgradeStrategy"]["type"];
  if (!type || view.holder == Holder::kCluster || view.selects_cluster) return;
  out.Error(type, "KubeRay builds no cluster with an upgradeStrategy of its own for a RayJob or a RayService",
            "remove it");
}

// Returns lists of variables. The collector needs one variable from each list.
std::vector<std::vector<std::string_view>> VariablesOfBackend(const Field& env) {
  constexpr std::string_view kConnection = "AZURE_STORAGE_CONNECTION_STRING";
  constexpr std::string_view kAccount = "AZURE_STORAGE_ACCOUNT_URL";
  const std::string backend = Lower(env.find("name", "STORAGE_BACKEND")["value"].text());
  if (backend == "gcs") return {{"GCS_BUCKET"}};
  if (backend == "s3") return {{"S3_REGION"}};
  if (backend == "aliyunoss") return {{"OSS_BUCKET"}, {"OSS_ENDPOINT"}, {"OSS_REGION"}};
  if (backend != "azureblob") return {};
  const std::string mode = Lower(Trim(env.find("name", "AZURE_STORAGE_AUTH_MODE")["value"].text()));
  if (mode == "connection_string") return {{kConnection}};
  if (mode == "workload_identity" || mode == "default") return {{kAccount}};
  return {{kConnection, kAccount}};
}

void CheckCollectorVariables(const Field& env, Findings& out) {
  for (const char* name : {"POD_IP", "FQ_RAY_IP", "RAY_CLUSTER_NAME", "RAY_CLUSTER_NAMESPACE", "RAY_ROLE", "OWNER_KIND",
                           "OWNER_NAME", "EVENTS_PORT"}) {
    if (const Field own = env.find("name", name))
      out.Error(own, fmt::format("the operator sets {} itself", name), "remove it");
  }
  const Field backend = env.find("name", "STORAGE_BACKEND");
  if (backend["value"].text().empty()) {
    out.Error(backend ? backend : env, "the collector has no STORAGE_BACKEND with a plain value",
              "set it in env to s3, gcs, azureblob or aliyunoss");
    return;
  }
  const auto is_set = [&env](std::string_view name) {
    const Field variable = env.find("name", name);
    return !variable["value"].text().empty() || variable["valueFrom"].exists();
  };
  for (const std::vector<std::string_view>& choices : VariablesOfBackend(env)) {
    if (std::ranges::any_of(choices, is_set)) continue;
    out.Error(backend["value"], fmt::format("the backend {} needs {}", Show(backend["value"]), ListOf(choices)),
              "add that variable to the collector's env");
    return;
  }
}

void CheckHistoryServer(const Workload& job, Findings& out) {
  const Field options = ViewOf(job).cluster["historyServerOptions"];
  if (!options) return;
  const Field collector = options["collectorOptions"];
  if (!collector) {
    out.Error(collector, "historyServerOptions has no collectorOptions", "add them, or remove historyServerOptions");
    return;
  }
  CheckCollectorVariables(collector["env"], out);
}

constexpr Rule kRayOptionRules[] = {
    {{.id = "ray/autoscaler",
      .why =
          "KubeRay builds nothing if the autoscaler's version, a group's options and the pods' restart policy do not "
          "fit together.",
      .example = R"(kind: RayCluster
spec:
  enableInTreeAutoscaling: true
  headGroupSpec: {template: ...}
  workerGroupSpecs: [{groupName: gpu, maxReplicas: 4, idleTimeoutSeconds: 60, template: ...}])",
      .fix = "Choose the version in autoscalerOptions.version alone, and leave restartPolicy out."},
     {CheckAutoscaler}},
    {{.id = "ray/fault-tolerance",
      .why = "Fault tolerance is set up either by gcsFaultToleranceOptions or by an annotation and variables. KubeRay "
             "builds nothing for a mixture.",
      .example = R"(kind: RayCluster
spec:
  gcsFaultToleranceOptions: {redisAddress: "redis:6379"}
  headGroupSpec:
    rayStartParams: {redis-password: $REDIS_PASSWORD}
    template: ...)",
      .fix = "Put all of it in gcsFaultToleranceOptions.",
      .about_secret = true},
     {CheckFaultTolerance}},
    {{.id = "ray/security-options",
      .why = "KubeRay builds nothing if authOptions need a later Ray, or if tlsOptions or networkPolicy contradict the "
             "rest of the spec.",
      .example = "{kind: RayCluster, spec: {authOptions: {mode: token}, headGroupSpec: {template: ...}}}",
      .fix = "State rayVersion, and leave TLS variables to the operator."},
     {CheckSecurityOptions}},
    {{.id = "ray/cluster-upgrade",
      .why = "Only a RayCluster that stands alone may say how it is upgraded.",
      .example = R"(kind: RayJob
spec:
  entrypoint: python train.py
  rayClusterSpec: {upgradeStrategy: {type: Recreate}, headGroupSpec: {template: ...}})",
      .fix = "Remove upgradeStrategy from the cluster's spec."},
     {CheckInnerUpgradeStrategy}},
    {{.id = "ray/history-server",
      .why = "KubeRay builds nothing unless the history server's collector is told its storage, and leaves the "
             "operator's own variables alone.",
      .example = R"(kind: RayCluster
spec:
  historyServerOptions:
    collectorOptions: {image: "collector:1.7", env: [{name: STORAGE_BACKEND, value: gcs}]}
  headGroupSpec: {template: ...})",
      .fix = "Set STORAGE_BACKEND in collectorOptions.env, with the variables that this backend needs."},
     {CheckHistoryServer}},
};

}  // namespace

RuleTable OptionRules() { return kRayOptionRules; }

}  // namespace jobgate::ray
