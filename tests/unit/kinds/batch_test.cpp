#include "kinds/batch/batch.h"
#include "base/text.h"
#include "kinds/cases.h"

namespace jobgate::test {
namespace {

const std::string kJobLimits = "/spec/template/spec/containers/0/resources/limits";
constexpr const char* kStrict = "requiredLabels: [owner], defaults: {env: {A: b}}";

Json Backup() { return With(Example("batch-job"), kJobLimits, "{cpu: 1}"); }
Json NightlyBackup() { return With(Example("cronjob"), "/spec/jobTemplate" + kJobLimits, "{cpu: 1}"); }

// Whether the policy both refuses the job and gives it defaults; it must do both or neither.
bool Reaches(const std::string& match, const Json& job, const std::string& user = "alice") {
  Gate gate("{" + match + kStrict + "}");
  gate.user.name = user;
  const Verdict verdict = gate.Create(job);
  EXPECT_EQ(verdict.decision == Decision::kDeny, verdict.patch.text().find(R"("name":"A")") != std::string::npos);
  return verdict.decision == Decision::kDeny;
}

TEST(BatchSelection, PolicyReachesOnlyTrainingWork) {
  EXPECT_TRUE(Reaches("", Example("batch-job")));
  EXPECT_TRUE(Reaches("", Example("cronjob")));
  EXPECT_FALSE(Reaches("", Backup()));
  EXPECT_FALSE(Reaches("", NightlyBackup()));
  const std::string label = "/metadata/labels/kueue.x-k8s.io~1queue-name";
  EXPECT_TRUE(Reaches("", With(Backup(), label, "q")));
  EXPECT_TRUE(Reaches("", With(NightlyBackup(), "/spec/jobTemplate" + label, "q")));
  EXPECT_TRUE(Reaches("", With(Backup(), "/spec/template/spec/resourceClaims", "[{name: a, resourceClaimName: b}]")));
  for (const char* resource : {"amd.com/gpu", "google.com/tpu", "nvidia.com/mig-1g.5gb", "huawei.com/Ascend910",
                               "aws.amazon.com/neuroncore", "habana.ai/gaudi", "gpu.intel.com/i915"}) {
    EXPECT_TRUE(Reaches("", With(Backup(), kJobLimits, fmt::format("{{{}: 1}}", resource)))) << resource;
  }
  for (const char* limits : {"{nvidia.com/gpu: 0}", "{smarter-devices/fuse: 1}", "{example.com/throughput: 1}"}) {
    EXPECT_FALSE(Reaches("", With(Backup(), kJobLimits, limits))) << limits;
  }
}

TEST(BatchSelection, NamingAKindReachesAllOfIt) {
  const std::string jobs = "match: {kinds: [Job.batch]}, ";
  EXPECT_TRUE(Reaches(jobs, Backup()));
  EXPECT_TRUE(Reaches(jobs, NightlyBackup()));
  EXPECT_FALSE(Reaches(jobs, Example("volcano-job")));
  EXPECT_FALSE(Reaches("match: {kinds: [Job.batch], namespaces: [other]}, ", Backup()));
  EXPECT_TRUE(Reaches("match: {kinds: [CronJob]}, ", NightlyBackup()));
  EXPECT_FALSE(Reaches("match: {kinds: [CronJob]}, ", Example("batch-job")));
}

TEST(BatchSelection, JobStillMeansVolcanos) {
  const std::string match = "match: {kinds: [Job]}, ";
  EXPECT_TRUE(Reaches(match, Example("volcano-job")));
  EXPECT_FALSE(Reaches(match, Example("batch-job")));
  EXPECT_FALSE(Reaches(match, Example("cronjob")));
}

TEST(BatchSelection, OtherJobsAreCheckedButNeverMarked) {
  const Json broken = With(Backup(), "/spec/template/spec/containers/0/image", "'a:1 '");
  EXPECT_EQ(Gate().Create(broken).decision, Decision::kDeny);
  EXPECT_EQ(Gate("onInvalid: MarkFailed").Create(broken).decision, Decision::kDeny);
  EXPECT_EQ(Gate("{onInvalid: MarkFailed, match: {kinds: [Job.batch]}}").Create(broken).decision,
            Decision::kMarkFailed);
  // What a policy forgives, it forgives these too.
  EXPECT_EQ(Gate("onInvalid: Warn").Create(broken).decision, Decision::kAllow);
  EXPECT_EQ(Gate("rules: {pod/image: 'off'}").Create(broken).decision, Decision::kAllow);
  EXPECT_EQ(Gate("rules: {batch/counts: error}").Create(With(Backup(), "/spec/parallelism", "0")).decision,
            Decision::kAllow);
}

TEST(BatchSelection, AMarkOutlivesTheQueueLabelThatItWithholds) {
  const Gate gate("{action: MarkFailed, requiredLabels: [owner]}");
  const Json held = gate.Stored(With(Backup(), "/metadata/labels/kueue.x-k8s.io~1queue-name", "q"));
  EXPECT_EQ(held["spec"]["suspend"], true);
  EXPECT_EQ(gate.Stored(held), held);
  EXPECT_EQ(gate.Create(held).decision, Decision::kMarkFailed);
}

TEST(Children, AreKnownByTheirWriterAndNotByTheirOwner) {
  const std::string owner = "[{apiVersion: ray.io/v1, kind: RayJob, name: tune, uid: '1', controller: true}]";
  for (const char* name : {"batch-job", "raycluster"}) {
    const Json child = With(Example(name), "/metadata/ownerReferences", owner);
    EXPECT_TRUE(Reaches("", child)) << name;
    EXPECT_FALSE(Reaches("", child, "system:serviceaccount:ray-system:kuberay-operator")) << name;
  }
  for (const char* account :
       {"kube-system:cronjob-controller", "jobset-system:jobset-controller-manager", "mpi-operator:mpi-operator"}) {
    const std::string user = std::string("system:serviceaccount:") + account;
    EXPECT_FALSE(Reaches("match: {kinds: [Job.batch]}, ", Example("batch-job"), user)) << account;
    EXPECT_TRUE(Reaches("", Example("raycluster"), user)) << account;
  }
}

TEST(BatchRules, JobsTakeTheirTemplatesLabels) {
  const Json job =
      With(With(Example("batch-job"), "/metadata/labels", "null"), "/spec/template/metadata/labels", "{owner: ada}");
  const Gate gate("{requiredLabels: [owner], defaults: {labels: {tier: gpu}}}");
  EXPECT_EQ(gate.Create(job).decision, Decision::kAllow);
  EXPECT_EQ(gate.Stored(job)["metadata"]["labels"], Yaml("{owner: ada, tier: gpu}"));
  EXPECT_EQ(gate.Stored(job)["spec"], job["spec"]);
}

TEST(BatchRules, AQueueBelongsOnACronJobsTemplate) {
  const Json job = Example("cronjob");
  const std::string label = "/metadata/labels/kueue.x-k8s.io~1queue-name";
  for (const std::string system : {"", "queueSystem: Kueue, "}) {
    const Json stored = Gate("{" + system + "defaults: {queue: q}}").Stored(job);
    EXPECT_EQ(stored[Json::json_pointer("/spec/jobTemplate" + label)], "q");
    const Gate gate("{" + system + "allowedQueues: [q]}");
    EXPECT_EQ(gate.Create(stored).decision, Decision::kAllow);
    EXPECT_EQ(gate.Create(With(job, label, "q")).decision, Decision::kDeny);
  }
}

TEST(BatchRules, AFieldOfALaterKubernetesPassesAdmission) {
  Gate gate;
  const Json job = With(Example("batch-job"), "/spec/newField", "1");
  EXPECT_EQ(gate.Create(job).decision, Decision::kDeny);
  gate.from_file = false;
  EXPECT_EQ(Summary(gate.Create(job)), Strings{});
}

TEST(BatchRules, Updates) {
  const Json running = Example("batch-job", "{metadata: {generation: 1}, status: {startTime: '2026-01-01T00:00:00Z'}}");
  const EditCase placed = {"/spec/template/spec/nodeSelector", "{pool: a}", {}};
  ExpectUpdates(running, {
                             {"/spec/parallelism", "8", {}},
                             {"/spec/completions", "4", {}},
                             {"/spec/completions", "8", {"error batch/immutable spec.completions"}},
                             {placed.pointer, placed.value, {"error batch/immutable spec.template.spec.nodeSelector"}},
                         });
  const Json waiting = With(With(running, "/status", "{}"), "/spec/suspend", "true");
  ExpectUpdates(
      waiting,
      {placed,
       {kJobLimits + "/cpu", "2", {"error batch/immutable spec.template.spec.containers[0].resources.limits.cpu"}}});
  const Json passed = With(With(waiting, kJobLimits + "/cpu", "2"), "/metadata/generation", "2");
  EXPECT_EQ(Summary(Gate().Update(passed, waiting)), Strings{});
  EXPECT_EQ(Gate("limits: {resources: {nvidia.com/gpu: 4}}")
                .Update(With(running, "/spec/parallelism", "8"), running)
                .decision,
            Decision::kDeny);
}

TEST(BatchLimits, CountThePodsThatRunAtOnce) {
  EXPECT_EQ(SumOf(Example("batch-job")), "job 4 × 1 = 4 GPUs");
  EXPECT_EQ(SumOf(Example("batch-job", "spec: {parallelism: 100}")), "job 16 × 1 = 16 GPUs");
  EXPECT_EQ(SumOf(Example("cronjob", "spec: {jobTemplate: {spec: {parallelism: 100}}}")), "job 100 × 1 = 100 GPUs");
}

TEST(Schedules, SomeNeverCome) {
  for (const char* never : {"0 0 31 2 *", "0 0 30,31 feb ?", "0 0 31 4,6 *"})
    EXPECT_TRUE(ReadSchedule(never).never_comes) << never;
  for (const char* comes : {"0 0 29 2 *", "0 0 31 2 mon", "0 0 31 2,3 *", "0 0 31 2 */2"})
    EXPECT_FALSE(ReadSchedule(comes).never_comes) << comes;
  EXPECT_EQ(ReadSchedule("*/9223372036854775807 * * * *").fault, "");
}

TEST(BatchStates, FollowTheController) {
  const Json job = Example("batch-job");
  const std::string started = "startTime: '2026-01-01T00:00:00Z'";
  EXPECT_EQ(StateWith(job, "{}"), "Pending NoStatus");
  EXPECT_EQ(StateWith(job, "{active: 4, ready: 0, " + started + "}"), "Pending PodsNotReady");
  EXPECT_EQ(StateWith(job, "{active: 4, ready: 1, " + started + "}"), "Running Running");
  EXPECT_EQ(StateWith(job, "{conditions: [{type: Complete, status: 'True'}]}"), "Succeeded Complete");
  EXPECT_EQ(StateWith(job, "{conditions: [{type: FailureTarget, status: 'True', reason: BackoffLimitExceeded}]}"),
            "Failed BackoffLimitExceeded");
  EXPECT_EQ(StateWith(Example("cronjob"), "{}"), "Pending Scheduled");
  EXPECT_EQ(StateWith(Example("cronjob"), "{active: [{name: a}]}"), "Running Active");
}

}  // namespace
}  // namespace jobgate::test
