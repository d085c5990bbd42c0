#include "diagnose/evidence/tokens.h"

#include <algorithm>

#include "diagnose/evidence/evidence.h"

namespace jobgate::stuck {
namespace {

constexpr Token kTokens[] = {
    // Of a pod that has no node.
    {Sign::kPreemptionFollows, " no new claims", "kube-scheduler", "1.34", Known::kFromRun},
    {Sign::kPreemptionFollows, " preemption:", "kube-scheduler", "1.34", Known::kFromRun},
    {Sign::kNodesInUse, "Insufficient ", "kube-scheduler", "1.34", Known::kFromRun},
    {Sign::kNodesInUse, "anti-affinity rules", "kube-scheduler", "1.34", Known::kFromRun},
    {Sign::kNodesInUse, "Too many pods", "kube-scheduler", "1.36", Known::kFromSource},
    {Sign::kNodesInUse, "free ports", "kube-scheduler", "1.36", Known::kFromSource},
    {Sign::kVolumesInUse, "enough free storage", "kube-scheduler", "1.36", Known::kFromSource},
    {Sign::kVolumesInUse, "max volume count", "kube-scheduler", "1.36", Known::kFromSource},
    {Sign::kDevicesInUse, "cannot allocate all claims", "kube-scheduler", "1.34", Known::kFromRun},
    {Sign::kClaimNameFollows, "persistentvolumeclaim \"", "kube-scheduler", "1.34", Known::kFromRun},
    {Sign::kClaimIsMissing, "\" not found", "kube-scheduler", "1.34", Known::kFromRun},
    {Sign::kKarpenterGaveUp, "Failed to schedule pod,", "Karpenter", "1.14", Known::kFromSource},
    {Sign::kPoolAtLimit, "exceed limits for", "Karpenter", "1.14", Known::kFromSource},
    {Sign::kPoolAtLimit, "node limits have been exhausted", "Karpenter", "1.14", Known::kFromSource},
    {Sign::kPoolAtLimit, "max node group size reached", "Cluster Autoscaler", "1.36", Known::kFromSource},
    {Sign::kPoolAtLimit, "max total nodes", "Cluster Autoscaler", "1.36", Known::kFromSource},
    {Sign::kPoolAtLimit, "limit reached", "Cluster Autoscaler", "up to 1.34", Known::kFromSource},
    {Sign::kPoolAtLimit, "exceeded quota:", "Cluster Autoscaler", "1.35, 1.36", Known::kFromSource},
    {Sign::kPoolBacksOff, "in backoff", "Cluster Autoscaler", "1.36", Known::kFromSource},
    {Sign::kPoolBacksOff, "not ready for scale-up", "Cluster Autoscaler", "1.36", Known::kFromSource},
    {Sign::kOutOfStock, "has the required offering", "Karpenter", "1.14", Known::kFromSource},
    {Sign::kOutOfStock, "resources, had a required offering", "Karpenter", "1.14", Known::kFromSource},
    {Sign::kOutOfStock, "GCE out of resources", "GKE's autoscaler", "not recorded", Known::kFromSource},
    {Sign::kCloudRefuses, "GCE quota exceeded", "GKE's autoscaler", "not recorded", Known::kFromSource},
    {Sign::kCloudRefuses, "IP space exhausted", "GKE's autoscaler", "not recorded", Known::kFromSource},
    {Sign::kCloudRefuses, "Invalid TPU topology", "GKE's autoscaler", "not recorded", Known::kFromSource},
    {Sign::kCloudRefuses, "Reservation not found", "GKE's autoscaler", "not recorded", Known::kFromSource},
    {Sign::kOutOfStock, "InsufficientInstanceCapacity", "Karpenter for AWS", "1.14", Known::kFromSource},
    {Sign::kOutOfStock, "UnfulfillableCapacity", "Karpenter for AWS", "1.14", Known::kFromSource},
    {Sign::kOutOfStock, "ReservationCapacityExceeded", "Karpenter for AWS", "1.14", Known::kFromSource},
    {Sign::kCloudRefuses, "VcpuLimitExceeded", "Karpenter for AWS", "1.14", Known::kFromSource},
    {Sign::kCloudRefuses, "MaxSpotInstanceCountExceeded", "Karpenter for AWS", "1.14", Known::kFromSource},
    {Sign::kCloudRefuses, "InsufficientFreeAddressesInSubnet", "Karpenter for AWS", "1.14", Known::kFromSource},
    {Sign::kGroupDoesNotFit, "Insufficient ", "Cluster Autoscaler", "1.36", Known::kFromSource},
    {Sign::kGroupDoesNotFit, "node affinity", "Cluster Autoscaler", "1.36", Known::kFromSource},
    {Sign::kGroupDoesNotFit, "taint", "Cluster Autoscaler", "1.36", Known::kFromSource},
    {Sign::kNoPoolFits, "did not tolerate", "Karpenter", "1.14", Known::kFromSource},
    {Sign::kNoPoolFits, "incompatible requirements", "Karpenter", "1.14", Known::kFromSource},
    {Sign::kNoPoolFits, "does not have known values", "Karpenter", "1.14", Known::kFromSource},
    {Sign::kNoPoolFits, "no instance type has enough resources", "Karpenter", "1.14", Known::kFromSource},
    {Sign::kNoPoolFits, "had the required resources", "Karpenter", "1.14", Known::kFromSource},

    // Of a queue.
    {Sign::kOfLocalQueue, "LocalQueue ", "Kueue", "0.19.2", Known::kFromRun},
    // It names no ClusterQueue, since it did not know the LocalQueue.
    {Sign::kOfLocalQueue, "ClusterQueue  ", "Kueue", "0.19.2", Known::kFromRun},
    {Sign::kQueueAbsent, " doesn't exist", "Kueue", "0.19.2", Known::kFromRun},
    {Sign::kQueueInactive, " is inactive", "Kueue", "0.19.2", Known::kFromRun},
    {Sign::kQueueInactive, " is stopped", "Kueue", "0.19.2", Known::kFromSource},
    {Sign::kQueueInactive, " is terminating", "Kueue", "0.19.2", Known::kFromSource},
    {Sign::kQueueRefusesNamespace, "doesn't match ClusterQueue selector", "Kueue", "0.19.2", Known::kFromRun},
    {Sign::kQueueRefusesResources, "resources validation failed", "Kueue", "0.19.2", Known::kFromSource},
    {Sign::kQueueRefusesResources, "didn't satisfy LimitRange", "Kueue", "0.19.2", Known::kFromRun},
    {Sign::kQueueLacksResource, "unavailable in ClusterQueue", "Kueue", "0.19.2", Known::kFromRun},
    {Sign::kQuotaIsUsed, "insufficient unused quota", "Kueue", "0.19.2", Known::kFromRun},
    {Sign::kAboveQueueCapacity, "maximum capacity", "Kueue", "0.19.2", Known::kFromRun},
    {Sign::kNoRoomInTopology, "allows to fit only", "Kueue", "0.19.2", Known::kFromRun},
    {Sign::kNoRoomInTopology, "doesn't allow to fit", "Kueue", "0.19.2", Known::kFromRun},
    {Sign::kAwaitsPreemption, "Pending the preemption of ", "Kueue", "0.19.2", Known::kFromRun},
    {Sign::kPreemptorFollows, "accommodate a workload (UID: ", "Kueue", "0.19.2", Known::kFromRun},

    // Of a container or a pod that has ended.
    {Sign::kExitedPodFollows, "Pod: ", "training-operator", "1.9.4", Known::kFromSource},
    {Sign::kExitCodeFollows, "exited with code ", "training-operator", "1.9.4", Known::kFromSource},
    {Sign::kPastDeadline, "specified deadline", "training-operator", "1.9.4", Known::kFromSource},

    // Of a pod that is starting.
    {Sign::kPullErrorFollows, "ErrImagePull: ", "kubelet", "1.34, 1.36", Known::kFromSource},
    {Sign::kFailedImageFollows, "Failed to pull image \"", "kubelet", "1.34, 1.36", Known::kFromSource},
    // A registry's status goes by its number, and these speak where there is none.
    {Sign::kNoSuchImage, "not found", "containerd", "1.6", Known::kFromRun},
    {Sign::kNoSuchImage, "code = NotFound", "kubelet", "1.34, 1.36", Known::kFromSource},
    {Sign::kNoSuchImage, "manifest unknown", "registries", "distribution 2", Known::kFromSource},
    {Sign::kNoSuchImage, "name unknown", "registries", "distribution 2", Known::kFromSource},
    {Sign::kNoImageForPlatform, "no match for platform", "containerd", "1.6", Known::kFromSource},
    {Sign::kPullIsDenied, "access denied", "containerd", "1.6", Known::kFromRun},
    {Sign::kPullIsDenied, "authorization failed", "containerd", "1.6", Known::kFromRun},
    {Sign::kPullIsDenied, "denied: ", "registries", "distribution 2", Known::kFromSource},
    {Sign::kPullIsDenied, "unauthorized", "registries", "distribution 2", Known::kFromSource},
    {Sign::kRegistryIsDown, "connection refused", "containerd", "1.6", Known::kFromRun},
    {Sign::kRegistryIsDown, "connection reset", "containerd", "1.6", Known::kFromRun},
    {Sign::kRegistryIsDown, "EOF", "containerd", "1.6", Known::kFromRun},
    {Sign::kRegistryIsDown, "timeout", "containerd", "1.6", Known::kFromSource},
    {Sign::kRegistryIsDown, "timed out", "containerd", "1.6", Known::kFromSource},
    {Sign::kRegistryIsDown, "deadline exceeded", "containerd", "1.6", Known::kFromSource},
    {Sign::kRegistryIsDown, "context canceled", "containerd", "1.6", Known::kFromSource},
    {Sign::kRegistryIsDown, "is unreachable", "containerd", "1.6", Known::kFromSource},
    {Sign::kRegistryIsDown, "no route to host", "containerd", "1.6", Known::kFromSource},
    {Sign::kRegistryIsDown, "server misbehaving", "containerd", "1.6", Known::kFromSource},
    {Sign::kRegistryIsDown, "toomanyrequests", "registries", "distribution 2", Known::kFromSource},
    {Sign::kRegistryIsDown, "QPS exceeded", "kubelet", "1.34, 1.36", Known::kFromSource},
    {Sign::kRegistryIsUnknown, "no such host", "containerd", "1.6", Known::kFromSource},
    {Sign::kRegistryIsUnknown, "x509: ", "containerd", "1.6", Known::kFromSource},
    {Sign::kRegistryIsUnknown, "HTTP response to HTTPS", "containerd", "1.6", Known::kFromSource},
    {Sign::kDiskIsFull, "no space left", "containerd", "1.6", Known::kFromSource},
    {Sign::kSecretFollows, "secret \"", "kubelet", "1.34, 1.36", Known::kFromSource},
    {Sign::kConfigMapFollows, "configmap \"", "kubelet", "1.34, 1.36", Known::kFromSource},
    {Sign::kNameNotFound, "\" not found", "kube-apiserver", "1.34", Known::kFromRun},
    {Sign::kMissingKeyFollows, "find key ", "kubelet", "1.34, 1.36", Known::kFromSource},
    {Sign::kMissingKeyFollows, "non-existent secret key: ", "kubelet", "1.34, 1.36", Known::kFromSource},
    {Sign::kMissingKeyFollows, "non-existent config key: ", "kubelet", "1.34, 1.36", Known::kFromSource},
    {Sign::kSecretOfKeyFollows, " in Secret ", "kubelet", "1.34, 1.36", Known::kFromSource},
    {Sign::kConfigMapOfKeyFollows, " in ConfigMap ", "kubelet", "1.34, 1.36", Known::kFromSource},
    {Sign::kImageRunsAsRoot, "runAsNonRoot", "kubelet", "1.34, 1.36", Known::kFromSource},
    {Sign::kContainerIsMisconfigured, "subPath", "kubelet", "1.34, 1.36", Known::kFromSource},
    {Sign::kContainerIsMisconfigured, "exec: ", "runc", "1.1", Known::kFromSource},
    {Sign::kContainerIsMisconfigured, "executable file not found", "containerd", "1.6", Known::kFromSource},
    {Sign::kContainerIsMisconfigured, "no command specified", "containerd", "1.6", Known::kFromSource},
    {Sign::kContainerIsMisconfigured, "no users found", "containerd", "1.6", Known::kFromSource},
    {Sign::kNodeIsSlow, "failed to sync", "kubelet", "1.34, 1.36", Known::kFromSource},
    {Sign::kNodeIsSlow, "timed out", "kubelet", "1.34, 1.36", Known::kFromSource},
    {Sign::kNodeIsSlow, "deadline exceeded", "kubelet", "1.34, 1.36", Known::kFromSource},
    {Sign::kNodeIsSlow, "failed to reserve container name", "containerd", "1.6", Known::kFromSource},
    {Sign::kVolumeFollows, "volume \"", "kubelet", "1.34, 1.36", Known::kFromSource},
    {Sign::kSumsUpVolumes, "Unable to attach or mount", "kubelet", "1.34, 1.36", Known::kFromSource},
    {Sign::kAttachedElsewhere, "Multi-Attach", "kube-controller-manager", "1.34, 1.36", Known::kFromSource},
    {Sign::kVolumeIsInUse, "already used by", "kube-controller-manager", "1.34, 1.36", Known::kFromSource},
    {Sign::kDriverIsNotRegistered, "is not registered", "kubelet", "1.34, 1.36", Known::kFromSource},
    {Sign::kDevicesAreUnhealthy, "unhealthy devices", "kubelet", "1.34, 1.36", Known::kFromSource},
    {Sign::kRuntimeLacksDevice, "unresolvable CDI devices", "the CDI library", "not recorded", Known::kFromSource},
    {Sign::kRuntimeLacksDevice, "nvidia-container-cli", "NVIDIA's container toolkit", "not recorded",
     Known::kFromSource},
    {Sign::kNoAddressLeft, "no IP addresses available", "the host-local plugin", "not recorded", Known::kFromSource},
    {Sign::kNoAddressLeft, "failed to assign an IP", "Amazon's VPC plugin", "not recorded", Known::kFromSource},
    {Sign::kNoSuchRuntime, "no runtime for", "containerd", "1.6", Known::kFromSource},
    {Sign::kEvictionIsCancelled, "Cancelling deletion", "kube-controller-manager", "1.34, 1.36", Known::kFromSource},
    {Sign::kRepeatsPodStatus, "Error pod ", "training-operator", "1.9", Known::kFromRun},

    // Of a refusal by the API server.
    {Sign::kNameIsTaken, "already exists", "kube-apiserver", "1.34", Known::kFromSource},
    {Sign::kLostRace, "the object has been modified", "kube-apiserver", "1.34", Known::kFromSource},
    {Sign::kForbidden, "is forbidden", "kube-apiserver", "1.34", Known::kFromRun},
    {Sign::kInvalid, "is invalid", "kube-apiserver", "1.34", Known::kFromRun},
    {Sign::kDeniedByWebhook, "denied the request", "kube-apiserver", "1.34", Known::kFromRun},
    {Sign::kWebhookIsDown, "failed calling webhook", "kube-apiserver", "1.34", Known::kFromRun},
    {Sign::kLacksRight, "cannot create resource", "kube-apiserver", "1.34", Known::kFromSource},
    {Sign::kViolatesPodSecurity, "violates PodSecurity", "kube-apiserver", "1.34", Known::kFromRun},
    {Sign::kQuotaFollows, "exceeded quota: ", "kube-apiserver", "1.34", Known::kFromRun},
    {Sign::kQuotaRequestFollows, "requested: ", "kube-apiserver", "1.34", Known::kFromRun},
    {Sign::kQuotaLimitFollows, "limited: ", "kube-apiserver", "1.34", Known::kFromRun},
    {Sign::kQuotaIsUncounted, "status unknown for quota", "kube-apiserver", "1.34", Known::kFromSource},
    {Sign::kServiceAccountFollows, "serviceaccount \"", "kube-apiserver", "1.34", Known::kFromRun},
    {Sign::kPriorityClassFollows, "no PriorityClass with name ", "kube-apiserver", "1.34", Known::kFromRun},
    {Sign::kRuntimeClassFollows, "RuntimeClass \"", "kube-apiserver", "1.34", Known::kFromRun},
    {Sign::kFollowerIsHeld, "follower pod", "JobSet", "0.12", Known::kFromRun},
    {Sign::kFollowerIsHeld, "leader pod", "JobSet", "0.12", Known::kFromSource},
};

const Token* TokenIn(std::string_view message, Sign sign) {
  const Token* found = std::ranges::find_if(
      kTokens, [&](const Token& token) { return token.sign == sign && Mentions(message, token.text); });
  return found == std::end(kTokens) ? nullptr : found;
}

}  // namespace

std::span<const Token> Tokens() { return kTokens; }

bool Says(std::string_view message, Sign sign) { return TokenIn(message, sign) != nullptr; }

std::string_view SaidBefore(std::string_view message, Sign sign) {
  const Token* token = TokenIn(message, sign);
  return token == nullptr ? message : message.substr(0, message.find(token->text));
}

std::string_view SaidAfter(std::string_view message, Sign sign, std::string_view end) {
  const Token* token = TokenIn(message, sign);
  return token == nullptr ? std::string_view() : TextAfter(message, token->text, end);
}

}  // namespace jobgate::stuck
