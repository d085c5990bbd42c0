#pragma once

#include <set>
#include <string>

#include "kube/client/live_view.h"

namespace jobgate {

// Shows another Context, and can Fetch whether a Secret or a ConfigMap exists, if the server was given that right. It
// asks only for metadata. It is for one look at one job.
class ConfigReader : public ForwardingContext {
 public:
  // Borrows both.
  ConfigReader(const Context& outer, Client& client);

  Lookup Fetch(const ObjectKey& key) const override;
  bool was_forbidden() const { return !live_.Forbidden().empty(); }

 private:
  LiveView live_;
  mutable std::set<std::string> asked_;
  mutable bool has_failed_ = false;
};

}  // namespace jobgate
