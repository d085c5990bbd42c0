#include "https/worker_pool.h"

#include <system_error>
#include <utility>

#include "document/failure.h"

namespace jobgate {
namespace {

constexpr size_t kMaxSpareThreads = 16;
constexpr std::chrono::seconds kSpareThreadLifetime{5};

}  // namespace

void WorkerPool::Iteration::Yield() {
  if (seated_) seated_ = !pool_->OfferSeat();
}

WorkerPool::WorkerPool(size_t seats, std::function<bool(Iteration&)> work) : work_(std::move(work)) {
  const std::lock_guard lock(mutex_);
  while (threads_.size() < seats && StartThread()) {
  }
  if (threads_.empty()) throw Failure("cannot start a thread");
}

WorkerPool::~WorkerPool() {
  std::unique_lock lock(mutex_);
  closing_ = true;
  seat_offered_.notify_all();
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

bool WorkerPool::OfferSeat() {
  const std::lock_guard lock(mutex_);
  if (spares_ == offered_seats_) return StartThread();
  ++offered_seats_;
  seat_offered_.notify_one();
  return true;
}

bool WorkerPool::AwaitSeat() {
  std::unique_lock lock(mutex_);
  if (spares_ >= kMaxSpareThreads) return false;
  ++spares_;
  seat_offered_.wait_for(lock, kSpareThreadLifetime, [&] { return offered_seats_ > 0 || closing_; });
  --spares_;
  if (offered_seats_ == 0) return false;
  --offered_seats_;
  return true;
}

void WorkerPool::Run(Threads::iterator self) {
  while (true) {
    Iteration turn(*this);
    if (!work_(turn) || (!turn.seated_ && !AwaitSeat())) break;
  }
  std::unique_lock lock(mutex_);
  std::thread before = std::exchange(last_ended_, std::move(*self));
  threads_.erase(self);
  thread_ended_.notify_all();
  lock.unlock();
  if (before.joinable()) before.join();
}

}  // namespace jobgate
