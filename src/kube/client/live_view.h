#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "kube/client/watch.h"
#include "kube/store/store.h"

namespace jobgate {

Resource ResourceOf(const ResourceType& type);

// Returns false only if discovery, which every user may read, says that the cluster lacks the type.
bool MayBeServed(Client& client, const StoredType& type);

// Asks the API server for its version, and puts that in `store`. Returns whether it answered.
bool ReadVersionInto(Client& client, Store& store, const std::stop_token& stop = {});

// A cluster as a command sees it, with its user's rights. Each thing is read when it is first asked for, and only once.
// What the user may not read, or the cluster does not serve, is unknown.
class LiveView : public Context {
 public:
  // Borrows `client`. A resource that is not among `types` is unknown. If the cluster does not serve one of
  // `empty_if_not_served`, its list is empty and complete.
  LiveView(Client& client, std::vector<StoredType> types, std::vector<StoredType> empty_if_not_served = {});

  // These throw Failure if the API server cannot be reached, or fails.
  Lookup Find(const ObjectKey& key) const override;
  Listing List(std::string_view resource, std::string_view namespace_name) const override;
  std::shared_ptr<const Digest> DigestOf(std::string_view resource, Digest::Maker make) const override;

  // Lists a resource that has not been listed yet, and shows `each` every object whole. Unless `keep`, the view
  // does not hold them. Throws as List does.
  Response Load(std::string_view resource, std::string_view namespace_name, const EachObject& each,
                bool keep = true) const;
  // Has later lists of `resource` drop the objects of which `is_unwanted` holds. They still count as complete.
  void LeaveOut(std::string_view resource, std::function<bool(const Cell&)> is_unwanted);
  // Says that the questions will be about all the jobs of a namespace, or of every one if `namespace_name` is empty. A
  // resource is then listed once for all of them, in place of a call for each namespace or for many objects.
  void ExpectAllJobsOf(std::string namespace_name);

  bool has_cluster() const override { return true; }
  Time Now() const override { return CurrentTime(); }

  // These return the resources that were asked for and could not be read.
  std::set<std::string> Forbidden() const;
  std::set<std::string> NotServed() const;
  // Says whether a list of just that namespace has been allowed.
  bool HasListed(const std::string& resource, const std::string& namespace_name) const;
  // Says whether any list or get has been allowed.
  bool HasReadAny() const;

 private:
  // These need the lock. An int that they return is the last answer's HTTP status.
  int ListOnce(std::string_view resource, std::string_view namespace_name) const;
  Response ListNow(std::string_view resource, std::string_view namespace_name, const EachObject& each, bool keep) const;
  bool IsCheaperToList(std::string_view resource) const;
  int Get(const ObjectKey& key) const;
  void Note(std::string_view resource, int status) const;

  using Name = std::tuple<std::string, std::string, std::string>;

  Client* client_;
  std::vector<StoredType> types_;
  std::vector<StoredType> empty_if_not_served_;
  mutable std::mutex mutex_;
  mutable Store store_;
  mutable std::map<std::pair<std::string, std::string>, int> lists_;  // By resource and namespace, the status.
  mutable std::map<Name, bool> asked_;                                // Whether it is absent.
  mutable std::map<std::string, int, std::less<>> gets_;              // By resource, how many names were asked for.
  std::optional<std::string> all_jobs_of_;
  std::map<std::string, std::function<bool(const Cell&)>, std::less<>> unwanted_;  // The key is a resource.
  mutable std::set<std::string> forbidden_;
  mutable std::set<std::string> not_served_;
  mutable bool has_read_ = false;
};

}  // namespace jobgate
