#pragma once

#include <string_view>

#include "kube/resources.h"

namespace jobgate {

inline constexpr std::string_view kNvidiaGpu = "nvidia.com/gpu";

// Matches the name of an accelerator of any kind. The API server runs it too, since CEL also uses RE2.
inline constexpr const char* kAcceleratorPattern =
    "(?i)gpu|ascend|neuron|^(nvidia|amd)[.]com/|habana|cambricon|graphcore|[/._-]([intx]pu|mlu|[dg]cu)";

// Says what a resource's name stands for. Each question has its own threshold, and a kind passes all those above it.
enum class Device {
  kNone,         // A backup may ask for a FUSE device, and a probe for a network card.
  kAccelerator,  // A TPU or the like makes a batch Job training work, though it runs on no GPU node.
  kGpuShare,     // A slice or a share of a GPU needs a GPU node, though such parts do not add up to GPUs.
  kGpu,          // Only whole GPUs, of any maker, are counted.
};
Device DeviceOf(std::string_view resource);
// This is DeviceOf for kGpu alone, which spares every review the pattern.
bool IsGpuResource(std::string_view resource);

// A resource claim has no such name, and only the cluster knows what it holds. It makes a batch Job training work,
// adds nothing to a count of GPUs, and leaves its container's count unknown.
inline int64_t CountClaims(const Field& pod_spec) { return static_cast<int64_t>(pod_spec["resourceClaims"].size()); }

// An amount that cannot be read counts here.
bool AsksForAccelerator(const Field& container);

Quantity CountGpus(const ResourceList& amounts);

struct GpuRequest {
  int64_t count = 0;
  Field field;
};
// Returns the whole GPUs that one container asks for, or none if it also claims devices.
GpuRequest ContainerGpus(const Field& container);

}  // namespace jobgate
