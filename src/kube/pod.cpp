#include "kube/pod.h"

#include <algorithm>
#include <set>
#include <vector>

#include "base/budget.h"

namespace jobgate {
namespace {

bool CanRead(const Field& resources, ResourceList::Reader read) {
  for (const Field& side : {resources["requests"], resources["limits"]}) {
    if (side && !side.is_object()) return false;
    for (const auto [resource, amount] : side.members()) {
      if (!read(amount)) return false;
    }
  }
  return !resources || resources.is_object();
}

// Adding a name to a ResourceList moves the names after it. So where the containers name more resources than a real pod
// does, this returns them all with an amount of 0, and a sum that starts from it adds none. Else it is empty.
ResourceList ZerosIfMany(const std::vector<PodContainer>& containers, ResourceList PodContainer::*side) {
  constexpr size_t kFewAmounts = 256;
  size_t amounts = 0;
  for (const PodContainer& container : containers) amounts += (container.*side).size();
  if (amounts <= kFewAmounts) return {};
  std::set<std::string_view> names;
  for (const PodContainer& container : containers) {
    for (const auto& [resource, amount] : container.*side) names.insert(resource);
  }
  ResourceList zeros;
  for (const std::string_view name : names) zeros.Set(name, Quantity());
  return zeros;
}

}  // namespace

PodSpec::PodSpec(const Field& written) : spec(written) {
  const size_t count = spec["initContainers"].size() + spec["containers"].size();
  Budget::Spend(count * sizeof(Container));
  containers.reserve(count);
  for (const bool init : {true, false}) {
    for (const Field container : spec[init ? "initContainers" : "containers"].items()) {
      if (container.is_object()) containers.push_back({container, container["name"].text(), init});
    }
  }
}

bool MountsSharedMemory(const Field& container) {
  for (const Field mount : container["volumeMounts"].items()) {
    if (IsSharedMemoryPath(mount["mountPath"].text())) return true;
  }
  return false;
}

void ContainerDefaults::Add(const Field& limit_range) {
  const auto merge = [this](const ResourceList& more, ResourceList& all) {
    for (const auto& [resource, amount] : more) {
      if (all.Find(resource).value_or(amount) != amount) contested.Set(resource, amount);
    }
    all.Fill(more);
  };
  // The API server fills these in when it stores a LimitRange, and a file lacks them.
  const Field item = limit_range["spec"]["limits"].find("type", "Container");
  ResourceList given_limits(item["default"]);
  given_limits.Fill(ResourceList(item["max"]));
  ResourceList given_requests(item["defaultRequest"]);
  given_requests.Fill(given_limits);
  given_requests.Fill(ResourceList(item["min"]));
  merge(given_limits, limits);
  merge(given_requests, requests);
}

PodResources::PodResources(const PodSpec& pod, const PodOptions& options)
    : pod_level_requests(pod.spec["resources"]["requests"], options.read),
      pod_level_limits(pod.spec["resources"]["limits"], options.read),
      overhead(options.overhead != nullptr ? *options.overhead : ResourceList(pod.spec["overhead"])) {
  containers.reserve(pod.containers.size() + options.added.size());
  for (const Container& container : pod.containers) {
    const Field resources = container.field["resources"];
    containers.push_back({&container, container.name, !container.init || container.is_sidecar(),
                          ResourceList(resources["requests"], options.read),
                          ResourceList(resources["limits"], options.read)});
  }
  containers.insert(containers.begin() + std::ranges::count(pod.containers, true, &Container::init),
                    options.added.begin(), options.added.end());

  static const ContainerDefaults kNone;
  const ContainerDefaults& defaults = options.defaults != nullptr ? *options.defaults : kNone;
  // A tenant writes both the containers and the defaults that each of them gets.
  constexpr size_t kBytesPerAmount = 112;
  Budget::Spend(containers.size() * (defaults.requests.size() + defaults.limits.size()) * kBytesPerAmount);
  // What cannot be read, such as a placeholder, is stated all the same.
  const auto takes_defaults = [&](const PodContainer& container) {
    return options.defaults != nullptr &&
           (container.written == nullptr || CanRead(container.written->field["resources"], options.read));
  };
  for (PodContainer& container : containers) {
    if (options.defaults_before_limits && takes_defaults(container)) container.requests.Fill(defaults.requests);
    container.requests.Fill(container.limits);
  }
  // Up to 1.36 the pod-level requests are filled in before any LimitRange is heard, and from 1.37 afterwards.
  constexpr int kFirstToDefaultLate = 37;
  const bool is_late = defaults.kubernetes_minor >= kFirstToDefaultLate;
  if (!is_late) DefaultPodLevelRequests();
  for (PodContainer& container : containers) {
    if (!takes_defaults(container)) continue;
    container.limits.Fill(defaults.limits);
    container.requests.Fill(defaults.requests);
  }
  if (!is_late) return;
  DefaultPodLevelRequests();
  DefaultPodLevelLimits();
}

// A pod-level limit stands in for the request, unless the containers ask for that CPU or memory.
void PodResources::DefaultPodLevelRequests() {
  if (pod_level_limits.empty()) return;
  const ResourceList peak = Peak(&PodContainer::requests);
  for (const char* resource : {"cpu", "memory"}) {
    if (peak.Find(resource) && !pod_level_requests.Find(resource)) pod_level_requests.Set(resource, peak[resource]);
  }
  pod_level_requests.Fill(pod_level_limits);
}

// If every container has a limit, the pod gets their sum, and no less than it requests.
void PodResources::DefaultPodLevelLimits() {
  for (const char* resource : {"cpu", "memory"}) {
    const auto lacks_it = [resource](const PodContainer& container) { return !container.limits.Find(resource); };
    if (!pod_level_requests.Find(resource) || pod_level_limits.Find(resource)) continue;
    if (std::ranges::any_of(containers, lacks_it)) continue;
    pod_level_limits.Set(resource, std::max(pod_level_requests[resource], Peak(&PodContainer::limits)[resource]));
  }
}

ResourceList PodResources::Peak(ResourceList PodContainer::*side) const {
  ResourceList running = ZerosIfMany(containers, side);
  ResourceList starting = running;
  for (const PodContainer& container : containers) {
    if (container.runs_throughout) {
      running.Add(container.*side);
      continue;
    }
    // An init container runs beside the sidecars above it.
    for (const auto& [resource, amount] : container.*side) {
      starting.Set(resource, std::max(starting[resource], running[resource] + amount));
    }
  }
  running.Raise(starting);
  return running;
}

ResourceList PodResources::Requests(bool with_overhead) const {
  ResourceList requests = Peak(&PodContainer::requests);
  // Kubernetes refuses a pod-level request below the containers' sum, so the greater is what can run.
  requests.Raise(pod_level_requests);
  if (with_overhead) requests.Add(overhead);
  return requests;
}

ResourceList PodResources::Limits(bool with_overhead) const {
  ResourceList limits = pod_level_limits;
  limits.Fill(Peak(&PodContainer::limits));
  for (const auto& [resource, amount] : overhead) {
    if (with_overhead && limits[resource] > Quantity()) limits.Set(resource, limits[resource] + amount);
  }
  return limits;
}

}  // namespace jobgate
