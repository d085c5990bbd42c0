#include "controller/cache/cache_feed.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "base/wait.h"
#include "kube/client/live_view.h"
#include "kube/store/cluster_types.h"
#include "validate/cluster/fit.h"

namespace jobgate {
namespace {

Resource CrdResource() { return {"apiextensions.k8s.io", "v1", "customresourcedefinitions"}; }

bool IsSettled(const Cache::Table& table) {
  return table.feed != Cache::Feed::kStarting && table.feed != Cache::Feed::kBehind;
}

}  // namespace

class CacheFeed::KindMirror : public Mirror {
 public:
  KindMirror(CacheFeed& feed, const ServedKind& served)
      : feed_(&feed), resource_(served.type.resource()), built_in_(served.type.built_in()), is_job_(served.is_job()) {}

  void BeginList() override {
    feed_->cache_->BeginList(resource_);
    if (ledger_ != nullptr) ledger_->BeginList();
  }
  void EndList() override {
    if (ledger_ != nullptr) ledger_->EndList();
    feed_->cache_->EndList(resource_);
    PrepareFit(feed_->cache_->store(), resource_);
  }
  void Put(Json object) override {
    if (ledger_ != nullptr) ledger_->Put(object);
    if (feed_->cache_->Put(resource_, std::move(object)) || std::exchange(told_of_skipping_, true)) return;
    Log(LogLevel::kWarning, "the cache has no room for some objects, which stay unknown", {{"resource", resource_}});
  }
  void Remove(const Json& object) override {
    if (ledger_ != nullptr) ledger_->Remove(object);
    feed_->cache_->Remove(resource_, object);
  }
  void Interrupted(const Response& response) override {
    if (ledger_ != nullptr) ledger_->SetCurrent(false);
    Cache::Feed feed = Cache::Feed::kBehind;
    if (response.status == 403) feed = Cache::Feed::kForbidden;
    if (response.status == 404 && built_in_) feed = Cache::Feed::kNotServed;
    feed_->cache_->SetFeed(resource_, feed);
    if (response.status == 403 && !is_job_) {
      // A role may leave these out on purpose, so this is no error.
      if (std::exchange(last_error_, "forbidden") == "forbidden") return;
      Log(LogLevel::kWarning, "may not list and watch a resource; the checks that need it are left out",
          {{"resource", resource_}});
    } else if (response.status != 404) {  // A CRD that is being made or deleted is not served for a moment.
      feed_->Report(resource_, response, last_error_);
    }
  }
  void Resumed() override {
    if (ledger_ != nullptr) ledger_->SetCurrent(true);
    feed_->cache_->SetFeed(resource_, Cache::Feed::kCurrent);
    last_error_.clear();
  }

 private:
  CacheFeed* feed_;
  std::string resource_;
  PodLedger* ledger_ = resource_ == kPodType.plural ? feed_->ledger_ : nullptr;
  bool built_in_;
  bool is_job_;
  bool told_of_skipping_ = false;
  std::string last_error_;
};

std::string CacheFeed::WantedCrdName(const Json& crd) const {
  const Tree tree(crd);
  const std::string name(tree.root()["metadata"]["name"].text());
  const auto is_it = [&name](const ServedKind& kind) { return !kind.type.built_in() && kind.type.resource() == name; };
  return std::ranges::any_of(readable_, is_it) ? name : "";
}

bool CacheFeed::synced() const {
  return crds_current_ && std::ranges::all_of(cache_->Tables(), [](const Cache::Table& table) {
           return table.served.is_job() ? table.feed == Cache::Feed::kCurrent : IsSettled(table);
         });
}

bool CacheFeed::settled() const {
  return (crds_current_ || crds_forbidden_) && std::ranges::all_of(cache_->Tables(), IsSettled);
}

Lookup CacheFeed::Fetch(const ObjectKey& key) const {
  for (const ServedKind& kind : readable_) {
    if (kind.type.resource() != key.resource) continue;
    if (kind.type.group == kDeviceGroup) {
      // Only an answer about the object shows that the cluster serves this version.
      if (Lookup found = Fetch(kind.type, key); found.object || found.absent) return found;
    } else if (kind.is_job() || kind.is_workload() || key.resource == kNamespaces) {
      return Fetch(kind.type, key);
    }
  }
  return {};
}

bool CacheFeed::AwaitFetchSlot() const {
  constexpr int kMostAtOnce = 2;
  using Clock = std::chrono::steady_clock;
  const Clock::time_point at_latest = Clock::now() + 4 * slow_;
  std::unique_lock lock(fetch_mutex_);
  while (fetches_ >= kMostAtOnce) {
    const Clock::time_point until = std::min(at_latest, last_fetch_start_ + slow_);
    if (Clock::now() >= until) return false;
    fetch_ended_.wait_until(lock, until);
  }
  ++fetches_;
  last_fetch_start_ = Clock::now();
  return true;
}

Lookup CacheFeed::Fetch(const ResourceType& type, const ObjectKey& key) const {
  if (Contains({"", ".", ".."}, key.name) || !AwaitFetchSlot()) return {};
  // A review waits for this answer, so a busy API server is not waited for.
  const Response response = client_->Send(
      {.url = ResourceOf(type).Url(key.namespace_name, key.name), .patience = std::chrono::seconds(1), .retries = 0});
  {
    const std::lock_guard lock(fetch_mutex_);
    --fetches_;
  }
  fetch_ended_.notify_one();
  const Tree answer(response.body);
  if (response.ok()) return {.object = MakeDocument(WithoutBookkeeping(answer.root().cell())->ToJson())};
  return {.absent = type.group == kDeviceGroup && response.status == 404 && answer.root()["details"]["name"]};
}

bool CacheFeed::FetchEach(std::string_view resource, std::string_view namespace_name,
                          const Context::Visit& visit) const {
  for (const Cache::Table& table : cache_->Tables()) {
    if (table.served.type.resource() == resource) return FetchEach(table.served.type, namespace_name, visit);
  }
  // A kind with no CRD has no objects.
  return crds_current_;
}

bool CacheFeed::FetchEach(const ResourceType& type, std::string_view namespace_name,
                          const Context::Visit& visit) const {
  // It takes no slot, so that a long list in one namespace cannot keep another's review from its Fetch.
  const Selection all{.resource = ResourceOf(type),
                      .namespace_name = std::string(namespace_name),
                      .field_selector = type == kPodType ? "status.phase=Pending" : "",
                      .patience = std::chrono::seconds(2),
                      .retries = 0};
  const Response response = List(*client_, all, [&](const Cell& object) {
    const Document typed = WithType(type, object);
    const Tree tree(WithoutBookkeeping(*typed));
    visit(tree.root());
  });
  return response.ok() || response.status == 404 || (response.status == 403 && !MayBeServed(*client_, {type}));
}

void CacheFeed::Run(const std::stop_token& stop) {
  stop_ = stop;
  for (const ServedKind& kind : readable_) {
    if (kind.type.built_in() && !watches_.contains(kind.type.resource())) Serve(kind.type.resource(), kind);
  }
  // Only their metadata: a cluster may have hundreds of CRDs, of a megabyte each.
  ListAndWatch(*client_, {.resource = CrdResource(), .metadata_only = true}, *this, stop);
  for (auto& [name, watch] : watches_) watch.thread.request_stop();
  watches_.clear();
}

void CacheFeed::BeginList() {
  listed_.clear();
  ReadVersionInto(*client_, cache_->versions(), stop_);
}

void CacheFeed::EndList() {
  for (const ServedKind& kind : readable_) {
    if (!kind.type.built_in() && !listed_.contains(kind.type.resource())) Serve(kind.type.resource(), std::nullopt);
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

void CacheFeed::Remove(const Json& crd) {
  const std::string name = WantedCrdName(crd);
  cache_->versions().Remove({.resource = kCrdResource, .name = name});
  Serve(name, std::nullopt);
}

void CacheFeed::Interrupted(const Response& response) {
  crds_current_ = false;
  crds_forbidden_ = response.status == 403;
  Report(CrdResource().name(), response, last_error_);
}

void CacheFeed::Resumed() {
  // An upgrade of the API server ends every watch.
  ReadVersionInto(*client_, cache_->versions(), stop_);
  crds_current_ = true;
  last_error_.clear();
}

std::optional<ServedKind> CacheFeed::FetchCrd(const std::string& name) {
  Backoff backoff(std::chrono::milliseconds(200), std::chrono::seconds(10));
  while (true) {
    const Response response = client_->Send({.url = CrdResource().Url({}, name), .retries = 0, .stop = stop_});
    if (response.ok()) {
      cache_->versions().Put(kStoredCrd, response.body);
      return ReadCrd(response.body, readable_);
    }
    if (response.status == 404 || stop_.stop_requested()) return std::nullopt;
    Interrupted(response);
    SleepFor(backoff.Next(response.retry_after), stop_);
  }
}

void CacheFeed::Serve(const std::string& name, const std::optional<ServedKind>& served) {
  if (const auto found = watches_.find(name); found != watches_.end()) {
    ServedKind& before = found->second.served;
    if (served && served->crd_uid == before.crd_uid && served->type == before.type) {
      if (std::exchange(before, *served) != *served) cache_->Open(*served);
      return;
    }
    watches_.erase(found);
    cache_->Close(name);
    Log(LogLevel::kInfo, "stopped watching a kind", {{"resource", name}});
  }
  if (!served) return;
  cache_->Open(*served);
  const auto watch = [this, kind = *served](const std::stop_token& stop) {
    KindMirror mirror(*this, kind);
    Selection all{.resource = ResourceOf(kind.type),
                  .field_selector = std::string(kind.type.field_selector),
                  .metadata_only = kind.type.metadata_only};
    for (const ServedKind& other : readable_) {
      if (kind.type.built_in() && other.type.resource() == kind.type.resource() &&
          other.type.version != kind.type.version)
        all.other_versions.emplace_back(other.type.version);
    }
    ListAndWatch(*client_, all, mirror, stop);
  };
  watches_.emplace(name, Watch{*served, std::jthread(watch)});
  if (served->type.built_in()) return;
  Log(LogLevel::kInfo, "watching a kind", {{"resource", name}, {"version", served->type.version}});
}

void CacheFeed::Report(const std::string& resource, const Response& response, std::string& last) {
  if (stop_.stop_requested()) return;
  ++errors_;
  LogInterruption(resource, response, last);
}

}  // namespace jobgate
