#include "kinds/ray/view.h"

#include <algorithm>

#include "base/numbers.h"
#include "base/text.h"
#include "job/kind/kind.h"

namespace jobgate::ray {
namespace {

Field ClusterSpecIn(Holder holder, const Field& spec) {
  if (holder == Holder::kCluster) return spec;
  return spec[holder == Holder::kJob ? "rayClusterSpec" : "rayClusterConfig"];
}

}  // namespace

Group::Group(const Field& group, bool head)
    : field(group),
      is_head(head),
      name(head ? "head" : group["groupName"].text()),
      pod(group["template"]),
      ray(pod["spec"]["containers"].item(0)),
      params(group["rayStartParams"]) {
  if (head) return;
  replicas = ReadCount(group["replicas"]).value_or(0);
  min_replicas = ReadCount(group["minReplicas"]).value_or(0);
  max_replicas = ReadCount(group["maxReplicas"]).value_or(kNoMaximum);
  hosts = ReadCount(group["numOfHosts"]).value_or(1);
}

View::View(Holder held_by, const Field& root)
    : holder(held_by),
      spec(root["spec"]),
      cluster(ClusterSpecIn(held_by, spec)),
      annotations(root["metadata"]["annotations"]),
      autoscales(cluster["enableInTreeAutoscaling"].is_true()) {
  if (holder == Holder::kJob) {
    selects_cluster = spec["clusterSelector"].size() > 0;
    mode = spec["submissionMode"].text().empty() ? kJobMode : spec["submissionMode"].text();
  }
  if (!cluster["headGroupSpec"].is_object()) return;
  groups.emplace_back(cluster["headGroupSpec"], /*head=*/true);
  for (const Field group : cluster["workerGroupSpecs"].items()) {
    if (group.is_object()) groups.emplace_back(group, /*head=*/false);
  }
}

std::optional<Version> ParseVersion(std::string_view text) {
  text = Trim(text);
  if (text.starts_with('v')) text.remove_prefix(1);
  const size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::vector<std::string_view> parts = Split(text.substr(0, end), '.');
  const std::optional<int64_t> first = ParseWholly<int64_t>(parts[0]);
  if (!first) return std::nullopt;
  return Version{*first, parts.size() > 1 ? ParseWholly<int64_t>(parts[1]).value_or(0) : 0, text.substr(end)};
}

}  // namespace jobgate::ray
