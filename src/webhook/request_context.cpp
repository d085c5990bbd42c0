#include "webhook/request_context.h"

namespace jobgate {

Lookup RequestContext::Fetch(const ObjectKey& key) const {
  if (!has_cluster()) return {};
  return recent_claims_->Fetch(key, [&] {
    request_->before_waiting(Wait::kShort);
    return ForwardingContext::Fetch(key);
  });
}

bool RequestContext::FetchEach(std::string_view resource, std::string_view namespace_name, const Visit& visit) const {
  // A claim's review lists every kind of job in turn, and the API server waits only 10 s for its answer.
  constexpr std::chrono::seconds kLatestList{7};
  if (!has_cluster() || std::chrono::steady_clock::now() > start_ + kLatestList) return false;
  request_->before_waiting(Wait::kLong);
  return ForwardingContext::FetchEach(resource, namespace_name, visit);
}

}  // namespace jobgate
