#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "cache/cache.h"
#include "cluster/client.h"
#include "kinds/kind.h"

namespace jobgate {

// The objects that `status` and `audit` report on, read once from a cluster or from files, and the Context for
// judging them. For one thread.
class Inventory : public Context {
 public:
  explicit Inventory(Time now) : now_(now) {}

  // Takes one object or a list of them, and ignores kinds that jobgate does not read. An object that names no namespace
  // is put in `namespace_name`. Of two copies of a job the later counts, unless the earlier shows that it has finished.
  void Add(const Json& document, const std::string& namespace_name);
  void AddEvent(const Json& event);

  // Reads one namespace, or all if `namespace_name` is empty, and writes nothing. Returns a line for each kind of job
  // that the user may not list. Throws Failure if that is every kind, or on any other error.
  std::vector<std::string> AddCluster(Client& client, const std::string& namespace_name);

  // Jobs and runtimes, by kind, namespace and name. An empty `namespace_name` means all.
  void ForEach(const std::string& namespace_name, const std::function<void(const Kind&, const Workload&)>& visit) const;
  // Those about objects of that name.
  std::span<const Json> Events(std::string_view namespace_name, std::string_view name) const;

  Lookup Find(const ObjectKey& key) const override;
  Time Now() const override { return now_; }

 private:
  struct Stored {
    const Kind* kind = nullptr;
    std::string text;  // Far smaller than its Json.
  };

  void Store(const ServedKind& served, Json object, const std::string& namespace_name);
  bool Supersedes(const Json& object, const JobKey& key) const;

  Time now_;
  std::map<JobKey, Stored> objects_;
  std::map<std::string, std::string, std::less<>> listed_;  // For each kind that was listed, the namespace or "".
  std::map<std::pair<std::string, std::string>, std::vector<Json>> events_;
};

}  // namespace jobgate
