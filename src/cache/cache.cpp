#include "cache/cache.h"

#include <algorithm>
#include <mutex>

#include "cache/summary.h"
#include "diagnose/job_state.h"
#include "engine/mark.h"
#include "kinds/jobset/jobset.h"
#include "kinds/trainer/trainer.h"
#include "workload/owner.h"

namespace jobgate {
namespace {

std::pair<std::string, std::string> NamespaceAndName(const Json& object) {
  const Tree tree(object);
  const Node metadata = tree.root()["metadata"];
  return {std::string(metadata["namespace"].text()), std::string(metadata["name"].text())};
}

}  // namespace

Cache::Entry Cache::MakeEntry(const ServedKind& served, const Name& name, Json object) {
  auto kept = std::make_shared<const Json>(served.is_job() ? Summarize(std::move(object))
                                                           : WithoutBookkeeping(std::move(object)));
  const Tree tree(*kept);
  const Node metadata = tree.root()["metadata"];
  Entry entry{.uid = std::string(metadata["uid"].text()),
              .generation = metadata["generation"].integer().value_or(0),
              .created = ParseTime(metadata["creationTimestamp"].text()).value_or(CurrentTime())};
  if (!served.is_job()) {
    entry.whole = kept;
    return entry;
  }
  const EmptyContext nothing;
  const Workload job = served.kind->Read(tree.root(), name.first, nothing);
  entry.train_job_uid = OwnerOf(job.root).uid;
  entry.marked = ReadMark(*served.kind, job).has_value();
  entry.awaits_operator = AwaitsOperator(*served.kind, job);
  entry.summary = DumpJson(*kept);
  entry.summary.shrink_to_fit();
  return entry;
}

const Cache::Entry* Cache::FindEntry(std::string_view resource, const Name& name) const {
  const auto table = tables_.find(resource);
  if (table == tables_.end()) return nullptr;
  const auto found = table->second.entries.find(name);
  return found == table->second.entries.end() ? nullptr : &found->second;
}

Lookup Cache::Find(const ObjectKey& key) const {
  std::shared_lock lock(mutex_);
  const Entry* entry = FindEntry(key.resource, Name(key.namespace_name, key.name));
  if (entry == nullptr) {
    const auto table = tables_.find(key.resource);
    return {.absent = table != tables_.end() && table->second.current};
  }
  if (entry->whole) return {.object = entry->whole};
  const std::string summary = entry->summary;
  lock.unlock();
  return {.object = std::make_shared<const Json>(ParseJson(summary))};
}

void Cache::Open(const ServedKind& served) {
  {
    const std::lock_guard lock(mutex_);
    tables_[served.resource.name()].served = served;
  }
  Replay(served.resource.name());
}

void Cache::Close(const std::string& resource) {
  std::unique_lock lock(mutex_);
  const auto freed_after_unlocking = tables_.extract(resource);
  lock.unlock();
}

void Cache::BeginList(const std::string& resource) {
  const std::lock_guard lock(mutex_);
  Table& table = tables_.at(resource);
  table.current = false;
  for (auto& [name, entry] : table.entries) entry.listed = false;
}

void Cache::EndList(const std::string& resource) {
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(tables_.at(resource).entries, [](const auto& named) { return !named.second.listed; });
  }
  SetCurrent(resource, true);
}

void Cache::SetCurrent(const std::string& resource, bool current) {
  std::unique_lock lock(mutex_);
  const bool was_current = std::exchange(tables_.at(resource).current, current);
  lock.unlock();
  // That a TrainJob has no JobSet is known only now.
  if (current && !was_current && resource == kJobSetResource) Replay(kTrainJobResource);
}

void Cache::Put(const std::string& resource, Json object) {
  std::shared_lock reading(mutex_);
  const ServedKind served = tables_.at(resource).served;
  reading.unlock();

  const Name name = NamespaceAndName(object);
  Entry entry = MakeEntry(served, name, std::move(object));
  const bool marked = entry.marked;
  {
    const std::lock_guard lock(mutex_);
    Entry& stored = tables_.at(resource).entries[name];
    if (!stored.uid.empty() && stored.uid == entry.uid) {
      entry.notes = stored.notes;
      // A job that was seen to start or to finish is never stuck, even if its status is wiped.
      entry.awaits_operator = entry.awaits_operator && stored.awaits_operator;
    }
    if (stored.generation != entry.generation) {
      entry.notes.stuck_judged_by.reset();
      entry.notes.quick_writes = 0;
    }
    std::swap(stored, entry);
  }
  if (served.is_job()) on_change_({resource, name.first, name.second}, marked);
}

void Cache::Remove(const std::string& resource, const Json& object) {
  const Name name = NamespaceAndName(object);
  std::unique_lock lock(mutex_);
  Table& table = tables_.at(resource);
  const bool was_job = table.entries.erase(name) > 0 && table.served.is_job();
  lock.unlock();
  if (was_job) on_change_({resource, name.first, name.second}, false);
}

std::optional<CachedJob> Cache::FindJob(const JobKey& key) const {
  std::shared_lock lock(mutex_);
  const Entry* entry = FindEntry(key.resource, {key.namespace_name, key.name});
  if (entry == nullptr || entry->whole) return std::nullopt;
  CachedJob job{.served = tables_.at(key.resource).served, .uid = entry->uid, .notes = entry->notes};
  const std::string summary = entry->summary;
  lock.unlock();
  job.summary = ParseJson(summary);
  return job;
}

void Cache::EditNotes(const JobKey& key, std::string_view uid, const std::function<void(JobNotes&)>& edit) {
  const std::lock_guard lock(mutex_);
  const Name name(key.namespace_name, key.name);
  const Entry* entry = FindEntry(key.resource, name);
  if (entry != nullptr && entry->uid == uid) edit(tables_.at(key.resource).entries.at(name).notes);
}

void Cache::Replay(std::string_view resource) const {
  std::vector<std::pair<JobKey, bool>> jobs;
  std::shared_lock lock(mutex_);
  for (const auto& [crd, table] : tables_) {
    if (!table.served.is_job() || (!resource.empty() && crd != resource)) continue;
    for (const auto& [name, entry] : table.entries)
      jobs.emplace_back(JobKey{crd, name.first, name.second}, entry.marked);
  }
  lock.unlock();
  for (const auto& [key, marked] : jobs) on_change_(key, marked);
}

std::vector<StuckJob> Cache::Stuck(Time created_before) const {
  std::vector<StuckJob> stuck;
  const std::shared_lock lock(mutex_);
  for (const auto& [crd, table] : tables_) {
    for (const auto& [name, entry] : table.entries) {
      if (!entry.awaits_operator || entry.created >= created_before) continue;
      // Trainer 2.0 leaves a running TrainJob's status empty: its JobSet speaks for it.
      const Entry* child = crd == kTrainJobResource ? FindEntry(kJobSetResource, name) : nullptr;
      if (child != nullptr && !child->awaits_operator && child->train_job_uid == entry.uid) continue;
      stuck.push_back({{crd, name.first, name.second}, table.served.kind_name(), entry.created, entry.notes});
    }
  }
  return stuck;
}

std::map<std::string, int64_t> Cache::Sizes(bool only_jobs) const {
  std::map<std::string, int64_t> sizes;
  const std::shared_lock lock(mutex_);
  for (const auto& [crd, table] : tables_) {
    if (table.served.is_job() || !only_jobs) sizes[std::string(table.served.kind_name())] += std::ssize(table.entries);
  }
  return sizes;
}

bool Cache::AllCurrent() const {
  const std::shared_lock lock(mutex_);
  return std::ranges::all_of(tables_, [](const auto& named) { return named.second.current; });
}

}  // namespace jobgate
