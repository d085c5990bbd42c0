#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>

#include "controller/cache/cache.h"

namespace jobgate {

// Jobs that need a look, each once however often it is added, and never in two workers' hands at a time.
// Namespaces take turns, so that one with many jobs delays no other's deadline.
class WorkQueue {
 public:
  using Clock = std::chrono::steady_clock;
  // As a due time: ahead of all that waits in its namespace.
  static constexpr Clock::time_point kUrgent{};

  // Of two due times the earlier counts.
  void Add(const JobKey& key, Clock::time_point due);
  // Waits for a job that is due, which must then be handed to Done. Nothing once stopped.
  std::optional<JobKey> Take(const std::stop_token& stop);
  void Done(const JobKey& key);

 private:
  // Needs the lock.
  void Enqueue(const JobKey& key, Clock::time_point due);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<JobKey, Clock::time_point> due_;
  // Those of due_ that are not taken, by namespace. None of the sets is empty.
  std::map<std::string, std::set<std::pair<Clock::time_point, JobKey>>> order_;
  std::string last_namespace_;
  uint64_t changes_ = 0;
  std::set<JobKey> taken_;
};

}  // namespace jobgate
