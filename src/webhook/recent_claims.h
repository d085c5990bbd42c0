#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "kube/context.h"

namespace jobgate {

// Lets a burst of reviews that name one template or claim share a call to the API server. Threads may share it.
class RecentClaims {
 public:
  // An answer is given again for this long after it was asked for. Every replica holds a new template or claim back for
  // as long, so that none still answers with the one that it replaces.
  static constexpr std::chrono::milliseconds kLifetime{25};

  // Returns a recent answer about a template or a claim, and else what `call` returns.
  Lookup Fetch(const ObjectKey& key, const std::function<Lookup()>& call);

 private:
  using Steady = std::chrono::steady_clock;

  std::mutex mutex_;
  Steady::time_point since_;  // Each of `found_` was asked for after this.
  std::map<std::string, Document> found_;
};

}  // namespace jobgate
