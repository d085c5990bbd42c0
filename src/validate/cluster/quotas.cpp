#include <map>

#include "base/budget.h"
#include "base/text.h"
#include "kube/selectors.h"
#include "kube/store/cluster_types.h"
#include "validate/cluster/checks.h"

namespace jobgate::fit {
namespace {

// Says what a key of spec.hard measures in a pod.
struct QuotaKey {
  std::string_view resource;  // Empty if it measures nothing there.
  bool of_limits = false;

  explicit QuotaKey(std::string_view key) {
    const auto is_native = [](std::string_view name) { return Contains({"cpu", "memory", "ephemeral-storage"}, name); };
    const std::string_view rest = key.substr(key.find('.') + 1);
    if (key == "pods" || key == "count/pods") {
      resource = "pods";
    } else if (is_native(key) || key.starts_with("hugepages-")) {
      resource = key;
    } else if (key.starts_with("requests.") &&
               (is_native(rest) || rest.starts_with("hugepages-") || IsExtended(rest))) {
      resource = rest;
    } else if (key.starts_with("limits.") && is_native(rest)) {
      resource = rest;
      of_limits = true;
    }
  }

  Quantity Of(const Pod& pod) const {
    return resource == "pods" ? Quantity(1) : (of_limits ? pod.limits : pod.requests)[resource];
  }
};

bool IsBestEffort(const Pod& pod) {
  const auto asks = [](const ResourceList& amounts) {
    return amounts["cpu"] > Quantity() || amounts["memory"] > Quantity();
  };
  return !asks(pod.Requests(/*with_overhead=*/false)) && !asks(pod.Limits(/*with_overhead=*/false));
}

bool LooksAcrossNamespaces(const Field& spec) {
  bool across = false;
  const auto look = [&across](const Field& term) {
    across = across || term["namespaces"].size() > 0 || term["namespaceSelector"];
  };
  for (const char* side : {"podAffinity", "podAntiAffinity"}) {
    const Field affinity = spec["affinity"][side];
    for (const Field term : affinity["requiredDuringSchedulingIgnoredDuringExecution"].items()) look(term);
    for (const Field term : affinity["preferredDuringSchedulingIgnoredDuringExecution"].items())
      look(term["podAffinityTerm"]);
  }
  return across;
}

// Whether a pod is in the scopes of a quota. If that cannot be told, it is not.
class QuotaScopes {
 public:
  explicit QuotaScopes(NamespaceView& cluster) : cluster_(&cluster) {}

  bool Cover(const Field& quota, const Pod& pod) {
    bool covered = true;
    constexpr size_t kBytesPerPod = 32;
    Budget::Spend(kBytesPerPod);
    for (const Field scope : quota["spec"]["scopes"].items()) covered = covered && Match(scope.text(), {}, pod);
    for (const Field requirement : quota["spec"]["scopeSelector"]["matchExpressions"].items()) {
      covered = covered && Match(requirement["scopeName"].text(), requirement, pod);
    }
    return covered;
  }

 private:
  // Each of these takes a pass over the pod to find out.
  struct Traits {
    bool best_effort = false;
    bool looks_across_namespaces = false;
  };

  const Traits& TraitsOf(const Pod& pod) {
    const auto [traits, is_new] = traits_.try_emplace(pod.index);
    if (is_new) traits->second = {IsBestEffort(pod), LooksAcrossNamespaces(pod.role->spec)};
    return traits->second;
  }

  bool Match(std::string_view scope, const Field& requirement, const Pod& pod) {
    constexpr size_t kBytesPerScope = 16;
    Budget::Spend(kBytesPerScope + requirement["values"].size());
    if (scope == "BestEffort" || scope == "NotBestEffort") return TraitsOf(pod).best_effort == (scope == "BestEffort");
    if (scope == "Terminating" || scope == "NotTerminating") {
      return pod.role->spec["activeDeadlineSeconds"].exists() == (scope == "Terminating");
    }
    if (scope == "CrossNamespacePodAffinity") return TraitsOf(pod).looks_across_namespaces;
    if (scope != "PriorityClass") return false;
    std::string_view name = pod.priority_class.text();
    if (name.empty()) {
      if (!default_class_) {
        default_class_ = DefaultPriorityClass(*cluster_);
        knows_classes_ = cluster_->context().List(kPriorityClasses, {}).complete;
      }
      name = NameOf(*default_class_);
      if (name.empty() && !knows_classes_) return false;
    }
    return requirement ? Satisfies(name.empty() ? std::nullopt : std::optional(name), requirement) : !name.empty();
  }

  NamespaceView* cluster_;
  std::optional<Field> default_class_;
  bool knows_classes_ = false;
  std::map<size_t, Traits> traits_;
};

// A quota on CPU or memory refuses a pod with a container that leaves that value out.
void CheckValueIsStated(const Field& quota, const QuotaKey& key, const Pod& pod, bool defaults_known, Findings& out) {
  if ((key.resource != "cpu" && key.resource != "memory") || pod.role->spec["resources"].size() > 0) return;
  SpendOnLookups(pod.containers, 1);
  const char* side = key.of_limits ? "limits" : "requests";
  for (const PodContainer& container : pod.containers) {
    if ((key.of_limits ? container.limits : container.requests).Find(key.resource)) continue;
    constexpr size_t kBytesPerMessage = 256;
    Budget::Spend(kBytesPerMessage);
    const bool written = container.written != nullptr;
    out.Add(pod.needed && written && defaults_known,
            written ? container.written->field["resources"][side][key.resource] : pod.role->spec,
            fmt::format("the ResourceQuota {} counts {}.{}, and container {} of {} states none", Quote(NameOf(quota)),
                        side, key.resource, Quote(container.name), pod.Subject()),
            written ? fmt::format("set resources.{}.{} in every container", side, key.resource)
                    : "the operator adds that container, so ask the platform team for a LimitRange with a default");
    return;
  }
}

void CheckQuotaTotal(const PlannedJob& at, const Field& quota, std::string_view name, const Quantity& hard,
                     const std::vector<bool>& covered, Findings& out) {
  const QuotaKey key(name);
  for (const Stage& stage : at.plan.stages) {
    const Demand demand(at.pods, stage, [&](const Pod& pod) { return covered[pod.index] ? key.Of(pod) : Quantity(); });
    if (demand.total() <= hard) continue;
    for (const Pod& pod : at.pods) SpendOnLookups(pod.containers, 1);
    out.AddExcess(
        !demand.size_varies(), demand.Culprit(key.resource),
        fmt::format("the job needs {} at once ({}), and the ResourceQuota {} allows {}={}",
                    Measure(demand.total(), key.resource), demand.Terms(), Quote(NameOf(quota)), name, hard.str()),
        fmt::format("stay within {}, or ask the platform team for more quota", Measure(hard, key.resource)),
        fmt::format("{} {}", NameOf(quota), name), demand.total());
    return;
  }
}

}  // namespace

void CheckQuotas(PlannedJob& at, Findings& out) {
  QuotaScopes scopes(at.cluster);
  const std::vector<Field> quotas = at.cluster.AllLocal(kResourceQuotas);
  if (quotas.empty()) return;
  // Unknown LimitRanges may supply a value that a container leaves out.
  const bool defaults_known = at.cluster.KnowsAllLocal(kLimitRanges);
  for (const Field& quota : quotas) {
    std::vector<bool> covered(at.job.roles.size());
    for (const Pod& pod : at.pods) covered[pod.index] = scopes.Cover(quota, pod);
    for (const auto& [name, hard] : ResourceList(quota["spec"]["hard"]).Bounded()) {
      const QuotaKey key(name);
      if (key.resource.empty()) continue;
      for (const Pod& pod : at.pods) {
        if (covered[pod.index]) CheckValueIsStated(quota, key, pod, defaults_known, out);
      }
      CheckQuotaTotal(at, quota, name, hard, covered, out);
    }
  }
}

}  // namespace jobgate::fit
