#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <tuple>
#include <vector>

#include "kube/client/live_view.h"

namespace jobgate {

// A cluster as a command follows it, with its user's rights. Each thing is listed when it is first asked for, and then
// watched for as long as it is asked for. So asking again costs no call. What the user may read and not watch is read
// again from time to time. It is for one thread, and its answers change only in Advance.
class WatchedView : public Context {
 public:
  using Clock = std::chrono::steady_clock;
  using Each = std::function<void(std::shared_ptr<const StoredObject>)>;

  // Borrows `client`. A resource that is not among `types` is unknown.
  WatchedView(Client& client, std::vector<StoredType> types);
  ~WatchedView() override;

  // These throw Failure if the answer would be out of date, as while the API server is down.
  Lookup Find(const ObjectKey& key) const override;
  Listing List(std::string_view resource, std::string_view namespace_name) const override;
  std::shared_ptr<const Digest> DigestOf(std::string_view resource, Digest::Maker make) const override;
  // Answers as the function List would, with what `type` keeps of each object. A resource that is not served gives 404,
  // whatever the rights.
  Response Select(const StoredType& type, const Selection& selection, const Each& each) const;

  bool has_cluster() const override { return true; }
  Time Now() const override { return CurrentTime(); }

  // Returns an object that Find was watching as it was when it was deleted, or null.
  Document LastStateOf(const ObjectKey& key) const;
  // The HTTP status behind the latest Failure, or 0.
  int failed_status() const { return failed_status_; }

  // Returns at `until`, when stopped, or when something in a namespace or asked for by name has changed. A large
  // cluster as a whole changes all the time, so that ends no wait.
  void AwaitChange(Clock::time_point until, const std::stop_token& stop);
  // Takes in what the watches have seen. Returns whether there was anything.
  bool Advance();
  // Ends the watches that have not been asked for lately.
  void EndIdleWatches();
  // Has all that could not be watched read again.
  void Reread();

 private:
  class Feed;
  // A resource, its version, a namespace, and the selectors of fields and labels.
  using FeedKey = std::tuple<std::string, std::string, std::string, std::string, std::string>;
  using Name = std::tuple<std::string, std::string, std::string>;

  Feed& Open(const StoredType& type, Selection selection) const;
  // Returns the feed of the first version that is served, or null. It is of one object, unless `key` has no name.
  Feed* OpenServed(const ObjectKey& key) const;
  // Returns one that is open already and may be read, or null.
  Feed* FindOpen(const ObjectKey& key) const;
  const Store& Use(Feed& feed) const;
  Lookup Get(const ObjectKey& key) const;

  Client* client_;
  std::vector<StoredType> types_;
  LiveView versions_;
  std::unique_ptr<LiveView> gets_;
  Clock::time_point gets_since_;
  Clock::time_point advanced_;
  mutable std::set<Name> unreadable_;
  mutable Store forbidden_;
  mutable int failed_status_ = 0;

  mutable std::mutex mutex_;  // It guards `is_stirred_`, and what the feeds' threads write.
  mutable std::condition_variable_any changed_;
  mutable bool is_stirred_ = false;
  mutable std::map<FeedKey, std::unique_ptr<Feed>> feeds_;
};

}  // namespace jobgate
