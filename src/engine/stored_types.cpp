#include "engine/catalog.h"
#include "kube/store/cluster_types.h"

namespace jobgate {

std::vector<StoredType> ClusterCheckTypes() {
  std::vector<StoredType> types(ClusterTypes().begin(), ClusterTypes().end());
  for (const QueueSystem* system : QueueSystems())
    types.insert(types.end(), system->info().cluster_types.begin(), system->info().cluster_types.end());
  return types;
}

std::vector<StoredType> LookedUpTypes(const Catalog& catalog) {
  std::vector<StoredType> types = ClusterCheckTypes();
  const auto add = [&](const ResourceType& type) {
    const Kind* kind = catalog.Find(type.api_version(), type.kind);
    const bool is_job = kind != nullptr && kind->info().is_job;
    if (!is_job && FindType(types, type.api_version(), type.kind) == nullptr) types.push_back({type});
  };
  for (const Kind* kind : catalog.kinds()) {
    if (kind->info().is_kubernetes_object) add(kind->info().type());
    for (const ResourceType& type : kind->info().lookups) add(type);
  }
  return types;
}

std::vector<StoredType> JobTypes(const Catalog& catalog) {
  std::vector<StoredType> types;
  for (const Kind* kind : catalog.kinds()) {
    if (kind->info().is_kubernetes_object && kind->info().is_job) types.push_back({kind->info().type()});
  }
  return types;
}

}  // namespace jobgate
