#include "webhook/recent_claims.h"

#include <fmt/core.h>

#include "kube/claims.h"

namespace jobgate {

Lookup RecentClaims::Fetch(const ObjectKey& key, const std::function<Lookup()>& call) {
  if (key.resource != kClaimTemplates && key.resource != kDeviceClaims) return call();
  std::string name = fmt::format("{}/{}/{}", key.resource, key.namespace_name, key.name);
  std::unique_lock lock(mutex_);
  const Steady::time_point asked = Steady::now();
  if (asked - since_ >= kLifetime) {
    found_.clear();
    since_ = asked;
  }
  if (const auto known = found_.find(name); known != found_.end()) return {.object = known->second};
  lock.unlock();
  Lookup fetched = call();
  lock.lock();
  if (fetched.object && asked >= since_) found_.emplace(std::move(name), fetched.object);
  return fetched;
}

}  // namespace jobgate
