#pragma once

#include <string>

namespace jobgate {

// Why a queueing system has not let a job through.
struct QueueWait {
  enum class Reason {
    kBusy,
    kMissing,
    kStopped,
    kTooSmall,
    kUnattended,  // Its scheduler has not looked at the job.
  };

  Reason reason = Reason::kBusy;
  std::string queue;
  std::string message;
  std::string fix;
  bool shared = false;  // One outage could do this to every job.
};

}  // namespace jobgate
