#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

namespace jobgate {

// Runs one function in a loop on a few threads. Requests that few threads take in order have a shorter tail latency
// than those of many threads that share a core. A thread that is about to wait yields: another takes its place in the
// pool, and it finishes its iteration outside.
class WorkerPool {
 public:
  // One call of the function.
  class Iteration {
   public:
    // Call it before anything slow. A second call does nothing.
    void Yield();
    bool yielded() const { return yielded_; }

   private:
    friend class WorkerPool;
    explicit Iteration(WorkerPool& pool) : pool_(&pool) {}
    WorkerPool* pool_;
    bool yielded_ = false;
  };

  // `work` returns false to end its thread, and must do so on every thread before the pool is destroyed.
  WorkerPool(size_t size, std::function<bool(Iteration&)> work);
  ~WorkerPool();

 private:
  using Threads = std::list<std::thread>;

  bool StartThread();
  bool OfferPlace();
  bool AwaitPlace();
  void Run(Threads::iterator self);

  std::function<bool(Iteration&)> work_;
  std::mutex mutex_;
  std::condition_variable place_offered_;
  std::condition_variable thread_ended_;
  Threads threads_;
  std::thread last_ended_;  // Each thread that ends joins the one before it.
  size_t spares_ = 0;
  size_t offered_places_ = 0;
  bool closing_ = false;
};

}  // namespace jobgate
