#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <thread>

#include "cache/cache.h"
#include "cluster/watch.h"

namespace jobgate {

// Watches the cluster's CRDs, and keeps a watch that fills the cache on each kind for as long as its CRD is there.
class CacheFeed : private Mirror {
 public:
  // Borrows both.
  CacheFeed(Client& client, Cache& cache) : client_(&client), cache_(&cache) {}

  // Until stopped. The cache keeps what it has then.
  void Run(const std::stop_token& stop);

  // Any thread may ask these.
  bool synced() const { return crds_current_ && cache_->AllCurrent(); }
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

  std::optional<ServedKind> FetchCrd(const std::string& name);
  void Serve(const std::string& name, const std::optional<ServedKind>& served);
  // Logs a failure only if it is not the `last` again.
  void Report(const std::string& resource, const Response& response, std::string& last);

  Client* client_;
  Cache* cache_;
  std::stop_token stop_;
  std::atomic<bool> crds_current_ = false;
  std::atomic<uint64_t> errors_ = 0;
  std::string last_error_;
  std::set<std::string> listed_;
  std::map<std::string, Watch> watches_;
};

}  // namespace jobgate
