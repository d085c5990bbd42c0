#pragma once

#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "job/kind/kind.h"
#include "kube/store/stored_type.h"
#include "policy/policy.h"

namespace jobgate {

// The kinds that jobgate judges, and their rules. It never changes, so threads may share it.
class Catalog {
 public:
  // Borrows the kinds.
  explicit Catalog(std::vector<const Kind*> kinds) : kinds_(std::move(kinds)) {}
  // The kinds of `base`, which it borrows, and then those that `policies` declares. A declared Deployment or the like
  // takes the place of the built-in one.
  Catalog(const Catalog& base, const PolicySet& policies);

  const std::vector<const Kind*>& kinds() const { return kinds_; }
  // These three find Kubernetes objects only, and return null for an unknown one.
  const Kind* Find(std::string_view api_version, std::string_view kind) const;
  const Kind* FindByResource(std::string_view group, std::string_view version, std::string_view plural) const;
  const Kind* FindInAnyVersion(std::string_view group, std::string_view kind) const;
  // The kind of the owner of `object`, which is of `kind`. Null unless that owner's controller makes such objects.
  const Kind* KindOfOwner(const Kind& kind, const Field& object) const;

  // Returns every rule, sorted by id.
  const RuleInfos& rules() const { return index().rules; }
  // Returns null if there is no such rule.
  const RuleInfo* FindRule(std::string_view id) const;
  // The rule ids and kinds that a policy may name.
  const PolicyVocabulary& vocabulary() const { return index().vocabulary; }

 private:
  struct Index {
    RuleInfos rules;
    PolicyVocabulary vocabulary;
  };

  // The index is made on first use, since linting a file with no policy needs none of it.
  const Index& index() const;

  std::vector<const Kind*> kinds_;
  std::vector<std::unique_ptr<const Kind>> declared_;
  mutable std::once_flag indexed_;
  mutable Index index_;
};

// The kinds that are written in C++.
const Catalog& BuiltInCatalog();

// The queue systems, in the order in which a job meets them.
QueueSystemList QueueSystems();

// What only the cluster/ rules read: ClusterTypes(), and the queue systems' own.
std::vector<StoredType> ClusterCheckTypes();

// What a review of the catalogue's kinds may look up, jobs aside: runtimes, queues and ClusterCheckTypes().
std::vector<StoredType> LookedUpTypes(const Catalog& catalog);

// The catalogue's kinds of job, each kept whole.
std::vector<StoredType> JobTypes(const Catalog& catalog);

}  // namespace jobgate
