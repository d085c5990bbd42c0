#include "engine/gpu_context.h"

#include <algorithm>

#include "kube/claims.h"
#include "policy/custom_rules.h"
#include "policy/limits.h"

namespace jobgate {
namespace {

bool CountsGpus(const Policy* policy) {
  return CapsGpus(*policy) ||
         std::ranges::any_of(policy->custom, [](const CustomRule& rule) { return ConcernOf(rule) == Concern::kSize; });
}

}  // namespace

bool MayCountGpusIn(std::string_view namespace_name, const Settings& settings, const Context& context) {
  if (settings.policies == nullptr) return false;
  const JobNamespace where(namespace_name, context);
  return std::ranges::any_of(settings.catalog->kinds(), [&](const Kind* kind) {
    std::vector<const Policy*> undecided;
    const std::vector<const Policy*> matching =
        settings.policies->Matching(where, kind->info().name(), kind->info().group, &undecided);
    return std::ranges::any_of(matching, CountsGpus) || std::ranges::any_of(undecided, CountsGpus);
  });
}

bool GpuContext::ShouldConfirm(std::string_view namespace_name) const {
  constexpr int kMostConfirmations = 8;
  if (!confirms_ || has_failed_ || ++confirmations_ > kMostConfirmations) return false;
  if (!is_limited_) is_limited_ = MayCountGpusIn(namespace_name, settings_, *this);
  return *is_limited_;
}

Lookup GpuContext::Find(const ObjectKey& key) const {
  constexpr int kMostFetches = 4;
  Lookup cached = NamingContext::Find(key);
  if (key.resource != kClaimTemplates && key.resource != kDeviceClaims) return cached;
  if (cached.object ? !ShouldConfirm(key.namespace_name) : ++fetches_ > kMostFetches) return cached;
  Lookup fetched = Fetch(key);
  if (fetched.object || fetched.absent) return fetched;
  has_failed_ = true;
  return cached;
}

}  // namespace jobgate
