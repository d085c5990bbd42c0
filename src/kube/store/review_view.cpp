#include "kube/store/review_view.h"

#include "base/budget.h"

namespace jobgate {

Lookup ReviewView::Find(const ObjectKey& key) const {
  const std::tuple<std::string, std::string, std::string> question(key.resource, key.namespace_name, key.name);
  if (const auto known = found_.find(question); known != found_.end()) return known->second;
  Lookup lookup = ForwardingContext::Find(key);
  // A tenant writes its namespace's objects, and one job can name any number of them.
  if (lookup.object && !key.namespace_name.empty()) Budget::Spend(Footprint(*lookup.object));
  return found_.emplace(question, std::move(lookup)).first->second;
}

Listing ReviewView::List(std::string_view resource, std::string_view namespace_name) const {
  const std::tuple<std::string, std::string> question(resource, namespace_name);
  if (const auto known = listed_.find(question); known != listed_.end()) return known->second;
  return listed_.emplace(question, ForwardingContext::List(resource, namespace_name)).first->second;
}

std::shared_ptr<const Digest> ReviewView::DigestOf(std::string_view resource, Digest::Maker make) const {
  std::shared_ptr<const Digest>& digest = digests_[make];
  if (!digest) digest = ForwardingContext::DigestOf(resource, make);
  return digest;
}

Time ReviewView::Now() const {
  if (!now_) now_ = ForwardingContext::Now();
  return *now_;
}

}  // namespace jobgate
