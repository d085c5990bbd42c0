// What the pods of one run need of their templates, whatever their command is.
#include <algorithm>
#include <map>

#include "base/text.h"
#include "job/totals.h"
#include "kube/names.h"
#include "validate/launch/launch_rules.h"

namespace jobgate::launch {
namespace {

void CheckSharedMemoryOf(const Workload& job, const Role& role, const Container& container, Findings& out) {
  const GpuRequest gpus = ContainerGpus(job, role, container.field);
  if (container.init || gpus.count < 2 || role.replicas <= 0 || HasSharedMemory(role, container.field)) return;
  if (container.field["env"].find("name", "NCCL_SHM_DISABLE")["value"].text() == "1") return;
  if (out.Broken(container.field["volumeMounts"]) || out.Broken(role.spec["hostIPC"])) return;
  out.Warn(gpus.field,
           fmt::format(
               "the {} GPUs of this container talk through /dev/shm, which has 64 MiB unless a volume is mounted there",
               gpus.count),
           "add the volume {name: shm, emptyDir: {medium: Memory}}, and mount it at /dev/shm");
}

void CheckSharedMemory(const Workload& job, Findings& out) {
  for (const Role& role : job.roles) {
    for (const Container& container : role.containers) CheckSharedMemoryOf(job, role, container, out);
  }
}

// Returns a tag without the words that name a build for other hardware, or for one role.
std::string ReleaseOf(const ImageReference& image, const Role& role) {
  std::string tag = Lower(image.tag.empty() ? "latest" : image.tag);
  std::ranges::replace(tag, '_', '-');
  std::vector<std::string> kept;
  for (const std::string_view word : Split(tag, '-')) {
    const bool is_cuda = word.starts_with("cu") && word.find_first_not_of("cuda0123456789.") == std::string_view::npos;
    if (is_cuda ||
        Contains({"cpu", "gpu", "rocm", "tpu", "aarch64", "arm64", "amd64", "head", "launcher", "worker"}, word) ||
        word == Lower(role.name))
      continue;
    kept.emplace_back(word);
  }
  return kept.empty() ? "latest" : Join(kept, "-");
}

void CheckImageTags(const Workload& job, Findings& out) {
  struct Use {
    const Role* role;
    Field image;
    std::string release;
  };
  const auto image_of = [](const Role& role) { return role.spec["containers"].item(0)["image"]; };
  const auto differs = [&](const Role& role) { return image_of(role).text() != image_of(job.roles[0]).text(); };
  if (std::ranges::none_of(job.roles, differs)) return;
  std::map<std::string, Use> first_uses;
  for (const Role& role : job.roles) {
    const Field field = image_of(role);
    const std::optional<ImageReference> image = ParseImage(field.text());
    if (!image || !image->digest.empty() || role.replicas <= 0) continue;
    const Use use{&role, field, ReleaseOf(*image, role)};
    const Use& first = first_uses.emplace(image->registry + "/" + image->repository, use).first->second;
    if (first.release == use.release) continue;
    out.Warn(OwnField(field, first.image),
             fmt::format("{} runs {} and {} runs {}, so they may not understand each other", Quote(first.role->name),
                         Show(first.image), Quote(role.name), Show(field)),
             "use one tag in every role");
  }
}

void CheckHostNetworkDns(const Workload& job, Findings& out) {
  if (CountPods(job) < 2) return;
  for (const Role& role : job.roles) {
    const Field host_network = role.spec["hostNetwork"];
    const Field policy = role.spec["dnsPolicy"];
    if (!host_network.is_true() || !role.wiring.needs_cluster_dns || out.Broken(policy)) continue;
    if (!Contains({"", "ClusterFirst"}, policy.text()) && !(policy.text() == "Default" && role.wiring.peers > 1))
      continue;
    out.Warn(policy ? policy : host_network,
             "on the host's network this pod asks the node's DNS, which does not know the job's other pods",
             "set dnsPolicy: ClusterFirstWithHostNet");
  }
}

void CheckSshKeyMode(const Role& role, Findings& out) {
  const Field pod = role.spec["securityContext"];
  if (!role.wiring.mounts_root_ssh_key || !pod["fsGroup"].integer()) return;
  // ssh minds the mode only of a key that its own user owns.
  const Field own_user = role.spec["containers"].item(0)["securityContext"]["runAsUser"];
  if ((own_user ? own_user : pod["runAsUser"]).integer().value_or(0) != 0) return;
  out.Warn(pod["fsGroup"],
           "fsGroup lets the group read the SSH key in /root/.ssh, and ssh run as root then ignores the key",
           fmt::format("write supplementalGroups: [{}] in its place, or run as a user other than root",
                       Show(pod["fsGroup"])));
}

constexpr std::string_view kEfaResource = "vpc.amazonaws.com/efa";

// The device plugin is the usual way to the adapters. A claim, or access to the node's devices, does too.
bool MayHaveEfa(const Role& role, const Field& container) {
  if (container["securityContext"]["privileged"].is_true() || role.spec["resourceClaims"].size() > 0) return true;
  for (const char* side : {"limits", "requests"}) {
    const Field amount = container["resources"][side][kEfaResource];
    if (amount && Quantity::Read(amount) != Quantity()) return true;
  }
  for (const Field volume : role.spec["volumes"].items()) {
    const std::string_view path = volume["hostPath"]["path"].text();
    if (path == "/dev" || path.starts_with("/dev/infiniband")) return true;
  }
  return false;
}

// A launcher or a head often has the workers' variables, and no need of their devices.
bool TrainsWithoutEfa(const Role& role, const Field& container) {
  return AsksForAccelerator(role.pod) && !MayHaveEfa(role, container);
}

// mpirun hands its variables on to the workers.
bool AnyWorkerTrainsWithoutEfa(const Workload& job) {
  return std::ranges::any_of(ReadStartups(job),
                             [](const Startup& other) { return TrainsWithoutEfa(*other.role, other.container); });
}

void CheckEfa(const Workload& job, Findings& out) {
  // An unknown runtime may ask for the adapters.
  if (CountPods(job) < 2 || !job.unchecked.empty() || !SizeIsKnown(job, out)) return;
  for (const Startup& startup : ReadStartups(job)) {
    const Role& role = *startup.role;
    // SkyPilot adds the adapters itself.
    if (!role.wiring.script.nowhere()) continue;
    const Variable provider = startup.Find("FI_PROVIDER");
    const bool launches = role.wiring.hosts > 0 && !startup.launchers.empty();
    if (provider.value != "efa" && !(launches && startup.Mentions({"fi_provider=efa"}))) continue;
    if (!(launches ? AnyWorkerTrainsWithoutEfa(job) : TrainsWithoutEfa(role, startup.container))) continue;
    out.Warn(
        OwnField(provider.field ? provider.field : startup.FieldOf(startup.launchers.back().item), role.replicas_field),
        fmt::format("FI_PROVIDER is efa and {} for no {}, so the pods fall back to TCP, or fail",
                    launches ? "the workers ask" : "this container asks", kEfaResource),
        fmt::format("add {} to {} limits, with as many as a node has", kEfaResource, launches ? "their" : "its"));
    if (launches) return;
  }
}

constexpr Rule kPeerRules[] = {
    {{.id = "launch/shared-memory",
      .severity = Severity::kWarning,
      .why = "NCCL and PyTorch's data loaders pass data through /dev/shm. A container has 64 MiB there by default, and "
             "with several GPUs it soon fails or hangs.",
      .example = R"(kind: PyTorchJob
spec:
  elasticPolicy: {rdzvBackend: c10d}
  pytorchReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: pytorch
              image: "trainer:1.0"
              command: [torchrun, train.py]
              resources: {limits: {nvidia.com/gpu: 8}})",
      .fix = "Mount a Memory emptyDir at /dev/shm. A policy can add one to every job, with defaults.sharedMemory."},
     {CheckSharedMemory}},
    {{.id = "launch/image-tags",
      .severity = Severity::kWarning,
      .why = "Roles that run two releases of one image may disagree on their protocol, and often one was missed in an "
             "update. Tags that differ only by a word such as gpu are one release.",
      .example = R"(kind: TFJob
spec:
  tfReplicaSpecs:
    Chief: {template: {spec: {containers: [{name: tensorflow, image: "trainer:1.1"}]}}}
    Worker: {template: {spec: {containers: [{name: tensorflow, image: "trainer:1.0"}]}}})",
      .fix = "Use one tag in every role."},
     {.on_create = CheckImageTags}},
    {{.id = "launch/host-network-dns",
      .severity = Severity::kWarning,
      .why = "Pods find each other by names that only the cluster's DNS knows. On the host's network a pod asks the "
             "node's DNS, unless its dnsPolicy says otherwise. Volcano and MPIJob v2beta1 set that themselves.",
      .example = R"(kind: JAXJob
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      template: {spec: {hostNetwork: true, containers: [{name: jax, image: "jax:1"}]}})",
      .fix = "Set dnsPolicy: ClusterFirstWithHostNet."},
     {CheckHostNetworkDns}},
    {{.id = "launch/ssh-key",
      .severity = Severity::kWarning,
      .why = "MPIJob v2beta1 and Volcano mount root's SSH key with mode 0600. fsGroup makes that 0640, so ssh ignores "
             "the key and the launcher cannot reach its workers.",
      .example = R"(apiVersion: kubeflow.org/v2beta1
kind: MPIJob
spec:
  mpiReplicaSpecs:
    Launcher:
      template: {spec: {securityContext: {fsGroup: 2000}, containers: [{name: launcher, image: "solver:1.0"}]}}
    Worker: {replicas: 2, template: ...})",
      .fix = "Use supplementalGroups on the launcher, or run as another user and mount the key in that user's home."},
     {EachPod<CheckSshKeyMode>}},
    {{.id = "launch/efa",
      .severity = Severity::kWarning,
      .why = "A container sees AWS's Elastic Fabric Adapters only if it asks for them. Without them NCCL falls back to "
             "TCP between nodes, which is many times slower.",
      .example = R"(kind: JAXJob
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: jax
              image: "jax:1"
              env: [{name: FI_PROVIDER, value: efa}]
              resources: {limits: {nvidia.com/gpu: 1}})",
      .fix = "Add vpc.amazonaws.com/efa to the container's limits."},
     {CheckEfa}},
};

}  // namespace

RuleTable PeerRules() { return kPeerRules; }

}  // namespace jobgate::launch
