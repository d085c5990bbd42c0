#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kube/context.h"
#include "kube/store/stored_type.h"
#include "policy/policy.h"

// A cluster's policy objects, as a command finds them.
namespace jobgate {

// Returns the type of a Policy, and then that of a NamespacePolicy.
std::span<const StoredType> PolicyTypes();

const StoredType& JobKindType();

// Returns the object with the spec that its status says is in force, and no status. Returns null if no spec is.
Json PolicyInForce(Json object);

struct ClusterPolicies {
  std::vector<std::shared_ptr<const Policy>> in_force;
  // The names of those that the webhook may be applying, and this program cannot read.
  std::vector<std::string> not_understood;
};

// The kinds of those JobKind `objects` that are in force, unless `vocabulary` has them from a file. Adds to
// `not_understood` the names of those that this program cannot read.
std::vector<KindDeclaration> ReadClusterKinds(std::span<const std::shared_ptr<const StoredObject>> objects,
                                              PolicyVocabulary vocabulary, std::vector<std::string>& not_understood);

// `objects` are by namespace and name.
ClusterPolicies CompileClusterPolicies(std::span<const std::shared_ptr<const StoredObject>> objects,
                                       PolicyVocabulary vocabulary);

// Returns the cluster's Policy objects, which say what nodes may come. The set is empty if they may not be read.
PolicySet PoliciesAboutCluster(const Context& cluster, PolicyVocabulary vocabulary);

// Adds to `files` each policy of `objects` whose name is in neither `files` nor `replaced`.
PolicySet WithClusterPolicies(PolicySet files, const ClusterPolicies& objects, const PolicySet& replaced = {});

}  // namespace jobgate
