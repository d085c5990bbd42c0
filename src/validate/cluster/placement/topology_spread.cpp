#include <algorithm>

#include "base/text.h"
#include "validate/cluster/placement/pod_terms.h"

namespace jobgate::fit {
namespace {

// A queue or an operator adds selectors to such pods, and with them changes which nodes are counted.
bool GetsSelectorsLater(const Candidate& candidate) {
  return !candidate.at.plan.exclusive.empty() || candidate.queue.unknown ||
         !candidate.queue.ChoicesOf(candidate.pod).empty();
}

void AddSpread(std::span<Candidate> candidates, size_t own, const Field& constraint) {
  Candidate& candidate = candidates[own];
  PlannedJob& at = candidate.at;
  std::optional<Spread> read = ReadSpread(candidate, constraint);
  if (!read || SelectsABystander(candidate, {&constraint, 1})) return;
  Spread& spread = *read;
  uint32_t surely = 0;
  const PodLabels labels(at, candidate.pod);
  for (size_t i = 0; i < candidates.size(); ++i) {
    const std::optional<bool> selects = TermSelects(at, constraint, labels, PodLabels(at, at.pods[i]));
    if (selects == true) surely |= 1U << i;
    if (selects != false) spread.selected |= 1U << i;
  }
  // Pods that it does not count add nothing to the skew.
  if ((surely >> own & 1U) == 0) return;
  spread.key = fmt::format("spread {} {} {} {} {}", spread.topology, spread.max_skew, spread.min_domains, surely,
                           spread.selected);
  // Roles share a bound only if they count the same nodes.
  const auto differs = [&](const Spread& other) { return other.key == spread.key && other.counted != spread.counted; };
  const auto has_another = [&](const Candidate& other) { return std::ranges::any_of(other.spreads, differs); };
  if (std::ranges::any_of(candidates, has_another)) spread.key += fmt::format(" of {}", own);
  if (std::ranges::count(candidate.spreads, spread.key, &Spread::key) == 0)
    candidate.spreads.push_back(std::move(spread));
}

}  // namespace

std::optional<NodeSet> NodesCountedBySpread(const Candidate& candidate, const Field& constraint) {
  const NodeIndex& index = candidate.view.nodes;
  NodeSet counted = constraint["nodeAffinityPolicy"].text() == "Ignore" ? index.all() : candidate.by_selector;
  for (const Field& each : SpreadConstraints(candidate.pod))
    counted = counted & index.MayHave(each["topologyKey"].text());
  if (constraint["nodeTaintsPolicy"].text() != "Honor") return counted;
  if (!candidate.tolerates) return std::nullopt;
  NodeSet tolerated;
  for (const auto& [key, group] : index.groups()) {
    if (candidate.tolerates(candidate.view, *group.shape)) tolerated |= group.nodes;
  }
  return counted & tolerated;
}

std::optional<Spread> ReadSpread(const Candidate& candidate, const Field& constraint) {
  const int64_t skew = constraint["maxSkew"].integer().value_or(0);
  if (skew <= 0 || GetsSelectorsLater(candidate)) return std::nullopt;
  const std::optional<NodeSet> counted = NodesCountedBySpread(candidate, constraint);
  if (!counted) return std::nullopt;
  return Spread{.field = constraint,
                .topology = constraint["topologyKey"].text(),
                .max_skew = skew,
                .min_domains = constraint["minDomains"].integer().value_or(1),
                .counted = *counted};
}

void FilterByTopologySpread(std::span<Candidate> candidates) {
  if (candidates.front().at.pods.size() > kMostComparedRoles) return;
  for (size_t own = 0; own < candidates.size(); ++own) {
    for (const Field& constraint : SpreadConstraints(candidates[own].pod)) {
      if (!candidates[own].is_scheduled_by_name()) AddSpread(candidates, own, constraint);
    }
  }
}

}  // namespace jobgate::fit
