#include "kinds/jobset/view.h"

#include <algorithm>
#include <limits>

#include "document/text.h"

namespace jobgate {
namespace {

// More than this are no help in a fix, and slow to search for a near miss.
constexpr size_t kMaxSuggestedJobs = 16;

// The schema reports a count beyond int32; clamping it keeps every sum and product in range.
std::optional<int64_t> ReadCount(const Node& field) {
  const auto count = field.integer();
  if (!count) return std::nullopt;
  return std::clamp<int64_t>(*count, std::numeric_limits<int32_t>::min(), std::numeric_limits<int32_t>::max());
}

}  // namespace

ReplicatedJob::ReplicatedJob(const Node& entry)
    : node(entry),
      name(entry["name"].text()),
      spec(entry["template"]["spec"]),
      pod(spec["template"]),
      replicas(ReadCount(entry["replicas"]).value_or(1)),
      parallelism(ReadCount(spec["parallelism"]).value_or(1)),
      completions(ReadCount(spec["completions"])),
      indexed(spec["completionMode"].text() != "NonIndexed") {}

int64_t ReplicatedJob::pods() const {
  const int64_t at_once = std::min(parallelism, completions.value_or(parallelism));
  return std::max<int64_t>(replicas, 0) * std::max<int64_t>(at_once, 0);
}

Node ReplicatedJob::FindContainer(std::string_view container) const {
  const Node found = pod["spec"]["containers"].find("name", container);
  return found ? found : pod["spec"]["initContainers"].find("name", container);
}

JobSetView::JobSetView(Holder held_by, const Node& job_set)
    : holder(held_by), metadata(job_set["metadata"]), spec(job_set["spec"]) {
  for (const Node entry : spec["replicatedJobs"].items()) {
    if (!entry.is_object()) continue;
    index_.emplace(entry["name"].text(), jobs.size());
    jobs.emplace_back(entry);
  }
}

const ReplicatedJob* JobSetView::Find(std::string_view name) const {
  const auto found = index_.find(name);
  return found == index_.end() ? nullptr : &jobs[found->second];
}

std::string JobSetView::SuggestJob(std::string_view name) const {
  if (jobs.empty() || jobs.size() > kMaxSuggestedJobs) return "use the name of one of the replicatedJobs";
  std::vector<std::string_view> names;
  names.reserve(jobs.size());
  for (const ReplicatedJob& job : jobs) names.push_back(job.name);
  return SuggestOneOf(name, names);
}

void AdoptView(std::shared_ptr<const JobSetView> view, Workload& job) {
  const auto claims = ClaimTemplateNames(view->spec);
  job.roles.reserve(view->jobs.size());
  for (const ReplicatedJob& entry : view->jobs) {
    Role& role = job.roles.emplace_back(std::string(entry.name), entry.node, entry.pod);
    role.replicas = entry.pods();
    role.replicas_field = entry.replicas > entry.parallelism ? entry.node["replicas"] : entry.spec["parallelism"];
    role.wiring.groups = entry.parallelism > 1 ? entry.replicas : 1;
    role.wiring.needs_cluster_dns = view->spec["network"]["enableDNSHostnames"].boolean().value_or(true);
    if (claims.empty()) continue;
    for (const auto& [volume, mount] : UndeclaredMounts(role)) {
      if (claims.contains(volume)) role.added.volumes.emplace_back(volume);
    }
  }
  job.detail = std::move(view);
}

const JobSetView& ViewOf(const Workload& job) {
  return *std::any_cast<const std::shared_ptr<const JobSetView>&>(job.detail);
}

std::unordered_set<std::string_view> ClaimTemplateNames(const Node& spec) {
  std::unordered_set<std::string_view> names;
  for (const Node policy : spec["volumeClaimPolicies"].items()) {
    for (const Node claim : policy["templates"].items()) names.insert(claim["metadata"]["name"].text());
  }
  return names;
}

std::map<std::string_view, Node> UndeclaredMounts(const Role& role) {
  std::map<std::string_view, Node> mounts;
  for (const Container& container : role.containers) {
    for (const char* list : {"volumeMounts", "volumeDevices"}) {
      for (const Node mount : container.node[list].items()) mounts.emplace(mount["name"].text(), mount);
    }
  }
  mounts.erase("");
  for (const Node volume : role.spec["volumes"].items()) mounts.erase(volume["name"].text());
  return mounts;
}

}  // namespace jobgate
