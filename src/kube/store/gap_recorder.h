#pragma once

#include <mutex>
#include <set>
#include <string>

#include "kube/context.h"

namespace jobgate {

// Passes questions on, and remembers the resources of which an answer was "unknown", so that a command can say once
// what it left out.
class GapRecorder : public ForwardingContext {
 public:
  using ForwardingContext::ForwardingContext;

  Lookup Find(const ObjectKey& key) const override;
  Listing List(std::string_view resource, std::string_view namespace_name) const override;
  std::shared_ptr<const Digest> DigestOf(std::string_view resource, Digest::Maker make) const override;

  std::set<std::string> gaps() const;

 private:
  void Record(std::string_view resource) const;

  mutable std::mutex mutex_;
  mutable std::set<std::string> gaps_;
  mutable std::set<Digest::Maker> digested_;
};

}  // namespace jobgate
