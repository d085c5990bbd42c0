#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "job/state.h"

// The state of candidates that were each launched as one cluster, from SkyPilot's saved output. All of it is pure.
namespace jobgate::skypilot {

// What SkyPilot says of a cluster, or of a job.
struct StatusRecord {
  bool listed = false;
  std::string status;  // Empty for a null one.
};

// Any two statuses, known or not, give a state and a reason.
JobState CandidateState(const StatusRecord& cluster, const StatusRecord& job);

// SkyPilot's benchmark word for a state: INIT, RUNNING, FINISHED or TERMINATED.
std::string_view ResultName(State state);

struct BenchmarkRun {
  std::string name;
  StatusRecord cluster;
  StatusRecord job;
  std::string accelerators;
  JobState state;
};

struct StatusInputs {
  Json clusters;  // Of `sky status -o json`.
  Json queues;    // Of `sky queue -o json`; null if there is none.
  Json previous;  // An earlier CandidatesToJson; null if there is none.
  std::vector<std::string> expected;
};

// A row for each expected name, or with none, for each name in the inputs. Throws Failure if one of them is not the
// output that it should be.
std::vector<BenchmarkRun> ListCandidates(const StatusInputs& inputs);

Json CandidatesToJson(const std::vector<BenchmarkRun>& candidates);

// The JSON at the end of `text`, after any notices that SkyPilot printed. Throws Failure, with `name`, if there is
// none.
Json ParseSkyOutput(std::string_view text, std::string_view name);

}  // namespace jobgate::skypilot
