#include "validate/pod/feature_gates.h"

#include <algorithm>

#include "job/pod_sources.h"
#include "validate/pod/fields.h"
#include "validate/pod/topics.h"

namespace jobgate::pod {
namespace {

constexpr Gate kVolumeUsers{"AtomicWriteVolumeUserFields", 37};
constexpr Gate kDynamicResources{"DynamicResourceAllocation", 26, 34};
constexpr Gate kWorkloads{"GenericWorkload", 35};

// Finds the fields of one pod whose gates are off by default.
class GateCheck {
 public:
  GateCheck(const Workload& job, Findings& out) : job_(job), out_(out) {}

  void CheckPod(const Role& role) {
    for (const auto [key, value] : role.spec.members()) {
      if (key == "hostnameOverride") WarnIfOff(kHostnameOverride, value);
      if (key == "resourceClaims") WarnIfOff(kDynamicResources, value);
      if (key == "resources" && value.size() > 0) WarnIfOff({"PodLevelResources", 32, 34}, value);
      if (key == "hostUsers" && !value.is_true()) WarnIfOff({"UserNamespacesSupport", 25, 33}, value);
      if (key == "workloadRef" || key == "schedulingGroup") WarnIfOff(kWorkloads, value);
      if (key == "evictionResponders") WarnIfOff({"EvictionRequestAPI", 37}, value);
      if (key == "securityContext") CheckSecurityContext(value);
      if (key == "tolerations") CheckTolerations(value);
      if (key == "affinity") CheckAffinity(value);
    }
    CheckSources(SourcesOf(role));
    for (const Container& container : role.containers) CheckContainer(container.field);
  }

 private:
  void WarnIfOff(const Gate& gate, const Field& field) {
    if (!IsFilled(field)) return;
    if (minor_ == 0) minor_ = KubernetesMinor(*job_.context);
    if (minor_ >= gate.on_by_default) return;
    const std::string name = FieldName(field);
    const bool comes_on = gate.on_by_default != Gate::kNotYet;
    const std::string from = comes_on ? fmt::format("; it is on from 1.{}", gate.on_by_default) : "";
    if (minor_ < gate.added) {
      out_.Warn(field,
                fmt::format("this {} needs the {} feature gate, which Kubernetes 1.{} does not have", name, gate.name,
                            minor_),
                fmt::format("run the job on Kubernetes 1.{} or later{}, or do this another way",
                            comes_on ? gate.on_by_default : gate.added, comes_on ? "" : " with that gate on"));
    } else {
      out_.Warn(field,
                fmt::format("this {} needs the {} feature gate, which is off by default in Kubernetes 1.{}", name,
                            gate.name, minor_),
                "ask the platform team whether that gate is on" + from);
    }
  }

  void CheckSecurityContext(const Field& context) {
    for (const auto [key, value] : context.members()) {
      if (key == "appArmorProfile") WarnIfOff({"AppArmorFields", 30, 30}, value);
      if (key == "procMount" && value.text() == "Unmasked") WarnIfOff({"ProcMountType", 12, 33}, value);
      if (key == "supplementalGroupsPolicy") WarnIfOff({"SupplementalGroupsPolicy", 31, 33}, value);
      if (key != "seLinuxChangePolicy") continue;
      WarnIfOff(value.text() == "MountOption" ? Gate{"SELinuxMount", 30, 37} : Gate{"SELinuxChangePolicy", 32, 33},
                value);
    }
  }

  // Before the gate exists, pod/tolerations refuses these.
  void CheckTolerations(const Field& tolerations) {
    for (const Field toleration : tolerations.items()) {
      if (Contains({"Gt", "Lt"}, toleration["operator"].text()))
        WarnIfOff(kComparisonTolerations, toleration["operator"]);
    }
  }

  void CheckAffinity(const Field& affinity) {
    constexpr Gate kLabelKeys{"MatchLabelKeysInPodAffinity", 29, 31};
    for (const char* kind : {"podAffinity", "podAntiAffinity"}) {
      for (const auto [when, terms] : affinity[kind].members()) {
        for (const Field item : terms.items()) {
          const Field term = item["podAffinityTerm"] ? item["podAffinityTerm"] : item;
          for (const char* key : {"matchLabelKeys", "mismatchLabelKeys"}) WarnIfOff(kLabelKeys, term[key]);
        }
      }
    }
  }

  void CheckFileOwners(const Field& source) {
    for (const auto [key, value] : source.members()) {
      if (key == "defaultUser" || key == "user") WarnIfOff(kVolumeUsers, value);
      if (key != "items") continue;
      for (const Field item : value.items()) WarnIfOff(kVolumeUsers, item["user"]);
    }
  }

  void CheckProjections(const Field& projected) {
    for (const Field projection : projected["sources"].items()) {
      for (const auto [type, source] : projection.members()) {
        if (type == "clusterTrustBundle") WarnIfOff({"ClusterTrustBundleProjection", 29, 37}, source);
        if (type == "podCertificate") WarnIfOff({"PodCertificateRequest", 34, 37}, source);
        CheckFileOwners(source);
      }
    }
  }

  void CheckSources(const PodSources& sources) {
    for (const PodSources::Volume& each : sources.volumes) {
      if (each.type == "image") WarnIfOff(kImageVolume, each.source());
      if (each.type == "emptyDir") WarnIfOff({"EmptyDirVolumeMode", 37}, each.source()["mode"]);
      if (each.type == "projected") CheckProjections(each.source());
      if (Contains({"configMap", "secret", "downwardAPI", "projected"}, each.type)) CheckFileOwners(each.source());
    }
    for (const Field& from : sources.variables) WarnIfOff(kEnvFiles, from["fileKeyRef"]);
  }

  // Checks a probe, or a lifecycle hook.
  void CheckHandler(const Field& handler) {
    WarnIfOff({"H2CContainerProbe", 37}, handler["httpGet"]["protocol"]);
    WarnIfOff({"GRPCContainerProbeTLS", 37}, handler["grpc"]["mode"]);
    WarnIfOff({"PodLifecycleSleepAction", 29, 30}, handler["sleep"]);
    if (handler["sleep"]["seconds"].integer() == 0)
      WarnIfOff({"PodLifecycleSleepActionAllowZero", 32, 33}, handler["sleep"]["seconds"]);
  }

  void CheckVariables(const Field& env) {
    for (const Field variable : env.items()) {
      const std::string_view name = variable["name"].text();
      const bool is_strict = (name.empty() || !IsDigit(name[0])) && std::ranges::all_of(name, [](char c) {
                               return IsAsciiAlphanumeric(c) || c == '_' || c == '-' || c == '.';
                             });
      if (!is_strict) WarnIfOff({"RelaxedEnvironmentVariableValidation", 30, 32}, variable["name"]);
    }
  }

  void CheckMounts(const Field& mounts) {
    for (const Field mount : mounts.items()) {
      WarnIfOff({"RecursiveReadOnlyMounts", 30, 31}, mount["recursiveReadOnly"]);
      WarnIfOff({"VolumeBindMountOptions", 37}, mount["bindMountOptions"]);
    }
  }

  void CheckContainer(const Field& container) {
    for (const auto [key, value] : container.members()) {
      if (key == "env") CheckVariables(value);
      if (key == "volumeMounts") CheckMounts(value);
      if (key == "securityContext") CheckSecurityContext(value);
      if (key == "resizePolicy") WarnIfOff({"InPlacePodVerticalScaling", 27, 33}, value);
      if (key.ends_with("Probe")) CheckHandler(value);
      if (key == "lifecycle") {
        WarnIfOff({"ContainerStopSignals", 33}, value["stopSignal"]);
        for (const char* hook : {"postStart", "preStop"}) CheckHandler(value[hook]);
      }
      if (key == "restartPolicyRules") CheckRestartRules(value);
    }
  }

  void CheckRestartRules(const Field& rules) {
    WarnIfOff(kContainerRestartRules, rules);
    const Field restart_all = rules.find("action", "RestartAllContainers");
    if (restart_all && kContainerRestartRules.IsOnFor(job_)) WarnIfOff(kRestartAllContainers, restart_all["action"]);
  }

  const Workload& job_;
  Findings& out_;
  int minor_ = 0;  // Most pods have no such field, and need not ask.
};

void WarnOfGatedFields(const Workload& job, Findings& out) {
  GateCheck check(job, out);
  for (const Role& role : job.roles) check.CheckPod(role);
}

constexpr Rule kFeatureGateRules[] = {
    {{.id = "pod/feature-gate",
      .severity = Severity::kWarning,
      .why = "While a field's feature gate is off, the API server drops the field without a word, or refuses the pod. "
             "jobgate knows each version's default gates, and cannot see which others a cluster has turned on.",
      .example = R"(containers: [{name: main, image: busybox}]
volumes: [{name: weights, image: {reference: "registry.example.com/weights:1"}}]
)",
      .fix = "For a newer cluster, give lint --kubernetes-version. If the cluster has the gate on, turn this rule off "
             "in the policy."},
     {WarnOfGatedFields}},
};

}  // namespace

RuleTable FeatureGateRules() { return kFeatureGateRules; }

}  // namespace jobgate::pod
