#include "diagnose/evidence_types.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "diagnose/stuck_event.h"
#include "document/edits.h"
#include "engine/catalog.h"
#include "job/kind/selection.h"
#include "kube/devices.h"
#include "kube/owner.h"
#include "kube/store/cluster_types.h"

namespace jobgate {
namespace {

Document TrimPod(const Cell& pod) {
  static const FieldSet kKept = {"metadata.uid",
                                 "metadata.labels",
                                 "metadata.annotations.gpu-fraction",
                                 "metadata.annotations.gpu-fraction-num-devices",
                                 "metadata.annotations.gpu-memory",
                                 "metadata.ownerReferences",
                                 "metadata.creationTimestamp",
                                 "metadata.deletionTimestamp",
                                 "metadata.finalizers",
                                 "spec.nodeName",
                                 "spec.schedulerName",
                                 "spec.nodeSelector",
                                 "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution",
                                 "spec.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution",
                                 "spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution",
                                 "spec.topologySpreadConstraints",
                                 "spec.tolerations",
                                 "spec.overhead",
                                 "spec.resources",
                                 "spec.containers.ports.hostPort",
                                 "spec.containers.ports.hostIP",
                                 "spec.containers.ports.protocol",
                                 "spec.initContainers.ports.hostPort",
                                 "spec.initContainers.ports.hostIP",
                                 "spec.initContainers.ports.protocol",
                                 "spec.schedulingGates",
                                 "spec.resourceClaims.name",
                                 "spec.resourceClaims.resourceClaimName",
                                 "spec.resourceClaims.resourceClaimTemplateName",
                                 "spec.volumes.name",
                                 "spec.volumes.persistentVolumeClaim.claimName",
                                 "spec.volumes.ephemeral.volumeClaimTemplate.spec.storageClassName",
                                 "spec.volumes.ephemeral.volumeClaimTemplate.spec.accessModes",
                                 "spec.containers.name",
                                 "spec.containers.image",
                                 "spec.containers.terminationMessagePolicy",
                                 "spec.containers.resources",
                                 "spec.initContainers.name",
                                 "spec.initContainers.image",
                                 "spec.initContainers.terminationMessagePolicy",
                                 "spec.initContainers.resources",
                                 "spec.initContainers.restartPolicy",
                                 "spec.hostname",
                                 "status.phase",
                                 "status.podIP",
                                 "status.containerStatuses.allocatedResourcesStatus.name",
                                 "status.containerStatuses.allocatedResourcesStatus.resources.health",
                                 "status.reason",
                                 "status.message",
                                 "status.nominatedNodeName",
                                 "status.resourceClaimStatuses.name",
                                 "status.resourceClaimStatuses.resourceClaimName",
                                 "status.conditions.type",
                                 "status.conditions.status",
                                 "status.conditions.reason",
                                 "status.conditions.message",
                                 "status.conditions.lastTransitionTime",
                                 "status.containerStatuses.name",
                                 "status.containerStatuses.image",
                                 "status.containerStatuses.restartCount",
                                 "status.containerStatuses.state",
                                 "status.containerStatuses.lastState",
                                 "status.initContainerStatuses.name",
                                 "status.initContainerStatuses.image",
                                 "status.initContainerStatuses.restartCount",
                                 "status.initContainerStatuses.started",
                                 "status.initContainerStatuses.state",
                                 "status.initContainerStatuses.lastState"};
  return KeepFields(pod, kKept);
}

Document TrimEvent(const Cell& event) {
  static const FieldSet kKept = {"metadata.creationTimestamp",
                                 "involvedObject.kind",
                                 "involvedObject.namespace",
                                 "involvedObject.name",
                                 "involvedObject.uid",
                                 "related.kind",
                                 "related.namespace",
                                 "related.name",
                                 "type",
                                 "reason",
                                 "message",
                                 "source.component",
                                 "reportingComponent",
                                 "count",
                                 "firstTimestamp",
                                 "lastTimestamp",
                                 "eventTime",
                                 "series.count",
                                 "series.lastObservedTime"};
  const Tree tree(event);
  const Field outlook = tree.root()["metadata"]["annotations"][stuck::kOutlookAnnotation];
  if (!outlook.is_string()) return KeepFields(event, kKept);
  Edits kept(KeepFields(event, kKept));
  kept.Impose(outlook.path(), outlook.cell());
  return kept.result();
}

// An object between a job and its pods keeps only its owner and how it has fared.
Document TrimChild(const Cell& child) {
  static const FieldSet kKept = {
      "metadata.uid",           "metadata.creationTimestamp", "metadata.ownerReferences", "status.restarts",
      "status.conditions.type", "status.conditions.status",   "status.conditions.reason"};
  return KeepFields(child, kKept);
}

// For screening, only its owner matters.
Document TrimToLink(const Cell& child) {
  static const FieldSet kKept = {"metadata.uid", "metadata.creationTimestamp", "metadata.ownerReferences"};
  return KeepFields(child, kKept);
}

// This is false for most of a cluster's pods, and costs less than reading one as a job.
bool PodMayAskForDevice(const Field& pod) {
  for (const char* list : {"containers", "initContainers"}) {
    for (const Field container : pod["spec"][list].items()) {
      for (const char* side : {"limits", "requests"}) {
        for (const auto [resource, amount] : container["resources"][side].members()) {
          if (IsUnknownDevice(resource)) return true;
        }
      }
    }
  }
  return AsksForAccelerator(pod);
}

bool IsSelectedWorkload(const Field& object) {
  if (object["kind"].text() == kPodType.kind && !PodMayAskForDevice(object)) return false;
  const Kind* kind = BuiltInCatalog().Find(object["apiVersion"].text(), object["kind"].text());
  const EmptyContext nothing;
  return kind != nullptr && MayBeSelected(kind->info(), kind->Read(object, "", nothing));
}

// Only a Pod, a StatefulSet or the like that may be judged by itself is kept whole.
Document TrimWorkload(const Cell& object) {
  const Tree tree(object);
  const bool is_pod = tree.root()["kind"].text() == kPodType.kind;
  const Owner owner = OwnerOf(tree.root());
  const bool is_made_for_a_job =
      is_pod && owner.kind != kPodType.kind && BuiltInCatalog().FindInAnyVersion(owner.group, owner.kind) != nullptr;
  if (!is_made_for_a_job && IsSelectedWorkload(tree.root())) return WithoutBookkeeping(object);
  return is_pod ? TrimPod(object) : TrimToLink(object);
}

// A LeaderWorkerSet owns its workers through a StatefulSet and a pod of that, which may have no accelerator.
bool MayLeadToAccelerators(const Cell& object) {
  const Tree tree(object);
  return Contains({"StatefulSet", "LeaderWorkerSet"}, OwnerOf(tree.root()).kind) || IsSelectedWorkload(tree.root());
}

bool AddType(const StoredType& type, std::vector<StoredType>& types) {
  const bool is_new = FindType(types, type.api_version(), type.kind) == nullptr;
  if (is_new) types.push_back(type);
  return is_new;
}

std::vector<StoredType> TypesOfEveryFamily() {
  std::vector<StoredType> types = {{kPodType, TrimPod}};
  for (const QueueSystem* system : QueueSystems())
    types.insert(types.end(), system->info().group_types.begin(), system->info().group_types.end());
  return types;
}

void AddChildTypes(const Catalog& catalog, const Kind& kind, std::vector<StoredType>& types) {
  for (const ChildInfo& child : kind.info().children) {
    if (!AddType({child.type, TrimChild}, types)) continue;
    if (const Kind* known = catalog.Find(child.type.api_version(), child.type.kind)) {
      AddChildTypes(catalog, *known, types);
    }
  }
}

bool HasRestarted(const Field& status) {
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Field container : status[list].items()) {
      if (container["restartCount"].integer() > 0) return true;
    }
  }
  return false;
}

// Most of a cluster's pods are a Deployment's or a DaemonSet's, and no job owns those.
bool MayBeOfAJob(const Cell& pod) {
  const Tree tree(pod);
  return !Contains({"", "ReplicaSet", "DaemonSet", "Node"}, OwnerOf(tree.root()).kind);
}

// Removes the conditions that say nothing is wrong, and shortens the others.
void ThinConditions(Json& pod) {
  if (!pod.contains("status") || !pod["status"].contains("conditions") || !pod["status"]["conditions"].is_array())
    return;
  auto& conditions = pod["status"]["conditions"].get_ref<Json::array_t&>();
  std::erase_if(conditions, [](const Json& condition) {
    const Tree tree(condition);
    return tree.root()["status"].text() != "False" || !Contains({"PodScheduled", "Ready"}, tree.root()["type"].text());
  });
}

}  // namespace

const StoredType& EventType() {
  static constexpr StoredType kType{{"", "v1", "Event", kEvents}, TrimEvent};
  return kType;
}

std::vector<StoredType> FamilyTypes(const Catalog& catalog, const Kind& kind) {
  std::vector<StoredType> types = TypesOfEveryFamily();
  AddChildTypes(catalog, kind, types);
  return types;
}

std::vector<StoredType> FamilyTypes(const Catalog& catalog) {
  std::vector<StoredType> types = TypesOfEveryFamily();
  for (const Kind* kind : catalog.kinds()) {
    if (kind->info().is_training && kind->lifecycle() != nullptr) AddChildTypes(catalog, *kind, types);
  }
  return types;
}

std::vector<StoredType> InventoryTypes(const Catalog& catalog) {
  std::vector<StoredType> types = DiagnosisTypes(catalog);
  for (StoredType& type : types) {
    if (type.trim == TrimWorkload) type.wanted = MayLeadToAccelerators;
  }
  return types;
}

std::vector<StoredType> DiagnosisTypes(const Catalog& catalog) {
  std::vector<StoredType> types = JobTypes(catalog);
  for (StoredType& type : types) {
    if (!catalog.Find(type.api_version(), type.kind)->info().is_training) type.trim = TrimWorkload;
  }
  for (const QueueSystem* system : QueueSystems()) {
    for (const StoredType& type : system->info().usage_types) AddType(type, types);
  }
  for (const StoredType& type : LookedUpTypes(catalog)) AddType(type, types);
  for (const StoredType& type : FamilyTypes(catalog)) AddType(type, types);
  types.push_back(EventType());
  return types;
}

std::vector<StoredType> DiagnosisTypesWithNames(const Catalog& catalog) {
  std::vector<StoredType> types = DiagnosisTypes(catalog);
  types.insert(types.end(), NamedOnlyTypes().begin(), NamedOnlyTypes().end());
  return types;
}

bool IsWellPod(const Cell& pod) {
  const Tree tree(pod);
  const Field status = tree.root()["status"];
  if (status["phase"].text() == "Succeeded") return true;
  return status["phase"].text() == "Running" && status["conditions"].find("type", "Ready")["status"].text() == "True" &&
         !HasRestarted(status);
}

Document PodAsEvidence(const Cell& pod) { return TrimPod(pod); }

// The Store keeps a pod's owner beside it.
Document TrimPodForScreening(const Cell& pod) {
  static const FieldSet kOfWellPod = {"metadata.uid", "metadata.deletionTimestamp", "status.phase"};
  static const FieldSet kOfOtherPod = {"metadata.uid",
                                       "metadata.creationTimestamp",
                                       "metadata.deletionTimestamp",
                                       "spec.nodeName",
                                       "spec.schedulingGates",
                                       "status.phase",
                                       "status.conditions.type",
                                       "status.conditions.status",
                                       "status.conditions.reason",
                                       "status.containerStatuses.restartCount",
                                       "status.containerStatuses.state.waiting",
                                       "status.containerStatuses.state.running",
                                       "status.containerStatuses.state.terminated.exitCode",
                                       "status.containerStatuses.lastState.terminated.exitCode",
                                       "status.containerStatuses.lastState.terminated.startedAt",
                                       "status.containerStatuses.lastState.terminated.finishedAt",
                                       "status.initContainerStatuses.state.waiting.reason"};
  if (IsWellPod(pod)) return KeepFields(pod, kOfWellPod);
  Json kept = KeepFields(pod, kOfOtherPod)->ToJson();
  ThinConditions(kept);
  return MakeDocument(kept);
}

std::vector<StoredType> ScreeningTypes(const Catalog& catalog) {
  std::vector<StoredType> types = FamilyTypes(catalog);
  for (StoredType& type : types) {
    if (type.trim != TrimChild) continue;
    type.trim = TrimToLink;
    type.metadata_only = true;
  }
  *std::ranges::find(types, kPodType.kind, &StoredType::kind) = {kPodType, TrimPodForScreening, MayBeOfAJob};
  return types;
}

}  // namespace jobgate
