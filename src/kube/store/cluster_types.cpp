#include "kube/store/cluster_types.h"

#include <utility>

namespace jobgate {
namespace {

// None of these keeps a field that changes by itself, such as a heartbeat or a quota's use, so that costs nothing.
Json TrimToName(Json object) { return KeepFields(std::move(object), {}); }

Json TrimNamespace(Json object) { return KeepFields(std::move(object), {"metadata.labels", "metadata.annotations"}); }

Json TrimNode(Json object) {
  return KeepFields(std::move(object), {"metadata.labels", "spec.taints.key", "spec.taints.value", "spec.taints.effect",
                                        "spec.unschedulable", "status.allocatable", "status.capacity"});
}

Json TrimServiceAccount(Json object) { return KeepFields(std::move(object), {"imagePullSecrets"}); }

Json TrimVolumeClaim(Json object) {
  return KeepFields(std::move(object), {"metadata.deletionTimestamp", "spec.accessModes", "status.accessModes"});
}

Json TrimPriorityClass(Json object) {
  return KeepFields(std::move(object), {"value", "globalDefault", "preemptionPolicy"});
}

Json TrimRuntimeClass(Json object) { return KeepFields(std::move(object), {"overhead", "scheduling"}); }

Json TrimDeviceClass(Json object) { return KeepFields(std::move(object), {"spec.extendedResourceName"}); }

constexpr StoredType kClusterTypes[] = {
    {{"", "v1", "Namespace", "namespaces", false}, TrimNamespace},
    {{"", "v1", "Node", "nodes", false}, TrimNode},
    {{"", "v1", "LimitRange", "limitranges"}, TrimToSpec},
    {{"", "v1", "ResourceQuota", "resourcequotas"}, TrimToSpec},
    {{"", "v1", "ServiceAccount", "serviceaccounts"}, TrimServiceAccount},
    {{"", "v1", "PersistentVolumeClaim", "persistentvolumeclaims"}, TrimVolumeClaim},
    {{"scheduling.k8s.io", "v1", "PriorityClass", "priorityclasses", false}, TrimPriorityClass},
    {{"node.k8s.io", "v1", "RuntimeClass", "runtimeclasses", false}, TrimRuntimeClass},
    {{"resource.k8s.io", "v1", "DeviceClass", "deviceclasses", false}, TrimDeviceClass},
};

constexpr StoredType kNamedOnlyTypes[] = {
    {{"", "v1", "Secret", "secrets"}, TrimToName},
    {{"", "v1", "ConfigMap", "configmaps"}, TrimToName},
};

}  // namespace

Json TrimToSpec(Json object) { return KeepFields(std::move(object), {"spec"}); }

std::span<const StoredType> ClusterTypes() { return kClusterTypes; }

std::span<const StoredType> NamedOnlyTypes() { return kNamedOnlyTypes; }

}  // namespace jobgate
