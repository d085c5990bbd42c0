#pragma once

#include <condition_variable>
#include <mutex>

#include "https/tls_connection.h"

namespace jobgate {

// Bounds the memory that large requests take together: the bytes that are held, and, since a parsed body is many
// times its text, lets one at a time be judged.
class LargeBodies {
 public:
  explicit LargeBodies(size_t budget) : free_bytes_(budget) {}

  // One request's share, given back when it is destroyed. Takes no lock unless it is used.
  class Share {
   public:
    explicit Share(LargeBodies& all) : all_(&all) {}
    ~Share();
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;

    // False if the budget does not stretch to `bytes` in all.
    bool GrowTo(size_t bytes);
    // False if the deadline came first.
    bool AwaitTurn(Deadline deadline);

   private:
    LargeBodies* all_;
    size_t bytes_ = 0;
    bool judging_ = false;
  };

 private:
  std::mutex mutex_;
  std::condition_variable turn_ended_;
  size_t free_bytes_;
  bool judging_ = false;
};

}  // namespace jobgate
