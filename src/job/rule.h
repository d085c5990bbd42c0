#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "job/workload.h"

namespace jobgate {

class Findings;

// An error means "is refused later, or can never run". Anything less sure is a warning.
enum class Severity { kWarning, kError };

// What every rule says of itself. `jobgate explain` and docs/rules.md are made from these fields.
struct RuleInfo {
  std::string_view id;                   // "family/what": stable, since policies and programs name it.
  Severity severity = Severity::kError;  // This is the gravest severity that it reports.
  std::string_view why;
  // This YAML breaks the rule, and a test checks that it does. For a pod/ rule it is a pod template's spec. Otherwise
  // it is an object with `kind` (and `apiVersion` for MPIJob and `Job`), in which `template: ...` stands for a valid
  // pod and the name may be left out. Earlier documents are the context, or for an update rule the old object.
  std::string_view example;
  std::string_view fix;
  bool crashes_operator = false;  // Its errors are refused outright: holding such a job would not defuse it.
  bool needs_context = false;     // It depends on other objects, so it never marks a stored job failed.
  bool before_mutators = false;   // The operator's mutator erases the fault, so our mutator gives the warning too.
  bool about_secret = false;      // Reports do not quote the line that it points at.
  bool stalls_job = false;        // Even its warning, if it still holds, is why a stored job does not start.
};

// One kind of mistake, and the check that finds it. Each family of rules has its own type of check, since each looks at
// something else: a job, a job in its cluster, or a job under a policy. A rule that is reported from elsewhere, such as
// the schema's or a stuck/ cause, is a bare RuleInfo.
template <typename Check>
struct RuleOf : RuleInfo {
  Check check{};
};

struct JobCheck {
  void (*always)(const Workload& job, Findings& out) = nullptr;
  void (*on_create)(const Workload& job, Findings& out) = nullptr;
  void (*on_update)(const Workload& job, const Workload& before, Findings& out) = nullptr;
};

using Rule = RuleOf<JobCheck>;
using RuleTable = std::span<const Rule>;
using RuleList = std::vector<const Rule*>;
using RuleInfos = std::vector<const RuleInfo*>;

RuleList JoinRuleTables(std::initializer_list<RuleTable> tables, RuleList onto = {});

// These turn a check of one pod or container into a check of the job. A role with no pod spec is left to its kind.
template <void (*kCheck)(const Role&, Findings&)>
void EachPod(const Workload& job, Findings& out) {
  for (const Role& role : job.roles) {
    if (role.spec) kCheck(role, out);
  }
}

template <void (*kCheck)(const Role&, const Container&, Findings&)>
void EachContainer(const Workload& job, Findings& out) {
  for (const Role& role : job.roles) {
    for (const Container& container : role.containers) kCheck(role, container, out);
  }
}

}  // namespace jobgate
