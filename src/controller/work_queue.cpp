#include "controller/work_queue.h"

namespace jobgate {

void WorkQueue::Add(const JobKey& key, Clock::time_point due) {
  const std::lock_guard lock(mutex_);
  const auto [waiting, is_new] = due_.emplace(key, due);
  if (!is_new && waiting->second <= due) return;
  order_.erase({waiting->second, key});
  waiting->second = due;
  if (!taken_.contains(key)) order_.emplace(due, key);
  changed_.notify_all();
}

std::optional<JobKey> WorkQueue::Take(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const Clock::time_point due = order_.empty() ? Clock::now() + std::chrono::hours(1) : order_.begin()->first;
    if (due > Clock::now()) {
      changed_.wait_until(lock, stop, due, [&] { return !order_.empty() && order_.begin()->first < due; });
      continue;
    }
    JobKey key = order_.extract(order_.begin()).value().second;
    due_.erase(key);
    taken_.insert(key);
    return key;
  }
  return std::nullopt;
}

void WorkQueue::Done(const JobKey& key) {
  const std::lock_guard lock(mutex_);
  taken_.erase(key);
  if (const auto again = due_.find(key); again != due_.end()) order_.emplace(again->second, key);
  changed_.notify_all();
}

}  // namespace jobgate
