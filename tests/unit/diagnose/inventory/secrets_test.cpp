// What a snapshot lets out.
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <set>

#include "base/text.h"
#include "diagnose/inventory/snapshot_fields.h"
#include "diagnose/inventory/taken.h"
#include "engine/mark.h"
#include "validate/schema/schema_node.h"

namespace jobgate::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr std::string_view kPlanted = "planted";

// A value with every field that `schema` knows and one that it does not, and a marker in each string.
Json Planted(const SchemaNode* schema) {
  if (schema == nullptr || (schema->types & (kObjectType | kArrayType)) == 0 || schema->types == kAnyType)
    return schema == nullptr || (schema->types & kStringType) != 0 ? Json(kPlanted) : Json(1);
  if ((schema->types & kArrayType) != 0)
    return Json::array({Planted(schema->items == nullptr ? nullptr : schema->items.get())});
  Json map = {{"other", Planted(schema->other_properties == nullptr ? nullptr : schema->other_properties.get())}};
  for (const auto& [key, member] : schema->properties) map[key] = Planted(member.get());
  return map;
}

Json PlantedFrom(std::string_view file, std::string_view definition) {
  return Planted(&Schema::BuiltIn(file, definition).root());
}

// With what operators and kubelets write.
Json PlantedStatus() {
  const Json condition = Yaml("{type: planted, status: planted, reason: planted, message: planted, other: planted}");
  const Json state = Yaml(
      "{waiting: {reason: planted, message: planted}, terminated: {reason: planted, message: planted, containerID: "
      "planted}}");
  const Json containers = Json::array(
      {{{"name", kPlanted}, {"image", kPlanted}, {"imageID", kPlanted}, {"state", state}, {"lastState", state}}});
  Json status = Yaml(
      "{phase: planted, reason: planted, message: planted, other: planted, dashboardURL: planted, state: {phase: "
      "planted, "
      "other: planted}, replicaStatuses: {Worker: {selector: planted}}, active: [{name: planted, other: planted}], "
      "trainerStatus: {metrics: [{value: planted}]}, activeServiceStatus: {message: planted}}");
  status.update({{"conditions", Json::array({condition})},
                 {"containerStatuses", containers},
                 {"initContainerStatuses", containers}});
  return status;
}

Json PlantedObject(const StoredType& type) {
  Json object = PlantedFrom("kubernetes.json", "PodTemplateSpec");
  if (const Kind* kind = BuiltInCatalog().Find(type.api_version(), type.kind)) {
    object = Planted(&kind->schema()->root());
  } else if (type.kind.ends_with("Policy")) {
    object = PlantedFrom("policy.schema.json", "Policy");
  } else if (type.kind == "LimitRange" || type.kind == "ResourceQuota") {
    object.erase("spec");  // The API server allows only names and amounts there.
  }
  object.update({{"apiVersion", type.api_version()},
                 {"kind", type.kind},
                 {"message", kPlanted},
                 {"data", {{"other", kPlanted}}}});
  object["status"] = PlantedStatus();
  object["metadata"] = PlantedFrom("kubernetes.json", "ObjectMeta");
  object["metadata"].update({{"name", "job"}, {"namespace", "default"}, {"uid", "job"}});
  object["metadata"]["labels"][std::string(kKueueQueueLabel)] = "gpus";
  object["metadata"]["ownerReferences"] = Yaml("[{uid: owner, controller: true}]");
  object["involvedObject"] = Yaml("{name: owner, uid: owner, fieldPath: planted}");
  return object;
}

// "parent.field" for each marker.
void FindPlanted(const Json& value, const std::string& parent, const std::string& field, std::set<std::string>& found) {
  if (value == kPlanted) found.insert(parent + "." + field);
  if (!value.is_structured()) return;
  for (const auto& child : value.items()) {
    FindPlanted(child.value(), value.is_array() ? parent : field, value.is_array() ? field : child.key(), found);
  }
}

// A new entry in kept_fields.txt is a decision that the field holds nothing secret.
TEST(SnapshotSecrets, OfAMarkerInEveryStringOnlyTheListedFieldsComeOut) {
  const Json owner = Example("leaderworkerset", "metadata: {name: owner, uid: owner}");
  std::set<std::string> found;
  for (const StoredType& type : AllStoredTypes()) {
    SCOPED_TRACE(type.kind);
    const Json items = SnapshotOf({owner, PlantedObject(type)})["items"];
    const bool is_kept = std::ranges::any_of(items, [&](const Json& item) { return item["kind"] == type.kind; });
    EXPECT_EQ(is_kept, !Contains({"Secret", "ConfigMap", "Namespace"}, type.kind));
    FindPlanted(items, "", "object", found);
  }
  FindPlanted(SnapshotOf({With(PlantedObject(StoredTypeOf(Yaml("{apiVersion: v1, kind: Namespace}"))), "/metadata/name",
                               "default")}),
              "", "", found);
  // That Pod was a job by itself. Of a job's own pod other fields are kept.
  const Json child =
      With(PlantedObject(StoredTypeOf(Yaml("{apiVersion: v1, kind: Pod}"))), "/metadata/ownerReferences",
           "[{apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, name: owner, uid: owner}]");
  FindPlanted(SnapshotOf({owner, child})["items"], "", "object", found);
  std::string listed = ProjectFile("tests/unit/diagnose/inventory/kept_fields.txt");
  std::ranges::replace(listed, '\n', ' ');
  const std::vector<std::string_view> words = Split(Trim(listed), ' ');
  const std::set<std::string> allowed(words.begin(), words.end());
  Strings differing;
  std::ranges::set_symmetric_difference(found, allowed, std::back_inserter(differing));
  EXPECT_EQ(Join(differing, " "), "");
  for (const std::string& field : found) {
    EXPECT_THAT(
        field,
        Not(testing::ContainsRegex(
            R"(\.(command|args|entrypoint|runtimeEnvYAML|serveConfigV2|storageUri|lastGoodSpec)$|)"
            R"(^(env\.(value|other)|httpHeaders\.value|annotations|terminated\.message|redis|plugins|rayStartParams))")));
  }
}

void FindPlaces(const Json& value, const Json::json_pointer& at, std::vector<Json::json_pointer>& places) {
  places.push_back(at);
  if (!value.is_structured()) return;
  for (const auto& child : value.items()) FindPlaces(child.value(), at / child.key(), places);
}

// A CRD with no schema stores a command or a variable in any shape.
RC_GTEST_PROP(SnapshotSecrets, NoShapeOrPlaceLetsACommandOrAValueOut, ()) {
  Json job = Example(*rc::gen::elementOf(kJobExamples));
  std::vector<Json::json_pointer> places;
  FindPlaces(job["spec"], Json::json_pointer("/spec"), places);
  const Json::json_pointer place = *rc::gen::elementOf(places);
  const std::string key =
      *rc::gen::element<std::string>("command", "args", "env", "annotations", "entrypoint", "newField");
  const Json value =
      Yaml(*rc::gen::element<std::string>("[[31337]]", "[{value: 31337}]", "{A: '31337'}", "{value: '31337'}",
                                          "[{name: A, value: '31337', other: {name: '31337'}}]"));
  if (!job[place].is_object()) job[place] = Json::object();
  job[place][key] = value;
  const Kind& kind = *BuiltInCatalog().Find(job["apiVersion"].get<std::string>(), job["kind"].get<std::string>());
  RC_ASSERT(DumpJson(ManifestForSnapshot(kind, job)).find("31337") == std::string::npos);
}

Json OwnedBy(std::string_view owner, std::string_view yaml) {
  Json object = Yaml(yaml);
  object["metadata"]["uid"] = object["metadata"]["name"];
  object["metadata"]["ownerReferences"] = Json::array({{{"uid", owner}, {"controller", true}}});
  return object;
}

Strings NamesIn(const Json& snapshot) {
  Strings names;
  for (const Json& item : snapshot["items"]) names.push_back(item["metadata"]["name"]);
  return names;
}

TEST(SnapshotSecrets, OnlyOurJobsAreThereWithTheirPodsAndEvents) {
  std::vector<Json> objects = {
      Example("jobset", "metadata: {name: ours, uid: ours}"),
      OwnedBy("ours", "{apiVersion: batch/v1, kind: Job, metadata: {name: child}}"),
      OwnedBy("child", "{apiVersion: v1, kind: Pod, metadata: {name: child-0}}"),
      Yaml("{apiVersion: v1, kind: Event, metadata: {name: of-child}, involvedObject: {name: child-0, uid: child-0}}"),
      Yaml("{apiVersion: v1, kind: Event, metadata: {name: stuck}, involvedObject: {name: ours, uid: ours}, source: "
           "{component: jobgate}}"),
      Yaml("{apiVersion: batch/v1, kind: Job, metadata: {name: backup, uid: backup}}"),
      OwnedBy("backup", "{apiVersion: v1, kind: Pod, metadata: {name: backup-0}}"),
      Yaml("{apiVersion: v1, kind: Event, metadata: {name: of-backup}, involvedObject: {name: backup, uid: backup}}"),
      Yaml("{apiVersion: v1, kind: Pod, metadata: {name: notebook}}"),
      Yaml("{apiVersion: v1, kind: Secret, metadata: {name: hub}}"),
      Yaml("{apiVersion: v1, kind: Namespace, metadata: {name: elsewhere}}"),
      Example("jaxjob", "metadata: {namespace: elsewhere}")};
  EXPECT_THAT(NamesIn(SnapshotOf(objects)), testing::UnorderedElementsAre("ours", "child", "child-0", "of-child"));

  objects.push_back(
      Yaml("{apiVersion: jobgate.dev/v1alpha1, kind: Policy, metadata: {name: all}, spec: {match: {kinds: "
           "[Job.batch], namespaces: [elsewhere]}}}"));
  EXPECT_THAT(NamesIn(SnapshotOf(objects)), Not(testing::Contains("backup")));
  objects.back()["spec"]["match"].erase("namespaces");
  EXPECT_THAT(NamesIn(SnapshotOf(objects)), testing::Contains("backup"));
}

TEST(SnapshotSecrets, AMessageLosesWhatItQuotesOfACommandOrALog) {
  const std::pair<const char*, const char*> cases[] = {
      {"cannot pull https://me:hunter2pw@hub.example/a", "cannot pull https://me:***@hub.example/a"},
      {"Job entrypoint command failed with exit code 1, last available logs (truncated to 20,000 chars):\nabc\ndef",
       "Job entrypoint command failed with exit code 1, last available logs (truncated to 20,000 chars): $(withheld)"},
      {"its container \"a\" exited with code 127 (no such command): abc; read its log",
       "its container \"a\" exited with code 127 (no such command): $(withheld)"},
      {"Exec lifecycle hook ([sh -c abc]) for Container \"a\" failed", "Exec lifecycle hook $(withheld)"},
      {"spec.template: Invalid value: core.PodTemplateSpec{Env:{abc}}: field is immutable",
       "spec.template: Invalid value: $(withheld): field is immutable"},
      {"runc create failed: exec: \"./a abc\": stat ./a abc: no such file or directory: unknown",
       "runc create failed: exec: $(withheld): no such file or directory: unknown"},
      {"Readiness probe failed: abc", "Readiness probe failed: $(withheld)"},
      {"Readiness probe failed: HTTP probe failed with statuscode: 503",
       "Readiness probe failed: HTTP probe failed with statuscode: 503"},
      {"Pod: speech.asr-worker-0 exited with code 1", "Pod: speech.asr-worker-0 exited with code 1"},
  };
  for (const auto& [message, kept] : cases) {
    EXPECT_EQ(ObjectForSnapshot({{"kind", "Event"}, {"message", message}})["message"], kept);
  }
}

TEST(SnapshotSecrets, AFailedMarkKeepsOnlyTheReasonsThatQuoteNoCommand) {
  const Mark mark{
      .reasons = {
          "spec.jaxReplicaSpecs.Worker.template.spec.containers[0].command[0]: \"abc\"; split it [launch/command]",
          "spec.jaxReplicaSpecs.Worker.replicas: it is -1; raise it [kubeflow/replicas]"}};
  Json job = Example("jaxjob", "{spec: {runPolicy: {suspend: true}}}");
  job = With(job, "/spec/jaxReplicaSpecs/Worker/template/spec/containers/0/command", "[abc]");
  job["metadata"]["annotations"][std::string(kMarkAnnotation)] = mark.Annotation();
  job["status"]["conditions"] = Json::array({{{"type", "Failed"}, {"message", mark.Message()}}});
  const Json kept = SnapshotOf({job})["items"][0];
  EXPECT_THAT(DumpJson(kept), Not(HasSubstr("abc")));
  EXPECT_THAT(DumpJson(kept["status"]),
              testing::AllOf(HasSubstr("$(withheld) [launch/command]"), HasSubstr("it is -1")));
  EXPECT_THAT(DumpJson(kept["metadata"]), HasSubstr("it is -1"));
}

TEST(SnapshotSecrets, APolicyIsThereAsItIsInForceButForItsVariables) {
  Json policy = Yaml(R"(
    apiVersion: jobgate.dev/v1alpha1
    kind: Policy
    metadata: {name: p, generation: 2}
    spec: {limits: {runTime: soon}, defaults: {env: {A: abc}}}
    status:
      observedGeneration: 2
      conditions: [{type: Ready, status: 'False', reason: Invalid}]
      lastGoodSpec: '{"limits": {"replicas": 4}, "defaults": {"env": {"A": "abc"}}}')");
  EXPECT_EQ(SnapshotOf({policy})["items"],
            Yaml(R"([{apiVersion: jobgate.dev/v1alpha1, kind: Policy, metadata: {name: p},
      spec: {limits: {replicas: 4}, defaults: {env: {A: $(withheld)}}}}])"));
  policy["status"].erase("lastGoodSpec");
  EXPECT_EQ(SnapshotOf({policy})["items"], Json::array());
}

TEST(SnapshotSecrets, ACrdLosesItsProseButNoFieldOfThatName) {
  const Json crd = Yaml(R"(spec: {versions: [{name: v1, schema: {openAPIV3Schema:
      {description: a, properties: {description: {type: string, description: b}}}}}]})");
  EXPECT_EQ(CrdOfSnapshot(CrdForSnapshot(crd))["spec"]["versions"][0]["schema"],
            Yaml("openAPIV3Schema: {properties: {description: {type: string}}}"));
}

}  // namespace
}  // namespace jobgate::test
