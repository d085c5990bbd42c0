#include <algorithm>
#include <set>

#include "kinds/kubeflow/kubeflow.h"
#include "validate/checks.h"

namespace jobgate::kubeflow {
namespace {

// Returns how the name of the role's last pod ends, such as "-worker-9" for ten workers.
std::string LastSuffix(const Role& role) {
  return fmt::format("-{}-{}", Lower(role.name), std::max<int64_t>(role.replicas, 1) - 1);
}

void CheckMpiNames(const Workload& job, Findings& out) {
  if (FrameworkOf(job).id == Id::kMpiV1) {
    CheckChildName(job, job.name, NameFormat::kLabelValue, "its pods' label", out);
    return;
  }
  // The operator checks a worker's name even if there is none.
  const Role* worker = FindRole(job, "Worker");
  const std::string suffix = worker != nullptr ? LastSuffix(*worker) : "-worker-0";
  CheckChildName(job, job.name + suffix, NameFormat::kServiceName, "its last worker's host", out);
}

void CheckServiceNames(const Workload& job, Findings& out) {
  const Framework& framework = FrameworkOf(job);
  if (framework.is_mpi()) return CheckMpiNames(job, out);
  std::string longest;
  for (const Role& role : job.roles) {
    const bool known = !KnownRole(framework, role.name).empty();
    if (!known && framework.id != Id::kTensorFlow) continue;
    std::string suffix = LastSuffix(role);
    if (const auto fault = known ? std::nullopt : FindNameFault("x" + suffix, NameFormat::kServiceName)) {
      out.Error(role.field,
                fmt::format("the role {} goes into Service names, and {}", Quote(role.name), fault->problem),
                fault->fix);
    } else if (suffix.size() > longest.size()) {
      longest = std::move(suffix);
    }
  }
  CheckChildName(job, job.name + longest, NameFormat::kServiceName, "its Service", out);
}

void CheckDottedMpiName(const Workload& job, Findings& out) {
  if (FrameworkOf(job).id != Id::kMpiV1 || job.name.find('.') == std::string::npos) return;
  out.Warn(job.name_field,
           fmt::format("Open MPI cuts host names at the dot in {}, and refuses the hostfile", Show(job.name_field)),
           "use - in place of the dot");
}

// The Service of each pod copies the main container's ports, by name and number, as TCP.
void CheckServicePorts(const Workload& job, Findings& out) {
  const Framework& framework = FrameworkOf(job);
  if (framework.is_mpi()) return;
  for (const Role& role : job.roles) {
    const Field ports = role.spec["containers"].find("name", framework.container)["ports"];
    if (ports.size() == 0 || out.Broken(ports)) continue;
    const bool operator_adds = !ports.find("name", framework.port_name);
    std::set<int64_t> numbers;
    for (const Field port : ports.items()) {
      const int64_t number = port["containerPort"].integer().value_or(0);
      if (operator_adds && number == framework.port) {
        out.Error(port["name"],
                  fmt::format("the operator adds port {} again as {}, and the Service is refused", number,
                              framework.port_name),
                  fmt::format("name this port {}", framework.port_name));
      } else if (port["name"].text().empty()) {
        out.Error(port["name"],
                  fmt::format("port {} has no name, and the pod's Service has more than one port", number),
                  "give the port a name");
      } else if (!numbers.insert(number).second) {
        out.Error(port["containerPort"], fmt::format("port {} would be in the pod's Service twice", number),
                  "declare it once");
      }
    }
  }
}

void CheckMpiMounts(const Workload& job, Findings& out) {
  const Framework& framework = FrameworkOf(job);
  if (!framework.is_mpi()) return;
  const std::string_view ssh_path = job.root["spec"]["sshAuthMountPath"].text();
  for (const Role& role : job.roles) {
    const bool launcher = role.name == "Launcher";
    std::vector<std::string_view> taken;
    if (launcher || framework.id == Id::kMpiV1) taken.emplace_back("/etc/mpi");
    if (launcher && framework.id == Id::kMpiV1) taken.emplace_back("/opt/kube");
    if (framework.id == Id::kMpiV2) taken.push_back(ssh_path.empty() ? "/root/.ssh" : ssh_path);
    // Only the first container gets the operator's mounts.
    for (const Field mount : role.spec["containers"].item(0)["volumeMounts"].items()) {
      if (!Contains(taken, mount["mountPath"].text())) continue;
      out.Error(mount["mountPath"], fmt::format("the operator mounts its own volume at {}", Show(mount["mountPath"])),
                "choose another mountPath");
    }
  }
}

constexpr Rule kChildRules[] = {
    {{.id = "kubeflow/name",
      .why = "The operator names each pod's Service NAME-ROLE-INDEX. Past 63 characters, with a dot or with a leading "
             "digit it is refused, and the job hangs with no status.",
      .example = "{kind: JAXJob, metadata: {name: a-name-that-leaves-no-room-for-the-suffix-of-its-services}, spec: "
                 "{jaxReplicaSpecs: {Worker: {template: ...}}}}",
      .fix = "Shorten the name: 54 characters fit up to ten workers, 53 up to a hundred."},
     {CheckServiceNames}},
    {{.id = "kubeflow/mpi-dotted-name",
      .severity = Severity::kWarning,
      .why = "The pods of an MPIJob v1 are named after the job, and Open MPI misreads a host name with a dot.",
      .example =
          "{apiVersion: kubeflow.org/v1, kind: MPIJob, metadata: {name: run.2}, spec: {mpiReplicaSpecs: {Launcher: "
          "{template: ...}}}}",
      .fix = "Use - in place of the dot."},
     {CheckDottedMpiName}},
    {{.id = "kubeflow/port",
      .why =
          "Each pod's Service has the main container's ports and the operator's own. It is refused if one has no name, "
          "or if a number comes twice.",
      .example = "{kind: JAXJob, spec: {jaxReplicaSpecs: {Worker: {template: {spec: {containers: [{name: jax, image: "
                 "\"jax:1\", ports: [{containerPort: 6006}]}]}}}}}}",
      .fix = "Name every port of that container."},
     {CheckServicePorts}},
    {{.id = "kubeflow/mpi-mount",
      .why = "The operator mounts the hostfile and the SSH keys into the first container. A second mount there is "
             "refused.",
      .example =
          "{apiVersion: kubeflow.org/v2beta1, kind: MPIJob, spec: {mpiReplicaSpecs: {Launcher: {template: {spec: "
          "{volumes: [{name: keys}], containers: [{name: mpi, image: \"mpi:1\", volumeMounts: [{name: keys, "
          "mountPath: /root/.ssh}]}]}}}}}}",
      .fix = "Mount the volume elsewhere, or move the keys with sshAuthMountPath."},
     {CheckMpiMounts}},
};

}  // namespace

RuleTable ChildRules() { return kChildRules; }

}  // namespace jobgate::kubeflow
