#include "kinds/volcano/minimums.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "base/text.h"
#include "kinds/volcano/fixtures.h"

namespace jobgate::test {
namespace {

constexpr const char* kRecordPointer = "/metadata/annotations/jobgate.dev~1min-available";

// As the controller scales it, through the mutator.
Json Resized(const Json& stored, int64_t replicas) {
  const Json sent = EditedVolcanoJob(
      stored, [&](const Workload& job, Edits& edits) { VolcanoJobKind().Scale(job, replicas, edits); });
  return Gate().Stored(sent, &stored);
}

// A client-side apply replaces the list of tasks, and leaves the rest.
Json Reapplied(const Json& stored, int64_t replicas) {
  Json sent = stored;
  sent["spec"]["tasks"] =
      VolcanoJob(fmt::format("{{tasks: [{{name: worker, replicas: {}}}]}}", replicas))["spec"]["tasks"];
  EXPECT_EQ(Summary(Gate().Update(sent, stored)), Strings{});
  return Gate().Stored(sent, &stored);
}

// The last task's and the job's.
std::pair<int, int> Minimums(const Json& job) {
  return {job["spec"]["tasks"].back().value("minAvailable", -1), job["spec"].value("minAvailable", 0)};
}

TEST(VolcanoMinimums, RiseAgainAsTheTaskGrowsButNeverPastTheAuthors) {
  Json job = StoredVolcanoJob("{tasks: [{name: worker, replicas: 4}]}");
  for (const auto& [replicas, minimum] : {std::pair{0, 0}, {1, 1}, {3, 3}, {2, 2}, {4, 4}, {9, 4}}) {
    job = Resized(job, replicas);
    EXPECT_EQ(Minimums(job), std::pair(minimum, minimum)) << replicas;
  }
  EXPECT_FALSE(job.contains(Json::json_pointer(kRecordPointer)));
}

RC_GTEST_PROP(VolcanoMinimums, AnyScalesAndEditsThatEndAtTheFirstSizeGiveBackTheSpec, ()) {
  const auto up_to = [](int most) { return *rc::gen::resize(100, rc::gen::inRange(0, most + 1)); };
  const int workers = 1 + up_to(5);
  const char* waits[] = {"", "", ""};
  waits[up_to(2)] = "dependsOn: {name: [data]}";
  const Json file = VolcanoJob(fmt::format(
      "{{minAvailable: {}, tasks: [{{name: data, replicas: 1}}, {{name: master, replicas: 2, minAvailable: {}, {}}}, "
      "{{name: worker, replicas: {}, minAvailable: {}, {}}}]}}",
      1 + up_to(2 + workers), up_to(2), waits[0], workers, up_to(workers), waits[1]));
  RC_PRE(Gate().Create(file).decision == Decision::kAllow);
  const Json first = With(Gate().Stored(file), "/metadata/resourceVersion", "'7'");
  Json job = first;
  for (const int replicas : {up_to(2), up_to(8), workers}) {
    const Json edited = With(job, "/spec/tasks/2/replicas", std::to_string(replicas));
    job = up_to(1) == 0 ? Resized(job, replicas) : Gate().Stored(edited, &job);
  }
  RC_ASSERT(DumpJson(job["spec"]) == DumpJson(first["spec"]));
}

TEST(VolcanoMinimums, FollowASecondApply) {
  const Json first = StoredVolcanoJob("{tasks: [{name: worker, replicas: 4}]}");
  const Json smaller = Reapplied(first, 2);
  EXPECT_EQ(Minimums(smaller), std::pair(2, 2));
  EXPECT_EQ(Reapplied(smaller, 2), smaller);
  EXPECT_EQ(Minimums(Reapplied(smaller, 4)), std::pair(4, 4));
  EXPECT_EQ(Minimums(Resized(Reapplied(first, 0), 4)), std::pair(4, 4));
  EXPECT_EQ(Minimums(Reapplied(Resized(first, 0), 4)), std::pair(4, 4));
}

TEST(VolcanoMinimums, WhatAnUpdateSetsIsTheAuthors) {
  const Json smaller = Resized(StoredVolcanoJob("{tasks: [{name: worker, replicas: 4}]}"), 2);
  const Json edited = With(With(smaller, "/spec/minAvailable", "1"), "/spec/tasks/0/minAvailable", "1");
  EXPECT_EQ(Minimums(Resized(Gate().Stored(edited, &smaller), 4)), std::pair(1, 1));
  const Json too_high = With(With(smaller, "/spec/minAvailable", "5"), "/spec/tasks/0/replicas", "3");
  EXPECT_EQ(Summary(Gate().Update(too_high, smaller)), Strings{"error volcano/min-available spec.minAvailable"});
}

TEST(VolcanoMinimums, AreNotLeftAtZeroWhenTheAuthorsAreUnknown) {
  const Json emptied = Resized(StoredVolcanoJob("{tasks: [{name: worker, replicas: 4}]}"), 0);
  for (const char* record : {"null", "'{'", "'[]'", R"('{"job": {"a": 1}, "tasks": {"worker": [-1, 0]}}')"}) {
    EXPECT_EQ(Minimums(Resized(With(emptied, kRecordPointer, record), 3)), std::pair(3, 3)) << record;
  }
  // Volcano's controller leaves out a zero when it writes the job.
  const Json bare = With(With(emptied, kRecordPointer, "null"), "/spec/minAvailable", "null");
  EXPECT_EQ(Minimums(Resized(bare, 3)), std::pair(3, 3));
  const Json with_master =
      Resized(StoredVolcanoJob("{tasks: [{name: m, replicas: 1}, {name: worker, replicas: 4}]}"), 0);
  EXPECT_EQ(Minimums(Resized(With(with_master, kRecordPointer, "null"), 4)), std::pair(4, 5));
}

}  // namespace
}  // namespace jobgate::test
