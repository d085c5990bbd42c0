#pragma once

#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "engine/draft.h"
#include "engine/review.h"
#include "engine/scope.h"

namespace jobgate {

class InputsReader;
class JobModel;

enum class Writer {
  kAuthor,
  kController,  // What it changes is not the author's doing, so it does not worsen a custom rule's old fault.
  kQueue,       // It writes to a job that stays suspended, and may restore counts that it cut for a partial admission.
};

// Finds faults, and says what policy makes of them. It knows nothing of holds or of patches.
class Judge {
 public:
  // Borrows all three.
  Judge(const Request& request, const Settings& settings, const Scope& scope)
      : request_(request), settings_(settings), scope_(scope) {}

  // Runs the built-in rules and the policies. With `stored`, only errors that are new or worse count as errors.
  Verdict Full(const Draft& now, const Draft* stored, Writer writer = Writer::kAuthor) const;
  // Checks only the policies' limits on size.
  Verdict SizeOnly(const Workload& job) const;
  // Gives the warnings that an operator's mutator would hide from the validator.
  Verdict Early(const Workload& job) const;
  // The policy, rule and place of each requirement of the cluster's own policies that the job breaks.
  std::set<std::tuple<std::string, std::string, Path>> BrokenClusterRequirements(const Workload& job) const;

 private:
  struct Search {
    std::optional<Concern> only;
    bool exhaustive = false;
    const Cell* old_object = nullptr;
    bool cluster_only = false;  // Passes over each NamespacePolicy.
    bool unselected = false;    // Passes over each policy that holds only for selected jobs.
  };

  void FindBuiltIn(const Workload& job, const Workload* before, bool exhaustive, Verdict& verdict) const;
  void FindRequired(const Workload& job, const Search& search, Verdict& verdict) const;
  void FindRequiredBy(const Policy& policy, JobModel& model, InputsReader* inputs, const Search& search,
                      Verdict& verdict) const;
  std::vector<Finding> FindOldErrors(const Workload& before, bool was_selected) const;
  void WarnOfUnknownPods(Verdict& verdict) const;
  void WarnOfExpiry(const Workload& job, Verdict& verdict) const;
  FindingsOptions BuiltInOptions(bool exhaustive) const;
  void KeepBuiltIn(std::vector<Finding> findings, Verdict& verdict) const;
  Action ActionFor(const Policy& policy, Concern concern) const;
  void Decide(const Workload& job, Verdict& verdict) const;

  const Request& request_;
  const Settings& settings_;
  const Scope& scope_;
};

// These two are the last steps of a review. They change what is said of a job, but not what becomes of it.
// Where several policies cap one thing, keeps the finding of the tightest, unless a looser one's action is harsher.
void KeepTightestCaps(const Scope& scope, std::vector<Finding>& findings);

// Adds the policy's own message to each finding's fix, and says if an exception that would have lifted it has expired.
void AddPolicyRemarks(const Scope& scope, std::vector<Finding>& findings);

// Returns the strictest onUnrunnable that a policy states, or Warn if none does.
Action OnUnrunnable(const Scope& scope);

// Whether a policy says that no autoscaler will add other nodes.
bool HasFixedNodes(const std::vector<const Policy*>& policies);
// Of pools with one name, only the first is returned.
std::vector<const fit::NodePool*> DeclaredPools(const std::vector<const Policy*>& policies);

// Adds the findings of the cluster/ rules to those of the built-in rules, and gives each error its action.
// `before` is null unless it is an update, which gets errors only for growing or for changing its queue.
void AddClusterFindings(const Kind& kind, const Scope& scope, const Workload& job, const Workload* before,
                        Verdict& verdict);

}  // namespace jobgate
