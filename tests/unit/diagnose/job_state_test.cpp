#include "diagnose/job_state.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "controller/job_pass.h"
#include "diagnose/inventory/status_rows.h"
#include "engine/mark.h"
#include "support/samples.h"

namespace jobgate::test {
namespace {

// These pick values, and so work only inside a property.
template <typename T>
T PickFrom(const std::vector<T>& choices) {
  return choices.at(*rc::gen::resize(100, rc::gen::inRange<size_t>(0, choices.size())));
}

Json AnyWord() {
  static const std::vector<Json> kWords = Yaml(R"([Created, Running, Restarting, Suspended, Succeeded, Failed, Complete,
      Completed, Pending, Started, Aborted, Aborting, Terminated, Terminating, Completing, Done, CleanUp, Creating, "",
      "two words", "True", "False", true, false, 0, 3, -1, 9223372036854775807, 1.5, [], {}, "2026-01-01T00:00:00Z"])");
  return PickFrom(kWords);
}

Json AnyValue(int depth) {
  static const Strings kKeys = {"conditions",    "type",       "status",         "reason",
                                "message",       "phase",      "state",          "name",
                                "terminalState", "jobsStatus", "ready",          "active",
                                "succeeded",     "startTime",  "completionTime", "replicatedJobsStatus"};
  const int shape = depth == 0 ? 0 : PickFrom<int>({0, 1, 2, 2});
  if (shape == 0) return AnyWord();
  Json value = shape == 1 ? Json::array() : Json::object();
  for (int left = PickFrom<int>({1, 2, 4}); left > 0; --left) {
    (shape == 1 ? value.emplace_back() : value[PickFrom(kKeys)]) = AnyValue(depth - 1);
  }
  return value;
}

// Noise, under which there is often something that an operator could have written.
Json AnyStatus() {
  Json status = AnyValue(3);
  if (!status.is_object()) return status;
  status["conditions"] = Json::array();
  for (int left = PickFrom<int>({0, 1, 3}); left > 0; --left) {
    status["conditions"].push_back({{"type", AnyWord()}, {"status", "True"}, {"reason", AnyWord()}});
  }
  status["phase"] = AnyWord();
  status["state"] = PickFrom<Json>({AnyWord(), {{"phase", AnyWord()}, {"reason", AnyWord()}}});
  return status;
}

Json WithAnyStatus(Json job) {
  job["status"] = AnyStatus();
  if (PickFrom<int>({0, 0, 0, 1}) == 1) job["spec"] = AnyValue(2);
  return job;
}

TEST(StateOf, IsTotalOverEveryKind) {
  std::set<const Kind*> covered;
  for (const std::string& example : kJobExamples) {
    const Json job = Example(example);
    covered.insert(&KindOfSample(job));
    EXPECT_TRUE(rc::check(example, [&job] {
      const Sample sample(WithAnyStatus(job));
      const JobState state = StateOf(sample.kind, sample.job);
      RC_ASSERT(!StateName(state.state).empty());
      RC_ASSERT(!state.reason.empty());
      RC_ASSERT(state.reason.find(' ') == std::string::npos);
    }));
    const Sample bare({{"apiVersion", job["apiVersion"]}, {"kind", job["kind"]}});
    EXPECT_EQ(StateOf(bare.kind, bare.job).state, State::kPending) << example;
  }
  for (const ServedKind& served : ReadableKinds(BuiltInCatalog()))
    EXPECT_EQ(covered.contains(served.kind), served.is_job());
}

TEST(StatusRows, KeepATerminalStateWhateverIsSeenLater) {
  EXPECT_TRUE(rc::check([] {
    const Json job = Example(PickFrom(kJobExamples));
    Inventory inventory(Time{});
    std::optional<State> end;
    for (int sighting = 0; sighting < 3; ++sighting) {
      inventory.Add(WithAnyStatus(job), "default");
      const std::vector<StatusRow> rows = StatusRows(inventory, "", {});
      // A batch Job whose spec is noise asks for no GPU, and is not listed.
      if (rows.empty() && !end && !KindOfSample(job).info().selector.empty()) continue;
      const State state = rows.at(0).state.state;
      RC_ASSERT(end.value_or(state) == state);
      if (IsTerminal(state)) end = state;
    }
  }));
}

TEST(StateOf, NeverLeavesATerminalState) {
  for (const std::string& example : kJobExamples) {
    const Json job = Example(example);
    EXPECT_TRUE(rc::check(example + ", through our own writes and a late mark", [&job] {
      const Sample before(WithAnyStatus(job));
      const State state = StateOf(before.kind, before.job).state;
      Edits late(Cells(before.object));
      // A TfJob's hold is its status, which is no annotation's doing.
      if (*rc::gen::arbitrary<bool>() && before.kind.info().has_status && before.kind.holding() != nullptr) {
        ApplyMark(before.kind, before.job, {.reasons = {"spec: wrong"}}, late);
      }
      const Sample touched(late.result()->ToJson());
      Edits edits(Cells(touched.object));
      SettleStatus(touched.kind, touched.job, {.extra_conditions = true}, edits);
      const Sample after(edits.result()->ToJson());
      RC_ASSERT(!IsTerminal(state) || StateOf(after.kind, after.job).state == state);
    }));
  }
}

TEST(StateOf, ReadsAMarkAsFailedBeforeItsStatusIsWrittenAndSettlesInOneWrite) {
  for (const std::string& example : kJobExamples) {
    if (example == "cronjob" || example == "leaderworkerset") continue;  // Their status has no failed state.
    SCOPED_TRACE(example);
    const Sample fresh(Example(example));
    Edits hold(Cells(fresh.object));
    ApplyMark(fresh.kind, fresh.job, {.reasons = {"spec: wrong"}}, hold);
    const Sample held(hold.result()->ToJson());
    EXPECT_EQ(StateOf(held.kind, held.job).state, State::kFailed);
    EXPECT_FALSE(AwaitsOperator(held.kind, held.job));

    Edits first(Cells(held.object));
    SettleStatus(held.kind, held.job, {}, first);
    const Sample failed(first.result()->ToJson());
    EXPECT_EQ(failed.kind.lifecycle()->ReadState(failed.job).state, State::kFailed);
    Edits second(Cells(failed.object));
    SettleStatus(failed.kind, failed.job, {}, second);
    EXPECT_FALSE(second.changed());
  }
}

TEST(StateOf, TellsAQueuedJobFromASuspendedOne) {
  const Sample suspended(Example("pytorchjob", "spec: {runPolicy: {suspend: true}}"));
  EXPECT_EQ(StateOf(suspended.kind, suspended.job).state, State::kSuspended);
  const Sample queued(With(suspended.object, "/metadata/labels", "{kueue.x-k8s.io/queue-name: gpus}"));
  EXPECT_EQ(StateOf(queued.kind, queued.job).state, State::kPending);
  EXPECT_EQ(StateOf(queued.kind, queued.job).reason, "Queued");
}

TEST(GroundsToMark, NeedAnExplicitPolicyACertainErrorAndAJobThatNeverStarted) {
  const std::string name = "metadata: {name: " + std::string(60, 'a') + "}\n";
  const std::string mark = "onInvalid: MarkFailed\n";
  const std::string lifted = "exceptions: [{reason: r, until: '2999-01-01T00:00:00Z', users: [bob], rules: [" +
                             Gate().Create(Example("pytorchjob", name)).findings.at(0).rule + "]}]";
  const struct {
    const char* name;
    std::string policy;
    std::string patch;
    bool marked = false;
  } cases[] = {
      {"asked for", mark, name, true},
      {"not asked for", "onInvalid: Deny", name},
      {"a valid job", mark, "{}"},
      {"only the policy's own requirement", mark + "action: MarkFailed\nlimits: {replicas: 1}", "{}"},
      {"lifted for someone", mark + lifted, name},
      {"started", mark, name + "status: {startTime: '2026-01-01T00:00:00Z'}"},
      {"finished", mark, name + "status: {conditions: [{type: Succeeded, status: 'True'}]}"},
      {"suspended", mark, name + "spec: {runPolicy: {suspend: true}}"},
      {"managed elsewhere", mark, name + "spec: {runPolicy: {managedBy: kueue.x-k8s.io/multikueue}}"},
  };
  for (const auto& c : cases) {
    const Gate gate(c.policy);
    const Sample sample(Example("pytorchjob", c.patch));
    Settings settings = gate.settings();
    EXPECT_EQ(!GroundsToMark(sample.kind, sample.job, settings).empty(), c.marked) << c.name;
    settings.observe = true;
    EXPECT_TRUE(GroundsToMark(sample.kind, sample.job, settings).empty()) << c.name;
  }
}

TEST(MergePatchBetween, TurnsOneObjectIntoTheOther) {
  EXPECT_TRUE(rc::check([] {
    Json from = {{"status", AnyStatus()}};
    const Json to = {{"status", AnyStatus()}};
    RC_ASSERT(MergePatchBetween(to, to).empty());
    from.merge_patch(MergePatchBetween(from, to));
    RC_ASSERT(DumpJson(from) == DumpJson(to));
  }));
}

}  // namespace
}  // namespace jobgate::test
