// Several policies at once: namespaces' labels, a team's own policy, priorities, exceptions, and policies as objects.

#include <gmock/gmock.h>

#include "base/failure.h"
#include "base/text.h"
#include "base/time.h"
#include "engine/defaulting.h"
#include "policy/load.h"
#include "policy/policy_objects.h"
#include "support/judge.h"

namespace jobgate::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Named p0, p1 and so on. A spec after "team " is that of a NamespacePolicy in the namespace "default".
Gate GateOfSeveral(const Strings& specs) {
  std::vector<PolicyFile> files;
  for (const std::string& spec : specs) {
    const bool own = spec.starts_with("team ");
    files.push_back(
        {"p.yaml",
         fmt::format("{{apiVersion: jobgate.dev/v1alpha1, kind: {}Policy, metadata: {{name: p{}}}, spec: {}}}",
                     own ? "Namespace" : "", files.size(), spec.substr(own ? 5 : 0))});
    files.back().text = DumpJson(Yaml("object: " + files.back().text)["object"]);
  }
  Gate gate;
  gate.policies = ParsePolicies(files, BuiltInCatalog().vocabulary());
  return gate;
}

Json JaxOf(int workers, std::string_view name = "fit") {
  return Example(
      "jaxjob", fmt::format("{{metadata: {{name: {}}}, spec: {{jaxReplicaSpecs: {{Worker: {{replicas: {}}}}}}}}}", name,
                            workers));
}

TEST(NamespaceMatch, GoesByLabelsAndExclusions) {
  const auto holds = [](std::string_view match, std::string_view labels) {
    Gate gate(fmt::format("{{match: {}, limits: {{replicas: 1}}}}", match));
    gate.context.Add("namespaces", Yaml(fmt::format("metadata: {{name: default, labels: {}}}", labels)));
    return gate.Create(JaxOf(2)).decision == Decision::kDeny;
  };
  const auto requirement = [](std::string_view text) {
    return fmt::format("{{namespaceSelector: {{matchExpressions: [{{key: tier, {}}}]}}}}", text);
  };
  for (const bool gold : {true, false}) {
    const char* labels = gold ? "{tier: gold}" : "{}";
    EXPECT_EQ(holds("{namespaceSelector: {matchLabels: {tier: gold}}}", labels), gold);
    EXPECT_EQ(holds(requirement("operator: In, values: [gold]"), labels), gold);
    EXPECT_EQ(holds(requirement("operator: NotIn, values: [gold]"), labels), !gold);
    EXPECT_EQ(holds(requirement("operator: Exists"), labels), gold);
    EXPECT_EQ(holds(requirement("operator: DoesNotExist"), labels), !gold);
    EXPECT_FALSE(holds("{excludeNamespaces: [def*]}", labels));
  }
}

TEST(NamespaceMatch, UnknownLabelsAreNoWayPastAPolicy) {
  const Json job = JaxOf(2);
  for (const char* spec :
       {"match: {namespaceSelector: {matchLabels: {tier: gold}}}", "defaults: {queue: '${namespace.labels.team}'}",
        "custom: [{name: r, expression: '!has(namespaceObject.metadata.labels)', message: m, fix: f}]"}) {
    const Gate gate(spec);
    EXPECT_THAT(gate.Create(job).unchecked, HasSubstr("labels of namespace \"default\" are not known")) << spec;
    Request request = gate.RequestFor(job);
    request.can_retry = true;
    EXPECT_THAT(Summary(Review(request, gate.settings(), gate.context)), ElementsAre("error gate/try-again metadata"))
        << spec;
  }
  const Gate by_name(
      "{match: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: default}}}, limits: {replicas: 1}}");
  EXPECT_EQ(by_name.Create(job).decision, Decision::kDeny);
}

TEST(NamespacePolicy, BindsOnlyItsNamespaceAndCanOnlyTighten) {
  Gate gate = GateOfSeveral({"team {match: {namespaces: ['*']}, limits: {replicas: 1}}"});
  EXPECT_EQ(gate.Create(JaxOf(2)).decision, Decision::kDeny);
  gate.namespace_name = "other";
  EXPECT_EQ(gate.Create(JaxOf(2)).decision, Decision::kAllow);

  const std::string own_exception =
      "{limits: {replicas: 1}, exceptions: [{rules: [policy/replicas], reason: r, until: 2099-01-01}]}";
  EXPECT_EQ(GateOfSeveral({"team " + own_exception}).Create(JaxOf(2)).decision, Decision::kAllow);
  EXPECT_EQ(GateOfSeveral({"{limits: {replicas: 1}}", "team " + own_exception}).Create(JaxOf(2)).decision,
            Decision::kDeny);
  EXPECT_EQ(GateOfSeveral({"{limits: {replicas: 1}}", "team {action: Audit}"}).Create(JaxOf(2)).decision,
            Decision::kDeny);
  EXPECT_EQ(GateOfSeveral({"team {onInvalid: MarkFailed}"}).Create(JaxOf(-1)).decision, Decision::kDeny);
  EXPECT_EQ(GateOfSeveral({"{onInvalid: Warn}", "team {onInvalid: Deny}"}).Create(JaxOf(-1)).decision, Decision::kDeny);

  for (const char* loosening :
       {"{onInvalid: Warn}", "{rules: {kubeflow/name: warning}}", "{rules: {kubeflow/name: off}}",
        "{status: {trainJobConditions: true}}", "{onUnrunnable: Audit}", "{cluster: {fixedNodes: false}}",
        "{onStuck: {action: Report}}", "{exceptions: [{rules: [kubeflow/name], reason: r, until: 2099-01-01}]}"}) {
    EXPECT_THAT([&] { GateOfSeveral({std::string("team ") + loosening}); },
                testing::ThrowsMessage<Failure>(HasSubstr("can only tighten")));
  }
}

TEST(NamespacePolicy, IsBoundedInSize) {
  std::string patterns;
  for (int i = 0; i < 40; ++i) patterns += "job.kind.matches('a') || ";
  for (const std::string& spec :
       {"{custom: [{name: r, message: m, fix: f, expression: \"" + patterns + "true\"}]}",
        std::string(
            "{custom: [{name: r, message: m, fix: f, schema: {$ref: '#/definitions/a', definitions: {a: {}}}}]}"),
        std::string("{custom: [{name: r, message: m, fix: f, schema: {pattern: '\\pL{20}'}}]}"),
        "{allowedQueues: [" + std::string(70'000, 'a') + "]}"}) {
    EXPECT_NO_THROW(GateOfSeveral({spec}));
    EXPECT_THAT([&] { GateOfSeveral({"team " + spec}); },
                testing::ThrowsMessage<Failure>(HasSubstr("NamespacePolicy")));
  }
}

TEST(NamespacePolicy, CannotMakeAReviewCostMoreThanItsBudget) {
  Json job = JaxOf(1);
  job["spec"]["runPolicy"]["schedulingPolicy"]["queue"] = std::string(20'000, 'a');
  job["spec"]["jaxReplicaSpecs"]["Worker"]["template"]["spec"]["containers"][0]["args"] = Strings(20'000, "a");
  const std::string wide = "{properties: {args: {items: {allOf: [" + Join(Strings(600, "false"), ",") + "]}}}}";
  for (const std::string& spec :
       {"{allowedQueues: ['*" + std::string(10'000, 'a') + "b']}",
        "{custom: [{name: r, target: container, message: m, fix: f, schema: " + wide + "}]}"}) {
    const Verdict verdict = GateOfSeveral({"team " + spec}).Create(job);
    ASSERT_THAT(Summary(verdict), ElementsAre("error gate/too-large spec"));
    EXPECT_THAT(verdict.findings[0].fix, HasSubstr("NamespacePolicies"));
  }
}

TEST(NamespacePolicy, CannotPassOnAnExceptionOfTheClusters) {
  const std::string limit =
      "{limits: {replicas: 1}, exceptions: [{rules: [policy/replicas], reason: r, until: 2099-01-01, ";
  Gate gate =
      GateOfSeveral({limit + "users: [alice]}]}", "team " + limit + R"(users: [bob], groups: ['"p0/alice/']}]})"});
  gate.user = {"bob"};
  gate.context.Add("trainjobs.trainer.kubeflow.org",
                   gate.Stored(Example("trainjob", "metadata: {name: fit, uid: u1}")));
  gate.user = {
      std::string(BuiltInCatalog().Find("trainer.kubeflow.org/v1alpha1", "TrainJob")->info().controller.users[0])};
  const Verdict verdict = gate.Create(Example("jobset", R"(metadata: {ownerReferences: [
      {apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, name: fit, uid: u1}]})"));
  ASSERT_EQ(verdict.decision, Decision::kDeny);
  EXPECT_EQ(verdict.findings[0].policy, "p0");
}

Json DefaultedRunPolicy(const Strings& specs) { return GateOfSeveral(specs).Stored(JaxOf(1))["spec"]["runPolicy"]; }

TEST(PolicyDefaults, GoByPriorityAndThenByOrder) {
  const std::string base = "{defaults: {activeDeadlineSeconds: 86400}}";
  EXPECT_EQ(DefaultedRunPolicy({base, "{defaults: {activeDeadlineSeconds: 60}}"})["activeDeadlineSeconds"], 86400);
  EXPECT_EQ(DefaultedRunPolicy({base, "{priority: 1, defaults: {activeDeadlineSeconds: 60}}"})["activeDeadlineSeconds"],
            60);
}

TEST(PolicyDefaults, ATeamsComeFirstWhereTheyMeetTheClustersRequirements) {
  const std::string cluster =
      "{priority: 99, limits: {runTime: 1d}, allowedQueues: [a, b], defaults: {queue: a, activeDeadlineSeconds: "
      "86400}}";
  Json policy = DefaultedRunPolicy({cluster, "team {defaults: {queue: b, activeDeadlineSeconds: 90000}}"});
  EXPECT_EQ(policy["schedulingPolicy"]["queue"], "b");
  EXPECT_EQ(policy["activeDeadlineSeconds"], 86400);
  policy = DefaultedRunPolicy({cluster, "team {defaults: {queue: c, activeDeadlineSeconds: 60}}"});
  EXPECT_EQ(policy["schedulingPolicy"]["queue"], "a");
  EXPECT_EQ(policy["activeDeadlineSeconds"], 60);
}

TEST(PolicyDefaults, MayUseTheNamespace) {
  Gate gate(
      "defaults: {labels: {a: 'in-${namespace.name}', b: '${namespace.labels.example.com/team}', c: "
      "'${namespace.labels.absent}'}}");
  gate.context.Add("namespaces", Yaml("metadata: {name: default, labels: {example.com/team: speech}}"));
  EXPECT_EQ(gate.Stored(With(JaxOf(1), "/metadata/labels", "{}"))["metadata"]["labels"],
            Yaml("{a: in-default, b: speech}"));
  EXPECT_THAT([] { PolicyOf("defaults: {queue: '${namespace.nmae}'}"); },
              testing::ThrowsMessage<Failure>(HasSubstr("unknown placeholder")));
  EXPECT_NO_THROW(PolicyOf("defaults: {env: {A: '${HOME}'}}"));
}

TEST(PolicyDefaults, CanBeTakenOutAgain) {
  const Json plain = Gate().Stored(JaxOf(1));
  const Json stored =
      Gate("defaults: {queue: a, activeDeadlineSeconds: 60, env: {A: b}, sharedMemory: true}").Stored(plain);
  const Tree tree(stored);
  const EmptyContext nothing;
  EXPECT_NE(stored["spec"], plain["spec"]);
  EXPECT_EQ(WithoutPolicyDefaults(Workload(tree.root(), "default", nothing))->ToJson()["spec"], plain["spec"]);
}

TEST(PolicyDefaults, ThatAnotherPolicyWouldRefuseAreFound) {
  const auto conflicts = [](const Strings& specs) {
    const Gate gate = GateOfSeveral(specs);
    return FindRefusedDefaults(gate.policies.policies[0], gate.policies);
  };
  const std::string base = "{match: {namespaces: [team-*]}, defaults: {activeDeadlineSeconds: 86400, queue: a}}";
  EXPECT_THAT(conflicts({base, "{limits: {runTime: 12h}, defaults: {activeDeadlineSeconds: 60}}"}),
              ElementsAre(HasSubstr("p1 would refuse its default deadline")));
  EXPECT_THAT(conflicts({base, "{allowedQueues: [b]}"}), ElementsAre(HasSubstr("default queue")));
  EXPECT_THAT(conflicts({base, "{priority: 1, limits: {runTime: 12h}, defaults: {activeDeadlineSeconds: 60}}"}),
              IsEmpty());
  EXPECT_THAT(conflicts({base, "{match: {namespaces: [lab-*]}, limits: {runTime: 12h}}"}), IsEmpty());
}

TEST(PolicyException, CanNameAJobAndRaiseALimit) {
  Gate gate(
      "{limits: {replicas: 2}, exceptions: [{namespaces: [default], jobs: [big-*], limits: {replicas: 4}, reason: why, "
      "until: 2026-06-30}]}");
  const auto said = [&](const Json& job) {
    const Verdict verdict = gate.Create(job);
    return fmt::format("{} {}", DecisionName(verdict.decision),
                       verdict.findings.empty() ? "" : Describe(verdict.findings.back()));
  };
  EXPECT_EQ(said(JaxOf(4, "big-run")), "allow ");
  EXPECT_THAT(said(JaxOf(5, "big-run")), HasSubstr("above the 4 of"));
  EXPECT_THAT(said(JaxOf(4, "other")), HasSubstr("above the 2 of"));
  gate.context.now = ParseTime("2026-06-20T00:00:00Z").value();
  EXPECT_THAT(said(JaxOf(4, "big-run")),
              testing::AllOf(testing::StartsWith("allow"), HasSubstr("expires at 2026-07-01")));
  EXPECT_EQ(said(JaxOf(2, "big-run")), "allow ");
  gate.context.now = ParseTime("2026-07-01T00:00:00Z").value();
  EXPECT_THAT(said(JaxOf(4, "big-run")),
              HasSubstr("above the 2 of policy test (the exception \"why\" expired at 2026-07-01"));
  EXPECT_THAT(said(JaxOf(4, "other")), testing::Not(HasSubstr("expired")));
  for (const char* broken : {"jobs: [a], limits: {replicas: 4}", "users: [a], limits: {replicas: 1}",
                             "users: [a], limits: {runTime: 1h}", "users: [a]"}) {
    EXPECT_THROW(PolicyOf(fmt::format("{{limits: {{replicas: 2}}, exceptions: [{{{}, reason: r, until: 2099-01-01}}]}}",
                                      broken)),
                 Failure)
        << broken;
  }
}

TEST(PolicyWording, ReportsTheTighterCapWithTheTeamsMessage) {
  const Verdict both =
      GateOfSeveral({"{limits: {replicas: 3}}", "{limits: {replicas: 2}, messages: {policy/*: see the wiki}}"})
          .Create(JaxOf(4));
  ASSERT_EQ(both.findings.size(), 1);
  EXPECT_THAT(Describe(both.findings[0]), HasSubstr("above the 2 of policy p1; run 2 pods or fewer; see the wiki"));
  const Verdict softer =
      GateOfSeveral({"{limits: {replicas: 3}}", "team {limits: {replicas: 2}, action: Warn}"}).Create(JaxOf(4));
  EXPECT_EQ(softer.decision, Decision::kDeny);
  EXPECT_EQ(softer.findings.size(), 2);
}

TEST(Days, AreALengthOfTime) {
  EXPECT_EQ(ParseDurationWithDays("3d"), std::chrono::hours(72));
  EXPECT_EQ(ParseDurationWithDays("1.5d30m"), std::chrono::minutes(36 * 60 + 30));
  for (const char* text : {"d", "3days", "1d-1h", "999999d"})
    EXPECT_EQ(ParseDurationWithDays(text), std::nullopt) << text;
}

std::shared_ptr<const StoredObject> StoredPolicy(const std::string& name, std::string_view spec,
                                                 const Json& status = {}, const std::string& uid = "u") {
  const Json object = {{"metadata", {{"uid", uid}, {"generation", 1}}}, {"spec", Yaml(spec)}, {"status", status}};
  return std::make_shared<const StoredObject>(
      StoredObject{.namespace_name = "team", .name = name, .text = DumpJson(object)});
}

TEST(PolicyObjects, KeepTheLastGoodVersionEvenAcrossARestart) {
  const PolicyVocabulary& vocabulary = BuiltInCatalog().vocabulary();
  PolicyObjects objects;
  objects.Update({StoredPolicy("a", "limits: {replicas: 2}")}, vocabulary);
  const Json status = objects.StatusWrites(Time()).at(0).patch["status"];
  objects.Update({StoredPolicy("a", "limits: {replicas: 2}", status)}, vocabulary);
  EXPECT_THAT(objects.StatusWrites(Time() + std::chrono::hours(1)), IsEmpty());

  PolicyObjects restarted;
  for (PolicyObjects* each : {&objects, &restarted}) {
    each->Update({StoredPolicy("a", "limits: {replica: 9}", status), StoredPolicy("b", "limits: {replicas: 3}")},
                 vocabulary);
    ASSERT_EQ(each->InForce().size(), 2);
    EXPECT_EQ(each->InForce()[0]->limits.replicas, 2);
    EXPECT_THAT(DumpJson(each->StatusWrites(Time()).at(0).patch),
                HasSubstr("its last good version is in force: spec.limits.replica"));
  }
  objects.Update({StoredPolicy("a", "limits: {replica: 9}", {}, "another")}, vocabulary);
  EXPECT_THAT(objects.InForce(), IsEmpty());
}

TEST(PolicyObjects, AreBoundedInEachNamespace) {
  std::vector<std::shared_ptr<const StoredObject>> stored;
  for (char name = 'a'; name <= 'z'; ++name) stored.push_back(StoredPolicy({name}, "{}"));
  PolicyObjects objects;
  objects.Update(stored, BuiltInCatalog().vocabulary());
  EXPECT_EQ(objects.InForce().size(), 16);
  EXPECT_EQ(objects.StatusWrites(Time()).back().patch["status"]["conditions"][0]["reason"], "TooManyPolicies");
}

}  // namespace
}  // namespace jobgate::test
