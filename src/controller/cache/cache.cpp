#include "controller/cache/cache.h"

#include <algorithm>
#include <mutex>

#include "diagnose/job_state.h"
#include "engine/mark.h"
#include "job/kind/selection.h"
#include "kube/store/forbidden.h"

namespace jobgate {
namespace {

std::pair<std::string, std::string> NamespaceAndName(const Json& object) {
  const Tree tree(object);
  const Field metadata = tree.root()["metadata"];
  return {std::string(metadata["namespace"].text()), std::string(metadata["name"].text())};
}

// Of a kind that the cluster is full of, only the objects that a policy may select are kept.
bool IsWanted(const ServedKind& served, const Json& object) {
  if (served.type.wanted != nullptr) return served.type.wanted(Tree(object).root().cell());
  if (served.kind == nullptr || served.kind->info().selector.empty()) return true;
  const Kind& kind = *served.kind;
  const Tree tree(object);
  const EmptyContext nothing;
  const Workload job = kind.Read(tree.root(), "", nothing);
  // A Deployment leaves ten empty ReplicaSets behind.
  return MayBeSelected(kind.info(), job) && (!served.is_workload() || job.roles.front().replicas > 0);
}

bool KeepsOnlySome(const ServedKind& served) { return served.kind != nullptr && !served.kind->info().selector.empty(); }

}  // namespace

Cache::Entry Cache::MakeEntry(const Kind& kind, const Json& object) {
  const Tree tree(object);
  const Field metadata = tree.root()["metadata"];
  const EmptyContext nothing;
  const Workload job = kind.Read(tree.root(), metadata["namespace"].text(), nothing);
  // A job has no status while its queue looks for another cluster to run it.
  const bool queued_elsewhere = job.labels[kJobQueueLabel] && kind.lifecycle()->ManagedElsewhere(job);
  return {.uid = std::string(metadata["uid"].text()),
          .generation = metadata["generation"].integer().value_or(0),
          .created = ParseTime(metadata["creationTimestamp"].text()).value_or(CurrentTime()),
          .marked = ReadMark(kind, job).has_value(),
          .awaits_operator = AwaitsOperator(kind, job) && !queued_elsewhere,
          .ended = IsTerminal(StateOf(kind, job).state)};
}

const Cache::Entry* Cache::FindEntry(std::string_view resource, const Name& name) const {
  const auto table = tables_.find(resource);
  if (table == tables_.end()) return nullptr;
  const auto found = table->second.entries.find(name);
  return found == table->second.entries.end() ? nullptr : &found->second;
}

void Cache::Open(const ServedKind& served) {
  {
    const std::lock_guard lock(mutex_);
    tables_[served.type.resource()].served = served;
  }
  Replay(served.type.resource());
}

void Cache::Close(const std::string& resource) {
  const std::lock_guard lock(mutex_);
  tables_.erase(resource);
  NoteAllowed(store_, resource);
  store_.Drop(resource);
}

void Cache::BeginList(const std::string& resource) {
  const std::lock_guard lock(mutex_);
  if (Feed& feed = tables_.at(resource).feed; feed == Feed::kCurrent) feed = Feed::kBehind;
  for (auto& [name, entry] : tables_.at(resource).entries) entry.listed = false;
  store_.BeginList(resource);
}

void Cache::EndList(const std::string& resource) {
  {
    const std::lock_guard lock(mutex_);
    store_.EndList(resource);
    if (KeepsOnlySome(tables_.at(resource).served)) store_.MarkIncomplete(resource);
    std::erase_if(tables_.at(resource).entries, [](const auto& named) { return !named.second.listed; });
  }
  SetFeed(resource, Feed::kCurrent);
}

void Cache::SetFeed(const std::string& resource, Feed feed) {
  std::unique_lock lock(mutex_);
  Jobs& table = tables_.at(resource);
  if (std::exchange(table.feed, feed) == feed) return;
  if (feed == Feed::kBehind) return store_.MarkIncomplete(resource);
  (feed == Feed::kForbidden ? NoteForbidden : NoteAllowed)(store_, resource);
  if (feed != Feed::kCurrent) {
    table.entries.clear();
    return store_.Drop(resource);
  }
  if (!KeepsOnlySome(table.served)) store_.MarkComplete(resource);
  // That a job has no child of this kind is known only now.
  std::vector<std::string> parents;
  for (const auto& [name, other] : tables_) {
    const ChildInfo* namesake = other.served.is_job() ? other.served.kind->info().namesake() : nullptr;
    if (namesake != nullptr && namesake->type.resource() == resource) parents.push_back(name);
  }
  lock.unlock();
  for (const std::string& parent : parents) Replay(parent);
}

bool Cache::Put(const std::string& resource, Json object) {
  std::shared_lock reading(mutex_);
  const ServedKind served = tables_.at(resource).served;
  reading.unlock();
  if (!IsWanted(served, object)) {
    Remove(resource, object);
    return true;
  }
  if (served.is_workload()) return store_.Put(served.type, Summarize(std::move(object)));
  if (!served.is_job()) {
    if (served.type.metadata_only) object.erase("kind");  // It is PartialObjectMetadata.
    return store_.Put(served.type, object);
  }
  const Name name = NamespaceAndName(object);
  object = served.scale_path.empty() ? Summarize(std::move(object)) : SummarizeIfLarge(std::move(object));
  Entry entry = MakeEntry(*served.kind, object);
  const bool marked = entry.marked;
  auto packed = Pack(served.type, object);
  bool summarized = false;
  {
    const std::lock_guard lock(mutex_);
    std::map<Name, Entry>& entries = tables_.at(resource).entries;
    summarized = entry.summarized = store_.Put(resource, std::move(packed));
    Entry& stored = entries[name];
    if (!stored.uid.empty() && stored.uid == entry.uid) {
      entry.notes = stored.notes;
      // A job that was seen to start or to finish is never stuck, even if its status is wiped.
      entry.awaits_operator = entry.awaits_operator && stored.awaits_operator;
    }
    if (stored.generation != entry.generation) entry.notes.quick_writes = 0;
    stored = std::move(entry);
  }
  on_change_({resource, name.first, name.second}, marked);
  return summarized;
}

void Cache::Remove(const std::string& resource, const Json& object) {
  const Name name = NamespaceAndName(object);
  std::unique_lock lock(mutex_);
  store_.Remove({resource, name.first, name.second});
  const bool was_job = tables_.at(resource).entries.erase(name) > 0;
  lock.unlock();
  if (was_job) on_change_({resource, name.first, name.second}, false);
}

std::optional<CachedJob> Cache::FindJob(const JobKey& key) const {
  std::shared_lock lock(mutex_);
  const Entry* entry = FindEntry(key.resource, {key.namespace_name, key.name});
  if (entry == nullptr) return std::nullopt;
  CachedJob job{.served = tables_.at(key.resource).served, .uid = entry->uid, .notes = entry->notes};
  const auto stored = store_.FindStored({key.resource, key.namespace_name, key.name});
  lock.unlock();
  job.summarized = stored != nullptr;
  job.summary = stored ? stored->Parse() : Json::object();
  return job;
}

void Cache::EditNotes(const JobKey& key, std::string_view uid, const std::function<void(JobNotes&)>& edit) {
  const std::lock_guard lock(mutex_);
  const Name name(key.namespace_name, key.name);
  const Entry* entry = FindEntry(key.resource, name);
  if (entry != nullptr && entry->uid == uid) edit(tables_.at(key.resource).entries.at(name).notes);
}

void Cache::Replay(std::string_view resource, const std::string& namespace_name) const {
  std::vector<std::pair<JobKey, bool>> jobs;
  std::shared_lock lock(mutex_);
  for (const auto& [crd, table] : tables_) {
    if (!resource.empty() && crd != resource) continue;
    for (auto job = table.entries.lower_bound({namespace_name, ""}); job != table.entries.end(); ++job) {
      const auto& [name, entry] = *job;
      if (!namespace_name.empty() && name.first != namespace_name) break;
      jobs.emplace_back(JobKey{crd, name.first, name.second}, entry.marked);
    }
  }
  lock.unlock();
  for (const auto& [key, marked] : jobs) on_change_(key, marked);
}

// Some operators leave a running job's status empty, and its child of the same name speaks for it.
bool Cache::NamesakeHasReported(const Kind& kind, const Name& name, const Entry& job) const {
  const ChildInfo* namesake = kind.info().namesake();
  if (namesake == nullptr) return false;
  const std::string resource = namesake->type.resource();
  const Entry* child = FindEntry(resource, name);
  return child != nullptr && child->summarized && !child->awaits_operator &&
         store_.FindStored({resource, name.first, name.second})->owner == job.uid;
}

std::vector<StuckJob> Cache::Stuck(Time created_before) const {
  std::vector<StuckJob> stuck;
  const std::shared_lock lock(mutex_);
  for (const auto& [crd, table] : tables_) {
    for (const auto& [name, entry] : table.entries) {
      if (!entry.summarized || !entry.awaits_operator || entry.created >= created_before) continue;
      if (NamesakeHasReported(*table.served.kind, name, entry)) continue;
      stuck.push_back({{crd, name.first, name.second}, table.served.kind_name()});
    }
  }
  return stuck;
}

std::vector<JobKey> Cache::Unfinished(Time created_before) const {
  std::vector<JobKey> jobs;
  const std::shared_lock lock(mutex_);
  for (const auto& [resource, table] : tables_) {
    for (const auto& [name, entry] : table.entries) {
      if (entry.summarized && !entry.ended && entry.created < created_before)
        jobs.push_back({resource, name.first, name.second});
    }
  }
  return jobs;
}

std::vector<Cache::Table> Cache::Tables() const {
  const std::shared_lock lock(mutex_);
  std::vector<Table> tables;
  tables.reserve(tables_.size());
  for (const auto& [resource, table] : tables_) tables.push_back({table.served, table.feed});
  return tables;
}

}  // namespace jobgate
