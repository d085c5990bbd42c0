#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "validate/cluster/placement/candidate.h"

namespace jobgate::fit {
namespace {

// In a job with more roles, each is compared only with itself.
constexpr size_t kMostComparedRoles = 8;

// Controllers add labels that are not known here, so a selector that needs one to be absent cannot be judged.
bool SurelySelects(const PlannedJob& at, const Field& term, const Pod& pod) {
  if (term["namespaces"].size() > 0 || term["namespaceSelector"].size() > 0 || term["mismatchLabelKeys"].size() > 0)
    return false;
  for (const Field requirement : term["labelSelector"]["matchExpressions"].items()) {
    if (!Contains({"In", "Exists"}, requirement["operator"].text())) return false;
  }
  const Field written = pod.role->pod["metadata"]["labels"];
  Json labels = written.is_object() ? written.ToJson() : Json::object();
  if (const std::string_view key = at.kind.info().pod_label; !key.empty()) labels[std::string(key)] = at.job.name;
  if (!at.plan.role_label.empty()) labels[std::string(at.plan.role_label)] = Lower(pod.role->name);
  const Tree tree(labels);
  return term["matchLabelKeys"].size() == 0 && Selects(term["labelSelector"], tree.root());
}

// Maps two places in PlannedJob::pods to the term that keeps those pods apart. It is enough that either has it.
using Aversions = std::map<std::pair<size_t, size_t>, Field>;

std::map<std::string_view, Aversions> AversionsByTopology(const PlannedJob& at, const NodeIndex& index) {
  std::map<std::string_view, Aversions> all;
  for (size_t own = 0; own < at.pods.size(); ++own) {
    const Field terms =
        at.pods[own].role->spec["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    for (size_t i = 0; i < std::min(terms.size(), kMostExclusions); ++i) {
      const Field term = terms.item(i);
      const std::string_view topology = term["topologyKey"].text();
      // A node without the label takes any number.
      if (index.label(topology).nodes.size() < index.size()) continue;
      if (all.size() == kMostExclusions && !all.contains(topology)) continue;
      for (size_t other = 0; other < at.pods.size(); ++other) {
        if ((other != own && at.pods.size() > kMostComparedRoles) || !SurelySelects(at, term, at.pods[other])) continue;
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

void FilterByPodAntiAffinity(std::span<Candidate> candidates) {
  const PlannedJob& at = candidates.front().at;
  const NodeIndex& index = candidates.front().view.nodes;
  for (const auto& [topology, aversions] : AversionsByTopology(at, index)) {
    const bool per_node = std::ssize(index.label(topology).by_value) == index.size();
    std::set<std::set<size_t>> groups;
    for (size_t first = 0; first < at.pods.size(); ++first) {
      const std::set<size_t> group = GroupKeptApart(at, aversions, first);
      if (group.empty()) continue;
      const auto term = aversions.find({*group.begin(), *group.rbegin()});
      if (term == aversions.end() || !groups.insert(group).second) continue;
      const Exclusion exclusion{fmt::format("{} {}", topology, first), term->second, 0,
                                per_node ? std::string_view() : topology};
      for (const size_t member : group) {
        if (member < candidates.size()) candidates[member].exclusions.push_back(exclusion);
      }
    }
  }
}

}  // namespace jobgate::fit
