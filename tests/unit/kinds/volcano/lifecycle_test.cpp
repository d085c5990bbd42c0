#include <gtest/gtest.h>

#include "engine/mark.h"
#include "kinds/volcano/fixtures.h"

namespace jobgate::test {
namespace {

const Stopping& VolcanoLife() { return *VolcanoJobKind().stopping(); }

void HoldVolcanoJob(const Workload& job, Edits& edits) { VolcanoJobKind().holding()->Hold(job, "reasons", edits); }
void ReleaseVolcanoJob(const Workload& job, Edits& edits) { VolcanoJobKind().holding()->Release(job, edits); }
void FailVolcanoJob(const Workload& job, Edits& edits) { VolcanoLife().WriteFailed(job, {"reasons"}, edits); }

bool IsVolcanoJobHeld(const Json& object) {
  const Tree tree(object);
  return VolcanoJobKind().holding()->IsHeld(VolcanoJobKind().Read(tree.root(), "default", FakeContext()));
}

JobState VolcanoStateOf(const Json& object) {
  const Tree tree(object);
  return VolcanoLife().ReadState(VolcanoJobKind().Read(tree.root(), "default", FakeContext()));
}

TEST(VolcanoLifecycle, ReadsEachPhase) {
  const struct {
    const char* status;
    State state;
    const char* reason;
  } cases[] = {
      {"{}", State::kPending, "NoStatus"},
      {"{state: 3}", State::kPending, "NoStatus"},
      {"{state: {phase: Dreaming on}}", State::kPending, "UnknownPhase"},
      {"{state: {phase: Restarting}}", State::kPending, "Restarting"},
      {"{state: {phase: Running}}", State::kRunning, "Running"},
      {"{state: {phase: Aborted}}", State::kSuspended, "Aborted"},
      {"{state: {phase: Completed}}", State::kSucceeded, "Completed"},
      {"{state: {phase: Terminated}}", State::kFailed, "Terminated"},
      {"{state: {phase: Failed, reason: InvalidJob}}", State::kFailed, "InvalidJob"},
  };
  for (const auto& c : cases) {
    const JobState state = VolcanoStateOf(With(VolcanoJob("{}"), "/status", c.status));
    EXPECT_EQ(state.state, c.state) << c.status;
    EXPECT_EQ(state.reason, c.reason) << c.status;
  }
}

TEST(VolcanoLifecycle, HoldsOnceAndReleasesExactly) {
  for (const char* spec : {"{}", "{volumes: [{mountPath: /data, volumeClaim: {}}]}"}) {
    const Json job = VolcanoJob(spec);
    const Json held = EditedVolcanoJob(job, HoldVolcanoJob);
    EXPECT_FALSE(IsVolcanoJobHeld(job));
    EXPECT_TRUE(IsVolcanoJobHeld(held));
    EXPECT_EQ(EditedVolcanoJob(held, HoldVolcanoJob), held);
    EXPECT_EQ(EditedVolcanoJob(held, ReleaseVolcanoJob), job);
  }
}

TEST(VolcanoLifecycle, AHoldThatCouldBeRenamedIsNoHold) {
  const Json held = EditedVolcanoJob(VolcanoJob("{}"), HoldVolcanoJob);
  EXPECT_FALSE(IsVolcanoJobHeld(With(held, "/spec/volumes/0/volumeClaim", "{}")));
  EXPECT_FALSE(IsVolcanoJobHeld(With(held, "/spec/volumes/0/volumeClaimName", "data")));
}

TEST(VolcanoLifecycle, NoUpdateReleasesAMarkedJob) {
  const Gate gate("{onInvalid: MarkFailed}");
  // Too long for any job with a volume, so the hold must not be judged as the author's own.
  const Json file = VolcanoJob("{plugins: {ray: ['--workerContainer=main']}}", std::string(52, 'n'));
  const Json stored = gate.Stored(file);
  EXPECT_EQ(Summary(gate.Create(file)), Strings{"error volcano/plugin-tasks spec.plugins.ray"});
  ASSERT_TRUE(IsVolcanoJobHeld(stored));
  EXPECT_EQ(gate.Stored(file, &stored), stored);
  EXPECT_NE(gate.Update(file, stored).decision, Decision::kDeny);
  const Json released = With(stored, "/spec/volumes", "null");
  EXPECT_EQ(Validate(gate.RequestFor(released, &stored), gate.settings(), gate.context).decision, Decision::kDeny);
}

TEST(VolcanoLifecycle, WritesFailedOnceAndOverTerminated) {
  const Json job =
      With(VolcanoJob("{}"), "/status", "{state: {phase: Terminated}, conditions: [{status: Terminated}]}");
  const Json failed = EditedVolcanoJob(job, FailVolcanoJob);
  EXPECT_EQ(failed["status"], Yaml(R"(
state: {phase: Failed, reason: InvalidJob, message: reasons, lastTransitionTime: "2026-06-01T12:00:00Z"}
conditions: [{status: Terminated}, {status: Failed, lastTransitionTime: "2026-06-01T12:00:00Z"}])"));
  const Json earlier = With(failed, "/status/state/lastTransitionTime", "'2020-01-01T00:00:00Z'");
  EXPECT_EQ(EditedVolcanoJob(earlier, FailVolcanoJob), earlier);
}

}  // namespace
}  // namespace jobgate::test
