#include "diagnose/inventory/inventory.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/failure.h"
#include "base/text.h"
#include "diagnose/evidence/family.h"
#include "diagnose/evidence_types.h"
#include "diagnose/inventory/routine_events.h"
#include "diagnose/job_state.h"
#include "document/builder.h"
#include "engine/catalog.h"
#include "engine/owners.h"
#include "job/totals.h"
#include "kube/devices.h"
#include "kube/owner.h"

namespace jobgate {
namespace {

// Most of a cluster's Pods, Deployments and the like have no accelerator, or belong to jobs that were read before them.
// This puts the others in an inventory.
class WorkloadSieve {
 public:
  WorkloadSieve(const StoredType& type, Inventory& inventory)
      : type_(type), inventory_(inventory), kind_(*inventory.catalog().Find(type.api_version(), type.kind)) {}

  void Take(const Cell& object) {
    const Tree tree(object);
    if (last_part_ && AsksTheSame(tree.root(), Tree(*last_part_).root())) return;
    if (!type_.wanted(object)) return;
    if (type_.kind == kPodType.kind && IsPlainlyOfItsOwner(tree.root())) {
      DocumentBuilder copy;
      last_part_ = copy.Finish(copy.From(*PodAsEvidence(object)));
    } else {
      inventory_.Put(type_, object);
    }
  }

 private:
  // Says whether the pod is only a part of its owner's job, whatever is read later. A StatefulSet's pod may own others.
  bool IsPlainlyOfItsOwner(const Field& object) const {
    if (Contains({"", "StatefulSet", kPodType.kind}, OwnerOf(object).kind)) return false;
    const Workload pod = kind_.Read(object, object["metadata"]["namespace"].text(), inventory_);
    return GpusOf(pod, pod.roles.front()).uncounted.empty() && IsWithinKnownOwner(inventory_.catalog(), pod);
  }

  // A job's pods are listed one after another, and it is enough to hold one of them against its template.
  static bool AsksTheSame(const Field& pod, const Field& other) {
    const auto same = [](const Field& one, const Field& another, const auto& keys) {
      return std::ranges::all_of(keys, [&](std::string_view key) { return one[key] == another[key]; });
    };
    const auto same_containers = [&](const char* list) {
      const Field ours = pod["spec"][list];
      const Field theirs = other["spec"][list];
      bool all = ours.size() == theirs.size();
      for (size_t i = 0; all && i < ours.size(); ++i)
        all = same(ours.item(i), theirs.item(i), std::array{"resources", "restartPolicy"});
      return all;
    };
    const auto shares_a_gpu = [&](std::string_view key) {
      return pod["metadata"]["annotations"][key] || other["metadata"]["annotations"][key];
    };
    return same(pod["metadata"], other["metadata"], std::array{"ownerReferences", "namespace", "deletionTimestamp"}) &&
           std::ranges::none_of(kGpuShareAnnotations, shares_a_gpu) &&
           same(pod["spec"], other["spec"], std::array{"resources", "overhead"}) && !pod["spec"]["resourceClaims"] &&
           pod["status"]["phase"] == other["status"]["phase"] && same_containers("containers") &&
           same_containers("initContainers");
  }

  const StoredType& type_;
  Inventory& inventory_;
  const Kind& kind_;
  Document last_part_;  // The latest pod that was plainly of its owner.
};

}  // namespace

Inventory::Inventory(Time now, const Catalog& catalog)
    : Store({.has_cluster = false}), catalog_(&catalog), types_(InventoryTypes(catalog)) {
  SetNow(now);
}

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

std::vector<StoredType> Inventory::TypesToRead() const {
  const std::vector<StoredType> for_checks = ClusterCheckTypes();
  std::vector<StoredType> all = JobTypes(*catalog_);
  std::ranges::copy(LookedUpTypes(*catalog_), std::back_inserter(all));
  std::vector<StoredType> types;
  std::set<std::string> resources;
  for (const StoredType& type : all) {
    if (FindType(for_checks, type.api_version(), type.kind) == nullptr && resources.insert(type.resource()).second)
      types.push_back(*FindType(types_, type.api_version(), type.kind));
  }
  return types;
}

void Inventory::Share(const StoredType& type, const Listing& listing, std::string_view namespace_name) {
  const std::string resource = type.resource();
  for (const auto& stored : listing.objects) Put(resource, stored);
  if (listing.complete) MarkComplete(resource, namespace_name);
}

std::vector<std::string> Inventory::AddCluster(LiveView& cluster, const std::string& namespace_name,
                                               bool with_evidence) {
  std::vector<std::string> forbidden;
  bool saw_jobs = false;
  std::string refusal;
  RoutineEvents routine;
  for (const StoredType& type : TypesToRead()) {
    const std::string_view scope = type.namespaced ? std::string_view(namespace_name) : "";
    Response response;
    if (type.wanted == nullptr) {
      response = cluster.Load(type.resource(), scope, nullptr);
      if (response.ok()) Share(type, cluster.List(type.resource(), scope), scope);
    } else {
      WorkloadSieve sieve(type, *this);
      const bool notes_pods = with_evidence && type.kind == kPodType.kind;
      const auto take = [&](const Cell& object) {
        sieve.Take(object);
        if (notes_pods) routine.NotePod(object);
      };
      response = cluster.Load(type.resource(), scope, take, with_evidence);
    }
    const Kind* kind = catalog_->Find(type.api_version(), type.kind);
    if (kind == nullptr || !kind->info().is_job) continue;
    saw_jobs = saw_jobs || response.ok();
    if (response.status != 403) continue;
    if (forbidden.empty()) refusal = response.error;
    forbidden.push_back(type.resource());
  }
  if (!saw_jobs && !forbidden.empty()) throw Failure("cannot list any kind of job: " + refusal);
  cluster.LeaveOut(kEvents, [routine = std::move(routine)](const Cell& event) { return routine.IsRoutine(event); });
  return forbidden;
}

void Inventory::AddSnapshot(const Context& snapshot) {
  has_snapshot_ = true;
  for (const StoredType& type : TypesToRead()) {
    const Listing listing = snapshot.List(type.resource(), {});
    if (type.wanted == nullptr) {
      Share(type, listing, {});
      continue;
    }
    WorkloadSieve sieve(type, *this);
    for (const auto& stored : listing.objects) sieve.Take(*stored->Read());
  }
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
