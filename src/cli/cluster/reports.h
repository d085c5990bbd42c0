#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/cluster/job_logs.h"
#include "cli/cluster/screen.h"
#include "cli/common/commands.h"
#include "diagnose/diagnosis.h"
#include "diagnose/inventory/status_rows.h"
#include "diagnose/progress.h"

namespace jobgate {

// Lines of equally many cells, the first of them the heading.
std::string AlignColumns(const std::vector<std::vector<std::string>>& lines);

// Aligned columns, a line for each row.
std::string StatusAsTable(const std::vector<StatusRow>& rows, bool with_namespace, Time now);

// {"jobs": [...]}.
std::string StatusAsJson(const std::vector<StatusRow>& rows, Time now);

// The part of `jobgate status` that reads SkyPilot's saved output.

struct SkyStatusFlags {
  std::string clusters;  // Empty unless this part was asked for.
  std::string queues;
  std::string previous;
  std::vector<std::string> expected;
};

// Call it after the options that choose Kubernetes jobs, which these exclude.
void AddSkyStatusOptions(CLI::App& command, SkyStatusFlags& flags);

// Throws Failure if a file cannot be read.
std::string SkyStatusReport(const SkyStatusFlags& flags, bool as_json);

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

// A tree of roles and pods, and then the causes.
std::string WhyAsText(const WhyReport& report, const Screen& screen);
Json WhyAsJson(const WhyReport& report);

// One change that --watch has seen, with the local time.
std::string WatchLineAsText(Time time, std::string_view word, std::string_view message, const Screen& screen);

}  // namespace jobgate
