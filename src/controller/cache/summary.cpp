#include "controller/cache/cache.h"

#include <array>

#include "base/text.h"
#include "engine/catalog.h"
#include "kube/store/trim.h"

namespace jobgate {
namespace {

using SummaryKey = std::string_view;

constexpr auto kKeptPodFields = std::to_array<SummaryKey>(
    {"containers", "initContainers", "resources", "overhead", "restartPolicy", "hostname", "subdomain",
     "priorityClassName", "schedulerName", "activeDeadlineSeconds", "resourceClaims"});
constexpr auto kKeptContainerFields = std::to_array<SummaryKey>({"name", "image", "resources", "restartPolicy"});
constexpr size_t kLargestWholeJob = size_t{12} << 10;
constexpr size_t kMostOtherTags = 32;
constexpr size_t kLongestTag = 256;
constexpr size_t kLongestSpecText = 512;
constexpr size_t kLongestStatusText = 32768;  // The most that a condition's message holds.

void KeepOnly(Json& object, Words keys) {
  if (!object.is_object()) return;
  std::erase_if(object.get_ref<Json::object_t&>(),
                [keys](const auto& member) { return !Contains(keys, member.first); });
}

// Labels or annotations.
void ThinTags(Json& tags) {
  size_t others = 0;
  std::erase_if(tags.get_ref<Json::object_t&>(), [&others](const auto& tag) {
    const auto& [key, value] = tag;
    if (key.starts_with("jobgate.dev/") || Contains(kGpuShareAnnotations, key)) return false;
    if (!value.is_string() || value.template get_ref<const std::string&>().size() > kLongestTag) return true;
    return !IsKeyOf(QueueSystems(), key) && ++others > kMostOtherTags;
  });
}

void ThinPod(Json& pod) {
  KeepOnly(pod, kKeptPodFields);
  for (const char* list : {"containers", "initContainers"}) {
    if (!pod.contains(list)) continue;
    for (Json& container : pod[list]) KeepOnly(container, kKeptContainerFields);
  }
}

void Thin(Json& value, size_t longest_text) {
  if (value.is_string() && value.get_ref<const std::string&>().size() > longest_text) {
    value = Shorten(value.get_ref<const std::string&>(), longest_text);
  }
  if (value.is_array()) {
    for (Json& item : value) Thin(item, longest_text);
  }
  if (!value.is_object()) return;
  if (value.contains("containers") || value.contains("initContainers")) ThinPod(value);
  for (auto& [key, member] : value.get_ref<Json::object_t&>()) {
    if (member.is_object() && Contains({"labels", "annotations"}, key)) {
      ThinTags(member);
    } else if (member.is_array() && Contains({"env", "args", "command"}, key)) {
      member.clear();
    } else {
      Thin(member, key == "status" ? kLongestStatusText : longest_text);
    }
  }
}

}  // namespace

Json Summarize(Json job) {
  job = WithoutBookkeeping(Tree(job).root().cell())->ToJson();
  Thin(job, kLongestSpecText);
  if (job.is_object()) job[kSummaryField] = true;
  return job;
}

Json SummarizeIfLarge(Json job) {
  job = WithoutBookkeeping(Tree(job).root().cell())->ToJson();
  return DumpJson(job).size() <= kLargestWholeJob ? job : Summarize(std::move(job));
}

}  // namespace jobgate
