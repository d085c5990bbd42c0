#include <fmt/core.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "base/budget.h"
#include "base/failure.h"
#include "document/yaml/reader.h"
#include "engine/mark.h"
#include "engine/scope.h"
#include "job/identity.h"
#include "kinds/skypilot/skypilot.h"
#include "kube/owner.h"
#include "policy/load.h"
#include "support/judge.h"

// What a tenant may write to crash the gate, to stall it, or to slip past it.
namespace jobgate::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const std::string kJaxPod = "/spec/jaxReplicaSpecs/Worker/template/spec";
const std::string kTrainerAccount = "system:serviceaccount:kubeflow-system:kubeflow-trainer-controller-manager";

Strings ErrorRules(const Verdict& verdict) {
  Strings rules;
  for (const Finding& finding : verdict.findings) {
    if (finding.severity == Severity::kError) rules.push_back(finding.rule);
  }
  return rules;
}

Json& At(Json& object, const std::string& pointer) { return object[Json::json_pointer(pointer)]; }

Json Numbered(size_t count, const std::function<Json(const std::string& name)>& make) {
  Json list = Json::array();
  for (size_t i = 0; i < count; ++i) list.push_back(make(fmt::format("n{}", i)));
  return list;
}

Json SmallRuntime() {
  return Yaml(R"(
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata: {name: r, namespace: default}
spec:
  mlPolicy: {numNodes: 1, torch: {}}
  template:
    spec:
      replicatedJobs:
      - name: node
        template:
          metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
          spec: {template: {spec: {containers: [{name: node, image: "example.com/t:1"}]}}}
)");
}

Json SmallTrainJob() {
  return Yaml(
      R"({apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, metadata: {name: fit, namespace: default, uid: u1},
                  spec: {runtimeRef: {name: r, kind: TrainingRuntime}}})");
}

Json JobSetOfSmallTrainJob() {
  Json jobset = Yaml(R"({apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {name: fit, namespace: default,
      ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, name: fit, uid: u1, controller: true}]}})");
  jobset["spec"] = SmallRuntime()["spec"]["template"]["spec"];
  return jobset;
}

// The budget counts steps of searches too, so this shows how a cost grows without a clock.
size_t SpentOn(const std::function<void()>& work) {
  const Budget budget;
  work();
  return Budget::Spent();
}

TEST(Budget, CallsBackOnceThenThrowsAndIsNotNested) {
  int heavy = 0;
  Budget::Spend(Budget::kLimit + 1);
  const Budget outer([&] { ++heavy; });
  Budget::Spend(Budget::kHeavy);
  EXPECT_EQ(heavy, 0);
  { const Budget inner; }
  Budget::Spend(1);
  Budget::Spend(Budget::kLimit - Budget::kHeavy - 1);
  EXPECT_EQ(heavy, 1);
  EXPECT_THROW(Budget::Spend(1), OverBudget);
  Budget::Refund(10);
  EXPECT_EQ(Budget::Spent(), Budget::kLimit - 10);
}

TEST(Budget, AnOrdinaryJobOfAnyKindIsLight) {
  const Gate gate("{defaults: {env: {A: b}, sharedMemory: true, labels: {a: b}}, limits: {replicas: 64}}");
  for (const std::string& name : kJobExamples) {
    EXPECT_LT(SpentOn([&] { gate.Create(Example(name)); }), Budget::kHeavy / 10) << name;
  }
}

TEST(Budget, RefusesAJobThatDefaultsWouldMultiply) {
  const Gate gate(fmt::format("{{defaults: {{env: {{LONG: {}}}}}}}", std::string(20'000, 'a')));
  Json job = Example("jaxjob");
  At(job, kJaxPod + "/containers") = Numbered(2000, [](const std::string& name) { return Json{{"name", name}}; });
  EXPECT_THAT(Summary(gate.Create(job)), ElementsAre("error gate/too-large spec"));
  const Verdict mutated = Mutate(gate.RequestFor(job), gate.settings(), gate.context);
  EXPECT_EQ(mutated.decision, Decision::kDeny);
  EXPECT_TRUE(mutated.patch.empty());

  Settings observing = gate.settings();
  observing.observe = true;
  EXPECT_EQ(Review(gate.RequestFor(job), observing, gate.context).decision, Decision::kAllow);
}

TEST(Budget, AStoredJobThatIsOverItCanStillLoseItsFinalizers) {
  const Gate gate;
  const Json stored = Example("jaxjob", "metadata: {finalizers: [example.com/hold]}");
  const auto decide = [&](const Json& object) {
    const Budget nearly_spent;
    Budget::Spend(Budget::kLimit - 1);
    return gate.Update(object, stored).decision;
  };
  EXPECT_EQ(decide(Example("jaxjob")), Decision::kAllow);
  EXPECT_EQ(decide(With(stored, "/spec/jaxReplicaSpecs/Worker/replicas", "99")), Decision::kDeny);
}

TEST(Budget, AStockImageIsNotCopiedWholeForEachRole) {
  Json job = Example("tfjob-2017");
  job["spec"]["tfImage"] = std::string(100'000, 'a');
  job["spec"]["replicaSpecs"] = Numbered(300, [](const std::string&) { return Json{{"tfReplicaType", "PS"}}; });
  Verdict verdict;
  EXPECT_LT(SpentOn([&] { verdict = Gate().Create(job); }), size_t{4} << 20);
  EXPECT_THAT(ErrorRules(verdict), Not(Contains("gate/too-large")));
}

TEST(Budget, ALongKeyIsNotCopiedForEachFaultBelowIt) {
  Json job = Example("jaxjob");
  Json& role = job["spec"]["jaxReplicaSpecs"][std::string(500'000, 'a')];
  role["template"]["spec"]["containers"] = Numbered(5000, [](const std::string&) { return Json::object(); });
  EXPECT_THAT(ErrorRules(Gate().Create(job)), ElementsAre("gate/too-large"));
}

TEST(Budget, AliasesMakeATaskHeavyAndCountInFull) {
  std::string text = "run: x\nenvs: &e {";
  for (int i = 0; i < 1000; ++i) text += fmt::format("K{}: v, ", i);
  text += "}\nresources: {any_of: [";
  for (int i = 0; i < 240; ++i) text += "{labels: *e}, ";
  bool heavy = false;
  const Budget budget([&] { heavy = true; });
  const Json task = ReadOneDocument(text + "]}", "task", Dialect::kPyYaml);
  EXPECT_TRUE(heavy);
  const Gate gate;
  Review({.kind = &SkyTaskKind(), .object = &Cells(task)}, gate.settings(), gate.context);
  EXPECT_GT(Budget::Spent(), Footprint(Cells(task)));
}

TEST(Cost, IsLinearInARuntimesJobs) {
  const auto cost = [](size_t jobs) {
    Gate gate("{defaults: {imagePullSecrets: [s], sharedMemory: true}}");
    Json runtime = SmallRuntime();
    Json& list = At(runtime, "/spec/template/spec/replicatedJobs");
    Json other = list[0];
    other["template"].erase("metadata");
    for (size_t i = 0; i < jobs; ++i) list.push_back(With(other, "/name", fmt::format("j{}", i)));
    gate.context.Add("trainingruntimes.trainer.kubeflow.org", runtime);
    return SpentOn([&] { EXPECT_FALSE(gate.Create(SmallTrainJob()).patch.empty()); });
  };
  EXPECT_LT(cost(400), cost(100) * 9 / 2);
}

TEST(Cost, IsLinearInAPatchsContainers) {
  const auto cost = [](size_t count) {
    Gate gate;
    Json runtime = SmallRuntime();
    Json& containers = At(runtime, "/spec/template/spec/replicatedJobs/0/template/spec/template/spec/containers");
    for (size_t i = 0; i < count; ++i) containers.push_back({{"name", fmt::format("c{}", i)}, {"image", "a:1"}});
    gate.context.Add("trainingruntimes.trainer.kubeflow.org", runtime);
    Json job = With(SmallTrainJob(), "/spec/runtimePatches", "[{manager: m}]");
    Json& patch = At(job, "/spec/runtimePatches/0/trainingRuntimeSpec/template/spec/replicatedJobs/0");
    patch["name"] = "node";
    At(patch, "/template/spec/template/spec/containers") = Numbered(count, [](const std::string& name) {
      return Json{{"name", name}};
    });
    return SpentOn([&] { EXPECT_EQ(gate.Create(job).decision, Decision::kDeny); });
  };
  EXPECT_LT(cost(800), cost(200) * 4);
}

TEST(ForgedMark, IsNoMarkUnlessItHasAListOfReasons) {
  const Gate gate;
  for (const char* mark : {R"({"reasons":{"a":1}})", R"({"reasons":[]})", R"({"reasons":"a"})", "[1]", "null", "{"}) {
    Json stored = Example("jaxjob", "spec: {runPolicy: {suspend: true}}");
    stored["metadata"]["annotations"][kMarkAnnotation] = mark;
    const Verdict verdict = gate.Update(With(stored, "/spec/jaxReplicaSpecs/Worker/replicas", "3"), stored);
    EXPECT_EQ(Summary(verdict), Strings{}) << mark;
  }
}

TEST(UnreadValue, CountsAsTooMuchUnderALimit) {
  const std::string gpus = kJaxPod + "/containers/0/resources/limits/nvidia.com~1gpu";
  const struct {
    const char* example;
    std::string pointer;
    const char* value;
    const char* limits;
    const char* rule;
  } cases[] = {
      {"jaxjob", gpus, "'8e4294967296'", "{resources: {nvidia.com/gpu: 800}}", "policy/resources"},
      {"jaxjob", gpus, "'8e4294967296'", "{podResources: {nvidia.com/*: 800}}", "policy/pod-resources"},
      {"jaxjob", "/spec/jaxReplicaSpecs/Worker/replicas", "'500'", "{replicas: 900}", "policy/replicas"},
      {"jaxjob", "/spec/runPolicy/activeDeadlineSeconds", "'9'", "{runTime: 1h}", "policy/run-time"},
      {"tfjob-2017", "/spec/replicaSpecs/1/replicas", "1e30", "{replicas: 900}", "policy/replicas"},
      {"jobset", "/spec/replicatedJobs/0/replicas", "many", "{replicas: 900}", "policy/replicas"},
      {"volcano-job", "/spec/tasks/0/replicas", "2.5", "{replicas: 900}", "policy/replicas"},
      {"trainjob", "/spec/trainer/numNodes", "'500'", "{replicas: 900}", "policy/replicas"},
  };
  for (const auto& [example, pointer, value, limits, rule] : cases) {
    const Json job = With(Example(example), pointer, value);
    EXPECT_THAT(ErrorRules(Gate(fmt::format("{{onInvalid: Warn, limits: {}}}", limits)).Create(job)), ElementsAre(rule))
        << pointer;
    EXPECT_EQ(Gate("{onInvalid: Warn, limits: {resources: {example.com/other: 1}}}").Create(job).decision,
              Decision::kAllow)
        << pointer;
  }
}

TEST(UnreadValue, CountsAsTooMuchInASkyPilotTask) {
  const Gate gate("{onInvalid: Warn, limits: {resources: {nvidia.com/gpu: 800}}}");
  for (const char* text : {"{run: x, resources: {accelerators: 'A100:eight'}}",
                           "{run: x, num_nodes: '9', resources: {accelerators: A100}}",
                           "{run: x, config: {kubernetes: {pod_config: {spec: {containers: [{resources: {limits: "
                           "{nvidia.com/gpu: '8e4294967296'}}}]}}}}}"}) {
    const Json task = Yaml(text);
    EXPECT_THAT(ErrorRules(Review({.kind = &SkyTaskKind(), .object = &Cells(task)}, gate.settings(), gate.context)),
                ElementsAre("policy/resources"))
        << text;
  }
}

TEST(UnreadValue, AKeyIsFoldedAsGoFoldsIt) {
  Json job = Example("tfjob-2017");
  job["spec"]["replicaSpecs"][1]["replica\u017f"] = 500;
  EXPECT_THAT(ErrorRules(Gate("{limits: {replicas: 100}}").Create(job)), ElementsAre("policy/replicas"));
}

TEST(OldFault, HidesNoNewOneOfACustomRule) {
  const struct {
    const char* schema;
    const char* before;
    const char* same;
    const char* worse;
  } cases[] = {
      {"{properties: {args: {items: {pattern: ^ok}}}}", "{args: [bad]}", "{args: [ok, bad]}", "{args: [bad, worse]}"},
      {"{properties: {args: {items: {pattern: ^ok}}}}", "{args: [bad]}", "{args: [bad, ok]}", "{args: [other]}"},
      {"{required: [args, workingDir]}", "{args: [a]}", "{args: [b], tty: true}", "{workingDir: /a}"},
      {"{properties: {args: {uniqueItems: true}}}", "{args: [a, a]}", "{args: [b, a, a]}", "{args: [a, a, b, b]}"},
      {"{propertyNames: {not: {enum: [tty, stdin]}}}", "{tty: true}", "{tty: true, args: [a]}",
       "{tty: true, stdin: true}"},
      {"{properties: {args: {items: {anyOf: [{const: a}, {const: b}]}}}}", "{args: [c]}", "{args: [a, c]}",
       "{args: [c, d]}"},
  };
  for (const auto& [schema, before, same, worse] : cases) {
    const Gate gate(
        fmt::format("{{custom: [{{name: c, target: container, schema: {}, message: m, fix: f}}]}}", schema));
    const auto job = [](const char* fields) {
      Json object = With(Example("jaxjob"), kJaxPod + "/containers", "[{name: jax, image: 'a:1'}]");
      At(object, kJaxPod + "/containers/0").update(Yaml(fields));
      return object;
    };
    EXPECT_THAT(ErrorRules(gate.Create(job(before))), ElementsAre("custom/c")) << schema;
    EXPECT_THAT(ErrorRules(gate.Update(job(same), job(before))), ElementsAre()) << schema;
    EXPECT_THAT(ErrorRules(gate.Update(job(worse), job(before))), ElementsAre("custom/c")) << schema;
  }
}

TEST(OldFault, HidesNoNewOnePastTheLimitOnFindings) {
  const Gate gate("{forbidHostPaths: true}");
  Json stored = Example("jaxjob");
  At(stored, kJaxPod + "/volumes") = Numbered(kMaxFindings + 50, [](const std::string& name) {
    return Json{{"name", name}, {"hostPath", {{"path", "/data/" + name}}}};
  });
  const std::string last = fmt::format("{}/volumes/{}", kJaxPod, kMaxFindings + 49);
  const Verdict kept = gate.Update(With(stored, "/metadata/labels/note", "x"), stored);
  EXPECT_EQ(kept.decision, Decision::kAllow);
  EXPECT_LE(kept.findings.size(), kMaxFindings + 5);
  for (const Json& changed : {With(stored, last + "/hostPath/path", "/"),
                              With(stored, kJaxPod + "/volumes/-", "{name: root, hostPath: {path: /}}")}) {
    EXPECT_THAT(ErrorRules(gate.Update(changed, stored)), ElementsAre("policy/host-path"));
  }
}

TEST(Identity, IsThePlaceByNamesAndTheValueButNotTheWording) {
  const Json object = Yaml("{spec: {tasks: [{name: a}, {name: b, image: 'x y', args: [p]}]}}");
  Finding finding{.rule = "r", .path = {"spec", "tasks", size_t{1}, "image"}, .message = "any words", .policy = "p"};
  EXPECT_EQ(IdentityOf(finding, Cells(object)), (Identity{"r", "p", R"(spec.tasks["b"].image)", R"("x y")"}));
  finding.about_secret = true;
  EXPECT_EQ(IdentityOf(finding, Cells(object)).value, "");
  const std::string start(300, 'a');
  EXPECT_NE(Fingerprint(Cells(start + "b")), Fingerprint(Cells(start + "c")));
  EXPECT_LT(Fingerprint(Cells(start)).size(), 30);
}

TEST(SoftenedRule, SilencesNoOther) {
  const Json job = Example("pytorchjob", "metadata: {name: My_Run}");
  for (const char* spec :
       {"{rules: {object/name: 'off'}}", "{rules: {object/name: warning}}",
        "{exceptions: [{namespaces: [default], rules: [object/name], reason: r, until: 2027-01-01}]}"}) {
    EXPECT_THAT(ErrorRules(Gate(spec).Create(job)), ElementsAre("kubeflow/name")) << spec;
  }
  const Json mistyped = With(Example("jaxjob"), kJaxPod + "/containers/0/image", "[a]");
  EXPECT_THAT(ErrorRules(Gate("{rules: {schema/type: 'off'}}").Create(mistyped)), ElementsAre(HasSubstr("image")));
}

TEST(RuntimeEdit, PassesNoListOfAllowedValues) {
  const std::string pod = "/spec/replicatedJobs/0/template/spec/template";
  const struct {
    const char* policy;
    std::string pointer;
    const char* value;
    const char* rule;
  } cases[] = {
      {"{allowedPriorityClasses: [low]}", pod + "/spec/priorityClassName", "system-cluster-critical",
       "policy/priority-class"},
      {"{allowedQueues: [low]}", pod + "/metadata", "{annotations: {scheduling.volcano.sh/queue-name: other}}",
       "policy/queue"},
  };
  for (const auto& [policy, pointer, value, rule] : cases) {
    Gate gate(policy);
    EXPECT_THAT(ErrorRules(gate.Create(SmallRuntime())), ElementsAre());
    EXPECT_THAT(ErrorRules(gate.Update(With(SmallRuntime(), "/spec/template" + pointer, value), SmallRuntime())),
                ElementsAre(rule));
    gate.user = {kTrainerAccount};
    EXPECT_THAT(ErrorRules(gate.Create(JobSetOfSmallTrainJob())), ElementsAre());
    EXPECT_THAT(ErrorRules(gate.Create(With(JobSetOfSmallTrainJob(), pointer, value))), ElementsAre(rule));
  }
}

TEST(RuntimeEdit, CannotTakeAwayTheDeadlineThatATrainJobRestsOn) {
  Gate gate("{limits: {runTime: 1h}}");
  gate.user = {kTrainerAccount};
  const Json endless = JobSetOfSmallTrainJob();
  const Json bounded = With(endless, "/spec/replicatedJobs/0/template/spec/activeDeadlineSeconds", "60");
  EXPECT_THAT(ErrorRules(gate.Create(endless)), ElementsAre()) << "the TrainJob is not known";
  gate.context.Add("trainjobs.trainer.kubeflow.org", SmallTrainJob());
  EXPECT_THAT(ErrorRules(gate.Create(bounded)), ElementsAre());
  EXPECT_THAT(ErrorRules(gate.Create(endless)), ElementsAre("policy/run-time"));
  gate.context.Add("trainjobs.trainer.kubeflow.org", With(SmallTrainJob(), "/spec/activeDeadlineSeconds", "60"));
  EXPECT_THAT(ErrorRules(gate.Create(endless)), ElementsAre());
}

TEST(OwnerReference, MakesAChildPartOfAJobOnlyIfItIsTrue) {
  FakeContext context;
  context.Add("trainjobs.trainer.kubeflow.org", SmallTrainJob());
  const auto is_part = [&](const Json& object) {
    const Tree tree(object);
    const Kind& kind = *BuiltInCatalog().Find(tree.root()["apiVersion"].text(), tree.root()["kind"].text());
    return IsPartOfKnownJob(BuiltInCatalog(), kind, kind.Read(tree.root(), "default", context));
  };
  const Json child = JobSetOfSmallTrainJob();
  EXPECT_TRUE(is_part(child));
  EXPECT_FALSE(is_part(With(child, "/metadata/ownerReferences/0/uid", "u2")));
  EXPECT_FALSE(is_part(With(child, "/metadata/ownerReferences/0/apiVersion", "example.com/v1")));
  EXPECT_FALSE(is_part(With(child, "/metadata/ownerReferences/0/kind", "Other")));
  EXPECT_FALSE(is_part(With(child, "/metadata/name", "second")));
  Json other_kind = Example("pytorchjob");
  other_kind["metadata"] = child["metadata"];
  EXPECT_FALSE(is_part(other_kind));
}

TEST(OwnerReference, TheControllersComesFirst) {
  const Json object =
      Yaml("metadata: {ownerReferences: [{kind: A}, {apiVersion: batch/v1, kind: B, controller: true}]}");
  const Tree tree(object);
  EXPECT_EQ(OwnerOf(tree.root()).kind, "B");
  EXPECT_EQ(OwnerOf(tree.root()).group, "batch");
  EXPECT_FALSE(OwnerOf(tree.root()["absent"]));
}

TEST(NodePath, KeepsEveryMissingKey) {
  const Json object = Yaml("{a: 1}");
  const Tree tree(object);
  Field at = tree.root();
  Path wanted;
  for (int i = 0; i < 20; ++i) {
    at = at[fmt::format("k{}", i)];
    wanted = wanted / fmt::format("k{}", i);
    ASSERT_EQ(at.path(), wanted);
  }
}

class PolicyFolder : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  void Write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(folder_ + "/" + name).parent_path());
    std::ofstream(folder_ + "/" + name) << text;
  }
  void WritePolicy(const std::string& file, const std::string& name) const {
    Write(file, "{apiVersion: jobgate.dev/v1alpha1, kind: Policy, metadata: {name: " + name + "}, spec: {}}");
  }
  Strings Names() const {
    Strings names;
    const PolicySet set = ParsePolicies(ReadPolicyFiles(folder_), BuiltInCatalog().vocabulary());
    for (const Policy& policy : set.policies) names.push_back(policy.name);
    return names;
  }

  std::string folder_ = testing::TempDir() + "policy-XXXXXX";
};

TEST_F(PolicyFolder, AnEmptiedFileIsAnError) {
  WritePolicy("a.yaml", "a");
  Write("commented.yaml", "# Not in force until March.\n");
  EXPECT_THAT(Names(), ElementsAre("a"));
  for (const std::string file : {"b.yaml", "teams/b.yaml"}) {
    Write(file, "\n");
    EXPECT_THAT([&] { Names(); }, testing::ThrowsMessage<Failure>(HasSubstr(file + ":1:1: there is no policy here")));
    std::filesystem::remove(folder_ + "/" + file);
  }
}

TEST_F(PolicyFolder, SubfoldersAreReadOnceEach) {
  WritePolicy("a.yaml", "a");
  WritePolicy("teams/speech/b.yaml", "b");
  Write("teams/job.yaml", "{apiVersion: kubeflow.org/v1, kind: TFJob}");
  WritePolicy(".git/c.yaml", "c");
  std::filesystem::create_directory_symlink(folder_, folder_ + "/teams/loop");
  EXPECT_THAT(Names(), ElementsAre("a", "b"));
}

TEST_F(PolicyFolder, AConfigMapIsReadThroughItsCurrentVersionAlone) {
  WritePolicy("..2026_01/a.yaml", "old");
  WritePolicy("..2026_02/a.yaml", "a");
  WritePolicy("..2026_02/teams/b.yaml", "b");
  std::filesystem::create_directory_symlink("..2026_02", folder_ + "/..data");
  std::filesystem::create_symlink("..data/a.yaml", folder_ + "/a.yaml");
  std::filesystem::create_directory_symlink("..data/teams", folder_ + "/teams");
  EXPECT_THAT(Names(), ElementsAre("a", "b"));
}

}  // namespace
}  // namespace jobgate::test
