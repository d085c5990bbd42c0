#include "kinds/trainer/fixtures.h"
#include "kube/versions.h"

namespace jobgate::test {
namespace {

// What tells each release's TrainJob CRD from the others.
constexpr std::string_view kSpecOf20 = "{podSpecOverrides: {}}";
constexpr std::string_view kSpecOf21 = "{podTemplateOverrides: {}}";
constexpr std::string_view kSpecOf23 = "{runtimePatches: {}, activeDeadlineSeconds: {}}";
constexpr std::string_view kSpecOf24 =
    "{runtimePatches: {}, activeDeadlineSeconds: {}, trainer: {properties: {resourceClaimsPerNode: {}}}}";
constexpr std::string_view kEightGpus = "limits: {resources: {nvidia.com/gpu: 8}}";

// FakeContext would put a CRD in a namespace.
void AddCrd(Gate& gate, const std::string& name, std::string_view version, const Json& fields) {
  Json entry = {{"name", version}};
  entry["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"] = fields;
  Json crd = {{"metadata", {{"name", name}, {"namespace", ""}}}};
  crd["spec"]["versions"].push_back(entry);
  gate.context.Add(kCrdResource, crd);
}

// With no `spec`, the CRD is unknown.
Gate ReleaseGate(std::string_view spec, const Changes& runtime, std::string_view policy = "{}") {
  Gate gate(policy);
  gate.context.Add(kClusterRuntimes, RuntimeWith(runtime));
  if (spec.empty()) return gate;
  Json fields = Yaml(
      "{runtimeRef: {}, trainer: {properties: {image: {}, command: {}, env: {}, numNodes: {}, numProcPerNode: {}, "
      "resourcesPerNode: {}}}}");
  fields.merge_patch(Yaml(spec));
  AddCrd(gate, "trainjobs.trainer.kubeflow.org", "v1alpha1", fields);
  return gate;
}

Strings RulesOf(const Verdict& verdict) {
  Strings rules;
  for (const std::string& line : Summary(verdict)) rules.push_back(line.substr(0, line.rfind(' ')));
  return rules;
}

const std::string kFirstJob = "/spec/template/spec/replicatedJobs/0";
const Changes kMpiRuntime = {
    {"/spec/mlPolicy", "{mpi: {}}"},
    {"/spec/template/spec/replicatedJobs",
     "[" + ReplicatedJobYaml("launcher", "node", "trainer") + ", " + ReplicatedJobYaml("node", "node") + "]"}};
const Changes kTwoSlices = {{"/spec/mlPolicy", "{jax: {}}"}, {kFirstJob + "/replicas", "2"}};
constexpr const char* kGpuLimit = "/spec/trainer/resourcesPerNode/limits/nvidia.com~1gpu";
constexpr const char* kClaimPerNode = "[{name: gpus, resourceClaimTemplateName: two}]";

TEST(TrainerReleases, DecideWhatATrainJobRuns) {
  const std::string gpu_patch = PodPatchYaml("{containers: [{name: node, resources: {limits: {nvidia.com/gpu: 8}}}]}");
  const Changes ten_nodes = {{"/spec/trainer/numNodes", "10"}, {kGpuLimit, "8"}, {"/spec/trainer/command", "[run]"}};
  const Changes patched = {{"/spec/trainer/resourcesPerNode", "null"}, {"/spec/runtimePatches", gpu_patch}};
  const Changes flux = {{"/spec/mlPolicy", "{flux: {}}"}};
  const Changes no_count = {{"/spec/trainer/numNodes", "null"}, {"/spec/trainer/command", "[run]"}};
  const struct {
    const char* name;
    std::string_view crd;
    Changes runtime;
    Changes job;
    Strings rules;
  } cases[] = {
      {"MPI's launcher gets the GPUs", kSpecOf23, kMpiRuntime, ten_nodes, {}},
      {"2.3 is assumed", "", kMpiRuntime, ten_nodes, {}},
      {"MPI's nodes get the GPUs", kSpecOf24, kMpiRuntime, ten_nodes, {"error policy/resources"}},
      {"a patch's resources tell the release, and count", "", {}, patched, {"error policy/resources"}},
      {"2.3 drops them", kSpecOf23, {}, patched, {"warning trainjob/patch-form"}},
      {"resourcesPerNode wins over a patch", kSpecOf24, {}, {{"/spec/runtimePatches", gpu_patch}}, {}},
      {"replicas share the nodes", kSpecOf24, kTwoSlices, {{"/spec/trainer/numNodes", "8"}}, {}},
      {"all replicas count", kSpecOf24, kTwoSlices, {{"/spec/trainer/numNodes", "10"}}, {"error policy/resources"}},
      {"a node is left over", kSpecOf24, kTwoSlices, {{"/spec/trainer/numNodes", "3"}}, {"error trainjob/size"}},
      {"torch has one replica", kSpecOf24, {{kFirstJob + "/replicas", "2"}}, {}, {"error runtime/framework-replicas"}},
      {"Flux panics", kSpecOf23, flux, no_count, {"error trainjob/flux-nodes"}},
      {"Flux is mended", kSpecOf24, flux, no_count, {}},
      {"a claim meets the runtime's use of it",
       "",
       {{"POD/containers/0/resources/claims", "[{name: gpus}]"}},
       {{"/spec/trainer/resourceClaimsPerNode", kClaimPerNode}},
       {"warning policy/uncounted-gpus"}},
      {"a claim's GPUs are not counted by torch",
       "",
       {},
       {{"/spec/trainer/resourcesPerNode", "null"}, {"/spec/trainer/resourceClaimsPerNode", kClaimPerNode}},
       {"warning trainjob/resource-claims", "warning policy/uncounted-gpus"}},
      {"claims in the wrong field",
       kSpecOf24,
       {},
       {{"/spec/trainer/resourcesPerNode/claims", "[{name: gpus}]"}},
       {"error trainjob/resource-claims"}},
      {"a patch uses a claim that nobody declares",
       "",
       {},
       {{"/spec/runtimePatches", PodPatchYaml("{containers: [{name: node, resources: {claims: [{name: gpus}]}}]}")}},
       {"error pod/resource-claims"}},
  };
  for (const auto& c : cases) {
    Strings rules = RulesOf(ReleaseGate(c.crd, c.runtime, kEightGpus).Create(TrainJobWith(c.job)));
    std::erase_if(rules, [](const std::string& rule) { return rule.starts_with("warning launch/"); });
    EXPECT_EQ(rules, c.rules) << c.name;
  }
}

TEST(TrainerReleases, DecideWhatARuntimeMayHold) {
  const struct {
    std::string_view crd;
    Changes runtime;
    Strings rules;
  } cases[] = {
      {"", kTwoSlices, {"error runtime/steps"}},
      {kSpecOf24, kTwoSlices, {}},
      {kSpecOf24, {{kFirstJob + "/replicas", "0"}}, {"error runtime/steps"}},
      {kSpecOf24, {{"/spec/podGroupPolicy", "{volcano: {}, coscheduling: {}}"}}, {"error runtime/gang-policy"}},
      {"", {{"/spec/scheduling", "{schedulingPolicy: {gang: {}}}"}}, {}},
      {"",
       {{"/spec/scheduling", "{replicatedJobs: [{targetReplicatedJobs: [node], job: {resourceClaims: " +
                                 std::string(kClaimPerNode) + "}}]}"}},
       {"error runtime/scheduling"}},
  };
  for (const auto& c : cases) {
    EXPECT_EQ(RulesOf(ReleaseGate(c.crd, {}).Create(RuntimeWith(c.runtime))), c.rules) << c.runtime[0].second;
  }
}

TEST(TrainerReleases, DefaultsGoOnlyToFieldsThatTheCrdHas) {
  constexpr std::string_view kPolicy =
      "{limits: {runTime: 2h}, defaults: {activeDeadlineSeconds: 3600, gpuPods: {nodeSelector: {pool: gpu}}}}";
  for (const auto& [crd, field] :
       {std::pair{kSpecOf20, "podSpecOverrides"}, {kSpecOf21, "podTemplateOverrides"}, {kSpecOf23, "runtimePatches"}}) {
    const Gate gate = ReleaseGate(crd, {}, kPolicy);
    Json stored = gate.Stored(TrainJobWith({}));
    EXPECT_TRUE(stored["spec"].contains(field)) << field;
    EXPECT_EQ(stored["spec"].size(), crd == kSpecOf23 ? 4 : 3) << field;
    EXPECT_EQ(Brief(gate.Create(TrainJobWith({}))), Strings{}) << field;
    EXPECT_EQ(stored["metadata"]["annotations"][kDeadlineAnnotation], crd == kSpecOf23 ? Json() : Json("3600"))
        << field;
  }
  // A runtime from before an upgrade says nothing of the cluster.
  const Gate upgraded = ReleaseGate(kSpecOf23, {{"/spec/mlPolicy/torch/numProcPerNode", "auto"}}, kPolicy);
  EXPECT_EQ(upgraded.Stored(TrainJobWith({}))["spec"]["activeDeadlineSeconds"], 3600);
}

TEST(TrainerReleases, ADeadlineThatWouldBeDroppedMeetsNoLimit) {
  const Gate gate = ReleaseGate(kSpecOf21, {}, "limits: {runTime: 2h}");
  EXPECT_EQ(RulesOf(gate.Create(TrainJobWith({{"/spec/activeDeadlineSeconds", "60"}}))),
            (Strings{"warning trainjob/patch-form", "error policy/run-time"}));
  EXPECT_EQ(Brief(gate.Create(TrainJobWith({{"/metadata/annotations", "{jobgate.dev/deadline-seconds: '60'}"}}))),
            Strings{});
}

TEST(JobSetReleases, TheSetsOwnDeadlineCountsIfTheCrdHasIt) {
  Gate gate("{limits: {runTime: 1h}, defaults: {activeDeadlineSeconds: 600}}");
  const Json bounded = JobSetWith({{"/spec/activeDeadlineSeconds", "60"}});
  const auto of_job = "/spec/replicatedJobs/0/template/spec/activeDeadlineSeconds"_json_pointer;
  EXPECT_FALSE(gate.Stored(bounded).contains(of_job));
  EXPECT_FALSE(gate.Stored(JobSetWith({}))["spec"].contains("activeDeadlineSeconds"));
  const Strings too_long = {"error policy/run-time spec.activeDeadlineSeconds"};
  EXPECT_EQ(Brief(gate.Update(With(gate.Stored(bounded), "/spec/activeDeadlineSeconds", "7200"), gate.Stored(bounded))),
            too_long);
  const Gate through_runtime =
      ReleaseGate("", {{"/spec/template/spec/activeDeadlineSeconds", "60"}}, "limits: {runTime: 1h}");
  EXPECT_EQ(Brief(through_runtime.Create(TrainJobWith({}))), Strings{});
  AddCrd(gate, "jobsets.jobset.x-k8s.io", "v1alpha2", Yaml("{replicatedJobs: {}}"));
  EXPECT_EQ(gate.Stored(bounded)[of_job], 600);
}

TEST(JobSetReleases, PodGroups) {
  const std::string second = "/spec/replicatedJobs/1";
  const std::string both = "{targetReplicatedJobs: [workers, eval]";
  const struct {
    std::string scheduling;
    Changes changes;
    std::string field;
  } cases[] = {
      {"{}", {}, ""},
      {"{replicatedJobs: [" + both + ", disruptionMode: {all: {}}}]}", {}, ""},
      {"{}", {{second + "/dependsOn", "[{name: workers, status: Ready}]"}}, "spec.scheduling"},
      {"{}",
       {{"POD/priorityClassName", "high"}},
       "spec.replicatedJobs[1].template.spec.template.spec.priorityClassName"},
      {"{replicatedJobs: [{targetReplicatedJobs: [worker, eval]}]}",
       {},
       "spec.scheduling.replicatedJobs[0].targetReplicatedJobs[0]"},
      {"{schedulingPolicy: {}}", {}, "spec.scheduling.schedulingPolicy"},
      {"{disruptionMode: {all: {}}, replicatedJobs: [" + both + "}]}", {}, "spec.scheduling.disruptionMode"},
      {"{replicatedJobs: [{targetReplicatedJobs: [workers]}]}", {}, "spec.scheduling.replicatedJobs"},
      {"{replicatedJobs: [" + both + "}, {targetReplicatedJobs: [eval]}]}",
       {},
       "spec.scheduling.replicatedJobs[1].targetReplicatedJobs[0]"},
      {"{replicatedJobs: [{targetReplicatedJobs: [workers]}, {targetReplicatedJobs: [eval], job: {}}]}",
       {{second + "/replicas", "8"}},
       "spec.scheduling.replicatedJobs"},
  };
  for (const auto& c : cases) {
    Changes changes = {{second, ReplicatedJobYaml("eval", "eval")}, {"/spec/scheduling", c.scheduling}};
    changes.insert(changes.end(), c.changes.begin(), c.changes.end());
    EXPECT_EQ(Summary(Gate().Create(JobSetWith(changes))),
              c.field.empty() ? Strings{} : Strings{"error jobset/scheduling " + c.field})
        << c.scheduling;
  }

  const Gate gate;
  const Json stored = gate.Stored(JobSetWith({{"/spec/scheduling", "{schedulingPolicy: {gang: {}}}"}}));
  const char* basic = "{schedulingPolicy: {basic: {}}}";
  const Json suspended = With(stored, "/spec/suspend", "true");
  EXPECT_EQ(Brief(gate.Update(With(stored, "/spec/scheduling", "{}"), stored)), Strings{});
  EXPECT_EQ(Brief(gate.Update(With(stored, "/spec/scheduling", basic), stored)),
            Strings{"error jobset/scheduling spec.scheduling"});
  EXPECT_EQ(Brief(gate.Update(With(suspended, "/spec/scheduling", basic), suspended)), Strings{});
}

}  // namespace
}  // namespace jobgate::test
