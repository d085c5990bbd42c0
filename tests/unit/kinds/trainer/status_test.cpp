#include <rapidcheck.h>

#include "kinds/jobset/jobset.h"
#include "kinds/trainer/fixtures.h"
#include "kinds/trainer/trainer.h"

namespace jobgate::test {
namespace {

// A set of "data", then "node", whose `status` and other spec fields are given.
Json OwnedSet(const std::string& status, Changes changes = {}) {
  changes.insert(changes.begin(), {{"/metadata",
                                    "{name: fine-tune, namespace: default, ownerReferences: [{apiVersion: "
                                    "trainer.kubeflow.org/v1alpha1, kind: TrainJob, uid: u1}]}"},
                                   {"/spec/replicatedJobs/0/name", "data"},
                                   {"/spec/replicatedJobs/1", ReplicatedJobYaml("node", "node")},
                                   {"/status", status}});
  return JobSetWith(changes);
}

std::string SetCounts(const std::string& data, const std::string& node) {
  return "{replicatedJobsStatus: [{name: node, " + node + "}, {name: data, " + data + "}]}";
}

Json StoredTrainJob(Changes changes = {}) {
  changes.insert(changes.begin(), {{"/metadata/uid", "u1"}, {"/metadata/creationTimestamp", "'2026-01-01T00:00:00Z'"}});
  return TrainJobWith(changes);
}

Json Amended(const Json& job, const FakeContext& context, bool enabled = true) {
  const Tree tree(job);
  Edits edits(Cells(job));
  TrainJobKind().status_writing()->AmendStatus(TrainJobKind().Read(tree.root(), "default", context), {enabled}, edits);
  return edits.result()->ToJson();
}

FakeContext Knowing(const Json& job_set) {
  FakeContext context;
  context.complete = true;
  if (!job_set.is_null()) context.Add(kJobSetResource, job_set);
  return context;
}

// "Started=False/Reason Running=False Pending=True".
std::string ConditionsOf(const Json& job) {
  const Tree tree(job);
  std::vector<std::string> parts;
  for (const Field condition : tree.root()["status"]["conditions"].items()) {
    const std::string_view type = condition["type"].text();
    parts.push_back(fmt::format("{}={}", type, condition["status"].text()));
    if (type == "Started") parts.back() += fmt::format("/{}", condition["reason"].text());
  }
  return Join(parts, " ");
}

TEST(TrainJobConditions, FollowTheJobSetAndEndWithTheTruth) {
  const std::string running = SetCounts("succeeded: 1", "ready: 1, active: 1");
  const auto condition = [](const std::string& type, const char* status) {
    return Changes::value_type{"/status", "{conditions: [{type: " + type + ", status: '" + status + "', reason: X}]}"};
  };
  const auto pending = [](const std::string& reason) {
    return "Started=False/" + reason + " Running=False Pending=True";
  };
  const struct {
    const char* name;
    Json job_set;
    Changes job;
    std::string conditions;
  } cases[] = {
      {"no JobSet", nullptr, {}, pending("ComponentsNotCreated")},
      {"no pods", OwnedSet(SetCounts("active: 0", "active: 0")), {}, pending("ComponentsNotCreated")},
      {"an earlier job's set",
       OwnedSet(running, {{"/metadata/ownerReferences/0/uid", "u0"}}),
       {},
       pending("ComponentsNotCreated")},
      {"pods starting", OwnedSet(SetCounts("active: 1", "active: 1")), {}, pending("ComponentsInitializing")},
      {"in order",
       OwnedSet(SetCounts("active: 1", "active: 0"),
                {{"/status/conditions", "[{type: StartupPolicyInProgress, status: 'True'}]"}}),
       {},
       pending("StartupPolicyInProgress")},
      {"waiting for data",
       OwnedSet(SetCounts("active: 1, ready: 1", "active: 0"),
                {{"/spec/replicatedJobs/1/dependsOn", "[{name: data, status: Complete}]"}}),
       {},
       pending("StartupPolicyInProgress")},
      {"one replica of two",
       OwnedSet(running, {{"/spec/replicatedJobs/0/replicas", "2"}}),
       {},
       pending("ComponentsInitializing")},
      {"running", OwnedSet(running), {}, "Started=True/ComponentsReady Pending=False Running=True"},
      {"being suspended", OwnedSet(running), {{"/spec/suspend", "true"}}, pending("Suspended")},
      {"suspended",
       nullptr,
       {{"/spec/suspend", "true"}, condition("Suspended", "True")},
       "Started=False/Suspended Running=False Pending=False Suspended=True"},
      {"resumed",
       OwnedSet(running),
       {condition("Suspended", "False")},
       "Suspended=False Started=True/ComponentsReady Pending=False Running=True"},
      {"complete",
       OwnedSet(running),
       {condition("Complete", "True")},
       "Started=True/Finished Pending=False Running=False Complete=True"},
      {"failed", nullptr, {condition("Failed", "True")}, "Pending=False Running=False Failed=True"},
      {"managed elsewhere", nullptr, {{"/spec/managedBy", "kueue.x-k8s.io/multikueue"}}, ""},
  };
  for (const auto& c : cases) {
    FakeContext context = Knowing(c.job_set);
    const Json amended = Amended(StoredTrainJob(c.job), context);
    EXPECT_EQ(ConditionsOf(amended), c.conditions) << c.name;
    context.now += std::chrono::hours(1);
    EXPECT_EQ(Amended(amended, context), amended) << c.name;
  }
}

TEST(TrainJobConditions, TransitionTimesMoveOnlyWithTheStatus) {
  const Json first = Amended(StoredTrainJob(), Knowing(nullptr));
  FakeContext later = Knowing(OwnedSet(SetCounts("active: 1", "active: 1")));
  later.now += std::chrono::minutes(1);
  const Json second = Amended(first, later);
  const auto started = [](const Json& job) { return job["status"]["conditions"][0]; };
  EXPECT_NE(started(second)["reason"], started(first)["reason"]);
  EXPECT_EQ(started(second)["lastTransitionTime"], started(first)["lastTransitionTime"]);
  later.Add(kJobSetResource, OwnedSet(SetCounts("ready: 1", "ready: 1")));
  EXPECT_EQ(started(Amended(second, later))["lastTransitionTime"], FormatTime(later.now));
}

TEST(TrainJobConditions, AreOffUntilAskedForAndGoWhenTurnedOff) {
  const FakeContext context = Knowing(nullptr);
  EXPECT_EQ(Amended(StoredTrainJob(), context, false), StoredTrainJob());
  EXPECT_EQ(Amended(Amended(StoredTrainJob(), context), context, false), StoredTrainJob());
}

TEST(TrainJobConditions, JobsStatusIsFilledAndKeptFreshUnlessTheOperatorWritesIt) {
  const Json filled = Amended(StoredTrainJob(), Knowing(OwnedSet(SetCounts("active: 1", "active: 1"))));
  EXPECT_EQ(filled["status"]["jobsStatus"][0],
            Yaml("{name: node, active: 1, ready: 0, succeeded: 0, failed: 0, suspended: 0}"));
  const FakeContext ready = Knowing(OwnedSet(SetCounts("ready: 1", "ready: 1")));
  EXPECT_EQ(Amended(filled, ready)["status"]["jobsStatus"][0]["ready"], 1);
  const Json operators =
      With(filled, "/metadata/managedFields", "[{manager: trainer, fieldsV1: {'f:status': {'f:jobsStatus': {}}}}]");
  EXPECT_EQ(Amended(operators, ready), operators);
}

TEST(TrainJobConditions, NeverHideTheEndNorOverflowTheList) {
  const FakeContext context = Knowing(nullptr);
  EXPECT_TRUE(rc::check([&] {
    const auto others = *rc::gen::inRange<size_t>(0, 8);
    const auto place = *rc::gen::inRange<size_t>(0, others + 1);
    const std::string end = *rc::gen::element<std::string>("Complete", "Failed");
    Json job = StoredTrainJob();
    for (size_t i = 0; i <= others; ++i) {
      job["status"]["conditions"].push_back(
          {{"type", i == place ? end : fmt::format("Other{}", i)}, {"status", "True"}});
    }
    const Json conditions = Amended(job, context)["status"]["conditions"];
    RC_ASSERT(conditions.size() == std::min<size_t>(others + (end == "Complete" ? 4 : 3), 8));
    RC_ASSERT(conditions.back()["type"].get<std::string>() == end);
  }));
}

TEST(TrainJobMark, IsTheSameEachTimeThatTrainerRemovesIt) {
  FakeContext context;
  const Json stripped =
      StoredTrainJob({{"/status", "{conditions: [{type: Suspended, status: 'True', reason: Suspended}]}"}});
  const auto mark = [&](const Json& job) {
    const Tree tree(job);
    Edits edits(Cells(job));
    TrainJobKind().status_writing()->WriteFailed(TrainJobKind().Read(tree.root(), "default", context), {"why"}, edits);
    return edits.result()->ToJson();
  };
  const Json marked = mark(stripped);
  EXPECT_EQ(ConditionsOf(marked), "Suspended=True Failed=True");
  context.now += std::chrono::hours(1);
  EXPECT_EQ(mark(stripped), marked);
  EXPECT_EQ(mark(marked), marked);
  // Trainer appends Suspended after a mark that was there first.
  Json reversed = marked;
  std::swap(reversed["status"]["conditions"][0], reversed["status"]["conditions"][1]);
  EXPECT_EQ(mark(reversed), marked);
}

TEST(TrainJobState, OurOwnConditionsAreNoReportOfTheOperator) {
  const FakeContext context = Knowing(nullptr);
  const Json amended = Amended(StoredTrainJob(), context);
  const Tree tree(amended);
  const Workload job = TrainJobKind().Read(tree.root(), "default", context);
  EXPECT_FALSE(TrainJobKind().lifecycle()->OperatorHasReported(job));
  EXPECT_EQ(TrainJobKind().lifecycle()->ReadState(job).reason, "ComponentsNotCreated");
}

}  // namespace
}  // namespace jobgate::test
