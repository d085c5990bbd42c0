#pragma once

#include <memory>
#include <string_view>

#include "document/json.h"
#include "document/time.h"

namespace jobgate {

// Names an object. `resource` is its CRD's name, such as "queues.scheduling.volcano.sh"; `namespace_name` is its
// namespace, and empty for a cluster-wide object.
struct ObjectKey {
  std::string_view resource;
  std::string_view namespace_name;
  std::string_view name;
};

struct Lookup {
  std::shared_ptr<const Json> object;  // Null if absent or unknown.
  // A complete listing lacks it. It may still have been created a moment ago, so this alone never refuses a job.
  bool absent = false;
};

// What a review may know beyond its request: the watch cache in a cluster, the other files in a lint run.
// Answers never wait for the network, and threads may share a Context.
class Context {
 public:
  virtual ~Context() = default;
  virtual Lookup Find(const ObjectKey& key) const = 0;
  virtual Time Now() const = 0;
};

// Knows the time and nothing else.
class EmptyContext : public Context {
 public:
  Lookup Find(const ObjectKey& /*key*/) const override { return {}; }
  Time Now() const override { return CurrentTime(); }
};

}  // namespace jobgate
