#include "scene.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/text.h"
#include "diagnose/evidence_types.h"
#include "diagnose/inventory/snapshot_fields.h"
#include "kube/store/cluster_types.h"
#include "kube/store/snapshot.h"

namespace jobgate::test {
namespace {

constexpr const char* kCreated = "2026-06-01T11:00:00Z";

const std::vector<StoredType>& SceneTypes() {
  static const std::vector<StoredType> kTypes = DiagnosisTypesWithNames(BuiltInCatalog());
  return kTypes;
}

class StoreAtTime : public Store {
 public:
  explicit StoreAtTime(Time now) : now_(now) {}
  Time Now() const override { return now_; }

 private:
  Time now_;
};

Diagnosis DiagnoseIn(const Context& cluster, const Json& job, const Settings* settings,
                     std::string_view namespace_name = "speech") {
  const Kind& kind = *BuiltInCatalog().Find(job["apiVersion"].get<std::string>(), job["kind"].get<std::string>());
  const Tree tree(MakeDocument(AsApplied(job)));
  const Workload workload = kind.Read(tree.root(), namespace_name, cluster);
  OwnerIndex index(cluster);
  return Diagnose(kind, workload, JobFamily(FamilyTypes(BuiltInCatalog(), kind), QueueSystems(), workload, index),
                  settings);
}

// So every scene also tests that a snapshot holds all that its diagnosis reads.
void ExpectTheSameFromASnapshot(Store& cluster, const Json& job, const Diagnosis& live) {
  const StoredType& type =
      *FindType(SceneTypes(), job["apiVersion"].get<std::string>(), job["kind"].get<std::string>());
  cluster.Put(type, job);
  StoreAtTime snapshot(cluster.Now());
  ReadSnapshot(DumpJson(TakeSnapshot(cluster, BuiltInCatalog(), {})), "snapshot", SceneTypes(), snapshot);
  // A snapshot has no names of Secrets, and `why` says so.
  for (const StoredType& named : NamedOnlyTypes()) {
    const Listing listing = cluster.List(named.plural, {});
    for (const auto& object : listing.objects) snapshot.Put(named.plural, object);
    if (listing.complete) snapshot.MarkComplete(named.plural);
  }
  const Lookup kept = snapshot.Find({type.resource(), "speech", job["metadata"]["name"].get<std::string>()});
  ASSERT_TRUE(kept.object);
  const PolicySet no_policies;
  const Settings settings{.policies = &no_policies, .from_snapshot = true};
  const Diagnosis taken = DiagnoseIn(snapshot, kept.object->ToJson(), &settings);
  EXPECT_EQ(taken.state.reason, live.state.reason);
  EXPECT_EQ(taken.warnings.size(), live.warnings.size());
  ASSERT_EQ(taken.causes.size(), live.causes.size());
  for (size_t i = 0; i < live.causes.size(); ++i) {
    Cause cause = taken.causes[i];
    const size_t withheld = cause.message.find(kWithheld);
    if (withheld != std::string::npos)
      cause.message.replace(withheld, std::string::npos, live.causes[i].message, withheld);
    EXPECT_EQ(CauseAsJson(cause), CauseAsJson(live.causes[i]));
  }
}

}  // namespace

Json AsApplied(Json job) {
  static const Json::json_pointer kApplied("/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration");
  if (job.contains(kApplied) || job["metadata"].contains("managedFields")) return job;
  std::string sent = DumpJson(job);
  job[kApplied] = std::move(sent);
  return job;
}

Scene::Scene(const std::string& example, std::string_view patch)
    : job(Example(example, "status: {conditions: [{type: Created, status: 'True'}]}")),
      complete_(ResourcesOf(FamilyTypes(BuiltInCatalog()))) {
  complete_.emplace_back(kEvents);
  job["metadata"].update(
      {{"name", "asr"}, {"namespace", "speech"}, {"uid", "uid-job"}, {"creationTimestamp", kCreated}});
  const Json changes = Yaml(patch);
  if (changes.contains("status")) job.erase("status");
  job.merge_patch(changes);
}

Scene& Scene::Add(std::string_view kind, const std::string& name, std::string_view yaml, const std::string& owner) {
  const auto type = std::ranges::find_if(SceneTypes(), [&](const StoredType& one) {
    return one.kind == kind && (kind != "Job" || one.group == "batch") && one.group != "scheduling.run.ai";
  });
  const Json reference = {{"apiVersion", "v1"}, {"kind", "Any"}, {"uid", "uid-" + (owner.empty() ? "job" : owner)}};
  Json object = {{"apiVersion", type->api_version()},
                 {"kind", kind},
                 {"metadata",
                  {{"name", name},
                   {"namespace", "speech"},
                   {"uid", "uid-" + name},
                   {"creationTimestamp", kCreated},
                   {"ownerReferences", Json::array({reference})}}}};
  object.merge_patch(Yaml(yaml));
  objects_.push_back(std::move(object));
  return *this;
}

Scene& Scene::Pod(const std::string& name, std::string_view yaml, const std::string& owner) {
  Json pod = Yaml(
      "{spec: {containers: [{name: pytorch, image: 'hub.example/asr:1', resources: {limits: {nvidia.com/gpu: 1, "
      "memory: 2Gi}}}]}, status: {phase: Pending}}");
  pod["metadata"]["labels"]["replica-type"] = name.substr(0, name.find('-'));
  pod.merge_patch(Yaml(yaml));
  return Add("Pod", "asr-" + name, DumpJson(pod), owner);
}

Scene& Scene::AllPods(std::string_view yaml) {
  for (const char* name : {"master-0", "worker-0", "worker-1", "worker-2"}) Pod(name, yaml);
  return *this;
}

Scene& Scene::Event(const std::string& about, std::string_view type, std::string_view reason, std::string_view message,
                    std::string_view patch) {
  const Time time = now - std::chrono::minutes(5) + std::chrono::seconds(objects_.size());
  Json event = {
      {"involvedObject", {{"name", about.empty() ? "asr" : about}, {"uid", "uid-" + (about.empty() ? "job" : about)}}},
      {"metadata", {{"creationTimestamp", FormatTime(time)}}},
      {"type", type},
      {"reason", reason},
      {"message", message},
      {"lastTimestamp", FormatTime(time)}};
  event.merge_patch(Yaml(patch));
  return Add("Event", fmt::format("event-{}", objects_.size()), DumpJson(event));
}

Scene& Scene::Complete(std::string_view resource) {
  complete_.emplace_back(resource);
  return *this;
}

Scene& Scene::Forget(std::string_view resource) {
  std::erase(complete_, resource);
  return *this;
}

Diagnosis Scene::Diagnose(bool screening) const {
  StoreAtTime store(now);
  for (const Json& object : objects_) {
    StoredType type =
        *FindType(SceneTypes(), object["apiVersion"].get<std::string>(), object["kind"].get<std::string>());
    if (screening && type.kind == "Pod") type.trim = TrimPodForScreening;
    if (!screening || type.kind != "Event") store.Put(type, object, "speech");
  }
  for (const std::string& resource : complete_) store.MarkComplete(resource);
  const PolicySet no_policies;
  const Settings settings{.policies = &no_policies};
  Diagnosis diagnosis = DiagnoseIn(store, job, screening ? nullptr : &settings);
  if (!screening) ExpectTheSameFromASnapshot(store, job, diagnosis);
  return diagnosis;
}

Strings Scene::Causes() const {
  Strings lines;
  for (const Cause& cause : Diagnose().causes)
    lines.push_back(fmt::format("{} {}", cause.rule, OutlookName(cause.outlook)));
  return lines;
}

Diagnosis DiagnoseSnapshot(const Json& snapshot, const ObjectKey& key, Time now) {
  StoreAtTime store(now);
  ReadSnapshot(DumpJson(snapshot), "snapshot", SceneTypes(), store);
  const PolicySet no_policies;
  const Settings settings{.policies = &no_policies};
  const Tree tree(store.Find(key).object);
  return DiagnoseIn(store, tree.root().ToJson(), &settings, key.namespace_name);
}

std::vector<Json*> MessagesIn(Json& value) {
  std::vector<Json*> messages;
  if (!value.is_structured()) return messages;
  for (auto child = value.begin(); child != value.end(); ++child) {
    if (value.is_object() && child.key() == "message" && child->is_string()) messages.push_back(&*child);
    std::ranges::copy(MessagesIn(*child), std::back_inserter(messages));
  }
  return messages;
}

std::string ChangeUnderNonsense(const Diagnosis& before, const Diagnosis& after) {
  const auto outlook = [](const Diagnosis& diagnosis) {
    return diagnosis.causes.empty() ? "none" : OutlookName(diagnosis.causes.front().outlook);
  };
  if (after.is_hopeless() && !before.is_hopeless()) return "it would be stopped: " + Describe(after.causes.front());
  if (outlook(after) == outlook(before) || outlook(after) == "unknown") return {};
  return fmt::format("{} became {}: {}", outlook(before), outlook(after),
                     after.causes.empty() ? "" : Describe(after.causes.front()));
}

std::string Waiting(std::string_view reason, std::string_view message) {
  Json pod = Yaml("{spec: {nodeName: gpu-0}, status: {containerStatuses: [{name: pytorch}]}}");
  pod["status"]["containerStatuses"][0]["state"]["waiting"] = {{"reason", reason}, {"message", message}};
  return DumpJson(pod);
}

std::string Unschedulable(std::string_view message) {
  Json pod = Yaml("status: {conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}]}");
  pod["status"]["conditions"][0]["message"] = message;
  return DumpJson(pod);
}

std::string Exited(int code, int second, std::string_view reason) {
  Json pod = Yaml("{spec: {nodeName: gpu-0}, status: {phase: Failed, containerStatuses: [{name: pytorch}]}}");
  pod["status"]["containerStatuses"][0]["state"]["terminated"] = {
      {"exitCode", code}, {"reason", reason}, {"finishedAt", fmt::format("2026-06-01T11:30:{:02}Z", second)}};
  return DumpJson(pod);
}

}  // namespace jobgate::test
