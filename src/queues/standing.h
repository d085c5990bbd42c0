#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/json.h"
#include "base/time.h"

namespace jobgate {

// Returns the body of the API server's answer to a GET, or null if it gave none.
using ApiReader = std::function<Json(const std::string& url)>;

// Where a job stands with its queue system. What is not known for sure is empty.
struct QueueStanding {
  std::string queue;         // As the job names it.
  std::string shared_queue;  // Where `place` counts, in words: the ClusterQueue "gpus".
  bool waits = false;
  std::optional<int64_t> place;  // 1 if no other job is ahead of it.
  bool may_be_passed = false;    // A later job that fits is admitted before it.
  std::optional<Time> admitted;
  std::optional<Time> evicted;  // Set only until it is admitted again.
  bool was_preempted = false;   // That eviction made room for another job.
  std::string preemptor;        // "Job/boss in vision".
  std::optional<Time> deadline;
};

}  // namespace jobgate
