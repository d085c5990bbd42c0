#pragma once

#include <list>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "document/field.h"
#include "job/findings.h"
#include "kube/context.h"

namespace jobgate::fit {

struct Found {
  Field object;  // This is nowhere if it is absent or unknown.
  bool absent = false;
};

// Shows the cluster from one job's namespace. It keeps what it looks up, so the Fields last as long as it does.
class NamespaceView {
 public:
  // Borrows both.
  NamespaceView(const Context& context, std::string_view namespace_name)
      : context_(&context), namespace_name_(namespace_name) {}

  const Context& context() const { return *context_; }
  std::string_view namespace_name() const { return namespace_name_; }

  Found Local(std::string_view resource, std::string_view name) { return Find({resource, namespace_name_, name}); }
  Found ClusterWide(std::string_view resource, std::string_view name) { return Find({resource, {}, name}); }
  // These stop after 64 KiB of objects, since a tenant may be able to create any number.
  std::vector<Field> AllLocal(std::string_view resource) { return All(resource, namespace_name_); }
  std::vector<Field> AllClusterWide(std::string_view resource) { return All(resource, {}); }
  // Whether one of those has stopped early for this resource.
  bool LeftSomeOut(std::string_view resource) const { return cut_short_.contains(resource); }
  // Whether AllLocal has returned every one that there is.
  bool KnowsAllLocal(std::string_view resource) const {
    return !LeftSomeOut(resource) && context_->List(resource, namespace_name_).complete;
  }
  // Returns the job's Namespace, which is nowhere if it is unknown.
  const Field& namespace_object();

  // Returns the fix for a `name` that does not exist: one that is spelt nearly so, or else `otherwise`.
  std::string Suggest(std::string_view resource, bool local, std::string_view name, std::string otherwise) const;
  // Warns once of each object that does not exist: it may be created a moment after the job.
  void ReportMissing(const Field& name, std::string_view kind, std::string_view resource, bool local,
                     std::string_view outcome, Findings& out);

 private:
  Found Find(const ObjectKey& key);
  std::vector<Field> All(std::string_view resource, std::string_view namespace_name);

  const Context* context_;
  std::string_view namespace_name_;
  std::list<Tree> kept_;
  std::set<std::string, std::less<>> cut_short_;
  std::set<std::pair<std::string_view, std::string_view>> missing_;  // It has the kinds and names already reported.
  std::optional<Field> namespace_object_;
};

inline std::string_view NameOf(const Field& object) { return object["metadata"]["name"].text(); }

}  // namespace jobgate::fit
