#pragma once

#include <string>
#include <vector>

#include "cli/cluster/job_logs.h"
#include "cli/cluster/screen.h"
#include "diagnose/diagnosis.h"
#include "diagnose/progress.h"

namespace jobgate {

// All that `jobgate why` says of one job.
struct WhyReport {
  std::string api_version;
  std::string kind;
  std::string namespace_name;
  std::string name;
  JobState state;  // A stuck job's reason is "Stuck".
  Diagnosis diagnosis;
  JobProgress progress;
  std::vector<std::string> not_read;  // Resources that the user may not read.
  LogReport logs;
};

// Writes a tree of roles and pods, and then the causes.
std::string WhyAsText(const WhyReport& report, const Screen& screen);
Json WhyAsJson(const WhyReport& report);

// Writes one change that --watch has seen, with the local time.
std::string WatchLineAsText(Time time, std::string_view word, std::string_view message, const Screen& screen);

}  // namespace jobgate
