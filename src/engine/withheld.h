#pragma once

#include <set>
#include <string>
#include <string_view>

#include "engine/review.h"
#include "kube/store/snapshot.h"

namespace jobgate {

class Scope;

// The values of a job that a snapshot has replaced with kWithheld, its runtime's and its defaults' included, and the
// rules that cannot be checked without them.
class WithheldValues {
 public:
  // With `from_file`, the job is the user's own, and only its runtime and its defaults come from the snapshot.
  explicit WithheldValues(const Workload& job, bool from_file = false);

  // "the snapshot withholds args and env, so ...". Empty if it withholds nothing.
  std::string Describe() const;

  // Whether a finding of `rule` at the path that is written as `path` may quote one of the values.
  bool MayBeQuotedBy(std::string_view rule, std::string_view path) const;

  // Takes out each finding that may rest on one of the values, and adds to `unchecked`.
  void SetAside(const Scope& scope, Verdict& verdict);

 private:
  void Find(const Field& at, std::string_view field);
  void FindCustomRules(const Scope& scope);
  bool IsAt(const Finding& finding) const;
  bool IsBelow(const Path& path) const;

  std::set<std::pair<Path, std::string>> origins_;
  std::set<std::string, std::less<>> fields_;       // Such as "command" or "env".
  std::set<std::string, std::less<>> variables_;    // Their names.
  std::set<std::string, std::less<>> annotations_;  // Their keys.
  std::set<std::string, std::less<>> rules_;        // Not checked.
};

}  // namespace jobgate
