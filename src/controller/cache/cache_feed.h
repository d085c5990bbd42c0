#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "controller/cache/cache.h"
#include "kube/client/watch.h"

namespace jobgate {

// Fills the cache, with a watch on each built-in resource, and on each other kind for as long as its CRD is there.
class CacheFeed : private Mirror {
 public:
  // Borrows `client` and `cache`.
  CacheFeed(Client& client, Cache& cache, std::vector<ServedKind> readable)
      : client_(&client), cache_(&cache), readable_(std::move(readable)) {}

  // Until stopped. The cache keeps what it has then.
  void Run(const std::stop_token& stop);

  // Any thread may use the rest.
  // Every kind of job is listed and watched, and so is whatever else jobgate may read.
  bool synced() const;
  // Nothing is left to wait for: each resource is listed, or may not be.
  bool settled() const;
  // As Context::Fetch. Only a few run at once, so that a slow API server cannot take up every worker.
  Lookup Fetch(const ObjectKey& key) const;
  // Likewise, for a type that is not watched.
  Lookup Fetch(const ResourceType& type, const ObjectKey& key) const;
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

  // Empty unless jobgate reads that kind.
  std::string WantedCrdName(const Json& crd) const;
  std::optional<ServedKind> FetchCrd(const std::string& name);
  void Serve(const std::string& name, const std::optional<ServedKind>& served);
  // Logs a failure only if it is not the `last` again.
  void Report(const std::string& resource, const Response& response, std::string& last);

  Client* client_;
  Cache* cache_;
  const std::vector<ServedKind> readable_;
  std::stop_token stop_;
  std::atomic<bool> crds_current_ = false;
  std::atomic<bool> crds_forbidden_ = false;
  mutable std::atomic<int> fetches_ = 0;
  std::atomic<uint64_t> errors_ = 0;
  std::string last_error_;
  std::set<std::string> listed_;
  std::map<std::string, Watch> watches_;
};

}  // namespace jobgate
