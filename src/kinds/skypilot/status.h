#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "job/state.h"

// These pure functions tell, from SkyPilot's saved output, the state of candidates that were each launched as a
// cluster.
namespace jobgate::skypilot {

// What SkyPilot says of a cluster, or of a job.
struct StatusRecord {
  bool listed = false;
  std::string status;  // It is empty if SkyPilot gave null.
};

// Any two statuses, known or not, give a state and a reason.
JobState CandidateState(const StatusRecord& cluster, const StatusRecord& job);

// Returns SkyPilot's benchmark word for a state: INIT, RUNNING, FINISHED or TERMINATED.
std::string_view ResultName(State state);

struct BenchmarkRun {
  std::string name;
  StatusRecord cluster;
  StatusRecord job;
  std::string accelerators;
  JobState state;
};

struct StatusInputs {
  Json clusters;  // This is the output of `sky status -o json`.
  Json queues;    // This is the output of `sky queue -o json`, or null.
  Json previous;  // This is an earlier result of CandidatesToJson, or null.
  std::vector<std::string> expected;
};

// Returns a row for each expected name, or for each name in the inputs if none is expected. Throws Failure if an input
// is not the output that it should be.
std::vector<BenchmarkRun> ListCandidates(const StatusInputs& inputs);

Json CandidatesToJson(const std::vector<BenchmarkRun>& candidates);

// Returns the JSON that follows any notices that SkyPilot printed. Throws a Failure that says `name` if there is none.
Json ParseSkyOutput(std::string_view text, std::string_view name);

}  // namespace jobgate::skypilot
