#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "defaults/platform.h"
#include "job/findings.h"
#include "job/plan/node_pools.h"
#include "job/totals.h"
#include "policy/job_namespace.h"
#include "policy/kind_declaration.h"
#include "validate/schema/json_schema.h"

namespace jobgate {

namespace cel {
class Expression;
}

// Who asks, as the API server authenticated them.
struct User {
  std::string name;
  std::vector<std::string> groups;
  std::string uid;
  std::map<std::string, std::vector<std::string>> extra;
};

// The rules, kinds and queue systems that a policy may name. The engine's Catalog supplies them.
struct PolicyVocabulary {
  std::vector<std::string_view> rule_ids;
  std::vector<std::string> kinds;  // "PyTorchJob" and "PyTorchJob.kubeflow.org".
  std::vector<std::string>
      replaceable_kinds;  // Those of `kinds` that a JobKind may declare, such as "Deployment.apps".
  QueueSystemList queue_systems;

  // Says whether the kind is known already, so that no JobKind may declare it.
  bool Knows(const KindDeclaration& declared) const;
  void Add(const KindDeclaration& declared);
};

struct Limits {
  // By glob: the resources that it does not count, since an exception has given each a higher cap of its own.
  using Exempt = std::map<std::string, std::vector<std::string>, std::less<>>;

  std::optional<int64_t> replicas;
  std::optional<Quantity> gpus;
  std::optional<Quantity> pod_gpus;
  ResourceList resources;
  ResourceList pod_resources;
  std::optional<std::chrono::seconds> run_time;
  bool refuse_unknown_size = false;
  Exempt exempt;
  Exempt pod_exempt;
};

struct CustomRule {
  enum class Target { kObject, kRole, kPod, kContainer };

  std::string id;  // "custom/NAME".
  Target target = Target::kObject;
  Severity severity = Severity::kError;
  // A rule has either a schema or an expression.
  std::shared_ptr<const JsonSchema> schema;
  std::shared_ptr<const cel::Expression> expression;
  std::shared_ptr<const cel::Expression> message_expression;
  std::string message;
  std::string fix;
};

// Lifts some rules, or raises some limits, for some requests. Each list of globs that is not empty must match; users
// and groups count as one list.
struct Exception {
  std::string name;
  std::vector<std::string> namespaces;
  std::vector<std::string> users;
  std::vector<std::string> groups;
  std::vector<std::string> jobs;
  std::vector<std::string> rules;         // Lifted.
  std::vector<std::string> raised_rules;  // Those of `limits`.
  Limits limits;
  std::string reason;
  Time until;  // The first moment at which it no longer holds.

  bool is_personal() const { return !users.empty() || !groups.empty(); }
};

enum class RuleLevel { kOff, kWarning, kError };

// A Policy or a NamespacePolicy, from a file or a cluster. An empty list requires nothing.
struct Policy {
  std::string name;                     // Of a NamespacePolicy, "namespace/name".
  std::string own_namespace;            // Of a NamespacePolicy, which holds only there and can only tighten.
  std::vector<std::string> namespaces;  // Globs.
  std::vector<std::string> excluded_namespaces;
  Document namespace_selector = NullDocument();  // It holds null for none.
  std::vector<std::string> kinds;
  int64_t priority = 0;  // Of its defaults.

  std::optional<Action> on_invalid;
  std::optional<Action> on_unrunnable;
  bool fixed_nodes = false;  // No node will come but from known pools.
  std::vector<fit::NodePool> node_pools;
  std::optional<std::chrono::seconds> stop_stuck_after;  // onStuck, if its action is MarkFailed.
  Action action = Action::kDeny;

  Limits limits;
  AcceleratorNames accelerators;
  std::vector<std::string> required_labels;
  std::vector<std::string> allowed_registries;
  std::vector<std::string> allowed_queues;
  QueueSystemList known_queue_systems;
  const QueueSystem* queue_system = nullptr;  // Whose queues it means; null for those of every known system.
  std::vector<std::string> allowed_priority_classes;
  std::vector<std::string> allowed_accelerators;
  std::vector<std::string> mutable_tags;  // Globs; if there are any, an image with no tag is refused too.
  bool forbid_privileged = false;
  bool forbid_host_paths = false;

  std::optional<PlatformDefaults> defaults;
  std::map<std::string, RuleLevel, std::less<>> rules;
  std::vector<CustomRule> custom;
  std::vector<Exception> exceptions;
  std::map<std::string, std::string> messages;  // To add to a finding's fix, by a glob of its rule's id.
  bool extra_conditions = false;                // status.trainJobConditions.

  // Of a NamespacePolicy, in bytes: its text, and about what it holds once compiled.
  size_t size = 0;
  size_t memory = 0;
  uint64_t text_hash = 0;  // Of an object in a cluster.

  // `kind` is KindInfo::name(), so "Job" does not match what is called "Job.batch".
  // Nothing if that depends on namespace labels that are unknown.
  std::optional<bool> Matches(const JobNamespace& job_namespace, std::string_view kind, std::string_view group) const;
};

// Immutable once loaded, so threads may share it.
struct PolicySet {
  std::vector<Policy> policies;  // The cluster's: those of files, then objects by name.
  std::multimap<std::string, std::shared_ptr<const Policy>, std::less<>> by_namespace;  // Each NamespacePolicy.
  std::vector<KindDeclaration> declared_kinds;
  AcceleratorNames accelerators;  // Those of all `policies`, since what a device is does not depend on the job.
  std::string hash;               // Of the text that `policies` and any other files' documents were loaded from.
  bool loading = false;           // The cluster's policy objects have not been read yet.

  // The only way to add to `policies` and `by_namespace`.
  void Add(std::shared_ptr<const Policy> policy);
  std::vector<const Policy*> All() const;
  // The cluster's come first. One that would match if the namespace's unknown labels did goes to `undecided` instead.
  std::vector<const Policy*> Matching(const JobNamespace& job_namespace, std::string_view kind, std::string_view group,
                                      std::vector<const Policy*>* undecided = nullptr) const;

 private:
  // Each place in `policies` is in one of these, so that a review does not pay for other namespaces' policies.
  using Places = std::vector<size_t>;
  using PlacesByText = std::map<std::string, Places, std::less<>>;

  Places PlacesThatMayMatch(const JobNamespace& job_namespace) const;

  PlacesByText by_prefix_;                                     // Of each namespace glob, up to its first wildcard.
  std::map<std::string, PlacesByText, std::less<>> by_label_;  // One label that its selector needs, and the values.
  Places others_;
};

// Sorts policies as their defaults are written: a namespace's own first, then by priority. Ties keep their order.
void SortForDefaults(std::vector<const Policy*>& policies);

// `*` matches any run of characters, `?` any one.
bool MatchesGlob(std::string_view glob, std::string_view text);
bool MatchesAnyGlob(const std::vector<std::string>& globs, std::string_view text);

// Whether the cap of this name counts `resource`, which an exception has named. A glob counts only plain names.
bool CapCovers(std::string_view cap, std::string_view resource);
// Raises `limits` to those of the exceptions that hold.
void RaiseLimits(const std::vector<const Exception*>& exceptions, Limits& limits);

// "Deny", "MarkFailed", "Warn" or "Audit".
std::string_view ActionName(Action action);

}  // namespace jobgate
