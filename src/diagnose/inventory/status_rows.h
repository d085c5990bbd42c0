#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "diagnose/evidence/cause.h"
#include "diagnose/inventory/inventory.h"
#include "job/state.h"

namespace jobgate {

// One line of `jobgate status`, whatever it was read from.
struct StatusRow {
  std::string api_version;
  std::string kind;
  std::string namespace_name;
  std::string name;
  JobState state;               // A stuck job's reason is "Stuck", and its message the cause.
  std::optional<int64_t> gpus;  // Unknown if the job's runtime is.
  std::optional<Time> created;
  std::optional<Cause> cause;  // The first that `why` gives.
};

// A row for each job in `namespace_name`, or in all if that is empty. A TrainJob's own JobSet gets none: it is the same
// job.
std::vector<StatusRow> StatusRows(const Inventory& inventory, const std::string& namespace_name,
                                  std::chrono::seconds stuck_after);

}  // namespace jobgate
