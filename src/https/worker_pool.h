#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

namespace jobgate {

// Runs one function over and over on a few threads. Few, because requests that are taken in order have a short tail,
// and threads that share a core do not. A thread that is about to wait for a slow peer gives its seat to another.
class WorkerPool {
 public:
  // One call of the function.
  class Iteration {
   public:
    // Call before anything slow. The thread finishes this turn beside the pool. Calling it again does nothing.
    void Yield();

   private:
    friend class WorkerPool;
    explicit Iteration(WorkerPool& pool) : pool_(&pool) {}
    WorkerPool* pool_;
    bool seated_ = true;
  };

  // `work` returns false to end its thread, and must do so on every thread before the pool is destroyed.
  WorkerPool(size_t seats, std::function<bool(Iteration&)> work);
  ~WorkerPool();

 private:
  using Threads = std::list<std::thread>;

  bool StartThread();
  bool OfferSeat();
  bool AwaitSeat();
  void Run(Threads::iterator self);

  std::function<bool(Iteration&)> work_;
  std::mutex mutex_;
  std::condition_variable seat_offered_;
  std::condition_variable thread_ended_;
  Threads threads_;
  std::thread last_ended_;  // Each thread that ends joins the one before it.
  size_t spares_ = 0;
  size_t offered_seats_ = 0;
  bool closing_ = false;
};

}  // namespace jobgate
