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
  return std::ranges::any_of(job.roles, [&](const Role& role) {
    return AsksForAccelerator(role.pod) && (kind.is_training || MayGetAccelerator(job, role));
  });
}

std::string SelectorFor(const std::vector<TemplatePlace>& templates, const std::vector<Path>& labels) {
  std::vector<std::string> terms;
  const auto has = [&](const Path& path) { terms.push_back(OptionalAt("object", path) + ".hasValue()"); };
  has(Path{"metadata", "labels"} / kJobQueueLabel);
  for (const Path& map : labels) has(map / kJobQueueLabel);
  has(Path{"metadata", "annotations"} / kMarkAnnotation);
  terms.push_back(AcceleratorSelectorFor(templates));
  return Join(terms, " ||\n");
}

std::string AcceleratorSelectorFor(const std::vector<TemplatePlace>& templates) {
  std::vector<std::string> lists;
  lists.reserve(templates.size());
  for (const TemplatePlace& place : templates) lists.push_back(ListOfTemplates(place));
  // Without dyn, the API server's type check takes the resources for a list.
  return fmt::format(R"cel({}.exists(pod,
  pod.?spec.?resourceClaims.orValue([]).size() > 0 ||
  {}.exists(key, pod.?metadata.?annotations[?key].hasValue()) ||
  (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
    ["limits", "requests"].exists(side, dyn(container.?resources[?side].orValue({{}})).exists(name,
      string(container.resources[side][name]) != "0" &&
      name.matches("{}"))) ||
    container.?env.orValue([]).exists(entry, entry.?name.orValue("") == "{}" &&
      (entry.?valueFrom.hasValue() || !(entry.?value.orValue("") in {}))))))cel",
                     lists.size() == 1 ? lists[0] : "(" + Join(lists, " +\n") + ")", DumpJson(kGpuShareAnnotations),
                     kAcceleratorPattern, kVisibleDevices, DumpJson(kNoVisibleDevices));
}

}  // namespace jobgate
