#pragma once

#include <vector>

#include "base/text.h"
#include "job/kind/kind.h"

namespace jobgate {

// The six kinds of training-operator (kubeflow.org/v1), and mpi-operator's MPIJob (v2beta1).
std::vector<const Kind*> KubeflowKinds();

namespace kubeflow {

enum class Id { kTensorFlow, kPyTorch, kXGBoost, kPaddle, kJax, kMpiV1, kMpiV2 };

// All that differs between the Kubeflow kinds.
struct Framework {
  Id id;
  std::string_view kind;
  std::string_view plural;
  std::string_view roles_field;
  Words roles;                 // The first that a job has decides its success.
  std::string_view container;  // The main container must have this name, unless it is empty.
  std::string_view port_name;
  int port = 0;
  std::string_view restart_policy;

  bool is_mpi() const { return id == Id::kMpiV1 || id == Id::kMpiV2; }
};

const Framework& FrameworkOf(const Workload& job);
Field RoleMap(const Workload& job);
// Returns the framework's own spelling of a role, or an empty text if the operator does not know it.
std::string_view KnownRole(const Framework& framework, std::string_view name);
// Returns null if the job lacks that role.
const Role* FindRole(const Workload& job, std::string_view known_role);
// Returns the role whose success is the job's, or null if there is none.
const Role* DecidingRole(const Workload& job);
std::string_view DefaultRestartPolicy(const Framework& framework, std::string_view role);
// Whether the operator's own webhook insists that this role's count of 1 is written out.
bool NeedsWrittenCount(const Framework& framework, std::string_view role);

// Tells the roles how the operator joins their pods.
void ReadWiring(Workload& job);

StartPlan PlanStart(const Workload& job);

RuleTable RoleRules();
RuleTable ChildRules();
RuleTable RunPolicyRules();
RuleTable ElasticRules();
RuleTable WiringRules();
const Lifecycle& JobLifecycle();

}  // namespace kubeflow
}  // namespace jobgate
