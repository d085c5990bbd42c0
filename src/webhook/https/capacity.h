#pragma once

#include <condition_variable>
#include <mutex>

#include "webhook/https/tls_connection.h"

namespace jobgate {

// A fixed amount that requests share, such as bytes of memory or the right to run. Threads may share it.
class Capacity {
 public:
  explicit Capacity(size_t total) : free_(total) {}

  // The part that one request holds, given back when it is destroyed. It takes no lock while it stays empty.
  class Share {
   public:
    explicit Share(Capacity& capacity) : capacity_(&capacity) {}
    ~Share() { Release(); }
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;

    // Holds `amount` in all. Returns false, and changes nothing, if that much is not free by the deadline. With no
    // deadline it does not wait. A release wakes one waiter, so those who wait must all ask for the same amount.
    bool Hold(size_t amount, Deadline deadline = {});
    void Release() { Hold(0); }

   private:
    Capacity* capacity_;
    size_t held_ = 0;
  };

 private:
  std::mutex mutex_;
  std::condition_variable released_;
  size_t free_;
};

}  // namespace jobgate
