#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>

#include "kube/context.h"

namespace jobgate {

// What one review sees of another Context. Each question is asked once, so that every rule gets the same answer while
// the cluster changes. For one thread.
class ReviewView : public ForwardingContext {
 public:
  using ForwardingContext::ForwardingContext;

  Lookup Find(const ObjectKey& key) const override;
  Listing List(std::string_view resource, std::string_view namespace_name) const override;
  std::shared_ptr<const Digest> DigestOf(std::string_view resource, Digest::Maker make) const override;
  Time Now() const override;

 private:
  mutable std::map<std::tuple<std::string, std::string, std::string>, Lookup> found_;
  mutable std::map<std::tuple<std::string, std::string>, Listing> listed_;
  mutable std::map<Digest::Maker, std::shared_ptr<const Digest>> digests_;
  mutable std::optional<Time> now_;
};

}  // namespace jobgate
