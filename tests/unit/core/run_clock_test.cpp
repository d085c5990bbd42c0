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
  Edits edits(reported);
  LookAtJob(gate, reported, [&](const Kind& kind, const Workload& job) { WriteRunClock(kind, job, edits); });
  return edits.result();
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
