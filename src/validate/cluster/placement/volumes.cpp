#include "validate/cluster/placement/volumes.h"

#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "job/plan/node_selection.h"
#include "job/pod_sources.h"
#include "kube/store/cluster_types.h"

namespace jobgate::fit {
namespace {

constexpr size_t kMostMountedClaims = 16;
constexpr size_t kMostFreeVolumes = 256;

// Holds the names of the volumes that are bound to no claim, by their class.
struct FreeVolumes : Digest {
  static std::shared_ptr<const Digest> Make(const Listing& listing, const Digest* previous) {
    const auto* last = dynamic_cast<const FreeVolumes*>(previous);
    const auto digest = std::make_shared<FreeVolumes>();
    digest->complete = listing.complete;
    for (const auto& stored : listing.objects) {
      const bool is_read = last != nullptr && last->classes.contains(stored);
      const auto& name = digest->classes[stored] = is_read ? last->classes.at(stored) : ClassIfFree(*stored);
      if (name) digest->by_class[*name].push_back(stored->name);
    }
    return digest;
  }

  static std::optional<std::string> ClassIfFree(const StoredObject& stored) {
    const Tree tree(stored.Read());
    if (Contains({"Bound", "Released", "Failed"}, tree.root()["status"]["phase"].text())) return std::nullopt;
    return std::string(tree.root()["spec"]["storageClassName"].text());
  }

  bool complete = false;
  std::unordered_map<std::shared_ptr<const StoredObject>, std::optional<std::string>> classes;
  std::map<std::string, std::vector<std::string>, std::less<>> by_class;
};

struct DefaultClass : Digest {
  static std::shared_ptr<const Digest> Make(const Listing& listing, const Digest* /*previous*/) {
    const auto digest = std::make_shared<DefaultClass>();
    digest->is_absent = listing.complete && std::ranges::none_of(listing.objects, [](const auto& stored) {
                          const Tree tree(stored->Read());
                          return std::ranges::any_of(kDefaultClassAnnotations, [&](std::string_view key) {
                            return tree.root()["metadata"]["annotations"][key].text() == "true";
                          });
                        });
    return digest;
  }

  bool is_absent = false;
};

// Says whether a claim that states no class will get no default either.
bool GetsNoClass(const NamespaceView& cluster, const MountedClaim& claim) {
  if (!claim.spec || claim.metadata["annotations"][kOldClassAnnotation]) return false;
  // A claim that is only among the linted files may be bound in the cluster.
  if (!claim.name.empty() && claim.found.object["status"]["phase"].text() != "Pending") return false;
  return std::static_pointer_cast<const DefaultClass>(cluster.context().DigestOf(kStorageClasses, DefaultClass::Make))
      ->is_absent;
}

bool Suits(const Field& volume, const MountedClaim& claim, std::string_view namespace_name) {
  const Field offer = volume["spec"];
  if (const Field reserved = offer["claimRef"])
    return reserved["namespace"].text() == namespace_name &&
           (claim.name.empty() || reserved["name"].text() == claim.name);
  const std::vector<std::string> modes = ReadStrings(offer["accessModes"]);
  for (const Field mode : claim.spec["accessModes"].items()) {
    if (std::ranges::count(modes, mode.text()) == 0) return false;
  }
  return (offer["volumeMode"].text() == "Block") == (claim.spec["volumeMode"].text() == "Block") &&
         Quantity::Read(offer["capacity"]["storage"]) >=
             Quantity::Read(claim.spec["resources"]["requests"]["storage"]) &&
         (!claim.spec["selector"] || Selects(claim.spec["selector"], volume["metadata"]["labels"]));
}

struct ZoneLabel {
  std::string_view key;
  std::string_view newer_key;
};
constexpr ZoneLabel kZoneLabels[] = {{"topology.kubernetes.io/zone", "topology.kubernetes.io/zone"},
                                     {"topology.kubernetes.io/region", "topology.kubernetes.io/region"},
                                     {"failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"},
                                     {"failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"}};

// Returns the nodes that can attach a volume, and adds to `place` where that is.
NodeSet ReachOf(const Field& volume, const NodeIndex& index, std::vector<std::string>& place) {
  NodeSet nodes = index.all();
  const Field terms = volume["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"];
  bool by_name = false;
  for (const Field term : terms.items()) {
    by_name = by_name || term["matchFields"].size() > 0;
    for (const Field requirement : term["matchExpressions"].items()) {
      const std::string_view operation = requirement["operator"].text();
      place.push_back(fmt::format("{}{}{}", requirement["key"].text(),
                                  operation == "In" ? "=" : fmt::format(" {} ", operation),
                                  Join(ReadStrings(requirement["values"]), " or ")));
    }
  }
  // The scheduler shows a volume's terms only the labels of a node.
  if (terms.size() > 0 && !by_name) nodes = SelectNodes(index, terms);
  for (const auto& [key, newer_key] : kZoneLabels) {
    const std::string_view zones = volume["metadata"]["labels"][key].text();
    if (zones.empty()) continue;
    // A node with none of these labels passes.
    NodeSet allowed = index.all();
    for (const ZoneLabel& any : kZoneLabels) allowed = allowed - index.label(any.key).nodes;
    for (const std::string_view zone : Split(zones, '_')) {
      if (!zone.empty())
        allowed |= index.MayHave(key, zone) | (index.MayHave(newer_key, zone) - index.label(key).nodes);
    }
    nodes = nodes & allowed;
    place.push_back(fmt::format("{}={}", key, zones));
  }
  return nodes;
}

// A volume's driver adds its topology label after a node starts, so a pool that does not name it may still serve.
NodeSet WithNodesThatMayGetLabels(NodeSet nodes, const Field& terms, const char* list, const NodeIndex& index) {
  for (const Field term : terms.items()) {
    for (const Field requirement : term[list].items()) {
      if (const std::string_view key = requirement["key"].text(); key.find("topology") != std::string_view::npos)
        nodes |= index.to_come() - index.MayHave(key);
    }
  }
  return nodes;
}

NodeSet AllowedByClass(const Field& storage_class, const NodeIndex& index, std::vector<std::string>& place) {
  const Field terms = storage_class["allowedTopologies"];
  if (terms.size() == 0) return index.all();
  NodeSet any;
  for (const Field term : terms.items()) {
    NodeSet nodes = index.all();
    for (const Field requirement : term["matchLabelExpressions"].items()) {
      NodeSet listed;
      for (const Field value : requirement["values"].items())
        listed |= index.MayHave(requirement["key"].text(), value.text());
      nodes = nodes & listed;
      place.push_back(
          fmt::format("{}={}", requirement["key"].text(), Join(ReadStrings(requirement["values"]), " or ")));
    }
    any |= nodes;
  }
  return WithNodesThatMayGetLabels(std::move(any), terms, "matchLabelExpressions", index);
}

std::string Where(std::vector<std::string> place) {
  for (std::string& part : place) part = Printable(Shorten(part, 160));
  std::ranges::sort(place);
  place.erase(std::unique(place.begin(), place.end()), place.end());
  return SomeOf(std::move(place));
}

// Narrows to `allowed`, unless none of those would take the pod while others would.
bool KeepUsable(Candidate& candidate, const NodeSet& allowed) {
  const NodeSet before = candidate.selected;
  if (candidate.Keep(allowed) && candidate.CountNodes(1) > 0) return true;
  candidate.selected = before;
  return candidate.CountNodes(1) == 0;
}

void RequireBoundVolume(Candidate& candidate, const MountedClaim& claim) {
  const NodeIndex& index = candidate.view.nodes;
  const Field volume = candidate.at.cluster.ClusterWide(kVolumes, claim.spec["volumeName"].text()).object;
  if (!volume) return;
  std::vector<std::string> place;
  const NodeSet reach = ReachOf(volume, index, place);
  const Field terms = volume["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"];
  if (place.empty() || KeepUsable(candidate, WithNodesThatMayGetLabels(reach, terms, "matchExpressions", index)))
    return;
  candidate.Reject(Obstacle{
      .field = claim.field,
      .message = fmt::format("{} is bound to a volume that only nodes with {} can mount, and {} may use none of those",
                             claim.Subject(), Where(std::move(place)), candidate.pod.Subject()),
      .fix = "let the pods run where the volume is, or copy its data to a volume where they are",
      .is_own = false});
}

void RequireFutureVolume(Candidate& candidate, const MountedClaim& claim) {
  const NodeIndex& index = candidate.view.nodes;
  const VolumeSupply supply(candidate.at.cluster, claim);
  // With no volume anywhere, the rule of claims has spoken.
  if (!supply.knows_volumes || supply.is_empty()) return;
  // Once there are pods, such a claim has its volume, or waits for that.
  if (!supply.waits_for_pod && (!supply.may_provision || candidate.pod.is_made)) return;
  std::vector<std::string> place;
  std::vector<NodeSet> choices;
  if (supply.may_provision) choices.push_back(AllowedByClass(supply.storage_class.object, index, place));
  for (const Field& volume : supply.volumes) choices.push_back(ReachOf(volume, index, place));
  NodeSet any;
  for (const NodeSet& choice : choices) any |= choice;
  // A driver whose volumes every node can reach ignores allowedTopologies. Only the scheduler surely heeds them.
  if (!supply.waits_for_pod && (candidate.CountNodes(1) == 0 || candidate.UsableNodes().CountCommon(any, 1) > 0))
    return;
  if (!KeepUsable(candidate, any)) {
    return candidate.Reject(Obstacle{
        .field = claim.field,
        .message =
            fmt::format("the StorageClass {} can give {} a volume only on nodes with {}, and {} may use none of those",
                        Show(supply.class_name), claim.Subject(), Where(std::move(place)), candidate.pod.Subject()),
        .fix = "use another StorageClass, or let the pods run where its volumes are",
        .is_certain = supply.may_provision && supply.waits_for_pod,
        .is_own = false});
  }
  if (!supply.may_provision && !claim.name.empty()) {
    candidate.ties.push_back({.key = fmt::format("volume {}", claim.name),
                              .field = claim.field,
                              .reason = claim.Subject(),
                              .choices = std::move(choices)});
  }
}

}  // namespace

std::string MountedClaim::Subject() const {
  return name.empty() ? "the claim of an ephemeral volume" : "the claim " + Quote(name);
}

std::vector<MountedClaim> MountedClaims(PlannedJob& at, const Pod& pod) {
  std::vector<MountedClaim> claims;
  const auto add_named = [&](const Field& name) {
    if (name.text().empty() || claims.size() >= kMostMountedClaims) return;
    if (!pod.is_made && std::ranges::count(at.plan.made_claims, name.text()) > 0) return;
    const Found found = at.cluster.Local(kVolumeClaims, name.text());
    claims.push_back({name, name.text(), found, found.object["spec"], found.object["metadata"]});
  };
  for (const PodSources::Volume& each : SourcesOf(*pod.role).VolumesOf("persistentVolumeClaim"))
    add_named(each.source()["claimName"]);
  for (const PodSources::Volume& each : SourcesOf(*pod.role).VolumesOf("ephemeral")) {
    const Field spec = each.source()["volumeClaimTemplate"]["spec"];
    if (spec && claims.size() < kMostMountedClaims)
      claims.push_back({.field = spec, .spec = spec, .metadata = each.source()["volumeClaimTemplate"]["metadata"]});
  }
  if (!pod.is_made) std::ranges::for_each(at.plan.claims, add_named);
  return claims;
}

VolumeSupply::VolumeSupply(NamespaceView& cluster, const MountedClaim& claim)
    : class_name(claim.spec["storageClassName"]) {
  if (claim.spec["volumeName"] || claim.found.object["status"]["phase"].text() == "Bound") return;
  // The default class fills in one that is not stated, even later.
  if (!class_name && !GetsNoClass(cluster, claim)) return;
  if (!class_name.text().empty()) storage_class = cluster.ClusterWide(kStorageClasses, class_name.text());
  waits_for_pod = storage_class.object["volumeBindingMode"].text() == "WaitForFirstConsumer";
  may_provision = !class_name.text().empty() && !storage_class.absent &&
                  storage_class.object["provisioner"].text() != "kubernetes.io/no-provisioner";
  if (may_provision && storage_class.object["allowedTopologies"].size() == 0) return;
  const auto free =
      std::static_pointer_cast<const FreeVolumes>(cluster.context().DigestOf(kVolumes, FreeVolumes::Make));
  const auto names = free->by_class.find(class_name.text());
  knows_volumes = free->complete && (names == free->by_class.end() || names->second.size() <= kMostFreeVolumes);
  if (!knows_volumes || names == free->by_class.end()) return;
  for (const std::string& name : names->second) {
    const Field volume = cluster.ClusterWide(kVolumes, name).object;
    if (Suits(volume, claim, cluster.namespace_name())) volumes.push_back(volume);
  }
}

Obstacle VolumeSupply::Describe(const NamespaceView& cluster, const MountedClaim& claim) const {
  Obstacle obstacle{.field = claim.name.empty() ? class_name : claim.field, .is_certain = false, .is_own = false};
  if (storage_class.absent) {
    obstacle.message = fmt::format("the StorageClass {} of {} does not exist", Show(class_name), claim.Subject());
    obstacle.fix = cluster.Suggest(kStorageClasses, false, class_name.text(),
                                   "make the claim with a class from `kubectl get storageclasses`");
    return obstacle;
  }
  obstacle.message =
      fmt::format("no free PersistentVolume suits {}, and {}", claim.Subject(),
                  class_name.text().empty() ? "it has no StorageClass to make one"
                                            : fmt::format("its StorageClass {} makes none", Show(class_name)));
  obstacle.fix = "have such a volume created, or make the claim with another class";
  if (!class_name) {
    obstacle.message += ", since the cluster has no default";
    obstacle.fix = "make the claim with a storageClassName from `kubectl get storageclasses`";
  }
  return obstacle;
}

void PrepareVolumes(const Context& cluster) { cluster.DigestOf(kVolumes, FreeVolumes::Make); }

void FilterByVolumes(Candidate& candidate) {
  if (candidate.is_scheduled_by_name()) return;
  for (const MountedClaim& claim : MountedClaims(candidate.at, candidate.pod)) {
    if (candidate.misfit || !claim.spec) continue;
    (claim.spec["volumeName"].text().empty() ? RequireFutureVolume : RequireBoundVolume)(candidate, claim);
  }
}

}  // namespace jobgate::fit
