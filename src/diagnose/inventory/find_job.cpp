#include "diagnose/inventory/find_job.h"

#include <algorithm>
#include <set>
#include <vector>

#include "base/failure.h"
#include "base/text.h"
#include "engine/scope.h"
#include "job/kind/selection.h"
#include "kube/owner.h"

namespace jobgate {
namespace {

std::vector<std::string> SpellingsOf(const KindInfo& info) {
  std::vector<std::string> spellings = {Lower(info.kind), std::string(info.plural)};
  spellings.insert(spellings.end(), info.aliases.begin(), info.aliases.end());
  if (info.group.empty()) return spellings;
  for (const std::string& word : std::vector(spellings)) {
    spellings.push_back(fmt::format("{}.{}", word, info.group));
    spellings.push_back(fmt::format("{}.{}.{}", word, info.version, info.group));
  }
  return spellings;
}

std::set<std::string> ResourcesOfJobs(const Catalog& catalog, bool of_training) {
  std::set<std::string> resources;
  for (const Kind* kind : catalog.kinds()) {
    const KindInfo& info = kind->info();
    if (info.is_job && info.is_kubernetes_object && info.is_training == of_training) resources.insert(info.resource());
  }
  return resources;
}

// Of the kinds that `word` names, or of all training jobs if it is empty.
std::set<std::string> ResourcesCalled(const Catalog& catalog, std::string_view word) {
  if (word.empty()) return ResourcesOfJobs(catalog, /*of_training=*/true);
  std::set<std::string> resources;
  std::vector<std::string> known;
  for (const Kind* kind : catalog.kinds()) {
    const KindInfo& info = kind->info();
    if (!info.is_job || !info.is_kubernetes_object) continue;
    if (std::ranges::count(SpellingsOf(info), Lower(word)) > 0) resources.insert(info.resource());
    if (std::ranges::count(known, Lower(info.kind)) == 0) known.push_back(Lower(info.kind));
  }
  if (!resources.empty()) return resources;
  const std::vector<std::string_view> words(known.begin(), known.end());
  throw Failure(fmt::format("{} is not a kind of job; {}", Quote(word), SuggestOneOf(Lower(word), words)));
}

// Null for a Deployment without accelerators, for a job's own pod, and the like.
const Kind* KindIfJob(const Context& cluster, const Catalog& catalog, const std::string& namespace_name,
                      const Cell& object) {
  const Tree tree(object);
  const Kind* kind = catalog.Find(tree.root()["apiVersion"].text(), tree.root()["kind"].text());
  if (kind == nullptr || kind->info().is_training) return kind;
  const Workload job = kind->Read(tree.root(), namespace_name, cluster);
  return MayBeSelected(kind->info(), job) && !IsPartOfKnownJob(catalog, *kind, job) ? kind : nullptr;
}

void AddIfJob(const Context& cluster, const Catalog& catalog, std::string namespace_name, Document object,
              std::vector<FoundJob>& jobs) {
  const Kind* kind = object ? KindIfJob(cluster, catalog, namespace_name, *object) : nullptr;
  if (kind != nullptr) jobs.push_back({kind, std::move(namespace_name), std::move(object)});
}

std::vector<FoundJob> JobsCalled(const Context& cluster, const Catalog& catalog, const std::set<std::string>& resources,
                                 const std::string& namespace_name, std::string_view name) {
  std::vector<FoundJob> jobs;
  for (const std::string& resource : resources) {
    if (!namespace_name.empty()) {
      AddIfJob(cluster, catalog, namespace_name, cluster.Find({resource, namespace_name, name}).object, jobs);
      continue;
    }
    for (const auto& stored : cluster.List(resource, {}).objects) {
      if (stored->name == name) AddIfJob(cluster, catalog, stored->namespace_name, stored->Read(), jobs);
    }
  }
  const std::vector<FoundJob> all = jobs;
  std::erase_if(jobs, [&all](const FoundJob& child) {
    const Tree tree(*child.object);
    return std::ranges::any_of(all, [&](const FoundJob& parent) {
      const Tree owner(*parent.object);
      return parent.object != child.object && OwnerOf(tree.root()).Is(owner.root());
    });
  });
  return jobs.empty() ? all : jobs;
}

std::string NearNames(const Context& cluster, const Catalog& catalog, const std::set<std::string>& resources,
                      const std::string& namespace_name, std::string_view name) {
  constexpr size_t kMostSuggestions = 5;
  std::set<std::string> names;
  for (const std::string& resource : resources) {
    for (const auto& stored : cluster.List(resource, namespace_name).objects) {
      if (KindIfJob(cluster, catalog, stored->namespace_name, *stored->Read()) != nullptr) names.insert(stored->name);
    }
  }
  const std::vector<std::string_view> candidates(names.begin(), names.end());
  const std::string_view closest = Closest(name, candidates);
  std::vector<std::string> near;
  if (!closest.empty()) near.push_back(Quote(closest));
  // A generated name begins with what its author wrote, and a pod's name with its job's.
  for (const std::string& other : names) {
    const bool related = other.starts_with(name) || name.starts_with(other + "-");
    if (related && other != closest && near.size() < kMostSuggestions) near.push_back(Quote(other));
  }
  const std::vector<std::string_view> words(near.begin(), near.end());
  return near.empty() ? "`jobgate status` lists the jobs" : fmt::format("did you mean {}?", ListOf(words));
}

}  // namespace

FoundJob FindJob(const Context& cluster, const Catalog& catalog, const std::string& namespace_name,
                 std::string_view reference) {
  const size_t slash = reference.find('/');
  const std::string_view word = slash == std::string_view::npos ? "" : reference.substr(0, slash);
  const std::string_view name = slash == std::string_view::npos ? reference : reference.substr(slash + 1);
  if (name.empty() || name.find('/') != std::string_view::npos) {
    throw Failure(fmt::format("{} names no job; write NAME or KIND/NAME", Quote(reference)));
  }
  const std::set<std::string> resources = ResourcesCalled(catalog, word);
  std::vector<FoundJob> jobs = JobsCalled(cluster, catalog, resources, namespace_name, name);
  if (jobs.empty() && word.empty())
    jobs = JobsCalled(cluster, catalog, ResourcesOfJobs(catalog, /*of_training=*/false), namespace_name, name);
  if (jobs.size() == 1) return std::move(jobs.front());
  if (jobs.empty()) {
    throw Failure(fmt::format("found no job {}{}; {}", Quote(reference),
                              namespace_name.empty() ? "" : " in namespace " + Quote(namespace_name),
                              NearNames(cluster, catalog, resources, namespace_name, name)));
  }
  std::vector<std::string> choices;
  for (const FoundJob& job : jobs) {
    const KindInfo& info = job.kind->info();
    choices.push_back(Printable(fmt::format("{}{}{}/{}{}", Lower(info.kind), info.group.empty() ? "" : ".", info.group,
                                            name, namespace_name.empty() ? " -n " + job.namespace_name : "")));
  }
  throw Failure(fmt::format("{} are called {}; name one of {}", Count(std::ssize(jobs), "job"), Quote(name),
                            Join(choices, ", ")));
}

}  // namespace jobgate
