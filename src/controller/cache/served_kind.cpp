#include "controller/cache/served_kind.h"

#include "engine/catalog.h"
#include "job/kind/conditions.h"

namespace jobgate {

std::vector<ServedKind> ReadableKinds(const Catalog& catalog) {
  std::vector<ServedKind> kinds;
  for (const std::vector<StoredType>& types : {JobTypes(catalog), LookedUpTypes(catalog)}) {
    for (const StoredType& type : types) {
      const Kind* kind = catalog.Find(type.api_version(), type.kind);
      // A built-in kind has no CRD to tell of its subresources.
      const bool has_status = kind != nullptr && type.built_in() && kind->info().has_status;
      kinds.push_back({.kind = kind, .type = type, .has_status = has_status});
      // A pod that has a node has its devices too, so no later claim or template can make it larger.
      if (type.kind == kPodType.kind && kind != nullptr) kinds.back().type.field_selector = "spec.nodeName=";
    }
  }
  return kinds;
}

std::optional<ServedKind> ReadCrd(const Json& crd, std::span<const ServedKind> readable) {
  const Tree tree(crd);
  const Field root = tree.root();
  if (!TrueCondition(root, "Established")) return std::nullopt;
  std::optional<ServedKind> best;
  for (const ServedKind& wanted : readable) {
    if (wanted.type.resource() != root["metadata"]["name"].text()) continue;
    const Field version = root["spec"]["versions"].find("name", wanted.type.version);
    if (!version["served"].is_true() || (best && !version["storage"].is_true())) continue;
    best = ServedKind{.kind = wanted.kind,
                      .type = wanted.type,
                      .crd_uid = std::string(root["metadata"]["uid"].text()),
                      .has_status = version["subresources"]["status"].exists(),
                      .scale_path = std::string(version["subresources"]["scale"]["specReplicasPath"].text())};
  }
  return best;
}

}  // namespace jobgate
