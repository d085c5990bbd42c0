#include "kinds/volcano/scale.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "base/text.h"
#include "kinds/volcano/fixtures.h"

namespace jobgate::test {
namespace {

constexpr const char* kMasterAndWorkers = "{tasks: [{name: master, replicas: 1}, {name: worker, replicas: 4}]}";

struct Scaled {
  Json job;
  std::string refusal;
};

Scaled ScaleTo(const Json& object, int64_t replicas) {
  Scaled scaled;
  scaled.job = EditedVolcanoJob(object, [&](const Workload& job, Edits& edits) {
    scaled.refusal = VolcanoJobKind().Scale(job, replicas, edits).value_or("");
  });
  return scaled;
}

Json Mirrored(const Json& object) { return EditedVolcanoJob(object, volcano::MirrorScale); }

Json ScalingTask(const Json& object, const std::string& task) {
  return With(object, "/metadata/annotations", "{jobgate.dev/scale-task: " + task + "}");
}

TEST(VolcanoScale, PicksTheNamedTaskElseWorkerElseTheOnlyOne) {
  const Json job = StoredVolcanoJob(kMasterAndWorkers);
  EXPECT_EQ(ScaleTo(job, 6).job, With(job, "/spec/tasks/1/replicas", "6"));
  EXPECT_EQ(ScaleTo(ScalingTask(job, "master"), 6).job["spec"], With(job, "/spec/tasks/0/replicas", "6")["spec"]);
  EXPECT_EQ(ScaleTo(StoredVolcanoJob("{tasks: [{replicas: 1}]}"), 6).job["spec"]["tasks"][0]["replicas"], 6);
}

TEST(VolcanoScale, LowersMinimumsNoFurtherThanItMust) {
  const struct {
    const char* spec;
    int64_t replicas, task_minimum, job_minimum;
  } cases[] = {
      {kMasterAndWorkers, 2, 2, 3},
      {kMasterAndWorkers, 0, 0, 1},
      {"{minAvailable: 2, tasks: [{name: m, replicas: 1}, {name: worker, replicas: 4, minAvailable: 1}]}", 2, 1, 2},
      {"{minAvailable: 5, tasks: [{name: m, replicas: 1}, {name: worker, replicas: 4, minAvailable: 1}]}", 2, 1, 3},
      {"{tasks: [{name: m, replicas: 3, minAvailable: 1}, {name: worker, replicas: 4}]}", 2, 2, 3},
      {"{minAvailable: 4, tasks: [{name: m, replicas: 1, dependsOn: {name: [worker]}}, {name: worker, replicas: 4}]}",
       2, 2, 2},
  };
  for (const auto& c : cases) {
    const Json spec = ScaleTo(StoredVolcanoJob(c.spec), c.replicas).job["spec"];
    EXPECT_EQ(spec["tasks"][1]["minAvailable"], c.task_minimum) << c.spec;
    EXPECT_EQ(spec["minAvailable"], c.job_minimum) << c.spec;
  }
}

RC_GTEST_PROP(VolcanoScale, KeepsAValidJobValid, ()) {
  const auto up_to = [](int most) { return *rc::gen::resize(100, rc::gen::inRange(0, most + 1)); };
  const int masters = up_to(3);
  const int workers = 1 + up_to(5);
  const char* waits[] = {"", "", ""};
  waits[up_to(2)] = "dependsOn: {name: [data]}";
  const Json file = VolcanoJob(fmt::format(
      "{{minAvailable: {}, tasks: [{{name: data, replicas: 1}}, {{name: master, replicas: {}, minAvailable: {}, {}}}, "
      "{{name: worker, replicas: {}, minAvailable: {}, {}}}]}}",
      1 + up_to(masters + workers), masters, up_to(masters), waits[0], workers, up_to(workers), waits[1]));
  RC_PRE(Gate().Create(file).decision == Decision::kAllow);
  const Json stored = With(Gate().Stored(file), "/metadata/resourceVersion", "'7'");
  const Scaled scaled = ScaleTo(stored, up_to(8));
  RC_ASSERT(scaled.refusal.empty());
  RC_ASSERT(Summary(Gate().Update(scaled.job, stored)).empty());
}

TEST(VolcanoScale, SaysWhyItCannot) {
  const Json job = StoredVolcanoJob(kMasterAndWorkers);
  const std::pair<Json, const char*> cases[] = {
      {With(job, "/spec/tasks/1/name", "trainer"), "kubectl annotate vcjob train jobgate.dev/scale-task=TASK"},
      {ScalingTask(job, "workers"), R"(did you mean "worker"?)"},
      {With(job, "/spec/tasks/1/partitionPolicy", "{totalPartitions: 2, partitionSize: 2}"), "partitionPolicy"},
      {With(job, "/status", "{state: {phase: Completed}}"), "the job is Completed"},
      {With(job, "/status", "{state: {phase: Terminating}}"), "the job is Terminating"},
      {With(job, "/metadata/deletionTimestamp", "'2026-01-01T00:00:00Z'"), "being deleted"},
      {Gate("{onInvalid: MarkFailed}").Stored(VolcanoJob("{plugins: {ray: []}}")), "marked failed"},
  };
  for (const auto& [object, reason] : cases) {
    const Scaled scaled = ScaleTo(object, 6);
    EXPECT_THAT(scaled.refusal, testing::HasSubstr(reason));
    EXPECT_EQ(scaled.job, object) << reason;
  }
}

TEST(VolcanoScale, MirrorsTheTask) {
  const Json job = Mirrored(StoredVolcanoJob(kMasterAndWorkers));
  EXPECT_EQ(job["spec"]["scale"],
            Yaml("{replicas: 4, applied: 4, selector: 'volcano.sh/job-name=train,volcano.sh/task-spec=worker'}"));
  const Json scaled = ScaleTo(job, 2).job;
  EXPECT_EQ(Mirrored(scaled), scaled);
  EXPECT_FALSE(Mirrored(ScalingTask(job, "none"))["spec"].contains("scale"));
}

TEST(VolcanoScale, AnUpdateKeepsARequestUnlessItEditsTheTask) {
  const Json asked = With(Mirrored(StoredVolcanoJob(kMasterAndWorkers)), "/spec/scale/replicas", "8");
  EXPECT_EQ(Gate().Stored(With(asked, "/spec/scale", "null"), &asked), asked);
  for (const Json& edited : {With(asked, "/spec/tasks/1/replicas", "5"), ScalingTask(asked, "master")}) {
    EXPECT_EQ(Gate().Stored(edited, &asked), Mirrored(edited));
  }
}

TEST(VolcanoScale, ARequestCountsAgainstLimitsWhenItIsMade) {
  const Gate gate("{limits: {replicas: 6}}");
  const Json job = Mirrored(StoredVolcanoJob(kMasterAndWorkers));
  const Json asked = With(job, "/spec/scale/replicas", "8");
  EXPECT_EQ(gate.Update(asked, job).decision, Decision::kDeny);
  // Someone with an exception may have asked, and the controller has none.
  EXPECT_EQ(gate.Update(ScaleTo(asked, 8).job, asked).decision, Decision::kAllow);
}

TEST(VolcanoScale, CountsTheTasksUnfinishedPods) {
  const Json job = With(StoredVolcanoJob(kMasterAndWorkers), "/status", R"({taskStatusCount: {
      master: {phase: {Running: 1}}, worker: {phase: {Running: 2, Pending: 1, Failed: 1}}}})");
  EXPECT_EQ(EditedVolcanoJob(job, volcano::WriteScaleStatus), job);
  const Json counted = EditedVolcanoJob(Mirrored(job), volcano::WriteScaleStatus);
  EXPECT_EQ(counted["status"]["scale"]["replicas"], 3);
  const Json emptied = With(counted, "/status/taskStatusCount", "null");
  EXPECT_EQ(EditedVolcanoJob(emptied, volcano::WriteScaleStatus)["status"]["scale"]["replicas"], 0);
}

}  // namespace
}  // namespace jobgate::test
