#include "kube/store/store.h"

#include <utility>

#include "document/field.h"
#include "kube/owner.h"

namespace jobgate {
namespace {

constexpr size_t kLargeObjectBytes = size_t{64} << 10;
constexpr int64_t kMostSkippedNames = 100;  // For one resource in one namespace.

// With the map's node and the allocator's headers.
size_t BytesOf(const StoredObject& object) {
  constexpr size_t kOverhead = 320;
  return kOverhead + object.text.size() + 2 * object.name.size() + object.namespace_name.size() + object.owner.size();
}

std::string_view OwnerKey(const StoredType& type, const Field& object) {
  if (type.kind == "Event") return object["involvedObject"]["name"].text();
  return OwnerOf(object).uid;
}

}  // namespace

std::shared_ptr<const StoredObject> Pack(const StoredType& type, const Cell& object,
                                         std::string_view default_namespace) {
  auto packed = std::make_shared<StoredObject>();
  const Tree tree(WithType(type, object));
  const Field metadata = tree.root()["metadata"];
  const std::string_view named = metadata["namespace"].text();
  if (type.namespaced) packed->namespace_name = named.empty() ? default_namespace : named;
  packed->name = metadata["name"].text();
  packed->owner = OwnerKey(type, tree.root());
  packed->text = DumpJson(*type.trim(tree.root().cell()));
  packed->text.shrink_to_fit();
  return packed;
}

std::shared_ptr<const StoredObject> Pack(const StoredType& type, const Json& object,
                                         std::string_view default_namespace) {
  const Tree tree(object);
  return Pack(type, tree.root().cell(), default_namespace);
}

Store::Table& Store::TableOf(std::string_view resource) {
  const auto found = tables_.find(resource);
  return found != tables_.end() ? found->second : tables_[std::string(resource)];
}

const Store::Table* Store::FindTable(std::string_view resource) const {
  const auto found = tables_.find(resource);
  return found == tables_.end() ? nullptr : &found->second;
}

std::shared_ptr<const StoredObject> Store::FindLocked(const ObjectKey& key, bool& absent) const {
  absent = false;
  const Table* table = FindTable(key.resource);
  if (table == nullptr) return nullptr;
  if (const auto bucket = table->buckets.find(key.namespace_name); bucket != table->buckets.end()) {
    const auto entry = bucket->second.entries.find(key.name);
    if (entry != bucket->second.entries.end()) return entry->second.object;
    if (bucket->second.nameless > 0) return nullptr;
  }
  absent = table->Covers(key.namespace_name);
  return nullptr;
}

std::shared_ptr<const StoredObject> Store::FindStored(const ObjectKey& key) const {
  const std::shared_lock lock(mutex_);
  bool absent = false;
  return FindLocked(key, absent);
}

Lookup Store::Find(const ObjectKey& key) const {
  Lookup lookup;
  std::shared_lock lock(mutex_);
  const std::shared_ptr<const StoredObject> stored = FindLocked(key, lookup.absent);
  lock.unlock();
  if (stored) lookup.object = stored->Shared();
  return lookup;
}

Listing Store::List(std::string_view resource, std::string_view namespace_name) const {
  const std::shared_lock lock(mutex_);
  const Table* table = FindTable(resource);
  if (table == nullptr) return {};
  Listing listing{.complete = table->Covers(namespace_name)};
  auto [bucket, end] = table->buckets.equal_range(namespace_name);
  if (namespace_name.empty()) end = table->buckets.end();
  for (; bucket != end; ++bucket) {
    listing.complete = listing.complete && bucket->second.whole();
    for (const auto& [name, entry] : bucket->second.entries) {
      if (entry.object) listing.objects.push_back(entry.object);
    }
  }
  return listing;
}

std::shared_ptr<const Digest> Store::DigestOf(std::string_view resource, Digest::Maker make) const {
  std::shared_lock lock(mutex_);
  const Table* table = FindTable(resource);
  if (table == nullptr) return make({}, nullptr);
  const std::shared_ptr<KeptDigest> memo = table->memo;
  const uint64_t version = table->version;
  lock.unlock();

  const std::lock_guard making(memo->mutex);
  if (memo->make != make || memo->version < version) {
    memo->digest = make(List(resource, {}), memo->make == make ? memo->digest.get() : nullptr);
    memo->make = make;
    memo->version = version;
  }
  return memo->digest;
}

Store::Size Store::SizeOf(std::string_view resource) const {
  const std::shared_lock lock(mutex_);
  Size size;
  const Table* table = FindTable(resource);
  if (table == nullptr) return size;
  for (const auto& [namespace_name, bucket] : table->buckets) {
    size.objects += std::ssize(bucket.entries) - bucket.skipped;
    size.skipped += bucket.skipped + bucket.nameless;
  }
  return size;
}

size_t Store::bytes() const {
  const std::shared_lock lock(mutex_);
  return bytes_;
}

bool Store::HasRoom(const StoredObject& object) const {
  const size_t bytes = BytesOf(object);
  const size_t share = bytes > kLargeObjectBytes ? options_.max_bytes / 2 : options_.max_bytes;
  const auto used = namespace_bytes_.find(object.namespace_name);
  return bytes_ + bytes <= share && (used == namespace_bytes_.end() ? 0 : used->second) + bytes <= share / 4;
}

void Store::Release(Bucket& bucket, const Entry& entry) {
  if (!entry.object) {
    --bucket.skipped;
    return;
  }
  bytes_ -= BytesOf(*entry.object);
  const auto used = namespace_bytes_.find(entry.object->namespace_name);
  used->second -= BytesOf(*entry.object);
  if (used->second == 0) namespace_bytes_.erase(used);
}

bool Store::Put(std::string_view resource, std::shared_ptr<const StoredObject> object) {
  const std::lock_guard lock(mutex_);
  Table& table = TableOf(resource);
  Bucket& bucket = table.buckets[object->namespace_name];
  if (const auto found = bucket.entries.find(object->name); found != bucket.entries.end()) {
    Entry& entry = found->second;
    entry.listed = true;
    if (entry.object && entry.object->text == object->text && entry.object->owner == object->owner) return true;
    Release(bucket, entry);
    bucket.entries.erase(found);
  }
  table.version = ++changes_;
  if (!HasRoom(*object)) {
    const bool named = bucket.skipped < kMostSkippedNames;
    if (named) bucket.entries.emplace(object->name, Entry());
    ++(named ? bucket.skipped : bucket.nameless);
    return false;
  }
  bytes_ += BytesOf(*object);
  namespace_bytes_[object->namespace_name] += BytesOf(*object);
  Entry& entry = bucket.entries[object->name];
  entry.object = std::move(object);
  return true;
}

bool Store::Put(const StoredType& type, const Cell& object, std::string_view default_namespace) {
  return Put(type.resource(), Pack(type, object, default_namespace));
}

bool Store::Put(const StoredType& type, const Json& object, std::string_view default_namespace) {
  return Put(type.resource(), Pack(type, object, default_namespace));
}

void Store::Remove(const ObjectKey& key) {
  const std::lock_guard lock(mutex_);
  Table& table = TableOf(key.resource);
  const auto bucket = table.buckets.find(key.namespace_name);
  if (bucket == table.buckets.end()) return;
  const auto entry = bucket->second.entries.find(key.name);
  if (entry == bucket->second.entries.end()) return;
  Release(bucket->second, entry->second);
  bucket->second.entries.erase(entry);
  if (bucket->second.entries.empty() && bucket->second.whole()) table.buckets.erase(bucket);
  table.version = ++changes_;
}

void Store::Drop(std::string_view resource) {
  const std::lock_guard lock(mutex_);
  const auto table = tables_.find(resource);
  if (table == tables_.end()) return;
  for (auto& [namespace_name, bucket] : table->second.buckets) {
    for (const auto& [name, entry] : bucket.entries) Release(bucket, entry);
  }
  tables_.erase(table);
}

void Store::MarkComplete(std::string_view resource, std::string_view namespace_name) {
  const std::lock_guard lock(mutex_);
  Table& table = TableOf(resource);
  if (table.complete_in.emplace(namespace_name).second) table.version = ++changes_;
}

void Store::MarkIncomplete(std::string_view resource) {
  const std::lock_guard lock(mutex_);
  Table& table = TableOf(resource);
  if (!std::exchange(table.complete_in, {}).empty()) table.version = ++changes_;
}

void Store::BeginList(std::string_view resource) {
  MarkIncomplete(resource);
  const std::lock_guard lock(mutex_);
  for (auto& [namespace_name, bucket] : TableOf(resource).buckets) {
    bucket.nameless = 0;
    for (auto& [name, entry] : bucket.entries) entry.listed = false;
  }
}

void Store::EndList(std::string_view resource) {
  const std::lock_guard lock(mutex_);
  Table& table = TableOf(resource);
  for (auto& [namespace_name, bucket] : table.buckets) {
    for (auto entry = bucket.entries.begin(); entry != bucket.entries.end();) {
      if (!entry->second.listed) Release(bucket, entry->second);
      entry = entry->second.listed ? std::next(entry) : bucket.entries.erase(entry);
    }
  }
  std::erase_if(table.buckets, [](const auto& named) { return named.second.entries.empty() && named.second.whole(); });
  table.complete_in.emplace();
  table.version = ++changes_;
}

}  // namespace jobgate
