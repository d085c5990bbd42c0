#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/failure.h"
#include "policy/custom_rules.h"
#include "support/judge.h"

// What an update may keep of a stored job's faults.
namespace jobgate::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::string kOldWorker = "/spec/jaxReplicaSpecs/Worker";
const std::string kOldPod = kOldWorker + "/template/spec";
const std::string kOldContainer = kOldPod + "/containers/0";
constexpr const char* kKueueAccount = "system:serviceaccount:kueue-system:kueue-controller-manager";

Strings Refusals(const Verdict& verdict) {
  Strings rules;
  for (const Finding& finding : verdict.findings) {
    if (finding.severity == Severity::kError) rules.push_back(finding.rule);
  }
  return rules;
}

Gate GateWithRule(std::string_view target, std::string_view expression) {
  return Gate(fmt::format("custom: [{{name: r, target: {}, expression: {}, message: m, fix: f}}]", target,
                          DumpJson(expression)));
}

Json OldJob() {
  return With(With(Example("jaxjob"), kOldWorker + "/replicas", "6"), kOldContainer, R"(
    {name: jax, image: 'a:1', args: [x, z], securityContext: {capabilities: {add: [IPC_LOCK]}},
     resources: {limits: {cpu: 13, memory: 256Gi, nvidia.com/gpu: 1}}})");
}

TEST(OldExpressionFault, StaysWhileWhatTheRuleReadsStaysOrShrinks) {
  using Change = std::pair<std::string, const char*>;
  const std::string limits = kOldContainer + "/resources/limits";
  const std::string capabilities = kOldContainer + "/securityContext/capabilities/add";
  const std::string replicas = kOldWorker + "/replicas";
  const struct {
    const char* target;
    const char* expression;
    std::vector<Change> kept;
    std::vector<Change> refused;
  } cases[] = {
      {"role",
       "role.resources.cpu.asApproximateFloat() <= 12 * role.gpus",
       {{limits + "/cpu", "12500m"}, {limits + "/cpu", "'13'"}, {limits + "/memory", "1Ti"}, {replicas, "9"}},
       {{limits, "{cpu: 200, memory: 16Gi, nvidia.com/gpu: 1}"}}},
      {"container",
       "container.securityContext.capabilities.add.all(c, c == 'CHOWN')",
       {{kOldContainer + "/securityContext/runAsUser", "5"}},
       {{capabilities, "[IPC_LOCK, SYS_ADMIN]"}, {capabilities, "[SYS_ADMIN]"}}},
      {"container", "container.args == ['a', 'b']", {}, {{kOldContainer + "/args/1", "w"}}},
      {"container", "sets.contains(['a'], container.args)", {}, {{kOldContainer + "/args/1", "w"}}},
      {"pod",
       "pod.spec.containers.all(c, c.image.startsWith('good/')) && !has(pod.spec.affinity)",
       {{kOldContainer + "/args", "[other]"}},
       {{kOldPod + "/affinity", "{}"}, {kOldContainer + "/image", "b:1"}}},
      {"object", "object.spec.jaxReplicaSpecs.Worker.replicas <= 2", {{replicas, "5"}}, {{replicas, "7"}}},
      {"object", "job.gpus > 5 ? job.pods < 2 : job.queue != ''", {{replicas, "5"}}, {{replicas, "7"}}},
      {"container",
       "job.pods <= 2 && container.image.startsWith('good/')",
       {{replicas, "1"}},
       {{kOldWorker, "{replicas: 1, template: {spec: {containers: [{name: jax, image: 'b:1'}]}}}"}}},
      {"object",
       "has(object.metadata.annotations) && 'ticket' in object.metadata.annotations",
       {{"/metadata/annotations", "{note: a}"}},
       {}},
      {"object",
       "request.operation != 'DELETE' && job.pods < 2 && (oldObject == null || oldObject.kind == object.kind)",
       {{replicas, "5"}},
       {{replicas, "7"}}},
      {"container",
       "container.workingDir == '/a' && container.args.size() < 2",
       {{replicas, "7"}},
       {{kOldContainer + "/args/-", "w"}}},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.expression);
    const Gate gate = GateWithRule(c.target, c.expression);
    const Json stored = gate.Stored(OldJob());
    const auto refusals = [&](const Change& change) {
      return Refusals(gate.Update(With(stored, change.first, change.second), stored));
    };
    ASSERT_THAT(Refusals(gate.Create(stored)), ElementsAre("custom/r"));
    EXPECT_THAT(refusals({"/metadata/labels/note", "a"}), IsEmpty());
    for (const Change& change : c.kept) EXPECT_THAT(refusals(change), IsEmpty()) << change.first;
    for (const Change& change : c.refused) EXPECT_THAT(refusals(change), ElementsAre("custom/r")) << change.first;
  }
}

TEST(OldExpressionFault, LetsARoleOrAContainerGoButNoneCome) {
  const std::string master = "/spec/pytorchReplicaSpecs/Master";
  const std::string worker = "/spec/pytorchReplicaSpecs/Worker";
  const std::string pod = worker + "/template/spec";
  const std::string main = "{name: pytorch, image: 'bad/a:1', resources: {limits: {cpu: 20}}}";
  const std::string side = "{name: side, image: 'bad/s:1'}";
  const std::string role = "{replicas: 1, template: {spec: {containers: [" + main + "]}}}";
  Json job = With(With(Example("pytorchjob"), master, role), worker, role);
  job = With(job, pod + "/containers", "[" + side + ", " + main + "]");
  job = With(job, pod + "/initContainers", "[{name: first, image: 'bad/i:1'}]");
  const Json alone = With(job, master, "null");
  const Json no_side = With(job, pod + "/containers", "[" + main + "]");
  const Json no_init = With(job, pod + "/initContainers", "null");
  const Json other_side = With(job, pod + "/containers/0", "{name: other, image: 'bad/o:1'}");
  const Json worse = With(no_side, pod + "/containers/0/image", "worse/a:1");
  const Json swapped = With(job, pod + "/containers", "[" + main + ", " + side + "]");
  const struct {
    const char* target;
    const char* expression;
    std::vector<Json> smaller;
    std::vector<Json> refused;
  } cases[] = {
      {"object",
       "job.roles.all(r, r.resources.cpu.isLessThan(quantity('10')))",
       {alone},
       {With(alone, pod + "/containers/1/resources/limits/cpu", "30")}},
      {"object", "size(job.roles) < 1", {alone}, {}},
      {"object", "job.roles.all(r, job.pods < 1 && r.name == object.metadata.name)", {alone}, {}},
      {"object",
       "object.spec.pytorchReplicaSpecs.all(k, object.spec.pytorchReplicaSpecs[k].template.spec.containers.all("
       "c, c.image in {'good': 1}))",
       {alone, no_side},
       {other_side, worse}},
      {"pod", "pod.spec.containers.all(c, c.image.startsWith('good/'))", {no_side}, {other_side, worse}},
      {"pod", "size(pod.spec.containers) < 1", {no_side}, {}},
      {"pod",
       "(pod.spec.containers + pod.spec.?initContainers.orValue([])).all(c, c.image.startsWith('good/'))",
       {no_side, no_init},
       {With(no_init, pod + "/containers/-", "{name: first, image: 'bad/i:1'}")}},
      {"pod", "pod.spec.containers.all(c, c.image == '') && pod.spec.containers[0].image == ''", {}, {swapped}},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.expression);
    const Gate gate = GateWithRule(c.target, c.expression);
    const auto refusals = [&](const Json& now, const Json& before) {
      return Refusals(gate.Update(gate.Stored(now), gate.Stored(before)));
    };
    ASSERT_THAT(Refusals(gate.Create(job)), testing::Contains("custom/r"));
    for (const Json& smaller : c.smaller) {
      ASSERT_THAT(Refusals(gate.Create(smaller)), testing::Contains("custom/r"));
      EXPECT_THAT(refusals(smaller, job), IsEmpty()) << smaller;
      EXPECT_THAT(refusals(job, smaller), testing::Contains("custom/r")) << smaller;
    }
    for (const Json& other : c.refused) EXPECT_THAT(refusals(other, job), testing::Contains("custom/r")) << other;
  }
}

TEST(OldExpressionFault, LetsAnItemOfAListOfRolesGo) {
  const std::string groups = "/spec/workerGroupSpecs";
  const Json one = Example("raycluster");
  Json two = one;
  two["spec"]["workerGroupSpecs"] = {With(one, groups + "/0/groupName", "more")[Json::json_pointer(groups + "/0")],
                                     one[Json::json_pointer(groups + "/0")]};
  const Gate gate = GateWithRule("object", "object.spec.workerGroupSpecs.all(g, g.template.spec.containers == [])");
  EXPECT_THAT(Refusals(gate.Update(gate.Stored(one), gate.Stored(two))), IsEmpty());
  EXPECT_THAT(Refusals(gate.Update(gate.Stored(two), gate.Stored(one))), ElementsAre("custom/r"));
}

TEST(OldExpressionFault, NeverStopsASuspensionOrADeletion) {
  const Gate gate = GateWithRule("object", "object == {}");
  for (const auto& [name, suspend] : {std::pair{"jaxjob", "/spec/runPolicy/suspend"}, {"cronjob", "/spec/suspend"}}) {
    const Json stored = gate.Stored(Example(name, "metadata: {finalizers: [example.com/a]}"));
    const Json applied = With(stored, "/metadata/annotations", "{kubectl.kubernetes.io/last-applied-configuration: b}");
    EXPECT_THAT(Refusals(gate.Update(With(stored, "/metadata/finalizers", "null"), stored)), IsEmpty()) << name;
    EXPECT_THAT(Refusals(gate.Update(With(applied, suspend, "true"), stored)), IsEmpty()) << name;
    EXPECT_THAT(Refusals(gate.Update(With(With(stored, suspend, "true"), "/metadata/labels/a", "b"), stored)),
                ElementsAre("custom/r"))
        << name;
  }
}

TEST(OldExpressionFault, NeverStopsKueue) {
  const Json queued = Gate().Stored(With(OldJob(), "/spec/runPolicy/suspend", "true"));
  Json started = With(With(queued, kOldPod + "/nodeSelector", "{pool: a}"), "/spec/runPolicy/suspend", "false");
  started = With(started, "/metadata/annotations", "{kueue.x-k8s.io/note: a}");
  for (const char* expression : {"object == {}", "object.spec.runPolicy.suspend"}) {
    Gate gate = GateWithRule("object", expression);
    EXPECT_EQ(gate.Update(started, queued).decision, Decision::kDeny) << expression;
    gate.user.name = kKueueAccount;
    EXPECT_EQ(gate.Update(started, queued).decision, Decision::kAllow) << expression;
  }
}

TEST(OldSizeFault, LetsKueueRestoreTheCountOfASuspendedJob) {
  const auto job = [](const char* workers, const char* suspend) {
    const Json sized = With(Example("jaxjob"), "/spec/jaxReplicaSpecs/Worker/replicas", workers);
    return Gate().Stored(With(sized, "/spec/runPolicy/suspend", suspend));
  };
  Gate gate("limits: {replicas: 3}");
  EXPECT_EQ(gate.Update(job("8", "true"), job("4", "true")).decision, Decision::kDeny);
  gate.user.name = kKueueAccount;
  EXPECT_EQ(gate.Update(job("8", "true"), job("4", "true")).decision, Decision::kAllow);
  EXPECT_EQ(gate.Update(job("8", "false"), job("4", "true")).decision, Decision::kDeny);
  EXPECT_EQ(gate.Update(job("8", "true"), job("3", "true")).decision, Decision::kDeny);
}

TEST(OldExpressionFault, HidesNoWorseOneThatTrainerCopiesIntoAJobSet) {
  Gate gate = GateWithRule("role", "role.resources.cpu.asInteger() <= 12");
  gate.user.name = "system:serviceaccount:kubeflow-system:kubeflow-trainer-controller-manager";
  const std::string pod = "/spec/replicatedJobs/0/template/spec/template/spec";
  const std::string resources = pod + "/containers/0/resources";
  const Json stored = gate.Stored(With(Example("jobset"), resources, "{limits: {cpu: 13}}"));
  EXPECT_THAT(Refusals(gate.Update(With(stored, pod + "/nodeSelector", "{pool: a}"), stored)), IsEmpty());
  EXPECT_THAT(Refusals(gate.Update(With(stored, resources, "{limits: {cpu: 200}}"), stored)), ElementsAre("custom/r"));
}

TEST(OldExpressionFault, ThatCostsTooMuchHidesNothing) {
  const Gate gate = GateWithRule("object", "lists.range(2000).all(a, lists.range(2000).size() > 0) && job.pods < 9");
  const Json stored = gate.Stored(OldJob());
  EXPECT_THAT(Refusals(gate.Update(With(stored, kOldWorker + "/replicas", "5"), stored)), IsEmpty());
  EXPECT_THAT(Refusals(gate.Update(With(stored, kOldWorker + "/replicas", "50"), stored)), ElementsAre("custom/r"));
}

TEST(PolicyBudget, SkipsNoContainerWhereverItEnds) {
  const Gate gate = GateWithRule("container", "container.name != 'last'");
  const Policy& policy = gate.policies.policies[0];
  const Json object = With(OldJob(), kOldPod + "/containers", "[{name: a}, {name: b}, {name: last}]");
  const Tree tree(object);
  const Workload job = gate.RequestFor(object).kind->Read(tree.root(), "default", gate.context);
  JobModel model(job, {});
  std::set<std::string> messages;
  for (int64_t left = 0; left < 60; ++left) {
    PolicyBudget budget{.checks = left};
    Findings found;
    CheckCustomRule(policy, policy.custom[0], model, nullptr, budget, found);
    const std::vector<Finding> findings = found.Take();
    ASSERT_EQ(findings.size(), 1) << left;
    messages.insert(findings[0].message);
  }
  EXPECT_THAT(messages, ElementsAre("m", HasSubstr("costs too much")));
}

TEST(UpdateIntoSelection, IsExcusedOnlyByAPolicyThatHeldBefore) {
  const std::string pod = "/spec/jobTemplate/spec/template/spec";
  const std::string gpus = pod + "/containers/0/resources/limits/nvidia.com~1gpu";
  const Json with_gpus = With(Example("cronjob"), pod + "/containers/0/securityContext", "{privileged: true}");
  const Json plain = With(with_gpus, gpus, "0");
  const Json queued = With(plain, "/spec/jobTemplate/metadata", "{labels: {kueue.x-k8s.io/queue-name: q}}");
  const Gate selected("forbidPrivileged: true");
  const Gate every("{match: {kinds: [CronJob]}, forbidPrivileged: true}");
  EXPECT_THAT(Refusals(selected.Create(plain)), IsEmpty());
  for (const Json& entering : {with_gpus, queued}) {
    EXPECT_THAT(Refusals(selected.Update(entering, plain)), ElementsAre("policy/privileged"));
    EXPECT_THAT(Refusals(every.Update(entering, plain)), IsEmpty());
  }
  EXPECT_THAT(Refusals(selected.Update(With(with_gpus, gpus, "2"), with_gpus)), IsEmpty());
  EXPECT_THAT(Refusals(selected.Update(plain, with_gpus)), IsEmpty());

  const auto broken = [&](const Json& job) {
    return With(job, pod + "/containers/0/volumeMounts", "[{name: gone, mountPath: /a}]");
  };
  EXPECT_EQ(Gate().Update(broken(with_gpus), broken(plain)).decision, Decision::kDeny);
}

TEST(UpdateIntoSelection, GetsTheDefaultsOfANewJobUnlessItsPodsAreFixed) {
  const Gate gate(
      "{limits: {runTime: 1h}, allowedQueues: [q], defaults: {queue: q, activeDeadlineSeconds: 60, env: {A: b}}}");
  const std::string gpus = "/spec/template/spec/containers/0/resources";
  const Json cron = Example("cronjob");
  const Json plain = gate.Stored(With(cron, "/spec/jobTemplate" + gpus, "{}"));
  EXPECT_EQ(gate.Stored(cron, &plain), gate.Stored(cron));
  EXPECT_THAT(Refusals(gate.Update(cron, plain)), IsEmpty());

  const Json job = gate.Stored(With(Example("batch-job"), gpus, "{}"));
  EXPECT_EQ(gate.Stored(With(job, "/metadata/labels/kueue.x-k8s.io~1queue-name", "q"), &job)["spec"], job["spec"]);
}

TEST(UpdateOutsideTheSpec, IsJudged) {
  const Json stored = Gate().Stored(Example("tfjob-2017"));
  const Gate gate = GateWithRule("object", "!has(object.extra)");
  EXPECT_THAT(Refusals(gate.Update(With(stored, "/extra", "a"), stored)), testing::Contains("custom/r"));
}

TEST(ExceptionUnderAGlob, RaisesOnlyTheResourceThatItNames) {
  const auto job = [](const char* limits) {
    return With(With(OldJob(), kOldWorker + "/replicas", "1"), kOldContainer + "/resources/limits", limits);
  };
  for (const char* field : {"resources", "podResources"}) {
    const auto gate = [field](const char* caps, std::initializer_list<const char*> raised) {
      std::string exceptions;
      for (const char* each : raised)
        exceptions +=
            fmt::format("{{namespaces: [default], limits: {{{}: {}}}, reason: r, until: 2099-01-01}},", field, each);
      return Gate(fmt::format("{{limits: {{{}: {}}}, exceptions: [{}]}}", field, caps, exceptions));
    };
    const auto allows = [&](const Gate& by, const char* limits) {
      return by.Create(job(limits)).decision == Decision::kAllow;
    };
    SCOPED_TRACE(field);
    for (const char* caps : {"{'*/gpu': 8}", "{'*/gpu': 8, nvidia.com/gpu: 4}", "{'*/gpu': 8, nvidia.com/*: 16}"}) {
      const Gate raised = gate(caps, {"{nvidia.com/gpu: 32}"});
      EXPECT_TRUE(allows(raised, "{nvidia.com/gpu: 32, amd.com/gpu: 8}")) << caps;
      EXPECT_FALSE(allows(raised, "{nvidia.com/gpu: 33}")) << caps;
      EXPECT_FALSE(allows(raised, "{amd.com/gpu: 9}")) << caps;
    }
    // One that stays within the glob's cap leaves the sum as it is.
    const Gate within = gate("{'*/gpu': 8, nvidia.com/gpu: 4}", {"{nvidia.com/gpu: 6}"});
    EXPECT_TRUE(allows(within, "{nvidia.com/gpu: 6, amd.com/gpu: 2}"));
    EXPECT_FALSE(allows(within, "{nvidia.com/gpu: 6, amd.com/gpu: 3}"));
    EXPECT_TRUE(allows(gate("{'*/gpu': 8}", {"{nvidia.com/gpu: 32}", "{'*/gpu': 64}"}), "{nvidia.com/gpu: 64}"));
    for (const char* wrong : {"{nvidia.com/gpu: 4}", "{cpu: 64}", "{'a*/gpu': 64}"})
      EXPECT_THROW(gate("{'*/gpu': 8}", {wrong}), Failure) << wrong;
  }
}

}  // namespace
}  // namespace jobgate::test
