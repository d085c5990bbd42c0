#pragma once

#include <string_view>

#include "job/workload.h"
#include "kube/versions.h"
#include "validate/checks.h"

namespace jobgate::pod {

// A feature gate of the API server, by the minor versions of Kubernetes.
struct Gate {
  static constexpr int kNotYet = kNewestKubernetes + 1;

  std::string_view name;
  int added = 0;
  int on_by_default = kNotYet;

  bool IsOnFor(const Workload& job) const { return KubernetesMinor(*job.context) >= on_by_default; }
  bool ExistsFor(const Workload& job) const { return KubernetesMinor(*job.context) >= added; }
};

inline constexpr Gate kImageVolume{"ImageVolume", 31, 35};
inline constexpr Gate kContainerRestartRules{"ContainerRestartRules", 34, 35};
inline constexpr Gate kRestartAllContainers{"RestartAllContainersOnContainerExits", 35, 36};
inline constexpr Gate kEnvFiles{"EnvFiles", 34, 35};
inline constexpr Gate kHostnameOverride{"HostnameOverride", 34, 35};
inline constexpr Gate kComparisonTolerations{"TaintTolerationComparisonOperators", 35};
inline constexpr Gate kRelaxedServiceNames{"RelaxedServiceNameValidation", 34, 36};

// This is the format for a Service whose name only the API server judges.
inline NameFormat ServiceNameFormat(const Workload& job) {
  return kRelaxedServiceNames.IsOnFor(job) ? NameFormat::kDnsLabel : NameFormat::kServiceName;
}

}  // namespace jobgate::pod
