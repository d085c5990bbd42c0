#include "kube/store/gap_recorder.h"

namespace jobgate {

void GapRecorder::Record(std::string_view resource) const {
  const std::lock_guard lock(mutex_);
  gaps_.emplace(resource);
}

Lookup GapRecorder::Find(const ObjectKey& key) const {
  Lookup lookup = ForwardingContext::Find(key);
  if (!lookup.object && !lookup.absent) Record(key.resource);
  return lookup;
}

Listing GapRecorder::List(std::string_view resource, std::string_view namespace_name) const {
  Listing listing = ForwardingContext::List(resource, namespace_name);
  if (!listing.complete) Record(resource);
  return listing;
}

std::shared_ptr<const Digest> GapRecorder::DigestOf(std::string_view resource, Digest::Maker make) const {
  std::unique_lock lock(mutex_);
  const bool is_first = digested_.insert(make).second;
  lock.unlock();
  if (is_first) List(resource, {});
  return ForwardingContext::DigestOf(resource, make);
}

std::set<std::string> GapRecorder::gaps() const {
  const std::lock_guard lock(mutex_);
  return gaps_;
}

}  // namespace jobgate
