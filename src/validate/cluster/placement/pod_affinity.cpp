#include <algorithm>

#include "base/text.h"
#include "validate/cluster/placement/pod_terms.h"

// A pod goes only where a pod is that passes all its terms. If there is none anywhere, one that passes its own terms
// may go first.
namespace jobgate::fit {
namespace {

struct Attraction {
  std::vector<Field> terms;
  uint32_t surely = 0;  // These have a bit for each role that passes all the terms.
  uint32_t maybe = 0;
  bool has_bystander = false;
  bool looks_elsewhere = false;  // A term names namespaces.

  bool is_exact() const { return surely == maybe && surely != 0 && !has_bystander; }
  bool HasTopology(std::string_view key) const {
    return std::ranges::any_of(terms, [key](const Field& term) { return term["topologyKey"].text() == key; });
  }
};

Attraction AttractionOf(const Candidate& candidate) {
  Attraction attraction{.terms = AffinityTerms(candidate.pod)};
  if (candidate.is_scheduled_by_name()) attraction.terms.clear();
  if (attraction.terms.empty()) return attraction;
  PlannedJob& at = candidate.at;
  const PodLabels own(at, candidate.pod);
  for (size_t i = 0; i < at.pods.size(); ++i) {
    const std::optional<bool> selects = AllTermsSelect(at, attraction.terms, own, PodLabels(at, at.pods[i]));
    if (selects == true) attraction.surely |= 1U << i;
    if (selects != false) attraction.maybe |= 1U << i;
  }
  attraction.has_bystander = SelectsABystander(candidate, attraction.terms);
  attraction.looks_elsewhere = std::ranges::any_of(
      attraction.terms, [](const Field& term) { return term["namespaces"].size() > 0 || term["namespaceSelector"]; });
  return attraction;
}

// Only the job's own pods bear its name.
bool SelectsOnlyOwnPods(const PlannedJob& at, const Attraction& attraction) {
  const std::string_view label = at.kind.info().pod_label;
  return !label.empty() && !attraction.looks_elsewhere && std::ranges::any_of(attraction.terms, [&](const Field& term) {
    return term["labelSelector"]["matchLabels"][label].text() == at.job.name;
  });
}

// Returns a value of the selector that is nearly that of one of the job's pods, with the fix.
std::optional<std::pair<Field, std::string>> FindMisspeltLabel(const PlannedJob& at, const Attraction& attraction) {
  for (const Field& term : attraction.terms) {
    for (const auto [key, wanted] : term["labelSelector"]["matchLabels"].members()) {
      std::vector<std::string> values;
      for (const Pod& pod : at.pods) {
        const PodLabels labels(at, pod);
        if (const auto value = labels[key].value) values.emplace_back(*value);
      }
      if (std::ranges::count(values, wanted.text()) > 0) continue;
      const std::vector<std::string_view> words(values.begin(), values.end());
      if (std::string fix = SuggestSpelling(wanted.text(), words, ""); !fix.empty()) return {{wanted, std::move(fix)}};
    }
  }
  return std::nullopt;
}

// Returns why no other pod will do for a role that has no partner in the job, or nothing if one may.
std::optional<Obstacle> FindLackOfBystanders(const Candidate& candidate, const Attraction& attraction) {
  if (attraction.has_bystander || attraction.looks_elsewhere) return std::nullopt;
  const PlacedPods* pods = candidate.view.occupancy.pods;
  const bool is_certain = SelectsOnlyOwnPods(candidate.at, attraction);
  const auto misspelt = FindMisspeltLabel(candidate.at, attraction);
  const bool knows_all = pods != nullptr && pods->complete;
  if (!is_certain && !misspelt && !knows_all) return std::nullopt;
  const char* lack = attraction.maybe != 0 ? "each pod that it selects waits for another in the same way"
                     : is_certain || !knows_all
                         ? "none of the job's pods has the labels that it selects"
                         : "no pod that was read has the labels that it selects, not even the job's own";
  return Obstacle{
      .field = misspelt ? misspelt->first : attraction.terms.front()["labelSelector"],
      .message = fmt::format("the pod affinity of {} lets it start only beside another pod, and {}",
                             candidate.pod.Subject(), lack),
      .fix = misspelt ? misspelt->second : "select labels that the pod itself has, or start the other pod first",
      .is_certain = is_certain};
}

void RejectThoseWithNoPartner(std::span<Candidate> candidates, const std::vector<Attraction>& attractions) {
  std::vector<std::optional<Obstacle>> lacks(candidates.size());
  uint32_t may_start = 0;
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (!attractions[i].terms.empty() && (attractions[i].maybe >> i & 1U) == 0)
      lacks[i] = FindLackOfBystanders(candidates[i], attractions[i]);
    if (!lacks[i]) may_start |= 1U << i;
  }
  for (size_t round = 0; round < candidates.size(); ++round) {
    for (size_t i = 0; i < candidates.size(); ++i) may_start |= (attractions[i].maybe & may_start) != 0 ? 1U << i : 0;
  }
  for (size_t i = 0; i < candidates.size(); ++i) {
    std::optional<Obstacle>& lack = lacks[i];
    if (lack && (may_start >> i & 1U) == 0 && !candidates[i].misfit) candidates[i].Reject(*std::move(lack));
  }
}

// Returns in how many domains a role and the pods that it selects can be.
int64_t CountDomains(const PlannedJob& at, const std::vector<Attraction>& attractions, size_t own,
                     std::string_view topology) {
  const uint32_t selected = attractions[own].surely;
  int64_t free_pods = 0;
  bool has_follower = false;
  for (size_t i = 0; i < attractions.size(); ++i) {
    if ((selected >> i & 1U) == 0) continue;
    const Attraction& theirs = attractions[i];
    // Of all the pods that follow the same ones, only the very first chooses its domain.
    if (theirs.is_exact() && theirs.surely == selected && theirs.HasTopology(topology)) {
      has_follower = true;
    } else {
      free_pods = SaturatingAdd(free_pods, at.pods[i].role->replicas);
    }
  }
  return SaturatingAdd(free_pods, has_follower ? 1 : 0);
}

bool IsAlwaysInADomain(const Candidate& candidate, std::string_view topology) {
  return (candidate.UsableNodes() - candidate.view.nodes.MayHave(topology)).empty();
}

}  // namespace

void FilterByPodAffinity(std::span<Candidate> candidates) {
  const PlannedJob& at = candidates.front().at;
  const auto has_terms = [](const Candidate& each) { return !AffinityTerms(each.pod).empty(); };
  if (at.pods.size() != candidates.size() || std::ranges::none_of(candidates, has_terms)) return;
  std::vector<Attraction> attractions;
  for (const Candidate& candidate : candidates) attractions.push_back(AttractionOf(candidate));
  RejectThoseWithNoPartner(candidates, attractions);
  if (candidates.size() > kMostComparedRoles) return;
  for (size_t own = 0; own < candidates.size(); ++own) {
    if (!attractions[own].is_exact()) continue;
    for (const Field& term : attractions[own].terms) {
      const std::string_view topology = term["topologyKey"].text();
      const Tie tie{.key = fmt::format("affinity {} {}", topology, attractions[own].surely),
                    .field = term,
                    .reason = "the pod affinity",
                    .topology = topology,
                    .domains = CountDomains(at, attractions, own, topology)};
      for (size_t i = 0; i < candidates.size(); ++i) {
        const bool is_selected = (attractions[own].surely >> i & 1U) != 0;
        // With more than one domain, a pod that it selects may also be on a node that is in none.
        const bool joins =
            i == own || (is_selected && (tie.domains == 1 || IsAlwaysInADomain(candidates[i], topology)));
        if (joins && std::ranges::count(candidates[i].ties, tie.key, &Tie::key) == 0) candidates[i].ties.push_back(tie);
      }
    }
  }
}

}  // namespace jobgate::fit
