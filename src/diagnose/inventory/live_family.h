#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "diagnose/evidence/family.h"
#include "kube/client/watch.h"
#include "kube/store/store.h"

namespace jobgate {

class WatchedView;

struct FamilySearch {
  // What a watch cache shows of the family, so that nothing is asked for in vain.
  const JobFamily* cached = nullptr;
  // Looks through the whole namespace if labels do not find all that the job should have.
  bool beyond_labels = true;
  // Of a job with many pods in trouble, reads the Normal events of each and not only of a few.
  bool all_events = false;
  // Has its watches answer in place of the API server. The constructor may then throw Failure.
  const WatchedView* watched = nullptr;
};

// One job's family, read from the API server in a few calls, however many pods it has.
class LiveFamily {
 public:
  // Borrows its arguments. What may not be read stays unknown.
  LiveFamily(Client& client, const Catalog& catalog, const Kind& kind, const Workload& job, FamilySearch search = {});

  const JobFamily& family() const { return *family_; }
  const std::set<std::string>& forbidden() const { return forbidden_; }
  // Returns the first call that failed for a reason other than rights. No call was made after it.
  const std::optional<Response>& failure() const { return failure_; }

 private:
  struct Query {
    std::string labels;
    std::string fields;
  };

  // Returns whether the answer was whole.
  bool Read(const std::string& resource, const Query& query);
  void ReadChildren(const std::string& resource);
  void ReadPods();
  void ReadEvents();
  void Regather();
  size_t Found(const std::string& resource) const;

  Client* client_;
  const Catalog* catalog_;
  const Kind* kind_;
  const Workload* job_;
  FamilySearch search_;
  std::vector<StoredType> types_;
  Store store_;
  std::set<std::string, std::less<>> owners_;  // The uids of the job, and of all that was read but pods and events.
  std::unique_ptr<JobFamily> family_;
  std::set<std::string> forbidden_;
  std::optional<Response> failure_;
};

}  // namespace jobgate
