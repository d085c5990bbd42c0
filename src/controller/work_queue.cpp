#include "controller/work_queue.h"

#include <algorithm>
#include <utility>

namespace jobgate {

void WorkQueue::Enqueue(const JobKey& key, Clock::time_point due) {
  order_[key.namespace_name].emplace(due, key);
  ++changes_;
  changed_.notify_all();
}

void WorkQueue::Add(const JobKey& key, Clock::time_point due) {
  const std::lock_guard lock(mutex_);
  const auto [waiting, is_new] = due_.emplace(key, due);
  if (!is_new && waiting->second <= due) return;
  const Clock::time_point before = std::exchange(waiting->second, due);
  if (taken_.contains(key)) return;
  order_[key.namespace_name].erase({before, key});
  Enqueue(key, due);
}

std::optional<JobKey> WorkQueue::Take(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const Clock::time_point now = Clock::now();
    Clock::time_point soonest = now + std::chrono::hours(1);
    auto line = order_.upper_bound(last_namespace_);
    for (size_t i = 0; i < order_.size(); ++i, ++line) {
      if (line == order_.end()) line = order_.begin();
      auto& jobs = line->second;
      soonest = std::min(soonest, jobs.begin()->first);
      if (soonest > now) continue;
      JobKey key = jobs.extract(jobs.begin()).value().second;
      if (jobs.empty()) order_.erase(line);
      last_namespace_ = key.namespace_name;
      due_.erase(key);
      taken_.insert(key);
      return key;
    }
    changed_.wait_until(lock, stop, soonest, [this, seen = changes_] { return changes_ != seen; });
  }
  return std::nullopt;
}

void WorkQueue::Done(const JobKey& key) {
  const std::lock_guard lock(mutex_);
  taken_.erase(key);
  if (const auto again = due_.find(key); again != due_.end()) Enqueue(key, again->second);
}

}  // namespace jobgate
