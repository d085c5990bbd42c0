#include "validate/pod/fields.h"
#include "validate/pod/topics.h"

namespace jobgate::pod {
namespace {

void WarnIfUsed(const Node& field, std::string_view gate, Findings& out) {
  if (!IsFilled(field)) return;
  out.Warn(field,
           fmt::format("this {} needs the {} feature gate, which is off by default in Kubernetes 1.34",
                       FieldName(field), gate),
           "remove it, or ask the platform team whether that gate is on");
}

void WarnOfGatedVolume(const Node& volume, Findings& out) {
  for (const auto [type, source] : volume.members()) {
    if (type == "image") WarnIfUsed(source, "ImageVolume", out);
    if (type != "projected") continue;
    for (const Node projection : source["sources"].items()) {
      WarnIfUsed(projection["clusterTrustBundle"], "ClusterTrustBundleProjection", out);
      WarnIfUsed(projection["podCertificate"], "PodCertificateRequest", out);
    }
  }
}

void WarnOfGatedContainerFields(const Container& container, Findings& out) {
  for (const auto [key, value] : container.node.members()) {
    if (key == "restartPolicyRules") WarnIfUsed(value, "ContainerRestartRules", out);
    if (key == "lifecycle") WarnIfUsed(value["stopSignal"], "ContainerStopSignals", out);
    if (key != "env") continue;
    for (const Node variable : value.items()) {
      if (const Node from = variable["valueFrom"]) WarnIfUsed(from["fileKeyRef"], "EnvFiles", out);
    }
  }
}

void WarnOfGatedFields(const Role& role, Findings& out) {
  for (const auto [key, value] : role.spec.members()) {
    if (key == "hostnameOverride") WarnIfUsed(value, "HostnameOverride", out);
    if (key == "securityContext" && value["seLinuxChangePolicy"].text() == "MountOption") {
      WarnIfUsed(value["seLinuxChangePolicy"], "SELinuxMount", out);
    }
    if (key != "volumes") continue;
    for (const Node volume : value.items()) WarnOfGatedVolume(volume, out);
  }
  for (const Container& container : role.containers) WarnOfGatedContainerFields(container, out);
}

constexpr Rule kFeatureGateRules[] = {
    {.id = "pod/feature-gate",
     .severity = Severity::kWarning,
     .why = "While a field's feature gate is off, the API server drops the field without a word, or refuses the pod. "
            "jobgate cannot see a cluster's gates, so it judges such a field no further.",
     .example = R"(containers: [{name: main, image: busybox}]
volumes: [{name: weights, image: {reference: "registry.example.com/weights:1"}}]
)",
     .fix = "If the cluster has the gate on, turn this rule off in the policy.",
     .check = EachPod<WarnOfGatedFields>},
};

}  // namespace

RuleTable FeatureGateRules() { return kFeatureGateRules; }

}  // namespace jobgate::pod
