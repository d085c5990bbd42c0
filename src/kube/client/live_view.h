#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "kube/client/watch.h"
#include "kube/store/store.h"

namespace jobgate {

Resource ResourceOf(const ResourceType& type);

// False only if discovery, which every user may read, says so.
bool MayBeServed(Client& client, const StoredType& type);

// Lists one namespace of a type, or all if `namespace_name` is empty, into `store`, and marks it complete there.
// The status is 404 for a type that the cluster does not serve, whatever the user's rights.
Response ListInto(Client& client, const StoredType& type, std::string_view namespace_name, Store& store);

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

  bool has_cluster() const override { return true; }
  Time Now() const override { return CurrentTime(); }

  // Of the resources that were asked for, those that could not be read.
  std::set<std::string> Forbidden() const;
  std::set<std::string> NotServed() const;
  // Whether a list or a get has been allowed.
  bool HasReadAny() const;

 private:
  // These need the lock. They return the last answer's HTTP status.
  int ListOnce(std::string_view resource, std::string_view namespace_name) const;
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
  mutable std::set<std::string> forbidden_;
  mutable std::set<std::string> not_served_;
  mutable bool has_read_ = false;
};

}  // namespace jobgate
