#include "diagnose/inventory/cluster_policies.h"

#include <algorithm>
#include <set>

#include "base/failure.h"
#include "kube/store/store.h"
#include "policy/policy_objects.h"

namespace jobgate {
namespace {

Document TrimPolicyObject(const Cell& object) { return KeepFields(object, {"metadata.generation", "spec", "status"}); }

constexpr StoredType StoredPolicyType(const PolicyKind& kind) {
  return {{kPolicyGroup, kPolicyVersion, kind.kind, kind.plural, kind.namespaced}, TrimPolicyObject};
}

constexpr StoredType kStoredPolicyTypes[] = {StoredPolicyType(kPolicyKinds[0]), StoredPolicyType(kPolicyKinds[1])};

}  // namespace

std::span<const StoredType> PolicyTypes() { return kStoredPolicyTypes; }

const StoredType& JobKindType() {
  static constexpr StoredType kType = StoredPolicyType(kJobKindObjects);
  return kType;
}

Json PolicyInForce(Json object) {
  const Tree tree(object);
  const Field status = tree.root()["status"];
  const Field ready = status["conditions"].find("type", "Ready");
  const bool is_current = status["observedGeneration"].integer() == tree.root()["metadata"]["generation"].integer();
  if (is_current && ready["status"].text() == "False") {
    if (ready["reason"].text() != "Invalid" || status["lastGoodSpec"].text().empty()) return nullptr;
    try {
      object["spec"] = ParseJson(status["lastGoodSpec"].text());
    } catch (const Failure&) {
      return nullptr;
    }
  }
  return CopyFields(object, {"spec"});
}

std::vector<KindDeclaration> ReadClusterKinds(std::span<const std::shared_ptr<const StoredObject>> objects,
                                              PolicyVocabulary vocabulary, std::vector<std::string>& not_understood) {
  std::vector<KindDeclaration> kinds;
  for (const auto& stored : objects) {
    const Json object = PolicyInForce(stored->Parse());
    if (object.is_null()) continue;
    const Tree tree(object);
    Findings faults;
    KindDeclaration declared = ReadKindDeclaration(tree.root(), vocabulary, kinds, faults);
    if (vocabulary.Knows(declared)) continue;
    if (std::ranges::count(faults.Take(), Severity::kError, &Finding::severity) > 0) {
      not_understood.push_back(stored->name);
      continue;
    }
    vocabulary.Add(kinds.emplace_back(std::move(declared)));
  }
  return kinds;
}

ClusterPolicies CompileClusterPolicies(std::span<const std::shared_ptr<const StoredObject>> objects,
                                       PolicyVocabulary vocabulary) {
  std::vector<std::shared_ptr<const StoredObject>> in_force;
  std::set<std::string> kinds;
  for (const auto& stored : objects) {
    const Json policy = PolicyInForce(stored->Parse());
    if (policy.is_null()) continue;
    const Tree tree(policy);
    for (const Field kind : tree.root()["spec"]["match"]["kinds"].items()) kinds.emplace(kind.text());
    in_force.push_back(
        Pack(kStoredPolicyTypes[stored->namespace_name.empty() ? 0 : 1], policy, stored->namespace_name));
  }
  // The server's own files may declare kinds that are not known here.
  vocabulary.kinds.insert(vocabulary.kinds.end(), kinds.begin(), kinds.end());
  PolicyObjects compiled;
  compiled.Update(in_force, vocabulary);

  ClusterPolicies policies{.in_force = compiled.InForce()};
  std::set<std::string_view> names;
  for (const auto& policy : policies.in_force) names.insert(policy->name);
  for (const auto& stored : in_force) {
    std::string name = stored->namespace_name.empty() ? stored->name : stored->namespace_name + "/" + stored->name;
    if (!names.contains(name)) policies.not_understood.push_back(std::move(name));
  }
  return policies;
}

PolicySet PoliciesAboutCluster(const Context& cluster, PolicyVocabulary vocabulary) {
  const Listing listing = cluster.List(kStoredPolicyTypes[0].resource(), {});
  if (listing.objects.empty()) return {};
  return WithClusterPolicies({}, CompileClusterPolicies(listing.objects, std::move(vocabulary)));
}

PolicySet WithClusterPolicies(PolicySet files, const ClusterPolicies& objects, const PolicySet& replaced) {
  std::set<std::string> taken;
  for (const PolicySet* set : {&std::as_const(files), &replaced}) {
    for (const Policy* policy : set->All()) taken.insert(policy->name);
  }
  for (const auto& policy : objects.in_force) {
    if (!taken.contains(policy->name)) files.Add(policy);
  }
  return files;
}

}  // namespace jobgate
