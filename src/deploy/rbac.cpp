#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "deploy/manifests.h"
#include "deploy/resource_groups.h"
#include "diagnose/evidence_types.h"
#include "engine/catalog.h"
#include "kinds/workloads/held_rollout.h"
#include "kube/claims.h"
#include "policy/policy_objects.h"

namespace jobgate {
namespace {

// The rules of one role, by their verbs.
class Rights {
 public:
  void Grant(std::string_view verbs, std::string_view group, std::string_view resource) {
    auto found = std::ranges::find(by_verbs_, verbs, &Entry::first);
    if (found == by_verbs_.end()) found = by_verbs_.insert(found, {verbs, {}});
    found->second.Add(group, "", std::string(resource));
  }

  std::string Yaml() const {
    std::string text;
    for (const auto& [verbs, resources] : by_verbs_) {
      for (const ResourceGroups::Group& group : resources.groups()) {
        text += fmt::format("  - apiGroups: [{}]\n{}    verbs: [{}]\n", YamlGroup(group.name),
                            YamlList(4, "resources", group.resources), verbs);
      }
    }
    return text;
  }

 private:
  using Entry = std::pair<std::string_view, ResourceGroups>;
  std::vector<Entry> by_verbs_;
};

Rights ReaderRights(const Catalog& catalog) {
  Rights rights;
  rights.Grant("get, list, watch", "apiextensions.k8s.io", "customresourcedefinitions");
  for (const Kind* kind : BuiltInCatalog().kinds()) {
    const KindInfo& info = kind->info();
    if (!info.is_kubernetes_object) continue;
    rights.Grant(info.is_job ? "get, list, watch" : "list, watch", info.group, info.plural);
    for (const ResourceType& type : info.lookups) {
      if (catalog.Find(type.api_version(), type.kind) == nullptr) rights.Grant("list, watch", type.group, type.plural);
    }
  }
  // A limit on GPUs needs these, even where the cluster/ rules are left out.
  for (const char* resource : {"deviceclasses", "resourceclaimtemplates", "resourceclaims"})
    rights.Grant("get, list, watch", kDeviceGroup, resource);
  rights.Grant("get", workloads::kRevisionType.group, workloads::kRevisionType.plural);
  rights.Grant("get, list, create", "", "events");
  // A declared kind is not watched. It is read only to judge a scale, a pod that it owns, or a claim that it names.
  for (const Kind* kind : catalog.kinds()) {
    const KindInfo& info = kind->info();
    if (info.is_kubernetes_object && BuiltInCatalog().FindInAnyVersion(info.group, info.kind) == nullptr)
      rights.Grant("get, list", info.group, info.plural);
  }
  return rights;
}

Rights RightsToWatch(std::span<const StoredType> types) {
  Rights rights;
  std::set<std::string> granted;
  for (const StoredType& type : types) {
    if (granted.insert(type.resource()).second) rights.Grant("list, watch", type.group, type.plural);
  }
  return rights;
}

Rights WriterRights(const Catalog& catalog) {
  Rights rights;
  for (const QueueSystem* system : QueueSystems()) {
    const StoredType& group = system->info().group_types.front();
    if (!system->info().group_share.empty()) rights.Grant("get, patch", group.group, group.plural);
  }
  for (const Kind* kind : catalog.kinds()) {
    const KindInfo& info = kind->info();
    if (!info.is_kubernetes_object || kind->lifecycle() == nullptr || !info.is_patched) continue;
    rights.Grant("patch", info.group, info.plural);
    if (info.has_status) rights.Grant("patch", info.group, fmt::format("{}/status", info.plural));
  }
  return rights;
}

Rights PolicyRights() {
  Rights rights;
  for (const PolicyKind& kind : kPolicyKinds) {
    rights.Grant("list, watch", kPolicyGroup, kind.plural);
    rights.Grant("patch", kPolicyGroup, fmt::format("{}/status", kind.plural));
  }
  rights.Grant("get, list, watch", "", "namespaces");
  return rights;
}

std::string BoundClusterRole(std::string_view name, std::string_view purpose, const Rights& rights) {
  return fmt::format(R"(# {1}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {0}
rules:
{2}---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {0}
roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {0}}}
subjects:
  - {{kind: ServiceAccount, name: jobgate, namespace: jobgate-system}}
---
)",
                     name, purpose, rights.Yaml());
}

constexpr std::string_view kAccountYaml = R"(# Written by `jobgate manifests rbac`.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: jobgate
  namespace: jobgate-system
---
)";

constexpr std::string_view kUsersRolesYaml =
    R"(# Whoever is a namespace's admin may write its NamespacePolicies, and whoever may view it may read them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jobgate-namespace-policy-admin
  labels: {rbac.authorization.k8s.io/aggregate-to-admin: "true"}
rules:
  - apiGroups: [jobgate.dev]
    resources: [namespacepolicies]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jobgate-namespace-policy-viewer
  labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
rules:
  - apiGroups: [jobgate.dev]
    resources: [namespacepolicies]
    verbs: [get, list, watch]
---
# What `lint --cluster` and `audit` read to judge as the webhook does. A Policy's defaults may hold a variable's value, so
# it is bound to nobody, and only those who may view the whole cluster have it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jobgate-policy-reader
  labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
rules:
  - apiGroups: [jobgate.dev]
    resources: [policies, jobkinds]
    verbs: [get, list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
---
)";

constexpr std::string_view kLeaseRoleYaml = R"(apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: jobgate-lease
  namespace: jobgate-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [jobgate]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: jobgate-lease
  namespace: jobgate-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: jobgate-lease}
subjects:
  - {kind: ServiceAccount, name: jobgate, namespace: jobgate-system}
)";

}  // namespace

std::string RbacManifests(const Catalog& catalog) {
  return fmt::format(
      "{}{}{}{}{}{}{}{}", kAccountYaml,
      BoundClusterRole("jobgate", "To fill the cache that admission reads, and to say why a job is stuck.",
                       ReaderRights(catalog)),
      BoundClusterRole("jobgate-cluster-checks",
                       "To tell whether a job can ever run here. Each resource may be left out.",
                       RightsToWatch(ClusterCheckTypes())),
      BoundClusterRole("jobgate-stuck-jobs", "To follow a job to its pods, and say why they do not run.",
                       RightsToWatch(FamilyTypes(catalog))),
      BoundClusterRole("jobgate-job-writer", "To mark a job failed, give it a state, and carry out its scale.",
                       WriterRights(catalog)),
      BoundClusterRole("jobgate-policies", "To put policy objects in force, and match them by a namespace's labels.",
                       PolicyRights()),
      kUsersRolesYaml, kLeaseRoleYaml);
}

}  // namespace jobgate
