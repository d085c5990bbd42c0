#include "webhook/https/worker_pool.h"

#include <system_error>
#include <utility>

#include "base/failure.h"

namespace jobgate {
namespace {

constexpr size_t kMaxSpareThreads = 8;
constexpr std::chrono::seconds kSpareThreadLifetime{5};

}  // namespace

void WorkerPool::Iteration::Yield() {
  if (!yielded_) yielded_ = pool_->OfferPlace();
}

WorkerPool::WorkerPool(size_t size, std::function<bool(Iteration&)> work) : work_(std::move(work)) {
  const std::lock_guard lock(mutex_);
  while (threads_.size() < size && StartThread()) {
  }
  if (threads_.empty()) throw Failure("cannot start a thread");
}

WorkerPool::~WorkerPool() {
  std::unique_lock lock(mutex_);
  closing_ = true;
  place_offered_.notify_all();
  thread_ended_.wait(lock, [&] { return threads_.empty(); });
  lock.unlock();
  last_ended_.join();
}

// The caller holds the lock.
bool WorkerPool::StartThread() {
  const auto self = threads_.emplace(threads_.end());
  try {
    *self = std::thread([this, self] { Run(self); });
    return true;
  } catch (const std::system_error&) {
    threads_.erase(self);
    return false;
  }
}

bool WorkerPool::OfferPlace() {
  const std::lock_guard lock(mutex_);
  if (spares_ == offered_places_) return StartThread();
  ++offered_places_;
  place_offered_.notify_one();
  return true;
}

bool WorkerPool::AwaitPlace() {
  std::unique_lock lock(mutex_);
  if (spares_ >= kMaxSpareThreads) return false;
  ++spares_;
  place_offered_.wait_for(lock, kSpareThreadLifetime, [&] { return offered_places_ > 0 || closing_; });
  --spares_;
  if (offered_places_ == 0) return false;
  --offered_places_;
  return true;
}

void WorkerPool::Run(Threads::iterator self) {
  while (true) {
    Iteration iteration(*this);
    if (!work_(iteration) || (iteration.yielded_ && !AwaitPlace())) break;
  }
  std::unique_lock lock(mutex_);
  std::thread before = std::exchange(last_ended_, std::move(*self));
  threads_.erase(self);
  thread_ended_.notify_all();
  lock.unlock();
  if (before.joinable()) before.join();
}

}  // namespace jobgate
