// A job's place, its preemptor and its times, on what the real Kueue wrote. See captured/README.md.
#include <gmock/gmock.h>

#include "diagnose/evidence_types.h"
#include "diagnose/inventory/find_job.h"
#include "diagnose/progress.h"
#include "kube/store/store.h"
#include "support/judge.h"

namespace jobgate::test {
namespace {

class CapturedLine {
 public:
  explicit CapturedLine(std::string_view name)
      : captured(ParseJson(ProjectFile(fmt::format("tests/unit/queues/captured/{}.json", name)))) {}

  Json& Object(std::string_view kind, std::string_view prefix = {}) {
    for (Json& object : captured["objects"]) {
      if (object["kind"] == kind && object["metadata"].value("name", "").starts_with(prefix)) return object;
    }
    throw std::out_of_range(std::string(prefix));
  }

  Time TimeAt(std::string_view kind, std::string_view prefix, const char* pointer) {
    return ParseTime(Object(kind, prefix).at(Json::json_pointer(pointer)).get<std::string>()).value_or(Time());
  }

  JobProgress Of(const std::string& where, const std::string& name) const {
    Store cluster;
    cluster.SetNow(ParseTime(captured.value("takenAt", "")).value_or(Time()));
    const std::vector<StoredType> types = DiagnosisTypes(BuiltInCatalog());
    for (const Json& object : captured["objects"]) {
      if (as_tenant && object["metadata"].value("namespace", "") != where) continue;
      cluster.Put(*FindType(types, object.value("apiVersion", ""), object.value("kind", "")), object);
    }
    for (const StoredType& type : types) {
      if (type.namespaced) cluster.MarkComplete(type.resource(), as_tenant ? where : "");
    }
    const FoundJob found = FindJob(cluster, BuiltInCatalog(), where, name);
    const Tree tree(found.object);
    const Workload job = found.kind->Read(tree.root(), where, cluster);
    OwnerIndex index(cluster);
    const JobFamily family(FamilyTypes(BuiltInCatalog(), *found.kind), QueueSystems(), job, index);
    const PolicySet no_policies;
    const Settings settings{.policies = &no_policies};
    const auto ask = [&](const std::string& url) {
      const bool is_served = has_visibility && url == "/apis/visibility.kueue.x-k8s.io/v1beta2/namespaces/" + where +
                                                          "/localqueues/q/pendingworkloads?limit=10000";
      return is_served ? captured["pendingWorkloads"][where] : Json();
    };
    return ProgressOf(*found.kind, job, family, Diagnose(*found.kind, job, family, &settings, Audience::kCaller), ask);
  }

  // For each pending job, Kueue's own place for it and ours. Ours is 0 if we give none.
  std::map<int64_t, int64_t> Places() const {
    std::map<int64_t, int64_t> places;
    for (const auto& entry : captured["pendingWorkloads"].items()) {
      for (const Json& item : entry.value()["items"]) {
        const std::string job = item["metadata"]["ownerReferences"][0]["name"];
        places[item.value("positionInClusterQueue", 0) + 1] = Of(entry.key(), job).queue.place.value_or(0);
      }
    }
    return places;
  }

  Json captured;
  bool as_tenant = false;
  bool has_visibility = false;
};

std::vector<int64_t> InKueuesOrder(const CapturedLine& line) {
  std::vector<int64_t> ours;
  for (const auto& [kueues, place] : line.Places()) ours.push_back(place);
  return ours;
}

TEST(Standing, CountsThePlaceAsKueueDoes) {
  EXPECT_THAT(InKueuesOrder(CapturedLine("line-by-priority")), testing::ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(InKueuesOrder(CapturedLine("line-strict")), testing::ElementsAre(1, 2, 3));
}

TEST(Standing, GivesNoPlaceThatRestsOnWhatOnlyKueueKnows) {
  EXPECT_THAT(InKueuesOrder(CapturedLine("line-by-past-use")), testing::ElementsAre(0, 0));
  // A setting says whether the second counts from its eviction. The third has a lower priority either way.
  EXPECT_THAT(InKueuesOrder(CapturedLine("line-after-timeout")), testing::ElementsAre(0, 0, 3));

  CapturedLine boosted("line-strict");
  boosted.Object("Workload", "job-second")["metadata"]["annotations"]["kueue.x-k8s.io/priority-boost"] = "500";
  EXPECT_THAT(InKueuesOrder(boosted), testing::Each(0));

  CapturedLine older("line-by-priority");
  for (Json& object : older.captured["objects"]) {
    if (object["kind"] == "Workload") object["apiVersion"] = "kueue.x-k8s.io/v1beta1";
  }
  // Two were made in one second, and older releases take those in any order.
  EXPECT_THAT(InKueuesOrder(older), testing::ElementsAre(1, 2, 3, 0, 0, 6));
}

TEST(Standing, CountsNoJobThatIsOutOfTheLine) {
  CapturedLine inactive("line-strict");
  inactive.Object("Workload", "job-urgent")["spec"]["active"] = false;
  EXPECT_THAT(InKueuesOrder(inactive), testing::ElementsAre(0, 1, 2));

  CapturedLine held("line-by-priority");
  held.Object("LocalQueue")["spec"]["stopPolicy"] = "Hold";
  EXPECT_THAT(InKueuesOrder(held), testing::ElementsAre(0, 0, 0, 0, 1, 0));
}

TEST(Standing, ATenantHasThePlaceFromKueueOrNotAtAll) {
  for (const char* name : {"line-by-priority", "line-strict", "line-by-past-use", "line-after-timeout"}) {
    CapturedLine line(name);
    line.as_tenant = true;
    EXPECT_THAT(InKueuesOrder(line), testing::AllOf(testing::Not(testing::IsEmpty()), testing::Each(0))) << name;
    line.has_visibility = true;
    for (const auto& [kueues, ours] : line.Places()) EXPECT_EQ(ours, kueues) << name;
  }
}

TEST(Standing, NamesAPreemptorOnlyToWhoeverMayReadIt) {
  CapturedLine line("line-by-priority");
  const JobProgress victim = line.Of("speech", "victim");
  EXPECT_EQ(victim.preemptor, "Job/boss in vision");
  EXPECT_EQ(victim.waits_since, victim.preempted);
  EXPECT_GT(victim.waits_since, line.TimeAt("Job", "victim", "/metadata/creationTimestamp"));
  EXPECT_EQ(line.Of("speech", "lowly").preempted, std::nullopt);
  line.as_tenant = true;
  EXPECT_EQ(line.Of("speech", "victim").preemptor, "a job that is in another namespace or gone");

  CapturedLine pods("pod-preempted");
  EXPECT_THAT(pods.Of("pods-a", "victim").preemptor, testing::MatchesRegex("Pod/boss-.* in pods-b"));
  pods.as_tenant = true;
  EXPECT_EQ(pods.Of("pods-a", "victim").preemptor, "a pod of another namespace");
}

TEST(Standing, TheEarliestDeadlineCounts) {
  using std::chrono::seconds;
  CapturedLine line("line-by-priority");
  const JobProgress boss = line.Of("vision", "boss");
  ASSERT_TRUE(boss.queue.admitted);
  EXPECT_EQ(boss.deadline, boss.queue.admitted.value_or(Time()) + seconds(3600));
  EXPECT_EQ(boss.waits_since, std::nullopt);

  line.Object("Workload", "job-boss")["status"]["accumulatedPastExecutionTimeSeconds"] = 600;
  EXPECT_EQ(line.Of("vision", "boss").deadline, boss.queue.admitted.value_or(Time()) + seconds(3000));
  line.Object("Workload", "job-boss")["spec"].erase("maximumExecutionTimeSeconds");
  EXPECT_EQ(line.Of("vision", "boss").deadline, line.TimeAt("Job", "boss", "/status/startTime") + seconds(7200));
  line.Object("Job", "boss")["spec"].erase("activeDeadlineSeconds");
  EXPECT_EQ(line.Of("vision", "boss").deadline, std::nullopt);
}

TEST(Standing, WordsAPlace) {
  std::string words;
  for (const int64_t place : {1, 2, 3, 4, 11, 12, 13, 20, 21, 112, 1003})
    words += WordPlace({.shared_queue = "q;", .place = place});
  EXPECT_EQ(words,
            "1st in q;2nd in q;3rd in q;4th in q;11th in q;12th in q;13th in q;20th in q;21st in q;112th in q;"
            "1003rd in q;");
}

}  // namespace
}  // namespace jobgate::test
