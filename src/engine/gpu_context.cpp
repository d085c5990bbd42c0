#include "engine/gpu_context.h"

#include "kube/claims.h"

namespace jobgate {

Lookup GpuContext::Find(const ObjectKey& key) const {
  constexpr int kMostFetches = 4;
  Lookup cached = NamingContext::Find(key);
  if (cached.object || (key.resource != kClaimTemplates && key.resource != kDeviceClaims)) return cached;
  if (++fetches_ > kMostFetches) return cached;
  const Lookup fetched = Fetch(key);
  return fetched.object || fetched.absent ? fetched : cached;
}

}  // namespace jobgate
