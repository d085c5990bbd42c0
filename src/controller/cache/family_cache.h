#pragma once

#include <thread>

#include "controller/cache/cache.h"
#include "controller/cache/cache_feed.h"
#include "engine/catalog.h"

namespace jobgate {

// The pods and other children of every job, kept by watches for as long as it lives. It holds only enough to tell
// whether a job is in trouble. Threads may share it.
class FamilyCache : public EmptyContext {
 public:
  // Borrows both, and starts watching at once.
  FamilyCache(Client& client, const Catalog& catalog);

  Listing List(std::string_view resource, std::string_view namespace_name) const override;
  // Each resource is listed and watched, or may not be.
  bool settled() const { return feed_.settled(); }
  const PodLedger& ledger() const { return ledger_; }

 private:
  PodLedger ledger_;
  Cache cache_;
  CacheFeed feed_;
  std::jthread feeding_;
};

}  // namespace jobgate
