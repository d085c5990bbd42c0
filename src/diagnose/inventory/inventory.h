#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "engine/catalog.h"
#include "kube/client/live_view.h"
#include "kube/store/store.h"

namespace jobgate {

// The objects that `status` and `audit` report on, read once from a cluster or from files, and the Context for
// judging them. For one thread.
class Inventory : public Store {
 public:
  // Borrows `catalog`.
  explicit Inventory(Time now, const Catalog& catalog = BuiltInCatalog());

  // Call it before anything is added. Borrows `catalog`.
  void SetCatalog(const Catalog& catalog);

  // Takes one object or a list of them, and ignores kinds that jobgate does not read. An object that names no namespace
  // is put in `namespace_name`. Of two copies of a job the later counts, unless the earlier shows that it has finished.
  void Add(const Json& document, const std::string& namespace_name);

  // Reads the jobs of one namespace, or of all if `namespace_name` is empty, and what their kinds look up. Returns the
  // resources of jobs that the user may not list. Throws Failure if that is all of them, or on any other error.
  // `cluster` keeps what was read, though Pods, Deployments and the like only `with_evidence`. From then on it leaves
  // out the Events that no diagnosis reads.
  std::vector<std::string> AddCluster(LiveView& cluster, const std::string& namespace_name, bool with_evidence);
  // Takes all the jobs of a snapshot that has been read.
  void AddSnapshot(const Context& snapshot);

  // Says where to find the jobs' pods and Events, and the rest of their cluster. The default is the inventory itself.
  void SetSurroundings(std::shared_ptr<const Context> cluster) { surroundings_ = std::move(cluster); }
  const Context& surroundings() const { return surroundings_ ? *surroundings_ : *this; }

  // Visits jobs and runtimes, by kind, namespace and name. An empty `namespace_name` means all.
  void ForEach(const std::string& namespace_name, const std::function<void(const Kind&, const Workload&)>& visit) const;

  // Some of the jobs come from a Snapshot.
  bool has_snapshot() const { return has_snapshot_; }
  const Catalog& catalog() const { return *catalog_; }

 private:
  void AddObject(const StoredType& type, const Json& object, const std::string& namespace_name);
  // Returns the types of jobs and of what their kinds look up, with each resource once.
  std::vector<StoredType> TypesToRead() const;
  void Share(const StoredType& type, const Listing& listing, std::string_view namespace_name);
  const Kind* KindOf(const Field& object) const;
  bool Supersedes(const Json& object, const ObjectKey& key) const;

  const Catalog* catalog_;
  std::vector<StoredType> types_;
  std::shared_ptr<const Context> surroundings_;
  size_t nameless_ = 0;
  bool has_snapshot_ = false;
};

}  // namespace jobgate
