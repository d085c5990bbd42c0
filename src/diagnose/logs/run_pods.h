#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "diagnose/evidence/evidence.h"
#include "diagnose/logs/log_reader.h"

namespace jobgate::logs {

// A failure as the objects show it.
struct FailedPod {
  std::string_view name;
  const JobPod* pod = nullptr;    // Null if it is gone.
  std::string_view container;     // It is empty unless one container failed.
  std::optional<Time> disrupted;  // It was killed for its memory, evicted or preempted at this time.
};

// One pod of a run that has failed, and how it ended.
struct RunPod {
  enum class State { kFailed, kRuns, kSucceeded, kNotStarted, kGone };

  std::string name;
  const JobPod* pod = nullptr;  // Null if it is gone.
  State state = State::kGone;
  std::optional<Time> disrupted;
  WantedLog log;                         // Its container is empty if it has none that has run.
  std::optional<WantedLog> earlier_log;  // This is the log of a failure before its latest restart.
  std::string_view termination_message;

  Ending ending;
  bool log_was_read = false;
  bool log_has_more = false;
};

// Returns the pods that `failed` and their peers, which are live, have succeeded meanwhile, or are missing.
std::vector<RunPod> PodsOfRun(const stuck::Evidence& evidence, std::span<const FailedPod> failed);

// Fills in each ending, from the log or else from the termination message.
void ReadEndings(LogReader& reader, std::vector<RunPod>& pods);

// Reads further back in a few logs, and in those of earlier restarts, for an error that the first reading missed.
void ReadFurtherBack(LogReader& reader, std::vector<RunPod>& pods);

}  // namespace jobgate::logs
