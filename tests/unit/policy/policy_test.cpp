#include <gmock/gmock.h>

#include "base/failure.h"
#include "engine/catalog.h"
#include "policy/load.h"
#include "support/judge.h"

namespace jobgate::test {
namespace {

// A valid job with `replicas` of this pod, which is merged over one with a container named jax.
Json JaxJobOf(int64_t replicas, std::string_view container = "{}", std::string_view pod = "{}") {
  Json spec = Yaml("containers: [{name: jax, image: 'registry.example.com/a:1'}]");
  spec["containers"][0].merge_patch(Yaml(container));
  spec.merge_patch(Yaml(pod));
  Json job = Yaml("{apiVersion: kubeflow.org/v1, kind: JAXJob, metadata: {name: job}}");
  job["spec"]["jaxReplicaSpecs"]["Worker"] = {{"replicas", replicas}, {"template", {{"spec", spec}}}};
  return job;
}

Strings RulesOf(const Verdict& verdict) {
  Strings rules;
  for (const Finding& finding : verdict.findings) rules.push_back(finding.rule);
  return rules;
}

Gate GateOf(const Strings& specs) {
  Gate gate;
  for (const std::string& spec : specs) {
    gate.policies.Add(std::make_shared<const Policy>(PolicyOf(spec).policies[0]));
    gate.policies.policies.back().name += std::to_string(gate.policies.policies.size());
  }
  return gate;
}

TEST(Limits, CountAsTheSchedulerDoes) {
  const struct {
    const char* container;
    const char* pod;
    const char* per_pod;
  } cases[] = {
      {"resources: {limits: {cpu: 2}}", "{}", "2"},
      {"resources: {requests: {cpu: 500m}, limits: {cpu: 2}}", "{}", "500m"},
      {"resources: {limits: {cpu: 2}}", "initContainers: [{name: a, image: 'a:1', resources: {limits: {cpu: 3}}}]",
       "3"},
      {"resources: {limits: {cpu: 2}}",
       "initContainers: [{name: a, image: 'a:1', restartPolicy: Always, resources: {limits: {cpu: 3}}}]", "5"},
      {"resources: {limits: {cpu: 2}}",
       "initContainers: [{name: a, image: 'a:1', restartPolicy: Always, resources: {limits: {cpu: 1}}},"
       " {name: b, image: 'a:1', resources: {limits: {cpu: 6}}}]",
       "7"},
      {"resources: {requests: {cpu: 2}}", "resources: {requests: {cpu: 8}}", "8"},
      {"resources: {requests: {cpu: 2}}", "resources: {limits: {cpu: 8}}", "2"},
      {"{}", "resources: {limits: {cpu: 8}}", "8"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.pod);
    const Verdict verdict = Gate("limits: {resources: {cpu: 0}}").Create(JaxJobOf(3, c.container, c.pod));
    ASSERT_EQ(RulesOf(verdict), Strings{"policy/resources"});
    EXPECT_THAT(verdict.findings[0].message, testing::StartsWith(fmt::format("Worker 3 \u00d7 {} = ", c.per_pod)));
  }
}

TEST(Limits, ShowTheSumAndTakeAnElasticJobAtItsMaximum) {
  const Gate gate("limits: {resources: {nvidia.com/gpu: 64}}");
  Json job = Yaml(ProjectFile("examples/policies/limits/tests/too-many-gpus.yaml"));
  EXPECT_EQ(gate.Create(job).findings.at(0).message,
            "Master 1 \u00d7 8 + Worker 9 \u00d7 8 = 80 GPUs, above the 64 of policy test");
  job["spec"]["pytorchReplicaSpecs"]["Worker"]["replicas"] = 1;
  EXPECT_EQ(gate.Create(With(job, "/spec/elasticPolicy", "{maxReplicas: 7}")).decision, Decision::kAllow);
  EXPECT_EQ(Summary(gate.Create(With(job, "/spec/elasticPolicy", "{minReplicas: 1, maxReplicas: 8}"))),
            Strings{"error policy/resources spec.elasticPolicy.maxReplicas"});
}

TEST(Requirements, HoldExactlyWhereStated) {
  const struct {
    const char* policy;
    Json job;
    const char* rule;
  } cases[] = {
      {"limits: {replicas: 2}", JaxJobOf(2), ""},
      {"limits: {replicas: 2}", JaxJobOf(3), "policy/replicas"},
      {"limits: {resources: {memory: 4Ti}}", JaxJobOf(INT32_MAX, "resources: {limits: {memory: 7Ei}}"),
       "policy/resources"},
      {"limits: {resources: {nvidia.com/gpu: 0}}", JaxJobOf(2, "resources: {limits: {nvidia.com/mig-1g.5gb: 1}}"),
       "policy/uncounted-gpus"},
      {"limits: {resources: {'nvidia.com/mig-*': 3}}",
       JaxJobOf(2, "resources: {limits: {nvidia.com/mig-1g.5gb: 1, nvidia.com/mig-2g.10gb: 1}}"), "policy/resources"},
      {"limits: {resources: {resourceClaims: 1}}",
       JaxJobOf(2, "{}", "resourceClaims: [{name: a, resourceClaimName: b}]"), "policy/resources"},
      {"limits: {podResources: {cpu: 4}}", JaxJobOf(9, "resources: {limits: {cpu: 4}}"), ""},
      {"limits: {podResources: {cpu: 4}}", JaxJobOf(1, "resources: {limits: {cpu: 4001m}}"), "policy/pod-resources"},
      {"limits: {runTime: 1h}", With(JaxJobOf(1), "/spec/runPolicy/activeDeadlineSeconds", "3600"), ""},
      {"limits: {runTime: 1h}", With(JaxJobOf(1), "/spec/runPolicy/activeDeadlineSeconds", "3601"), "policy/run-time"},
      {"requiredLabels: [team]", With(JaxJobOf(1), "/metadata/labels/team", "''"), "policy/label"},
      {"allowedRegistries: [registry.example.com]", JaxJobOf(1), ""},
      {"allowedRegistries: [registry.example.com]", JaxJobOf(1, "image: registry.example.com.evil.io/x"),
       "policy/registry"},
      {"allowedRegistries: [registry.example.com]", JaxJobOf(1, "{}", "initContainers: [{name: a, image: ubuntu}]"),
       "policy/registry"},
      {"{allowedRegistries: [registry.example.com], rules: {pod/feature-gate: off}}",
       JaxJobOf(1, "{}", "volumes: [{name: a, image: {reference: ubuntu}}]"), "policy/registry"},
      {"allowedRegistries: ['*.example.com']", JaxJobOf(1, "image: evil.io/a.example.com/x"), "policy/registry"},
      {"allowedRegistries: [r.io/ml]", JaxJobOf(1, "image: r.io/ml/x"), ""},
      {"allowedRegistries: [r.io/ml]", JaxJobOf(1, "image: r.io/ml-evil/x"), "policy/registry"},
      {"allowedRegistries: [docker.io/library]", JaxJobOf(1, "image: ubuntu"), ""},
      {"forbidMutableTags: true", JaxJobOf(1, "image: 'r.io:5000/x'"), "policy/mutable-tag"},
      {"forbidMutableTags: ['*']", JaxJobOf(1, "image: 'x:latest@sha256:" + std::string(64, 'a') + "'"), ""},
      {"allowedQueues: [a]", With(JaxJobOf(1), "/metadata/labels", "{kueue.x-k8s.io/queue-name: a}"), ""},
      {"allowedQueues: [a]", With(JaxJobOf(1), "/metadata/labels", "{kueue.x-k8s.io/queue-name: b}"), "policy/queue"},
      {"{allowedQueues: [a], defaults: {queue: a}}", JaxJobOf(1), ""},
      {"{allowedQueues: [a], defaults: {queue: a}}",
       With(JaxJobOf(1), "/spec/jaxReplicaSpecs/Worker/template/metadata/annotations",
            "{scheduling.volcano.sh/queue-name: b}"),
       "policy/queue"},
      {"{allowedQueues: [a], defaults: {queue: a}}",
       Example("trainjob",
               "{metadata: {labels: {kueue.x-k8s.io/queue-name: a}}, spec: {annotations: "
               "{scheduling.volcano.sh/queue-name: b}}}"),
       "policy/queue"},
      {"allowedRegistries: [registry.example.com]",
       With(Example("volcano-job"), "/spec/plugins/pytorch", "[--wait-master-image=evil.io/x]"), "policy/registry"},
      {"{rules: {schema/type: false}, limits: {runTime: 1h}}",
       With(JaxJobOf(1), "/spec/runPolicy/activeDeadlineSeconds", "'10'"), "policy/run-time"},
      {"allowedPriorityClasses: [low]", JaxJobOf(1, "{}", "priorityClassName: high"), "policy/priority-class"},
      {"{match: {namespaces: [research-*]}, requiredLabels: [a]}", JaxJobOf(1), ""},
      {"{match: {namespaces: [def*], kinds: [JAXJob.kubeflow.org]}, requiredLabels: [a]}", JaxJobOf(1), "policy/label"},
      {"{match: {kinds: [TFJob]}, requiredLabels: [a]}", JaxJobOf(1), ""},
      {"allowedRegistries: [registry.example.com]", With(Example("tfjob-2017"), "/spec/tensorboard", "{logDir: /l}"),
       "policy/registry"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.policy + (" on " + DumpJson(c.job)));
    Strings rules = RulesOf(Gate(c.policy).Create(c.job));
    rules.erase(std::unique(rules.begin(), rules.end()), rules.end());
    EXPECT_EQ(rules, *c.rule == '\0' ? Strings{} : Strings{c.rule});
  }
}

TEST(Requirements, SeeAKeyInAnyCaseWhereTheOperatorDoes) {
  const Json job =
      With(With(Example("tfjob-2017"), "/spec/replicaSpecs/1/replicas", "null"), "/spec/replicaSpecs/1/Replicas", "9");
  const Verdict verdict = Gate("limits: {replicas: 4}").Create(job);
  EXPECT_EQ(Summary(verdict), (Strings{"warning tfjob/key-case spec.replicaSpecs[1].Replicas",
                                       "error policy/replicas spec.replicaSpecs[1].Replicas"}));
  EXPECT_TRUE(verdict.patch.empty());
}

TEST(Actions, OnlyStatedValuesCompete) {
  const struct {
    Strings policies;
    Decision decision;
  } cases[] = {
      {{"{}"}, Decision::kDeny},
      {{"onInvalid: Warn", "limits: {replicas: 9}"}, Decision::kAllow},
      {{"onInvalid: Audit", "onInvalid: MarkFailed"}, Decision::kMarkFailed},
      {{"onInvalid: Deny", "onInvalid: MarkFailed"}, Decision::kDeny},
      {{"{onInvalid: Warn, requiredLabels: [a]}"}, Decision::kDeny},
      {{"{onInvalid: Warn, action: Audit, requiredLabels: [a]}"}, Decision::kAllow},
      {{"onInvalid: Warn", "{action: MarkFailed, requiredLabels: [a]}"}, Decision::kMarkFailed},
      {{"rules: {kubeflow/replicas: off}"}, Decision::kAllow},
      {{"rules: {kubeflow/replicas: warning}"}, Decision::kAllow},
      {{"rules: {kubeflow/replicas: off}", "rules: {kubeflow/replicas: error}"}, Decision::kDeny},
  };
  for (const auto& c : cases) {
    EXPECT_EQ(GateOf(c.policies).Create(JaxJobOf(0)).decision, c.decision) << testing::PrintToString(c.policies);
  }
}

TEST(Actions, AFloodOfWarnedErrorsHidesNoRequirement) {
  Json job = JaxJobOf(3);
  for (int i = 0; i < 500; ++i) job["metadata"]["labels"][fmt::format("bad key {}", i)] = "x";
  const Verdict verdict = Gate("{onInvalid: Warn, limits: {replicas: 2}}").Create(job);
  EXPECT_EQ(verdict.decision, Decision::kDeny);
  EXPECT_EQ(verdict.omitted, 500 - kMaxFindings);
  job["spec"]["jaxReplicaSpecs"]["Worker"]["replicas"] = 0;
  EXPECT_EQ(Gate("rules: {object/metadata: warning}").Create(job).decision, Decision::kDeny);
}

TEST(Exceptions, HoldForTheirPeopleUntilTheEndOfTheirDay) {
  Gate gate(R"({limits: {replicas: 1}, exceptions: [{namespaces: [lab], users: [alice], groups: [ops],
                rules: [policy/replicas], reason: a deadline, until: 2026-06-01}]})");
  const auto allows = [&](const char* namespace_name, User user, const char* time) {
    gate.namespace_name = namespace_name;
    gate.user = std::move(user);
    gate.context.now = ParseTime(time).value();
    return gate.Create(JaxJobOf(2)).decision == Decision::kAllow;
  };
  EXPECT_TRUE(allows("lab", {"alice"}, "2026-06-01T23:59:59Z"));
  EXPECT_TRUE(allows("lab", {"bob", {"ops"}}, "2026-06-01T00:00:00Z"));
  EXPECT_FALSE(allows("lab", {"alice"}, "2026-06-02T00:00:00Z"));
  EXPECT_FALSE(allows("lab", {"bob"}, "2026-06-01T00:00:00Z"));
  EXPECT_FALSE(allows("other", {"alice"}, "2026-06-01T00:00:00Z"));
}

TEST(CustomRules, PointAtTheFieldAndTakeAnyLengthOfInput) {
  const Gate gate(R"(custom: [{name: args, target: container, message: bad flag, fix: drop it,
                               schema: {properties: {args: {items: {pattern: '^(a|b)*$'}}}}}])");
  const std::string long_argument(300000, 'a');
  EXPECT_EQ(Summary(gate.Create(JaxJobOf(1, "args: [" + long_argument + "]"))), Strings{});
  EXPECT_EQ(Summary(gate.Create(JaxJobOf(1, "args: [a, c]"))),
            Strings{"error custom/args spec.jaxReplicaSpecs.Worker.template.spec.containers[0].args[1]"});
}

TEST(PolicyLoading, NamesEachFaultWithItsLine) {
  const std::string custom = "custom: [{name: a, message: m, fix: f, schema: ";
  const std::pair<std::string, const char*> cases[] = {
      {"requiredLabel: [a]", "did you mean \"requiredLabels\"?"},
      {"allowedRegistries:", "has no value"},
      {"allowedRegistries: []", "is empty"},
      {"allowedRegistries: ['https://r.io']", "not a registry"},
      {"allowedRegistries: [acme]", "not a registry"},
      {"action: deny", "did you mean \"Deny\"?"},
      {"limits: {resources: {gpu: 4}}", "write nvidia.com/gpu"},
      {"limits: {resources: {nvidia.com/gpus: 4}}", "did you mean \"nvidia.com/gpu\"?"},
      {"limits: {resources: {memory: 4TB}}", "did you mean \"4T\"?"},
      {"limits: {runTime: 3w}", "72h"},
      {"match: {kinds: [PytorchJob]}", "did you mean \"PyTorchJob\"?"},
      {"match: {namespaces: ['research-[a']}", "can match no namespace"},
      {"rules: {kubeflow/nmae: off}", "did you mean \"kubeflow/name\"?"},
      {"exceptions: [{rules: [kubeflow/name], reason: r, until: 2026-01-01}]", "whom it is for"},
      {"exceptions: [{users: [a], rules: [kubeflow/name], reason: r, until: soon}]", "not a date"},
      {"exceptions: [{users: [a], rules: [policy/label], reason: r, until: 2026-01-01}]",
       "no \"policy/label\" requirement"},
      {custom + "{pattern: '(a'}}]", "not valid RE2"},
      {custom + "{requird: [a]}}]", "did you mean \"required\"?"},
      {custom + "{$ref: '#'}}]", "recursive"},
      {custom + "{patternProperties: {a: {}}}}]", "not supported"},
      {"defaults: {labels: {a: 'b c'}}", "the label value"},
      {"defaults: {gpuPods: {tolerations: [{key: a, operator: exists}]}}", "Exists"},
      {"{allowedQueues: [a], defaults: {queue: b}}", "not among allowedQueues"},
  };
  for (const auto& [line, fault] : cases) {
    SCOPED_TRACE(line);
    const std::string text =
        "apiVersion: jobgate.dev/v1alpha1\nkind: Policy\nmetadata: {name: p}\nspec:\n  " + line + "\n";
    EXPECT_THAT(
        [&] {
          ParsePolicies({{"p.yaml", text}}, BuiltInCatalog().vocabulary());
        },
        testing::ThrowsMessage<Failure>(testing::AllOf(testing::StartsWith("p.yaml:5:"), testing::HasSubstr(fault),
                                                       testing::Not(testing::HasSubstr("\n")))));
  }
  EXPECT_THROW(ParsePolicies({{"p.yaml", ""}}, BuiltInCatalog().vocabulary()), Failure);
}

}  // namespace
}  // namespace jobgate::test
