#pragma once

#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>
#include <thread>

namespace jobgate {

// Runs heavy work on one thread of its own. The allocator keeps freed memory for the thread that used it, so work that
// moved from thread to thread would leave its peak behind on each.
class HeavyThread {
 public:
  HeavyThread();

  // Waits for `work`, and passes on what it throws. One caller at a time.
  void Run(const std::function<void()>& work);

 private:
  void Loop(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any handed_over_;
  std::packaged_task<void()> task_;
  std::jthread thread_;
};

}  // namespace jobgate
