#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "validate/cluster/placement/pod_terms.h"

namespace jobgate::fit {
namespace {

// Maps two places in PlannedJob::pods to the term that keeps those pods apart. It is enough that either has it.
using Aversions = std::map<std::pair<size_t, size_t>, Field>;

std::map<std::string_view, Aversions> AversionsByTopology(PlannedJob& at) {
  std::map<std::string_view, Aversions> all;
  const auto has_node = [&](size_t i) { return !at.pods[i].role->spec["nodeName"].text().empty(); };
  for (size_t own = 0; own < at.pods.size(); ++own) {
    for (const Field& term : AntiAffinityTerms(at.pods[own])) {
      const std::string_view topology = term["topologyKey"].text();
      if (has_node(own) || (all.size() == kMostTerms && !all.contains(topology))) continue;
      const PodLabels labels(at, at.pods[own]);
      for (size_t other = 0; other < at.pods.size(); ++other) {
        if ((other != own && at.pods.size() > kMostComparedRoles) || has_node(other)) continue;
        if (TermSelects(at, term, labels, PodLabels(at, at.pods[other])) != true) continue;
        all[topology].emplace(std::pair(own, other), term);
        all[topology].emplace(std::pair(other, own), term);
      }
    }
  }
  return all;
}

// Returns roles, `first` among them, of whose pods no two may be together. There are none if its own pods may be.
std::set<size_t> GroupKeptApart(const PlannedJob& at, const Aversions& aversions, size_t first) {
  const auto is_spread = [&](size_t i) { return at.pods[i].role->replicas == 1 || aversions.contains({i, i}); };
  if (!is_spread(first)) return {};
  std::set<size_t> group = {first};
  for (size_t i = 0; i < at.pods.size(); ++i) {
    const auto avoids = [&](size_t member) { return aversions.contains({i, member}); };
    if (std::ranges::all_of(group, avoids) && is_spread(i)) group.insert(i);
  }
  return group;
}

}  // namespace

// A node without the label takes any number.
void KeepApart(Candidate& candidate, std::string key, const Field& term) {
  const NodeIndex& index = candidate.view.nodes;
  const std::string_view topology = term["topologyKey"].text();
  const NodeIndex::Label& label = index.label(topology);
  const bool pools_share_domains = topology != kHostnameLabel && !(index.MayHave(topology) - label.nodes).empty();
  if (std::ssize(label.by_value) < label.nodes.size() || pools_share_domains) {
    candidate.spreads.push_back({.key = std::move(key), .field = term, .topology = topology});
    return;
  }
  candidate.stocks.push_back(
      {.key = std::move(key),
       .nodes_by_amount = {{1, topology == kHostnameLabel ? index.MayHave(topology) : label.nodes}},
       .words = "a node to itself, for a pod anti-affinity"});
}

void FilterByPodAntiAffinity(std::span<Candidate> candidates) {
  PlannedJob& at = candidates.front().at;
  for (const auto& [topology, aversions] : AversionsByTopology(at)) {
    std::set<std::set<size_t>> groups;
    for (size_t first = 0; first < candidates.size(); ++first) {
      const std::set<size_t> group = GroupKeptApart(at, aversions, first);
      if (group.empty()) continue;
      const auto term = aversions.find({*group.begin(), *group.rbegin()});
      if (term == aversions.end() || !groups.insert(group).second) continue;
      for (const size_t member : group) {
        if (member < candidates.size())
          KeepApart(candidates[member], fmt::format("apart {} {}", topology, first), term->second);
      }
    }
    for (const auto& [pair, term] : aversions) {
      const auto has_both = [&pair = pair](const std::set<size_t>& group) {
        return group.contains(pair.first) && group.contains(pair.second);
      };
      if (pair.first != pair.second && std::ranges::none_of(groups, has_both))
        candidates[pair.first].aversions.push_back({pair.second, term, topology});
    }
  }
}

}  // namespace jobgate::fit
