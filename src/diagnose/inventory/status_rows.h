#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "diagnose/evidence/cause.h"
#include "diagnose/inventory/inventory.h"
#include "job/kind/lifecycle.h"
#include "job/state.h"

namespace jobgate {

// How a job fares, the worst first. It is stuck at once if something must change, or its node is down.
enum class Standing { kStuck, kFailed, kWaiting, kRunning, kSucceeded };

// One line of `jobgate status`, whatever it was read from.
struct StatusRow {
  // Says whether it has been in trouble for longer than `stuck_after`. Its standing may be kStuck sooner.
  bool is_stuck() const { return standing == Standing::kStuck && state.reason == kStuckReason; }

  std::string api_version;
  std::string kind;
  std::string namespace_name;
  std::string name;
  JobState state;               // A stuck job's reason is "Stuck", and its message the cause.
  std::optional<int64_t> gpus;  // Unknown if the job's runtime is.
  std::optional<Time> created;
  std::optional<Cause> cause;  // The first that `why` gives.
  Standing standing = Standing::kWaiting;
  // It is stuck, or nothing says that its wait will end. A job that its owner has suspended needs none.
  bool needs_attention = false;
  int64_t idle_gpus = 0;  // Those that it holds while it is stuck.
};

// Returns a row for each job in `namespace_name`, or in all if that is empty. A TrainJob's own JobSet gets none: it is
// the same job. With `selector`, a LabelSelector, only jobs whose own labels pass it get one.
std::vector<StatusRow> StatusRows(const Inventory& inventory, const std::string& namespace_name,
                                  std::chrono::seconds stuck_after, const Field& selector = {});

}  // namespace jobgate
