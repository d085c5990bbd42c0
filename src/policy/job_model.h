#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "cel/expression.h"
#include "policy/job_namespace.h"
#include "policy/policy.h"

namespace jobgate {

// The positions of a policy expression's variables.
enum ModelVariable : size_t {
  kObjectVariable,
  kOldObjectVariable,
  kRequestVariable,
  kNamespaceVariable,
  kJobVariable,
  kRoleVariable,
  kPodVariable,
  kContainerVariable,
  kVariableCount,
};

// Returns the variables that a rule with this target sees.
std::span<const cel::Variable> VariablesOf(CustomRule::Target target);

// What an expression sees of a request, besides the job.
struct RequestFacts {
  std::string_view kind;
  const Cell* old_object = nullptr;  // Null on create.
  const User* user = nullptr;        // Null if nobody asks, as in an audit.
  const JobNamespace* job_namespace = nullptr;
  bool runs_in_namespace = false;  // This cluster's API server will make the job's pods.
};

// Says what the namespace's LimitRanges make a container request if it states nothing. The API server may take any of
// them, so the two differ where they compete. With one that is unread, nothing is sure.
struct DefaultRequests {
  ContainerDefaults least;
  ContainerDefaults most;
};

// What an expression is evaluated for: the job, one of its roles, or a container in that role.
struct RuleTarget {
  const Role* role = nullptr;
  const Container* container = nullptr;
};

// A job as expressions see it, whatever its kind. Each part is worked out when it is first read. For one thread.
class JobModel {
 public:
  // What an expression has read of the model.
  struct Reads {
    bool pods = false;               // A pod's template, or what comes from it.
    bool unknown_user = false;       // It read the user, and nobody asks.
    bool unknown_namespace = false;  // It read the namespace's labels, which are unknown.
    std::optional<double> size;      // The sum of the counts of GPUs and pods.
  };

  // Borrows the job, and what `facts` points at.
  JobModel(const Workload& job, const RequestFacts& facts);
  ~JobModel();

  // The result lives as long as both this and `evaluation`.
  cel::Value Evaluate(const cel::Expression& expression, const RuleTarget& target, cel::Evaluation& evaluation);
  // The same for the evaluation's Witness, as if the job were created and `oldObject` were the job itself. What is read
  // then depends on the job alone.
  void Rehearse(const cel::Expression& expression, const RuleTarget& target, cel::Evaluation& evaluation);
  // These two are about the last Evaluate().
  const Reads& reads() const;
  // The field that the expression read last, which is usually the one at fault; else the target itself.
  Field LastField(const RuleTarget& target, const cel::Evaluation& evaluation) const;

  // Calls `visit` with each target of this kind in the job, for as long as it returns true.
  template <typename Visit>
  void ForEachTarget(CustomRule::Target kind, Visit visit) const {
    if (kind == CustomRule::Target::kObject) {
      visit(RuleTarget());
      return;
    }
    for (const Role& role : job_->roles) {
      if (kind != CustomRule::Target::kContainer) {
        if ((kind == CustomRule::Target::kRole || role.pod) && !visit(RuleTarget{&role})) return;
        continue;
      }
      for (const Container& container : role.containers) {
        if (!visit(RuleTarget{&role, &container})) return;
      }
    }
  }

  const Workload& job() const { return *job_; }
  const DefaultRequests& default_requests();

  class Parts;

 private:
  const Workload* job_;
  RequestFacts facts_;
  std::optional<DefaultRequests> default_requests_;
  std::unique_ptr<Parts> parts_;  // Made by the first Evaluate().
};

// A map from each node label that a pod's nodeSelector or required affinity names values of, to the values that they
// allow together. If one of the affinity's alternatives names no values of that label, the list ends in "*".
Json AllowedNodeValues(const Field& pod_spec);

}  // namespace jobgate
