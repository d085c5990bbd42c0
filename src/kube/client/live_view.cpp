#include "kube/client/live_view.h"

#include <algorithm>

#include "base/failure.h"
#include "base/text.h"
#include "kube/store/autoscaler_status.h"
#include "kube/store/cluster_types.h"
#include "kube/store/forbidden.h"

namespace jobgate {
namespace {

// This stands in for a 404 that is about the object, and not about its resource.
constexpr int kObjectIsAbsent = 410;

int StatusOrThrow(const Response& response, std::string_view resource) {
  if (response.ok()) return 200;
  if (response.status == 403 || response.status == 404) return response.status;
  throw Failure(fmt::format("cannot read {} from the cluster: {}", resource, response.Brief()));
}

bool IsNamedOnly(std::string_view resource) {
  return std::ranges::any_of(NamedOnlyTypes(), [&](const StoredType& type) { return type.plural == resource; });
}

// The status is 404 for a type that the cluster does not serve, whatever the user's rights.
Response ListType(Client& client, const StoredType& type, std::string_view namespace_name, const EachObject& each) {
  const Selection selection{.resource = ResourceOf(type),
                            .namespace_name = std::string(type.namespaced ? namespace_name : ""),
                            .field_selector = std::string(type.field_selector)};
  Response response = List(client, selection, [&](const Cell& object) { each(*WithType(type, object)); });
  // The API server checks rights before it looks for the resource.
  if (response.status == 403 && !MayBeServed(client, type)) response.status = 404;
  return response;
}

}  // namespace

Resource ResourceOf(const ResourceType& type) {
  return {std::string(type.group), std::string(type.version), std::string(type.plural)};
}

bool MayBeServed(Client& client, const StoredType& type) {
  if (type.built_in()) return true;
  const Response response = client.Get("/apis/" + type.api_version());
  if (!response.ok()) return response.status != 404;
  const Tree tree(response.body);
  return tree.root()["resources"].find("name", type.plural).exists();
}

bool ReadVersionInto(Client& client, Store& store, const std::stop_token& stop) {
  const Response response = client.Send({.url = "/version", .stop = stop});
  const std::optional<int> minor = response.ok() ? ReadServerMinor(response.body) : std::nullopt;
  if (minor) store.Put(kStoredVersion, VersionObject(*minor));
  return minor.has_value();
}

LiveView::LiveView(Client& client, std::vector<StoredType> types, std::vector<StoredType> empty_if_not_served)
    : client_(&client), types_(std::move(types)), empty_if_not_served_(std::move(empty_if_not_served)) {
  types_.push_back(kStoredCrd);
}

void LiveView::Note(std::string_view resource, int status) const {
  has_read_ = has_read_ || status == 200 || status == kObjectIsAbsent;
  if (status == 403 && forbidden_.emplace(resource).second) NoteForbidden(store_, resource);
  if (status == 404) not_served_.emplace(resource);
}

void LiveView::ExpectAllJobsOf(std::string namespace_name) {
  const std::lock_guard lock(mutex_);
  all_jobs_of_ = std::move(namespace_name);
}

void LiveView::LeaveOut(std::string_view resource, std::function<bool(const Cell&)> is_unwanted) {
  const std::lock_guard lock(mutex_);
  unwanted_[std::string(resource)] = std::move(is_unwanted);
}

Response LiveView::ListNow(std::string_view resource, std::string_view namespace_name, const EachObject& each,
                           bool keep) const {
  Response response;
  int status = 0;
  const auto unwanted = unwanted_.find(resource);
  for (const StoredType& type : types_) {
    if (type.resource() != resource || IsNamedOnly(resource)) continue;
    response = ListType(*client_, type, namespace_name, [&](const Cell& object) {
      if (each) each(object);
      if (keep && (unwanted == unwanted_.end() || !unwanted->second(object))) store_.Put(resource, Pack(type, object));
    });
    status = StatusOrThrow(response, resource);
    if (response.ok() && keep) store_.MarkComplete(resource, type.namespaced ? namespace_name : "");
    if (status != 404) break;
  }
  if (keep || status != 200) lists_[{std::string(resource), std::string(namespace_name)}] = status;
  return response;
}

int LiveView::ListOnce(std::string_view resource, std::string_view namespace_name) const {
  if (all_jobs_of_ == "" && !namespace_name.empty()) ListOnce(resource, {});
  if (const auto all = lists_.find({std::string(resource), ""}); all != lists_.end() && all->second != 403) {
    return all->second;
  }
  const std::pair<std::string, std::string> key(resource, namespace_name);
  if (!lists_.contains(key)) ListNow(resource, namespace_name, nullptr, /*keep=*/true);
  return lists_.at(key);
}

Response LiveView::Load(std::string_view resource, std::string_view namespace_name, const EachObject& each,
                        bool keep) const {
  const std::lock_guard lock(mutex_);
  Response response = ListNow(resource, namespace_name, each, keep);
  Note(resource, response.status);
  return response;
}

// A few nodes are read sooner by name than all of a large cluster's are by a list.
bool LiveView::IsCheaperToList(std::string_view resource) const {
  constexpr int kMostGets = 8;
  return all_jobs_of_ && !IsNamedOnly(resource) && resource != kCrdResource &&
         ++gets_[std::string(resource)] > kMostGets;
}

int LiveView::Get(const ObjectKey& key) const {
  int status = 0;
  for (const StoredType& type : types_) {
    if (type.resource() != key.resource) continue;
    Call call{.url = ResourceOf(type).Url(key.namespace_name, key.name)};
    if (IsNamedOnly(key.resource)) call.accept = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
    const Response response = client_->Send(call);
    // A name that no object can have, such as "a/b".
    if (response.status == 400) return 0;
    status = StatusOrThrow(response, key.resource);
    if (const Tree answer(response.body); status == 404 && answer.root()["details"]["name"]) return kObjectIsAbsent;
    if (status == 200) store_.Put(type, response.body);
    if (status != 404) break;
  }
  return status;
}

Lookup LiveView::Find(const ObjectKey& key) const {
  const std::lock_guard lock(mutex_);
  if (Lookup known = store_.Find(key); known.object || known.absent || Contains({"", ".", ".."}, key.name))
    return known;
  const Name name(key.resource, key.namespace_name, key.name);
  if (const auto asked = asked_.find(name); asked != asked_.end()) return {.absent = asked->second};
  if (key.resource == kVersionKey.resource) {
    asked_[name] = false;
    ReadVersionInto(*client_, store_);
    return store_.Find(key);
  }
  if (key.resource == kAutoscalerStatusKey.resource) {
    // Most clusters have none and few users may read it, so its lack is no gap.
    asked_[name] = false;
    const Response response =
        client_->Get(Resource{"", "v1", std::string(kConfigMaps)}.Url(key.namespace_name, key.name));
    if (response.ok()) store_.Put(kStoredAutoscalerStatus, TrimAutoscalerStatus(Tree(response.body).root()));
    return store_.Find(key);
  }
  int status = IsCheaperToList(key.resource) ? ListOnce(key.resource, key.namespace_name) : 403;
  if (status == 403) status = Get(key);
  // A role may allow a list and not a get. All of a cluster's CRDs would be too much to read.
  if (status == 403 && key.resource != kCrdResource) {
    if (const int listed = ListOnce(key.resource, key.namespace_name); listed != 0) status = listed;
  }
  Note(key.resource, status);
  asked_[name] = status == kObjectIsAbsent;
  return status == kObjectIsAbsent ? Lookup{.absent = true} : store_.Find(key);
}

Listing LiveView::List(std::string_view resource, std::string_view namespace_name) const {
  const std::lock_guard lock(mutex_);
  Note(resource, ListOnce(resource, namespace_name));
  Listing listing = store_.List(resource, namespace_name);
  listing.complete |= not_served_.contains(std::string(resource)) &&
                      std::ranges::count(empty_if_not_served_, resource, &StoredType::resource) > 0;
  return listing;
}

std::shared_ptr<const Digest> LiveView::DigestOf(std::string_view resource, Digest::Maker make) const {
  const std::lock_guard lock(mutex_);
  Note(resource, ListOnce(resource, {}));
  return store_.DigestOf(resource, make);
}

std::set<std::string> LiveView::Forbidden() const {
  const std::lock_guard lock(mutex_);
  return forbidden_;
}

bool LiveView::HasListed(const std::string& resource, const std::string& namespace_name) const {
  const std::lock_guard lock(mutex_);
  const auto list = lists_.find({resource, namespace_name});
  return list != lists_.end() && list->second == 200;
}

bool LiveView::HasReadAny() const {
  const std::lock_guard lock(mutex_);
  return has_read_;
}

std::set<std::string> LiveView::NotServed() const {
  const std::lock_guard lock(mutex_);
  return not_served_;
}

}  // namespace jobgate
