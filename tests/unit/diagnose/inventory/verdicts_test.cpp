// A job gets the same findings from a snapshot as from its cluster, but for what is said not to have been checked.
#include <gmock/gmock.h>

#include <filesystem>

#include "base/text.h"
#include "diagnose/inventory/taken.h"
#include "diagnose/job_state.h"
#include "document/yaml/reader.h"
#include "engine/defaulting.h"
#include "engine/withheld.h"
#include "support/rule_examples.h"

namespace jobgate::test {
namespace {

// Of the last of `objects`, as `cluster` has it.
Verdict StoredVerdict(const Context& cluster, const Json& wanted, const Settings& settings) {
  const StoredType& type = StoredTypeOf(wanted);
  const std::string name = wanted["metadata"]["name"];
  const Lookup found = cluster.Find({type.resource(), type.namespaced ? "default" : "", name});
  const Tree tree(*found.object);
  const Kind& kind = *BuiltInCatalog().Find(type.api_version(), type.kind);
  return JudgeStored(kind, kind.Read(tree.root(), "default", cluster), settings);
}

// Returns the snapshot's verdict on the last of `objects`.
Verdict ExpectTheSameVerdict(std::vector<Json> objects, std::string_view policy = "{}") {
  for (Json& object : objects) object["metadata"].erase("namespace");
  // So that a batch Job is one of ours.
  objects.insert(objects.begin(), Yaml("{apiVersion: jobgate.dev/v1alpha1, kind: Policy, metadata: {name: all}, "
                                       "spec: {match: {kinds: [Job.batch]}}}"));
  objects.insert(objects.begin(),
                 Yaml("{apiVersion: v1, kind: Namespace, metadata: {name: default, annotations: {a: b}}}"));
  const WholeCluster cluster(objects);
  Store snapshot;
  ReadSnapshot(DumpJson(TakeSnapshot(cluster, BuiltInCatalog(), {})), "snapshot", AllStoredTypes(), snapshot);
  const PolicySet policies = PolicyOf(policy);
  const Verdict live = StoredVerdict(cluster, objects.back(), {.policies = &policies});
  Verdict taken = StoredVerdict(snapshot, objects.back(), {.policies = &policies, .from_snapshot = true});

  const auto is_in = [](const Verdict& verdict, const Finding& finding) {
    return std::ranges::any_of(verdict.findings,
                               [&](const Finding& one) { return DescribeWithPath(one) == DescribeWithPath(finding); });
  };
  for (const Finding& finding : taken.findings)
    EXPECT_TRUE(is_in(live, finding)) << "false: " << DescribeWithPath(finding);
  for (const Finding& finding : live.findings) {
    if (is_in(taken, finding) || Contains({"cluster/secret", "cluster/config-map"}, finding.rule)) continue;
    const auto is_named = [&](const Path::Step& step) {
      const std::string* key = std::get_if<std::string>(&step);
      return key != nullptr &&
             testing::Matches(testing::ContainsRegex("[^ ]* " + *key + "[ ,].*so those"))(taken.unchecked);
    };
    EXPECT_TRUE(taken.unchecked.find(finding.rule) != std::string::npos ||
                std::ranges::any_of(finding.path.steps(), is_named))
        << "lost: " << DescribeWithPath(finding) << "\nsaid: " << taken.unchecked;
  }
  return taken;
}

std::vector<Json> ObjectsOfExample(const RuleInfo& rule) {
  if (rule.id.starts_with("pod/")) {
    const Json pod = Yaml(rule.example);
    return {With(Example("mpijob-v1"), "/spec/mpiReplicaSpecs/Worker/template",
                 DumpJson(pod.contains("metadata") ? pod : Json{{"spec", pod}}))};
  }
  std::vector<Json> objects;
  for (const SourceDocument& document : ReadDocuments(rule.example)) {
    if (document.value->Find("kind") == nullptr) return {};
    const Json& object = objects.emplace_back(CompleteExample(document.value->ToJson()));
    if (FindType(AllStoredTypes(), object.value("apiVersion", ""), object.value("kind", "")) == nullptr) return {};
  }
  return objects;
}

TEST(SnapshotVerdicts, OfEveryRulesExample) {
  int compared = 0;
  for (const RuleInfo* rule : BuiltInCatalog().rules()) {
    if (Contains({"stuck", "policy", "skypilot", "gate", "file", "yaml"}, Split(rule->id, '/')[0])) continue;
    SCOPED_TRACE(rule->id);
    std::vector<Json> objects = ObjectsOfExample(*rule);
    if (objects.empty()) continue;
    ExpectTheSameVerdict(std::move(objects));
    ++compared;
  }
  EXPECT_GT(compared, 150);
}

TEST(SnapshotVerdicts, OfEveryExampleFile) {
  for (const char* folder : {"examples/valid", "examples/invalid"}) {
    for (const auto& file : std::filesystem::directory_iterator(folder)) {
      SCOPED_TRACE(file.path());
      ExpectTheSameVerdict({Example("clustertrainingruntime"), Yaml(ProjectFile(file.path()))},
                           "{allowedRegistries: [r.io], limits: {replicas: 1, runTime: 1h}, requiredLabels: [team]}");
    }
  }
}

TEST(SnapshotVerdicts, NoRuleConcludesFromAValueThatIsWithheld) {
  const Json shm = With(Example("jaxjob"), "/spec/jaxReplicaSpecs/Worker/template/spec/containers/0",
                        "{name: jax, image: 'r.io/a:1', resources: {limits: {nvidia.com/gpu: 2}}, env: [{name: "
                        "NCCL_SHM_DISABLE, value: '1'}]}");
  EXPECT_THAT(ExpectTheSameVerdict({shm}).unchecked, testing::HasSubstr("launch/shared-memory"));
  const Json ray = Example("raycluster", R"(spec: {enableInTreeAutoscaling: true, workerGroupSpecs: [{groupName: a,
      maxReplicas: 2, idleTimeoutSeconds: 60, template: {spec: {containers: [{name: a, image: 'r.io/a:1'}]}}}]})");
  EXPECT_THAT(ExpectTheSameVerdict({With(ray, "/spec/headGroupSpec/template/spec/containers/0/env",
                                         "[{name: RAY_enable_autoscaler_v2, value: '1'}]")})
                  .unchecked,
              testing::HasSubstr("ray/autoscaler"));
}

TEST(SnapshotVerdicts, OnlyTheCustomRulesThatReadSuchAValueAreLeftOut) {
  const Json job = With(Example("jaxjob", "metadata: {annotations: {team: speech}}"),
                        "/spec/jaxReplicaSpecs/Worker/template/spec/containers/0/env", "[{name: A, value: b}]");
  const Verdict verdict = ExpectTheSameVerdict({job}, R"yaml(custom: [
      {name: team, expression: "object.metadata.annotations['team'] == 'speech'", message: m, fix: f},
      {name: place, expression: "namespaceObject.metadata.annotations.a == 'b'", message: m, fix: f},
      {name: value, target: container, expression: "container['env'].all(e, e.value == 'b')", message: m, fix: f},
      {name: shape, target: container, schema: {properties: {env: {items: {properties: {value: {enum: [b]}}}}}}, message: m, fix: f},
      {name: name, target: container, expression: "container.env.all(e, e.name != 'A')", message: m, fix: f}])yaml");
  EXPECT_THAT(verdict.unchecked, testing::HasSubstr("custom/place, custom/shape, custom/team, custom/value"));
  EXPECT_EQ(std::ranges::count(verdict.findings, "custom/name", &Finding::rule), 1);
}

TEST(SnapshotVerdicts, TheWebhookTakesTheMarkerForPlainText) {
  const Json job =
      With(Example("jaxjob"), "/spec/jaxReplicaSpecs/Worker/template/spec/containers/0/image", DumpJson(kWithheld));
  const Verdict verdict = Gate("allowedRegistries: [r.io]").Create(job);
  EXPECT_EQ(verdict.decision, Decision::kDeny);
  EXPECT_EQ(verdict.unchecked, "");
}

TEST(ConfirmedDefaults, AreOnlyThoseThatThePolicyWouldWriteAsTheyAreStored) {
  const Gate gate("defaults: {activeDeadlineSeconds: 3600, env: {A: b, C: d}}");
  const std::string env = "/spec/jaxReplicaSpecs/Worker/template/spec/containers/0/env";
  const Json plain = Gate().Stored(Example("jaxjob"));
  const auto authored = [](const Gate& by, const Json& stored) {
    const Tree tree(stored);
    const Kind& kind = *by.RequestFor(stored).kind;
    return WithoutConfirmedDefaults(kind, kind.Read(tree.root(), "default", by.context), by.settings())
        ->ToJson()["spec"];
  };
  const Json stored = gate.Stored(plain);
  EXPECT_EQ(authored(gate, stored), plain["spec"]);
  EXPECT_EQ(authored(Gate(), stored), stored["spec"]);
  const Json edited = With(With(stored, "/spec/runPolicy/activeDeadlineSeconds", "31536000"), env + "/1/value", "e");
  const Json expected = With(edited, env, "[{name: C, value: e}]");
  EXPECT_EQ(authored(gate, edited), expected["spec"]);
}

}  // namespace
}  // namespace jobgate::test
