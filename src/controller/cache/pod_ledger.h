#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "job/plan/placed_pods.h"

namespace jobgate {

// Knows what every pod in the cluster takes of its node, from a watch of pods. Like pods share all but their name and
// node. Threads may share it.
class PodLedger {
 public:
  // Shows another Context with the ledger's pods.
  class View : public ForwardingContext {
   public:
    // Borrows both.
    View(const Context& outer, const PodLedger& ledger) : ForwardingContext(outer), ledger_(&ledger) {}
    std::shared_ptr<const Digest> DigestOf(std::string_view resource, Digest::Maker make) const override;

   private:
    const PodLedger* ledger_;
  };

  // A pod that would take it past `max_bytes`, or its namespace past a quarter of that, is left out.
  explicit PodLedger(size_t max_bytes = size_t{96} << 20) : max_bytes_(max_bytes) {}

  // These are as a Mirror's.
  void BeginList();
  void EndList();
  void Put(const Json& pod);
  void Remove(const Json& pod);
  void SetCurrent(bool is_current);

  std::shared_ptr<const fit::PlacedPods> Read() const;
  size_t bytes() const;

 private:
  struct Shared {
    std::shared_ptr<const fit::PodFootprint> footprint;
    size_t bytes = 0;
    size_t pods = 0;
  };
  struct Entry {
    std::shared_ptr<const fit::PlacedPod> pod;
    uint64_t footprint = 0;
  };
  struct Namespace {
    std::map<std::string_view, Entry> pods;  // Each key points into its pod.
    std::map<uint64_t, Shared> footprints;   // They are by a hash, which only the namespace's own pods can share.
    size_t bytes = 0;
  };

  // It needs the lock.
  void Erase(std::string_view namespace_name, std::string_view name);

  const size_t max_bytes_;
  mutable std::mutex mutex_;
  std::map<std::string, Namespace, std::less<>> namespaces_;
  size_t bytes_ = 0;
  bool is_current_ = false;
  bool lacks_some_ = false;  // It stays set until the next list.
};

}  // namespace jobgate
