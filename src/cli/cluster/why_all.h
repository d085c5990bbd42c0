#pragma once

#include <string>
#include <vector>

#include "cli/cluster/job_source.h"
#include "cli/cluster/screen.h"
#include "diagnose/inventory/trouble_groups.h"

// `jobgate why` with no name.
namespace jobgate {

struct WhyAllOptions {
  JobSource source;
  bool as_json = false;
  bool in_full = false;  // The text may be longer than a screen.
};

// Returns the exit code. Throws Failure.
int RunWhyOnAllJobs(const WhyAllOptions& options);

struct TroubleReport {
  std::string namespace_name;  // Empty for all.
  std::vector<TroubleGroup> groups;
  JobTotals totals;
  std::vector<std::string> not_read;  // Resources that the user may not read, or that the snapshot lacks.
  bool from_snapshot = false;
  Time now;
};

// Unless `in_full`, it fits the screen, and says what it left out.
std::string TroubleAsText(const TroubleReport& report, const Screen& screen, bool in_full);
std::string TroubleAsJson(const TroubleReport& report);

}  // namespace jobgate
