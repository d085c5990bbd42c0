#include "engine/run_clock.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "support/judge.h"

namespace jobgate::test {
namespace {

using namespace std::chrono_literals;

// What `look`, given the kind and the Workload, makes of `object`.
template <typename Look>
auto LookAtJob(const Gate& gate, const Json& object, Look look) {
  const Kind& kind = *gate.RequestFor(object).kind;
  const Tree tree(object);
  return look(kind, kind.Read(tree.root(), "default", gate.context));
}

// -1 for none.
int64_t DeadlineKept(const Gate& gate, const Json& object, bool observe = false) {
  Settings settings = gate.settings();
  settings.observe = observe;
  return LookAtJob(gate, object,
                   [&](const Kind& kind, const Workload& job) { return EnforcedDeadline(kind, job, settings); })
      .value_or(-1s)
      .count();
}

int64_t SecondsRun(const Gate& gate, const Json& object) {
  const std::optional<RunClock> clock = LookAtJob(gate, object, ReadRunClock);
  return clock ? clock->Elapsed(gate.context.now).count() : -1;
}

// The job with a new status, once the controller has seen that.
Json Clocked(const Gate& gate, const Json& object, std::string_view status) {
  const Json reported = With(object, "/status", status);
  Edits edits(Cells(reported));
  LookAtJob(gate, reported, [&](const Kind& kind, const Workload& job) { WriteRunClock(kind, job, edits); });
  return edits.result()->ToJson();
}

TEST(EnforcedDeadline, IsTheStoredOneAndOnlyUnderAPolicyThatRefuses) {
  const Json job = Example("pytorchjob", "spec: {runPolicy: {activeDeadlineSeconds: 7200}}");
  const std::pair<const char*, int64_t> cases[] = {
      {"{limits: {runTime: 1h}}", 7200},
      {"{limits: {runTime: 9h}, action: MarkFailed}", 7200},
      {"{limits: {runTime: 1h}, action: Warn}", -1},
      {"{limits: {runTime: 1h}, action: Audit}", -1},
      {"{limits: {runTime: 1h}, match: {namespaces: [other]}}", -1},
      {"{limits: {runTime: 1h}, exceptions: [{namespaces: [default], rules: [policy/run-time], reason: r, until: "
       "2999-01-01}]}",
       -1},
      {"{defaults: {activeDeadlineSeconds: 60}}", -1},
  };
  for (const auto& [policy, seconds] : cases) EXPECT_EQ(DeadlineKept(Gate(policy), job), seconds) << policy;
  const Gate gate("{limits: {runTime: 1h}, defaults: {activeDeadlineSeconds: 60}}");
  EXPECT_EQ(DeadlineKept(gate, job, /*observe=*/true), -1);
  EXPECT_EQ(DeadlineKept(gate, With(job, "/spec/runPolicy/activeDeadlineSeconds", "null")), -1);
  EXPECT_EQ(DeadlineKept(gate, gate.Stored(Example("tfjob-2017"))), -1);

  const Gate only_a_default("{defaults: {activeDeadlineSeconds: 60, queue: q}}");
  EXPECT_EQ(DeadlineKept(only_a_default, only_a_default.Stored(Example("mpijob-v2beta1"))), 60);
}

TEST(EnforcedDeadline, AddsUpOverStages) {
  const Gate gate("{limits: {runTime: 1h}, defaults: {activeDeadlineSeconds: 60}}");
  const Json job = gate.Stored(Example("volcano-job"));
  EXPECT_EQ(DeadlineKept(gate, job), 60);
  EXPECT_EQ(DeadlineKept(gate, With(job, "/spec/tasks/0/dependsOn", "{name: [worker]}")), 120);
  EXPECT_EQ(DeadlineKept(gate, With(job, "/spec/tasks/0/template/spec/activeDeadlineSeconds", "null")), -1);
}

TEST(RunClock, CountsAttemptsButNotTheWaitsBetweenThem) {
  Gate gate;
  Json job = With(Example("volcano-job"), "/metadata/uid", "a");
  for (const auto& [status, seconds] : {std::pair{"{state: {phase: Pending}}", -1},
                                        {"{state: {phase: Running}}", 100},
                                        {"{state: {phase: Restarting}}", 100},
                                        {"{state: {phase: Pending}}", 100},
                                        {"{state: {phase: Pending}, running: 1}", 200},
                                        {"{state: {phase: Running}, running: 4}", 300}}) {
    job = Clocked(gate, job, status);
    gate.context.now += 100s;
    EXPECT_EQ(SecondsRun(gate, job), seconds) << status;
  }
  EXPECT_EQ(SecondsRun(gate, With(job, "/metadata/uid", "a-copy")), 0);
}

TEST(RunClock, StartsAfreshAfterASuspensionEvenIfNobodySawIt) {
  Gate gate;
  const Json job = Clocked(gate, Example("jobset"), "{replicatedJobsStatus: [{name: a, active: 1}]}");
  gate.context.now += 100s;
  EXPECT_EQ(SecondsRun(gate, job), 100);
  EXPECT_EQ(SecondsRun(gate, With(job, "/spec/suspend", "true")), -1);
  const std::string resumed =
      fmt::format("[{{type: Suspended, status: 'False', lastTransitionTime: '{}'}}]", FormatTime(gate.context.now));
  EXPECT_EQ(SecondsRun(gate, With(job, "/status/conditions", resumed)), 0);
}

TEST(RunClock, DoesNotStartForPodsThatMayWaitInVolcano) {
  const Gate gate;
  const Json job =
      With(Example("jobset"), "/spec/replicatedJobs/0/template/spec/template/spec/schedulerName", "volcano");
  EXPECT_EQ(SecondsRun(gate, Clocked(gate, job, "{replicatedJobsStatus: [{name: a, active: 1}]}")), -1);
  EXPECT_EQ(SecondsRun(gate, Clocked(gate, job, "{replicatedJobsStatus: [{name: a, active: 1, ready: 1}]}")), 0);
}

std::string Ago(const Gate& gate, std::chrono::seconds time) { return "'" + FormatTime(gate.context.now - time) + "'"; }

TEST(RunClock, DoesNotStartBeforeAPodRuns) {
  Gate gate;
  for (const char* example :
       {"pytorchjob", "tfjob", "jaxjob", "xgboostjob", "paddlejob", "mpijob-v1", "mpijob-v2beta1"}) {
    const std::string started = "startTime: " + Ago(gate, 7200s);
    Json job = Clocked(gate, Example(example), "{" + started + ", replicaStatuses: {Worker: {}}}");
    EXPECT_EQ(SecondsRun(gate, job), -1) << example;
    job = Clocked(gate, job, "{" + started + ", replicaStatuses: {Worker: {active: 1}}}");
    gate.context.now += 100s;
    // The gang is preempted, and waits again.
    job = Clocked(gate, job, "{" + started + ", conditions: [{type: Restarting, status: 'True'}]}");
    gate.context.now += 100s;
    EXPECT_EQ(SecondsRun(gate, job), 100) << example;
  }
  const Json batch = With(Example("batch-job"), "/status", "{active: 1, startTime: " + Ago(gate, 7200s) + "}");
  EXPECT_EQ(SecondsRun(gate, batch), -1);
  EXPECT_EQ(SecondsRun(gate, With(batch, "/status/ready", "1")), 7200);
}

TEST(RunClock, StandsStillWhileAPreemptedKubeflowJobStillReadsAsRunning) {
  Gate gate;
  for (const char* example : {"pytorchjob", "tfjob", "mpijob-v1", "mpijob-v2beta1"}) {
    const std::string running =
        "conditions: [{type: Running, status: 'True', lastTransitionTime: " + Ago(gate, 0s) + "}]";
    Json job = Example(example);
    for (const auto& [counts, seconds_run] : {std::pair{"{active: 1}", 100}, {"{}", 100}, {"{active: 1}", 200}}) {
      job = Clocked(gate, job, fmt::format("{{{}, replicaStatuses: {{Worker: {}}}}}", running, counts));
      gate.context.now += 100s;
      EXPECT_EQ(SecondsRun(gate, job), seconds_run) << example;
    }
  }
}

TEST(RunClock, BelievesNoStartBeforeTheCreationOrInTheFuture) {
  const std::pair<const char*, const char*> cases[] = {
      {"pytorchjob", "{{startTime: {0}, conditions: [{{type: Running, status: 'True', lastTransitionTime: {0}}}]}}"},
      {"batch-job", "{{startTime: {0}, ready: 1}}"},
      {"volcano-job", "{{state: {{phase: Running, lastTransitionTime: {0}}}}}"},
      {"rayjob",
       "{{jobDeploymentStatus: Running, startTime: {0}, rayClusterStatus: {{stateTransitionTimes: {{ready: {0}}}}}}}"}};
  for (const auto& [example, status] : cases) {
    for (const auto& [claimed, seconds] : {std::pair{7200s, 100}, {-7200s, 100}, {3000s, 3100}}) {
      Gate gate;
      Json job = With(Example(example), "/metadata/creationTimestamp", Ago(gate, 5000s));
      job = Clocked(gate, job, fmt::format(fmt::runtime(status), Ago(gate, claimed)));
      gate.context.now += 100s;
      EXPECT_EQ(SecondsRun(gate, job), seconds) << example << " " << claimed.count();
    }
  }
}

std::string RayStatus(std::string_view phase, const std::string& started, int failed = 0, std::string_view more = "") {
  return fmt::format("{{jobDeploymentStatus: '{}', startTime: {}, failed: {}, {}}}", phase, started, failed, more);
}

TEST(RunClock, AddsUpARayJobsRetriesButNotItsWaitsForNodes) {
  Gate gate;
  const std::string first = Ago(gate, 0s);
  const std::string second = Ago(gate, -400s);
  Json job = Example("rayjob");
  for (const auto& [status, seconds] :
       {std::pair{RayStatus("Initializing", first), -1},
        {RayStatus("Initializing", first, 0, "rayClusterStatus: {head: {podIP: 10.0.0.1}}"), 100},
        {RayStatus("Running", first), 200},
        {RayStatus("Retrying", first, 1), 200},
        {RayStatus("Initializing", second, 1), 200},
        {RayStatus("Running", second, 1), 300},
        // Nobody saw the second attempt end.
        {RayStatus("Running", Ago(gate, -600s), 2), 400},
        {RayStatus("Complete", Ago(gate, -600s), 2), 500}}) {
    job = Clocked(gate, job, status);
    gate.context.now += 100s;
    EXPECT_EQ(SecondsRun(gate, job), seconds) << status;
  }
}

TEST(RunClock, StartsAResumedRayJobAfreshEvenIfNobodySawItSuspended) {
  Gate gate;
  const std::string first = Ago(gate, 0s);
  const Json running = Clocked(gate, Example("rayjob"), RayStatus("Running", first, 1));
  gate.context.now += 7200s;
  Json job = running;
  for (const char* phase : {"Suspending", "Suspended", ""}) {
    job = Clocked(gate, job, RayStatus(phase, first, 1));
    EXPECT_EQ(SecondsRun(gate, job), -1) << phase;
  }
  EXPECT_EQ(SecondsRun(gate, With(running, "/status", RayStatus("Running", Ago(gate, 5s), 1))), 0);
}

TEST(RunClock, GoesOnWhereSuspendingFreesNoPod) {
  Gate gate;
  const Json ray = With(Clocked(gate, Example("rayjob"), RayStatus("Waiting", Ago(gate, 0s))), "/spec/suspend", "true");
  gate.context.now += 90s;
  for (const auto& [phase, seconds] : {std::pair{"Running", -1}, {"Waiting", 90}, {"Complete", 90}})
    EXPECT_EQ(SecondsRun(gate, With(ray, "/status", RayStatus(phase, Ago(gate, 90s)))), seconds) << phase;
  const Json ended = With(Example("pytorchjob", "spec: {runPolicy: {suspend: true}}"), "/status",
                          "{conditions: [{type: Failed, status: 'True'}], startTime: " + Ago(gate, 90s) + "}");
  EXPECT_EQ(SecondsRun(gate, ended), 90);
}

TEST(FreePods, LeavesARayJobNoWayToKeepItsCluster) {
  const Gate gate;
  for (const char* keeps :
       {"{ttlSecondsAfterFinished: 2000000000}", "{shutdownAfterJobFinishes: false}",
        "{shutdownAfterJobFinishes: false, deletionStrategy: {onSuccess: {policy: DeleteNone}, onFailure: {policy: "
        "DeleteNone}}}",
        "{shutdownAfterJobFinishes: false, deletionStrategy: {deletionRules: [{policy: DeleteCluster, condition: "
        "{jobStatus: SUCCEEDED}}]}}"}) {
    const Json job = Example("rayjob", std::string("spec: ") + keeps);
    Edits edits(Cells(job));
    LookAtJob(gate, job, [&](const Kind& kind, const Workload& read) { kind.stopping()->FreePods(read, edits); });
    Json freed = edits.result()->ToJson();
    EXPECT_EQ(freed["spec"].value("ttlSecondsAfterFinished", 0), 0) << keeps;
    EXPECT_EQ(gate.Update(freed, job).decision, Decision::kAllow) << keeps;
    freed["spec"].erase("ttlSecondsAfterFinished");
    EXPECT_EQ(freed, Example("rayjob")) << keeps;
  }
}

TEST(EnforcedDeadline, IsNotLeftBehindByHandingAStartedJobToAnotherManager) {
  const Gate gate;
  for (const auto& [example, field] : {std::pair{"pytorchjob", "/spec/runPolicy/managedBy"},
                                       {"mpijob-v2beta1", "/spec/runPolicy/managedBy"},
                                       {"rayjob", "/spec/managedBy"}}) {
    const Json unstarted = Example(example);
    const Json started = With(unstarted, "/status/startTime", Ago(gate, 0s));
    EXPECT_EQ(gate.Update(With(unstarted, field, "kueue.x-k8s.io/multikueue"), unstarted).decision, Decision::kAllow);
    EXPECT_EQ(gate.Update(With(started, field, "kueue.x-k8s.io/multikueue"), started).decision, Decision::kDeny)
        << example;
  }
}

TEST(RunClock, TakesABrokenRecordForNone) {
  const Gate gate;
  const Json job = With(Example("volcano-job"), "/status", "{state: {phase: Running}}");
  for (const char* record : {"'{'", "'[1]'", R"('{"seconds": -9, "at": "2026-01-01T00:00:00Z", "running": true}')",
                             R"('{"seconds": 9223372036854775807, "at": "2026-01-01T00:00:00Z", "running": true}')",
                             R"('{"seconds": 0, "at": "2999-01-01T00:00:00Z", "running": true}')"}) {
    EXPECT_EQ(SecondsRun(gate, With(job, "/metadata/annotations/jobgate.dev~1run-time", record)), 0) << record;
  }
}

}  // namespace
}  // namespace jobgate::test
