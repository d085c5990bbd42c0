#pragma once

#include <set>
#include <string>
#include <string_view>

#include "kube/resources.h"

// Says what the names of resources and device classes stand for. kube/gpus.h counts by it.
namespace jobgate {

inline constexpr std::string_view kNvidiaGpu = "nvidia.com/gpu";
// Every DeviceClass answers to a resource whose name is this and its own.
inline constexpr std::string_view kClassResourcePrefix = "deviceclass.resource.kubernetes.io/";

// The API server picks out the pods that may have an accelerator by these, and by `resourceClaims`.
// This matches the name of such a resource. CEL also uses RE2.
inline constexpr const char* kAcceleratorPattern =
    "(?i)gpu|ascend|neuron|^(nvidia|amd)[.]com/|^deviceclass[.]|habana|cambricon|graphcore|"
    "[/._-]([intx]pu|mlu|[dg]cu)";
// Any other extended resource may be one that a policy counts, unless this matches it. It has what Kubernetes and the
// clouds add to ordinary pods, and the network cards and host devices that those often ask for.
inline constexpr const char* kOrdinaryDevicePattern =
    "(?i)kubernetes[.]io/|(^|[/._-])(rdma|sriov|mlnx|mellanox)|/(fuse|kvm|tun)$|"
    "(amazonaws[.]com|gke[.]io[.]networks|kubevirt[.]io|openshift[.]io|sgx[.]intel[.]com)/";
// KAI Scheduler gives a share of a GPU to a pod with one of these annotations.
inline constexpr std::string_view kGpuShareAnnotations[] = {"gpu-fraction", "gpu-memory"};
// A maker's container runtime shows a container the devices that its variable names, whatever it has asked for.
inline constexpr std::string_view kVisibleDevices[] = {"NVIDIA_VISIBLE_DEVICES", "AMD_VISIBLE_DEVICES",
                                                       "HABANA_VISIBLE_DEVICES", "ASCEND_VISIBLE_DEVICES"};
inline constexpr std::string_view kNoVisibleDevices[] = {"", "none", "void"};

// Whether a pod or a pod template asks for an accelerator in any way, or has a claim that may hold one. It looks
// nothing up. An amount that cannot be read counts.
bool AsksForAccelerator(const Field& pod);

// Returns the container's first variable of kVisibleDevices that may name any GPU.
Field FindVisibleDevices(const Field& container);

// What the cluster's policies add to the well-known names.
struct AcceleratorNames {
  using Names = std::set<std::string, std::less<>>;

  Names resources;
  Names device_classes;
  Names ignored;  // These resources and classes are no accelerators.
};

// Says what one unit of a resource, or one device of a class, is.
struct DeviceKind {
  enum class Type {
    kNone,     // A backup may ask for a FUSE device, and a trainer for a network card.
    kUnknown,  // It may be an accelerator.
    kGpu,
    kGpuSlice,     // This is a MIG slice, or a share of unknown size.
    kAccelerator,  // A TPU or the like counts as a GPU does, but runs on no GPU node and takes no rank of its own.
    kMeasure,      // This is the memory or the cores of a share, and no device.
  };

  Type type = Type::kNone;
  int sevenths = 7;           // A MIG slice has fewer.
  std::string_view resource;  // For a class, its maker's device plugin offers the same devices under this name.
  std::string_view driver;    // For a class, this driver publishes them.

  bool counts() const { return type == Type::kGpu || type == Type::kGpuSlice || type == Type::kAccelerator; }
};

// These two know only the well-known names. A driver's name stands for all of its devices.
DeviceKind KindOfResource(std::string_view resource);
DeviceKind KindOfClassOrDriver(std::string_view name);
// Returns the 3 of "3g.20gb" or "1c.3g.20gb", and 7 if it is no such profile.
int SeventhsOfMigProfile(std::string_view profile);

// Whether a device plugin offers whole GPUs under this name.
bool IsGpuResource(std::string_view resource);
// Whether kAcceleratorPattern matches.
bool MayBeAccelerator(std::string_view resource);
// Whether it is an extended resource that neither pattern matches, so that only a policy or a DeviceClass can say what
// it is.
bool IsUnknownDevice(std::string_view resource);

struct GpuRequest {
  int64_t count = 0;
  Field field;
};
// Returns the whole GPUs in one container's limits, which are all that an operator sees.
GpuRequest GpusInLimits(const Field& container);

}  // namespace jobgate
