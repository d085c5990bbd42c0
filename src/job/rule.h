#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "job/workload.h"

namespace jobgate {

class Findings;

// An error means "is refused later, or can never run". Anything less sure is a warning.
enum class Severity { kWarning, kError };

// One kind of mistake. `jobgate explain` and docs/rules.md are made from these fields.
struct Rule {
  std::string_view id;                   // "family/what": stable, since policies and programs name it.
  Severity severity = Severity::kError;  // The gravest that it reports.
  std::string_view why;
  // YAML that breaks the rule, and a test checks that it does. For a pod/ rule, a pod template's spec. Otherwise an
  // object with `kind` (and `apiVersion` for MPIJob and `Job`), in which `template: ...` stands for a valid pod and the
  // name may be left out. Earlier documents are context, or for an update rule the old object.
  std::string_view example;
  std::string_view fix;
  bool crashes_operator = false;  // Its errors are refused outright: holding such a job would not defuse it.
  bool needs_context = false;     // It depends on other objects, so it never marks a stored job failed.
  bool create_only = false;       // `check` does not run on an update.
  bool before_mutators = false;   // The operator's mutator erases the fault, so our mutator gives the warning too.
  bool about_secret = false;      // Reports do not quote the line that it points at.
  bool stalls_job = false;        // Even its warning, if it still holds, is why a stored job does not start.
  // Neither is set for a rule that is reported from elsewhere, such as the schema's.
  void (*check)(const Workload& job, Findings& out) = nullptr;
  void (*check_update)(const Workload& job, const Workload& before, Findings& out) = nullptr;
};

using RuleTable = std::span<const Rule>;
using RuleList = std::vector<const Rule*>;

RuleList JoinRuleTables(std::initializer_list<RuleTable> tables, RuleList onto = {});

}  // namespace jobgate
