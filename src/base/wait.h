#pragma once

#include <chrono>
#include <stop_token>

namespace jobgate {

// Returns false, at once, if stopped.
bool SleepFor(std::chrono::milliseconds duration, const std::stop_token& stop);

// Delays that double, with jitter so that replicas do not retry in step.
class Backoff {
 public:
  Backoff(std::chrono::milliseconds first, std::chrono::milliseconds longest) : first_(first), longest_(longest) {}

  // `at_least` is a server's Retry-After.
  std::chrono::milliseconds Next(std::chrono::seconds at_least = {});
  void Reset() { last_ = {}; }

 private:
  std::chrono::milliseconds first_;
  std::chrono::milliseconds longest_;
  std::chrono::milliseconds last_{0};
};

}  // namespace jobgate
