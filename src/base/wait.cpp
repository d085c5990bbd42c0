#include "base/wait.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <random>

namespace jobgate {

bool SleepFor(std::chrono::milliseconds duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

std::chrono::milliseconds Backoff::Next(std::chrono::seconds at_least) {
  last_ = std::clamp(last_ * 2, first_, longest_);
  std::random_device random;
  const std::chrono::milliseconds jitter(std::uniform_int_distribution<int64_t>(0, last_.count() / 2)(random));
  return std::max<std::chrono::milliseconds>(last_ + jitter, at_least);
}

}  // namespace jobgate
