#include <gmock/gmock.h>

#include "kinds/trainer/fixtures.h"
#include "validate/launch/jobs.h"

namespace jobgate::test {
namespace {

TEST(Launch, DeepSpeedNeedsAHostfileForSeveralNodes) {
  const LaunchCase cases[] = {
      {"command: [deepspeed, --num_nodes=4, --node_rank=$(RANK), --master_addr=$(MASTER_ADDR), a.py]",
       "launch/hostfile"},
      {"command: [sh, -c, 'deepspeed --num_nodes 4 --no_ssh --node_rank $RANK a.py']", "launch/hostfile"},
      {"command: [deepspeed, --num_nodes=4, --hostfile=/h, a.py]", ""},
      {"command: [deepspeed, --num_nodes=4, -H, /h, a.py]", ""},
      {"command: [sh, -c, 'cp /h /job/hostfile; deepspeed --num_nodes=4 a.py']", ""},
      {"command: [deepspeed, --num_nodes=4, a.py], volumeMounts: [{name: shm, mountPath: /job}]", ""},
      {"command: [sh, -c, 'deepspeed --num_nodes=4 $FLAGS a.py']", ""},
      {"command: [deepspeed, --num_nodes=$(N), a.py]", ""},
  };
  for (const auto& [container, rules] : cases) EXPECT_EQ(RulesOf(PyTorchOf(LaunchPod(container))), rules) << container;
  const Verdict under_mpi = Gate().Create(MpiOf(LaunchPod("command: [deepspeed, --num_nodes=2, a.py]")));
  ASSERT_EQ(RulesOf(under_mpi), "launch/hostfile");
  EXPECT_THAT(under_mpi.findings[0].fix, testing::HasSubstr("/etc/mpi/hostfile"));
}

TEST(Launch, EfaMustBeAskedFor) {
  const std::string named = "env: [{name: FI_PROVIDER, value: efa}], ";
  const std::string gpus = "resources: {limits: {nvidia.com/gpu: 1}}";
  const std::string with_efa = "resources: {limits: {nvidia.com/gpu: 1, vpc.amazonaws.com/efa: 4}}";
  EXPECT_EQ(RulesOf(PyTorchOf(LaunchPod(named + gpus))), "launch/efa");
  EXPECT_EQ(RulesOf(PyTorchOf(
                LaunchPod(named + "resources: {limits: {aws.amazon.com/neuron: 1, vpc.amazonaws.com/efa: 0}}"))),
            "launch/efa");
  EXPECT_EQ(RulesOf(PyTorchOf(LaunchPod("command: [sh, -c, 'export FI_PROVIDER=efa; python a.py'], " + gpus))),
            "launch/efa");
  EXPECT_EQ(RulesOf(PyTorchOf(LaunchPod(named + with_efa))), "");
  EXPECT_EQ(RulesOf(PyTorchOf(LaunchPod(named + "securityContext: {privileged: true}, " + gpus))), "");
  EXPECT_EQ(RulesOf(PyTorchOf(LaunchPod(named))), "");
  EXPECT_EQ(RulesOf(JobSetOf(LaunchPod(named + gpus), 1)), "");

  const Json mpirun = LaunchPod("command: [mpirun, -np, '2', -x, FI_PROVIDER=efa, ./a]");
  EXPECT_EQ(RulesOf(MpiOf(mpirun, "", LaunchPod(gpus))), "launch/efa");
  EXPECT_EQ(RulesOf(MpiOf(mpirun, "", LaunchPod(with_efa))), "");
}

TEST(Launch, ReadsARayJobsEntrypointAsACommandThatRunsOnce) {
  const LaunchCase cases[] = {
      {"entrypoint: torchrun --nnodes=2 --node_rank=0 a.py", "launch/nodes"},
      {"entrypoint: torchrun --standalone --nproc_per_node=2 a.py", "launch/processes"},
      {"entrypoint: torchrun --standalone --nproc_per_node=2 a.py, entrypointNumGpus: 2", ""},
      {"entrypoint: torchrun --nproc_per_node=4 a.py, entrypointNumGpus: 2", "launch/processes"},
      {"entrypoint: torchrun --nproc_per_node=4 a.py, entrypointResources: '{\"a\": 1}'", ""},
      {"entrypoint: deepspeed --num_nodes=2 a.py", "launch/hostfile"},
      {"entrypoint: bash -c 'cd /a && torchrun --nnodes=2 a.py'", "launch/nodes"},
      {"entrypoint: A=b python a.py --nnodes=2", ""},
      {"entrypoint: cd /a && python a.py", "ray/entrypoint"},
      {"entrypoint: cd /a && python a.py, submissionMode: HTTPMode", ""},
  };
  for (const auto& [spec, rules] : cases) {
    const Verdict verdict = Gate().Create(Example("rayjob", fmt::format("spec: {{{}}}", spec)));
    EXPECT_EQ(RulesOf(verdict), rules) << spec;
    for (const Finding& finding : verdict.findings) EXPECT_EQ(finding.path.str(), "spec.entrypoint") << spec;
  }
}

TEST(Launch, ATrainJobsResourcesMustNameTheRuntimesGpus) {
  Gate gate;
  gate.context.Add(kClusterRuntimes, RuntimeWith({{"POD/hostIPC", "true"},
                                                  {"POD/containers/0/resources", "{limits: {nvidia.com/gpu: 8}}"}}));
  const LaunchCase cases[] = {
      {"resourcesPerNode: {limits: {memory: 64Gi}}", "trainjob/gpus-per-node"},
      {"resourcesPerNode: {requests: {cpu: 32}}", "trainjob/gpus-per-node"},
      {"resourcesPerNode: {requests: {cpu: 8}}", ""},
      {"resourcesPerNode: {limits: {memory: 64Gi, nvidia.com/gpu: 8}}", ""},
      {"resourcesPerNode: {limits: {memory: 64Gi}}, numProcPerNode: 8", ""},
      {"resourcesPerNode: {limits: {memory: 64Gi}}, command: [torchrun, --nproc_per_node=8, a.py]", ""},
      {"numNodes: 2", ""},
  };
  for (const auto& [trainer, rules] : cases)
    EXPECT_EQ(RulesOf(gate.Create(TrainJobWith({{"/spec/trainer", fmt::format("{{{}}}", trainer)}}))), rules)
        << trainer;
}

}  // namespace
}  // namespace jobgate::test
