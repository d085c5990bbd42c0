#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <string>

#include "kube/context.h"

namespace jobgate {

// Lets a burst of reviews that name one template or claim share a call to the API server. Threads may share it.
class RecentClaims : public ForwardingContext {
 public:
  // An answer is given again for this long after it was asked for. Every replica holds a new template or claim back for
  // as long, so that none still answers with the one that it replaces.
  static constexpr std::chrono::milliseconds kLifetime{25};

  using ForwardingContext::ForwardingContext;

  Lookup Fetch(const ObjectKey& key) const override;

 private:
  using Steady = std::chrono::steady_clock;

  mutable std::mutex mutex_;
  mutable Steady::time_point since_;  // Each of `found_` was asked for after this.
  mutable std::map<std::string, Document> found_;
};

}  // namespace jobgate
