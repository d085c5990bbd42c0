
#include <algorithm>
#include <map>
#include <tuple>

#include "diagnose/evidence/family.h"
#include "diagnose/evidence_types.h"
#include "diagnose/inventory/cluster_policies.h"
#include "diagnose/inventory/snapshot_fields.h"
#include "diagnose/node_groups.h"
#include "engine/catalog.h"
#include "engine/scope.h"
#include "engine/selection.h"
#include "job/kind/selection.h"
#include "job/plan/placed_pods.h"
#include "kube/store/autoscaler_status.h"
#include "kube/store/cluster_types.h"
#include "kube/store/snapshot.h"
#include "kube/versions.h"

namespace jobgate {
namespace {

class SnapshotTaker {
 public:
  SnapshotTaker(const Context& cluster, const Catalog& catalog, const SnapshotScope& scope)
      : cluster_(cluster), catalog_(catalog), scope_(scope), index_(cluster) {}

  Json Take() {
    Json snapshot = {{"apiVersion", kSnapshotVersion}, {"kind", "Snapshot"}};
    if (!scope_.namespace_name.empty()) snapshot["namespaces"] = Json::array({scope_.namespace_name});
    if (cluster_.Find(kVersionKey).object)
      snapshot["kubernetesVersion"] = fmt::format("1.{}", KubernetesMinor(cluster_));
    AddPolicies();
    AddSurroundings();
    if (scope_.with_jobs) AddJobs();
    if (has_unscheduled_pod_) {
      AddPodsOnNodes();
      AddWordsOfAutoscalers();
    }
    snapshot["complete"] = complete_;
    Json& items = snapshot["items"] = Json::array();
    for (auto& [key, object] : items_) items.push_back(std::move(object));
    return snapshot;
  }

 private:
  Listing ListInScope(const StoredType& type) {
    Listing listing = cluster_.List(type.resource(), type.namespaced ? scope_.namespace_name : "");
    if (listing.complete) complete_.insert(type.resource());
    return listing;
  }

  void Put(Json object) {
    const auto text = [](const Json& map, const char* key) {
      const auto found = map.find(key);
      return found != map.end() && found->is_string() ? found->get<std::string>() : "";
    };
    const Json& metadata = object["metadata"];
    Key key(text(object, "apiVersion"), text(object, "kind"), text(metadata, "namespace"), text(metadata, "name"));
    items_[std::move(key)] = std::move(object);
  }

  const Kind* KindOf(const Field& object) const {
    return catalog_.Find(object["apiVersion"].text(), object["kind"].text());
  }

  void Add(const Cell& object, const KnownCredentials& credentials = KnownCredentials()) {
    const Tree tree(object);
    const Kind* kind = KindOf(tree.root());
    if (kind != nullptr && kind->info().type() == kPodType)
      return Put(ObjectForSnapshot(PodAsEvidence(object)->ToJson(), credentials));
    Put(kind != nullptr ? ManifestForSnapshot(*kind, object.ToJson())
                        : ObjectForSnapshot(object.ToJson(), credentials));
  }

  // It is both a manifest and the evidence.
  void AddBarePod(const Kind& kind, const Field& pod) {
    Json kept = ManifestForSnapshot(kind, pod.ToJson());
    kept["status"] = ObjectForSnapshot(PodAsEvidence(pod.cell())->ToJson(), KnownCredentials(pod.cell()))["status"];
    Put(std::move(kept));
  }

  void AddPolicies() {
    std::vector<std::shared_ptr<const StoredObject>> objects;
    for (const StoredType& type : PolicyTypes())
      std::ranges::copy(ListInScope(type).objects, std::back_inserter(objects));
    for (const auto& stored : objects) {
      if (const Json policy = PolicyInForce(stored->Parse()); !policy.is_null()) Put(PolicyForSnapshot(policy));
    }
    for (const auto& stored : ListInScope(JobKindType()).objects) {
      if (Json declaration = PolicyInForce(stored->Parse()); !declaration.is_null()) Put(std::move(declaration));
    }
    policies_ = CompileClusterPolicies(objects, catalog_.vocabulary()).in_force;
  }

  void AddSurroundings() {
    for (const StoredType& type : LookedUpTypes(catalog_)) {
      if (type.resource() != kNamespaces || scope_.namespace_name.empty()) {
        for (const auto& stored : ListInScope(type).objects) Add(*stored->Read());
      } else if (const Lookup own = cluster_.Find({kNamespaces, {}, scope_.namespace_name}); own.object) {
        Add(*own.object);
      }
    }
  }

  // A backup's Job is none of jobgate's business, unless a policy is for every Job.
  bool IsJudged(const Kind& kind, const Workload& job) const {
    // It may be audited by a policy that counts another resource.
    if (!kind.info().is_training) return MayBeSelected(kind.info(), job) && !IsPartOfKnownJob(catalog_, kind, job);
    const JobNamespace where(job.namespace_name, cluster_);
    const auto selects = [&](const std::shared_ptr<const Policy>& policy) {
      const auto matches = [&](std::string_view name) {
        return policy->Matches(where, name, kind.info().group) == true;
      };
      return policy->own_namespace.empty() && SelectsAll(*policy, kind.info()) &&
             std::ranges::any_of(kind.info().selected_by_names, matches);
    };
    return MayBeSelected(kind.info(), job) || std::ranges::any_of(policies_, selects);
  }

  void AddJobs() {
    for (const StoredType& type : FamilyTypes(catalog_)) ListInScope(type);
    ListInScope(EventType());
    for (const StoredType& type : JobTypes(catalog_)) {
      for (const auto& stored : ListInScope(type).objects) {
        const Tree tree(stored->Read());
        const Kind* kind = KindOf(tree.root());
        // Two kinds can share a resource.
        if (kind == nullptr || kind->info().type() != type) continue;
        const Workload job = kind->Read(tree.root(), stored->namespace_name, cluster_);
        if (!IsJudged(*kind, job)) continue;
        AddFamily(*kind, job);
        if (kind->info().type() == kPodType) AddBarePod(*kind, job.root);
      }
    }
  }

  void AddFamily(const Kind& kind, const Workload& job) {
    const KnownCredentials credentials(job.root.cell());
    const JobFamily family(FamilyTypes(catalog_, kind), QueueSystems(), job, index_);
    const auto add_with_events = [&](const Field& object) {
      Add(object.cell(), credentials);
      for (const Field& event : family.EventsAbout(object)) Add(event.cell(), credentials);
    };
    add_with_events(job.root);
    for (const JobFamily::Member& member : family.members()) add_with_events(member.object);
    if (family.stuck_event()) Add(family.stuck_event().cell(), credentials);
    for (const Field& pod : family.Of(kPodType.plural))
      has_unscheduled_pod_ =
          has_unscheduled_pod_ || (!pod["spec"]["nodeName"] && pod["status"]["phase"].text() == "Pending");
    for (const Field& event : family.events_of_gone_pods()) Add(event.cell(), credentials);
    for (const auto& [claim, events] : family.claims()) {
      for (const Field& event : events) Add(event.cell(), credentials);
    }
  }

  // Neither autoscaler puts the cloud's answer in the job's namespace.
  void AddWordsOfAutoscalers() {
    if (const Lookup status = cluster_.Find(kAutoscalerStatusKey); status.object) Put(status.object->ToJson());
    if (cluster_.List(kNodePools, {}).objects.empty()) return;
    for (const auto& stored : cluster_.List(kEvents, stuck::kNamespaceOfLaunches).objects) {
      const Tree event(stored->Read());
      if (stuck::TellsOfFailedLaunch(event.root())) Add(event.root().cell());
    }
  }

  // What other pods take of their nodes says why a job's pods find none.
  void AddPodsOnNodes() {
    static const FieldSet kKept = {"metadata.labels",
                                   "metadata.ownerReferences",
                                   "metadata.deletionTimestamp",
                                   "spec.nodeName",
                                   "spec.overhead",
                                   "spec.resources",
                                   "spec.affinity.podAntiAffinity",
                                   "spec.containers.resources",
                                   "spec.containers.ports.hostPort",
                                   "spec.containers.ports.hostIP",
                                   "spec.containers.ports.protocol",
                                   "spec.initContainers.resources",
                                   "spec.initContainers.restartPolicy",
                                   "spec.volumes.persistentVolumeClaim.claimName",
                                   "status.phase"};
    for (const auto& stored : cluster_.List(kPodType.plural, scope_.namespace_name).objects) {
      const Tree tree(stored->Read());
      if (!fit::HoldsANode(tree.root()) || items_.contains({"v1", "Pod", stored->namespace_name, stored->name}))
        continue;
      Put(ObjectForSnapshot(KeepFields(tree.root().cell(), kKept)->ToJson(), KnownCredentials()));
    }
  }

  using Key = std::tuple<std::string, std::string, std::string, std::string>;

  const Context& cluster_;
  const Catalog& catalog_;
  const SnapshotScope& scope_;
  OwnerIndex index_;
  std::vector<std::shared_ptr<const Policy>> policies_;
  std::set<std::string> complete_;
  bool has_unscheduled_pod_ = false;
  std::map<Key, Json> items_;
};

}  // namespace

Json TakeSnapshot(const Context& cluster, const Catalog& catalog, const SnapshotScope& scope) {
  return SnapshotTaker(cluster, catalog, scope).Take();
}

}  // namespace jobgate
