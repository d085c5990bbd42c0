#include <algorithm>
#include <map>

#include "job/pod_sources.h"
#include "validate/pod/fields.h"
#include "validate/pod/topics.h"

namespace jobgate::pod {
namespace {

constexpr int64_t kLeastUsableMemory = int64_t{4} << 20;

bool IsRequestAboveLimit(const Field& resources, std::string_view name) {
  const std::optional<Quantity> limit = ReadRoundedAmount(resources["limits"][name]);
  return limit && ReadRoundedAmount(resources["requests"][name]) > limit;
}

void WarnIfMillibytes(const Field& field, Findings& out) {
  const std::string meant = MeantForMillibytes(field);
  if (meant.empty()) return;
  out.Warn(field, fmt::format("{} is in thousandths of a byte", Show(field)), fmt::format("did you mean {}?", meant));
}

void WarnOfMillibyteResources(const Field& resources, Findings& out) {
  for (const auto [side, amounts] : resources.members()) {
    for (const auto [name, field] : amounts.members()) {
      if (!field.text().ends_with('m') || !Contains({"memory", "ephemeral-storage", "storage"}, name)) continue;
      if (!IsRequestAboveLimit(resources, name)) WarnIfMillibytes(field, out);
    }
  }
}

void WarnOfMillibytes(const Role& role, Findings& out) {
  WarnOfMillibyteResources(role.spec["resources"], out);
  for (const Container& container : role.containers) WarnOfMillibyteResources(container.field["resources"], out);
  for (const PodSources::Volume& each : SourcesOf(role).VolumesOf("emptyDir"))
    WarnIfMillibytes(each.source()["sizeLimit"], out);
  for (const PodSources::Volume& each : SourcesOf(role).VolumesOf("ephemeral"))
    WarnOfMillibyteResources(each.source()["volumeClaimTemplate"]["spec"]["resources"], out);
}

void WarnIfTinyMemory(const Field& resources, Findings& out) {
  const Field limit = resources["limits"]["memory"];
  const std::optional<Quantity> bytes = Quantity::Read(limit);
  if (!bytes || *bytes <= Quantity() || *bytes >= Quantity(kLeastUsableMemory)) return;
  if (!MeantForMillibytes(limit).empty() || IsRequestAboveLimit(resources, "memory")) return;
  out.Warn(limit,
           fmt::format("the memory limit {} is {}, too little to start a container", Show(limit),
                       Count(bytes->units(), "byte")),
           "give it a unit such as Mi or Gi, as in 16Gi");
}

void WarnOfTinyMemory(const Role& role, Findings& out) {
  if (const Field resources = role.spec["resources"]) WarnIfTinyMemory(resources, out);
  for (const Container& container : role.containers) WarnIfTinyMemory(container.field["resources"], out);
}

// 100m and 250m are common ways to ask for little. 32m and 96m are the sizes of machines.
void WarnOfMillicores(const Role& /*role*/, const Container& container, Findings& out) {
  constexpr int64_t kMostCores = 256;
  constexpr int64_t kLeastUsableLimit = 100;
  for (const std::string_view side : {"limits", "requests"}) {
    const Field field = container.field["resources"][side]["cpu"];
    if (!field.text().ends_with('m') || IsRequestAboveLimit(container.field["resources"], "cpu")) continue;
    const int64_t millis = Quantity::Read(field).value_or(Quantity()).millis();
    const bool is_odd = millis % 5 != 0 || (side == "limits" && millis < kLeastUsableLimit);
    if (millis < 2 || millis > kMostCores || !is_odd || GpusInLimits(container.field).count == 0) continue;
    out.Warn(field, fmt::format("{} is {} thousandths of one CPU, too little to feed a GPU", Show(field), millis),
             fmt::format("did you mean {}, without the m?", millis));
  }
}

// NVIDIA has many real names near this one (vgpu, gpumem, gpu.shared, mig-1g.5gb), so nearness alone is not enough.
bool IsMisspeltGpu(std::string_view name) {
  const size_t slash = name.find('/');
  if (name == kNvidiaGpu || slash == std::string_view::npos) return false;
  if (!Contains({"gpu", "gpus", "gup", "pgu", "gp", "gpuu", "ggpu", "gppu"}, Lower(name.substr(slash + 1))))
    return false;
  constexpr std::string_view kVendor[] = {"nvidia", "nvidiacom"};
  const std::string_view vendor = name.substr(0, std::min(slash, name.find('.')));
  return (Contains(kVendor, vendor) || !Closest(vendor, kVendor).empty()) &&
         IsValidName(name, NameFormat::kQualifiedName);
}

void WarnOfMisspeltGpu(const Role& /*role*/, const Container& container, Findings& out) {
  // A device that is only under requests is an error already.
  for (const auto [name, limit] : container.field["resources"]["limits"].members()) {
    if (!IsMisspeltGpu(name)) continue;
    out.Warn(limit, fmt::format("{} looks misspelt, and the pod stays Pending if no node offers it", Quote(name)),
             fmt::format("did you mean \"{}\"?", kNvidiaGpu));
  }
}

// For each volume, the summed memory limits of the containers that mount it; nothing if one of them has no limit.
using MemoryByVolume = std::map<std::string_view, std::optional<Quantity>>;

MemoryByVolume MemoryOfMounters(const Role& role) {
  MemoryByVolume memory;
  for (const Container& container : role.containers) {
    const std::optional<Quantity> limit = Quantity::Read(container.field["resources"]["limits"]["memory"]);
    NameSet counted;
    for (const Field mount : container.field["volumeMounts"].items()) {
      const std::string_view name = mount["name"].text();
      if (!counted.Insert(name)) continue;
      std::optional<Quantity>& sum = memory.try_emplace(name, Quantity()).first->second;
      sum = sum && limit > Quantity() ? std::optional(*sum + limit.value_or(Quantity())) : std::nullopt;
    }
  }
  return memory;
}

void WarnOfOversizedMemoryVolumes(const Role& role, Findings& out) {
  std::optional<MemoryByVolume> memory;
  for (const PodSources::Volume& each : SourcesOf(role).VolumesOf("emptyDir")) {
    const Field source = each.source();
    const std::optional<Quantity> size = Quantity::Read(source["sizeLimit"]);
    if (!size || source["medium"].text() != "Memory") continue;
    if (!memory) memory = MemoryOfMounters(role);
    std::optional<Quantity> limit = (*memory)[each.volume["name"].text()];
    if (!limit) limit = Quantity::Read(role.spec["resources"]["limits"]["memory"]);
    if (!limit || *size <= *limit || *limit < Quantity(kLeastUsableMemory)) continue;
    out.Warn(source["sizeLimit"],
             fmt::format("this volume may grow to {}, but its files count against a memory limit of {}", size->str(),
                         limit->str()),
             "raise the memory limit, or lower sizeLimit");
  }
}

constexpr Rule kResourceWarningRules[] = {
    {{.id = "pod/millibytes",
      .severity = Severity::kWarning,
      .why = "The suffix m means thousandths, so 512m of memory or storage is about half a byte.",
      .example = "containers: [{name: main, image: busybox, resources: {requests: {memory: 512m}}}]\n",
      .fix = "Write Mi."},
     {EachPod<WarnOfMillibytes>}},
    {{.id = "pod/tiny-memory-limit",
      .severity = Severity::kWarning,
      .why = "Memory with no unit is counted in bytes, and a container cannot start in less than a few MiB.",
      .example = "containers: [{name: main, image: busybox, resources: {limits: {memory: 16}}}]\n",
      .fix = "Add a unit, as in 16Gi."},
     {EachPod<WarnOfTinyMemory>}},
    {{.id = "pod/millicores",
      .severity = Severity::kWarning,
      .why =
          "The suffix m means thousandths, so a container with 32m has a thirtieth of one CPU, and its GPUs wait for "
          "it.",
      .example = "containers: [{name: main, image: busybox, resources: {limits: {cpu: 32m, nvidia.com/gpu: 1}}}]\n",
      .fix = "Write whole CPUs with no suffix."},
     {EachContainer<WarnOfMillicores>}},
    {{.id = "pod/misspelt-gpu",
      .severity = Severity::kWarning,
      .why =
          "Any name with a domain is a legal resource, so a pod with a misspelt one waits for a node that never comes.",
      .example = "containers: [{name: main, image: busybox, resources: {limits: {nvidia.com/gpus: 1}}}]\n",
      .fix = "Write nvidia.com/gpu."},
     {EachContainer<WarnOfMisspeltGpu>}},
    {{.id = "pod/memory-volume-above-limit",
      .severity = Severity::kWarning,
      .why =
          "Files in a memory-backed emptyDir, such as /dev/shm, count as the memory of the container that wrote them, "
          "which is killed before the volume is full.",
      .example = R"(containers:
  - name: main
    image: busybox
    resources: {limits: {memory: 8Gi}}
    volumeMounts: [{name: shm, mountPath: /dev/shm}]
volumes: [{name: shm, emptyDir: {medium: Memory, sizeLimit: 32Gi}}]
)",
      .fix = "Make the memory limit cover both the program and the volume."},
     {EachPod<WarnOfOversizedMemoryVolumes>}},
};

}  // namespace

RuleTable ResourceWarningRules() { return kResourceWarningRules; }

}  // namespace jobgate::pod
