#include <algorithm>

#include "kinds/kubeflow/kubeflow.h"
#include "validate/checks.h"

namespace jobgate::kubeflow {
namespace {

// Whether a role that the operator does not know is probably a misspelling of `wanted`.
bool HasMisspelt(const Workload& job, std::string_view wanted) {
  const Framework& framework = FrameworkOf(job);
  for (const auto [name, role] : RoleMap(job).members()) {
    if (Closest(name, framework.roles) == wanted && (KnownRole(framework, name).empty() || !role.is_object()))
      return true;
  }
  return false;
}

void CheckRoleNames(const Workload& job, Findings& out) {
  const Framework& framework = FrameworkOf(job);
  for (const auto [name, role] : RoleMap(job).members()) {
    if (!KnownRole(framework, name).empty()) continue;
    const std::string fix = SuggestOneOf(name, framework.roles);
    if (framework.id == Id::kTensorFlow) {
      out.Warn(role, fmt::format("the role {} gets pods, but counts for nothing in the job's outcome", Quote(name)),
               fix);
    } else if (framework.id == Id::kMpiV2 &&
               (RoleMap(job)["Launcher"] || Closest(name, framework.roles) != "Launcher")) {
      out.Warn(role, fmt::format("the operator ignores the role {}, and makes no pods for it", Quote(name)), fix);
    } else {
      out.Error(role, fmt::format("{} has no role {}", framework.kind, Quote(name)), fix).edit =
          RespellKey(name, framework.roles);
    }
  }
  for (const std::string_view name : framework.roles) {
    if (const Field role = RoleMap(job)[name]; role.is_null()) {
      out.Warn(role, fmt::format("the role {} is empty, and is dropped", name),
               "indent its fields under it, or remove it");
    }
  }
}

void CheckRoleSet(const Workload& job, Findings& out) {
  const Framework& framework = FrameworkOf(job);
  const Field roles = RoleMap(job);
  if (roles.members() == std::default_sentinel) {
    if (!out.Broken(roles))
      out.Error(roles, "the job has no roles, so nothing would run", "add " + ListOf(framework.roles));
    return;
  }
  const std::string_view needed = framework.is_mpi() ? "Launcher" : framework.id == Id::kXGBoost ? "Master" : "";
  if (!needed.empty() && !roles[needed] && !HasMisspelt(job, needed)) {
    out.Error(roles[needed], fmt::format("{} needs a {}", framework.kind, needed),
              fmt::format("add a {} with 1 replica", needed));
  }
  if (framework.id != Id::kTensorFlow) return;
  for (const Role& role : job.roles) {
    const std::string_view known = KnownRole(framework, role.name);
    if (known.empty() || role.name == known || !roles[known]) continue;
    out.Warn(role.field,
             fmt::format("{} and {} are one role, and the operator keeps only one", Quote(role.name), known),
             "merge the two");
  }
  if (FindRole(job, "Chief") != nullptr && FindRole(job, "Master") != nullptr) {
    // Upstream's webhook sees the clash only in these spellings.
    out.Add(roles["Chief"] && roles["Master"] ? Severity::kError : Severity::kWarning,
            FindRole(job, "Master")->field.origin(), "Chief and Master are two names for one role", "keep one of them");
  }
}

void CheckSomeRoleDecides(const Workload& job, Findings& out) {
  const Framework& framework = FrameworkOf(job);
  const auto known = [&](const Role& role) { return !KnownRole(framework, role.name).empty(); };
  if (framework.id == Id::kTensorFlow && !job.roles.empty() && DecidingRole(job) == nullptr &&
      std::ranges::all_of(job.roles, known) && !out.Broken(RoleMap(job))) {
    out.Warn(RoleMap(job), "only a Chief, Master or Worker ends the job, so this one would never succeed",
             "add a Worker");
  }
  const Role* deciding = DecidingRole(job);
  if (deciding != nullptr && deciding->field["restartPolicy"].text() == "Always" && framework.id != Id::kMpiV2) {
    out.Warn(deciding->field["restartPolicy"],
             fmt::format("the job succeeds when {} does, and a pod that restarts Always never does", deciding->name),
             "use OnFailure");
  }
}

void CheckCount(const Framework& framework, const Role& role, bool decides, Findings& out) {
  const Field& field = role.replicas_field;
  if (NeedsWrittenCount(framework, role.name) || (framework.is_mpi() && role.name == "Launcher")) {
    if (role.replicas != 1) {
      out.Error(field, fmt::format("{} has exactly 1 replica, not {}", role.name, role.replicas),
                "set replicas to 1, and give the rest to Worker");
    } else if (!field && !framework.is_mpi()) {
      out.Error(field, "the operator's webhook refuses a Master whose count is not written out", "add replicas: 1");
    }
  } else if (role.replicas < 0) {
    out.Error(field, fmt::format("replicas cannot be {}", role.replicas), "use 1 or more").crashes_operator =
        framework.id == Id::kTensorFlow;
  } else if (role.replicas > 0) {
    return;
  } else if (framework.id == Id::kMpiV1) {
    out.Warn(field, fmt::format("the job has 0 workers{}", field ? "" : ", the default"), "set replicas to 1 or more");
  } else if (framework.id == Id::kMpiV2 || framework.id == Id::kPyTorch) {
    out.Error(field,
              fmt::format("the operator refuses a {} with 0 replicas{}", role.name, field ? "" : ", the default"),
              "set replicas to 1 or more, or remove the role");
  } else if (decides) {
    out.Error(field,
              fmt::format("with 0 replicas of {}, the job would succeed at once with nothing trained", role.name),
              "set replicas to 1 or more");
  } else {
    out.Warn(field, "with 0 replicas, the operator creates and deletes a pod over and over",
             "set replicas to 1 or more, or remove the role");
  }
}

void CheckCounts(const Workload& job, Findings& out) {
  const Role* deciding = DecidingRole(job);
  for (const Role& role : job.roles) CheckCount(FrameworkOf(job), role, &role == deciding, out);
}

void CheckRoleTemplates(const Workload& job, Findings& out) {
  const std::string_view wanted = FrameworkOf(job).container;
  for (const Role& role : job.roles) {
    const Field containers = role.spec["containers"];
    if (!role.spec) {
      if (out.Broken(role.field)) continue;
      out.Error(role.pod ? role.spec : role.pod, fmt::format("the role {} has no pod template", Quote(role.name)),
                "add template.spec.containers");
    } else if (!wanted.empty() && containers.size() > 0 && !containers.find("name", wanted)) {
      const auto unreadable = [&](const Container& container) { return out.Broken(container.field["name"]); };
      if (role.containers.empty() || std::ranges::any_of(role.containers, unreadable)) continue;
      if (containers.size() > 1) {
        out.Error(containers, fmt::format("no container is named {}", Quote(wanted)),
                  fmt::format("rename the one that trains to {}", wanted));
        continue;
      }
      const Field name = containers.item(0)["name"];
      Finding& finding =
          out.Error(name, fmt::format("the operator looks for a container named {}, not {}", Quote(wanted), Show(name)),
                    fmt::format("rename it to {}", wanted));
      if (!role.spec["initContainers"].find("name", wanted))
        finding.edit = {FieldEdit::Action::kSet, name.ToJson(), wanted};
    }
  }
}

void CheckRoleRestartPolicies(const Workload& job, Findings& out) {
  constexpr std::string_view kPolicies[] = {"Never", "OnFailure", "Always", "ExitCode"};
  const Words allowed = FrameworkOf(job).id == Id::kMpiV2 ? Words(kPolicies).first(2) : Words(kPolicies);
  for (const Role& role : job.roles) CheckOneOf(role.field["restartPolicy"], allowed, out);
}

void CheckOverriddenRestartPolicies(const Workload& job, Findings& out) {
  for (const Role& role : job.roles) {
    const Field own = role.spec["restartPolicy"];
    std::string_view used = role.field["restartPolicy"].text();
    if (used.empty()) used = DefaultRestartPolicy(FrameworkOf(job), role.name);
    if (own.text().empty() || own.text() == (used == "ExitCode" ? "Never" : used)) continue;
    out.Warn(own, fmt::format("the role's restartPolicy, {}, replaces this {}", Quote(used), Show(own)),
             "set restartPolicy beside replicas instead");
  }
}

constexpr Rule kRoleRules[] = {
    {{.id = "kubeflow/role",
      .why = "Each kind knows a few roles, by exact spelling. It refuses others, or, in TFJob and MPIJob v2beta1, lets "
             "them pass and does not count them.",
      .example = "{kind: PyTorchJob, spec: {pytorchReplicaSpecs: {worker: {template: ...}}}}",
      .fix = "Use the role that the finding offers."},
     {CheckRoleNames}},
    {{.id = "kubeflow/role-set",
      .why =
          "A job needs a role. XGBoostJob needs a Master and MPIJob a Launcher; TFJob takes a Chief or a Master, not "
          "both.",
      .example = "{kind: XGBoostJob, spec: {xgbReplicaSpecs: {Worker: {template: ...}}}}",
      .fix = "Add or remove the role."},
     {CheckRoleSet}},
    {{.id = "kubeflow/never-succeeds",
      .severity = Severity::kWarning,
      .why = "One role decides success. If it is absent, or restarts Always, the job runs until someone deletes it.",
      .example = "{kind: JAXJob, spec: {jaxReplicaSpecs: {Worker: {restartPolicy: Always, template: ...}}}}",
      .fix = "Give the job a Worker, Chief or Master that restarts OnFailure or Never."},
     {CheckSomeRoleDecides}},
    {{.id = "kubeflow/replicas",
      .why =
          "A Master of PyTorchJob or XGBoostJob, and a Launcher, has exactly one replica. A role with none is refused, "
          "or loops, or ends the job at once; a negative count crashes the TFJob controller.",
      .example = "{kind: PyTorchJob, spec: {pytorchReplicaSpecs: {Master: {replicas: 2, template: ...}}}}",
      .fix = "Set the count that the finding asks for."},
     {CheckCounts}},
    {{.id = "kubeflow/container",
      .why = "Each role needs a pod template. Except in MPIJob, one container must be named after the framework: "
             "tensorflow, pytorch, xgboost, paddle or jax.",
      .example = "{kind: JAXJob, spec: {jaxReplicaSpecs: {Worker: {template: {spec: {containers: [{name: main, image: "
                 "\"jax:1\"}]}}}}}}",
      .fix = "Rename the container that trains."},
     {CheckRoleTemplates}},
    {{.id = "kubeflow/restart-policy",
      .why = "The role's restartPolicy is copied into each pod unchecked, and the pod is then refused.",
      .example = "{kind: JAXJob, spec: {jaxReplicaSpecs: {Worker: {restartPolicy: onFailure, template: ...}}}}",
      .fix = "Use Never, OnFailure, Always or ExitCode; in MPIJob v2beta1, one of the first two."},
     {CheckRoleRestartPolicies}},
    {{.id = "kubeflow/restart-policy-ignored",
      .severity = Severity::kWarning,
      .why = "The role's restartPolicy, or its default, replaces the one in the pod template.",
      .example =
          "{kind: JAXJob, spec: {jaxReplicaSpecs: {Worker: {template: {spec: {restartPolicy: OnFailure, containers: "
          "[{name: jax, image: \"jax:1\"}]}}}}}}",
      .fix = "Move restartPolicy up, beside replicas."},
     {CheckOverriddenRestartPolicies}},
};

}  // namespace

RuleTable RoleRules() { return kRoleRules; }

}  // namespace jobgate::kubeflow
