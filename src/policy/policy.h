#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "defaults/platform.h"
#include "document/time.h"
#include "policy/kind_declaration.h"
#include "validate/findings.h"
#include "validate/json_schema.h"
#include "workload/totals.h"

namespace jobgate {

// Who asks, as the API server authenticated them.
struct User {
  std::string name;
  std::vector<std::string> groups;
};

// What a policy may name; the engine knows it.
struct PolicyVocabulary {
  std::vector<std::string_view> rule_ids;
  std::vector<std::string> kinds;  // "PyTorchJob" and "PyTorchJob.kubeflow.org".
};

struct Limits {
  std::optional<int64_t> replicas;
  ResourceAmounts resources;
  ResourceAmounts pod_resources;
  std::optional<std::chrono::seconds> run_time;
  bool refuse_unknown_size = false;
};

struct CustomRule {
  enum class Target { kObject, kPod, kContainer };

  std::string id;  // "custom/NAME".
  Target target = Target::kObject;
  Severity severity = Severity::kError;
  std::shared_ptr<const JsonSchema> schema;
  std::string message;
  std::string fix;
};

// Lifts some rules for some requests. Each list that is not empty must match; users and groups count as one list.
struct Exception {
  std::string name;
  std::vector<std::string> namespaces;
  std::vector<std::string> users;
  std::vector<std::string> groups;
  std::vector<std::string> rules;
  std::string reason;
  Time until;  // The first moment at which it no longer holds.

  bool is_personal() const { return !users.empty() || !groups.empty(); }
};

enum class RuleLevel { kOff, kWarning, kError };

// One document of a policy file. An empty list requires nothing.
struct Policy {
  std::string name;
  std::vector<std::string> namespaces;  // Globs.
  std::vector<std::string> kinds;

  std::optional<Action> on_invalid;
  Action action = Action::kDeny;

  Limits limits;
  std::vector<std::string> required_labels;
  std::vector<std::string> allowed_registries;
  std::vector<std::string> allowed_queues;
  QueueSystem queue_system = QueueSystem::kEither;
  std::vector<std::string> allowed_priority_classes;
  std::vector<std::string> allowed_accelerators;
  std::vector<std::string> mutable_tags;  // Globs; if there are any, an image with no tag is refused too.
  bool forbid_privileged = false;
  bool forbid_host_paths = false;

  std::optional<PlatformDefaults> defaults;
  std::map<std::string, RuleLevel, std::less<>> rules;
  std::vector<CustomRule> custom;
  std::vector<Exception> exceptions;
  bool train_job_conditions = false;

  // `kind` is KindInfo::name(), so "Job" does not match what is called "Job.batch".
  bool Matches(std::string_view namespace_name, std::string_view kind, std::string_view group) const;
};

// Immutable once loaded, so threads may share it.
struct PolicySet {
  std::vector<Policy> policies;
  std::vector<KindDeclaration> declared_kinds;
  std::string hash;  // Of the text that it was loaded from.

  std::vector<const Policy*> Matching(std::string_view namespace_name, std::string_view kind,
                                      std::string_view group) const;
};

// `*` matches any run of characters, `?` any one.
bool MatchesGlob(std::string_view glob, std::string_view text);
bool MatchesAnyGlob(const std::vector<std::string>& globs, std::string_view text);

// "Deny", "MarkFailed", "Warn" or "Audit".
std::string_view ActionName(Action action);

}  // namespace jobgate
