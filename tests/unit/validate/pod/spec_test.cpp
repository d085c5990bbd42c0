#include <gtest/gtest.h>

#include "validate/pod/pod_cases.h"

namespace jobgate::test {
namespace {

TEST(PodSpec, JudgesMetadata) {
  ExpectPodCases({
      {"label", {.metadata = "labels: {owner: a@b}"}, "labels metadata.labels.owner"},
      {"annotation", {.metadata = "annotations: {a/b/c: d}"}, R"(annotations metadata.annotations["a/b/c"])"},
      {"deletion cost",
       {.metadata = "annotations: {controller.kubernetes.io/pod-deletion-cost: '007'}"},
       R"(annotations metadata.annotations["controller.kubernetes.io/pod-deletion-cost"])"},
      {"AppArmor", {.metadata = "annotations: {container.apparmor.security.beta.kubernetes.io/main: unconfined}"}, ""},
      {"AppArmor of no container",
       {.metadata = "annotations: {container.apparmor.security.beta.kubernetes.io/b: unconfined}"},
       R"(annotations metadata.annotations["container.apparmor.security.beta.kubernetes.io/b"])"},
      {"two seccomp profiles",
       {.spec = "securityContext: {seccompProfile: {type: Unconfined}}",
        .metadata = "annotations: {seccomp.security.alpha.kubernetes.io/pod: docker/default}"},
       R"(annotations metadata.annotations["seccomp.security.alpha.kubernetes.io/pod"])"},
  });
}

TEST(PodSpec, JudgesPlainFields) {
  ExpectPodCases({
      {"empty means default",
       {.spec = "restartPolicy: '', dnsPolicy: '', hostname: '', serviceAccountName: '', priority: 0"},
       ""},
      {"but not here", {.spec = "runtimeClassName: ''"}, "spec runtimeClassName"},
      {"restart policy", {.spec = "restartPolicy: ExitCode"}, "spec restartPolicy"},
      {"deadline", {.spec = "activeDeadlineSeconds: 0"}, "spec activeDeadlineSeconds"},
      {"negative grace period", {.spec = "terminationGracePeriodSeconds: -1"}, ""},
      {"host name", {.spec = "hostname: a.b"}, "spec hostname"},
      {"old field", {.spec = "serviceAccount: A"}, "spec serviceAccount"},
      {"old field, unused", {.spec = "serviceAccount: A, serviceAccountName: a"}, ""},
      {"ephemeral container", {.spec = "ephemeralContainers: [{name: a, image: b}]"}, "spec ephemeralContainers"},
      {"overhead", {.spec = "overhead: {cpu: 1}"}, "spec overhead"},
      {"priority", {.spec = "priority: 5"}, "warning priority-without-class priority"},
  });
}

TEST(PodSpec, OnlyWarnsOfFieldsBehindFeatureGates) {
  ExpectPodCases({
      {"host name", {.spec = "hostnameOverride: NOT_A_NAME"}, "warning feature-gate hostnameOverride"},
      {"signal", {"lifecycle: {stopSignal: SIGNONE}"}, "warning feature-gate lifecycle.stopSignal"},
      {"signal of an init container",
       {.spec = "initContainers: [{name: a, image: b, lifecycle: {stopSignal: SIGINT}}]"},
       "warning feature-gate initContainers[0].lifecycle.stopSignal"},
      {"env file",
       {"env: [{name: A, valueFrom: {fileKeyRef: {}}}]"},
       "warning feature-gate env[0].valueFrom.fileKeyRef"},
      {"image volume",
       {"volumeMounts: [{name: A}]", "volumes: [{name: A, image: {}}]"},
       "warning feature-gate volumes[0].image"},
  });
}

TEST(PodSpec, JudgesSecurity) {
  ExpectPodCases({
      {"user", {"securityContext: {runAsUser: -1}"}, "security-context securityContext.runAsUser"},
      {"group",
       {.spec = "securityContext: {supplementalGroups: [0, 2147483648]}"},
       "security-context securityContext.supplementalGroups[1]"},
      {"privileged",
       {"securityContext: {privileged: true, allowPrivilegeEscalation: false}"},
       "security-context securityContext.allowPrivilegeEscalation"},
      {"SYS_ADMIN without CAP_",
       {"securityContext: {capabilities: {add: [SYS_ADMIN]}, allowPrivilegeEscalation: false}"},
       ""},
      {"no profile",
       {"securityContext: {seccompProfile: {type: Localhost}}"},
       "security-context securityContext.seccompProfile.localhostProfile"},
      {"unmasked", {"securityContext: {procMount: Unmasked}"}, "security-context securityContext.procMount"},
      {"node's sysctl",
       {.spec = "hostNetwork: true, securityContext: {sysctls: [{name: net/core/somaxconn, value: '1'}]}"},
       "security-context securityContext.sysctls[0].name"},
      {"pod's sysctl",
       {.spec = "hostNetwork: true, securityContext: {sysctls: [{name: kernel.shmmax, value: '1'}]}"},
       ""},
      {"user namespace", {.spec = "hostUsers: false, hostIPC: true"}, "host-namespaces hostIPC"},
      {"process namespace",
       {.spec = "shareProcessNamespace: true, hostPID: true"},
       "host-namespaces shareProcessNamespace"},
      {"system", {.spec = "os: {name: Linux}"}, "os os.name"},
      {"Linux field", {"securityContext: {runAsUser: 0}", "os: {name: windows}"}, "os securityContext.runAsUser"},
      {"host process", {"securityContext: {windowsOptions: {hostProcess: true}}"}, "os hostNetwork"},
  });
}

TEST(PodSpec, JudgesPlacement) {
  ExpectPodCases({
      {"selector", {.spec = "nodeSelector: {gpu: NVIDIA A100}"}, "node-selection nodeSelector.gpu"},
      {"gated and bound", {.spec = "nodeName: a, schedulingGates: [{name: b}]"}, "node-selection nodeName"},
      {"tolerates all", {.spec = "tolerations: [{operator: Exists}]"}, ""},
      {"no key", {.spec = "tolerations: [{effect: NoSchedule}]"}, "tolerations tolerations[0].key"},
      {"misspelt operator", {.spec = "tolerations: [{operator: exists}]"}, "tolerations tolerations[0].operator"},
      {"value with Exists",
       {.spec = "tolerations: [{key: a, operator: Exists, value: b}]"},
       "tolerations tolerations[0].value"},
      {"seconds", {.spec = "tolerations: [{key: a, tolerationSeconds: 5}]"}, "tolerations tolerations[0].effect"},
      {"no terms",
       {.spec = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {}}}"},
       "affinity affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"},
      {"any preferred value",
       {.spec = "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: "
                "{matchExpressions: [{key: a, operator: In, values: [b c]}]}}]}}"},
       ""},
      {"no topology key",
       {.spec = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{}]}}"},
       "affinity affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[0].topologyKey"},
      {"skew",
       {.spec = "topologySpreadConstraints: [{maxSkew: 0, topologyKey: a, whenUnsatisfiable: DoNotSchedule}]"},
       "topology-spread topologySpreadConstraints[0].maxSkew"},
  });
}

TEST(PodSpec, MergesMatchLabelKeysOnlyForThePodsOwnLabels) {
  constexpr std::string_view kSpread =
      "topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule,"
      " labelSelector: {matchLabels: {run: a}}, matchLabelKeys: [run]}]";
  ExpectPodCases({
      {"not a label", {.spec = kSpread}, ""},
      {"a label",
       {.spec = kSpread, .metadata = "labels: {run: a}"},
       "topology-spread topologySpreadConstraints[0].matchLabelKeys[0]"},
  });
}

TEST(PodSpec, JudgesDns) {
  ExpectPodCases({
      {"no server", {.spec = "dnsPolicy: None"}, "dns dnsConfig.nameservers"},
      {"odd but legal",
       {.spec = "dnsConfig: {nameservers: [010.0.0.1, '::ffff:1.2.3.4'], searches: [., _a.b_c.]}"},
       ""},
      {"four servers",
       {.spec = "dnsConfig: {nameservers: [1.0.0.1, 1.0.0.2, 1.0.0.3, 1.0.0.4]}"},
       "dns dnsConfig.nameservers"},
      {"search", {.spec = "dnsConfig: {searches: [A.b]}"}, "dns dnsConfig.searches[0]"},
      {"alias", {.spec = "hostAliases: [{ip: 10.0.0.256}]"}, "dns hostAliases[0].ip"},
  });
}

}  // namespace
}  // namespace jobgate::test
