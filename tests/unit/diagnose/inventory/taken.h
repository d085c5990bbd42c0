#pragma once

#include <vector>

#include "diagnose/evidence_types.h"
#include "diagnose/inventory/cluster_policies.h"
#include "diagnose/inventory/snapshot_fields.h"
#include "kube/store/snapshot.h"
#include "support/judge.h"

namespace jobgate::test {

inline const std::vector<StoredType>& AllStoredTypes() {
  static const std::vector<StoredType> kTypes = [] {
    std::vector<StoredType> types = DiagnosisTypesWithNames(BuiltInCatalog());
    types.insert(types.end(), PolicyTypes().begin(), PolicyTypes().end());
    return types;
  }();
  return kTypes;
}

inline const StoredType& StoredTypeOf(const Json& object) {
  return *FindType(AllStoredTypes(), object["apiVersion"].get<std::string>(), object["kind"].get<std::string>());
}

// A cluster that has these objects, in "default" unless they say otherwise, and no others.
class WholeCluster : public Store {
 public:
  explicit WholeCluster(const std::vector<Json>& objects) {
    for (const Json& object : objects) Put(StoredTypeOf(object), object, "default");
    for (const StoredType& type : AllStoredTypes()) MarkComplete(type.resource());
  }
};

inline Json SnapshotOf(const std::vector<Json>& objects) {
  return TakeSnapshot(WholeCluster(objects), BuiltInCatalog(), {.namespace_name = "default"});
}

}  // namespace jobgate::test
