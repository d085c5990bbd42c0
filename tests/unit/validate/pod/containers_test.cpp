#include <gtest/gtest.h>

#include "validate/pod/pod_cases.h"

namespace jobgate::test {
namespace {

TEST(PodContainers, JudgesNamesAndImages) {
  ExpectPodCases({
      {"plain", {}, ""},
      {"no list", {.spec = "containers: null"}, "containers containers"},
      {"only init", {.spec = "containers: [], initContainers: [{name: a, image: b}]"}, "containers containers"},
      {"empty item", {.spec = "initContainers: [null]"}, "containers initContainers[0]"},
      {"capital", {"name: Main"}, "containers name"},
      {"name of an init container", {.spec = "initContainers: [{name: main, image: b}]"}, "containers name"},
      {"no image", {"image: null"}, "image image"},
      {"padded image", {"image: 'busybox '"}, "image image"},
      {"unpullable image", {"image: 'https://example.com/train'"}, "warning image-reference image"},
      {"empty pull policy", {"imagePullPolicy: ''"}, ""},
      {"pull policy", {"imagePullPolicy: always"}, "image imagePullPolicy"},
      {"termination message", {"terminationMessagePolicy: Logs"}, "container-policies terminationMessagePolicy"},
      {"resize with no restarts",
       {"resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]", "restartPolicy: Never"},
       "container-policies resizePolicy[0].restartPolicy"},
  });
}

TEST(PodContainers, TellsSidecarsFromInitContainers) {
  ExpectPodCases({
      {"sidecar",
       {.spec = "initContainers: [{name: a, image: b, restartPolicy: Always, startupProbe: {grpc: {port: 1}}}]"},
       ""},
      {"two probes, one finding",
       {.spec = "initContainers: [{name: a, image: b, livenessProbe: {}, startupProbe: {}}]"},
       "sidecar initContainers[0].livenessProbe"},
      {"misspelt, with a probe",
       {.spec = "initContainers: [{name: a, image: b, restartPolicy: always, startupProbe: {}}]"},
       "sidecar initContainers[0].restartPolicy"},
      {"with rules",
       {"restartPolicy: Never, restartPolicyRules: [{action: Restart}]"},
       "warning feature-gate restartPolicyRules"},
      {"dropped", {"restartPolicy: Never"}, "warning container-restart-policy restartPolicy"},
  });
}

TEST(PodContainers, AllowsForWhatTheOperatorAdds) {
  const PodAdditions added{.volumes = {"ssh"},
                           .mount_paths = {"/root/.ssh"},
                           .init_containers = {"wait"},
                           .image_for = "main",
                           .sets_restart_policy = true,
                           .sets_hostname = true};
  ExpectPodCases(
      {
          {"image comes later", {"image: null"}, ""},
          {"but not another's", {"name: other, image: null"}, "image image"},
          {"mounts its volume", {"volumeMounts: [{name: ssh, mountPath: /keys}]"}, ""},
          {"declares its volume", {.spec = "volumes: [{name: ssh}]"}, "volumes volumes[0].name"},
          {"takes its path",
           {"volumeMounts: [{name: ssh, mountPath: /root/.ssh}]"},
           "volume-mounts volumeMounts[0].mountPath"},
          {"its path in an init container",
           {.spec = "initContainers: [{name: a, image: b, volumeMounts: [{name: ssh, mountPath: /root/.ssh}]}]"},
           ""},
          {"takes its container's name", {"name: wait"}, "containers name"},
          {"overwritten", {.spec = "restartPolicy: ExitCode, hostname: A_B, subdomain: A_B"}, ""},
      },
      added);
}

TEST(PodPorts, JudgesNamesNumbersAndHostPorts) {
  ExpectPodCases({
      {"bounds",
       {"ports: [{containerPort: 1, name: fifteen-letters, hostPort: 0}, {containerPort: 65535, protocol: ''}]"},
       ""},
      {"zero", {"ports: [{containerPort: 0}]"}, "ports ports[0].containerPort"},
      {"long name", {"ports: [{containerPort: 1, name: tensorboard-http}]"}, "ports ports[0].name"},
      {"two hyphens", {"ports: [{containerPort: 1, name: a--b}]"}, "ports ports[0].name"},
      {"same name", {"ports: [{containerPort: 1, name: a}, {containerPort: 2, name: a}]"}, "ports ports[1].name"},
      {"protocol", {"ports: [{containerPort: 1, protocol: tcp}]"}, "ports ports[0].protocol"},
      {"same host port",
       {"ports: [{containerPort: 1, hostPort: 9}, {containerPort: 2, hostPort: 9, protocol: TCP}]"},
       "ports ports[1].hostPort"},
      {"other protocol", {"ports: [{containerPort: 1}, {containerPort: 1, protocol: UDP}]", "hostNetwork: true"}, ""},
      {"implied host port",
       {"ports: [{containerPort: 1}, {containerPort: 1}]", "hostNetwork: true"},
       "ports ports[1].containerPort"},
      {"mapped on the host network",
       {"ports: [{containerPort: 1, hostPort: 2}]", "hostNetwork: true"},
       "ports ports[0].hostPort"},
      {"shared with an init container",
       {"ports: [{containerPort: 1}]",
        "hostNetwork: true, initContainers: [{name: a, image: b, ports: [{containerPort: 1}]}]"},
       ""},
  });
}

TEST(PodProbes, JudgesActionsAndNumbers) {
  ExpectPodCases({
      {"zeros are defaults",
       {"livenessProbe: {httpGet: {port: web, scheme: ''}, successThreshold: 0, periodSeconds: 0}"},
       ""},
      {"no action", {"livenessProbe: {periodSeconds: 5}"}, "probes livenessProbe"},
      {"an action of a newer Kubernetes", {"livenessProbe: {quic: {port: 1}}"}, ""},
      {"two actions", {"startupProbe: {exec: {command: [a]}, grpc: {port: 1}}"}, "probes startupProbe.grpc"},
      {"quoted port", {"readinessProbe: {tcpSocket: {port: '8080'}}"}, "probes readinessProbe.tcpSocket.port"},
      {"header",
       {"readinessProbe: {httpGet: {port: 1, httpHeaders: [{name: 'A:', value: b}]}}"},
       "probes readinessProbe.httpGet.httpHeaders[0].name"},
      {"successes", {"livenessProbe: {grpc: {port: 1}, successThreshold: 2}"}, "probes livenessProbe.successThreshold"},
      {"grace",
       {"readinessProbe: {grpc: {port: 1}, terminationGracePeriodSeconds: 5}"},
       "probes readinessProbe.terminationGracePeriodSeconds"},
      {"no command", {"lifecycle: {postStart: {exec: {command: []}}}"}, "lifecycle lifecycle.postStart.exec.command"},
      {"sleeps all the grace period", {"lifecycle: {preStop: {sleep: {seconds: 30}}}"}, ""},
      {"oversleeps", {"lifecycle: {preStop: {sleep: {seconds: 31}}}"}, "lifecycle lifecycle.preStop.sleep.seconds"},
  });
}

}  // namespace
}  // namespace jobgate::test
