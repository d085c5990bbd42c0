#include "cache/cache_feed.h"

#include <algorithm>

#include "cluster/log.h"
#include "cluster/wait.h"

namespace jobgate {
namespace {

Resource CrdResource() { return {"apiextensions.k8s.io", "v1", "customresourcedefinitions"}; }

// Empty unless jobgate reads that kind.
std::string WantedCrdName(const Json& crd) {
  const Tree tree(crd);
  const std::string name(tree.root()["metadata"]["name"].text());
  const auto is_it = [&name](const ServedKind& readable) { return readable.resource.name() == name; };
  return std::ranges::any_of(ReadableKinds(), is_it) ? name : "";
}

}  // namespace

class CacheFeed::KindMirror : public Mirror {
 public:
  KindMirror(CacheFeed& feed, std::string resource) : feed_(&feed), resource_(std::move(resource)) {}

  void BeginList() override { feed_->cache_->BeginList(resource_); }
  void EndList() override { feed_->cache_->EndList(resource_); }
  void Put(Json object) override { feed_->cache_->Put(resource_, std::move(object)); }
  void Remove(const Json& object) override { feed_->cache_->Remove(resource_, object); }
  void Interrupted(const Response& response) override {
    feed_->cache_->SetCurrent(resource_, false);
    // A CRD that is being made or deleted is not served for a moment.
    if (response.status != 404) feed_->Report(resource_, response, last_error_);
  }
  void Resumed() override {
    feed_->cache_->SetCurrent(resource_, true);
    last_error_.clear();
  }

 private:
  CacheFeed* feed_;
  std::string resource_;
  std::string last_error_;
};

void CacheFeed::Run(const std::stop_token& stop) {
  stop_ = stop;
  // Only their metadata: a cluster may have hundreds of CRDs, of a megabyte each.
  ListAndWatch(*client_, {.resource = CrdResource(), .metadata_only = true}, *this, stop);
  for (auto& [name, watch] : watches_) watch.thread.request_stop();
  watches_.clear();
}

void CacheFeed::BeginList() { listed_.clear(); }

void CacheFeed::EndList() {
  for (const ServedKind& readable : ReadableKinds()) {
    if (!listed_.contains(readable.resource.name())) Serve(readable.resource.name(), std::nullopt);
  }
  crds_current_ = true;
}

void CacheFeed::Put(Json crd) {
  const std::string name = WantedCrdName(crd);
  if (name.empty()) return;
  listed_.insert(name);
  // A fetch that fails for a while does not end the watch, so no Resumed would follow it.
  const bool was_current = crds_current_;
  const std::optional<ServedKind> served = FetchCrd(name);
  if (stop_.stop_requested()) return;
  Serve(name, served);
  crds_current_ = was_current;
}

void CacheFeed::Remove(const Json& crd) { Serve(WantedCrdName(crd), std::nullopt); }

void CacheFeed::Interrupted(const Response& response) {
  crds_current_ = false;
  Report(CrdResource().name(), response, last_error_);
}

void CacheFeed::Resumed() {
  crds_current_ = true;
  last_error_.clear();
}

std::optional<ServedKind> CacheFeed::FetchCrd(const std::string& name) {
  Backoff backoff(std::chrono::milliseconds(200), std::chrono::seconds(10));
  while (true) {
    const Response response = client_->Send({.url = CrdResource().Url({}, name), .stop = stop_});
    if (response.ok()) return ReadCrd(response.body);
    if (response.status == 404 || stop_.stop_requested()) return std::nullopt;
    Interrupted(response);
    SleepFor(backoff.Next(response.retry_after), stop_);
  }
}

void CacheFeed::Serve(const std::string& name, const std::optional<ServedKind>& served) {
  if (const auto found = watches_.find(name); found != watches_.end()) {
    ServedKind& before = found->second.served;
    if (served && served->crd_uid == before.crd_uid && served->resource == before.resource) {
      if (std::exchange(before, *served) != *served) cache_->Open(*served);
      return;
    }
    watches_.erase(found);
    cache_->Close(name);
    Log(LogLevel::kInfo, "stopped watching a kind", {{"resource", name}});
  }
  if (!served) return;
  cache_->Open(*served);
  const auto watch = [this, resource = served->resource](const std::stop_token& stop) {
    KindMirror mirror(*this, resource.name());
    ListAndWatch(*client_, {.resource = resource}, mirror, stop);
  };
  watches_.emplace(name, Watch{*served, std::jthread(watch)});
  Log(LogLevel::kInfo, "watching a kind", {{"resource", name}, {"version", served->resource.version}});
}

void CacheFeed::Report(const std::string& resource, const Response& response, std::string& last) {
  if (stop_.stop_requested()) return;
  ++errors_;
  if (std::exchange(last, response.Brief()) == response.Brief()) return;
  Log(LogLevel::kWarning, "cannot list or watch; will try again", {{"resource", resource}, {"error", last}});
}

}  // namespace jobgate
