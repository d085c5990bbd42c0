#include "inventory/inventory.h"

#include "cache/summary.h"
#include "cluster/watch.h"
#include "diagnose/job_state.h"
#include "document/failure.h"
#include "document/text.h"

namespace jobgate {
namespace {

bool IsNamespaced(const ServedKind& served) { return served.kind != nullptr && served.kind->info().namespaced; }

}  // namespace

void Inventory::Add(const Json& document, const std::string& namespace_name) {
  const Tree tree(document);
  const std::string_view api_version = tree.root()["apiVersion"].text();
  const std::string_view kind = tree.root()["kind"].text();
  if (kind.ends_with("List")) {
    for (const Node item : tree.root()["items"].items()) Add(item.json(), namespace_name);
  }
  if (kind == "Event" && api_version == "v1") AddEvent(document);
  for (const ServedKind& served : ReadableKinds()) {
    if (kind == served.kind_name() && api_version == served.resource.group + "/" + served.resource.version) {
      Store(served, document, namespace_name);
    }
  }
}

void Inventory::Store(const ServedKind& served, Json object, const std::string& namespace_name) {
  object = WithoutBookkeeping(std::move(object));
  const Tree tree(object);
  const Node metadata = tree.root()["metadata"];
  JobKey key{.resource = served.resource.name(), .name = std::string(metadata["name"].text())};
  if (IsNamespaced(served))
    key.namespace_name = metadata["namespace"].text().empty() ? namespace_name : metadata["namespace"].text();
  // Jobs that have only a generateName are not copies of each other.
  if (key.name.empty()) key.name = fmt::format("{}/{}", metadata["generateName"].text(), objects_.size());
  if (Supersedes(object, key)) objects_[key] = {served.kind, DumpJson(object)};
}

bool Inventory::Supersedes(const Json& object, const JobKey& key) const {
  const auto found = objects_.find(key);
  if (found == objects_.end() || found->second.kind == nullptr) return true;
  const Kind& kind = *found->second.kind;
  const Tree earlier(ParseJson(found->second.text), {});
  const Tree later(object);
  if (earlier.root()["metadata"]["uid"].text() != later.root()["metadata"]["uid"].text()) return true;
  return !IsTerminal(StateOf(kind, kind.Read(earlier.root(), key.namespace_name, *this)).state);
}

void Inventory::AddEvent(const Json& event) {
  const Tree tree(event);
  const Node about = tree.root()["involvedObject"];
  events_[{std::string(about["namespace"].text()), std::string(about["name"].text())}].push_back(event);
}

std::vector<std::string> Inventory::AddCluster(Client& client, const std::string& namespace_name) {
  std::vector<std::string> forbidden;
  bool saw_jobs = false;
  for (const ServedKind& served : ReadableKinds()) {
    const std::string resource = served.resource.name();
    if (listed_.contains(resource)) continue;
    const Selection selection{.resource = served.resource,
                              .namespace_name = IsNamespaced(served) ? namespace_name : ""};
    const Response response =
        List(client, selection, [&](Json object) { Store(served, std::move(object), namespace_name); });
    if (response.ok()) listed_[resource] = selection.namespace_name;
    if (response.status == 403 && served.is_job()) forbidden.push_back(response.error);
    if (response.ok() || response.status == 404) saw_jobs = saw_jobs || served.is_job();
    if (!response.ok() && response.status != 403 && response.status != 404) {
      throw Failure(fmt::format("cannot list {}: {}", resource, response.Brief()));
    }
  }
  if (!saw_jobs && !forbidden.empty()) throw Failure("cannot list any kind of job: " + forbidden.front());
  forbidden.erase(std::unique(forbidden.begin(), forbidden.end()), forbidden.end());
  return forbidden;
}

void Inventory::ForEach(const std::string& namespace_name,
                        const std::function<void(const Kind&, const Workload&)>& visit) const {
  for (const auto& [key, stored] : objects_) {
    if (stored.kind == nullptr || (!namespace_name.empty() && key.namespace_name != namespace_name)) continue;
    const Json object = ParseJson(stored.text);
    const Tree tree(object);
    visit(*stored.kind, stored.kind->Read(tree.root(), key.namespace_name, *this));
  }
}

std::span<const Json> Inventory::Events(std::string_view namespace_name, std::string_view name) const {
  const auto found = events_.find({std::string(namespace_name), std::string(name)});
  return found == events_.end() ? std::span<const Json>() : found->second;
}

Lookup Inventory::Find(const ObjectKey& key) const {
  const auto found = objects_.find({std::string(key.resource), std::string(key.namespace_name), std::string(key.name)});
  if (found != objects_.end()) return {.object = std::make_shared<const Json>(ParseJson(found->second.text))};
  const auto listed = listed_.find(key.resource);
  return {.absent = listed != listed_.end() && (listed->second.empty() || listed->second == key.namespace_name)};
}

}  // namespace jobgate
