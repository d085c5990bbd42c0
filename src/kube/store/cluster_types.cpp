#include "kube/store/cluster_types.h"

#include <functional>
#include <utility>

namespace jobgate {
namespace {

// None of these keeps a field that changes by itself, such as a heartbeat or a quota's use, so that costs nothing.
Json TrimToName(Json object) { return KeepFields(std::move(object), {}); }

Json TrimNamespace(Json object) { return KeepFields(std::move(object), {"metadata.labels", "metadata.annotations"}); }

// A condition says that all is well by being True if it is named so, and else by being False.
bool TellsOfTrouble(const Json& condition) {
  if (!condition.is_object() || !condition.contains("type") || !condition["type"].is_string()) return false;
  const auto& type = condition["type"].get_ref<const std::string&>();
  const bool names_health = type.ends_with("Ready") || type.ends_with("Healthy");
  return condition.value("status", Json()) != (names_health ? "True" : "False");
}

Json TrimNode(Json object) {
  Json node =
      KeepFields(std::move(object), {"metadata.labels", "spec.taints.key", "spec.taints.value", "spec.taints.effect",
                                     "spec.taints.timeAdded", "spec.unschedulable", "status.allocatable",
                                     "status.capacity", "status.conditions.type", "status.conditions.status",
                                     "status.conditions.reason", "status.conditions.lastTransitionTime"});
  if (!node.contains("status") || !node["status"].is_object()) return node;
  Json& conditions = node["status"]["conditions"];
  if (conditions.is_array()) std::erase_if(conditions.get_ref<Json::array_t&>(), std::not_fn(TellsOfTrouble));
  if (conditions.empty()) node["status"].erase("conditions");
  return node;
}

Json TrimNodePool(Json object) {
  return KeepFields(
      std::move(object),
      {"spec.limits", "spec.replicas", "spec.template.metadata.labels", "spec.template.spec.requirements",
       "spec.template.spec.taints", "spec.template.spec.startupTaints", "spec.template.spec.nodeClassRef.group",
       "status.resources", "status.conditions.type", "status.conditions.status", "status.conditions.reason"});
}

Json TrimServiceAccount(Json object) { return KeepFields(std::move(object), {"imagePullSecrets"}); }

Json TrimVolumeClaim(Json object) {
  return KeepFields(std::move(object), {"metadata.deletionTimestamp", "spec.accessModes", "spec.volumeName",
                                        "spec.storageClassName", "spec.volumeMode", "spec.selector",
                                        "spec.resources.requests", "status.accessModes", "status.phase"});
}

// A volume's source and a class's parameters are for the driver alone, and may hold anything.
Json TrimVolume(Json object) {
  return KeepFields(std::move(object), {"metadata.labels", "spec.nodeAffinity", "spec.storageClassName",
                                        "spec.accessModes", "spec.volumeMode", "spec.capacity",
                                        "spec.claimRef.namespace", "spec.claimRef.name", "status.phase"});
}

Json TrimStorageClass(Json object) {
  return KeepFields(std::move(object), {"provisioner", "volumeBindingMode", "allowedTopologies"});
}

Json TrimPriorityClass(Json object) {
  return KeepFields(std::move(object), {"value", "globalDefault", "preemptionPolicy"});
}

Json TrimRuntimeClass(Json object) { return KeepFields(std::move(object), {"overhead", "scheduling"}); }

// The `config` of a class or a claim is for its driver alone, and may hold anything.
Json TrimDeviceClass(Json object) {
  return KeepFields(std::move(object), {"metadata.creationTimestamp", "spec.extendedResourceName", "spec.selectors"});
}

Json TrimClaimTemplate(Json object) {
  return KeepFields(std::move(object), {"spec.spec.devices.requests", "spec.spec.devices.constraints"});
}

Json TrimDeviceClaim(Json object) {
  return KeepFields(std::move(object),
                    {"metadata.deletionTimestamp", "spec.devices.requests", "spec.devices.constraints",
                     "status.allocation.nodeSelector", "status.allocation.devices.results.driver",
                     "status.allocation.devices.results.pool", "status.allocation.devices.results.device",
                     "status.allocation.devices.results.adminAccess", "status.allocation.devices.results.shareID",
                     "status.reservedFor.name"});
}

Json TrimResourceSlice(Json object) {
  return KeepFields(
      std::move(object),
      {"spec.driver", "spec.pool", "spec.nodeName", "spec.nodeSelector", "spec.devices.name", "spec.devices.attributes",
       "spec.devices.capacity", "spec.devices.taints.key", "spec.devices.taints.value", "spec.devices.taints.effect",
       "spec.devices.allowMultipleAllocations", "spec.devices.basic.attributes", "spec.devices.basic.capacity",
       "spec.devices.basic.taints", "spec.devices.basic.allowMultipleAllocations"});
}

Json TrimTaintRule(Json object) {
  return KeepFields(std::move(object),
                    {"spec.deviceSelector", "spec.taint.key", "spec.taint.value", "spec.taint.effect"});
}

Json TrimComputeDomain(Json object) {
  return KeepFields(std::move(object), {"spec.channel.resourceClaimTemplate.name"});
}

constexpr StoredType kClusterTypes[] = {
    {{"", "v1", "Namespace", "namespaces", false}, TrimNamespace},
    {{"", "v1", "Node", "nodes", false}, TrimNode},
    {{"", "v1", "LimitRange", "limitranges"}, TrimToSpec},
    {{"", "v1", "ResourceQuota", "resourcequotas"}, TrimToSpec},
    {{"", "v1", "ServiceAccount", "serviceaccounts"}, TrimServiceAccount},
    {{"", "v1", "PersistentVolumeClaim", "persistentvolumeclaims"}, TrimVolumeClaim},
    {{"", "v1", "PersistentVolume", "persistentvolumes", false}, TrimVolume},
    {{"storage.k8s.io", "v1", "StorageClass", "storageclasses", false}, TrimStorageClass},
    {{"karpenter.sh", "v1", "NodePool", "nodepools", false}, TrimNodePool},
    {{"scheduling.k8s.io", "v1", "PriorityClass", "priorityclasses", false}, TrimPriorityClass},
    {{"node.k8s.io", "v1", "RuntimeClass", "runtimeclasses", false}, TrimRuntimeClass},
    {{kDeviceGroup, "v1", "DeviceClass", "deviceclasses", false}, TrimDeviceClass},
    {{kDeviceGroup, "v1beta2", "DeviceClass", "deviceclasses", false}, TrimDeviceClass},
    {{kDeviceGroup, "v1beta1", "DeviceClass", "deviceclasses", false}, TrimDeviceClass},
    {{kDeviceGroup, "v1", "ResourceClaimTemplate", "resourceclaimtemplates"}, TrimClaimTemplate},
    {{kDeviceGroup, "v1beta2", "ResourceClaimTemplate", "resourceclaimtemplates"}, TrimClaimTemplate},
    {{kDeviceGroup, "v1beta1", "ResourceClaimTemplate", "resourceclaimtemplates"}, TrimClaimTemplate},
    {{kDeviceGroup, "v1", "ResourceClaim", "resourceclaims"}, TrimDeviceClaim},
    {{kDeviceGroup, "v1beta2", "ResourceClaim", "resourceclaims"}, TrimDeviceClaim},
    {{kDeviceGroup, "v1beta1", "ResourceClaim", "resourceclaims"}, TrimDeviceClaim},
    {{kDeviceGroup, "v1", "ResourceSlice", "resourceslices", false}, TrimResourceSlice},
    {{kDeviceGroup, "v1beta2", "ResourceSlice", "resourceslices", false}, TrimResourceSlice},
    {{kDeviceGroup, "v1beta1", "ResourceSlice", "resourceslices", false}, TrimResourceSlice},
    {{kDeviceGroup, "v1", "DeviceTaintRule", "devicetaintrules", false}, TrimTaintRule},
    {{kDeviceGroup, "v1beta2", "DeviceTaintRule", "devicetaintrules", false}, TrimTaintRule},
    {{"resource.nvidia.com", "v1beta1", "ComputeDomain", "computedomains"}, TrimComputeDomain},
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
