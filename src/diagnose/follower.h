#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "diagnose/progress.h"

namespace jobgate {

// Turns one job's diagnoses, as they come, into the changes that are worth a line and into the end of the wait. It is
// pure: `elapsed` is the time since the wait began, so no other machine's clock can cut a patience short.
class Follower {
 public:
  using Elapsed = std::chrono::milliseconds;
  struct Line {
    std::string_view word;  // "queued", "pulling".
    std::string message;
  };
  enum class End { kNotYet, kWell, kFailed, kBlocked, kDeleted };
  struct Step {
    std::vector<Line> lines;
    End end = End::kNotYet;
  };

  Step See(const Diagnosis& diagnosis, const JobProgress& progress, Elapsed elapsed);
  Step SeeNoJob(Elapsed elapsed);

  // Says whether a diagnosis that was made afresh shows what ended the wait with kBlocked.
  bool IsConfirmedBy(const Diagnosis& diagnosis, const JobProgress& progress) const;
  // Every cause must stand for its whole patience again. After an outage, the operators need theirs too.
  void StartPatienceOver();

 private:
  // What has been said since the job last entered a queue.
  struct Told {
    std::string key;  // It tells the latest line from any other, whatever the counts and times in its message.
    Phase phase = Phase::kCreated;
    bool was_trouble = false;
    bool queued = false;
    bool admitted = false;
    std::optional<int64_t> place;
  };

  void TellOfQueue(const JobProgress& progress, Step& step);
  void TellOfWait(const Diagnosis& diagnosis, const JobProgress& progress, Step& step);
  void SeeRunning(const Diagnosis& diagnosis, const JobProgress& progress, Elapsed elapsed, Step& step);
  void SeeBlocked(const Diagnosis& diagnosis, const JobProgress& progress, Elapsed elapsed, Step& step);
  void Tell(std::string_view word, const std::string& detail, std::string message, Step& step);

  std::string uid_;
  Told told_;
  std::optional<Time> preempted_;
  std::map<std::string, Elapsed> due_;  // By its identity, when each cause that blocks the job has stood long enough.
  std::string ripe_;
  std::optional<Elapsed> runs_since_;
  std::optional<Elapsed> gone_since_;
  bool trusts_ages_ = true;
};

}  // namespace jobgate
