#include <gmock/gmock.h>

#include "base/text.h"
#include "document/yaml/reader.h"
#include "kinds/skypilot/skypilot.h"
#include "support/judge.h"
#include "webhook/admission.h"

namespace jobgate::skypilot {
namespace {

using testing::HasSubstr;
using testing::Not;

Answer Ask(std::string_view policy, std::string_view task, const Json& fields = Json::object()) {
  Json request = {{"task", task}, {"skypilot_config", "a: 010 # kept\n"}, {"request_name", "launch"}, {"user", ""}};
  request.update(fields);
  const test::Gate gate(policy);
  return AnswerSkyPilot(DumpJson(DumpJson(request)), gate.settings(), gate.context);
}

Json ReplyOf(const Answer& answer) { return ParseJson(ParseJson(answer.body).get<std::string>()); }

TEST(SkyDoor, EchoesATaskThatItDoesNotChange) {
  const char* const task =
      "future: 1 # a note\nresources:\n  infra: newcloud\n  disk_tier: warp\n  image_id: {null: 'docker:a'}\n  future: "
      "2\n"
      "  autostop: {future: 3}\nfile_mounts:\n  /a: {name: a, store: newstore, future: 4}\n";
  const Answer answer = Ask("{}", task);
  ASSERT_EQ(answer.status, 200) << answer.body;
  EXPECT_EQ(ReplyOf(answer), (Json{{"task", task}, {"skypilot_config", "a: 010 # kept\n"}}));
}

TEST(SkyDoor, DefaultsOnlyWhatIsSafeToDefault) {
  const struct {
    const char* request;
    const char* task;
    const char* added;
  } cases[] = {
      {"launch", "resources: {infra: aws}", "resources: {autostop: {idle_minutes: 9, down: false}}"},
      {"launch", "resources: {infra: aws, use_spot: true}", "resources: {autostop: {idle_minutes: 9, down: true}}"},
      {"launch", "resources: {infra: kubernetes}", "resources: {autostop: {idle_minutes: 9, down: true}}"},
      {"validate", "run: a", "resources: {autostop: {idle_minutes: 9, down: true}}"},
      {"launch", "resources: {infra: verda}", "{}"},
      {"launch", "resources: {autostop: false}", "{}"},
      {"validate", "service: {pool: {workers: 1}}", "{}"},
      {"serve.launch_replica", "run: a", "{}"},
      {"jobs.launch", "run: a", "{}"},
  };
  for (const auto& c : cases) {
    Json expected = test::Yaml(c.task);
    expected.merge_patch(test::Yaml(c.added));
    const Answer answer =
        Ask("defaults: {autostopMinutes: 9, deleteIdleClusters: true}", c.task, {{"request_name", c.request}});
    EXPECT_EQ(test::Yaml(ReplyOf(answer)["task"].get<std::string>()), expected) << c.request << " " << c.task;
  }
}

TEST(SkyDoor, NoDefaultLosesDataUnlessThePolicySaysSo) {
  const char* const policy = "defaults: {autostopMinutes: 9}";
  for (const char* task :
       {"run: a", "resources: {infra: kubernetes}", "resources: {infra: aws, use_spot: true}",
        "resources: {infra: aws, local_disk: 'nvme:1000+'}", "resources: {infra: gcp, accelerators: tpu-v4-32}",
        "resources: {any_of: [{infra: aws}, {infra: lambda}]}"}) {
    EXPECT_EQ(ReplyOf(Ask(policy, task))["task"], task);
  }
  EXPECT_EQ(test::Yaml(ReplyOf(Ask(policy, "resources: {infra: aws}"))["task"].get<std::string>()),
            test::Yaml("resources: {infra: aws, autostop: {idle_minutes: 9, down: false}}"));
}

TEST(SkyDoor, SaysThatTheGpusOfAnInstanceTypeAreUnknown) {
  const char* const limit = "limits: {resources: {nvidia.com/gpu: 4}}";
  const char* const strict = "limits: {resources: {nvidia.com/gpu: 4}, refuseUnknownSize: true}";
  for (const char* task : {"resources: {infra: aws, instance_type: z9.48xlarge}",
                           "resources: {any_of: [{accelerators: L4}, {infra: aws, instance_type: z9.48xlarge}]}"}) {
    const Answer warned = Ask(limit, task);
    EXPECT_EQ(warned.status, 200);
    ASSERT_EQ(warned.findings.size(), 1);
    EXPECT_EQ(warned.findings[0].rule, "policy/unknown-size");
    EXPECT_THAT(Ask(strict, task).body, HasSubstr(R"(how many GPUs "z9.48xlarge" has is unknown)"));
    EXPECT_TRUE(Ask("limits: {replicas: 4}", task).findings.empty());
  }
  EXPECT_EQ(Ask(limit, "resources: {infra: aws, instance_type: p5.48xlarge}").status, 400);
  EXPECT_EQ(Ask(strict, "resources: {infra: aws, instance_type: g6.xlarge, accelerators: L4}").status, 200);
  EXPECT_EQ(Ask(strict, "resources: {infra: k8s, instance_type: '2CPU--8GB--L4:1'}").status, 200);
}

TEST(SkyTask, AVariableInAFileMayStandForWhatTheLaunchGives) {
  const auto judge = [](std::string_view value) {
    const Json task =
        test::Yaml(fmt::format("{{envs: {{W: '{}'}}, file_mounts: {{/w: {{source: $W, mode: COPY}}}}}}", value));
    const test::Gate gate;
    return test::Summary(Review({.kind = &SkyTaskKind(), .object = &test::Cells(task), .from_file = true},
                                gate.settings(), gate.context));
  };
  EXPECT_EQ(judge("<your-bucket>"), test::Strings{});
  EXPECT_THAT(judge("CHANGEME"), testing::ElementsAre(testing::StartsWith("warning skypilot/storage")));
  EXPECT_EQ(Ask("{}", "{envs: {W: '<your-bucket>'}, file_mounts: {/w: {source: $W, mode: COPY}}}").status, 400);
}

TEST(SkyDoor, ExecIsHeldOnlyToWhatItSaysItNeeds) {
  const char* const policy = R"({requiredLabels: [team], allowedQueues: [q], allowedAccelerators: [L4],
      custom: [{name: spot, schema: {required: [resources]}, message: m, fix: f}],
      defaults: {labels: {a: b}, env: {A: a}, autostopMinutes: 9, deleteIdleClusters: true}})";
  for (const char* name : {"exec", "validate"}) {
    const Json fields = {{"request_name", name}, {"request_options", nullptr}};
    const Answer answer = Ask(policy, "run: nvidia-smi", fields);
    ASSERT_EQ(answer.status, 200) << answer.body;
    EXPECT_EQ(test::Yaml(ReplyOf(answer)["task"].get<std::string>()), test::Yaml("{run: nvidia-smi, envs: {A: a}}"));
    EXPECT_EQ(Ask(policy, "resources: {accelerators: H100}", fields).status, 400);
  }
  for (const char* name : {"launch", "validate", "jobs.launch"}) {
    EXPECT_EQ(Ask(policy, "run: nvidia-smi", {{"request_name", name}, {"request_options", {{"down", false}}}}).status,
              400);
  }
}

TEST(SkyDoor, TheClientMayLaunchWhatSomeUserMay) {
  const char* const policy = R"({limits: {replicas: 1}, requiredLabels: [team], exceptions: [
      {users: ["skypilot:al*"], rules: [policy/replicas], reason: r, until: 2999-01-01},
      {users: [bob], rules: [policy/label], reason: r, until: 2999-01-01}]})";
  const char* const large = "{num_nodes: 2, resources: {labels: {team: a}}}";
  EXPECT_EQ(Ask(policy, large, {{"at_client_side", true}}).status, 200);
  EXPECT_EQ(Ask(policy, large, {{"user", "name: alice"}}).status, 200);
  EXPECT_EQ(Ask(policy, large, {{"user", "name: carol"}}).status, 400);
  EXPECT_EQ(Ask(policy, large).status, 400);
  EXPECT_EQ(Ask(policy, "run: a", {{"at_client_side", true}}).status, 400);
}

TEST(SkyDoor, NeverReplacesWhatTheTaskSays) {
  const Answer answer =
      Ask("defaults: {labels: {team: x}, env: {A: x, B: x, C: x}, queue: q}",
          "{resources: {labels: {team: a}, _cluster_config_overrides: {docker: {}}}, envs: {A: a}, secrets: {B: b}}");
  EXPECT_EQ(test::Yaml(ReplyOf(answer)["task"].get<std::string>()),
            test::Yaml("{resources: {labels: {team: a}, _cluster_config_overrides: {docker: {}, kubernetes: {kueue:"
                       " {local_queue_name: q}}}}, envs: {A: a, C: x}, secrets: {B: b}}"));
}

TEST(SkyDoor, RefusesInPlainTextWithEveryReason) {
  const Answer answer =
      Ask("{requiredLabels: [team], limits: {replicas: 1}, action: MarkFailed}", "{num_nodes: 2, name: a b}");
  EXPECT_EQ(answer.status, 400);
  EXPECT_THAT(answer.content_type, HasSubstr("text/plain"));
  for (const char* rule : {"[skypilot/name]", "[policy/replicas]", "[policy/label]"})
    EXPECT_THAT(answer.body, HasSubstr(rule));
}

TEST(SkyDoor, MatchesPolicyByTheNamespaceInTheConfig) {
  const char* const policy = "{match: {namespaces: [research]}, requiredLabels: [team]}";
  EXPECT_EQ(Ask(policy, "run: a").status, 200);
  EXPECT_EQ(Ask(policy, "run: a", {{"skypilot_config", "kubernetes: {namespace: research}"}}).status, 400);
}

TEST(SkyDoor, AUsersNameCannotPassForAKubernetesUsers) {
  EXPECT_EQ(Ask("{}", "run: a", {{"user", "id: 1a\nname: alice\n"}}).user, "skypilot:alice");
}

TEST(SkyDoor, NoAnswerButAnAcceptanceHoldsASecret) {
  const std::string secret = "Zq8" + std::string(300, 'x') + "Kd2";
  for (const std::string& task : {
           fmt::format("secrets: {0}", secret),
           fmt::format("secrets: [{0}]", secret),
           fmt::format("secrets: {{A: {0}, B: *{0}}}", secret),
           fmt::format("secrets: {{A: {0}}}\nname: a {0}\nfile_mounts: {{/{0}/: a}}", secret),
           fmt::format("envs: {{HF_TOKEN: {0}}}\nworkdir: {{ref: a, {0}: b}}\nresources: {{cpus: {0}}}", secret),
           fmt::format("resources: {{_docker_login_config: {{password: {0}}}, ports: {0}}}", secret),
       }) {
    const Answer answer = Ask("{}", task);
    EXPECT_EQ(answer.status, 400);
    std::string said = answer.body + answer.name;
    for (const Finding& finding : answer.findings) said += finding.path.str() + Describe(finding);
    EXPECT_THAT(said, Not(testing::ContainsRegex("Zq8|xxxx|Kd2")));
  }
}

TEST(SkyDoor, AnswersAMalformedRequestWith400) {
  const test::Gate gate;
  for (const char* body : {"", "[", "\"text\"", "\"[]\"", "7", R"("{\"task\": 1}")", R"("{\"task\": \"- a\"}")",
                           R"({"task": "a: 1\n---\nb: 2"})", R"({"task": "", "skypilot_config": {}})"}) {
    const Answer answer = AnswerSkyPilot(body, gate.settings(), gate.context);
    EXPECT_EQ(answer.status, 400) << body;
    EXPECT_EQ(answer.outcome, "bad-request") << body;
  }
}

}  // namespace
}  // namespace jobgate::skypilot
