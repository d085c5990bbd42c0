#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <shared_mutex>
#include <string>
#include <string_view>

#include "kube/context.h"
#include "kube/store/stored_type.h"

namespace jobgate {

// What `type` keeps of `object`. If that is namespaced and names no namespace, it is put in `default_namespace`.
std::shared_ptr<const StoredObject> Pack(const StoredType& type, const Cell& object,
                                         std::string_view default_namespace = {});
std::shared_ptr<const StoredObject> Pack(const StoredType& type, const Json& object,
                                         std::string_view default_namespace = {});

// Objects of any resource, from a watch, a list or files, and whether they are all that there are. It does no I/O.
// Threads may share it.
class Store : public Context {
 public:
  struct Options {
    // An object that would take the store past this is skipped, and stays unknown until it changes. So that one tenant
    // cannot crowd out the others, a namespace gets a quarter of it, and large objects get only the first half.
    size_t max_bytes = SIZE_MAX;
    bool has_cluster = true;
  };
  struct Size {
    int64_t objects = 0;
    int64_t skipped = 0;
  };

  Store() : Store(Options()) {}
  explicit Store(Options options) : options_(options) {}

  Lookup Find(const ObjectKey& key) const override;
  Listing List(std::string_view resource, std::string_view namespace_name) const override;
  std::shared_ptr<const Digest> DigestOf(std::string_view resource, Digest::Maker make) const override;
  bool has_cluster() const override { return options_.has_cluster; }
  Time Now() const override { return as_of_ ? *as_of_ : CurrentTime(); }
  // Stops its clock, for objects that show a time that is past. Call it before threads share the store.
  void SetNow(Time now) { as_of_ = now; }

  // Find, but unparsed. Null if it is absent or unknown.
  std::shared_ptr<const StoredObject> FindStored(const ObjectKey& key) const;
  Size SizeOf(std::string_view resource) const;
  size_t bytes() const;

  // Adds or replaces an object. False if it was skipped for its size.
  bool Put(std::string_view resource, std::shared_ptr<const StoredObject> object);
  bool Put(const StoredType& type, const Cell& object, std::string_view default_namespace = {});
  bool Put(const StoredType& type, const Json& object, std::string_view default_namespace = {});
  void Remove(const ObjectKey& key);
  // Forgets the resource: all of it is unknown again.
  void Drop(std::string_view resource);

  // From now on, what the store lacks of a resource is absent: in one namespace, or in all if that is empty.
  void MarkComplete(std::string_view resource, std::string_view namespace_name = {});
  // What it lacks is unknown again, as while a watch is down.
  void MarkIncomplete(std::string_view resource);
  // Around the Puts of a new list of the whole resource. EndList removes what was not in it, and marks it complete.
  void BeginList(std::string_view resource);
  void EndList(std::string_view resource);

 private:
  struct Entry {
    std::shared_ptr<const StoredObject> object;  // Null if it was skipped.
    bool listed = true;                          // Put since BeginList.
  };
  // One resource in one namespace.
  struct Bucket {
    std::map<std::string, Entry, std::less<>> entries;
    int64_t skipped = 0;
    int64_t nameless = 0;  // Skipped when there was no room even for their names. The next list tries them again.

    bool whole() const { return skipped == 0 && nameless == 0; }
  };
  struct KeptDigest {
    std::mutex mutex;
    uint64_t version = 0;
    Digest::Maker make = nullptr;
    std::shared_ptr<const Digest> digest;
  };
  struct Table {
    std::map<std::string, Bucket, std::less<>> buckets;
    std::set<std::string, std::less<>> complete_in;  // "" stands for every namespace.
    uint64_t version = 0;
    std::shared_ptr<KeptDigest> memo = std::make_shared<KeptDigest>();

    bool Covers(std::string_view namespace_name) const {
      return complete_in.contains("") || complete_in.contains(namespace_name);
    }
  };

  // All of these need the lock.
  Table& TableOf(std::string_view resource);
  const Table* FindTable(std::string_view resource) const;
  std::shared_ptr<const StoredObject> FindLocked(const ObjectKey& key, bool& absent) const;
  bool HasRoom(const StoredObject& object) const;
  void Release(Bucket& bucket, const Entry& entry);

  const Options options_;
  std::optional<Time> as_of_;
  mutable std::shared_mutex mutex_;
  std::map<std::string, Table, std::less<>> tables_;
  std::map<std::string, size_t, std::less<>> namespace_bytes_;
  size_t bytes_ = 0;
  uint64_t changes_ = 0;
};

}  // namespace jobgate
