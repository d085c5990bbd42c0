#include "controller/cache/cache.h"

#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "controller/job_pass.h"
#include "controller/work_queue.h"
#include "engine/mark.h"
#include "job/totals.h"
#include "kinds/jobset/jobset.h"
#include "kinds/trainer/trainer.h"
#include "support/samples.h"

namespace jobgate::test {
namespace {

constexpr const char* kTorchCrd = "pytorchjobs.kubeflow.org";

Json StoredExample(const std::string& example, const std::string& name, std::string_view patch = "{}") {
  Json job = Example(example, patch);
  job["metadata"].update(
      {{"name", name}, {"namespace", "ns"}, {"uid", "uid-" + name}, {"creationTimestamp", "2026-01-01T00:00:00Z"}});
  return job;
}

TEST(Summarize, KeepsTheSizeAndTheMarkOfEveryKind) {
  for (const std::string& example : kJobExamples) {
    SCOPED_TRACE(example);
    const Sample whole(Example(example));
    Edits edits(Cells(whole.object));
    const Mark mark{.reasons = {std::string(2000, 'r')}};
    if (whole.kind.holding() != nullptr) ApplyMark(whole.kind, whole.job, mark, edits);
    const Sample summary(Summarize(edits.result()->ToJson()));

    if (example != "leaderworkerset") {  // Nothing can hold one.
      EXPECT_EQ(ReadMark(summary.kind, summary.job).value_or(Mark()).reasons, mark.reasons);
    }
    ASSERT_EQ(summary.job.roles.size(), whole.job.roles.size());
    for (size_t i = 0; i < whole.job.roles.size(); ++i) {
      EXPECT_EQ(summary.job.roles[i].replicas, whole.job.roles[i].replicas);
      EXPECT_EQ(PodRequests(summary.job.roles[i]), PodRequests(whole.job.roles[i]));
    }
  }
}

TEST(Summarize, IsSmallWhereverTheBulkIs) {
  const std::string pod = "/spec/pytorchReplicaSpecs/Worker/template";
  const Json text = std::string(1'000'000, 'x');
  const Json list(20'000, {{"name", "A"}, {"value", "b"}});
  Json tags;
  for (int i = 0; i < 10'000; ++i) tags["key" + std::to_string(i)] = "value";
  const std::pair<std::string, const Json*> cases[] = {
      {"/metadata/annotations/note", &text},   {"/metadata/labels", &tags},
      {"/metadata/managedFields", &list},      {pod + "/metadata/annotations", &tags},
      {pod + "/spec/containers/0/env", &list}, {pod + "/spec/containers/0/image", &text},
      {pod + "/spec/volumes", &list},          {"/spec/trainer/env", &list},
  };
  for (const auto& [pointer, bulk] : cases) {
    Json job = Example("pytorchjob");
    job[Json::json_pointer(pointer)] = *bulk;
    EXPECT_LT(DumpJson(Summarize(job)).size(), 2000) << pointer;
  }
}

TEST(Cache, CallsAThingAbsentOnlyWhileItsKindIsCurrent) {
  Cache cache([](const JobKey&, bool) {});
  const auto absent = [&cache] { return cache.store().Find({kTorchCrd, "ns", "a"}).absent; };
  EXPECT_FALSE(absent());
  cache.Open(ServedKindOf(Example("pytorchjob")));
  cache.BeginList(kTorchCrd);
  EXPECT_FALSE(absent());
  cache.EndList(kTorchCrd);
  EXPECT_TRUE(absent());
  cache.SetFeed(kTorchCrd, Cache::Feed::kBehind);
  EXPECT_FALSE(absent());
}

TEST(Cache, CountsAsStuckOnlyWhatNoOperatorHasEverReportedOn) {
  const std::string running = "status: {conditions: [{type: Running, status: 'True'}]}";
  Cache cache([](const JobKey&, bool) {});
  for (const char* example : {"pytorchjob", "trainjob", "jobset"}) cache.Open(ServedKindOf(Example(example)));
  cache.Put(kTorchCrd, StoredExample("pytorchjob", "silent"));
  cache.Put(kTorchCrd, StoredExample("pytorchjob", "running", running));
  cache.Put(kTorchCrd, StoredExample("pytorchjob", "wiped", running));
  cache.Put(kTorchCrd, StoredExample("pytorchjob", "wiped"));
  cache.Put(kTorchCrd, StoredExample("pytorchjob", "going", "metadata: {deletionTimestamp: '2026-01-01T00:00:01Z'}"));
  cache.Put(kTorchCrd, StoredExample("pytorchjob", "queued-elsewhere",
                                     "{metadata: {labels: {kueue.x-k8s.io/queue-name: a}}, spec: {runPolicy: "
                                     "{managedBy: kueue.x-k8s.io/multikueue}}}"));
  const std::string reported =
      "{metadata: {ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, uid: "
      "uid-old-trainer}]},"
      " status: {replicatedJobsStatus: [{name: node, ready: 1}]}}";
  for (const char* name : {"old-trainer", "namesake"}) {
    cache.Put(TrainJobKind().info().resource(), StoredExample("trainjob", name));
    cache.Put(std::string(kJobSetResource), StoredExample("jobset", name, reported));
  }

  EXPECT_TRUE(cache.Stuck(ParseTime("2025-12-31T00:00:00Z").value()).empty());
  const std::vector<StuckJob> stuck = cache.Stuck(ParseTime("2026-01-02T00:00:00Z").value());
  ASSERT_EQ(stuck.size(), 2);
  EXPECT_EQ(stuck[0].key.name, "silent");
  EXPECT_EQ(stuck[1].key.name, "namesake");
}

TEST(Cache, ForgetsItsNotesWhenAJobIsMadeAgain) {
  Cache cache([](const JobKey&, bool) {});
  const JobKey key{kTorchCrd, "ns", "a"};
  const Json job = StoredExample("pytorchjob", "a");
  cache.Open(ServedKindOf(job));
  cache.Put(kTorchCrd, job);
  cache.EditNotes(key, "uid-a", [](JobNotes& notes) { notes.mark_announced = true; });
  cache.Put(kTorchCrd, job);
  EXPECT_TRUE(cache.FindJob(key).value().notes.mark_announced);
  cache.Put(kTorchCrd, With(job, "/metadata/uid", "another"));
  EXPECT_FALSE(cache.FindJob(key).value().notes.mark_announced);
}

// For ThreadSanitizer above all.
TEST(CacheConcurrency, ReadersAndWorkersSeeWholeJobsWhileAWriterRelists) {
  WorkQueue queue;
  Cache cache([&queue](const JobKey& key, bool) { queue.Add(key, WorkQueue::Clock::now()); });
  const Json job = StoredExample("pytorchjob", "a");
  std::atomic<int> in_hand = 0;
  std::atomic<int> looks = 0;
  const auto work = [&](const std::stop_token& stop) {
    while (const auto key = queue.Take(stop)) {
      EXPECT_EQ(++in_hand, 1) << "two workers have one job";
      if (const auto found = cache.FindJob(*key)) cache.EditNotes(*key, found->uid, [](JobNotes& n) { ++n.failures; });
      --in_hand;
      ++looks;
      queue.Done(*key);
    }
  };
  const auto read = [&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const auto found = cache.store().Find({kTorchCrd, "ns", "a"}).object;
      EXPECT_TRUE(!found || found->ToJson()["metadata"]["uid"] == "uid-a");
      EXPECT_LE(cache.Stuck(CurrentTime()).size(), 1);
      cache.Replay();
      std::this_thread::yield();
    }
  };
  const std::jthread threads[] = {std::jthread(work), std::jthread(work), std::jthread(read), std::jthread(read)};
  for (int round = 0; round < 100 || looks == 0; ++round) {
    cache.Open(ServedKindOf(job));
    cache.BeginList(kTorchCrd);
    cache.Put(kTorchCrd, job);
    cache.EndList(kTorchCrd);
    if (round % 3 == 0) cache.Remove(kTorchCrd, job);
    if (round % 7 == 0) cache.Close(kTorchCrd);
  }
}

TEST(Pacing, SlowsAFightAndForgetsItAfterAPause) {
  JobNotes notes;
  std::chrono::steady_clock::time_point now{std::chrono::hours(1)};
  int writes = 0;
  for (const auto end = now + std::chrono::hours(1); now < end; ++writes) {
    NoteWrite(notes, now);
    EXPECT_EQ(NextWriteAt(notes) == now, writes < 9) << writes;
    now = NextWriteAt(notes) + std::chrono::milliseconds(10);
  }
  EXPECT_LT(writes, 60);
  now += std::chrono::minutes(5);
  NoteWrite(notes, now);
  EXPECT_EQ(NextWriteAt(notes), now);
}

TEST(WorkQueue, HandsOutTheUrgentFirstAndEachOnce) {
  WorkQueue queue;
  const auto now = WorkQueue::Clock::now();
  queue.Add({.name = "later"}, now + std::chrono::milliseconds(5));
  queue.Add({.name = "plain"}, now);
  queue.Add({.name = "plain"}, now + std::chrono::milliseconds(1));
  queue.Add({.name = "urgent"}, now + std::chrono::hours(1));
  queue.Add({.name = "urgent"}, WorkQueue::kUrgent);
  for (const char* name : {"urgent", "plain", "later"}) {
    const JobKey key = queue.Take({}).value();
    EXPECT_EQ(key.name, name);
    queue.Done(key);
  }
}

}  // namespace
}  // namespace jobgate::test
