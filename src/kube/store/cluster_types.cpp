#include "kube/store/cluster_types.h"

#include <functional>
#include <utility>

namespace jobgate {
namespace {

// None of these keeps a field that changes by itself, such as a heartbeat or a quota's use, so that costs nothing.
Document TrimToName(const Cell& object) { return KeepFields(object, {}); }

Document TrimNamespace(const Cell& object) { return KeepFields(object, {"metadata.labels", "metadata.annotations"}); }

// A condition says that all is well by being True if it is named so, and else by being False.
bool TellsOfTrouble(const Json& condition) {
  if (!condition.is_object() || !condition.contains("type") || !condition["type"].is_string()) return false;
  const auto& type = condition["type"].get_ref<const std::string&>();
  const bool names_health = type.ends_with("Ready") || type.ends_with("Healthy");
  return condition.value("status", Json()) != (names_health ? "True" : "False");
}

Document TrimNode(const Cell& object) {
  static const FieldSet kKept = {
      "metadata.labels",          "spec.taints.key",          "spec.taints.value",
      "spec.taints.effect",       "spec.taints.timeAdded",    "spec.unschedulable",
      "status.allocatable",       "status.capacity",          "status.conditions.type",
      "status.conditions.status", "status.conditions.reason", "status.conditions.lastTransitionTime"};
  Json node = KeepFields(object, kKept)->ToJson();
  if (!node.contains("status") || !node["status"].is_object()) return MakeDocument(node);
  Json& conditions = node["status"]["conditions"];
  if (conditions.is_array()) std::erase_if(conditions.get_ref<Json::array_t&>(), std::not_fn(TellsOfTrouble));
  if (conditions.empty()) node["status"].erase("conditions");
  return MakeDocument(node);
}

Document TrimNodePool(const Cell& object) {
  return KeepFields(
      object, {"spec.limits", "spec.replicas", "spec.template.metadata.labels", "spec.template.spec.requirements",
               "spec.template.spec.taints", "spec.template.spec.startupTaints", "spec.template.spec.nodeClassRef.group",
               "status.resources", "status.conditions.type", "status.conditions.status", "status.conditions.reason"});
}

Document TrimServiceAccount(const Cell& object) {
  static const FieldSet kKept = {"imagePullSecrets"};
  return KeepFields(object, kKept);
}

// Adds to `kept` those of these annotations that the object has.
Document WithAnnotations(Document kept, const Cell& object, std::span<const std::string_view> keys) {
  const Tree tree(object);
  for (const std::string_view key : keys) {
    const Field value = tree.root()["metadata"]["annotations"][key];
    if (!value.is_string()) continue;
    Json more = kept->ToJson();
    more["metadata"]["annotations"][std::string(key)] = value.text();
    kept = MakeDocument(more);
  }
  return kept;
}

Document TrimVolumeClaim(const Cell& object) {
  static const FieldSet kKept = {"metadata.deletionTimestamp", "spec.accessModes",   "spec.volumeName",
                                 "spec.storageClassName",      "spec.volumeMode",    "spec.selector",
                                 "spec.resources.requests",    "status.accessModes", "status.phase"};
  return WithAnnotations(KeepFields(object, kKept), object, {&kOldClassAnnotation, 1});
}

// A volume's source and a class's parameters are for the driver alone, and may hold anything.
Document TrimVolume(const Cell& object) {
  static const FieldSet kKept = {"metadata.labels",         "spec.nodeAffinity",  "spec.storageClassName",
                                 "spec.accessModes",        "spec.volumeMode",    "spec.capacity",
                                 "spec.claimRef.namespace", "spec.claimRef.name", "status.phase"};
  return KeepFields(object, kKept);
}

Document TrimStorageClass(const Cell& object) {
  return WithAnnotations(KeepFields(object, {"provisioner", "volumeBindingMode", "allowedTopologies"}), object,
                         kDefaultClassAnnotations);
}

Document TrimPriorityClass(const Cell& object) {
  return KeepFields(object, {"value", "globalDefault", "preemptionPolicy"});
}

Document TrimRuntimeClass(const Cell& object) { return KeepFields(object, {"overhead", "scheduling"}); }

// The `config` of a class or a claim is for its driver alone, and may hold anything.
Document TrimDeviceClass(const Cell& object) {
  return KeepFields(object, {"metadata.creationTimestamp", "spec.extendedResourceName", "spec.selectors"});
}

Document TrimClaimTemplate(const Cell& object) {
  return KeepFields(object, {"spec.spec.devices.requests", "spec.spec.devices.constraints"});
}

Document TrimDeviceClaim(const Cell& object) {
  static const FieldSet kKept = {"metadata.deletionTimestamp",
                                 "spec.devices.requests",
                                 "spec.devices.constraints",
                                 "status.allocation.nodeSelector",
                                 "status.allocation.devices.results.driver",
                                 "status.allocation.devices.results.pool",
                                 "status.allocation.devices.results.device",
                                 "status.allocation.devices.results.adminAccess",
                                 "status.allocation.devices.results.shareID",
                                 "status.reservedFor.name"};
  return KeepFields(object, kKept);
}

Document TrimResourceSlice(const Cell& object) {
  static const FieldSet kKept = {"spec.driver",
                                 "spec.pool",
                                 "spec.nodeName",
                                 "spec.nodeSelector",
                                 "spec.devices.name",
                                 "spec.devices.attributes",
                                 "spec.devices.capacity",
                                 "spec.devices.taints.key",
                                 "spec.devices.taints.value",
                                 "spec.devices.taints.effect",
                                 "spec.devices.allowMultipleAllocations",
                                 "spec.devices.basic.attributes",
                                 "spec.devices.basic.capacity",
                                 "spec.devices.basic.taints",
                                 "spec.devices.basic.allowMultipleAllocations"};
  return KeepFields(object, kKept);
}

Document TrimTaintRule(const Cell& object) {
  return KeepFields(object, {"spec.deviceSelector", "spec.taint.key", "spec.taint.value", "spec.taint.effect"});
}

Document TrimComputeDomain(const Cell& object) {
  return KeepFields(object, {"spec.channel.resourceClaimTemplate.name"});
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

Document TrimToSpec(const Cell& object) { return KeepFields(object, {"spec"}); }

std::span<const StoredType> ClusterTypes() { return kClusterTypes; }

std::span<const StoredType> NamedOnlyTypes() { return kNamedOnlyTypes; }

}  // namespace jobgate
