#include "webhook/https/heavy_thread.h"

#include <utility>

namespace jobgate {

HeavyThread::HeavyThread() : thread_(std::bind_front(&HeavyThread::Loop, this)) {}

void HeavyThread::Run(const std::function<void()>& work) {
  std::unique_lock lock(mutex_);
  task_ = std::packaged_task<void()>(work);
  std::future<void> done = task_.get_future();
  lock.unlock();
  handed_over_.notify_one();
  done.get();
}

void HeavyThread::Loop(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (handed_over_.wait(lock, stop, [this] { return task_.valid(); })) {
    std::packaged_task<void()> task = std::exchange(task_, {});
    lock.unlock();
    task();
    lock.lock();
  }
}

}  // namespace jobgate
