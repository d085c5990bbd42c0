#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "job/workload.h"
#include "kube/resource_type.h"
#include "validate/schema/schema.h"

namespace jobgate {

// Kubernetes' own controllers run as this user, unless each is given an account.
inline constexpr std::string_view kControllerManagerUser = "system:kube-controller-manager";

// A type of object that a kind's controller makes for a job, and owns.
struct ChildInfo {
  ResourceType type;
  // There is one such child, with the job's name. Its status speaks for the job.
  bool same_name = false;
  // The job does not say all that will run, so the job's policies hold for the child's pods and size too.
  bool limits_hold = false;
};

// All that is known of a kind without reading a job. Webhook rules, RBAC and the tests' list of kinds derive from it.
struct KindInfo {
  std::string_view group;
  std::string_view version;
  std::string_view kind;
  std::string_view plural;
  std::string_view schema_file;  // It is in schemas/, and is empty if the kind's rules check its shape.
  std::string_view schema;
  SchemaOptions schema_options;  // These apply to files. In a cluster, no field that the CRD let through is refused.
  bool namespaced = true;
  bool is_job = true;  // It is false for a template of jobs, which has no size, state or defaults of its own.
  // It is false for a Pod, a Deployment and the like. Only a policy that names such a kind asks more of it than a size,
  // and jobgate's controller leaves it alone.
  bool is_training = true;
  bool is_kubernetes_object = true;  // If not, it has no metadata, and no cluster stores it.

  std::vector<std::string_view> aliases;  // People also call it by these names, in lower case.
  std::string_view telling_field;         // No other kind has this field in its spec.
  bool has_common_name = false;           // Other projects have a kind of this name.

  bool has_status = true;             // It has a status subresource.
  std::string scale_path;             // This is specReplicasPath, if it has a scale subresource.
  bool has_resize = false;            // Its resize subresource changes the containers' resources.
  bool amends_status_writes = false;  // Its controller's status writes would drop what jobgate adds.

  ControllerInfo controller;
  std::vector<ChildInfo> children;
  std::string_view pod_label;         // Each pod of a job has this label, with the job's name as its value.
  std::vector<ResourceType> lookups;  // Its reader and rules ask their Context for these types.

  std::vector<std::string_view> other_versions;  // These are served too, in the same shape.
  std::string_view qualified_name;               // It is set, as in "Job.batch", if another kind has the plain name.

  // If a cluster is full of this kind, this CEL says which objects are training work. See job/kind/selection.h.
  std::string selector;
  // With that, for a training kind: which of the others ask for a device that a policy may count, in CEL.
  std::string device_selector;
  // A policy with one of these in match.kinds holds for every object of the kind, selected or not.
  std::vector<std::string_view> selected_by_names;
  bool is_patched = true;  // It is false if jobgate's controller never has anything to write to one.

  // Policies, metrics and logs call the kind by this name.
  std::string_view name() const { return qualified_name.empty() ? kind : qualified_name; }
  bool HasVersion(std::string_view wanted) const;
  ResourceType type() const { return {group, version, kind, plural, namespaced}; }
  std::string api_version() const { return type().api_version(); }
  std::string resource() const { return type().resource(); }

  // Returns null unless the controller makes such objects.
  const ChildInfo* FindChild(std::string_view child_group, std::string_view child_kind) const;
  // Returns the child that has the job's name, or null if there is none.
  const ChildInfo* namesake() const;
  // Whether a child is held to the job's policies, and so needs the exceptions that the job's author had.
  bool passes_on_exceptions() const;
};

}  // namespace jobgate
