#include "diagnose/diagnosis.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "base/text.h"
#include "diagnose/evidence_types.h"
#include "document/yaml/reader.h"
#include "queues/kueue/kueue.h"
#include "scene.h"

namespace jobgate::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr std::string_view kBusyNodes =
    "0/2 nodes are available: 2 Insufficient nvidia.com/gpu. preemption: 0/2 nodes are available: 2 No preemption "
    "victims found for incoming pod.";
constexpr std::string_view kNoSuchLabel =
    "0/2 nodes are available: 2 node(s) didn't match Pod's node affinity/selector.";

Scene& WithCordonedNode(Scene& scene) {
  return scene.Complete("nodes").Add(
      "Node", "gpu-0",
      "{spec: {unschedulable: true}, status: {allocatable: {cpu: 96, memory: 1Ti, nvidia.com/gpu: 8}}}");
}

Scene SceneOfExample(const RuleInfo& rule) {
  Scene scene;
  std::string about;
  int pods = 0;
  for (const SourceDocument& document : ReadDocuments(rule.example)) {
    const Json object = document.value->ToJson();
    if (object["kind"] == "PyTorchJob") scene = Scene("pytorchjob", DumpJson(object));
    if (object["kind"] == "Workload")
      scene = Scene("pytorchjob", kJobQueued).Add("Workload", "queued", DumpJson(object));
    if (object["kind"] == "Queue" || object["kind"] == "PodGroup")
      scene.Add(object.value("kind", ""), object["metadata"].value("name", ""), DumpJson(object));
    if (object["kind"] == "Pod") {
      scene.Pod(fmt::format("worker-{}", pods), DumpJson(object));
      about = fmt::format("asr-worker-{}", pods++);
    }
    if (object["kind"] == "Node") scene.Complete("nodes");
    if (object["kind"] == "Node" || object["kind"] == "PersistentVolumeClaim")
      scene.Add(object["kind"].get<std::string>(), object["metadata"]["name"], DumpJson(object));
    if (object["kind"] == "Event")
      scene.Event(about, object.value("type", "Normal"), object.value("reason", ""), object.value("message", ""),
                  DumpJson(object));
  }
  return scene.Complete("persistentvolumeclaims");
}

TEST(StuckRules, EachExampleShowsItsCause) {
  for (const RuleInfo& rule : StuckRules()) {
    SCOPED_TRACE(rule.id);
    EXPECT_TRUE(rule.why.ends_with('.') && rule.fix.ends_with('.'));
    const Diagnosis diagnosis = SceneOfExample(rule).Diagnose();
    const auto cause = std::ranges::find(diagnosis.causes, rule.id, &Cause::rule);
    ASSERT_NE(cause, diagnosis.causes.end());
    EXPECT_FALSE(cause->message.empty() || cause->fix.empty());
    if (rule.severity == Severity::kWarning) {
      EXPECT_EQ(cause->outlook, Outlook::kWaiting);
    }
  }
}

TEST(Diagnose, FindsNothingInAJobThatIsWell) {
  EXPECT_THAT(Scene("pytorchjob", kJobRuns).AllPods(kRunningPod).Causes(), IsEmpty());
  EXPECT_THAT(Scene().AllPods(kRunningPod).Causes(), IsEmpty()) << "its status lags";
  EXPECT_THAT(Scene("pytorchjob", "status: {conditions: [{type: Succeeded, status: 'True'}]}")
                  .Pod("worker-0", Exited(1, 0))
                  .Causes(),
              IsEmpty());
  EXPECT_THAT(Scene("pytorchjob", kJobRuns)
                  .AllPods(kRunningPod)
                  .Pod("worker-replaced", Exited(1, 0))
                  .Event("", "Warning", "FailedCreatePod", "exceeded quota")
                  .Event("asr-worker-0", "Warning", "FailedMount", R"(secret "hub" not found)")
                  .Causes(),
              IsEmpty())
      << "its troubles are over";
}

TEST(Diagnose, MakesOneCauseOfLikePodsAndPointsAtTheField) {
  Scene scene;
  scene.job = With(scene.job, "/spec/pytorchReplicaSpecs/Worker/template/spec/containers/0/envFrom",
                   "[{secretRef: {name: hub}}]");
  scene.Pod("master-0", kRunningPod);
  for (int i = 0; i < 12; ++i)
    scene.Pod(fmt::format("worker-{}", i), Waiting("CreateContainerConfigError", R"(secret "hub" not found)"));
  ASSERT_THAT(scene.Causes(), ElementsAre("stuck/missing-secret needs-action"));
  const Cause cause = scene.First();
  EXPECT_EQ(cause.message, R"(12 of 13 pods cannot start: the Secret "hub" does not exist)");
  EXPECT_EQ(cause.fix, "create the Secret in speech, or correct envFrom[0]");
  EXPECT_EQ(cause.field, "spec.pytorchReplicaSpecs.Worker.template.spec.containers[0].envFrom[0].secretRef.name");
  EXPECT_EQ(cause.objects.at(2), "Pod/asr-worker-2");
}

TEST(Diagnose, FollowsOwnersByUidAndNotByName) {
  const std::string stale = Waiting("ErrImagePull", "not found");
  EXPECT_THAT(Scene("pytorchjob", kJobRuns).AllPods(kRunningPod).Pod("worker-9", stale, "an-earlier-asr").Causes(),
              IsEmpty());

  Scene train("trainjob", "status: {}");
  train.Add("JobSet", "asr", "{}").Add("Job", "asr-node-0", "{}", "asr").Pod("node-0-0", stale, "asr-node-0");
  EXPECT_THAT(train.Causes(), ElementsAre("stuck/image needs-action")) << "the operator is not to blame";

  Scene ring;
  ring.Add("PodGroup", "a", "{metadata: {uid: uid-job}, status: {phase: Running}}");
  EXPECT_THAT(ring.Causes(), ElementsAre("stuck/unknown unknown"));
}

TEST(Diagnose, ReadsOnlyEventsAboutThisJobThatAreNotOurs) {
  const auto cause_with = [](std::string_view patch) {
    Json event =
        Yaml("{type: Warning, reason: FailedCreatePod, message: m, involvedObject: {kind: PyTorchJob, name: asr}}");
    event.merge_patch(Yaml(patch));
    return Scene().Add("Event", "e", DumpJson(event)).First().rule;
  };
  EXPECT_EQ(cause_with("{}"), "stuck/refused");
  EXPECT_EQ(cause_with("involvedObject: {uid: uid-job}"), "stuck/refused");
  for (const char* other : {"involvedObject: {uid: earlier}", "involvedObject: {kind: Service}", "type: Normal",
                            "source: {component: jobgate}"}) {
    EXPECT_EQ(cause_with(other), "stuck/unknown") << other;
  }
  EXPECT_THAT(Scene()
                  .Event("", "Warning", "FailedCreatePod", "earlier")
                  .Event("", "Warning", "FailedCreatePod", "latest")
                  .First()
                  .message,
              HasSubstr("FailedCreatePod: latest"));
  Scene train("trainjob", "status: {}");
  EXPECT_THAT(train.Add("JobSet", "asr", "{}").Event("asr", "Warning", "JobCreationFailed", "m").First().message,
              HasSubstr("JobSet/asr cannot create what it needs: JobCreationFailed: m"));
}

TEST(Diagnose, NamesAnInvalidManifestOrAMissingRuntimeButNoMereWarning) {
  Scene invalid("pytorchjob", "status: {}");
  invalid.job = With(invalid.job, "/spec/pytorchReplicaSpecs/Worker/template/spec/containers/0/resources",
                     "{requests: {cpu: 3}, limits: {cpu: 1}}");
  EXPECT_THAT(invalid.First().field, HasSubstr("resources.requests.cpu"));
  EXPECT_FALSE(invalid.Diagnose().is_hopeless()) << "the operator may be down as well";
  EXPECT_TRUE(invalid.Event("", "Warning", "FailedCreatePod", "Pod is invalid").Diagnose().is_hopeless());

  Scene train("trainjob", "status: {}");
  train.Complete("clustertrainingruntimes.trainer.kubeflow.org");
  EXPECT_THAT(Describe(train.First()), testing::StartsWith("spec.runtimeRef"));
  const Json runtime =
      Example("clustertrainingruntime", "metadata: {labels: {trainer.kubeflow.org/support: deprecated}}");
  train.Add("ClusterTrainingRuntime", "any", DumpJson(runtime));
  EXPECT_THAT(train.Causes(), ElementsAre("stuck/no-operator needs-action"));
  EXPECT_THAT(train.First().fix, HasSubstr("check that the operator for trainjobs"));
  EXPECT_THAT(train.Add("JobSet", "asr", "status: null").First().fix, HasSubstr("check that the operator for jobsets"));
}

TEST(Diagnose, GivesAnOperatorAndASchedulerAMoment) {
  Scene silent("pytorchjob", "status: {}");
  Scene unseen = Scene().AllPods("{}");
  silent.now = unseen.now = ParseTime("2026-06-01T11:00:03Z").value();
  EXPECT_THAT(silent.Causes(), ElementsAre("stuck/no-operator waiting"));
  EXPECT_THAT(unseen.Causes(), ElementsAre("stuck/no-scheduler waiting"));
}

TEST(Diagnose, SaysWhatItLookedAtWhenItDoesNotKnow) {
  const Cause cause = Scene().Forget(kEvents).First();
  EXPECT_THAT(cause.message, HasSubstr("its pods (0)"));
  EXPECT_THAT(cause.message, HasSubstr("not read: events"));
  EXPECT_FALSE(Scene().Forget("pods").Diagnose().in_trouble());
}

struct Expected {
  std::string evidence;
  std::string cause;
  bool hopeless;  // onStuck may stop the job.
};

void ExpectFirstCause(const Scene& scene, const Expected& expected) {
  SCOPED_TRACE(expected.evidence);
  EXPECT_EQ(scene.Causes().at(0), expected.cause);
  EXPECT_EQ(scene.Diagnose().is_hopeless(), expected.hopeless);
}

TEST(Diagnose, SuggestsALocalQueueAndDoesNotGuessAtAQueueThatItCannotRead) {
  Scene scene("pytorchjob", kJobQueued);
  EXPECT_THAT(scene.Forget(kueue::kWorkloads).Causes(), ElementsAre("stuck/unknown unknown"));
  EXPECT_FALSE(scene.Diagnose().in_trouble());
  scene.Add("LocalQueue", "gpu", "{}").Complete("localqueues.kueue.x-k8s.io");
  EXPECT_EQ(scene.First().fix, R"(did you mean "gpu"?)");
}

TEST(Diagnose, NeverCallsAMultiKueueJobStuck) {
  for (const char* suspend : {"true", "false"}) {
    Scene scene("pytorchjob", kJobQueued);
    scene.job.erase("status");
    scene.job["spec"]["runPolicy"] =
        Yaml(fmt::format("{{managedBy: kueue.x-k8s.io/multikueue, suspend: {}}}", suspend));
    EXPECT_FALSE(scene.Diagnose().in_trouble());
    EXPECT_EQ(scene.First().outlook, Outlook::kWaiting);
  }
}

TEST(Diagnose, ReadsAVolcanoQueueThroughThePodGroupOfAnyKind) {
  const Expected cases[] = {
      {"{status: {state: Open}, spec: {capability: {nvidia.com/gpu: 4, cpu: 0}}}", "stuck/queue-busy waiting", false},
      {"{status: {state: Open}, spec: {capability: {nvidia.com/gpu: 3}}}", "stuck/queue-too-small needs-action", false},
      {"{status: {state: Closed}}", "stuck/queue-stopped needs-action", false},
      {"{metadata: {name: another}}", "stuck/queue-missing needs-action", true},
  };
  for (const Expected& expected : cases) {
    for (const char* example : {"pytorchjob", "volcano-job"}) {
      Scene scene(example, "status: {state: {phase: Pending}, conditions: [{type: Created, status: 'True'}]}");
      Json& spec = scene.job["spec"];
      (spec.contains("tasks") ? spec : spec["runPolicy"]["schedulingPolicy"])["queue"] = "night";
      scene.Add("PodGroup", "g",
                "{spec: {queue: night, minResources: {nvidia.com/gpu: 4, cpu: 8}}, status: {phase: Pending}}");
      scene.Event("g", "Normal", "Unschedulable", "queue resource quota insufficient: insufficient nvidia.com/gpu");
      ExpectFirstCause(scene.Add("Queue", "night", expected.evidence).Complete("queues.scheduling.volcano.sh"),
                       expected);
    }
  }
}

TEST(Diagnose, CountsTheGpusThatAPartOfAGangHolds) {
  Scene scene("pytorchjob", kJobRuns);
  WithCordonedNode(scene)
      .Pod("master-0", kRunningPod)
      .Pod("worker-0", kRunningPod)
      .Pod("worker-1", kRunningPod)
      .Pod("worker-2", Unschedulable(kBusyNodes));
  ASSERT_THAT(scene.Causes(), ElementsAre("stuck/nodes-busy waiting", "stuck/partial-gang waiting"));
  EXPECT_EQ(scene.Diagnose().causes[1].message, "3 of 4 pods hold 3 GPUs while 1 waits for a node");
  EXPECT_TRUE(scene.Diagnose().in_trouble());
}

TEST(Diagnose, ReadsMountsInEventsUntilTheyHaveWorked) {
  Scene scene;
  scene.job = With(scene.job, "/spec/pytorchReplicaSpecs/Worker/template/spec/volumes",
                   "[{name: keys, secret: {secretName: hub}}]");
  scene.Pod("worker-0", Waiting("ContainerCreating"));
  EXPECT_EQ(Scene(scene).Complete("secrets").First().rule, "stuck/starting") << "nothing mounts it";
  scene.job = With(scene.job, "/spec/pytorchReplicaSpecs/Worker/template/spec/containers/0/volumeMounts",
                   "[{name: keys, mountPath: /keys}]");
  EXPECT_EQ(Scene(scene).Complete("secrets").First().rule, "stuck/missing-secret") << "with no event left";
  scene.Event("asr-worker-0", "Warning", "FailedMount",
              R"(MountVolume.SetUp failed for volume "keys" : secret "hub" not found)");
  scene.Event("asr-worker-0", "Warning", "FailedMount",
              "Unable to attach or mount volumes: timed out waiting for the condition");
  EXPECT_EQ(scene.First().fix, "create the Secret in speech, or correct volumes[0]");
  EXPECT_THAT(scene.Event("asr-worker-0", "Normal", "Pulling", "").Causes(), ElementsAre("stuck/starting waiting"));

  EXPECT_THAT(Scene()
                  .AllPods(Waiting("CreateContainerConfigError", "couldn't find key lr in ConfigMap speech/run"))
                  .First()
                  .message,
              HasSubstr(R"(the ConfigMap "run" has no key "lr")"));
}

constexpr std::string_view kCrashingPod = R"(
  spec: {nodeName: gpu-0}
  status:
    phase: Running
    containerStatuses:
    - {name: pytorch, restartCount: 6, state: {waiting: {reason: CrashLoopBackOff}},
       lastState: {terminated: {exitCode: 1, startedAt: '2026-06-01T11:58:00Z', finishedAt: '2026-06-01T11:58:30Z'}}})";

TEST(Diagnose, PutsThePeerThatOthersWaitForFirst) {
  const std::string in_init =
      "{spec: {nodeName: a}, status: {initContainerStatuses: [{name: init-pytorch, restartCount: 2, state: {waiting: "
      "{reason: CrashLoopBackOff}}}]}}";
  EXPECT_THAT(Scene()
                  .Pod("worker-0", in_init)
                  .Pod("worker-1", in_init)
                  .Pod("master-0", Waiting("ErrImagePull", "not found"))
                  .Causes(),
              ElementsAre("stuck/image needs-action", "stuck/waits-for-peer waiting"));

  Scene timing_out;
  WithCordonedNode(timing_out).Pod("worker-0", kCrashingPod).Pod("master-0", Unschedulable(kBusyNodes));
  EXPECT_THAT(timing_out.Causes(),
              ElementsAre("stuck/nodes-busy waiting", "stuck/crash-loop waiting", "stuck/partial-gang waiting"));
}

TEST(Diagnose, SeesACrashLoopBetweenItsCrashesButNotAfterThem) {
  EXPECT_TRUE(Scene("pytorchjob", kJobRuns).AllPods(kCrashingPod).Diagnose().in_trouble());
  const auto running_since = [](const char* time) {
    return Scene("pytorchjob", kJobRuns)
        .AllPods(DumpJson(With(Yaml(kCrashingPod), "/status/containerStatuses/0/state",
                               fmt::format("{{running: {{startedAt: '2026-06-01T{}Z'}}}}", time))));
  };
  EXPECT_THAT(running_since("11:59:50").Causes(), ElementsAre("stuck/crash-loop needs-action"));
  EXPECT_THAT(running_since("11:55:00").Causes(), IsEmpty());
}

TEST(Diagnose, SparesAJobThatHasThePodsThatItNeeds) {
  const auto is_stuck = [](const char* example, std::string_view patch, const Strings& running, const char* broken) {
    Scene scene(example, patch);
    for (const std::string& name : running) scene.Pod(name, kRunningPod);
    for (int i = 0; i < 8; ++i) scene.Pod(fmt::format("{}{}", broken, i), kCrashingPod);
    const Diagnosis diagnosis = scene.Diagnose();
    EXPECT_EQ(diagnosis.causes.at(0).rule, "stuck/crash-loop");
    return diagnosis.in_trouble();
  };
  const std::string elastic = fmt::format("{}\nspec: {{elasticPolicy: {{minReplicas: 2, maxReplicas: 4}}}}", kJobRuns);
  EXPECT_FALSE(is_stuck("pytorchjob", elastic, {"master-0", "worker-0"}, "worker-1"));
  EXPECT_TRUE(is_stuck("pytorchjob", elastic, {"master-0"}, "worker-1"));
  EXPECT_TRUE(is_stuck("pytorchjob", kJobRuns, {"master-0", "worker-0", "worker-2"}, "worker-1"));

  const std::string batch = "status: {ready: 1, active: 2}";
  EXPECT_FALSE(is_stuck("batch-job", batch, {"a"}, "b"));
  EXPECT_TRUE(is_stuck("batch-job", batch + "\nspec: {template: {spec: {subdomain: peers}}}", {"a"}, "b"));

  EXPECT_FALSE(is_stuck("raycluster", "status: {state: ready}", {"head-a"}, "gpu-a"));
  EXPECT_TRUE(is_stuck("raycluster", "status: {state: ready}", {"gpu-a"}, "head-a"));
  EXPECT_FALSE(is_stuck("rayjob", "status: {jobDeploymentStatus: Running, jobStatus: RUNNING}", {"head-a"}, "gpu-a"));
  EXPECT_TRUE(is_stuck("rayjob", "status: {jobDeploymentStatus: Running}", {"head-a", "gpu-a"}, "submitter-a"));
}

TEST(Diagnose, StopsNoJobForItsSidecar) {
  for (const bool in_sidecar : {true, false}) {
    Scene scene;
    const Json containers = Yaml("[{name: pytorch, image: 'r.io/a:1'}, {name: logs, image: 'r.io/b:1'}]");
    for (Json& role : scene.job["spec"]["pytorchReplicaSpecs"]) role["template"]["spec"]["containers"] = containers;
    scene.AllPods(fmt::format(
        "{{spec: {{nodeName: a, containers: {}}}, status: {{phase: Running, containerStatuses: [{{name: {}, state: "
        "{{running: {{}}}}}}, {{name: {}, state: {{waiting: {{reason: InvalidImageName}}}}}}]}}}}",
        DumpJson(containers), in_sidecar ? "pytorch" : "logs", in_sidecar ? "logs" : "pytorch"));
    EXPECT_TRUE(scene.Diagnose().in_trouble());
    EXPECT_EQ(scene.Diagnose().is_hopeless(), !in_sidecar);
  }
}

TEST(Diagnose, StopsNoJobThatCrashes) {
  for (const char* how : {"{exitCode: 1}", "{exitCode: 127}", "{exitCode: 137, reason: OOMKilled}",
                          "{exitCode: 128, reason: StartError, message: no driver}"}) {
    const Json pod = With(Yaml(kCrashingPod), "/status/containerStatuses/0/lastState/terminated", how);
    const Diagnosis diagnosis = Scene("pytorchjob", kJobRuns).AllPods(DumpJson(pod)).Diagnose();
    EXPECT_TRUE(diagnosis.in_trouble()) << how;
    EXPECT_FALSE(diagnosis.is_hopeless()) << how;
  }
}

TEST(Diagnose, StopsNoJobForAContainerThatWasAddedToItsPods) {
  Scene scene;
  scene.AllPods(
      "{spec: {nodeName: a, initContainers: [{name: vault, image: 'r.io/v:1'}]}, status: {initContainerStatuses: "
      "[{name: vault, state: {waiting: {reason: InvalidImageName}}}]}}");
  EXPECT_TRUE(scene.Diagnose().in_trouble());
  EXPECT_FALSE(scene.Diagnose().is_hopeless());
  for (Json& role : scene.job["spec"]["pytorchReplicaSpecs"])
    role["template"]["spec"]["initContainers"] = Yaml("[{name: vault, image: 'r.io/v:1'}]");
  EXPECT_TRUE(scene.Diagnose().is_hopeless());
}

TEST(Diagnose, DoesNotSayWaitOfAQueuedJobThatFitsNoNode) {
  const auto causes = [](std::string_view node) {
    Scene scene("pytorchjob", "status: {conditions: [{type: Created, status: 'True'}]}");
    scene.Event("", "Warning", "FailedCreatePod",
                "is forbidden: exceeded quota: q, requested: pods=1, limited: pods=9");
    return scene.Complete("nodes").Add("Node", "a", node).Causes();
  };
  EXPECT_THAT(causes("status: {allocatable: {cpu: 96, memory: 1Ti, nvidia.com/gpu: 8}}"),
              ElementsAre("stuck/quota-in-use waiting"));
  EXPECT_THAT(causes("status: {allocatable: {cpu: 96, memory: 1Ti, nvidia.com/gpu: 2}}"),
              ElementsAre("cluster/gang unknown", "stuck/quota-in-use waiting"));
  EXPECT_EQ(causes("status: {allocatable: {cpu: 96, memory: 1Ti}}").at(0), "cluster/node unknown");
  EXPECT_THAT(causes("{spec: {unschedulable: true}, status: {allocatable: {cpu: 96, memory: 1Ti, nvidia.com/gpu: 8}}}"),
              testing::Each(testing::EndsWith("waiting")));
}

TEST(Diagnose, WeighsARefusalByTheQuotaAsItIsAndByTheJobsOwnPods) {
  const auto refused = [](int asked, int limit) {
    return Scene()
        .Pod("master-0", kRunningPod)
        .Event("", "Warning", "FailedCreatePod",
               fmt::format("is forbidden: exceeded quota: q, requested: requests.nvidia.com/gpu={0}, used: "
                           "requests.nvidia.com/gpu={1}, limited: requests.nvidia.com/gpu={1}",
                           asked, limit));
  };
  EXPECT_EQ(refused(1, 8).Causes().at(0), "stuck/quota-in-use waiting");
  EXPECT_EQ(refused(1, 1).Causes().at(0), "stuck/refused needs-action");
  EXPECT_FALSE(refused(1, 1).Diagnose().is_hopeless());
  EXPECT_EQ(refused(16, 8).Causes().at(0), "stuck/refused needs-action");
  EXPECT_EQ(refused(16, 8).Add("ResourceQuota", "q", "spec: {hard: {requests.nvidia.com/gpu: 512}}").Causes().at(0),
            "stuck/quota-in-use waiting");
}

TEST(Diagnose, DoesNotWaitForAQueueThatIsBeingDeleted) {
  const auto first = [](std::string_view local, std::string_view shared) {
    Scene scene("pytorchjob", kJobQueued);
    scene.Add("Workload", "w", "spec: {queueName: gpus}");
    scene.Add("LocalQueue", "gpus", fmt::format("{{metadata: {{{}}}, spec: {{clusterQueue: all}}}}", local));
    scene.Add("ClusterQueue", "all", fmt::format("{{metadata: {{{}}}, spec: {{namespaceSelector: {{}}}}}}", shared));
    return scene.First().message;
  };
  const char* deleted = "deletionTimestamp: '2026-06-01T11:30:00Z'";
  EXPECT_THAT(first(deleted, ""), HasSubstr(R"(the LocalQueue "gpus" is being deleted)"));
  EXPECT_THAT(first("", deleted), HasSubstr(R"(the ClusterQueue "all" is being deleted)"));
}

TEST(Diagnose, StopsNoJobForARefusalThatMayBeOver) {
  Scene refused;
  refused.job = With(refused.job, "/spec/pytorchReplicaSpecs/Worker/template/spec/serviceAccountName", "tuner");
  refused.Event("", "Warning", "FailedCreatePod", R"(is forbidden: serviceaccount "tuner" not found)");
  EXPECT_FALSE(refused.Diagnose().is_hopeless()) << "only a message says that it is missing";
  EXPECT_TRUE(refused.Complete("serviceaccounts").Diagnose().is_hopeless());
  EXPECT_THAT(Scene(refused).Add("ServiceAccount", "tuner", "{}").Causes(), ElementsAre("stuck/refused waiting"));
  const Json next_try = With(Yaml(kRunningPod), "/metadata", "{creationTimestamp: '2026-06-01T11:55:03Z'}");
  EXPECT_FALSE(refused.Pod("master-0", DumpJson(next_try)).Diagnose().is_hopeless());

  for (const char* passing :
       {"failed calling webhook", "exceeded quota: q, requested: cpu=2, used: cpu=7, limited: cpu=8",
        "exceeded quota: q, requested: cpu=2, used: cpu=0, limited: cpu=0"}) {
    Scene flawed;
    flawed.job = With(flawed.job, "/spec/pytorchReplicaSpecs/Worker/template/spec/containers/0/resources",
                      "{requests: {cpu: 3}, limits: {cpu: 1}}");
    EXPECT_FALSE(flawed.Event("", "Warning", "FailedCreatePod", passing).Diagnose().is_hopeless()) << passing;
  }
}

TEST(Diagnose, TakesACronJobBetweenRunsForWellAndReadsOnlyItsLatestRun) {
  Scene scene("cronjob", "status: {}");
  EXPECT_THAT(scene.Causes(), IsEmpty());
  EXPECT_THAT(Scene(scene).Event("", "Warning", "FailedCreate", "Job is invalid").Causes(),
              ElementsAre("stuck/refused final"));
  scene.Add("Job", "asr-1", "{}").Pod("1-a", Exited(1, 0), "asr-1");
  EXPECT_THAT(scene.Causes(), ElementsAre("stuck/exit-code waiting"));
  EXPECT_FALSE(scene.Diagnose().in_trouble());
  scene.Add("Job", "asr-2", "{}").Pod("2-a", "status: {phase: Succeeded}", "asr-2");
  EXPECT_THAT(scene.Causes(), IsEmpty());
  scene.job["status"] = Yaml("active: [{name: asr-3}]");
  scene.Add("Job", "asr-3", "{}").Event("asr-3", "Warning", "FailedCreate", "is forbidden: violates PodSecurity");
  EXPECT_THAT(scene.Causes(), ElementsAre("stuck/refused needs-action"));
}

TEST(Diagnose, NamesThePodThatFailedFirstAndNotThoseThatFollowed) {
  Scene scene("pytorchjob", kJobFailed);
  for (int i = 0; i < 64; ++i)
    scene.Pod(fmt::format("worker-{}", i), i == 41 ? Exited(137, 11, "OOMKilled") : Exited(1, 10 + i % 30));
  ASSERT_THAT(scene.Causes(), ElementsAre("stuck/out-of-memory final"));
  const Cause cause = scene.First();
  EXPECT_EQ(
      cause.message,
      R"(asr-worker-41 failed first: its container "pytorch" ran out of memory (OOMKilled) at its limit of 2Gi; 63 other pods followed)");
  EXPECT_THAT(cause.objects, ElementsAre("Pod/asr-worker-41"));
  EXPECT_THAT(cause.field, testing::EndsWith("Worker.template.spec.containers[0].resources.limits.memory"));
  EXPECT_EQ(cause.log.value().pod, "asr-worker-41");
}

std::string WithRunningProxy(const std::string& ended_pod) {
  Json pod = Yaml(ended_pod);
  pod["status"]["phase"] = "Running";
  pod["status"]["conditions"].push_back(Yaml("{type: Ready, status: 'False'}"));
  pod["status"]["containerStatuses"].push_back(
      Yaml("{name: istio-proxy, state: {running: {}}, lastState: "
           "{terminated: {exitCode: 9, finishedAt: '2026-06-01T09:00:00Z'}}}"));
  return DumpJson(pod);
}

TEST(Diagnose, NamesAFailedContainerWhosePodHasNotEnded) {
  const auto scene_of = [](const std::string& ended) {
    return Scene("pytorchjob", kJobRuns).AllPods(WithRunningProxy(ended));
  };
  Scene scene = scene_of(Exited(42, 0));
  ASSERT_THAT(scene.Causes(), ElementsAre("stuck/exit-code needs-action"));
  EXPECT_THAT(scene.First().message, testing::ContainsRegex("exited with code 42.*its pod has not ended"));
  EXPECT_FALSE(scene.Diagnose().in_trouble()) << "it may have been only a helper";
  scene.now = ParseTime("2026-06-01T11:30:05Z").value();
  EXPECT_THAT(scene.Causes(), ElementsAre("stuck/exit-code waiting"));
  EXPECT_THAT(scene_of(Exited(137, 0, "OOMKilled")).Causes(), ElementsAre("stuck/out-of-memory needs-action"));
}

TEST(Diagnose, WeighsFailuresByTheirTimeAndKind) {
  const auto first = [](const std::string& one, const std::string& other) {
    return Scene("pytorchjob", kJobFailed).Pod("master-0", one).Pod("worker-0", other).First();
  };
  EXPECT_THAT(first(Exited(137, 20, "OOMKilled"), Exited(127, 5)).message,
              HasSubstr("worker-0 failed first: its container \"pytorch\" exited with code 127"));
  EXPECT_EQ(first(Exited(137, 5), Exited(1, 9)).rule, "stuck/exit-code") << "137 is not proof of memory";
  EXPECT_THAT(first(Exited(143, 5), Exited(1, 5)).objects, ElementsAre("Pod/asr-worker-0"));
  EXPECT_THAT(first(Exited(1, 5), Exited(1, 5)).message, HasSubstr("1 other pod failed in the same second"));
  const std::string preempted = DumpJson(With(Yaml(Exited(143, 40)), "/status/conditions",
                                              "[{type: DisruptionTarget, status: 'True', reason: "
                                              "PreemptionByScheduler, lastTransitionTime: '2026-06-01T11:30:10Z'}]"));
  EXPECT_EQ(first(Exited(1, 20), preempted).rule, "stuck/preempted");

  Scene gone("pytorchjob", kJobFailed);
  gone.Event("", "Normal", "ExitedWithCode", "Pod: speech.asr-worker-2 exited with code 3");
  EXPECT_THAT(gone.First().message, HasSubstr("asr-worker-2 failed: it exited with code 3"));

  Scene late(
      "pytorchjob",
      "status: {conditions: [{type: Failed, status: 'True', message: it was active longer than specified deadline}]}");
  EXPECT_THAT(late.AllPods(Exited(137, 1)).Causes(), ElementsAre("stuck/deadline final"));
}

TEST(Diagnose, KeepsOtherProgramsTextOnOneLine) {
  const Cause cause = Scene().AllPods(Waiting("ErrImagePull", "a\nb\x1b[2J" + std::string(5000, 'x'))).First();
  EXPECT_THAT(cause.message, Not(testing::ContainsRegex("[\n\x1b]")));
  EXPECT_LT(cause.message.size(), 1000);
}

template <typename T>
T AnyOf(const std::vector<T>& choices) {
  return choices.at(*rc::gen::resize(100, rc::gen::inRange<size_t>(0, choices.size())));
}

const Strings& PodSamples() {
  static const Strings kPods = {std::string(kRunningPod),
                                std::string(kRunningPod),
                                std::string(kCrashingPod),
                                "{}",
                                Waiting("ContainerCreating"),
                                Waiting("ErrImagePull", "not found"),
                                Unschedulable(kBusyNodes),
                                Unschedulable(kNoSuchLabel),
                                Exited(1, 3),
                                WithRunningProxy(Exited(1, 3)),
                                Exited(137, 3, "OOMKilled"),
                                "status: {phase: Succeeded}"};
  return kPods;
}

TEST(Diagnose, OfWhatTheCacheKeepsAgreesOnWhetherAJobIsInTrouble) {
  EXPECT_TRUE(rc::check([] {
    Scene scene("pytorchjob", AnyOf<std::string_view>({"{}", kJobRuns, kJobRuns, kJobQueued}));
    const std::string usual = AnyOf(PodSamples());
    for (const char* name : {"master-0", "worker-0", "worker-1"}) scene.Pod(name, usual);
    scene.Pod("worker-2", AnyOf(PodSamples()));
    RC_ASSERT(scene.Diagnose(true).in_trouble() == scene.Diagnose().in_trouble());
  }));
}

TEST(Diagnose, TakesPodsWithAnyFieldMistyped) {
  EXPECT_TRUE(rc::check([] {
    Json pod = Yaml(AnyOf(PodSamples()));
    pod["status"]["initContainerStatuses"] = Json(pod["status"]["containerStatuses"]);
    const Json leaves = pod.flatten();
    Strings places;
    for (const auto& leaf : leaves.items()) places.push_back(leaf.key());
    Json::json_pointer place(AnyOf(places));
    if (AnyOf<int>({0, 1}) == 1) place = place.parent_pointer();
    pod[place] = Yaml(AnyOf<std::string>({"[]", "{}", "''", "-1", "9223372036854775807", "[[]]", "true"}));
    const Scene scene =
        Scene("pytorchjob", AnyOf<std::string_view>({"{}", kJobRuns, kJobFailed})).Pod("worker-0", DumpJson(pod));
    for (const bool screening : {false, true}) {
      for (const Cause& cause : scene.Diagnose(screening).causes)
        RC_ASSERT(!cause.message.empty() && !cause.fix.empty());
    }
  }));
}

TEST(Diagnosis, NamesAMissingRuntimeButNoMereWarning) {
  Scene scene("trainjob", "{status: {}}");
  scene.Complete("clustertrainingruntimes.trainer.kubeflow.org");
  EXPECT_THAT(scene.First().field, testing::StartsWith("spec.runtimeRef"));
}

TEST(Diagnosis, RelaysNoCredential) {
  const std::string job =
      "{spec: {pytorchReplicaSpecs: {Master: {template: {spec: {containers: [{name: pytorch, image: a:1, env: "
      "[{name: HF_TOKEN, value: CANARY-one}]}]}}}}}, status: {conditions: [{type: Failed, status: 'True', message: "
      "'it ran wandb login --api-key CANARY-two'}]}}";
  Scene scene("pytorchjob", job);
  scene.Pod("master-0",
            "{spec: {nodeName: gpu-0}, status: {phase: Failed, containerStatuses: [{name: pytorch, state: {terminated: "
            "{exitCode: 1, message: \"CANARY-one is invalid\\n+ export WANDB_API_KEY=CANARY-three\"}}}]}}");
  const Diagnosis diagnosis = scene.Diagnose();
  EXPECT_THAT(diagnosis.causes.at(0).message, HasSubstr(R"(*** is invalid\n+ export WANDB_API_KEY=***)"));
  EXPECT_EQ(diagnosis.state.message, "it ran wandb login --api-key ***");
}

}  // namespace
}  // namespace jobgate::test
