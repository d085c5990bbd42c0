#include <map>
#include <optional>

#include "base/budget.h"
#include "base/text.h"
#include "validate/cluster/checks.h"

namespace jobgate::fit {
namespace {

struct Breach {
  std::string_view resource;
  std::string has;    // "has a limit of 8 CPUs".
  std::string bound;  // "allows at most 4".
  std::string fix;
  bool in_limit = false;
};

// Holds one item of a LimitRange's spec.limits.
class Bounds {
 public:
  explicit Bounds(const Field& item)
      : min_(ResourceList(item["min"]).Bounded()),
        max_(ResourceList(item["max"]).Bounded()),
        ratio_(ResourceList(item["maxLimitRequestRatio"]).Bounded()) {}

  // Returns how many lookups a Check may make.
  size_t lookups() const { return 3 * (min_.size() + max_.size() + ratio_.size()) + 1; }

  std::optional<Breach> Check(const ResourceList& requests, const ResourceList& limits) const {
    for (const auto& [resource, least] : min_) {
      if (requests.Find(resource) >= least && limits.Find(resource).value_or(least) >= least) continue;
      return Breach{resource, Has("request", requests, resource), "needs at least " + least.str(),
                    fmt::format("request {} or more", Measure(least, resource))};
    }
    for (const auto& [resource, most] : max_) {
      const bool by_request = limits.Find(resource) && limits[resource] <= most;
      if (by_request && requests[resource] <= most) continue;
      return Breach{resource, by_request ? Has("request", requests, resource) : Has("limit", limits, resource),
                    "allows at most " + most.str(), fmt::format("set a limit of {} or less", Measure(most, resource)),
                    !by_request};
    }
    for (const auto& [resource, ratio] : ratio_) {
      const bool both = requests[resource] > Quantity() && limits[resource] > Quantity();
      if (both && limits[resource] * 1000 <= requests[resource] * ratio.millis()) continue;
      return Breach{resource, Has("limit", limits, resource) + " and " + Has("request", requests, resource),
                    fmt::format("needs both, with a limit of at most {} times the request", ratio.approximate()),
                    "set the request and the limit closer together", true};
    }
    return std::nullopt;
  }

 private:
  static std::string Has(std::string_view side, const ResourceList& amounts, std::string_view resource) {
    const std::optional<Quantity> amount = amounts.Find(resource);
    return amount ? fmt::format("a {} of {}", side, Measure(*amount, resource))
                  : fmt::format("no {} {}", resource, side);
  }

  ResourceList min_;
  ResourceList max_;
  ResourceList ratio_;
};

// Wording a breach takes time even when the report is full, and drops it.
constexpr size_t kBytesPerBreach = 256;

std::string ContainerSubject(const Pod& pod, const PodContainer& container) {
  return fmt::format("{} {} of {}", container.written != nullptr ? "container" : "the operator's init container",
                     Quote(container.name), pod.Subject());
}

// A default is no maximum, but the pod that it makes can be invalid.
void CheckDefaultedLimits(const Pod& pod, Findings& out) {
  for (const PodContainer& container : pod.containers) {
    if (container.written == nullptr) continue;
    const Field resources = container.written->field["resources"];
    for (const auto& [resource, limit] : container.limits) {
      if (resources["limits"][resource] || container.requests[resource] <= limit) continue;
      Budget::Spend(kBytesPerBreach);
      out.Add(
          pod.needed && !pod.size_varies, resources["requests"][resource],
          fmt::format("{} requests {} and has no limit, so a LimitRange gives it the lower limit of {}",
                      ContainerSubject(pod, container), Measure(container.requests[resource], resource), limit.str()),
          fmt::format("set a {} limit of {} or more", resource, container.requests[resource].str()));
    }
  }
}

// Returns how the defaults take the containers past the pod-level resources, which makes the pod invalid.
std::optional<Breach> FindPodLevelBreach(const PodResources& pod, const ContainerDefaults& defaults) {
  for (const auto& [resource, given] : defaults.limits) {
    const std::optional<Quantity> most = pod.pod_level_limits.Find(resource);
    if (!most || given <= *most) continue;
    for (const PodContainer& container : pod.containers) {
      if (container.written == nullptr || container.written->init) continue;
      if (container.written->field["resources"]["limits"][resource]) continue;
      return Breach{resource,
                    fmt::format("container {} a limit of {}", Quote(container.name), Measure(given, resource)),
                    "limit of " + most->str(),
                    fmt::format("set a {} limit in each container, or raise the pod's", resource), true};
    }
  }
  const ResourceList peak = pod.Peak(&PodContainer::requests);
  for (const auto& [resource, given] : defaults.requests) {
    const Quantity request = pod.pod_level_requests.Find(resource).value_or(peak[resource]);
    const Quantity most = std::min(request, pod.pod_level_limits.Find(resource).value_or(request));
    if (peak[resource] <= most) continue;
    return Breach{resource, fmt::format("the containers requests of {} in all", Measure(peak[resource], resource)),
                  (most < request ? "limit of " : "request of ") + most.str(),
                  fmt::format("set a {} request in each container, or give the pod {}", resource,
                              Measure(peak[resource], resource))};
  }
  return std::nullopt;
}

void CheckPodLevel(const PlannedJob& at, const Pod& pod, Findings& out) {
  const Field resources = pod.role->spec["resources"];
  const std::optional<Breach> breach = resources ? FindPodLevelBreach(pod, at.defaults) : std::nullopt;
  if (!breach) return;
  // Before 1.34 the API server drops pod-level resources, unless a feature gate is on.
  const bool certain = pod.needed && !pod.size_varies && at.defaults.kubernetes_minor >= 34 &&
                       FindPodLevelBreach(PodResources(*pod.role, {.defaults = &at.defaults}), at.defaults);
  const std::string resource(breach->resource);
  const bool in_limit = breach->in_limit || (resources["limits"][resource] && !resources["requests"][resource]);
  out.Add(certain, resources[in_limit ? "limits" : "requests"][resource],
          fmt::format("in {}, a LimitRange's defaults give {}, above the pod-level {}", pod.Subject(), breach->has,
                      breach->bound),
          breach->fix);
}

void CheckContainerBounds(const Pod& pod, std::string_view range, const Bounds& bounds, Findings& out) {
  SpendOnLookups(pod.containers, bounds.lookups());
  for (const PodContainer& container : pod.containers) {
    std::optional<Breach> breach = bounds.Check(container.requests, container.limits);
    if (!breach) continue;
    Budget::Spend(kBytesPerBreach);
    Field field = pod.role->spec;
    if (container.written != nullptr) {
      const Field resources = container.written->field["resources"];
      const bool only_limit = resources["limits"][breach->resource] && !resources["requests"][breach->resource];
      field = resources[breach->in_limit || only_limit ? "limits" : "requests"][breach->resource];
    } else {
      breach->fix = "ask the platform team to size the operator's init container for this namespace";
    }
    out.Add(pod.needed && !pod.size_varies && container.written != nullptr, field,
            fmt::format("{} has {}, and the LimitRange {} {}", ContainerSubject(pod, container), breach->has,
                        Quote(range), breach->bound),
            breach->fix);
  }
}

// Holds a pod's requests and limits in all, which are the same for every LimitRange.
struct PodTotals {
  explicit PodTotals(const PodResources& pod)
      : requests(pod.Requests(/*with_overhead=*/false)), limits(pod.Limits(/*with_overhead=*/false)) {}

  ResourceList requests;
  ResourceList limits;
};

void CheckPodBounds(const PlannedJob& at, const Pod& pod, const std::map<std::string_view, Bounds>& of_pods,
                    Findings& out) {
  const PodTotals all(pod);
  const PodTotals written(PodResources(*pod.role, {.defaults = &at.defaults}));
  for (const auto& [range, bounds] : of_pods) {
    Budget::Spend(bounds.lookups() * (1 + pod.requests.size()));
    const std::optional<Breach> breach = bounds.Check(all.requests, all.limits);
    if (!breach) continue;
    Budget::Spend(kBytesPerBreach);
    SpendOnLookups(pod.containers, 1);
    const bool certain = pod.needed && !pod.size_varies && bounds.Check(written.requests, written.limits);
    out.Add(certain, pod.FieldOf(breach->resource),
            fmt::format("{} has {} in all, and for a pod the LimitRange {} {}", pod.Subject(), breach->has,
                        Quote(range), breach->bound),
            breach->fix);
  }
}

}  // namespace

void CheckLimitRanges(PlannedJob& at, Findings& out) {
  if (at.limit_ranges.empty()) return;
  for (const Pod& pod : at.pods) {
    CheckDefaultedLimits(pod, out);
    CheckPodLevel(at, pod, out);
  }
  std::map<std::string_view, Bounds> of_pods;
  for (const Field& range : at.limit_ranges) {
    const Field items = range["spec"]["limits"];
    if (const Field item = items.find("type", "Pod")) of_pods.emplace(NameOf(range), item);
    if (const Field item = items.find("type", "Container")) {
      const Bounds bounds(item);
      for (const Pod& pod : at.pods) CheckContainerBounds(pod, NameOf(range), bounds, out);
    }
  }
  if (of_pods.empty()) return;
  for (const Pod& pod : at.pods) CheckPodBounds(at, pod, of_pods, out);
}

}  // namespace jobgate::fit
