#include "kinds/skypilot/read.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/budget.h"
#include "kinds/skypilot/node_pod.h"
#include "kinds/skypilot/task.h"
#include "kube/devices.h"

namespace jobgate::skypilot {
namespace {

Quantity AmountOf(double number, std::string_view suffix = "") {
  constexpr double kLargest = 1e15;
  return Quantity::Parse(fmt::format("{:.6f}{}", std::clamp(number, 0.0, kLargest), suffix)).value_or(Quantity());
}

void ReadAccelerator(std::string_view text, const Field& field, NodePod& pod, Workload& job) {
  Accelerator accelerator = ParseAccelerator(text);
  if (!accelerator.problem.empty()) {
    return pod.NeedUnknown(kNvidiaGpu, std::string(text), field);
  }
  pod.Need(accelerator.resource, AmountOf(accelerator.count), field);
  if (accelerator.type.empty()) {
    job.unchecked = "only SkyPilot knows which accelerators have that much memory, so their types are judged at launch";
  } else {
    job.choices.accelerators.push_back({std::move(accelerator.type), field});
  }
}

// On Kubernetes an instance type spells out its size. Any other cloud's is in a catalog that only SkyPilot has.
bool ReadInstanceType(const Field& field, NodePod& pod, Workload& job) {
  static const RE2 kSpeltOut(R"(([\d.]+)CPU--([\d.]+)GB(?:--(.+))?)");
  std::string cpus;
  std::string memory;
  std::string accelerator;
  if (!RE2::FullMatch(field.text(), kSpeltOut, &cpus, &memory, &accelerator)) return false;
  pod.Need("cpu", AmountOf(ParseNumber(cpus).value_or(0)), field);
  pod.Need("memory", AmountOf(ParseNumber(memory).value_or(0), "Gi"), field);
  if (!accelerator.empty()) ReadAccelerator(accelerator, field, pod, job);
  return true;
}

bool IsOfGpuFamily(std::string_view instance_type) {
  static const RE2 kFamily(
      // These are the families of AWS, Google Cloud, Azure and IBM.
      R"((?i)^((p|gr?)\d[\w-]*\.|(a[2-9]x?|g[2-9])-|(standard_)?n[cdgv]|gx\d))"
      // The other clouds put the GPU's own name in the instance type.
      R"(|gpu|^\d+x[-_]|\b([abhv][12]00|g[bh][23]00|l40s?|mi[23]\d\dx?|rtx))");
  return RE2::PartialMatch(instance_type, kFamily);
}

void ReadSize(const Task& task, NodePod& pod, Workload& job) {
  for (const Field& field : task.AcceleratorsInUse()) {
    for (const AcceleratorItem& item : ListAccelerators(field)) ReadAccelerator(item.text, item.field, pod, job);
  }
  double most_cpus = 1;
  for (const Field& field : task.InUse("cpus")) {
    const double cpus = ParseCpus(ScalarText(field)).value_or(0);
    most_cpus = std::max(most_cpus, cpus);
    pod.Need("cpu", AmountOf(cpus), field);
  }
  for (const Field& field : task.InUse("memory")) {
    const Memory memory = ParseMemory(ScalarText(field)).value_or(Memory());
    pod.Need("memory", AmountOf(memory.gigabytes * (memory.per_cpu ? most_cpus : 1), "Gi"), field);
  }
  std::set<const Cell*> in_catalog;
  for (const Field& field : task.InUse("instance_type")) {
    if (!ReadInstanceType(field, pod, job)) in_catalog.insert(&field.cell());
  }
  for (const Alternative& alternative : task.alternatives) {
    const Field field = alternative["instance_type"];
    if (alternative.accelerators() || in_catalog.erase(&field.cell()) == 0) continue;
    job.choices.unsized.push_back({field, IsOfGpuFamily(field.text())});
    job.unchecked = "the size of an instance_type is known only to SkyPilot, so limits do not count it";
  }
}

void ReadImages(const Task& task, NodePod& pod) {
  // An inherited image_id is read once for clouds that run containers, and once for the others.
  std::set<std::pair<const Cell*, bool>> seen;
  for (const Alternative& alternative : task.alternatives) {
    const Field field = alternative["image_id"];
    const bool containers = RunsContainers(alternative.infra);
    if (!field || !seen.emplace(&field.cell(), containers).second) continue;
    const auto add = [&](std::string_view key, const Field& value) {
      const std::string_view image = ContainerImage(key, value.text(), containers);
      // SkyPilot sends a plain image under a null key, which the user never wrote.
      if (!image.empty()) pod.AddImage(image, field.size() > 1 ? value : field);
    };
    add({}, field);
    for (const auto [key, value] : field.members()) add(key, value);
  }
}

// Returns the labels that every alternative has.
Json CommonLabels(const Task& task) {
  Json common = Json::object();
  for (const auto [key, value] : task.alternatives.front().entry["labels"].members()) {
    const auto has_it = [name = key](const Alternative& other) { return other.entry["labels"][name].exists(); };
    if (std::ranges::all_of(task.alternatives, has_it)) common[std::string(key)] = value.ToJson();
  }
  for (const auto [key, value] : task.blocks.front()["labels"].members()) common.emplace(key, value.ToJson());
  return common;
}

Field ActiveWorkspace(const Field& config) { return config["workspaces"][config["active_workspace"].text()]; }

// Returns the `kubernetes` and `ssh` sections that may shape the task's pods, from the task and from SkyPilot's config.
std::vector<Field> PodSections(const Task& task, const Field& config) {
  std::set<std::string_view> contexts;
  std::set<std::string_view> clouds;
  for (const Alternative& alternative : task.alternatives) {
    if (!alternative.infra.may_be_kubernetes()) continue;
    contexts.insert(alternative.infra.region);
    clouds.insert(alternative.infra.cloud);
  }
  std::vector<Field> configs = task.InUse("_cluster_config_overrides");
  configs.insert(configs.begin(), {config, ActiveWorkspace(config), task.root["config"]});

  std::vector<Field> sections;
  for (const Field& source : configs) {
    for (const char* cloud : {"kubernetes", "ssh"}) {
      if (!source[cloud] || !(clouds.contains("") || clouds.contains(cloud))) continue;
      sections.push_back(source[cloud]);
      for (const auto [context, section] : source[cloud]["context_configs"].members()) {
        if (contexts.contains("") || contexts.contains(context)) sections.push_back(section);
      }
    }
  }
  return sections;
}

void KeepIfWritten(const Field& field, std::vector<Field>& fields) {
  if (!field.text().empty()) fields.push_back(field);
}

// Takes the last of `fields` out, or else gives `unwritten`.
Field TakeLast(std::vector<Field>& fields, const Field& unwritten) {
  if (fields.empty()) return unwritten;
  const Field last = fields.back();
  fields.pop_back();
  return last;
}

void ReadPodSettings(const Task& task, const Field& config, NodePod& pod, Workload& job) {
  Choices& choices = job.choices;
  // SkyPilot repeats a task's config in each alternative.
  std::set<std::string> seen;
  // The task's own value replaces the config's, but not one that the config has for a context.
  const bool task_decides_docker = task.root["config"]["kubernetes"]["enable_docker"].exists();
  const auto is_of_config = [&](const Field& section) {
    return std::ranges::any_of(std::array{config["kubernetes"], ActiveWorkspace(config)["kubernetes"]},
                               [&](const Field& each) { return each && &each.cell() == &section.cell(); });
  };
  for (const Field& section : PodSections(task, config)) {
    if (const Field docker = section["enable_docker"]; docker && !(task_decides_docker && is_of_config(section))) {
      if (seen.insert("enable_docker " + docker.Dump()).second) pod.AddDocker(docker);
    }
    const Field pod_config = section["pod_config"];
    if (pod_config && seen.insert(pod_config.Dump()).second) pod.AddPodConfig(pod_config);
    KeepIfWritten(pod_config["spec"]["priorityClassName"], choices.priority_classes);
    for (const Field& metadata : {pod_config["metadata"], section["custom_metadata"]}) {
      KeepIfWritten(metadata["labels"][kKueueQueueLabel], choices.queues);
      KeepIfWritten(metadata["labels"][kKueuePriorityLabel], choices.priority_classes);
    }
    const Field queue = section["quota"]["queue"];
    KeepIfWritten(queue ? queue : section["kueue"]["local_queue_name"], choices.queues);
  }
  for (const Field& block : task.blocks) {
    KeepIfWritten(block["labels"][kKueueQueueLabel], choices.queues);
    KeepIfWritten(block["labels"][kKueuePriorityLabel], choices.priority_classes);
  }
  for (const Field& field : task.InUse("priority_class")) KeepIfWritten(field, choices.priority_classes);

  const bool on_kubernetes = std::ranges::any_of(task.alternatives, &Infra::may_be_kubernetes, &Alternative::infra);
  job.queue = TakeLast(choices.queues, on_kubernetes ? task.root["config"]["kubernetes"]["quota"]["queue"] : Field());
  job.priority_class = TakeLast(choices.priority_classes, task.root["resources"]["priority_class"]);
}

// Returns how many copies of the task a service or a pool may run at once.
int64_t MostCopies(const Field& root) {
  const Field service = root["service"];
  const Field policy = service["replica_policy"];
  const Field pool = root["pool"] ? root["pool"] : service["pool"];
  int64_t most = 1;
  for (const Field& count : {service["replicas"], service["workers"], policy["min_replicas"], policy["max_replicas"],
                             pool["workers"], pool["min_workers"], pool["max_workers"]}) {
    most = std::max(most, count.integer().value_or(0));
  }
  return SaturatingAdd(most, std::max<int64_t>(policy["num_overprovision"].integer().value_or(0), 0));
}

// If SkyPilot sent the task, notes that in `task` and returns SkyPilot's config. Findings in it point at
// skypilot_config.
Field ReadLaunch(const Context& context, Task& task, Workload& job) {
  const auto launch = context.Find(LaunchContext::kKey).object;
  if (!launch) return {};
  task.from_skypilot = true;
  task.starts_cluster = Contains({"validate", "optimize", "launch"}, launch->Find("request")->text());
  const Derivation itself = {.sources = {{Path{"skypilot_config"}, {.path = {"skypilot_config"}}}}};
  return job.derived.emplace_back(std::make_shared<const Tree>(launch, itself))->root()["skypilot_config"];
}

}  // namespace

bool RunsContainers(const Infra& infra) {
  return Contains({"kubernetes", "ssh", "runpod", "vast", "yotta"}, infra.cloud);
}

std::string_view ContainerImage(std::string_view key, std::string_view value, bool cloud_runs_containers) {
  constexpr std::string_view kPrefix = "docker:";
  value = Trim(value);
  if (value.starts_with(kPrefix)) return value.substr(kPrefix.size());
  return key == "docker" || (cloud_runs_containers && !value.starts_with("skypilot:")) ? value : std::string_view();
}

std::string_view NamespaceOf(const Field& root, const Field& config) {
  const Task task(root);
  const auto first = std::ranges::find_if(task.alternatives, &Infra::may_be_kubernetes, &Alternative::infra);
  if (first == task.alternatives.end()) return {};
  for (const Field& section : {ActiveWorkspace(config)["kubernetes"], config["kubernetes"]}) {
    for (const Field& scope : {section["context_configs"][first->infra.region], section}) {
      if (const std::string_view namespace_name = scope["namespace"].text(); !namespace_name.empty())
        return namespace_name;
    }
  }
  return {};
}

Workload ReadTask(const Field& root, std::string_view namespace_name, const Context& context) {
  // Aliases make a large task of a small text, and a task is held several times: as sent, as edited and as rewritten.
  Budget::Spend(4 * Footprint(root.cell()));
  Workload job(root, namespace_name, context);
  job.name_field = root["name"];
  job.name = job.name_field.text();

  Task task(root);
  const Field config = ReadLaunch(context, task, job);
  NodePod pod;
  ReadSize(task, pod, job);
  ReadImages(task, pod);
  ReadPodSettings(task, config, pod, job);
  const Field derived = job.derived.emplace_back(std::move(pod).Build(CommonLabels(task)))->root();
  job.labels = derived["labels"];

  Role& role = job.roles.emplace_back("nodes", root["resources"], derived["pod"]);
  role.replicas = root["num_nodes"].integer().value_or(1);
  role.has_alternatives = true;
  role.wiring = {.script = root["run"], .needs_cluster_dns = false, .adds_shared_memory = true};
  // With one node, a limit's finding belongs at `resources`.
  if (role.replicas > 1 || (root["num_nodes"] && !root["num_nodes"].integer())) role.replicas_field = root["num_nodes"];
  if (const int64_t copies = MostCopies(root); copies > 1)
    role.max_replicas = SaturatingMultiply(role.replicas, copies);
  kTaskSlot.Fill(job, std::move(task));
  return job;
}

}  // namespace jobgate::skypilot
