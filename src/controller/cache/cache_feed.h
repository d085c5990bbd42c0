#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "controller/cache/cache.h"
#include "controller/cache/pod_ledger.h"
#include "kube/client/watch.h"

namespace jobgate {

// Fills the cache, with a watch on each built-in resource, and on each other kind for as long as its CRD is there.
class CacheFeed : private Mirror {
 public:
  // Borrows `client` and `cache`. An API server that has not answered a Fetch in `slow` counts as slow.
  CacheFeed(Client& client, Cache& cache, std::vector<ServedKind> readable,
            std::chrono::milliseconds slow = std::chrono::milliseconds(300))
      : client_(&client), cache_(&cache), readable_(std::move(readable)), slow_(slow) {}

  // Has the watch of pods feed `ledger` too, which it borrows. Call it before Run.
  void Feed(PodLedger& ledger) { ledger_ = &ledger; }
  // Until stopped. The cache keeps what it has then.
  void Run(const std::stop_token& stop);

  // Any thread may use the rest.
  // Every kind of job is listed and watched, and so is whatever else jobgate may read.
  bool synced() const;
  // Nothing is left to wait for: each resource is listed, or may not be.
  bool settled() const;
  // As Context::Fetch. Only a few run at once. The others wait their turn unless the API server is slow, so that it
  // cannot take up every worker.
  Lookup Fetch(const ObjectKey& key) const;
  // Likewise, for a type that is not watched.
  Lookup Fetch(const ResourceType& type, const ObjectKey& key) const;
  // These two are the same for Context::FetchEach.
  bool FetchEach(std::string_view resource, std::string_view namespace_name, const Context::Visit& visit) const;
  bool FetchEach(const ResourceType& type, std::string_view namespace_name, const Context::Visit& visit) const;
  uint64_t errors() const { return errors_; }

 private:
  class KindMirror;
  struct Watch {
    ServedKind served;
    std::jthread thread;
  };

  void BeginList() override;
  void EndList() override;
  void Put(Json crd) override;
  void Remove(const Json& crd) override;
  void Interrupted(const Response& response) override;
  void Resumed() override;

  // Returns false if there is none in time.
  bool AwaitFetchSlot() const;
  // Empty unless jobgate reads that kind.
  std::string WantedCrdName(const Json& crd) const;
  std::optional<ServedKind> FetchCrd(const std::string& name);
  void Serve(const std::string& name, const std::optional<ServedKind>& served);
  // Logs a failure only if it is not the `last` again.
  void Report(const std::string& resource, const Response& response, std::string& last);

  Client* client_;
  Cache* cache_;
  PodLedger* ledger_ = nullptr;
  const std::vector<ServedKind> readable_;
  std::stop_token stop_;
  std::atomic<bool> crds_current_ = false;
  std::atomic<bool> crds_forbidden_ = false;
  const std::chrono::milliseconds slow_;
  mutable std::mutex fetch_mutex_;  // It guards the next three.
  mutable std::condition_variable fetch_ended_;
  mutable int fetches_ = 0;
  mutable std::chrono::steady_clock::time_point last_fetch_start_;
  std::atomic<uint64_t> errors_ = 0;
  std::string last_error_;
  std::set<std::string> listed_;
  std::map<std::string, Watch> watches_;
};

}  // namespace jobgate
