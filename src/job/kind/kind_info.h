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
  // There is one, with the job's name. Its status speaks for the job.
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
  std::string_view schema_file;  // In schemas/. Empty if the kind's rules check its shape.
  std::string_view schema;
  SchemaOptions schema_options;  // For a file. In a cluster, a field that the CRD let through is never refused.
  bool namespaced = true;
  bool is_job = true;  // False for a template of jobs, which has no size, state or defaults of its own.
  // False for a Pod, a Deployment and the like. Only a policy that names such a kind asks more of it than a size, and
  // jobgate's controller leaves it alone.
  bool is_training = true;
  bool is_kubernetes_object = true;  // If not, it has no metadata, and no cluster stores it.

  std::vector<std::string_view> aliases;  // What else people call it, in lower case.
  std::string_view telling_field;         // A field of the spec that no other kind has.
  bool has_common_name = false;           // Other projects have a kind of this name.

  bool has_status = true;             // As a subresource.
  std::string scale_path;             // The scale subresource's specReplicasPath; empty if it has none.
  bool has_resize = false;            // That subresource changes the containers' resources.
  bool amends_status_writes = false;  // Its controller's status writes would drop what jobgate adds.

  ControllerInfo controller;
  std::vector<ChildInfo> children;
  std::string_view pod_label;         // Each pod of a job has this label, with the job's name as its value.
  std::vector<ResourceType> lookups;  // What its reader and rules ask their Context for.

  std::vector<std::string_view> other_versions;  // Served too, in the same shape.
  std::string_view qualified_name;               // "Job.batch", if another kind has the plain name.

  // For a kind that a cluster is full of: which of its objects are training work, in CEL. See job/kind/selection.h.
  std::string selector;
  // With that, for a training kind: which of the others ask for a device that a policy may count, in CEL.
  std::string device_selector;
  // A policy with one of these in match.kinds holds for every object of the kind, selected or not.
  std::vector<std::string_view> selected_by_names;
  bool is_patched = true;  // False if jobgate's controller never has anything to write to one.

  // As policies, metrics and logs call it.
  std::string_view name() const { return qualified_name.empty() ? kind : qualified_name; }
  bool HasVersion(std::string_view wanted) const;
  ResourceType type() const { return {group, version, kind, plural, namespaced}; }
  std::string api_version() const { return type().api_version(); }
  std::string resource() const { return type().resource(); }

  // Null unless the controller makes such objects.
  const ChildInfo* FindChild(std::string_view child_group, std::string_view child_kind) const;
  // The child that has the job's name; null if there is none.
  const ChildInfo* namesake() const;
  // Whether a child is held to the job's policies, and so needs the exceptions that the job's author had.
  bool passes_on_exceptions() const;
};

}  // namespace jobgate
