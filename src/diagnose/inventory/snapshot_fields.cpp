#include "diagnose/inventory/snapshot_fields.h"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "engine/catalog.h"
#include "engine/mark.h"
#include "engine/withheld.h"
#include "kube/store/trim.h"
#include "kube/versions.h"
#include "validate/schema/schema_node.h"

namespace jobgate {
namespace {

// Where a manifest's text is kept: "field" or "parent.field". For a list or a map, that is the text in it.
constexpr std::string_view kKeptText = R"(
  apiVersion kind name namespace generateName uid creationTimestamp deletionTimestamp finalizers labels apiGroup
  image imagePullPolicy reference pullPolicy restartPolicy terminationMessagePath terminationMessagePolicy
  limits requests overhead request resourceName resource divisor resourceClaimName resourceClaimTemplateName
  hostIP protocol port targetPort appProtocol scheme httpGet.host tcpSocket.host service stopSignal
  key operator values effect tolerations.value matchLabels matchLabelKeys mismatchLabelKeys namespaces topologyKey
  nodeSelector nodeName nodeAffinityPolicy nodeTaintsPolicy whenUnsatisfiable conditionType podGroup podGroupName
  podGroupReplicaKey schedulerName priorityClassName preemptionPolicy runtimeClassName serviceAccount
  serviceAccountName hostname hostnameOverride subdomain dnsPolicy nameservers searches ip hostnames
  type add drop procMount localhostProfile level role seLinuxOptions.user fsGroupChangePolicy seLinuxChangePolicy
  supplementalGroupsPolicy gmsaCredentialSpecName runAsUserName fieldPath containerName prefix
  mountPath subPath subPathExpr mountPropagation recursiveReadOnly bindMountOptions devicePath volumeName secretName
  claimName medium sizeLimit driver fsType server signerName keyType hostPath.path nfs.path items.path fileKeyRef.path
  serviceAccountToken.path clusterTrustBundle.path accessModes storageClassName volumeMode volumeAttributesClassName

  managedBy action status mode completionMode podReplacementPolicy succeededIndexes schedule timeZone concurrencyPolicy
  cleanPodPolicy successPolicy queue priorityClass minResources nprocPerNode rdzvBackend rdzvHost mainContainer
  mpiImplementation launcherCreationPolicy sshAuthMountPath container averageValue target.value
  tfReplicaType tfImage replicaName serviceType
  groupName replicatedJob targetReplicatedJobs startupPolicyOrder restartStrategy onJobFailureReasons
  onJobFailureMessagePatterns whenDeleted whenScaled
  numProcPerNode manager time jobName containerNames
  event events timeout iteration topologyPolicy runningEstimate volumeClaimName highestTierName scale.selector
  rayVersion version upscalingMode backend size deletionPolicy resources clusterSelector submissionMode policy jobStatus
  jobDeploymentStatus gatewayClassName pathType workersToDelete
  startupPolicy subdomainPolicy subGroupPolicyType maxSurge maxUnavailable
  podManagementPolicy serviceName
)";

// The annotations that a rule reads, besides the queue systems'. One that ends in a slash is the start of a key.
constexpr std::string_view kKeptAnnotations[] = {
    "alpha.jobset.sigs.k8s.io/exclusive-topology",
    "alpha.jobset.sigs.k8s.io/node-selector",
    "container.apparmor.security.beta.kubernetes.io/",
    "container.seccomp.security.alpha.kubernetes.io/",
    "controller.kubernetes.io/pod-deletion-cost",
    "gpu-fraction",
    "gpu-fraction-num-devices",
    "gpu-memory",
    "jobgate.dev/added-shutdown",
    "jobgate.dev/deadline-seconds",
    "jobgate.dev/defaults",
    "jobgate.dev/exceptions",
    "jobgate.dev/min-available",
    "jobgate.dev/run-time",
    "jobgate.dev/scale-task",
    "leaderworkerset.sigs.k8s.io/exclusive-topology",
    "leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology",
    "ray.io/ft-enabled",
    "ray.io/initializing-timeout",
    "ray.io/overwrite-container-cmd",
    "scheduler.alpha.kubernetes.io/defaultTolerations",
    "scheduler.alpha.kubernetes.io/node-selector",
    "seccomp.security.alpha.kubernetes.io/pod",
};

bool IsKeptAnnotation(std::string_view key) {
  const auto reads_it = [key](const QueueSystem* system) { return Contains(system->info().annotations, key); };
  if (std::ranges::any_of(QueueSystems(), reads_it)) return true;
  return std::ranges::any_of(kKeptAnnotations, [key](std::string_view kept) {
    return kept.ends_with('/') ? key.starts_with(kept) : key == kept;
  });
}

// Where a value is. `key` is set within a map whose keys are the user's own.
struct FieldPlace {
  std::string_view parent;
  std::string_view field;
  std::string_view key;
};

using TextFilter = Json (*)(const FieldPlace& place, const Json& text);

// Keeps the shape that `schema` knows, and its numbers and booleans. `filter` decides on all that is meant as text.
Json Filtered(const Json& value, const SchemaNode* schema, const FieldPlace& place, TextFilter filter) {
  if (value.is_null()) return value;
  if (schema == nullptr) return kWithheld;
  if (!value.is_structured())
    return value.is_string() || (schema->types & kStringType) != 0 ? filter(place, value) : value;
  Json kept = value.is_array() ? Json::array() : Json::object();
  if ((schema->types & (value.is_array() ? kArrayType : kObjectType)) == 0) return kept;
  if (value.is_array()) {
    const SchemaNode* items = schema->items == nullptr ? nullptr : schema->items.get();
    for (const Json& item : value) kept.push_back(Filtered(item, items, place, filter));
    return kept;
  }
  const SchemaNode* others = schema->other_properties == nullptr ? nullptr : schema->other_properties.get();
  for (const auto& [key, member] : value.get_ref<const Json::object_t&>()) {
    const auto known = schema->properties.find(key);
    kept[key] = known != schema->properties.end() ? Filtered(member, known->second.get(), {place.field, key}, filter)
                                                  : Filtered(member, others, {place.parent, place.field, key}, filter);
  }
  return kept;
}

Json ManifestText(const FieldPlace& place, const Json& value) {
  static const auto kKept = [] {
    std::set<std::string_view, std::less<>> fields;
    for (const std::string_view line : Split(kKeptText, '\n')) {
      for (const std::string_view field : Split(line, ' ')) fields.insert(field);
    }
    return fields;
  }();
  const bool allowed =
      place.field == "annotations"
          ? IsKeptAnnotation(place.key)
          : kKept.contains(place.field) || kKept.contains(fmt::format("{}.{}", place.parent, place.field));
  if (!allowed) return value.is_string() && value.get_ref<const std::string&>().empty() ? value : Json(kWithheld);
  if (!value.is_string() || Contains({"name", "namespace"}, place.field)) return value;
  const std::string masked = MaskCredentials(value.get_ref<const std::string&>());
  // Stars would make a sound value look broken. An image with a password in it is broken already.
  return value == masked || place.field == "image" ? Json(masked) : Json(kWithheld);
}

// A policy is made of settings that it reads, but for the values that it hands on to jobs.
Json PolicyText(const FieldPlace& place, const Json& value) {
  if (place.field == "env" || place.field == "annotations") return ManifestText(place, value);
  const bool is_prose = value.is_string() && Contains({"message", "messages", "fix", "reason"}, place.field);
  return is_prose ? Json(MaskCredentials(value.get_ref<const std::string&>())) : value;
}

// Some messages go on to quote a command, a log or a whole pod template.
std::string WithoutQuotations(std::string message) {
  static const RE2 kQuotations[] = {
      RE2(R"((?s)(last available logs[^:]*:).*())"),              // KubeRay, of a failed entrypoint.
      RE2(R"((?s)(exited with code \d+(?: \([^)]*\))?:) .*())"),  // jobgate, of a termination message.
      RE2(R"((probe \w+: Get "https?://[^/"]*/)[^"]+("))"),       // The kubelet, of a probe's path and query.
      RE2(R"((?s)(lifecycle hook) \(.*())"),                      // The kubelet.
      RE2(R"((?s)(Invalid value:) [\w.\[\]&*]*\{.*\}())"),        // The API server, of an immutable field.
      RE2(R"((?s)(exec:) .*?((?:: executable file not found in \$PATH|: no such file or directory|)"
          R"(: permission denied)?(?:: unknown)?)$)"),  // The container runtime.
  };
  static const RE2 kProbeOutput(R"((?s)(probe (?:failed|errored|warning)[^:]*:) .*())");
  static const RE2 kKubeletsOwnWords(R"(^\w+ probe failed: (HTTP probe failed with statuscode: \d+$|dial tcp |Get "))");
  const std::string rewrite = fmt::format(R"(\1 {}\2)", kWithheld);
  for (const RE2& quotation : kQuotations) RE2::Replace(&message, quotation, rewrite);
  if (!RE2::PartialMatch(message, kKubeletsOwnWords)) RE2::Replace(&message, kProbeOutput, rewrite);
  return message;
}

// The free text of a status or an Event. `marked` takes the place of the message of a failed mark.
void FilterMessages(Json& value, std::string_view field, const KnownCredentials& credentials,
                    const std::string& marked) {
  if (value.is_array()) {
    for (Json& item : value) FilterMessages(item, field, credentials, marked);
  } else if (value.is_object()) {
    for (auto& [key, member] : value.get_ref<Json::object_t&>()) {
      if (field == "terminated" && key == "message") member = kWithheld;
      FilterMessages(member, field == "labels" ? field : key, credentials, marked);
    }
  } else if (value.is_string() && Contains({"message", "reason", "image", "labels"}, field)) {
    auto& text = value.get_ref<std::string&>();
    if (const size_t at = text.find(Mark().Message()); at != std::string::npos) text = text.substr(0, at) + marked;
    text = MaskCredentials(WithoutQuotations(std::move(text)));
    if (field == "message") text = credentials.Mask(text);
  }
}

std::string UnknownMarkMessage() { return Mark{.reasons = {std::string(kWithheld)}}.Message(); }

Json StatusForSnapshot(const Cell& object) {
  static const FieldSet kKept = {"status.conditions.type",
                                 "status.conditions.status",
                                 "status.conditions.reason",
                                 "status.conditions.message",
                                 "status.conditions.lastTransitionTime",
                                 "status.conditions.lastUpdateTime",
                                 "status.phase",
                                 "status.reason",
                                 "status.message",
                                 "status.startTime",
                                 "status.completionTime",
                                 "status.lastUpdateTime",
                                 "status.observedGeneration",
                                 "status.active",
                                 "status.ready",
                                 "status.succeeded",
                                 "status.failed",
                                 "status.running",
                                 "status.restarts",
                                 "status.retryCount",
                                 "status.readyReplicas",
                                 "status.replicas",
                                 "status.numberReady",
                                 "status.desiredNumberScheduled",
                                 "status.hpaPodSelector",
                                 "status.terminalState",
                                 "status.jobStatus",
                                 "status.jobDeploymentStatus",
                                 "status.serviceStatus",
                                 "status.state",
                                 "status.jobsStatus",
                                 "status.replicatedJobsStatus",
                                 "status.trainerStatus.lastUpdatedTime",
                                 "status.taskStatusCount",
                                 "status.replicaStatuses",
                                 "status.scale.replicas"};
  return KeepFields(object, kKept)->ToJson();
}

// Below the fields of a status that are kept whole, only these hold text that is read.
void DropOtherStatusText(Json& value, bool is_top) {
  if (value.is_object() && !is_top) {
    std::erase_if(value.get_ref<Json::object_t&>(), [](const auto& member) {
      return member.second.is_string() &&
             !Contains({"name", "type", "status", "phase", "reason", "message", "lastTransitionTime", "lastUpdateTime"},
                       member.first);
    });
  }
  if (!value.is_structured()) return;
  for (Json& child : value) DropOtherStatusText(child, false);
}

// A reason is a finding, which may quote any value. `kept` is what the snapshot has of the job.
Mark MarkForSnapshot(const Kind& kind, Mark mark, const Json& kept, const KnownCredentials& credentials) {
  static const RE2 kReason(R"((?s)(\S+): .* \[(\S+)\])");
  const Tree tree(kept);
  const EmptyContext nothing;
  const WithheldValues withheld(kind.Read(tree.root(), "", nothing));
  for (std::string& reason : mark.reasons) {
    std::string path;
    std::string rule;
    if (!RE2::FullMatch(reason, kReason, &path, &rule)) {
      reason = kWithheld;
    } else if (withheld.MayBeQuotedBy(rule, path)) {
      reason = fmt::format("{}: {} [{}]", path, kWithheld, rule);
    }
    reason = credentials.Mask(MaskCredentials(reason));
  }
  return mark;
}

Json TrimQueueing(const Json& object) {
  return CopyFields(object, {"metadata.deletionTimestamp",
                             "spec.clusterQueue",
                             "spec.stopPolicy",
                             "spec.cohort",
                             "spec.cohortName",
                             "spec.parentName",
                             "spec.namespaceSelector",
                             "spec.resourceGroups",
                             "spec.admissionChecks",
                             "spec.admissionChecksStrategy",
                             "spec.controllerName",
                             "spec.nodeLabels",
                             "spec.nodeTaints",
                             "spec.tolerations",
                             "spec.capability",
                             "spec.parent",
                             "spec.topologyName",
                             "spec.queueingStrategy",
                             "spec.admissionScope",
                             "spec.concurrentAdmissionPolicy",
                             "spec.guarantee",
                             "spec.parentQueue",
                             "spec.resources",
                             "status.state",
                             "status.conditions.type",
                             "status.conditions.status",
                             "status.conditions.reason",
                             "status.conditions.message",
                             "status.reservingWorkloads",
                             "status.pendingWorkloads",
                             "status.flavorsReservation",
                             "status.allocated",
                             "status.allocatedNonPreemptible"});
}

void TrimContainerStates(Json& pod) {
  static const FieldSet kKept = {"waiting.reason",       "waiting.message",      "running.startedAt",
                                 "terminated.exitCode",  "terminated.reason",    "terminated.message",
                                 "terminated.startedAt", "terminated.finishedAt"};
  if (!pod.contains("status")) return;
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    if (!pod["status"].contains(list)) continue;
    for (Json& container : pod["status"][list]) {
      for (const char* key : {"state", "lastState"}) {
        if (!container.contains(key)) continue;
        container[key] = CopyFields(container[key], kKept);
      }
    }
  }
}

constexpr const char* kWholeSchemaField = "wholeSchema";

// `is_map` says that the keys of `schema` are the names of fields, and not keywords.
void DropProse(Json& schema, bool is_map) {
  if (!schema.is_structured()) return;
  for (const char* keyword : {"description", "title", "example", "externalDocs"}) {
    if (schema.is_object() && !is_map) schema.erase(keyword);
  }
  for (const auto& child : schema.items()) {
    if (!is_map && Contains({"default", "enum"}, child.key())) continue;
    DropProse(child.value(), !is_map && child.key() == "properties");
  }
}

// A declared kind has no schema. Its pod templates are kept as any are, and of its other text only what its reader
// reads.
class DeclaredSpec {
 public:
  explicit DeclaredSpec(const Workload& job) {
    for (const Role& role : job.roles) {
      if (role.pod) templates_.insert(role.pod.path());
      if (role.field["name"]) read_.insert(role.field["name"].path());
    }
    for (const Field& field : {job.gang_queue, job.priority_class}) {
      if (field) read_.insert(field.path());
    }
  }

  Json Keep(const Json& value, const Path& path) const {
    if (templates_.contains(path))
      return Filtered(value, &Schema::BuiltIn("kubernetes.json", "PodTemplateSpec").root(), {}, ManifestText);
    if (value.is_string()) return read_.contains(path) ? value : Json(kWithheld);
    if (!value.is_structured()) return value;
    Json kept = value.is_array() ? Json::array() : Json::object();
    for (size_t i = 0; value.is_array() && i < value.size(); ++i) kept.push_back(Keep(value[i], path / i));
    if (!value.is_object()) return kept;
    for (const auto& [key, member] : value.get_ref<const Json::object_t&>()) kept[key] = Keep(member, path / key);
    return kept;
  }

 private:
  std::set<Path> templates_;
  std::set<Path> read_;
};

Json DeclaredJobForSnapshot(const Kind& kind, const Json& object) {
  Json kept = CopyFields(object, {"metadata.uid", "metadata.labels", "metadata.annotations", "metadata.ownerReferences",
                                  "metadata.creationTimestamp", "spec"});
  const Tree tree(object);
  const EmptyContext nothing;
  kept["metadata"] =
      Filtered(kept["metadata"], &Schema::BuiltIn("kubernetes.json", "ObjectMeta").root(), {}, ManifestText);
  kept["spec"] = DeclaredSpec(kind.Read(tree.root(), "", nothing)).Keep(kept["spec"], {"spec"});
  return kept;
}

}  // namespace

Json ManifestForSnapshot(const Kind& kind, const Json& object) {
  const Tree tree(object);
  const Schema* schema = kind.schema();
  if (schema == nullptr) return DeclaredJobForSnapshot(kind, object);
  // With no CRD to enforce it, the operator reads a key in any case.
  const std::shared_ptr<const Tree> folded =
      kind.info().schema_options.enforced_by_crd ? nullptr : schema->FoldKeys(tree.root());
  static const FieldSet kKept = {"metadata.uid",
                                 "metadata.generateName",
                                 "metadata.generation",
                                 "metadata.labels",
                                 "metadata.annotations",
                                 "metadata.ownerReferences",
                                 "metadata.finalizers",
                                 "metadata.creationTimestamp",
                                 "metadata.deletionTimestamp",
                                 "spec"};
  static const FieldSet kWriters = {"metadata.managedFields"};
  Json kept =
      Filtered(KeepFields((folded ? *folded : tree).root().cell(), kKept)->ToJson(), &schema->root(), {}, ManifestText);
  kept["metadata"].update(KeepFields(tree.root().cell(), kWriters)->ToJson()["metadata"]);

  const KnownCredentials credentials(tree.root().cell());
  const EmptyContext nothing;
  std::string marked = UnknownMarkMessage();
  if (const std::optional<Mark> stored = ReadMark(kind, kind.Read(tree.root(), "", nothing))) {
    const Mark mark = MarkForSnapshot(kind, *stored, kept, credentials);
    kept["metadata"]["annotations"][std::string(kMarkAnnotation)] = mark.Annotation();
    marked = mark.Message();
  }
  if (Json status = StatusForSnapshot(tree.root().cell())["status"]; !status.empty()) {
    DropOtherStatusText(status, true);
    FilterMessages(status, {}, credentials, marked);
    kept["status"] = std::move(status);
  }
  return kept;
}

Json ObjectForSnapshot(Json object, const KnownCredentials& credentials) {
  const std::string kind = object.value("kind", "");
  if (Contains({"LocalQueue", "ClusterQueue", "ResourceFlavor", "Cohort", "AdmissionCheck", "Queue"}, kind))
    object = TrimQueueing(object);
  if (kind == "Namespace") {
    object["metadata"] =
        Filtered(object["metadata"], &Schema::BuiltIn("kubernetes.json", "ObjectMeta").root(), {}, ManifestText);
  }
  if (kind == "Pod") TrimContainerStates(object);
  // It may name a pod of a namespace that the snapshot is not of.
  if (kind == "Event") object.erase("related");
  if (Contains({"Pod", "Event", "Workload", "ClusterQueue", "PodGroup"}, kind))
    FilterMessages(object, {}, credentials, UnknownMarkMessage());
  return object;
}

Json PolicyForSnapshot(const Json& object) {
  Json kept =
      Filtered(CopyFields(object, {"spec"}), &Schema::BuiltIn("policy.schema.json", "Policy").root(), {}, PolicyText);
  const Tree tree(object);
  const Field rules = tree.root()["spec"]["custom"];
  for (size_t i = 0; rules.is_array() && i < rules.size(); ++i) {
    if (const Field schema = rules.item(i)["schema"]) kept["spec"]["custom"][i]["schema"] = schema.ToJson();
  }
  return kept;
}

Json CrdForSnapshot(const Json& crd) {
  const Tree tree(crd);
  const Field spec = tree.root()["spec"];
  Json kept = KeepCrdFieldNames(tree.root().cell())->ToJson();
  kept["spec"].update({{"group", spec["group"].text()}, {"names", {{"kind", spec["names"]["kind"].text()}}}});
  for (size_t i = 0; i < spec["versions"].size(); ++i) {
    Json schema = spec["versions"].item(i)["schema"]["openAPIV3Schema"].ToJson();
    DropProse(schema, false);
    kept["spec"]["versions"][i][kWholeSchemaField] = DumpJson(schema);
  }
  return kept;
}

Json CrdOfSnapshot(Json crd) {
  const size_t count = Tree(crd).root()["spec"]["versions"].size();
  for (size_t i = 0; i < count; ++i) {
    const Tree tree(crd);
    const Field text = tree.root()["spec"]["versions"].item(i)[kWholeSchemaField];
    if (text.is_string()) crd["spec"]["versions"][i]["schema"] = {{"openAPIV3Schema", ParseJson(text.text())}};
  }
  return crd;
}

}  // namespace jobgate
