#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "kube/resources.h"
#include "kube/versions.h"

namespace jobgate {

struct Container {
  Field field;
  std::string_view name;
  bool init = false;

  bool is_sidecar() const { return init && field["restartPolicy"].text() == "Always"; }
};

struct PodSpec {
  explicit PodSpec(const Field& written);

  Field spec;
  std::vector<Container> containers;  // Init containers come first.
};

// A volume at /dev is no shared memory, since the container runtime mounts the pod's own 64 MiB over its shm.
inline bool IsSharedMemoryPath(std::string_view path) { return path == "/dev/shm" || path == "/dev/shm/"; }
bool MountsSharedMemory(const Field& container);

// Says what the LimitRanges of a namespace give a container that states nothing.
struct ContainerDefaults {
  void Add(const Field& limit_range);

  ResourceList requests;
  ResourceList limits;
  ResourceList contested;  // LimitRanges differ on these resources, and the API server may take either.
  int kubernetes_minor = kDefaultKubernetes;
};

struct PodContainer {
  const Container* written = nullptr;  // This is null if a controller adds the container.
  std::string_view name;
  bool runs_throughout = true;  // All but plain init containers do.
  ResourceList requests;
  ResourceList limits;
};

struct PodOptions {
  const ContainerDefaults* defaults = nullptr;
  // A queue that sizes a template may apply those defaults before it lets any limit stand in for a request.
  bool defaults_before_limits = false;
  std::span<const PodContainer> added;     // A controller puts these after the pod's own init containers.
  const ResourceList* overhead = nullptr;  // A RuntimeClass sets this in place of the pod's own.
  ResourceList::Reader read = Quantity::Read;
};

// Holds a pod's resources as the API server will fill them in. It points into the PodSpec.
struct PodResources {
  PodResources(const PodSpec& pod, const PodOptions& options);

  // Returns the most that the containers take at any one time: sidecars add up, and other init containers run alone.
  ResourceList Peak(ResourceList PodContainer::*side) const;
  // These return that peak, or the pod-level amount where there is one.
  ResourceList Requests(bool with_overhead = true) const;
  ResourceList Limits(bool with_overhead = true) const;

  std::vector<PodContainer> containers;
  ResourceList pod_level_requests;
  ResourceList pod_level_limits;
  ResourceList overhead;

 private:
  void DefaultPodLevelRequests();
  void DefaultPodLevelLimits();
};

// Returns what the scheduler reserves for one pod.
inline ResourceList PodRequests(const PodSpec& pod, const PodOptions& options = {}) {
  return PodResources(pod, options).Requests();
}

}  // namespace jobgate
