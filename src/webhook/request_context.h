#pragma once

#include <chrono>

#include "kube/context.h"
#include "webhook/https/server.h"
#include "webhook/recent_claims.h"

namespace jobgate {

// Shows the cluster to one request, whose calls to the API server then hold up no other request.
class RequestContext : public ForwardingContext {
 public:
  // Borrows all three.
  RequestContext(const Context& cluster, RecentClaims& recent_claims, const HttpRequest& request)
      : ForwardingContext(cluster), recent_claims_(&recent_claims), request_(&request) {}

  Lookup Fetch(const ObjectKey& key) const override;
  bool FetchEach(std::string_view resource, std::string_view namespace_name, const Visit& visit) const override;

 private:
  RecentClaims* recent_claims_;
  const HttpRequest* request_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace jobgate
