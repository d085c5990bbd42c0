#include <gmock/gmock.h>

#include "base/failure.h"
#include "base/text.h"
#include "kinds/skypilot/skypilot.h"
#include "lint/linter.h"
#include "support/judge.h"

namespace jobgate::skypilot {
namespace {

using test::Strings;
using testing::HasSubstr;

std::vector<Result> LintText(const std::string& text, std::string_view policy = "{}", std::string_view gpus = "") {
  const PolicySet policies = test::PolicyOf(policy);
  LintOptions options = {.settings = {.policies = &policies}};
  if (!gpus.empty()) options.candidates = ParseCandidates(gpus);
  return LintFile({.path = "task.yaml", .bytes = text}, options, EmptyContext());
}

Strings FindingsOf(const std::vector<Result>& results) {
  Verdict all;
  for (const Result& result : results) {
    EXPECT_TRUE(result.decision.has_value()) << "skipped";
    for (const LocatedFinding& located : result.findings) all.findings.push_back(located.finding);
  }
  return test::Summary(all);
}

Strings VerdictsOf(const std::vector<Result>& results) {
  Strings verdicts;
  for (const Result& result : results) verdicts.push_back(fmt::format("{}: {}", result.title(), result.verdict()));
  return verdicts;
}

std::string WithRun(const std::string& text) {
  return text.starts_with('{') ? text.substr(0, text.size() - 1) + ", run: ./train}" : text + "\nrun: ./train\n";
}

TEST(SkyLint, OneMistakeGivesOneFinding) {
  const Json table = test::Yaml(test::ProjectFile("tests/skypilot/tasks.yaml"));
  for (const Json& text : table["fine"]) EXPECT_EQ(FindingsOf(LintText(WithRun(text))), Strings{}) << text;
  for (const auto& [text, finding] : table["found"].items()) {
    EXPECT_EQ(FindingsOf(LintText(WithRun(text))), Strings{finding.get<std::string>()}) << text;
  }
}

TEST(SkyLint, EachRuleFindsItsExample) {
  for (const Rule* rule : SkyTaskKind().rules()) {
    if (rule->example.starts_with("kind:") || rule->example.starts_with("apiVersion:")) continue;  // For every kind.
    const std::string text = WithRun(std::string(rule->example));
    EXPECT_THAT(FindingsOf(LintText(text)), testing::Contains(HasSubstr(std::string(rule->id)))) << text;
  }
}

TEST(SkyLint, SaysWhereAndHowToFix) {
  const std::tuple<const char*, int, const char*> cases[] = {
      {"run: a\nresources:\n  accelerators: A100:8,T4", 3, "write a list: [A100:8, T4]"},
      {"name: p\n---\nrun: a\nresources: {cpus: 1500m}", 4, "write 1.5"},
      {"resources:\n  memory: 64GiB+\nrun: a", 2, "write 64GB+"},
      {"resources:\n  infra: azrue/eastus", 2, "did you mean \"azure\"?"},
      {"run: a\nname: My first task!", 2, "use a name such as \"My-first-task\""},
  };
  for (const auto& [text, line, fix] : cases) {
    const Result result = LintText(text).back();
    ASSERT_EQ(result.findings.size(), 1U) << text;
    EXPECT_EQ(result.findings[0].position.line, line) << text;
    EXPECT_EQ(result.findings[0].finding.fix, fix);
  }
}

TEST(SkyLint, TellsTasksFromTheDocumentsAroundThem) {
  EXPECT_EQ(
      VerdictsOf(LintText("name: p\n---\nname: a\n---\nkind: ConfigMap\n---\nname: b\nrun: b\n---\nrun: [")),
      (Strings{"SkyPipeline p: allow", "SkyTask a: allow", "ConfigMap: skipped", "SkyTask b: allow", "SkyTask: deny"}));
  EXPECT_EQ(VerdictsOf(LintText("\n {\"run\": \"a\"}")), Strings{"SkyTask: allow"});
  EXPECT_EQ(VerdictsOf(LintText("resources:\n  image_id: {null: 'docker:a'}\nrun: a")), Strings{"SkyTask: allow"});
  EXPECT_EQ(VerdictsOf(LintText("resources:\n  cpus: 1\n x: 2\nrun: a")), Strings{"SkyTask: deny"});
  EXPECT_EQ(VerdictsOf(LintText("resources:\n{% if a %}\n  cpus: 1\nrun: a")), Strings{"document: skipped"});
}

TEST(SkyLint, PolicyAsksNothingOfAHeader) {
  EXPECT_EQ(VerdictsOf(LintText("name: p\n---\nrun: a", "requiredLabels: [team]")),
            (Strings{"SkyPipeline p: allow", "SkyTask: deny"}));
}

TEST(SkyLint, ShowsNoSecretInAnExcerpt) {
  const Result result = LintText("run: a\nenvs: {API-TOKEN: tr0ub4dor}").back();
  ASSERT_EQ(result.findings.size(), 1U);
  EXPECT_EQ(result.findings[0].excerpt, "");
  EXPECT_EQ(LintText("run: a\nsecrets: {A: b, A: tr0ub4dor}").back().findings.at(0).excerpt, "");
}

TEST(SkyCandidates, EachReplacesTheTasksOwnAccelerators) {
  const char* const task = "num_nodes: 2\nresources: {any_of: [{gpus: 'H100:8'}, {cpus: 4}]}\nrun: a";
  const char* const policy = "{limits: {resources: {nvidia.com/gpu: 8}}, allowedAccelerators: [A100, T4]}";
  EXPECT_EQ(VerdictsOf(LintText(task, policy, "A100:8, t4,A100:4,V100,t4")),
            (Strings{"SkyTask with A100:8: deny", "SkyTask with t4: allow", "SkyTask with A100:4: allow",
                     "SkyTask with V100: deny"}));
}

TEST(SkyCandidates, AMalformedItemIsNamed) {
  const std::pair<const char*, const char*> cases[] = {{"A100:8,T4:x", R"(item 2, "T4:x")"},
                                                       {"A100,,T4", R"(item 2, "")"},
                                                       {":8", R"(item 1, ":8")"},
                                                       {"L4:0", R"(item 1, "L4:0")"},
                                                       {"A100 T4", R"(item 1, "A100 T4")"},
                                                       {"A100,8", R"(item 2, "8")"},
                                                       {"", R"(item 1, "")"}};
  for (const auto& [list, named] : cases) {
    EXPECT_THAT([text = list] { ParseCandidates(text); }, testing::ThrowsMessage<Failure>(HasSubstr(named))) << list;
  }
}

TEST(SkyPolicy, HoldsForEveryAlternative) {
  constexpr const char* kGpus = "limits: {resources: {nvidia.com/gpu: 8}}";
  constexpr const char* kRegistry = "allowedRegistries: [r.example.com]";
  const struct {
    const char* policy;
    const char* task;
    const char* finding;
  } cases[] = {
      {kGpus, "{num_nodes: 2, resources: {accelerators: [A100:4, L4:4]}}", ""},
      {kGpus, "{num_nodes: 2, resources: {accelerators: {T4, L4:8}}}", "resources num_nodes"},
      {kGpus, "resources: {ordered: [{gpus: T4}, {gpus: 'L4:9'}]}", "resources resources.ordered[1].gpus"},
      {kGpus, "resources: {accelerators: 'L4:16', any_of: [{gpus: T4}]}", ""},
      {kGpus, "resources: {accelerators: 'NVIDIA:80GB+:9'}", "resources resources.accelerators"},
      {"limits: {gpus: 16}", "resources: {accelerators: [MI300X:16, tpu-v6e-16, Trainium:16]}", ""},
      {"limits: {gpus: 8}", "resources: {accelerators: [L4:8, tpu-v6e-16]}", "gpus resources.accelerators[1]"},
      {kGpus, "resources: {instance_type: '4CPU--16GB--H100:16'}", "resources resources.instance_type"},
      {kGpus, "{num_nodes: 9223372036854775807, resources: {accelerators: 'L4:1e300'}}", "resources num_nodes"},
      {kGpus, "{service: {replicas: 9}, resources: {accelerators: L4}}", "resources resources"},
      {kGpus, "{pool: {min_workers: 1, max_workers: 9}, resources: {accelerators: L4}}", "resources resources"},
      {"limits: {resources: {google.com/tpu: 8}}", "resources: {accelerators: tpu-v6e-16}",
       "resources resources.accelerators"},
      {"limits: {resources: {memory: 1Ti}}", "{num_nodes: 2, resources: {memory: 512+}}", ""},
      {"limits: {podResources: {cpu: 4}}", "resources: {any_of: [{cpus: 2}, {cpus: 8+}]}",
       "pod-resources resources.any_of[1].cpus"},
      {"limits: {replicas: 2}", "num_nodes: 3", "replicas num_nodes"},
      {"allowedAccelerators: [a100*]", "resources: {accelerators: [A100-80GB, H100]}",
       "accelerator resources.accelerators[1]"},
      {"requiredLabels: [team]", "resources: {any_of: [{labels: {team: a}}, {labels: {team: b}}]}", ""},
      {"requiredLabels: [team]", "resources: {any_of: [{labels: {team: a}}, {cpus: 1}]}",
       "label resources.labels.team"},
      {"{requiredLabels: [team], defaults: {labels: {team: a}}}", "resources: {any_of: [{cpus: 1}, {cpus: 2}]}", ""},
      {kRegistry, "resources: {infra: aws/eu-west-1, image_id: ami-1}", ""},
      {kRegistry, "resources: {infra: k8s, image_id: ubuntu}", "registry resources.image_id"},
      {kRegistry, "resources: {image_id: {docker: ubuntu}}", "registry resources.image_id"},
      {kRegistry, "resources: {any_of: [{image_id: 'docker:r.example.com/a'}, {image_id: 'docker:b'}]}",
       "registry resources.any_of[1].image_id"},
      {"allowedPriorityClasses: [low]", "resources: {ordered: [{priority_class: high}, {priority_class: low}]}",
       "priority-class resources.ordered[0].priority_class"},
      {"allowedQueues: [a]", "resources: {infra: aws}", ""},
      {"allowedQueues: [a]", "resources: {infra: k8s}", "queue config.kubernetes.quota.queue"},
      {"allowedQueues: [a]", "config: {kubernetes: {kueue: {local_queue_name: b}}}",
       "queue config.kubernetes.kueue.local_queue_name"},
      {"{allowedQueues: [a], defaults: {queue: a}}", "resources: {infra: k8s}", ""},
  };
  for (const auto& c : cases) {
    const Strings expected = *c.finding == '\0' ? Strings{} : Strings{std::string("error policy/") + c.finding};
    EXPECT_EQ(FindingsOf(LintText(WithRun(c.task), c.policy)), expected) << c.task;
  }
  EXPECT_EQ(FindingsOf(LintText(WithRun("resources: {accelerators: [MI300X:16, L4:8]}"), kGpus)),
            Strings{"warning policy/uncounted-gpus resources.accelerators[0]"});
}

TEST(SkyPolicy, PodConfigIsNoWayAround) {
  const char* const policy =
      "{limits: {resources: {nvidia.com/gpu: 8}}, allowedRegistries: [r.example.com], forbidPrivileged: true,"
      " forbidHostPaths: true, allowedPriorityClasses: [low]}";
  const std::pair<const char*, const char*> cases[] = {
      {"containers: [{resources: {limits: {nvidia.com/gpu: 8}}}]", ""},
      {"containers: [{resources: {limits: {nvidia.com/gpu: 9}}}]",
       "containers[0].resources.limits[\"nvidia.com/gpu\"]"},
      {"containers: [{name: side, resources: {limits: {nvidia.com/gpu: 1}}}]", "resources.accelerators"},
      {"containers: [{image: ubuntu}]", "pod_config.spec.containers[0].image"},
      {"initContainers: [{name: a, securityContext: {privileged: true}}]",
       "initContainers[0].securityContext.privileged"},
      {"volumes: [{name: a, hostPath: {path: /}}]", "pod_config.spec.volumes[0].hostPath"},
      {"priorityClassName: high", "pod_config.spec.priorityClassName"},
  };
  for (const auto& [spec, path] : cases) {
    const Strings found = FindingsOf(LintText(
        fmt::format("resources: {{accelerators: 'L4:8'}}\nconfig: {{kubernetes: {{pod_config: {{spec: {{{}}}}}}}}}",
                    spec),
        policy));
    if (*path == '\0') {
      EXPECT_EQ(found, Strings{}) << spec;
    } else {
      EXPECT_THAT(found, testing::ElementsAre(testing::EndsWith(path))) << spec;
    }
  }
}

}  // namespace
}  // namespace jobgate::skypilot
