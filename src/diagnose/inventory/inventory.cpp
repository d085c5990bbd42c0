#include "diagnose/inventory/inventory.h"

#include <algorithm>
#include <set>

#include "base/failure.h"
#include "base/text.h"
#include "diagnose/evidence_types.h"
#include "diagnose/job_state.h"
#include "engine/catalog.h"
#include "engine/owners.h"
#include "job/totals.h"
#include "kube/client/live_view.h"
#include "kube/owner.h"

namespace jobgate {
namespace {

// Whether a pod would be shown as its owner whatever else is read. A StatefulSet's pod may own more.
bool IsPlainlyOfItsOwner(const Kind& kind, const Json& object, const Inventory& inventory) {
  const Tree tree(object);
  if (Contains({"", "StatefulSet"}, OwnerOf(tree.root()).kind)) return false;
  const Workload pod = kind.Read(tree.root(), tree.root()["metadata"]["namespace"].text(), inventory);
  return GpusOf(pod, pod.roles.front()).uncounted.empty() && IsWithinKnownOwner(inventory.catalog(), pod);
}

// Most pods belong to the jobs that were listed before them, and are not worth trimming and keeping.
Response ListLonePods(Client& client, const StoredType& type, const Kind& kind, const std::string& namespace_name,
                      Inventory& inventory) {
  return List(client, {.resource = ResourceOf(type), .namespace_name = namespace_name}, [&](Json pod) {
    pod.update({{"apiVersion", type.api_version()}, {"kind", type.kind}});
    if (!IsPlainlyOfItsOwner(kind, pod, inventory) && type.wanted(pod)) inventory.Put(type, std::move(pod));
  });
}

}  // namespace

Inventory::Inventory(Time now, const Catalog& catalog)
    : Store({.has_cluster = false}), now_(now), catalog_(&catalog), types_(InventoryTypes(catalog)) {}

void Inventory::SetCatalog(const Catalog& catalog) {
  catalog_ = &catalog;
  types_ = InventoryTypes(catalog);
}

void Inventory::Add(const Json& document, const std::string& namespace_name) {
  const Tree tree(document);
  const std::string_view api_version = tree.root()["apiVersion"].text();
  const std::string_view kind = tree.root()["kind"].text();
  has_snapshot_ = has_snapshot_ || kind == "Snapshot";
  if (kind.ends_with("List") || kind == "Snapshot") {
    for (const Field item : tree.root()["items"].items()) Add(item.ToJson(), namespace_name);
  }
  const std::string_view of_event = tree.root()["involvedObject"]["namespace"].text();
  if (const StoredType* type = FindType(types_, api_version, kind)) {
    AddObject(*type, document, of_event.empty() ? namespace_name : std::string(of_event));
  }
}

void Inventory::AddObject(const StoredType& type, const Json& object, const std::string& namespace_name) {
  StoredObject packed = *Pack(type, object, namespace_name);
  // Objects that have only a generateName are not copies of each other.
  if (packed.name.empty()) {
    const Tree tree(object);
    packed.name = fmt::format("{}/{:09}", tree.root()["metadata"]["generateName"].text(), nameless_++);
  }
  const std::string resource = type.resource();
  if (!Supersedes(object, {resource, packed.namespace_name, packed.name})) return;
  Put(resource, std::make_shared<const StoredObject>(std::move(packed)));
}

const Kind* Inventory::KindOf(const Field& object) const {
  return catalog_->Find(object["apiVersion"].text(), object["kind"].text());
}

bool Inventory::Supersedes(const Json& object, const ObjectKey& key) const {
  const Lookup found = Find(key);
  if (!found.object) return true;
  const Tree earlier(*found.object);
  const Tree later(object);
  const Kind* kind = KindOf(earlier.root());
  if (kind == nullptr || earlier.root()["metadata"]["uid"].text() != later.root()["metadata"]["uid"].text())
    return true;
  return !IsTerminal(StateOf(*kind, kind->Read(earlier.root(), key.namespace_name, *this)).state);
}

std::vector<std::string> Inventory::AddCluster(Client& client, const std::string& namespace_name) {
  std::vector<std::string> forbidden;
  std::set<std::string> listed;
  bool saw_jobs = false;
  std::string refusal;
  const std::vector<StoredType> for_checks = ClusterCheckTypes();
  std::vector<StoredType> types = JobTypes(*catalog_);
  std::ranges::copy(LookedUpTypes(*catalog_), std::back_inserter(types));
  for (const StoredType& type : types) {
    if (listed.contains(type.resource()) || FindType(for_checks, type.api_version(), type.kind) != nullptr) continue;
    const Kind* kind = catalog_->Find(type.api_version(), type.kind);
    const bool is_job = kind != nullptr && kind->info().is_job;
    const StoredType& kept = is_job ? *FindType(types_, type.api_version(), type.kind) : type;
    const bool is_of_pods = is_job && kept.wanted != nullptr && kind->info().type() == kPodType;
    const Response response = is_of_pods ? ListLonePods(client, kept, *kind, namespace_name, *this)
                                         : ListInto(client, kept, namespace_name, *this);
    if (response.ok()) listed.insert(type.resource());
    if (response.status == 403 && is_job) {
      if (forbidden.empty()) refusal = response.error;
      forbidden.push_back(type.resource());
    }
    if (response.ok()) saw_jobs = saw_jobs || is_job;
    if (!response.ok() && response.status != 403 && response.status != 404) {
      throw Failure(fmt::format("cannot list {}: {}", type.resource(), response.Brief()));
    }
  }
  if (!saw_jobs && !forbidden.empty()) throw Failure("cannot list any kind of job: " + refusal);
  forbidden.erase(std::unique(forbidden.begin(), forbidden.end()), forbidden.end());
  return forbidden;
}

void Inventory::ForEach(const std::string& namespace_name,
                        const std::function<void(const Kind&, const Workload&)>& visit) const {
  std::set<std::string> resources;
  for (const Kind* kind : catalog_->kinds()) resources.insert(kind->info().resource());
  for (const std::string& resource : resources) {
    for (const auto& stored : List(resource, namespace_name).objects) {
      const Tree tree(stored->Read());
      if (const Kind* kind = KindOf(tree.root())) visit(*kind, kind->Read(tree.root(), stored->namespace_name, *this));
    }
  }
}

}  // namespace jobgate
