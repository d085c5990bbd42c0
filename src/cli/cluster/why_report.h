#pragma once

#include <optional>
#include <string>
#include <vector>

#include "diagnose/diagnosis.h"

namespace jobgate {

struct LogTail {
  LogSource source;
  std::vector<std::string> lines;
};

// All that `jobgate why` says of one job.
struct WhyReport {
  std::string api_version;
  std::string kind;
  std::string namespace_name;
  std::string name;
  JobState state;  // A stuck job's reason is "Stuck".
  Diagnosis diagnosis;
  std::vector<std::string> not_read;  // Resources that the user may not read.
  std::optional<LogTail> log;
};

// A tree of roles and pods, and then the causes.
std::string WhyAsText(const WhyReport& report);
std::string WhyAsJson(const WhyReport& report);

}  // namespace jobgate
