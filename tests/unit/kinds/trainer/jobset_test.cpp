#include "kinds/jobset/jobset.h"

#include "kinds/trainer/fixtures.h"

namespace jobgate::test {
namespace {

constexpr const char* kScratchClaim =
    "[{templates: [{metadata: {name: scratch}, spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: "
    "1Gi}}}}]}]";
constexpr const char* kScratchMount = "[{name: scratch, mountPath: /scratch}]";

TEST(JobSet, GivesOneFindingForEachMistake) {
  const std::string driver = ReplicatedJobYaml("driver", "main");
  const std::pair<std::string, std::string> never{"POD/restartPolicy", "Never"};
  const auto on_exit = [](const std::string& match) {
    return "{rules: [{action: FailJob, onExitCodes: " + match + "}]}";
  };
  const struct {
    const char* name;
    Changes changes;
    Strings findings;
  } cases[] = {
      {"valid", {}, {}},
      {"no counts", {{"JOB/parallelism", "null"}, {"JOB/completions", "null"}}, {}},
      {"no completions", {{"JOB/completions", "null"}}, {"error batch/counts JOB.completions"}},
      {"a work queue", {{"JOB/completions", "null"}, {"JOB/completionMode", "NonIndexed"}}, {}},
      {"misspelt mode", {{"JOB/completionMode", "indexed"}}, {"error batch/counts JOB.completionMode"}},
      {"negative parallelism", {{"JOB/parallelism", "-1"}}, {"error batch/counts JOB.parallelism"}},
      {"no parallelism", {{"JOB/parallelism", "0"}}, {"warning batch/counts JOB.parallelism"}},
      {"too parallel", {{"JOB/parallelism", "100001"}}, {"error batch/counts JOB.parallelism"}},
      {"no jobs", {{"/spec/replicatedJobs", "[]"}}, {"error jobset/jobs spec.replicatedJobs"}},
      {"no pod", {{"/spec/replicatedJobs/0/template", "{}"}}, {"error jobset/jobs POD.containers"}},
      {"negative replicas",
       {{"/spec/replicatedJobs/0/replicas", "-1"}},
       {"error jobset/jobs spec.replicatedJobs[0].replicas"}},
      {"one job off", {{"/spec/replicatedJobs/0/replicas", "0"}, {"/spec/replicatedJobs/1", driver}}, {}},
      {"all jobs off",
       {{"/spec/replicatedJobs/0/replicas", "0"}},
       {"warning jobset/jobs spec.replicatedJobs[0].replicas"}},
      {"name that just fits", {{"/metadata/name", std::string(45, 'a')}}, {}},
      {"name one too long", {{"/metadata/name", std::string(46, 'a')}}, {"error jobset/names metadata.name"}},
      {"a second digit of index",
       {{"/metadata/name", std::string(45, 'a')}, {"JOB/completions", "11"}},
       {"error jobset/names metadata.name"}},
      {"NonIndexed pods' names are cut",
       {{"/metadata/name", std::string(53, 'a')}, {"JOB/completionMode", "NonIndexed"}},
       {}},
      {"host name of a lone pod",
       {{"/metadata/name", std::string(52, 'a')}, {"JOB/parallelism", "null"}, {"JOB/completions", "null"}},
       {"error jobset/names metadata.name"}},
      {"empty dependsOn",
       {{"/spec/replicatedJobs/0/dependsOn", "[]"}},
       {"error jobset/depends-on spec.replicatedJobs[0].dependsOn"}},
      {"pasted label",
       {{"JOB/template/metadata", "{labels: {job-name: old}}"}},
       {"error batch/metadata JOB.template.metadata.labels.job-name"}},
      {"empty claim policy",
       {{"/spec/volumeClaimPolicies", "[{}]"}},
       {"error jobset/volume-claims spec.volumeClaimPolicies[0].templates"}},
      {"job name", {{"/spec/replicatedJobs/0/name", "Workers"}}, {"error jobset/names spec.replicatedJobs[0].name"}},
      {"subdomain", {{"/spec/network", "{subdomain: a.b}"}}, {"error jobset/fields spec.network.subdomain"}},
      {"manager", {{"/spec/managedBy", "kueue"}}, {"error jobset/fields spec.managedBy"}},
      {"waits for an earlier job",
       {{"/spec/replicatedJobs/1", driver}, {"/spec/replicatedJobs/1/dependsOn", "[{name: workers, status: Ready}]"}},
       {}},
      {"waits for a later job",
       {{"/spec/replicatedJobs/1", driver}, {"/spec/replicatedJobs/0/dependsOn", "[{name: driver, status: Ready}]"}},
       {"error jobset/depends-on spec.replicatedJobs[0].dependsOn[0].name"}},
      {"two orders",
       {{"/spec/replicatedJobs/1", driver},
        {"/spec/replicatedJobs/1/dependsOn", "[{name: workers, status: Ready}]"},
        {"/spec/startupPolicy", "{startupPolicyOrder: InOrder}"}},
       {"error jobset/depends-on spec.replicatedJobs[1].dependsOn"}},
      {"last pod coordinates", {{"/spec/coordinator", "{replicatedJob: workers, podIndex: 3}"}}, {}},
      {"coordinator's replica",
       {{"/spec/coordinator", "{replicatedJob: workers, jobIndex: 1}"}},
       {"error jobset/coordinator spec.coordinator.jobIndex"}},
      {"coordinator's address",
       {{"/spec/coordinator", "{replicatedJob: workers}"}, {"/metadata/name", std::string(26, 'a')}},
       {"error jobset/coordinator spec.coordinator"}},
      {"nameless failure rules",
       {{"/spec/failurePolicy", "{rules: [{action: FailJobSet}, {action: RestartJobSet}]}"}},
       {}},
      {"dash in a rule's name",
       {{"/spec/failurePolicy", "{rules: [{name: on-oom, action: FailJobSet}]}"}},
       {"error jobset/failure-policy spec.failurePolicy.rules[0].name"}},
      {"bad pattern",
       {{"/spec/failurePolicy", "{rules: [{action: FailJobSet, onJobFailureMessagePatterns: ['(oom']}]}"}},
       {"warning jobset/failure-policy spec.failurePolicy.rules[0].onJobFailureMessagePatterns[0]"}},
      {"restarts for ever", {{"POD/restartPolicy", "Always"}}, {"error batch/restart-policy POD.restartPolicy"}},
      {"exit codes", {never, {"JOB/podFailurePolicy", on_exit("{operator: NotIn, values: [0, 3]}")}}, {}},
      {"exit codes by default",
       {{"JOB/podFailurePolicy", on_exit("{operator: In, values: [3]}")}},
       {"error batch/restart-policy POD.restartPolicy"}},
      {"exit code 0",
       {never, {"JOB/podFailurePolicy", on_exit("{operator: In, values: [0]}")}},
       {"error batch/pod-failure-policy JOB.podFailurePolicy.rules[0].onExitCodes.values[0]"}},
      {"exit code of nobody",
       {never, {"JOB/podFailurePolicy", on_exit("{containerName: x, operator: In, values: [1]}")}},
       {"error batch/pod-failure-policy JOB.podFailurePolicy.rules[0].onExitCodes.containerName"}},
      {"success of some", {{"JOB/successPolicy", "{rules: [{succeededIndexes: '0,2-3', succeededCount: 3}]}"}}, {}},
      {"success of too many",
       {{"JOB/successPolicy", "{rules: [{succeededIndexes: '0,2-3', succeededCount: 4}]}"}},
       {"error batch/success-policy JOB.successPolicy.rules[0].succeededCount"}},
      {"failed indexes alone", {{"JOB/maxFailedIndexes", "1"}}, {"error batch/limits JOB.backoffLimitPerIndex"}},
      {"mounted claim",
       {{"/spec/volumeClaimPolicies", kScratchClaim}, {"POD/containers/0/volumeMounts", kScratchMount}},
       {}},
      {"claim and volume",
       {{"/spec/volumeClaimPolicies", kScratchClaim},
        {"POD/containers/0/volumeMounts", kScratchMount},
        {"POD/volumes", "[{name: scratch, emptyDir: {}}]"}},
       {"error jobset/volume-claims POD.volumes[0].name"}},
  };
  for (const auto& c : cases) EXPECT_EQ(Brief(Gate().Create(JobSetWith(c.changes))), c.findings) << c.name;
}

TEST(JobSet, AllowsOnlyTheUpdatesThatJobSetDoes) {
  const std::pair<std::string, std::string> suspended{"/spec/suspend", "true"};
  const struct {
    const char* name;
    Changes before;
    Changes now;
    Strings findings;
  } cases[] = {
      {"a second apply",
       {{"/spec/failurePolicy", "{rules: [{action: FailJobSet}]}"}},
       {{"/spec/failurePolicy", "{rules: [{action: FailJobSet}]}"}},
       {}},
      {"time to live", {}, {{"/spec/ttlSecondsAfterFinished", "60"}}, {}},
      {"placement while resuming", {suspended}, {{"POD/nodeSelector", "{pool: a}"}}, {}},
      {"placement while running", {}, {{"POD/nodeSelector", "{pool: a}"}}, {"error jobset/immutable POD.nodeSelector"}},
      {"image",
       {suspended},
       {suspended, {"POD/containers/0/image", "other:1"}},
       {"error jobset/immutable POD.containers[0].image"}},
      {"elastic resize", {}, {{"JOB/parallelism", "8"}, {"JOB/completions", "8"}}, {}},
      {"uneven resize", {}, {{"JOB/parallelism", "2"}}, {"error jobset/immutable JOB.parallelism"}},
      {"replicas",
       {},
       {{"/spec/replicatedJobs/0/replicas", "2"}},
       {"error jobset/immutable spec.replicatedJobs[0].replicas"}},
      {"another job",
       {},
       {{"/spec/replicatedJobs/1", ReplicatedJobYaml("driver", "main")}},
       {"error jobset/immutable spec.replicatedJobs"}},
  };
  const Gate gate;
  for (const auto& c : cases) {
    EXPECT_EQ(Brief(gate.Update(JobSetWith(c.now), gate.Stored(JobSetWith(c.before)))), c.findings) << c.name;
  }
}

TEST(JobSet, ASecondApplyGetsBackWhatJobSetsMutatorAddedOnCreate) {
  const Gate gate;
  const Json written = JobSetWith({{"/spec/failurePolicy", "{rules: [{action: FailJobSet}]}"}});
  const Json stored = gate.Stored(written);
  EXPECT_EQ(stored["spec"]["replicatedJobs"][0]["template"]["spec"]["completionMode"], "Indexed");
  EXPECT_EQ(stored["spec"]["failurePolicy"]["rules"][0]["name"], "failurePolicyRule0");
  EXPECT_EQ(gate.Stored(written, &stored), stored);
}

TEST(JobSet, LimitsCountThePodsThatRunAtOnce) {
  const Gate gate("limits: {resources: {nvidia.com/gpu: 64}}");
  const auto decide = [&](const char* replicas, const char* parallelism, const char* completions) {
    return gate
        .Create(JobSetWith({{"/spec/replicatedJobs/0/replicas", replicas},
                            {"JOB/parallelism", parallelism},
                            {"JOB/completions", completions}}))
        .decision;
  };
  EXPECT_EQ(decide("8", "8", "1000"), Decision::kAllow);
  EXPECT_EQ(decide("8", "1000", "8"), Decision::kAllow);
  EXPECT_EQ(decide("5", "13", "13"), Decision::kDeny);
}

TEST(JobSet, AFailedMarkShowsInTerminalStateAndIsWrittenOnce) {
  const FakeContext context;
  const Stopping& lifecycle = *JobSetKind().stopping();
  const Json held = JobSetWith({{"/spec/suspend", "true"}});
  const Tree tree(held);
  Edits edits(Cells(held));
  lifecycle.WriteFailed(JobSetKind().Read(tree.root(), "default", context), {"why"}, edits);
  EXPECT_EQ(edits.result()->ToJson()["status"]["terminalState"], "Failed");

  const Tree failed_tree(edits.result());
  const Workload failed = JobSetKind().Read(failed_tree.root(), "default", context);
  EXPECT_EQ(lifecycle.ReadState(failed).state, State::kFailed);
  EXPECT_EQ(lifecycle.ReadState(failed).message, "why");
  EXPECT_FALSE(lifecycle.OperatorHasReported(failed));
  Edits again(edits.result());
  lifecycle.WriteFailed(failed, {"why"}, again);
  EXPECT_FALSE(again.changed());
}

}  // namespace
}  // namespace jobgate::test
