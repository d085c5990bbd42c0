#include <map>
#include <set>
#include <utility>

#include "validate/pod/fields.h"
#include "validate/pod/pod_rules.h"
#include "validate/pod/topics.h"

namespace jobgate::pod {
namespace {

constexpr int64_t kMaxWeight = 100;
constexpr std::string_view kRequiredTerms = "requiredDuringSchedulingIgnoredDuringExecution";
constexpr std::string_view kPreferredTerms = "preferredDuringSchedulingIgnoredDuringExecution";
constexpr std::string_view kUnsatisfiableActions[] = {"DoNotSchedule", "ScheduleAnyway"};
constexpr std::string_view kInclusionPolicies[] = {"Honor", "Ignore"};

bool CheckLabelKeys(const Field& keys, const Field& selector, Findings& out) {
  if (keys.size() == 0) return false;
  if (!selector) {
    out.Error(keys, fmt::format("{} needs a labelSelector to add to", FieldName(keys)),
              "add labelSelector; {} selects every pod");
    return false;
  }
  for (const Field key : keys.items()) CheckName(key, NameFormat::kQualifiedName, "the label key", out);
  return true;
}

// The API server adds each key that the pod has as a label to the selector, and refuses one that is then there twice.
void CheckMatchLabelKeys(const Role& role, const Field& term, Findings& out) {
  const Field keys = term["matchLabelKeys"];
  const Field selector = term["labelSelector"];
  if (!CheckLabelKeys(keys, selector, out)) return;
  const Field labels = role.pod["metadata"]["labels"];
  std::map<std::string_view, size_t> uses;
  for (const auto [key, value] : selector["matchLabels"].members()) ++uses[key];
  for (const Field expression : selector["matchExpressions"].items()) ++uses[expression["key"].text()];
  NameSet opposed;
  for (const Field key : term["mismatchLabelKeys"].items()) opposed.Insert(key.text());

  for (const Field key : keys.items()) {
    size_t& count = uses[key.text()];
    if (labels[key.text()]) ++count;
    if (opposed.Has(key.text())) {
      out.Error(key, fmt::format("{} is in mismatchLabelKeys too", Show(key)), "remove one of the two");
    } else if (count > 1) {
      out.Error(key, fmt::format("the selector has the key {} already", Show(key)), "remove one of the two");
    }
  }
}

void CheckPodAffinityTerm(const Role& role, const Field& term, Findings& out) {
  CheckName(term["topologyKey"], NameFormat::kQualifiedName, "the topology key", out);
  CheckLabelSelector(term["labelSelector"], out);
  CheckLabelSelector(term["namespaceSelector"], out);
  for (const Field namespace_name : term["namespaces"].items())
    CheckName(namespace_name, NameFormat::kDnsLabel, "the namespace", out);
  CheckMatchLabelKeys(role, term, out);
  CheckLabelKeys(term["mismatchLabelKeys"], term["labelSelector"], out);
}

void CheckPodAffinity(const Role& role, const Field& affinity, Findings& out) {
  for (const Field term : affinity[kRequiredTerms].items()) CheckPodAffinityTerm(role, term, out);
  for (const Field weighted : affinity[kPreferredTerms].items()) {
    RequireBetween(weighted["weight"], 1, kMaxWeight, out);
    if (const Field term = weighted["podAffinityTerm"]; Require(term, out)) CheckPodAffinityTerm(role, term, out);
  }
}

void CheckNodeAffinity(const Field& affinity, Findings& out) {
  if (const Field required = affinity[kRequiredTerms]; required && Require(required["nodeSelectorTerms"], out)) {
    for (const Field term : required["nodeSelectorTerms"].items()) CheckNodeSelectorTerm(term, /*required=*/true, out);
  }
  for (const Field weighted : affinity[kPreferredTerms].items()) {
    RequireBetween(weighted["weight"], 1, kMaxWeight, out);
    CheckNodeSelectorTerm(weighted["preference"], /*required=*/false, out);
  }
}

void CheckAffinity(const Role& role, Findings& out) {
  for (const auto [key, affinity] : role.spec["affinity"].members()) {
    if (key == "nodeAffinity") CheckNodeAffinity(affinity, out);
    if (key == "podAffinity" || key == "podAntiAffinity") CheckPodAffinity(role, affinity, out);
  }
}

void CheckSpreadConstraint(const Role& role, const Field& constraint, Findings& out) {
  if (Require(constraint["maxSkew"], out)) CheckAtLeast(constraint["maxSkew"], 1, out);
  const Field min_domains = constraint["minDomains"];
  if (min_domains && CheckAtLeast(min_domains, 1, out) && constraint["whenUnsatisfiable"].text() == "ScheduleAnyway") {
    ReportConflict(min_domains, "whenUnsatisfiable: ScheduleAnyway", out);
  }
  CheckOneOfIfWritten(constraint["nodeAffinityPolicy"], kInclusionPolicies, out);
  CheckOneOfIfWritten(constraint["nodeTaintsPolicy"], kInclusionPolicies, out);
  CheckLabelSelector(constraint["labelSelector"], out);
  CheckMatchLabelKeys(role, constraint, out);
}

void CheckTopologySpread(const Role& role, Findings& out) {
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (const Field constraint : role.spec["topologySpreadConstraints"].items()) {
    CheckSpreadConstraint(role, constraint, out);
    const Field key = constraint["topologyKey"];
    const Field action = constraint["whenUnsatisfiable"];
    const bool has_key = Require(key, out);
    if (RequireOneOf(action, kUnsatisfiableActions, out) && has_key &&
        !seen.emplace(key.text(), action.text()).second) {
      out.Error(key, fmt::format("an earlier {} constraint spreads over {} already", action.text(), Show(key)),
                "remove one of the two");
    }
  }
}

constexpr Rule kAffinityRules[] = {
    {{.id = "pod/affinity",
      .why =
          "An affinity term needs valid selectors whose values suit their operators, a weight from 1 to 100 if it is "
          "preferred, and a topology key if it is about other pods.",
      .example = R"(affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: gpu, operator: Equals, values: [a100]}]}]
containers: [{name: main, image: busybox}]
)",
      .fix = "Use In or NotIn with values, or Exists or DoesNotExist with none."},
     {EachPod<CheckAffinity>}},
    {{.id = "pod/topology-spread",
      .why = "A spread constraint needs a maxSkew of 1 or more, a topology key and an action, and no other constraint "
             "can have the same key and action.",
      .example = R"(topologySpreadConstraints:
  - {maxSkew: 0, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule}
containers: [{name: main, image: busybox}]
)",
      .fix = "Correct the field; a maxSkew of 1 spreads pods as evenly as possible."},
     {EachPod<CheckTopologySpread>}},
};

}  // namespace

RuleTable AffinityRules() { return kAffinityRules; }

}  // namespace jobgate::pod
