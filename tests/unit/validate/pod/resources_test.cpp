#include <gtest/gtest.h>

#include "validate/pod/pod_cases.h"

namespace jobgate::test {
namespace {

TEST(PodResources, ComparesRequestsWithLimitsExactly) {
  ExpectPodCases({
      {"same in other units",
       {"resources: {requests: {cpu: 1000m, memory: 1Gi}, limits: {cpu: 1, memory: 1024Mi}}"},
       ""},
      {"Gi is above G",
       {"resources: {requests: {memory: 1Gi}, limits: {memory: 1G}}"},
       "resources resources.requests.memory"},
      {"one byte in 2^60",
       {"resources: {requests: {memory: '1152921504606846977'}, limits: {memory: 1Ei}}"},
       "resources resources.requests.memory"},
      {"both round up to 1m", {"resources: {requests: {cpu: 900u}, limits: {cpu: 100u}}"}, ""},
      {"both stop at 8Ei", {"resources: {requests: {memory: 16Ei}, limits: {memory: 8Ei}}"}, ""},
      {"negative limit", {"resources: {requests: {cpu: 1}, limits: {cpu: -1}}"}, "resources resources.limits.cpu"},
      {"bare gpu", {"resources: {limits: {gpu: 1}}"}, "resources resources.limits.gpu"},
      {"GPU limit alone", {"resources: {limits: {nvidia.com/gpu: 8}}"}, ""},
      {"GPU request alone",
       {"resources: {requests: {nvidia.com/gpu: 8}}"},
       R"(resources resources.limits["nvidia.com/gpu"])"},
      {"GPU request below",
       {"resources: {requests: {nvidia.com/gpu: 1}, limits: {nvidia.com/gpu: 2}}"},
       R"(resources resources.requests["nvidia.com/gpu"])"},
      {"half a GPU",
       {"resources: {limits: {nvidia.com/gpu: 500m}}"},
       R"(resources resources.limits["nvidia.com/gpu"])"},
      {"Kubernetes's own domain", {"resources: {requests: {kubernetes.io/batch-cpu: 500m}}"}, ""},
      {"huge pages", {"resources: {limits: {cpu: 1, hugepages-2Mi: 1Gi}}"}, ""},
      {"part of a page",
       {"resources: {limits: {cpu: 1, hugepages-2Mi: 3Mi}}"},
       "resources resources.limits.hugepages-2Mi"},
      {"pages of no size", {"resources: {limits: {cpu: 1, hugepages-0: 0}}"}, "resources resources.limits.hugepages-0"},
      {"huge pages alone", {"resources: {limits: {hugepages-2Mi: 2Mi}}"}, "resources resources"},
  });
}

TEST(PodResources, FitsContainersIntoThePod) {
  ExpectPodCases({
      {"GPU",
       {.spec = "resources: {limits: {nvidia.com/gpu: 1}}"},
       R"(pod-level-resources resources.limits["nvidia.com/gpu"])"},
      {"container's limit",
       {"resources: {limits: {cpu: 3}}", "resources: {limits: {cpu: 2}}"},
       "pod-level-resources resources.limits.cpu"},
      {"init runs alone",
       {"resources: {requests: {cpu: 2}}",
        "resources: {requests: {cpu: 2}}, initContainers: [{name: a, image: b, resources: {limits: {cpu: 2}}}]"},
       ""},
      {"sidecar adds up",
       {"resources: {requests: {cpu: 2}}",
        "resources: {requests: {cpu: 2}}, initContainers: [{name: a, image: b, restartPolicy: Always, resources: "
        "{limits: {cpu: 1}}}]"},
       "pod-level-resources resources.requests.cpu"},
  });
}

TEST(PodResources, JudgesClaims) {
  constexpr std::string_view kDeclared = "resourceClaims: [{name: gpu, resourceClaimName: a}]";
  ExpectPodCases({
      {"two requests", {"resources: {claims: [{name: gpu, request: a}, {name: gpu, request: b}]}", kDeclared}, ""},
      {"all and one",
       {"resources: {claims: [{name: gpu}, {name: gpu, request: b}]}", kDeclared},
       "resource-claims resources.claims[1].name"},
      {"undeclared", {"resources: {claims: [{name: gpu}]}"}, "resource-claims resources.claims[0].name"},
      {"no source", {.spec = "resourceClaims: [{name: gpu}]"}, "resource-claims resourceClaims[0]"},
  });
}

TEST(PodResources, WarnsOfWhatIsAlmostNeverMeant) {
  constexpr std::string_view kMounts =
      "resources: {limits: {memory: 8Gi}}, volumeMounts: [{name: shm, mountPath: /dev/shm}]";
  constexpr std::string_view kLarge = "volumes: [{name: shm, emptyDir: {medium: Memory, sizeLimit: 9Gi}}]";
  ExpectPodCases({
      {"millibytes", {"resources: {limits: {memory: 512m, cpu: 512m}}"}, "warning millibytes resources.limits.memory"},
      {"0.1Gi as stored", {"resources: {limits: {memory: 107374182400m}}"}, ""},
      {"millibytes below the request",
       {"resources: {requests: {memory: 1Gi}, limits: {memory: 2048m}}"},
       "resources resources.requests.memory"},
      {"millibyte volume",
       {.spec = "volumes: [{name: a, emptyDir: {sizeLimit: 64m}}]"},
       "warning millibytes volumes[0].emptyDir.sizeLimit"},
      {"no unit", {"resources: {limits: {memory: 16}}"}, "warning tiny-memory-limit resources.limits.memory"},
      {"zero is no limit", {"resources: {limits: {memory: 0}}"}, ""},
      {"plural",
       {"resources: {limits: {nvidia.com/gpus: 1}}"},
       R"(warning misspelt-gpu resources.limits["nvidia.com/gpus"])"},
      {"capitals",
       {"resources: {limits: {nvidia.com/GPU: 1}}"},
       R"(warning misspelt-gpu resources.limits["nvidia.com/GPU"])"},
      {"vendor",
       {"resources: {limits: {nvida.com/gpu: 1}}"},
       R"(warning misspelt-gpu resources.limits["nvida.com/gpu"])"},
      {"no .com", {"resources: {limits: {nvidia/gpu: 1}}"}, R"(warning misspelt-gpu resources.limits["nvidia/gpu"])"},
      {"real names",
       {"resources: {limits: {amd.com/gpu: 1, nvidia.com/vgpu: 1, nvidia.com/pgpu: 1, nvidia.com/gpumem: 1, "
        "nvidia.com/gpu.shared: 1, nvidia.com/mig-1g.5gb: 1}}"},
       ""},
      {"volume above the limit", {kMounts, kLarge}, "warning memory-volume-above-limit volumes[0].emptyDir.sizeLimit"},
      {"volume at the limit", {kMounts, "volumes: [{name: shm, emptyDir: {medium: Memory, sizeLimit: 8Gi}}]"}, ""},
      {"volume on disk", {kMounts, "volumes: [{name: shm, emptyDir: {sizeLimit: 9Gi}}]"}, ""},
      {"no limit", {"volumeMounts: [{name: shm, mountPath: /dev/shm}]", kLarge}, ""},
  });
}

}  // namespace
}  // namespace jobgate::test
