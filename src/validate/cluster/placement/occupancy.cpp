#include <algorithm>

#include "base/text.h"
#include "validate/cluster/placement/pod_terms.h"
#include "validate/cluster/placement/volumes.h"

// Applies what the pods that are on nodes already leave to those that are not.
namespace jobgate::fit {
namespace {

using Pods = std::vector<const PlacedPod*>;

// Holds the nodes with some of a resource in use, by what they have left.
using NodesByLeftover = std::map<int64_t, NodeSet>;
using Leftovers = std::map<std::string, NodesByLeftover, std::less<>>;

void AddLeftover(const ClusterView& view, const std::string& node_name, const NodeShape& shape,
                 std::string_view resource, NodesByLeftover& nodes) {
  int64_t used = 0;
  for (const auto& pod : view.occupancy.pods->by_node.at(node_name)) {
    if (!view.occupancy.Counts(*pod)) continue;
    used = SaturatingAdd(used, resource == "pods" ? 1 : SchedulerUnits(pod->footprint->requests[resource], resource));
  }
  const int64_t room = SchedulerUnits(view.Room(shape, resource), resource);
  if (used > 0) nodes[std::max<int64_t>(room - used, 0)].Insert(view.nodes.names().With(node_name).first());
}

// It counts no pod for being the job's own, and so is the same for every job.
std::shared_ptr<const NodesByLeftover> LeftoversOfAllNodes(ClusterView view, std::string_view resource) {
  if (!view.is_busy()) view.occupancy.counted = Occupancy::Counted::kStaying;
  const std::string key =
      fmt::format("leftovers {} {} {} {}", view.nodes.serial(), view.at_its_best, view.is_busy(), resource);
  return view.occupancy.pods->Remember(key, [&] {
    std::vector<const NodeShape*> shapes(view.nodes.end_number());
    for (const auto& [ignored, group] : view.nodes.groups())
      group.nodes.ForEach([&, shape = group.shape.get()](uint32_t node) { shapes[node] = shape; });
    NodesByLeftover nodes;
    for (const auto& [name, pods] : view.occupancy.pods->by_node) {
      const NodeSet& node = view.nodes.names().With(name);
      if (!node.empty()) AddLeftover(view, name, *shapes[node.first()], resource, nodes);
    }
    return nodes;
  });
}

Leftovers FindLeftovers(std::span<const Candidate> candidates) {
  const ClusterView& view = candidates.front().view;
  NodeSet wanted;
  ResourceList resources;
  for (const Candidate& candidate : candidates) {
    wanted |= candidate.UsableNodes();
    resources.Fill(candidate.size);
  }
  Leftovers leftovers;
  for (const PlacedPod* own : view.occupancy.counted == Occupancy::Counted::kOwn ? view.occupancy.OwnPods() : Pods()) {
    const NodeSet& node = view.nodes.names().With(own->node);
    if (node.empty() || !wanted.contains(node.first())) continue;
    wanted.Erase(node.first());
    const auto has_it = [&](const auto& group) { return group.second.nodes.contains(node.first()); };
    const NodeShape& shape = *std::ranges::find_if(view.nodes.groups(), has_it)->second.shape;
    for (const auto& [resource, ignored] : resources)
      AddLeftover(view, own->node, shape, resource, leftovers[std::string(resource)]);
  }
  for (const auto& [resource, ignored] : resources) {
    NodesByLeftover& of_resource = leftovers[std::string(resource)];
    const std::shared_ptr<const NodesByLeftover> all = LeftoversOfAllNodes(view, resource);
    for (const auto& [left, nodes] : *all) {
      if (nodes.CountCommon(wanted, 1) > 0) of_resource[left] |= nodes & wanted;
    }
  }
  std::erase_if(leftovers, [](const auto& entry) { return entry.second.empty(); });
  return leftovers;
}

class BarrierSearch {
 public:
  BarrierSearch(std::span<const Candidate> all, Candidate& candidate)
      : all_(all), candidate_(candidate), view_(candidate.view), labels_(candidate.at, candidate.pod) {}

  void Run() {
    for (const HostPort& port : HostPortsOf(candidate_.pod)) {
      Pods pods = Counted([&](const PodFootprint& pod) { return std::ranges::count(pod.host_ports, port.key) > 0; });
      Bar({Barrier::Kind::kHostPort, port.field, NodesOf(pods), pods});
    }
    if (candidate_.is_scheduled_by_name()) return;
    BarByClaims();
    BarByAntiAffinity();
    // Where the job's own pods are left out, its affinity and its spread are judged as a whole.
    if (!view_.has_own_pods()) return;
    BarByAffinity();
    for (const Field& constraint : SpreadConstraints(candidate_.pod)) BarBySpread(constraint);
  }

 private:
  Pods Counted(const std::function<bool(const PodFootprint&)>& wanted) const {
    Pods pods = FindPlacedPods(view_, wanted);
    std::erase_if(pods, [this](const PlacedPod* pod) { return !view_.occupancy.Counts(*pod); });
    return pods;
  }

  NodeSet NodesOf(const Pods& pods) const {
    NodeSet nodes;
    for (const PlacedPod* pod : pods) nodes |= view_.nodes.names().With(pod->node);
    return nodes;
  }

  NodeSet DomainsOf(const Pods& pods, std::string_view topology) const {
    const NodeSet nodes = NodesOf(pods);
    NodeSet domains;
    if (nodes.empty()) return domains;
    for (const auto& [value, domain] : view_.nodes.label(topology).by_value) {
      if (domain.CountCommon(nodes, 1) > 0) domains |= domain;
    }
    return domains;
  }

  // Whether a pod that has yet to be placed may change what these terms see.
  bool AwaitsAnother(std::span<const Field> terms) const {
    return std::ranges::any_of(all_, [&](const Candidate& other) {
      return &other != &candidate_ && AllTermsSelect(other.at, terms, labels_, PodLabels(other.at, other.pod)) != false;
    });
  }

  void Bar(Barrier barrier) {
    barrier.nodes = barrier.nodes & candidate_.selected;
    if (barrier.nodes.empty()) return;
    candidate_.selected = candidate_.selected - barrier.nodes;
    candidate_.barriers.push_back(std::move(barrier));
  }

  void BarByClaims() {
    for (const MountedClaim& claim : MountedClaims(candidate_.at, candidate_.pod)) {
      if (claim.name.empty() || std::ranges::count(ReadStrings(claim.spec["accessModes"]), "ReadWriteOncePod") == 0)
        continue;
      Pods pods = Counted([&](const PodFootprint& pod) {
        return pod.namespace_name == labels_.namespace_name() && std::ranges::count(pod.claims, claim.name) > 0;
      });
      if (!pods.empty()) Bar({Barrier::Kind::kClaim, claim.field, view_.nodes.all(), std::move(pods)});
    }
  }

  void BarByAntiAffinity() {
    PlannedJob& at = candidate_.at;
    for (const Field& term : AntiAffinityTerms(candidate_.pod)) {
      const Pods pods =
          Counted([&](const PodFootprint& pod) { return TermSelects(at, term, labels_, PodLabels(pod)) == true; });
      Bar({Barrier::Kind::kAntiAffinity, term, DomainsOf(pods, term["topologyKey"].text()), pods});
    }
    // A placed pod's own terms hold against those that come later.
    std::map<std::string, Pods> by_topology;
    for (const Pods& alike : view_.occupancy.pods->index().averse) {
      const PodFootprint& footprint = *alike.front()->footprint;
      const Tree tree(ParseDocument(footprint.avoids));
      std::set<std::string_view> topologies;
      for (const Field term : tree.root().items()) {
        const std::string_view topology = term["topologyKey"].text();
        if (TermSelects(at, term, PodLabels(footprint), labels_) != true || !topologies.insert(topology).second)
          continue;
        std::ranges::copy_if(alike, std::back_inserter(by_topology[std::string(topology)]),
                             [this](const PlacedPod* pod) { return view_.occupancy.Counts(*pod); });
      }
    }
    for (const auto& [topology, pods] : by_topology)
      Bar({Barrier::Kind::kAntiAffinity, {}, DomainsOf(pods, topology), pods});
  }

  void BarByAffinity() {
    const std::vector<Field> terms = AffinityTerms(candidate_.pod);
    if (terms.empty() || AwaitsAnother(terms)) return;
    const Pods partners = FindPlacedPods(view_, [&](const PodFootprint& pod) {
      return AllTermsSelect(candidate_.at, terms, labels_, PodLabels(pod)) != false;
    });
    const auto is_own = [this](const PlacedPod* pod) { return view_.occupancy.IsOwn(*pod); };
    // Another job's pod may move, or one that is not known may be anywhere.
    if (!view_.is_busy() && !std::ranges::all_of(partners, is_own)) return;
    if (partners.empty()) {
      if (view_.is_busy() && view_.occupancy.pods->complete &&
          AllTermsSelect(candidate_.at, terms, labels_, labels_) == false) {
        Bar({Barrier::Kind::kNoPartner, terms.front(), view_.nodes.all()});
      }
      return;
    }
    for (const Field& term : terms) {
      const std::string_view topology = term["topologyKey"].text();
      // A node that is yet to come may join their domain.
      const NodeSet undecided =
          topology == kHostnameLabel ? NodeSet() : view_.nodes.to_come() - view_.nodes.label(topology).nodes;
      Bar({Barrier::Kind::kAffinity, term, view_.nodes.all() - DomainsOf(partners, topology) - undecided, partners});
    }
  }

  // Each pod that is placed changes the skew, so this bars nodes only if it leaves the next pod none.
  void BarBySpread(const Field& constraint) {
    const std::optional<NodeSet> counted = NodesCountedBySpread(candidate_, constraint);
    if (!counted || AwaitsAnother({&constraint, 1})) return;
    PlannedJob& at = candidate_.at;
    const Pods pods = Counted([&](const PodFootprint& pod) {
      return !pod.is_leaving && TermSelects(at, constraint, labels_, PodLabels(pod)) == true;
    });
    std::vector<int64_t> on_node(view_.nodes.end_number());
    for (const PlacedPod* pod : pods) {
      if (const NodeSet& node = view_.nodes.names().With(pod->node); !node.empty()) ++on_node[node.first()];
    }
    std::map<int64_t, NodeSet> by_count;
    int64_t domains = 0;
    for (const auto& [value, nodes] : view_.nodes.label(constraint["topologyKey"].text()).by_value) {
      if (nodes.CountCommon(*counted, 1) == 0) continue;
      int64_t count = 0;
      nodes.ForEach([&](uint32_t node) { count += counted->contains(node) ? on_node[node] : 0; });
      by_count[count] |= nodes;
      ++domains;
    }
    if (by_count.empty()) return;
    const int64_t least = domains < constraint["minDomains"].integer().value_or(1) ? 0 : by_count.begin()->first;
    const int64_t self = TermSelects(at, constraint, labels_, labels_) == true ? 1 : 0;
    Barrier barrier{Barrier::Kind::kSpread, constraint, {}, pods};
    for (const auto& [count, nodes] : by_count) {
      if (count + self - least > constraint["maxSkew"].integer().value_or(1)) barrier.nodes |= nodes;
    }
    skewed_ |= barrier.nodes;
    if (const NodeSet usable = candidate_.UsableNodes(); usable.empty() || !(usable - skewed_).empty()) return;
    barrier.nodes = skewed_;
    Bar(std::move(barrier));
  }

  std::span<const Candidate> all_;
  Candidate& candidate_;
  const ClusterView& view_;
  PodLabels labels_;
  NodeSet skewed_;
};

}  // namespace

void FilterByPlacedPods(std::span<Candidate> candidates) {
  const Occupancy& occupancy = candidates.front().view.occupancy;
  if (occupancy.pods == nullptr || occupancy.counted == Occupancy::Counted::kNone) return;
  const Leftovers leftovers = FindLeftovers(candidates);
  for (Candidate& candidate : candidates) {
    if (candidate.misfit) continue;
    for (const auto& [resource, amount] : candidate.size) {
      const auto left = leftovers.find(resource);
      if (left == leftovers.end()) continue;
      candidate.stocks.push_back({LeftoverKey(resource), SchedulerUnits(amount, resource), left->second,
                                  resource == "pods" ? "a place among a node's pods" : Measure(amount, resource)});
    }
    BarrierSearch(candidates, candidate).Run();
    if (candidate.CountNodes(1) == 0) candidate.misfit = Crowded();
  }
}

}  // namespace jobgate::fit
