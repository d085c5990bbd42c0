#include "engine/catalog.h"

#include <gmock/gmock.h>

#include "base/text.h"
#include "document/yaml/reader.h"
#include "kube/store/cluster_types.h"
#include "kube/store/store.h"
#include "support/judge.h"
#include "support/rule_examples.h"
#include "support/values.h"

namespace jobgate::test {
namespace {

// The last document, in a cluster that has the others and nothing else.
Verdict JudgeInCluster(std::string_view example) {
  std::vector<StoredType> types = LookedUpTypes(BuiltInCatalog());
  types.insert(types.end(), NamedOnlyTypes().begin(), NamedOnlyTypes().end());
  const std::vector<SourceDocument> documents = ReadDocuments(example);
  Store cluster;
  for (const SourceDocument& document : std::span(documents).first(documents.size() - 1)) {
    const Tree tree(document.value);
    cluster.Put(*FindType(types, tree.root()["apiVersion"].text(), tree.root()["kind"].text()),
                document.value->ToJson(), "default");
  }
  for (const StoredType& type : types) cluster.MarkComplete(type.resource());
  const Gate gate;
  const Json job = CompleteExample(documents.back().value->ToJson());
  return Review(gate.RequestFor(job), gate.settings(), cluster);
}

Verdict JudgeExample(const RuleInfo& rule) {
  if (rule.id.starts_with("pod/") && rule.example.starts_with("metadata:")) {
    return Gate().Create(
        With(Example("mpijob-v1"), "/spec/mpiReplicaSpecs/Worker/template", DumpJson(Yaml(rule.example))));
  }
  if (rule.id.starts_with("pod/")) return JudgePod(rule.example);
  if (rule.id.starts_with("cluster/")) return JudgeInCluster(rule.example);
  if (rule.id.starts_with("policy/")) {
    Json job = Example("pytorchjob", "spec: {runPolicy: {schedulingPolicy: {priorityClass: urgent}}}");
    job["spec"]["pytorchReplicaSpecs"]["Worker"] = Yaml(R"(
      replicas: 4
      template:
        spec:
          volumes: [{name: node, hostPath: {path: /}}]
          containers: [{name: pytorch, image: ubuntu, securityContext: {privileged: true},
                        resources: {limits: {nvidia.com/gpu: 2}}}])");
    return Gate(rule.example).Create(job);
  }
  Gate gate;
  gate.context.complete = rule.needs_context;
  std::vector<Json> objects;
  for (const SourceDocument& document : ReadDocuments(rule.example))
    objects.push_back(CompleteExample(document.value->ToJson()));
  const Json& last = objects.back();
  for (const Json& object : objects) {
    if (&object == &last) break;
    if (object["kind"] == last["kind"]) return gate.Update(last, gate.Stored(object));
    const Kind* kind =
        BuiltInCatalog().Find(object["apiVersion"].get<std::string>(), object["kind"].get<std::string>());
    gate.context.Add(kind != nullptr ? kind->info().resource() : "queues.scheduling.volcano.sh", object);
  }
  return gate.Create(last);
}

TEST(Catalog, EachRuleIsDescribedAndHasItsOwnId) {
  std::set<std::string_view> ids;
  for (const RuleInfo* rule : BuiltInCatalog().rules()) {
    SCOPED_TRACE(rule->id);
    EXPECT_TRUE(ids.insert(rule->id).second);
    EXPECT_THAT(std::string(rule->id), testing::MatchesRegex("[a-z]+/[a-z0-9-]+"));
    EXPECT_TRUE(rule->why.ends_with('.') && rule->fix.ends_with('.'));
    EXPECT_FALSE(rule->example.empty());
  }
}

TEST(Catalog, EachRulesExampleBreaksIt) {
  for (const RuleInfo* rule : BuiltInCatalog().rules()) {
    // These are about text, commands, tasks and declared kinds, and have tests of their own.
    if (Contains({"input", "gate", "skypilot", "sky", "declared"}, rule->id.substr(0, rule->id.find('/')))) continue;
    if (Contains({"policy/accelerator", "policy/unknown-size"}, rule->id)) continue;
    SCOPED_TRACE(rule->id);
    const Verdict verdict = JudgeExample(*rule);
    EXPECT_THAT(Summary(verdict), testing::Contains(testing::HasSubstr(fmt::format(" {} ", rule->id))));
    for (const Finding& finding : verdict.findings) EXPECT_FALSE(finding.message.empty() || finding.fix.empty());
  }
}

TEST(EveryKind, ReportsAMistypedFieldAtThatFieldAndNowhereElse) {
  const Gate gate;
  for (const std::string& name : kJobExamples) {
    const Json valid = Example(name);
    for (const Json::json_pointer& place : PlacesIn(valid)) {
      Json broken = valid;
      broken[place] = valid[place].is_boolean() ? Json("maybe") : Json(true);
      Strings paths;
      for (const Finding& finding : gate.Create(broken).findings) {
        std::string pointer;
        for (const Path::Step& step : finding.path.steps()) {
          const auto* key = std::get_if<std::string>(&step);
          pointer +=
              (Json::json_pointer() / (key != nullptr ? *key : std::to_string(std::get<size_t>(step)))).to_string();
        }
        paths.push_back(finding.rule + " " + pointer);
      }
      EXPECT_EQ(paths, Strings{"schema/type " + place.to_string()}) << name;
    }
  }
}

TEST(EveryKind, RefusesARoleWithNoPod) {
  for (const std::string& name : kJobExamples) {
    const Json valid = Example(name);
    for (const Json::json_pointer& place : PlacesIn(valid)) {
      if (place.back() != "template" && place.back() != "spec" && place.back() != "containers") continue;
      const Verdict verdict = Gate().Create(With(valid, place.to_string(), "null"));
      EXPECT_THAT(Summary(verdict), testing::ElementsAre(testing::StartsWith("error "))) << name << place;
    }
  }
}

TEST(EveryKind, SurvivesAnyValueAnywhere) {
  const Gate gate(
      R"({onInvalid: MarkFailed, limits: {replicas: 4, resources: {cpu: 1}, runTime: 1h}, requiredLabels: [a],
                      allowedRegistries: [r.io], defaults: {env: {A: b}, sharedMemory: true, queue: q, labels: {a: b}}})");
  EXPECT_TRUE(rc::check([&] {
    const Json valid = Example(PickFrom(kJobExamples));
    Json broken = valid;
    for (int edits = 0; edits < 3; ++edits) broken[PickFrom(PlacesIn(broken))] = AnyValue();
    const Json stored = gate.Stored(broken);
    const Verdict created = gate.Create(broken);
    RC_ASSERT(created.decision == Decision::kAllow || !created.findings.empty());
    RC_ASSERT(gate.Update(stored, stored).decision == Decision::kAllow);
    RC_ASSERT(gate.Update(broken, valid).decision != Decision::kMarkFailed);
    RC_ASSERT(gate.Update(valid, stored).decision != Decision::kMarkFailed);
  }));
}

}  // namespace
}  // namespace jobgate::test
