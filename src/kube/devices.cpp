#include "kube/devices.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"

namespace jobgate {
namespace {

using DeviceType = DeviceKind::Type;

struct KnownClass {
  std::string_view name;
  DeviceType type = DeviceType::kNone;
  std::string_view resource;
  std::string_view driver;  // This is empty if it has the name of the class.
};

constexpr KnownClass kKnownClasses[] = {
    {"gpu.nvidia.com", DeviceType::kGpu, kNvidiaGpu},
    {"vfio.gpu.nvidia.com", DeviceType::kGpu, kNvidiaGpu, "gpu.nvidia.com"},
    {"mig.nvidia.com", DeviceType::kGpuSlice, kNvidiaGpu, "gpu.nvidia.com"},
    {"gpu.amd.com", DeviceType::kGpu, "amd.com/gpu"},
    {"gpu.intel.com", DeviceType::kGpu, "gpu.intel.com/i915"},
    {"gaudi.intel.com", DeviceType::kAccelerator, "habana.ai/gaudi"},
    {"tpu.google.com", DeviceType::kAccelerator, "google.com/tpu"},
    {"neuron.aws.com", DeviceType::kAccelerator, "aws.amazon.com/neuron"},
    {"compute-domain.nvidia.com"},
    {"compute-domain-daemon.nvidia.com"},
    {"compute-domain-default-channel.nvidia.com"},
    {"dra.cpu"},
    {"dra.net"},
    {"dranet"},
    {"efa.networking.k8s.aws"},
    {"mrdma.google.com"},
    {"netdev.google.com"},
    {"sriovnetwork.k8snetworkplumbingwg.io"},
};

bool HasPattern(std::string_view text, const RE2& pattern) {
  return RE2::PartialMatch({text.data(), text.size()}, pattern);
}

bool ContainerAsksForAccelerator(const Field& container) {
  for (const char* side : {"limits", "requests"}) {
    for (const auto [resource, amount] : container["resources"][side].members()) {
      // Charts often write a 0 for "none".
      if (MayBeAccelerator(resource) && Quantity::Read(amount) != Quantity()) return true;
    }
  }
  return FindVisibleDevices(container).exists();
}

}  // namespace

bool AsksForAccelerator(const Field& pod) {
  const Field spec = pod["spec"];
  if (spec["resourceClaims"].size() > 0) return true;
  for (const char* list : {"containers", "initContainers"}) {
    for (const Field container : spec[list].items()) {
      if (ContainerAsksForAccelerator(container)) return true;
    }
  }
  for (const Field container : spec["ephemeralContainers"].items()) {
    if (FindVisibleDevices(container)) return true;
  }
  const Field annotations = pod["metadata"]["annotations"];
  return std::ranges::any_of(kGpuShareAnnotations, [&](std::string_view key) { return annotations[key].exists(); });
}

Field FindVisibleDevices(const Field& container) {
  for (const Field variable : container["env"].items()) {
    if (!Contains(kVisibleDevices, variable["name"].text())) continue;
    const Field value = variable["value"];
    // YAML reads a bare 0 as a number.
    if (variable["valueFrom"] || value.integer() || !Contains(kNoVisibleDevices, value.text())) return variable;
  }
  return {};
}

bool IsGpuResource(std::string_view resource) {
  // Koordinator's is in hundredths of a GPU.
  if (resource == "koordinator.sh/gpu") return false;
  return resource.ends_with("/gpu") || resource == "gpu.intel.com/i915" || resource == "gpu.intel.com/xe";
}

bool MayBeAccelerator(std::string_view resource) {
  if (resource == "cpu" || resource == "memory") return false;
  if (IsGpuResource(resource)) return true;
  static const RE2 kAccelerator(kAcceleratorPattern);
  return HasPattern(resource, kAccelerator);
}

bool IsUnknownDevice(std::string_view resource) {
  if (resource.find('/') == std::string_view::npos || MayBeAccelerator(resource)) return false;
  static const RE2 kOrdinary(kOrdinaryDevicePattern);
  return !HasPattern(resource, kOrdinary);
}

int SeventhsOfMigProfile(std::string_view profile) {
  static const RE2 kProfile(R"(^(?:\dc\.)?([1-7])g\.\d)");
  int sevenths = 7;
  RE2::PartialMatch({profile.data(), profile.size()}, kProfile, &sevenths);
  return sevenths;
}

DeviceKind KindOfResource(std::string_view resource) {
  if (IsGpuResource(resource)) return {DeviceType::kGpu};
  if (resource.find('/') == std::string_view::npos || !MayBeAccelerator(resource)) return {};
  if (constexpr std::string_view kMig = "nvidia.com/mig-"; resource.starts_with(kMig))
    return {DeviceType::kGpuSlice, SeventhsOfMigProfile(resource.substr(kMig.size()))};
  // The first that matches decides.
  static const struct {
    RE2 pattern;
    DeviceType type;
  } kNames[] = {
      {RE2(R"(^aws\.amazon\.com/neuron(core|device)?$)"), DeviceType::kAccelerator},
      {RE2(R"((?i)rdma|roce|sriov|hostdev|mlnx|nics?\b|/ib|[_-]ib|monitoring|/priority$)"), DeviceType::kNone},
      // GKE names such a resource after a network, which may be called "vpc-gpu".
      {RE2(R"(^networking\.gke\.io\.networks/)"), DeviceType::kNone},
      {RE2(R"((?i)/.*(mem|core|ratio|percent|tiles)|^koordinator\.sh/gpu$)"), DeviceType::kMeasure},
      {RE2(R"((?i)/(.*[._-])?(v?gpu([._-]?(number|num|count|shared?))?|shared-?gpu)$|^nvidia\.com/.*\.shared$)"),
       DeviceType::kGpuSlice},
      // NVIDIA's plugins can offer GPUs under the name of their model.
      {RE2(R"((?i)^nvidia\.com/(pgpu|gpu[._-]|(a2|[lpt]4)\b|[abhklmpv]\d\d|(g[abhpv]|tu|ad)\d|rtx|tesla|geforce|quadro))"),
       DeviceType::kGpu},
      {RE2(R"((?i)^habana\.ai/|^huawei\.com/ascend|^cloud-tpus\.google\.com/|/v?([intx]pu|mlu|[dg]cu)(num)?$)"),
       DeviceType::kAccelerator},
  };
  for (const auto& [pattern, type] : kNames) {
    if (HasPattern(resource, pattern)) return {type};
  }
  return {DeviceType::kUnknown};
}

DeviceKind KindOfClassOrDriver(std::string_view name) {
  const auto* known = std::ranges::find(kKnownClasses, name, &KnownClass::name);
  if (known == std::end(kKnownClasses)) return {DeviceType::kUnknown};
  return {
      .type = known->type, .resource = known->resource, .driver = known->driver.empty() ? known->name : known->driver};
}

GpuRequest GpusInLimits(const Field& container) {
  // Kubernetes takes no request for a device without a limit.
  for (const auto [resource, value] : container["resources"]["limits"].members()) {
    const std::optional<Quantity> amount = IsGpuResource(resource) ? Quantity::Read(value) : std::nullopt;
    if (amount && *amount > Quantity()) return {amount->units(), value};
  }
  return {};
}

}  // namespace jobgate
