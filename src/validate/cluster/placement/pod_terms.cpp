#include "validate/cluster/placement/pod_terms.h"

#include <algorithm>

#include "base/budget.h"
#include "base/text.h"
#include "kube/store/cluster_types.h"

namespace jobgate::fit {
namespace {

constexpr std::string_view kBatchJobLabel = "batch.kubernetes.io/job-name";

constexpr std::string_view kJobIndexLabel = "jobset.sigs.k8s.io/job-index";
constexpr std::string_view kLabelsOfOneJob[] = {
    kJobIndexLabel,  kBatchJobLabel, "job-name", "jobset.sigs.k8s.io/job-key", "batch.kubernetes.io/controller-uid",
    "controller-uid"};

std::vector<Field> RequiredTerms(const Pod& pod, const char* kind) {
  std::vector<Field> terms;
  for (const Field term : pod.role->spec["affinity"][kind]["requiredDuringSchedulingIgnoredDuringExecution"].items()) {
    if (terms.size() < kMostTerms) terms.push_back(term);
  }
  return terms;
}

// Controllers put their labels under a domain, but for a few old ones.
bool MayBeAddedByAController(std::string_view key) {
  return key.find('/') != std::string_view::npos ||
         Contains({"job-name", "controller-uid", "controller-revision-hash", "pod-template-hash", "job_type",
                   "task_index", "runtime_id"},
                  key);
}

// All of a job's pods have one value of such a label, though which is not known before they exist.
bool IsSameInAllPods(const PlannedJob& at, std::string_view key) {
  return key == "jobset.sigs.k8s.io/jobset-uid" ||
         (key.ends_with("controller-uid") && at.kind.info().pod_label == kBatchJobLabel);
}

std::optional<bool> CoversNamespace(PlannedJob& at, const Field& term, std::string_view own, std::string_view other) {
  const Field selector = term["namespaceSelector"];
  if (term["namespaces"].size() == 0 && !selector) return own == other;
  SpendOnSearch(term["namespaces"].size());
  for (const Field name : term["namespaces"].items()) {
    if (name.text() == other) return true;
  }
  if (!selector) return false;
  const Field object = other == at.job.namespace_name ? at.cluster.namespace_object()
                                                      : at.cluster.ClusterWide(kNamespaces, other).object;
  return MaySelect(selector, [&](std::string_view key) {
    if (key == "kubernetes.io/metadata.name") return LabelValue{other};
    return object ? LabelValue::Of(object["metadata"]["labels"][key]) : LabelValue{.known = false};
  });
}

std::optional<bool> PassesLabelKeys(const PlannedJob& at, const Field& keys, bool must_match, const PodLabels& owner,
                                    const PodLabels& other) {
  bool known = true;
  SpendOnSearch(keys.size());
  for (const Field key : keys.items()) {
    const LabelValue mine = owner[key.text()];
    const LabelValue theirs = other[key.text()];
    if (mine.known && !mine.value) continue;
    if (mine.known && theirs.known) {
      if ((mine.value == theirs.value) != must_match) return false;
    } else if (!owner.is_of_job() || !other.is_of_job() || !IsSameInAllPods(at, key.text())) {
      known = false;
    } else if (!must_match) {
      return false;
    }
  }
  return known ? std::optional(true) : std::nullopt;
}

// To an affinity an empty selector means every pod, but for a spread the scheduler counts none.
bool IsSpreadOfNoPods(const Field& term, const PodLabels& owner) {
  const Field selector = term["labelSelector"];
  if (selector["matchLabels"].size() + selector["matchExpressions"].size() > 0 || !term["maxSkew"]) return false;
  SpendOnSearch(term["matchLabelKeys"].size());
  for (const Field key : term["matchLabelKeys"].items()) {
    if (const LabelValue label = owner[key.text()]; !label.known || label.value) return false;
  }
  return true;
}

std::optional<bool> Both(std::optional<bool> left, std::optional<bool> right) {
  if (left == false || right == false) return false;
  return left && right ? std::optional(true) : std::nullopt;
}

}  // namespace

std::vector<Field> AffinityTerms(const Pod& pod) { return RequiredTerms(pod, "podAffinity"); }

std::vector<Field> AntiAffinityTerms(const Pod& pod) { return RequiredTerms(pod, "podAntiAffinity"); }

std::vector<Field> SpreadConstraints(const Pod& pod) {
  std::vector<Field> constraints;
  for (const Field constraint : pod.role->spec["topologySpreadConstraints"].items()) {
    if (constraint["whenUnsatisfiable"].text() == "DoNotSchedule" && constraints.size() < kMostTerms)
      constraints.push_back(constraint);
  }
  return constraints;
}

bool HasChildJobs(const PlannedJob& at) { return at.plan.role_label.starts_with("jobset."); }

bool IsAboutEachJob(const Field& term) {
  SpendOnSearch(term["matchLabelKeys"].size());
  for (const Field key : term["matchLabelKeys"].items()) {
    if (Contains(kLabelsOfOneJob, key.text())) return true;
  }
  return false;
}

bool IsAboutOneJob(const Field& term) {
  const Field labels = term["labelSelector"]["matchLabels"];
  return IsAboutEachJob(term) ||
         std::ranges::any_of(kLabelsOfOneJob, [&](std::string_view key) { return labels[key].exists(); });
}

PodLabels PodLabels::OfFirstJob(const PlannedJob& at, const Pod& pod) {
  PodLabels labels(at, pod);
  labels.first_job_ = fmt::format("{}-{}-0", at.job.name, pod.role->name);
  return labels;
}

PodLabels::PodLabels(const PlannedJob& at, const Pod& pod) : at_(&at), pod_(&pod), role_(Lower(pod.role->name)) {}

LabelValue PodLabels::operator[](std::string_view key) const {
  if (placed_ != nullptr) {
    const auto found = placed_->labels.find(key);
    return found != placed_->labels.end() ? LabelValue{found->second} : LabelValue{.known = !IsLabelOfOnePod(key)};
  }
  const Field written = pod_->role->pod["metadata"]["labels"][key];
  if (written && pod_->is_made) return LabelValue::Of(written);
  // A Job's name also stands for its key and its uid, since those differ just where it does.
  if (!first_job_.empty() && Contains(kLabelsOfOneJob, key))
    return {key == kJobIndexLabel ? std::string_view("0") : std::string_view(first_job_)};
  const std::string_view of_job = at_->kind.info().pod_label;
  if (!key.empty() && (key == of_job || (key == "job-name" && of_job == kBatchJobLabel))) return {at_->job.name};
  if (!key.empty() && key == at_->plan.role_label) return {role_};
  return written ? LabelValue::Of(written) : LabelValue{.known = !MayBeAddedByAController(key)};
}

std::string_view PodLabels::namespace_name() const {
  return placed_ != nullptr ? placed_->namespace_name : at_->job.namespace_name;
}

std::optional<bool> TermSelects(PlannedJob& at, const Field& term, const PodLabels& owner, const PodLabels& other) {
  const Field selector = term["labelSelector"];
  if (!selector || IsSpreadOfNoPods(term, owner)) return false;
  SpendOnSearch(selector["matchLabels"].size() + selector["matchExpressions"].size());
  const std::optional<bool> by_labels = MaySelect(selector, [&](std::string_view key) { return other[key]; });
  if (by_labels == false) return false;
  return Both(Both(by_labels, CoversNamespace(at, term, owner.namespace_name(), other.namespace_name())),
              Both(PassesLabelKeys(at, term["matchLabelKeys"], true, owner, other),
                   PassesLabelKeys(at, term["mismatchLabelKeys"], false, owner, other)));
}

std::optional<bool> AllTermsSelect(PlannedJob& at, std::span<const Field> terms, const PodLabels& owner,
                                   const PodLabels& other) {
  std::optional<bool> all = true;
  for (const Field& term : terms) all = Both(all, TermSelects(at, term, owner, other));
  return all;
}

std::vector<const PlacedPod*> FindPlacedPods(const ClusterView& view,
                                             const std::function<bool(const PodFootprint&)>& wanted) {
  std::vector<const PlacedPod*> found;
  if (view.occupancy.pods == nullptr) return found;
  for (const PlacedPods::Index::Alike& alike : view.occupancy.pods->index().all) {
    if (wanted(*alike.front()->footprint)) found.insert(found.end(), alike.begin(), alike.end());
  }
  return found;
}

bool SelectsABystander(const Candidate& candidate, std::span<const Field> terms) {
  const PodLabels own(candidate.at, candidate.pod);
  const auto is_selected = [&](const PodFootprint& placed) {
    return AllTermsSelect(candidate.at, terms, own, PodLabels(placed)) != false;
  };
  return !std::ranges::all_of(FindPlacedPods(candidate.view, is_selected),
                              [&](const PlacedPod* pod) { return candidate.view.occupancy.IsOwn(*pod); });
}

}  // namespace jobgate::fit
