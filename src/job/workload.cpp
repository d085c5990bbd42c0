#include "job/workload.h"
#include "base/keyed_hash.h"
#include "base/numbers.h"

#include <algorithm>

namespace jobgate {

Role::Role(std::string role_name, const Field& role_field, const Field& pod_template)
    : PodSpec(pod_template["spec"]), name(std::move(role_name)), field(role_field), pod(pod_template) {}

Workload::Workload(const Field& object, std::string_view object_namespace, const Context& surroundings)
    : root(object), namespace_name(object_namespace), context(&surroundings) {
  const Field metadata = root["metadata"];
  name_field = metadata["name"];
  name = name_field.text();
  if (const Field prefix = metadata["generateName"]; name.empty() && !prefix.text().empty()) {
    constexpr size_t kLongestPrefix = 58;
    name_field = prefix;
    name = std::string(prefix.text().substr(0, kLongestPrefix)) + "xxxxx";
  }
  labels = metadata["labels"];
  queue = labels[kJobQueueLabel];
}

PodAdditions StatefulSetAdditions(const Field& claim_templates, const Role& role) {
  PodAdditions added{.sets_hostname = true};
  if (!claim_templates) return added;
  TextSet<std::string_view> declared;
  for (const Field volume : role.spec["volumes"].items()) declared.insert(volume["name"].text());
  for (const Field claim : claim_templates.items()) {
    const std::string_view name = claim["metadata"]["name"].text();
    if (declared.insert(name).second) added.volumes.emplace_back(name);
  }
  return added;
}

bool NamesScheduler(const Workload& job, std::string_view scheduler) {
  return std::ranges::any_of(job.roles,
                             [&](const Role& role) { return role.spec["schedulerName"].text() == scheduler; });
}

void ReadDeadlineAnnotation(Workload& job) {
  job.deadline_counts_queue_time = true;
  const Field annotation = job.root["metadata"]["annotations"][kDeadlineAnnotation];
  if (!annotation || std::ranges::any_of(job.deadlines, &Field::exists)) return;
  const int64_t seconds = ParseWholly<int64_t>(annotation.text()).value_or(0);
  if (seconds <= 0) return;
  const auto value = std::make_shared<Tree>(Json(seconds), Derivation{.fallback = annotation.path()});
  job.deadlines = {job.derived.emplace_back(value)->root()};
}

}  // namespace jobgate
