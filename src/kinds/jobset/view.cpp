#include "kinds/jobset/view.h"

#include "base/text.h"
#include "job/kind/kind.h"

#include <set>

namespace jobgate {
namespace {

// More than this are no help in a fix, and slow to search for a near miss.
constexpr size_t kMaxSuggestedJobs = 16;

JobSpec::Maker MakerOf(JobSetView::Holder holder) {
  if (holder == JobSetView::Holder::kJobSet) return JobSpec::Maker::kJobSet;
  return holder == JobSetView::Holder::kRuntime ? JobSpec::Maker::kRuntime : JobSpec::Maker::kTrainer;
}

}  // namespace

ReplicatedJob::ReplicatedJob(Maker made_by, const Field& entry) : JobSpec(made_by, entry["template"]), field(entry) {
  name = entry["name"].text();
  replicas = ReadCount(entry["replicas"]).value_or(1);
}

JobSetView::JobSetView(Holder held_by, const Field& job_set)
    : holder(held_by), metadata(job_set["metadata"]), spec(job_set["spec"]) {
  for (const Field entry : spec["replicatedJobs"].items()) {
    if (!entry.is_object()) continue;
    index_.emplace(entry["name"].text(), jobs.size());
    jobs.emplace_back(MakerOf(holder), entry);
  }
}

std::vector<const JobSpec*> JobSetView::specs() const {
  std::vector<const JobSpec*> all;
  all.reserve(jobs.size());
  for (const ReplicatedJob& job : jobs) all.push_back(&job);
  return all;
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
    Role& role = job.roles.emplace_back(std::string(entry.name), entry.field, entry.pod);
    role.replicas = entry.pods();
    role.replicas_field = entry.replicas > entry.parallelism ? entry.field["replicas"] : entry.spec["parallelism"];
    // Limits must see a count that cannot be read.
    for (const Field& count : {entry.field["replicas"], entry.spec["parallelism"]}) {
      if (count && !count.integer()) role.replicas_field = count;
    }
    role.wiring.groups = entry.parallelism > 1 ? entry.replicas : 1;
    role.wiring.needs_cluster_dns = view->spec["network"]["enableDNSHostnames"].boolean().value_or(true);
    if (claims.empty()) continue;
    for (const auto& [volume, mount] : UndeclaredMounts(role)) {
      if (claims.contains(volume)) role.added.volumes.emplace_back(volume);
    }
  }
  kJobSpecsSlot.Fill(job, std::move(view));
}

const JobSetView& ViewOf(const Workload& job) { return static_cast<const JobSetView&>(JobSpecsOf(job)); }

std::vector<Field> DeadlinesOf(const JobSetView& view, bool knows_own) {
  if (const Field own = view.spec["activeDeadlineSeconds"]; own && knows_own) return {own};
  std::vector<Field> deadlines;
  deadlines.reserve(view.jobs.size());
  for (const ReplicatedJob& entry : view.jobs) deadlines.push_back(entry.spec["activeDeadlineSeconds"]);
  return deadlines;
}

std::set<std::string_view> ClaimTemplateNames(const Field& spec) {
  std::set<std::string_view> names;
  for (const Field policy : spec["volumeClaimPolicies"].items()) {
    for (const Field claim : policy["templates"].items()) names.insert(claim["metadata"]["name"].text());
  }
  return names;
}

std::map<std::string_view, Field> UndeclaredMounts(const Role& role) {
  std::map<std::string_view, Field> mounts;
  for (const Container& container : role.containers) {
    for (const char* list : {"volumeMounts", "volumeDevices"}) {
      for (const Field mount : container.field[list].items()) mounts.emplace(mount["name"].text(), mount);
    }
  }
  mounts.erase("");
  for (const Field volume : role.spec["volumes"].items()) mounts.erase(volume["name"].text());
  return mounts;
}

}  // namespace jobgate
