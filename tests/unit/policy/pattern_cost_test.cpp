// What regular expressions cost, wherever a tenant can write one.

#include <gmock/gmock.h>

#include "base/budget.h"
#include "base/text.h"
#include "cel/expression.h"
#include "cel/pattern.h"
#include "engine/catalog.h"
#include "policy/policy_objects.h"
#include "support/judge.h"

namespace jobgate::test {
namespace {

std::string RepeatedPattern(const std::string& part, size_t times) { return Join(Strings(times, part), ""); }

Json PolicyWithRules(const std::string& name, const Json& rule, size_t count = 1) {
  Json object = Yaml("{apiVersion: jobgate.dev/v1alpha1, kind: NamespacePolicy, metadata: {namespace: team}}");
  object["metadata"]["name"] = name;
  for (size_t i = 0; i < count; ++i) {
    Json& entry = object["spec"]["custom"][i] = rule;
    entry.update({{"name", fmt::format("r{}", i)}, {"message", "m"}, {"fix", "f"}});
  }
  return object;
}

Json RuleThatMatches(const std::string& pattern) { return {{"expression", "job.kind.matches(r'" + pattern + "')"}}; }

size_t FaultsWithRules(const Json& rule, size_t count) {
  return ReadPolicyObject(PolicyWithRules("p", rule, count), BuiltInCatalog().vocabulary()).faults.size();
}

// RE2 takes megabytes or a tenth of a second for each of these, though the program may be tiny.
Strings CostlyPatterns() {
  return {"(?:" + RepeatedPattern(R"(\pL)", 2000) + "){0}",
          R"(\Q\\E(?:)" + RepeatedPattern(R"(\PL)", 2000) + "){0}",
          RepeatedPattern("a{0,1000}", 64),
          RepeatedPattern("a?", 16'000),
          RepeatedPattern("[[:", 20'000),
          "(?:" + RepeatedPattern("a{1000}", 1000) + "){0}"};
}

TEST(PatternCost, IsChargedBeforeAPatternThatIsBuiltAtRunTimeIsCompiled) {
  const cel::Variable variables[] = {{"pattern"}};
  const cel::Expression expression("'a'.matches(pattern)", variables);
  for (const std::string& pattern : CostlyPatterns()) {
    EXPECT_GT(cel::PatternWeight(pattern), size_t{4} * cel::kMaxExpressionCost) << pattern.substr(0, 20);
    cel::Evaluation evaluation;
    const cel::Value values[] = {cel::Value::String(pattern)};
    EXPECT_TRUE(expression.Evaluate(values, evaluation).is_error());
    EXPECT_TRUE(evaluation.exhausted());
  }
  for (const char* ordinary : {R"(^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$)", R"((?i)^\pL+$)", R"(^\pL{1,20}$)"}) {
    cel::Evaluation evaluation;
    const cel::Value values[] = {cel::Value::String(ordinary)};
    EXPECT_TRUE(expression.Evaluate(values, evaluation).is_true()) << ordinary;
  }
}

TEST(PatternCost, CountsTowardsWhatANamespacePolicyMayHold) {
  for (const std::string& pattern : CostlyPatterns())
    EXPECT_EQ(FaultsWithRules(RuleThatMatches(pattern), 1), 1) << pattern.substr(0, 20);
  const std::string classes = "(?:" + RepeatedPattern(R"(\pL)", 100) + "){0}";
  for (const Json& rule : {RuleThatMatches(classes), Json{{"schema", {{"pattern", classes}}}}}) {
    EXPECT_EQ(FaultsWithRules(rule, 2), 0);
    EXPECT_EQ(FaultsWithRules(rule, 3), 1);
  }
}

TEST(PatternCost, LeavesRoomForOrdinaryPatterns) {
  const std::string image =
      R"(^(?i:registry\.example\.com)/[a-z0-9._/-]{1,253}(:[\w.-]{1,128})?(@sha256:[0-9a-f]{64})?$)";
  EXPECT_EQ(FaultsWithRules(RuleThatMatches(image), 30), 0);
  EXPECT_EQ(FaultsWithRules({{"schema", {{"pattern", image}}}}, 16), 0);
  Strings names;
  for (int i = 0; i < 1000; ++i) names.push_back(fmt::format(R"(registry\.example\.com/team-{}/)", i));
  EXPECT_EQ(FaultsWithRules(RuleThatMatches("^(" + Join(names, "|") + ")"), 1), 0);
}

TEST(PatternCost, OfBrokenPoliciesCountsTowardsTheirNamespaceAlone) {
  const Json broken = RuleThatMatches(")" + RepeatedPattern(R"(\pL)", 900));
  std::vector<std::shared_ptr<const StoredObject>> stored;
  const auto add = [&](const char* namespace_name, const std::string& name, const Json& rule) {
    stored.push_back(std::make_shared<StoredObject>(StoredObject{
        .namespace_name = namespace_name, .name = name, .text = DumpJson(PolicyWithRules(name, rule, 4))}));
  };
  for (const char* name : {"a", "b", "c"}) add("noisy", name, broken);
  add("quiet", "a", RuleThatMatches("a"));
  PolicyObjects objects;
  objects.Update(stored, BuiltInCatalog().vocabulary());
  Strings reasons;
  for (const auto& write : objects.StatusWrites(Time()))
    reasons.push_back(write.patch["status"]["conditions"][0]["reason"]);
  EXPECT_THAT(reasons, testing::ElementsAre("Invalid", "Invalid", "TooManyPolicies", "InForce"));
}

TEST(PatternCost, OfAJobSetsFailureRulesIsCharged) {
  Json job = Example("jobset", "spec: {failurePolicy: {rules: [{name: a, action: FailJobSet}]}}");
  job["spec"]["failurePolicy"]["rules"][0]["onJobFailureMessagePatterns"] = Strings(10, RepeatedPattern(R"(\pL)", 10));
  const Budget budget;
  EXPECT_EQ(Gate().Create(job).decision, Decision::kAllow);
  EXPECT_GT(Budget::Spent(), Budget::kHeavy);
}

}  // namespace
}  // namespace jobgate::test
