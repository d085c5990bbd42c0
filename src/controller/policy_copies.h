#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "kube/store/store.h"
#include "policy/policy_objects.h"

namespace jobgate {

// The stored objects of one kind of policy. Only a namespace's first few by name can be in force, so only those are
// kept whole, and the others as outlines. It does no I/O. Threads may share it.
class PolicyCopies {
 public:
  using Objects = std::vector<std::shared_ptr<const StoredObject>>;

  explicit PolicyCopies(const PolicyKind& kind);

  // As for a Store.
  void BeginList();
  void EndList();
  void Put(const Json& object);
  void Remove(const Json& object);

  // By namespace and name.
  Objects All() const;
  // The outlines that deletions have moved among their namespace's first. Read each again, and hand it to Fill.
  Objects Wanted() const;
  // Does nothing if the watch has said more of the object since `outline`.
  void Fill(const std::shared_ptr<const StoredObject>& outline, const Json& object);

 private:
  // These need the lock.
  void Keep(const std::shared_ptr<const StoredObject>& packed);
  void Forget(const std::string& namespace_name, const std::string& name);

  const StoredType type_;
  const std::string resource_;
  mutable std::mutex mutex_;
  // Not the cache's, which skips objects when it is full: no job of a tenant's may crowd out a policy.
  Store store_;
  std::map<std::string, std::set<std::string>> whole_;                   // Names, by namespace.
  std::optional<std::set<std::pair<std::string, std::string>>> listed_;  // Since BeginList.
};

}  // namespace jobgate
