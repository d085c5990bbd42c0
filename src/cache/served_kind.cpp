#include "cache/served_kind.h"

#include "engine/catalog.h"
#include "kinds/conditions.h"

namespace jobgate {

const std::vector<ServedKind>& ReadableKinds() {
  static const std::vector<ServedKind> kReadable = [] {
    std::vector<ServedKind> kinds = {{.resource = {"scheduling.volcano.sh", "v1beta1", "queues"}}};
    for (const Kind* kind : BuiltInCatalog().kinds()) {
      const KindInfo& info = kind->info();
      if (!info.is_kubernetes_object) continue;
      kinds.push_back(
          {.kind = kind, .resource = {std::string(info.group), std::string(info.version), std::string(info.plural)}});
    }
    return kinds;
  }();
  return kReadable;
}

std::optional<ServedKind> ReadCrd(const Json& crd) {
  const Tree tree(crd);
  const Node root = tree.root();
  if (!TrueCondition(root, "Established")) return std::nullopt;
  std::optional<ServedKind> best;
  for (const ServedKind& readable : ReadableKinds()) {
    if (readable.resource.name() != root["metadata"]["name"].text()) continue;
    const Node version = root["spec"]["versions"].find("name", readable.resource.version);
    if (!version["served"].is_true() || (best && !version["storage"].is_true())) continue;
    best = ServedKind{.kind = readable.kind,
                      .resource = readable.resource,
                      .crd_uid = std::string(root["metadata"]["uid"].text()),
                      .has_status = version["subresources"]["status"].exists(),
                      .scale_path = std::string(version["subresources"]["scale"]["specReplicasPath"].text())};
  }
  return best;
}

}  // namespace jobgate
