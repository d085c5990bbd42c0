#include "diagnose/follower.h"

#include <gmock/gmock.h>

#include "base/text.h"

namespace jobgate::test {
namespace {

// A job whose diagnosis a test changes as the seconds go by.
class FollowedJob {
 public:
  // Returns the words of the lines, and the end if there is one.
  std::string At(int second) {
    progress.now = Time(std::chrono::seconds(second));
    diagnosis.makes_progress = has_pods && progress.phase == Phase::kRunning;
    const Follower::Step step = exists ? follower.See(diagnosis, progress, std::chrono::seconds(second))
                                       : follower.SeeNoJob(std::chrono::seconds(second));
    std::vector<std::string> words;
    for (const Follower::Line& line : step.lines) words.emplace_back(line.word);
    constexpr const char* kEnds[] = {"", "WELL", "FAILED", "BLOCKED", "DELETED"};
    if (step.end != Follower::End::kNotYet) words.emplace_back(kEnds[static_cast<size_t>(step.end)]);
    return Join(words, " ");
  }

  std::string At(int second, Phase phase, std::vector<Cause> causes = {}) {
    progress.phase = phase;
    diagnosis.causes = std::move(causes);
    return At(second);
  }

  // Returns the second, from `first` on, at which the wait ends, or -1 if it goes on for an hour.
  int EndFrom(int first) {
    for (int second = first; second < first + 3600; ++second) {
      const std::string said = At(second);
      if (said.ends_with("BLOCKED") || said.ends_with("WELL") || said.ends_with("DELETED")) return second;
    }
    return -1;
  }

  Follower follower;
  Diagnosis diagnosis;
  JobProgress progress{.uid = "one"};
  bool exists = true;
  bool has_pods = true;
};

Cause QueueWait(std::string message) {
  return {
      .rule = stuck::kQueueBusy, .message = std::move(message), .outlook = Outlook::kWaiting, .blame = Blame::kNobody};
}

Cause FailedPull() { return {.rule = stuck::kImage, .evidence = Basis::kMessage}; }

TEST(Follower, TellsEachStepOnce) {
  FollowedJob job;
  EXPECT_EQ(job.At(0, Phase::kCreated), "created");
  EXPECT_EQ(job.At(1, Phase::kQueued, {QueueWait("held by a")}), "queued");
  EXPECT_EQ(job.At(2, Phase::kQueued, {QueueWait("held by b")}), "");
  EXPECT_EQ(
      job.At(2, Phase::kQueued, {{.rule = stuck::kUnknown, .outlook = Outlook::kUnknown, .blame = Blame::kNobody}}),
      "");
  job.progress.queue.place = 2;
  EXPECT_EQ(job.At(3), "queued");
  job.progress.queue.place.reset();
  EXPECT_EQ(job.At(4), "");
  job.progress.queue.place = 2;
  EXPECT_EQ(job.At(5), "");
  job.progress.queue = {.admitted = Time()};
  EXPECT_EQ(job.At(6, Phase::kPulling), "admitted pulling");
  EXPECT_EQ(job.At(7, Phase::kStarting), "");
  EXPECT_EQ(job.At(8, Phase::kPulling), "");
  EXPECT_EQ(job.At(9, Phase::kRunning), "running WELL");
}

TEST(Follower, APreemptedJobTakesItsStepsAgain) {
  FollowedJob job;
  job.progress.queue.admitted = Time();
  EXPECT_EQ(job.At(0, Phase::kPulling), "admitted pulling");
  job.progress = {.uid = "one", .preempted = Time()};
  EXPECT_EQ(job.At(1, Phase::kQueued, {QueueWait("")}), "preempted queued");
  EXPECT_EQ(job.At(2), "");
  job.progress = {.uid = "one", .queue = {.admitted = Time()}};
  EXPECT_EQ(job.At(3, Phase::kPulling), "admitted pulling");
}

TEST(Follower, GivesEachCauseItsTimeToPass) {
  const std::pair<Cause, int> cases[] = {
      {{.rule = stuck::kImage, .outlook = Outlook::kFinal}, 100},
      {{.rule = stuck::kMissingSecret}, 110},
      {{.rule = "pod/requests", .outlook = Outlook::kFinal}, 110},
      {FailedPull(), 130},
      {{.rule = stuck::kRefused}, 130},
      {{.rule = stuck::kNoOperator, .since = Time(std::chrono::seconds(90))}, 150},
      {{.rule = stuck::kNoOperator, .since = Time()}, 110},
      {{.rule = stuck::kUnknown, .outlook = Outlook::kUnknown}, -1},
      {{.rule = stuck::kNodesBusy, .outlook = Outlook::kWaiting}, -1},
  };
  for (const auto& [cause, end] : cases) {
    FollowedJob job;
    job.diagnosis.causes = {cause};
    EXPECT_EQ(job.EndFrom(100), end) << cause.rule;
  }
}

TEST(Follower, NoCauseUsesUpAnothersTime) {
  FollowedJob job;
  EXPECT_EQ(job.At(0, Phase::kStarting, {{.rule = stuck::kMissingSecret}}), "blocked");
  EXPECT_EQ(job.At(9, Phase::kStarting, {FailedPull(), {.rule = stuck::kPartialGang}}), "blocked");
  EXPECT_EQ(job.EndFrom(10), 39);
  EXPECT_TRUE(job.follower.IsConfirmedBy(job.diagnosis, job.progress));
  EXPECT_FALSE(job.follower.IsConfirmedBy({.causes = {{.rule = stuck::kMissingSecret}}}, job.progress));
  EXPECT_FALSE(job.follower.IsConfirmedBy(job.diagnosis, {.uid = "two"}));
}

TEST(Follower, APullThatIsUnderWayOutlastsAnEarlierFailure) {
  FollowedJob job;
  EXPECT_EQ(job.At(0, Phase::kStarting, {FailedPull()}), "blocked");
  job.progress.pulls_since = Time(std::chrono::seconds(12));
  EXPECT_EQ(job.At(12, Phase::kPulling, {FailedPull()}), "");
  EXPECT_EQ(job.At(20), "pulling");
  EXPECT_EQ(job.EndFrom(21), -1);
  job.progress.pulls_since.reset();
  EXPECT_EQ(job.At(4000), "BLOCKED");
}

TEST(Follower, AnOutageIsNoSilenceOfTheOperator) {
  FollowedJob job;
  job.At(0, Phase::kCreated, {{.rule = stuck::kNoOperator, .since = Time()}});
  job.follower.StartPatienceOver();
  EXPECT_EQ(job.EndFrom(500), 560);
}

TEST(Follower, AStatusAloneIsBelievedOnlyAfterAWhile) {
  FollowedJob job;
  job.has_pods = false;
  EXPECT_EQ(job.At(0, Phase::kRunning), "");
  EXPECT_EQ(job.At(2, Phase::kScheduling), "scheduling");
  EXPECT_EQ(job.At(6, Phase::kRunning), "");
  EXPECT_EQ(job.EndFrom(7), 11);
}

TEST(Follower, FollowsAJobThatIsMadeAgainInTime) {
  FollowedJob job;
  job.progress.is_deleting = true;
  EXPECT_EQ(job.At(0, Phase::kRunning), "deleting");
  EXPECT_EQ(job.At(1, Phase::kFailed, {{.rule = stuck::kFailed, .outlook = Outlook::kFinal}}), "");
  job.exists = false;
  EXPECT_EQ(job.At(2), "deleting");
  job.exists = true;
  job.progress = {.uid = "two"};
  EXPECT_EQ(job.At(9, Phase::kCreated), "remade created");
  job.exists = false;
  EXPECT_EQ(job.EndFrom(20), 30);
}

}  // namespace
}  // namespace jobgate::test
