#include "controller/cache/pod_ledger.h"

#include "base/text.h"

namespace jobgate {
namespace {

// These count the maps' nodes and the allocator's headers.
size_t BytesOfPlaced(const fit::PlacedPod& pod) { return 224 + pod.name.size() + pod.node.size(); }

size_t BytesOfShared(const fit::PodFootprint& footprint, size_t text) {
  return 400 + text +
         128 * (footprint.labels.size() + footprint.requests.size() + footprint.claims.size() +
                footprint.host_ports.size());
}

}  // namespace

std::shared_ptr<const Digest> PodLedger::View::DigestOf(std::string_view resource, Digest::Maker make) const {
  return make == fit::PlacedPods::Make ? ledger_->Read() : ForwardingContext::DigestOf(resource, make);
}

void PodLedger::BeginList() {
  const std::lock_guard lock(mutex_);
  namespaces_.clear();
  bytes_ = 0;
  is_current_ = lacks_some_ = false;
}

void PodLedger::EndList() { SetCurrent(true); }

void PodLedger::SetCurrent(bool is_current) {
  const std::lock_guard lock(mutex_);
  is_current_ = is_current;
}

void PodLedger::Put(const Json& pod) {
  const Tree tree(pod);
  if (!fit::HoldsANode(tree.root())) return Remove(pod);
  fit::PodFootprint footprint = fit::ReadFootprint(tree.root());
  const std::string key = footprint.Key();
  const uint64_t hash = HashText(key);
  fit::PlacedPod placed{std::string(tree.root()["metadata"]["name"].text()),
                        std::string(tree.root()["spec"]["nodeName"].text())};

  const std::lock_guard lock(mutex_);
  Erase(footprint.namespace_name, placed.name);
  Namespace& room = namespaces_[footprint.namespace_name];
  const size_t shared_bytes = room.footprints.contains(hash) ? 0 : BytesOfShared(footprint, key.size());
  const size_t more = BytesOfPlaced(placed) + shared_bytes;
  if (bytes_ + more > max_bytes_ || room.bytes + more > max_bytes_ / 4) {
    lacks_some_ = true;
    if (room.pods.empty()) namespaces_.erase(footprint.namespace_name);
    return;
  }
  bytes_ += more;
  room.bytes += more;
  Shared& shared = room.footprints[hash];
  if (shared.pods == 0) shared = {std::make_shared<const fit::PodFootprint>(std::move(footprint)), shared_bytes};
  ++shared.pods;
  placed.footprint = shared.footprint;
  const auto kept = std::make_shared<const fit::PlacedPod>(std::move(placed));
  room.pods[kept->name] = {kept, hash};
}

void PodLedger::Remove(const Json& pod) {
  const Tree tree(pod);
  const std::lock_guard lock(mutex_);
  Erase(tree.root()["metadata"]["namespace"].text(), tree.root()["metadata"]["name"].text());
}

void PodLedger::Erase(std::string_view namespace_name, std::string_view name) {
  const auto found = namespaces_.find(namespace_name);
  if (found == namespaces_.end()) return;
  Namespace& room = found->second;
  const auto entry = room.pods.find(name);
  if (entry == room.pods.end()) return;
  size_t freed = BytesOfPlaced(*entry->second.pod);
  if (const auto shared = room.footprints.find(entry->second.footprint); --shared->second.pods == 0) {
    freed += shared->second.bytes;
    room.footprints.erase(shared);
  }
  room.pods.erase(entry);
  room.bytes -= freed;
  bytes_ -= freed;
  if (room.pods.empty()) namespaces_.erase(found);
}

std::shared_ptr<const fit::PlacedPods> PodLedger::Read() const {
  const auto all = std::make_shared<fit::PlacedPods>();
  const std::lock_guard lock(mutex_);
  all->complete = is_current_ && !lacks_some_;
  for (const auto& [namespace_name, room] : namespaces_) {
    for (const auto& [name, entry] : room.pods) all->by_node[entry.pod->node].push_back(entry.pod);
  }
  return all;
}

size_t PodLedger::bytes() const {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

}  // namespace jobgate
