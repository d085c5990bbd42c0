#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "document/patch.h"
#include "engine/catalog.h"
#include "job/findings.h"
#include "job/kind/kind.h"
#include "kube/versions.h"
#include "policy/policy.h"

// The one judgement behind the webhook, the linter and the controller. It reads only its Context, and is safe on many
// threads at once.
namespace jobgate {

class CrdValidations;

enum class Operation { kCreate, kUpdate, kDelete };

inline constexpr std::string_view kEphemeralSubresource = "ephemeralcontainers";

struct Request {
  const Kind* kind = nullptr;  // For the scale subresource, the parent's.
  Operation operation = Operation::kCreate;
  const Cell* object = nullptr;      // Null on delete.
  const Cell* old_object = nullptr;  // Null on create.
  std::string namespace_name = "default";
  std::string subresource;
  User user;
  bool from_file = false;                // No CRD has seen it, so unknown fields count.
  bool can_retry = false;                // Its sender can be told to try again, as a webhook's can.
  std::vector<Finding> reader_findings;  // Faults of its text, which policy treats as it does any built-in rule.
  // False for work that joins what was admitted earlier, as `sky exec` does. It is held only to what it says it needs.
  bool starts_pods = true;
};

struct Settings {
  const PolicySet* policies = nullptr;
  // Schemas that replace the built-in ones.
  std::map<const Kind*, Schema> schemas;
  // `schemas` are a cluster's CRDs. Its webhook checks the built-in schemas too, so both apply.
  bool keeps_built_in_schemas = false;
  // The CEL rules of the CRDs that `schemas` come from.
  std::map<const Kind*, std::shared_ptr<const CrdValidations>> validations;
  // If not null, a map that stands in for the labels of each job's namespace.
  Json namespace_labels;
  // False for a server with no cluster access: it refuses a job that only a status write could mark failed.
  bool can_write_status = true;
  // Refuses nothing and patches nothing; what would be refused is audited, and its author is warned.
  bool observe = false;
  // What is known comes from a snapshot, so kWithheld stands for a value that is unknown.
  bool from_snapshot = false;
  // This bounds the built-in rules' findings. Only `lint --fix` needs more than a person would read.
  size_t max_findings = kMaxFindings;
  // By ControllerInfo::name: the users that a controller runs as, in place of its usual ones.
  std::map<std::string, std::vector<std::string>, std::less<>> controller_users;
  const Catalog* catalog = &BuiltInCatalog();
  StatedVersions versions;

  std::vector<std::string_view> UsersOf(const ControllerInfo& controller) const;
};

// Returns the names that a NamingContext takes, or null if there are no policies.
inline const AcceleratorNames* AcceleratorNamesOf(const PolicySet* policies) {
  return policies != nullptr ? &policies->accelerators : nullptr;
}

enum class Decision { kAllow, kMarkFailed, kDeny };

struct Verdict {
  Decision decision = Decision::kAllow;
  // An error refuses or marks the job. What a policy only warns of or audits is a warning, with `action` set.
  std::vector<Finding> findings;
  size_t omitted = 0;     // Findings past kMaxFindings.
  std::string unchecked;  // Which checks were left out, and why.
  std::string unapplied;  // The part of `unchecked` that says why a policy could not be applied at all.
  Patch patch;

  void AddUnchecked(std::string_view note) { unchecked.append(unchecked.empty() ? "" : "; ").append(note); }
  // Adds an error that no policy softens. An observing server still refuses nothing.
  void Refuse(Finding finding, const Settings& settings);
};

// The mutating step: defaults, and the hold on a job to be marked failed, whose reasons are then the findings.
// It denies only a new job: one that is over its Budget, or whose defaults cannot be known yet.
Verdict Mutate(const Request& request, const Settings& settings, const Context& cluster);

// The validating step: judges the object as it is, and has no patch.
Verdict Validate(const Request& request, const Settings& settings, const Context& cluster);

// Runs both steps in order, as the API server does.
Verdict Review(const Request& request, const Settings& settings, const Context& cluster);

// "allow", "mark-failed" or "deny".
std::string_view DecisionName(Decision decision);

// "the message; the fix [rule]": a finding in one line, less its path.
std::string Describe(const Finding& finding);
// The same, after "path: ".
std::string DescribeWithPath(const Finding& finding);

// Whether the finding refuses or marks its job, or would if the server did not only observe.
bool WouldStopJob(const Finding& finding);

// What becomes of a job with just this finding, or with just these.
Decision DecisionFor(const Finding& finding);
Decision DecisionFor(const std::vector<Finding>& findings);

}  // namespace jobgate
