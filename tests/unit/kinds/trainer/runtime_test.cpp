#include "kinds/trainer/fixtures.h"

namespace jobgate::test {
namespace {

TEST(Runtime, GivesOneFindingForEachMistake) {
  const std::string jobs = "/spec/template/spec/replicatedJobs";
  const struct {
    const char* name;
    Changes changes;
    Strings findings;
  } cases[] = {
      {"valid", {}, {}},
      {"image left to the job", {{"POD/containers/0/image", "null"}}, {}},
      {"Trainer sets completions",
       {{jobs + "/1", ReplicatedJobYaml("cache", "main")}, {jobs + "/1/template/spec/parallelism", "3"}},
       {}},
      {"the job sets the size", {{"/spec/template/spec/coordinator", "{replicatedJob: node, podIndex: 7}"}}, {}},
      {"fields of 2.1",
       {{"/spec/mlPolicy/torch", "{numProcPerNode: auto, elasticPolicy: {minNodes: 1, maxNodes: 4}}"}},
       {}},
      {"no spec", {{"/spec", "null"}}, {"error jobset/jobs spec.template.spec.replicatedJobs"}},
      {"two frameworks", {{"/spec/mlPolicy/jax", "{}"}}, {"error runtime/ml-policy spec.mlPolicy.jax"}},
      {"elastic and fixed",
       {{"/spec/mlPolicy", "{numNodes: 2, torch: {elasticPolicy: {maxNodes: 4}}}"}},
       {"error runtime/ml-policy spec.mlPolicy.numNodes"}},
      {"no processes",
       {{"/spec/mlPolicy", "{flux: {numProcPerNode: 0}}"}},
       {"error runtime/ml-policy spec.mlPolicy.flux.numProcPerNode"}},
      {"Trainer raises this to 1",
       {{"/spec/mlPolicy/numNodes", "-1"}},
       {"warning runtime/ml-policy spec.mlPolicy.numNodes"}},
      {"no mutator names this rule",
       {{"/spec/template/spec/failurePolicy", "{rules: [{action: FailJobSet}]}"}},
       {"error jobset/failure-policy spec.template.spec.failurePolicy.rules[0].name"}},
      {"two trainers",
       {{jobs + "/0/replicas", "2"}},
       {"error runtime/steps spec.template.spec.replicatedJobs[0].replicas"}},
      {"no containers", {{"POD/containers", "[]"}}, {"error runtime/steps POD.containers"}},
      {"no trainer",
       {{jobs + "/0/template/metadata", "null"}},
       {"warning runtime/steps spec.template.spec.replicatedJobs"}},
      {"leader elsewhere",
       {{jobs + "/0/name", "worker"}},
       {"warning runtime/leader-address spec.template.spec.replicatedJobs[0].name"}},
      {"volume left to the job",
       {{"POD/containers/0/volumeMounts", "[{name: data, mountPath: /data}]"}},
       {"warning runtime/undeclared-volume POD.containers[0].volumeMounts[0].name"}},
      {"volume that MPI adds",
       {{"/spec/mlPolicy", "{mpi: {}}"}, {"POD/containers/0/volumeMounts", "[{name: mpi-ssh-auth, mountPath: /keys}]"}},
       {}},
      {"injection into node",
       {{"/spec/mlPolicy/torch", "{envInjection: {targets: [{jobName: node, containerNames: [node]}]}}"}},
       {"error runtime/env-injection spec.mlPolicy.torch.envInjection.targets[0].containerNames[0]"}},
      {"feature gate",
       {{"/spec/template/spec/failurePolicy", "{rules: [{name: a, action: RestartJob}]}"}},
       {"warning jobset/restart spec.template.spec.failurePolicy.rules[0].action"}},
  };
  for (const auto& c : cases) EXPECT_EQ(Brief(Gate().Create(RuntimeWith(c.changes))), c.findings) << c.name;
}

TEST(Runtime, MayChangeItsPodsButNotItsPolicies) {
  const auto runtime = [](const char* image, const char* restarts) {
    return RuntimeWith({{"POD/containers/0/image", image}, {"/spec/template/spec/failurePolicy", restarts}});
  };
  const Json before = runtime("torch:1", "{maxRestarts: 1}");
  EXPECT_EQ(Brief(Gate().Update(runtime("torch:2", "{maxRestarts: 1}"), before)), Strings{});
  EXPECT_EQ(Brief(Gate().Update(runtime("torch:1", "{maxRestarts: 2}"), before)),
            Strings{"error runtime/immutable spec.template.spec.failurePolicy.maxRestarts"});
}

}  // namespace
}  // namespace jobgate::test
