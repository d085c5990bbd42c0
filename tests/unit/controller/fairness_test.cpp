// What one namespace's objects may take of the controller.

#include <gmock/gmock.h>

#include "controller/cache/cache.h"
#include "controller/policy_copies.h"
#include "controller/work_queue.h"
#include "engine/catalog.h"
#include "support/judge.h"

namespace jobgate::test {
namespace {

TEST(WorkQueue, ServesNamespacesInTurn) {
  WorkQueue queue;
  for (const char* name : {"1", "2", "3", "4"}) queue.Add({.namespace_name = "a", .name = name}, WorkQueue::kUrgent);
  for (const char* name : {"1", "2"}) queue.Add({.namespace_name = "c", .name = name}, WorkQueue::Clock::now());
  queue.Add({.namespace_name = "b", .name = "later"}, WorkQueue::Clock::now() + std::chrono::hours(1));
  std::string order;
  for (int i = 0; i < 6; ++i) {
    const JobKey key = queue.Take({}).value();
    order += key.namespace_name + key.name + " ";
  }
  EXPECT_EQ(order, "a1 c1 a2 c2 a3 a4 ");
}

TEST(Cache, StillReportsAJobThatItHasNoRoomFor) {
  Strings changed;
  Cache cache([&](const JobKey& key, bool) { changed.push_back(key.namespace_name); }, /*max_bytes=*/1);
  const Kind& kind = *BuiltInCatalog().Find("kubeflow.org/v1", "PyTorchJob");
  const JobKey key{kind.info().resource(), "a", "j"};
  cache.Open({.kind = &kind, .type = {kind.info().type()}});
  const Json job = Example("pytorchjob", "metadata: {name: j, namespace: a, uid: u}");
  EXPECT_FALSE(cache.Put(key.resource, job));
  cache.Put(key.resource, With(job, "/metadata/namespace", "b"));
  cache.Replay({}, "a");
  EXPECT_THAT(changed, testing::ElementsAre("a", "b", "a"));

  cache.BeginList(key.resource);
  cache.Put(key.resource, job);
  cache.EndList(key.resource);
  EXPECT_EQ(cache.FindJob(key).value().uid, "u");
  EXPECT_FALSE(cache.FindJob(key).value().summarized);
  EXPECT_FALSE(cache.FindJob({key.resource, "b", "j"}));
}

Json PolicyOfSize(int number, size_t bytes, const char* namespace_name = "a") {
  const std::string name = fmt::format("p{:03}", number);
  return {{"metadata", {{"name", name}, {"namespace", namespace_name}, {"uid", name}}},
          {"spec", {{"allowedQueues", {std::string(bytes, 'q')}}}}};
}

size_t BytesKept(const PolicyCopies& copies) {
  size_t bytes = 0;
  for (const auto& stored : copies.All()) bytes += stored->text.size();
  return bytes;
}

TEST(PolicyCopies, KeepWholeOnlyThoseThatCanBeInForce) {
  PolicyCopies copies(kPolicyKinds[1]);
  for (int i = 39; i >= 0; --i) copies.Put(PolicyOfSize(i, 20'000));
  copies.Put(PolicyOfSize(99, 1, "b"));
  EXPECT_LT(BytesKept(copies), 17 * 20'000);
  EXPECT_THAT(copies.Wanted(), testing::IsEmpty());
  PolicyObjects objects;
  objects.Update(copies.All(), BuiltInCatalog().vocabulary());
  EXPECT_EQ(objects.InForce().size(), 17);
  const Json status = objects.StatusWrites(Time()).at(16).patch["status"];
  EXPECT_EQ(status["conditions"][0]["reason"], "TooManyPolicies");
  EXPECT_FALSE(status.contains("lastGoodSpec")) << "that would erase it";

  Json reported = PolicyOfSize(16, 20'000);
  reported["status"] = status;
  copies.Put(reported);
  objects.Update(copies.All(), BuiltInCatalog().vocabulary());
  EXPECT_EQ(objects.StatusWrites(Time()).at(16).name, "p017");

  copies.Remove(PolicyOfSize(3, 0));
  const PolicyCopies::Objects wanted = copies.Wanted();
  ASSERT_EQ(wanted.size(), 1);
  copies.Fill(wanted[0], reported);
  copies.Fill(wanted[0], With(reported, "/spec", "{stale: true}"));
  objects.Update(copies.All(), BuiltInCatalog().vocabulary());
  EXPECT_EQ(objects.InForce().at(15)->name, "a/p016");

  copies.BeginList();
  copies.Put(PolicyOfSize(39, 1));
  copies.EndList();
  EXPECT_EQ(copies.All().size(), 1);
  EXPECT_EQ(copies.Wanted().size(), 1);
}

TEST(PolicyCopies, DropASpecThatIsTooLargeAndKeepTheLastGoodOne) {
  PolicyCopies copies(kPolicyKinds[1]);
  Json policy = PolicyOfSize(0, 1'000'000);
  policy["status"]["lastGoodSpec"] = R"({"limits":{"replicas":2}})";
  copies.Put(policy);
  EXPECT_LT(BytesKept(copies), 1000);
  PolicyObjects objects;
  objects.Update(copies.All(), BuiltInCatalog().vocabulary());
  EXPECT_EQ(objects.InForce().at(0)->limits.replicas, 2);
  EXPECT_THAT(DumpJson(objects.StatusWrites(Time()).at(0).patch), testing::HasSubstr("spec may be at most 64 KiB"));
}

}  // namespace
}  // namespace jobgate::test
