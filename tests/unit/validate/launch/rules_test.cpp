#include <gmock/gmock.h>

#include "base/text.h"
#include "kinds/skypilot/skypilot.h"
#include "kinds/volcano/fixtures.h"
#include "validate/launch/jobs.h"

namespace jobgate::test {
namespace {

Json WithGpus(std::string_view container, int gpus = 4) {
  return LaunchPod(fmt::format("resources: {{limits: {{nvidia.com/gpu: {}}}}}, {}", gpus, container));
}

TEST(Launch, JudgesFourPodsThatTheOperatorJoins) {
  const LaunchCase cases[] = {
      {"command: [torchrun, a.py]", ""},
      {"command: [torchrun, --nnodes=4, --nproc_per_node=4, --master_addr=job-master-0, a.py]", ""},
      {"command: [torchrun, '--nnodes=2:8', --nproc_per_node=auto, a.py]", ""},
      {"command: [torchrun, --nnodes=5, a.py]", "launch/nodes"},
      {"command: [torchrun, --nnodes=3, a.py]", "launch/nodes"},
      {"command: [torchrun, --nnodes=1, a.py]", "launch/nodes"},
      {"args: [torchrun, --nnodes=5, a.py]", "launch/nodes"},
      {"command: [bash, -lc], args: ['cd /w && A=b exec torchrun --nnodes 5 a.py 2>&1 | tee log']", "launch/nodes"},
      {"command: [sh, -c, 'torchrun --standalone --nnodes=1 prepare.py; torchrun a.py']", ""},
      {"command: [timeout, 3h, torchrun, --nnodes=5, a.py]", "launch/nodes"},
      {"command: [conda, run, -n, deepspeed, torchrun, --nnodes=5, a.py]", "launch/nodes"},
      {"command: [timeout, 3h, python, a.py, torchrun, --nnodes=5, b.py]", ""},
      {"command: [torchrun, --standalone, --nnodes=3, --nproc_per_node=8, a.py]",
       "launch/nodes launch/processes launch/rendezvous"},
      {"command: [sh, -c, 'if x; then torchrun --nnodes=5 a.py; fi']", ""},
      {"command: [torchrun, --nnodes=$(N), a.py, --nnodes=5]", ""},
      {"command: [torchrun, --nproc_per_node=8, a.py]", "launch/processes"},
      {"command: [torchrun, --nproc_per_node=2, a.py]", "launch/idle-gpus"},
      {"command: [torchrun, --nproc_per_node=1, a.py]", ""},
      {"command: [sh, -c, 'CUDA_VISIBLE_DEVICES=0,1 torchrun --nproc_per_node=2 a.py']", ""},
      {"command: [accelerate, launch, --num_machines=4, --num_processes=16, a.py]", ""},
      {"command: [accelerate, launch, --num_machines=4, --num_processes=8, a.py]", "launch/idle-gpus"},
      {"command: [accelerate, launch, --num_machines=4, --num_processes=32, a.py]", "launch/processes"},
      {"command: [accelerate, launch, --config_file=c.yaml, --num_processes=16, a.py]", ""},
      {"command: [accelerate, launch, --config_file=c.yaml, --num_processes=17, a.py]", "launch/processes"},
      {"command: [deepspeed, --num_gpus=8, a.py]", "launch/processes"},
      {"command: [torchrun, --standalone, a.py]", "launch/rendezvous"},
      {"command: [torchrun, --master_addr=127.0.0.1, a.py]", "launch/rendezvous"},
      {"command: [torchrun, --rdzv_backend=c10d, '--rdzv_endpoint=localhost:0', a.py]", "launch/rendezvous"},
      {"command: [sh, -c, 'export MASTER_ADDR=localhost; python a.py']", "launch/rendezvous"},
      {"command: [torchrun, --node_rank=0, a.py]", "launch/rank"},
      {"command: [torchrun, --node_rank=0, --rdzv_backend=c10d, '--rdzv_endpoint=$(MASTER_ADDR)', a.py]", ""},
      {"command: [sh, -c, 'RANK=0 python a.py']", "launch/rank"},
      {"command: [sh, -c, 'export WORLD_SIZE=2; python a.py']", "launch/nodes"},
      {"command: [torchrun, --master_addr=old-master-0, a.py]", "launch/operator-setting"},
      {"command: [torchrun, --rdzv_backend=etcd, '--rdzv_endpoint=etcd:2379', a.py]", ""},
      {"env: [{name: MASTER_ADDR, value: localhost}]", "launch/operator-setting"},
      {"env: [{name: RANK, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]", ""},
  };
  for (const auto& [container, rules] : cases) EXPECT_EQ(RulesOf(PyTorchOf(WithGpus(container))), rules) << container;
}

TEST(Launch, JudgesFourPodsThatTheAuthorJoins) {
  const LaunchCase cases[] = {
      {"command: [torchrun, --nnodes=4, --node_rank=$(JOB_COMPLETION_INDEX), --master_addr=first, a.py]", ""},
      {"command: [torchrun, --nnodes=4, --rdzv_backend=c10d, --rdzv_endpoint=first, a.py]", ""},
      {"command: [torchrun, --nnodes=8, --rdzv_backend=c10d, --rdzv_endpoint=first, a.py]", "launch/nodes"},
      {"command: [torchrun, --nnodes=2, --rdzv_backend=c10d, --rdzv_endpoint=first, a.py]", "launch/nodes"},
      {"command: [torchrun, --rdzv_backend=c10d, --rdzv_endpoint=first, a.py], env: [{name: PET_NNODES, value: '8'}]",
       "launch/nodes"},
      {"command: [torchrun, --nnodes=4, --master_addr=first, a.py]", "launch/rank"},
      {"command: [torchrun, --nnodes=4, --node_rank=$(I), a.py], env: [{name: MASTER_ADDR, value: first}]",
       "launch/rendezvous"},
      {"command: [torchrun, --nnodes=4, a.py], envFrom: [{configMapRef: {name: peers}}]", ""},
      {"command: [sh, -c, 'torchrun --nnodes=4 $FLAGS a.py']", ""},
      {"command: [torchrun, --standalone, a.py]", "launch/rendezvous"},
      {"command: [torchrun, --standalone, a.py, --seed=$(JOB_COMPLETION_INDEX)]", ""},
      {"command: [accelerate, launch, --num_machines=4, --machine_rank=0, --main_process_ip=first, a.py]",
       "launch/rank"},
      {"command: [accelerate, launch, --num_machines=4, --machine_rank=$(I), --main_process_ip=localhost, a.py]",
       "launch/rendezvous"},
      {"env: [{name: MASTER_ADDR, value: localhost}, {name: WORLD_SIZE, value: '4'}]", "launch/rendezvous"},
      {"env: [{name: MASTER_ADDR, value: localhost}, {name: WORLD_SIZE, value: '1'}, {name: RANK, value: '0'}]", ""},
      {"env: [{name: RANK, value: '0'}, {name: WORLD_SIZE, value: '4'}]", "launch/rank"},
      {"env: [{name: WORLD_SIZE, value: '16'}]", ""},
      {"env: [{name: WORLD_SIZE, value: '32'}]", "launch/nodes"},
  };
  for (const auto& [container, rules] : cases) EXPECT_EQ(RulesOf(JobSetOf(WithGpus(container))), rules) << container;
}

TEST(Launch, AllowsForSeparateRunsAndForALeaderOnItsOwnLoopback) {
  const Json pair = LaunchPod("command: [torchrun, --nnodes=2, --rdzv_backend=c10d, --rdzv_endpoint=$(FIRST), a.py]");
  EXPECT_EQ(RulesOf(JobSetOf(pair, 2, 3)), "");
  EXPECT_EQ(RulesOf(JobSetOf(pair, 1, 2)), "");
  const Json six = LaunchPod("command: [torchrun, --nnodes=6, --rdzv_backend=c10d, --rdzv_endpoint=$(FIRST), a.py]");
  EXPECT_EQ(RulesOf(JobSetOf(six, 2, 3)), "");
  EXPECT_EQ(RulesOf(JobSetOf(six, 2, 2)), "launch/nodes");
  EXPECT_EQ(
      RulesOf(JobSetOf(LaunchPod("command: [torchrun, --nnodes=2, --node_rank=1, --master_addr=other, a.py]"), 1)), "");

  Json job = PyTorchOf(LaunchPod("command: [torchrun, --master_addr=localhost, --node_rank=0, a.py]"), 1);
  EXPECT_EQ(RulesOf(job), "launch/rank launch/rendezvous");
  job["spec"]["pytorchReplicaSpecs"]["Worker"]["template"] = LaunchPod("command: [torchrun, --node_rank=1, a.py]");
  EXPECT_EQ(RulesOf(job), "");
}

TEST(Launch, KnowsWhichPodsOfAJobOrALeaderWorkerSetMakeOneRun) {
  const auto judged = [](const char* head, const char* spec, const char* pointer, const char* flags) {
    Json job = Yaml(fmt::format("{{{}, metadata: {{name: a}}, spec: {{{}}}}}", head, spec));
    const bool ends = job["kind"] == "Job";
    job[Json::json_pointer(pointer)] =
        LaunchPod(fmt::format("command: [torchrun, {}, a.py]", flags), ends ? "restartPolicy: Never" : "");
    Strings fixes;
    for (const Finding& finding : Gate().Create(job).findings) fixes.push_back(finding.fix);
    return Join(fixes, "; ");
  };
  const auto batch = [&](const char* spec, const char* flags) {
    return judged("apiVersion: batch/v1, kind: Job", spec, "/spec/template", flags);
  };
  const char* indexed = "parallelism: 4, completions: 4, completionMode: Indexed";
  EXPECT_EQ(batch("parallelism: 4", "--standalone"), "");
  EXPECT_EQ(batch(indexed, "--standalone"),
            "in place of --standalone, write --nnodes=PODS --rdzv-backend=c10d --rdzv-endpoint=FIRST_POD:29400");
  EXPECT_EQ(batch(indexed, "--nnodes=4, --node_rank=0, --master_addr=a"), "write --node_rank=$(JOB_COMPLETION_INDEX)");

  const auto groups = [&](const char* flags) {
    return judged("apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet",
                  "replicas: 2, leaderWorkerTemplate: {size: 4}", "/spec/leaderWorkerTemplate/workerTemplate", flags);
  };
  EXPECT_EQ(groups("--nnodes=4, --node_rank=$(I), --master_addr=a"), "");
  EXPECT_EQ(groups("--nnodes=8, --node_rank=$(I), --master_addr=a"), "give each group 8 pods, or write --nnodes=4");
  EXPECT_EQ(groups("--nnodes=4, --node_rank=0, --master_addr=a"), "write --node_rank=$(LWS_WORKER_INDEX)");
}

TEST(Launch, FindsOneRankInTwoRolesThatNoOperatorJoins) {
  Json job = JobSetOf(LaunchPod("command: [torchrun, --nnodes=2, --node_rank=0, --master_addr=a, a.py]"), 1);
  Json& jobs = job["spec"]["replicatedJobs"];
  jobs.push_back(With(jobs[0], "/name", "other"));
  EXPECT_EQ(RulesOf(job), "launch/rank");
}

TEST(Launch, ReadsTheOperatorsCountOfProcesses) {
  EXPECT_EQ(Summary(Gate().Create(PyTorchOf(WithGpus("command: [torchrun, a.py]"), 1, "nprocPerNode: '8'"))),
            Strings{"warning launch/processes spec.nprocPerNode"});
  EXPECT_EQ(RulesOf(PyTorchOf(WithGpus("command: [torchrun, --nproc-per-node=4, a.py]"), 1, "nprocPerNode: '8'")), "");
}

TEST(Launch, CountsMpiRanksAgainstTheHostfile) {
  const struct {
    const char* command;
    const char* spec;
    const char* rules;
  } cases[] = {
      {"mpirun, -np, '2', ./a", "", ""},
      {"mpirun, -np, '3', ./a", "", "launch/slots"},
      {"mpirun, -np, '1', ./a", "", "launch/slots"},
      {"mpirun, -npernode, '2', ./a", "", "launch/slots"},
      {"mpirun, -np, '3', ./a", "runLauncherAsWorker: true", ""},
      {"mpirun, -np, '8', ./a", "slotsPerWorker: 4", ""},
      {"mpirun, -np, '8', ./a", "mpiImplementation: Intel", ""},
      {"mpirun, -np, '8', --map-by, ':OVERSUBSCRIBE', ./a", "", ""},
      {"mpirun, -np, '8', -H, 'a:4,b:4', ./a", "", ""},
      {"deepspeed, --hostfile=/etc/mpi/hostfile, --num_nodes=3, a.py", "", "launch/nodes"},
  };
  for (const auto& [command, spec, rules] : cases) {
    EXPECT_EQ(RulesOf(MpiOf(LaunchPod(fmt::format("command: [{}]", command)), spec)), rules) << command << spec;
  }
  const Json sixteen = LaunchPod("command: [mpirun, -np, '16', ./a]");
  EXPECT_EQ(RulesOf(MpiOf(sixteen, "slotsPerWorker: 8", WithGpus("", 4))), "launch/processes");
  EXPECT_EQ(RulesOf(MpiOf(sixteen, "slotsPerWorker: 8", WithGpus("", 8))), "");
  EXPECT_EQ(RulesOf(MpiOf(sixteen, "slotsPerWorker: 8", WithGpus("", 16))), "launch/idle-gpus");
  EXPECT_EQ(Gate().Create(MpiOf(sixteen, "slotsPerWorker: 4", WithGpus("", 4))).findings.at(0).fix,
            "add workers, or set -np to 8; the job has 8 GPUs");
  const Json uncounted = LaunchPod("command: [mpirun, ./a]");
  EXPECT_EQ(RulesOf(MpiOf(uncounted, "slotsPerWorker: 8", WithGpus("", 4))), "launch/processes");
  EXPECT_EQ(RulesOf(MpiOf(uncounted, "slotsPerWorker: 4", WithGpus("", 4))), "");
}

TEST(Launch, JudgesThePodsOfOneRun) {
  const std::string bare = "volumeMounts: null, resources: {limits: {nvidia.com/gpu: 2}}";
  EXPECT_EQ(RulesOf(JobSetOf(LaunchPod(bare))), "launch/shared-memory");
  EXPECT_EQ(RulesOf(JobSetOf(LaunchPod(bare, "hostIPC: true"))), "");
  EXPECT_EQ(RulesOf(JobSetOf(WithGpus("volumeMounts: null", 1))), "");
  EXPECT_EQ(RulesOf(Gate("defaults: {sharedMemory: true}").Create(JobSetOf(LaunchPod(bare, "volumes: null")))), "");

  EXPECT_EQ(RulesOf(MpiOf(LaunchPod("image: 'r.io/a:2'"))), "launch/image-tags");
  EXPECT_EQ(RulesOf(MpiOf(LaunchPod("image: 'r.io/a:1-cpu'"))), "");
  EXPECT_EQ(RulesOf(MpiOf(LaunchPod("image: 'r.io/b:2'"))), "");

  const Json on_host = LaunchPod("", "hostNetwork: true");
  EXPECT_EQ(RulesOf(PyTorchOf(on_host)), "launch/host-network-dns");
  EXPECT_EQ(RulesOf(PyTorchOf(LaunchPod("", "hostNetwork: true, dnsPolicy: ClusterFirstWithHostNet"))), "");
  EXPECT_EQ(RulesOf(JobSetOf(on_host, 1)), "");
  EXPECT_EQ(RulesOf(MpiOf(on_host)), "");
  EXPECT_EQ(RulesOf(VolcanoJob(
                "{plugins: {svc: []}, tasks: [{name: a, replicas: 2, template: {spec: {hostNetwork: true}}}]}")),
            "");

  const Json grouped = LaunchPod("", "securityContext: {fsGroup: 5}");
  EXPECT_EQ(RulesOf(MpiOf(grouped)), "launch/ssh-key");
  EXPECT_EQ(RulesOf(MpiOf(LaunchPod(""), "", grouped)), "");
  EXPECT_EQ(RulesOf(MpiOf(grouped, "sshAuthMountPath: /home/a/.ssh")), "");
  EXPECT_EQ(RulesOf(MpiOf(LaunchPod("", "securityContext: {fsGroup: 5, runAsUser: 5}"))), "");
  EXPECT_EQ(
      RulesOf(VolcanoJob(
          "{plugins: {ssh: []}, tasks: [{name: a, replicas: 2, template: {spec: {securityContext: {fsGroup: 5}}}}]}")),
      "launch/ssh-key");
}

TEST(Launch, KnowsThatTorchrunDoesNotReadVolcanosVariables) {
  const auto job = [](std::string_view command) {
    Json volcano =
        VolcanoJob("{plugins: {pytorch: []}, tasks: [{name: master, replicas: 1}, {name: worker, replicas: 1}]}");
    for (Json& task : volcano["spec"]["tasks"]) task["template"]["spec"]["containers"][0]["command"] = Yaml(command);
    return volcano;
  };
  EXPECT_EQ(RulesOf(job("[python, a.py]")), "");
  EXPECT_EQ(RulesOf(job("[torchrun, a.py]")), "launch/nodes");
  EXPECT_EQ(RulesOf(job("[torchrun, --nnodes=2, a.py]")), "launch/rendezvous");
  EXPECT_EQ(RulesOf(job("[sh, -c, 'torchrun --nnodes=$WORLD_SIZE --node-rank=$RANK --master-addr=$MASTER_ADDR a.py']")),
            "");
}

TEST(Launch, PointsAtTheTrainJobsOwnField) {
  Json runtime = Example("clustertrainingruntime", "{metadata: {name: torch}}");
  runtime["spec"]["template"]["spec"]["replicatedJobs"][0]["template"]["spec"]["template"] =
      LaunchPod("name: node, command: [torchrun, --nnodes=2, a.py]");
  const auto job = [](std::string_view trainer) {
    return Yaml(
        fmt::format("{{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, metadata: {{name: a}}, spec: "
                    "{{runtimeRef: {{name: torch}}, trainer: {{{}}}}}}}",
                    trainer));
  };
  Gate gate;
  EXPECT_EQ(Summary(gate.Create(runtime)), Strings{});
  EXPECT_EQ(Summary(gate.Create(
                job("command: [torchrun, --nnodes=2, a.py], resourcesPerNode: {limits: {nvidia.com/gpu: 8}}"))),
            Strings{});
  EXPECT_EQ(Summary(gate.Create(job("numNodes: 4, command: [torchrun, --nnodes=2, a.py]"))),
            Strings{"warning launch/nodes spec.trainer.command[1]"});
  gate.context.Add("clustertrainingruntimes.trainer.kubeflow.org", runtime);
  EXPECT_EQ(Summary(gate.Create(job("numNodes: 2"))), Strings{});
  EXPECT_EQ(Summary(gate.Create(job("numNodes: 4"))), Strings{"warning launch/nodes spec.trainer.numNodes"});
  EXPECT_EQ(
      Summary(gate.Create(job("numNodes: 2, numProcPerNode: 8, resourcesPerNode: {limits: {nvidia.com/gpu: 4}}"))),
      Strings{"warning launch/processes spec.trainer.numProcPerNode"});
}

TEST(Launch, KubeflowJobsThatNeverMeetOrNeverEnd) {
  const auto workers_only = [](std::string_view container, std::string_view spec = "") {
    return With(PyTorchOf(LaunchPod(container), 4, spec), "/spec/pytorchReplicaSpecs/Master", "null");
  };
  EXPECT_EQ(RulesOf(workers_only("command: [torchrun, a.py]")), "kubeflow/no-leader");
  EXPECT_EQ(RulesOf(workers_only("command: [torchrun, --nnodes=4, a.py]")), "launch/rendezvous");
  EXPECT_EQ(RulesOf(workers_only("command: [torchrun, a.py]", "elasticPolicy: {rdzvBackend: c10d}")), "");
  EXPECT_EQ(RulesOf(workers_only("command: [torchrun, --rdzv_backend=c10d, --rdzv_endpoint=job-worker-0, a.py]")), "");
  for (const char* policy :
       {"minReplicas: 5, maxReplicas: 8", "maxReplicas: 8", "standalone: true", "rdzvHost: localhost"}) {
    EXPECT_EQ(RulesOf(workers_only("command: [torchrun, a.py]", fmt::format("elasticPolicy: {{{}}}", policy))),
              "kubeflow/elastic-rendezvous")
        << policy;
  }
  EXPECT_EQ(RulesOf(workers_only("command: [torchrun, a.py]", "elasticPolicy: {minReplicas: 4, maxReplicas: 8}")), "");

  const auto waiting = [](std::string_view scheduling) {
    return MpiOf(LaunchPod(""),
                 fmt::format("launcherCreationPolicy: WaitForWorkersReady, runPolicy: {{schedulingPolicy: {{{}}}}}",
                             scheduling));
  };
  EXPECT_EQ(RulesOf(waiting("minAvailable: 3")), "kubeflow/launcher-gang");
  EXPECT_EQ(RulesOf(waiting("queue: a")), "kubeflow/launcher-gang");
  EXPECT_EQ(RulesOf(waiting("minAvailable: 2")), "");
  EXPECT_EQ(RulesOf(waiting("")), "");

  const Json remade = With(PyTorchOf(LaunchPod("")), "/spec/pytorchReplicaSpecs/Worker/restartPolicy", "ExitCode");
  EXPECT_EQ(RulesOf(With(remade, "/spec/runPolicy/backoffLimit", "3")), "kubeflow/backoff-ignored");
  EXPECT_EQ(RulesOf(With(remade, "/spec/runPolicy/backoffLimit", "0")), "");
}

TEST(Launch, CountsPodSetsOnlyForKueue) {
  Json job = JobSetOf(LaunchPod(""), 1);
  Json& jobs = job["spec"]["replicatedJobs"];
  const auto add = [&] { jobs.push_back(With(jobs[0], "/name", fmt::format("n{}", jobs.size()))); };
  const auto queued = [&] { return With(job, "/metadata/labels", "{kueue.x-k8s.io/queue-name: a}"); };
  while (jobs.size() < 18) add();
  EXPECT_EQ(RulesOf(queued()), "");
  add();
  EXPECT_EQ(RulesOf(queued()), "kueue/pod-sets");
  EXPECT_EQ(RulesOf(job), "");
}

TEST(Launch, WarnsOfMillicoresBesideGpus) {
  const LaunchCase cases[] = {{"limits: {cpu: 32m, nvidia.com/gpu: 1}", "pod/millicores"},
                              {"requests: {cpu: 16m}, limits: {nvidia.com/gpu: 1}", "pod/millicores"},
                              {"requests: {cpu: 50m}, limits: {cpu: 250m, nvidia.com/gpu: 1}", ""},
                              {"limits: {cpu: 32m}", ""}};
  for (const auto& [resources, rules] : cases) {
    EXPECT_EQ(RulesOf(JobSetOf(LaunchPod(fmt::format("resources: {{{}}}", resources)))), rules) << resources;
  }
}

TEST(Launch, JudgesSkyPilotTasks) {
  const std::pair<const char*, const char*> cases[] = {
      {"{num_nodes: 2, run: torchrun --standalone a.py}", "launch/rendezvous"},
      {"{num_nodes: 2, run: torchrun --nnodes=4 --node_rank=$SKYPILOT_NODE_RANK --master_addr=$A a.py}",
       "launch/nodes"},
      {"{resources: {accelerators: 'L4:2'}, run: torchrun --nproc_per_node=8 a.py}", "launch/processes"},
      {"{resources: {accelerators: 'L4:8'}, run: torchrun --standalone --nproc_per_node=8 a.py}", ""},
      {"{setup: 'get ${SKYPILOT_NODE_IPS}'}", "skypilot/setup-variable"},
      {"{setup: 'get $SKYPILOT_SETUP_NODE_RANK ${SKYPILOT_NODE_RANK:-0} # $SKYPILOT_NODE_IPS'}", ""},
      {"{setup: \"echo 'train $SKYPILOT_NODE_RANK' > run.sh\"}", ""},
      {"{resources: {accelerators: H100x8}}", "skypilot/accelerator-count"},
      {"{resources: {accelerators: 8xA100}}", "skypilot/accelerator-count"},
      {"{resources: {accelerators: [A100-80GB x4]}}", "skypilot/accelerator-count"},
      {"{resources: {accelerators: [RTX4090, MI300X, tpu-v4-8, 'H100:8', GTX1080]}}", ""},
      {"{envs: {HF_TOKEN: hf_AbCdEfGhIjKlMnOpQrStUv}}", "skypilot/plain-credential"},
      {"{envs: {HF_TOKEN: null, EOS_TOKEN: end_of_text}}", ""},
  };
  for (const auto& [text, rules] : cases) {
    const Gate gate;
    const Json task = Yaml(text);
    const Verdict verdict =
        Review({.kind = &SkyTaskKind(), .object = &Cells(task), .from_file = true}, gate.settings(), gate.context);
    EXPECT_EQ(RulesOf(verdict), rules) << text;
    for (const Finding& finding : verdict.findings)
      EXPECT_THAT(finding.message + finding.fix, testing::Not(testing::HasSubstr("hf_A")));
  }
}

}  // namespace
}  // namespace jobgate::test
