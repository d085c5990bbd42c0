#include "job/kind/selection.h"

#include <algorithm>

#include "base/text.h"
#include "job/kind/lifecycle.h"
#include "job/totals.h"
#include "kube/devices.h"

namespace jobgate {
namespace {

// The optional value at `path` below `variable`.
std::string OptionalAt(std::string_view variable, const Path& path) {
  std::string text(variable);
  for (const Path::Step& step : path.steps()) text += fmt::format("[?{}]", DumpJson(std::get<std::string>(step)));
  return text;
}

std::string ListOfTemplates(const TemplatePlace& place) {
  if (place.each.empty() && place.pod.empty()) return "[object]";
  if (place.each.empty()) return fmt::format("[{}.orValue({{}})]", OptionalAt("object", place.pod));
  return fmt::format(
      "[{}.orValue(dyn([]))].map(roles,\n"
      "  type(roles) == map ? roles.map(key, roles[key]) : type(roles) == list ? roles : [])[0]\n"
      "  .map(role, type(role) == map, {}.orValue({{}}))",
      OptionalAt("object", place.each), OptionalAt("role", place.pod));
}

std::string ListOfTemplates(const std::vector<TemplatePlace>& places) {
  std::vector<std::string> lists;
  lists.reserve(places.size());
  for (const TemplatePlace& place : places) lists.push_back(ListOfTemplates(place));
  return lists.size() == 1 ? lists[0] : "(" + Join(lists, " +\n") + ")";
}

// These three are parts of an expression, about a `name`, a `container` and a `container`.
std::string UnknownDeviceTest() {
  return fmt::format(R"cel(name.contains("/") && !name.matches("{}"))cel", kOrdinaryDevicePattern);
}

std::string ResourceTestOf(std::string_view name_test) {
  // Without dyn, the API server's type check takes the resources for a list.
  return fmt::format(
      R"cel(["limits", "requests"].exists(side, dyn(container.?resources[?side].orValue({{}})).exists(name,
      string(container.resources[side][name]) != "0" &&
      {})))cel",
      name_test);
}

std::string VisibleDevicesTest() {
  return fmt::format(R"cel(container.?env.orValue([]).exists(entry,
      entry.?name.orValue("") in {} &&
      (entry.?valueFrom.hasValue() || !(entry.?value.orValue("") in {}))))cel",
                     DumpJson(kVisibleDevices), DumpJson(kNoVisibleDevices));
}

std::string AcceleratorSelectorFor(const std::vector<TemplatePlace>& templates, bool with_unknown_devices) {
  std::string name_test = fmt::format(R"cel(name.matches("{}"))cel", kAcceleratorPattern);
  if (with_unknown_devices) name_test = fmt::format("({} ||\n      {})", name_test, UnknownDeviceTest());
  return fmt::format(R"cel({}.exists(pod,
  pod.?spec.?resourceClaims.orValue([]).size() > 0 ||
  {}.exists(key, pod.?metadata.?annotations[?key].hasValue()) ||
  (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
    {} ||
    {})))cel",
                     ListOfTemplates(templates), DumpJson(kGpuShareAnnotations), ResourceTestOf(name_test),
                     VisibleDevicesTest());
}

// With `counted`, only one that the job's Context knows for an accelerator will do.
bool AsksForUnknownDevice(const Workload& job, bool counted) {
  for (const Role& role : job.roles) {
    for (const Container& container : role.containers) {
      for (const char* side : {"limits", "requests"}) {
        for (const auto [resource, amount] : container.field["resources"][side].members()) {
          if (!IsUnknownDevice(resource) || Quantity::Read(amount) == Quantity()) continue;
          if (!counted || KindOfResource(resource, *job.context).counts()) return true;
        }
      }
    }
  }
  return false;
}

// The API server cannot tell a network card from an accelerator, by a claim or by a name such as nvidia.com/hostdev.
bool MayGetAccelerator(const Workload& job, const Role& role) {
  const PodGpus& pod = GpusOf(job, role);
  const auto sees_devices = [](const Container& container) { return FindVisibleDevices(container.field).exists(); };
  const auto has_unread_amount = [](const Container& container) {
    for (const auto [resource, amount] : container.field["resources"]["limits"].members()) {
      if (!Quantity::Read(amount) && MayBeAccelerator(resource)) return true;
    }
    return false;
  };
  for (const Field container : role.spec["ephemeralContainers"].items()) {
    if (FindVisibleDevices(container)) return true;
  }
  return !pod.sources.empty() || !pod.uncounted.empty() || std::ranges::any_of(role.containers, sees_devices) ||
         std::ranges::any_of(role.containers, has_unread_amount);
}

}  // namespace

bool IsSelected(const KindInfo& kind, const Workload& job) {
  if (kind.selector.empty()) return true;
  // A mark withholds the queue label.
  const bool is_queued = job.labels[kJobQueueLabel] || job.root["metadata"]["labels"][kJobQueueLabel] ||
                         job.root["metadata"]["annotations"][kMarkAnnotation];
  if (is_queued && kind.is_training) return true;
  const auto has_accelerator = [&](const Role& role) {
    return AsksForAccelerator(role.pod) && (kind.is_training || MayGetAccelerator(job, role));
  };
  return std::ranges::any_of(job.roles, has_accelerator) || AsksForUnknownDevice(job, /*counted=*/true);
}

bool MayBeSelected(const KindInfo& kind, const Workload& job) {
  return IsSelected(kind, job) || AsksForUnknownDevice(job, /*counted=*/false);
}

bool IsPassedOver(const KindInfo& kind, const Workload& job) {
  return !IsSelected(kind, job) && AsksForUnknownDevice(job, /*counted=*/false);
}

std::string SelectorFor(const std::vector<TemplatePlace>& templates, const std::vector<Path>& labels) {
  std::vector<std::string> terms;
  const auto has = [&](const Path& path) { terms.push_back(OptionalAt("object", path) + ".hasValue()"); };
  has(Path{"metadata", "labels"} / kJobQueueLabel);
  for (const Path& map : labels) has(map / kJobQueueLabel);
  has(Path{"metadata", "annotations"} / kMarkAnnotation);
  terms.push_back(AcceleratorSelectorFor(templates, /*with_unknown_devices=*/false));
  return Join(terms, " ||\n");
}

std::string DeviceSelectorFor(const std::vector<TemplatePlace>& templates) {
  return fmt::format(R"cel({}.exists(pod,
  (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
    {})))cel",
                     ListOfTemplates(templates), ResourceTestOf(UnknownDeviceTest()));
}

std::string WorkloadSelectorFor(const Path& pod) {
  return AcceleratorSelectorFor({{.pod = pod}}, /*with_unknown_devices=*/true);
}

std::string EphemeralSelector() {
  return fmt::format("object.?spec.?ephemeralContainers.orValue([]).exists(container,\n    {})", VisibleDevicesTest());
}

}  // namespace jobgate
