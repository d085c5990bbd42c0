#include <algorithm>

#include "base/text.h"
#include "kinds/volcano/job.h"
#include "kinds/volcano/volcano.h"
#include "validate/checks.h"

namespace jobgate::volcano {
namespace {

constexpr int64_t kMaxPort = 65535;

// A port that a plugin opens in containers that lack it.
struct PluginPort {
  std::string_view plugin;
  std::string_view flag;
  std::string_view name;
};
constexpr PluginPort kPluginPorts[] = {
    {"mpi", "port", "mpijob-port"},        {"pytorch", "port", "pytorchjob-port"}, {"ray", "port", "gcs"},
    {"ray", "dashboardPort", "dashboard"}, {"ray", "clientPort", "client-server"},
};

const Field& PlaceOf(const Plugin& plugin, const PluginFlag& flag) {
  return flag.argument ? flag.argument : plugin.field;
}

const Task* TaskOf(const Job& job, const Plugin& plugin, std::string_view flag) {
  return job.FindTask(plugin.Flag(flag).value);
}

void CheckPluginNames(const Workload& workload, Findings& out) {
  const Job& job = JobOf(workload);
  for (const auto [name, arguments] : job.spec["plugins"].members()) {
    if (job.FindPlugin(name) != nullptr) continue;
    out.Error(arguments, fmt::format("Volcano has no job plugin {}", Quote(name)), SuggestOneOf(name, PluginNames()))
        .edit = RespellKey(name, PluginNames());
  }
}

std::string SuggestFlag(const Plugin& plugin, std::string_view name) {
  if (plugin.flags.empty()) return fmt::format("write {}: [], as it takes no arguments", plugin.name);
  std::vector<std::string_view> names;
  names.reserve(plugin.flags.size());
  for (const PluginFlag& flag : plugin.flags) names.push_back(flag.name);
  if (const std::string_view close = Closest(name, names); !close.empty())
    return fmt::format("write --{}=VALUE", close);
  return fmt::format("write --FLAG=VALUE, where FLAG is {}", ListOf(names));
}

// An argument of the ssh plugin may be a private key, so only what looks like a flag's name is shown.
std::string DescribeFault(const Plugin& plugin, const ArgumentFault& fault) {
  using enum ArgumentFault::Cause;
  if (fault.cause == kNoValue) return fmt::format("--{} has no value", fault.flag);
  if (fault.cause == kBadValue)
    return fmt::format("--{} cannot be {}", fault.flag, Quote(plugin.Flag(fault.flag).value));
  if (fault.cause == kUnknownFlag) {
    return fmt::format("it has no flag {}", Quote(fault.flag.substr(0, fault.flag.find_first_of(" \n"))));
  }
  return fmt::format("{} is not a flag", plugin.name == "ssh" ? "this" : Show(fault.argument));
}

bool OpensPorts(const Job& job, const Plugin& plugin) {
  return plugin.name != "pytorch" || TaskOf(job, plugin, "master") != nullptr;
}

bool IsOpenedPort(const Job& job, const Plugin& plugin, std::string_view flag) {
  const auto matches = [&](const PluginPort& port) { return port.plugin == plugin.name && port.flag == flag; };
  return std::ranges::any_of(kPluginPorts, matches) && OpensPorts(job, plugin);
}

void CheckArguments(const Workload& workload, Findings& out) {
  const Job& job = JobOf(workload);
  for (const Plugin& plugin : job.plugins) {
    if (!plugin.fault) continue;
    const ArgumentFault& fault = *plugin.fault;
    if (fault.cause == ArgumentFault::Cause::kBadValue && IsOpenedPort(job, plugin, fault.flag)) continue;
    out.Warn(
        fault.argument,
        fmt::format("the {} plugin ignores its arguments from here on: {}", plugin.name, DescribeFault(plugin, fault)),
        SuggestFlag(plugin, fault.flag.substr(0, fault.flag.find(' '))));
  }
}

// What comes of a flag that names no task. Other roles are optional, unless an argument names them.
struct NeededTask {
  std::string_view plugin;
  std::string_view flag;
  Severity severity;
  std::string_view outcome;
};
constexpr NeededTask kNeededTasks[] = {
    {"mpi", "master", Severity::kError, "Volcano refuses the job"},
    {"mpi", "worker", Severity::kWarning, "the master gets no MPI_HOST"},
    {"pytorch", "master", Severity::kWarning, "no pod gets MASTER_ADDR, RANK or WORLD_SIZE"},
    {"ray", "head", Severity::kError, "no pod is ever created"},
};

void CheckTaskFlag(const Job& job, const Plugin& plugin, const PluginFlag& flag, Findings& out) {
  if (flag.type != FlagType::kTask || job.FindTask(flag.value) != nullptr) return;
  const auto* needed = std::ranges::find_if(
      kNeededTasks, [&](const NeededTask& row) { return row.plugin == plugin.name && row.flag == flag.name; });
  const bool optional = needed == std::end(kNeededTasks);
  if (optional && !flag.argument) return;
  out.Add(optional ? Severity::kWarning : needed->severity, PlaceOf(plugin, flag).origin(),
          fmt::format("the {} plugin's {} is task {}, which the job lacks, so {}", plugin.name, flag.name,
                      Quote(flag.value), optional ? "no pod has that role" : needed->outcome),
          fmt::format("name a task {}, or pass --{}=TASK with a task that the job has", Quote(flag.value), flag.name));
}

void CheckRayContainer(const Job& job, const Plugin& ray, std::string_view role, std::string_view flag, Findings& out) {
  const Task* task = TaskOf(job, ray, role);
  if (task == nullptr) return;
  const Field containers = task->pod_spec()["containers"];
  if (containers.size() == 0 || out.Broken(containers)) return;
  const std::string_view name = ray.Flag(flag).value;
  if (const Field container = containers.find("name", name); !container) {
    out.Warn(containers,
             fmt::format("the ray plugin starts Ray in a container named {}, and there is none", Quote(name)),
             fmt::format("rename the container, or pass --{}=NAME to the plugin", flag));
  } else if (container["command"].size() > 0) {
    out.Warn(container["command"], "the ray plugin replaces this command with `ray start`",
             "remove command, or run it in another container");
  }
}

void CheckRoleSizes(const Job& job, const Plugin& plugin, Findings& out) {
  if (plugin.name == "mpi") {
    const Task* worker = TaskOf(job, plugin, "worker");
    if (worker == nullptr || worker->field["replicas"].integer() != 0) return;
    out.Warn(worker->field["replicas"], "with 0 workers, the MPI master gets an empty MPI_HOST", "use 1 or more");
  } else if (plugin.name == "pytorch") {
    const Task* master = TaskOf(job, plugin, "master");
    if (master == nullptr || master->replicas <= 1) return;
    out.Warn(master->field["replicas"],
             fmt::format("all {} masters get RANK=0 from the pytorch plugin", master->replicas),
             "use 1 master, and move the others to the worker task");
  }
}

void CheckTensorFlowRoles(const Job& job, const Plugin& plugin, Findings& out) {
  const auto accounted_for = [&](const PluginFlag& flag) {
    return flag.type == FlagType::kTask && (flag.argument || job.FindTask(flag.value) != nullptr);
  };
  if (Gang(job.tasks).replicas <= 1 || std::ranges::any_of(plugin.flags, accounted_for)) return;
  out.Warn(plugin.field, "no task is named ps, worker, chief or evaluator, so the cluster in TF_CONFIG is empty",
           "rename the tasks, or pass --worker=TASK to the plugin");
}

void CheckPluginTasks(const Workload& workload, Findings& out) {
  const Job& job = JobOf(workload);
  if (job.plugins.empty() || !TaskNamesAreKnown(job, out)) return;
  for (const Plugin& plugin : job.plugins) {
    if (out.Broken(plugin.field)) continue;
    for (const PluginFlag& flag : plugin.flags) CheckTaskFlag(job, plugin, flag, out);
    CheckRoleSizes(job, plugin, out);
    if (plugin.name == "tensorflow") CheckTensorFlowRoles(job, plugin, out);
    if (plugin.name == "ray") {
      CheckRayContainer(job, plugin, "head", "headContainer", out);
      CheckRayContainer(job, plugin, "worker", "workerContainer", out);
    }
  }
}

bool GetsPort(const Job& job, const Plugin& plugin, const Role& role, const Container& container) {
  if (plugin.name == "ray") {
    return role.name == plugin.Flag("head").value && container.name == plugin.Flag("headContainer").value;
  }
  if (plugin.name == "pytorch") return !container.init;
  return role.name != plugin.Flag("master").value || TaskOf(job, plugin, "worker") != nullptr;
}

bool HasPort(const Container& container, int64_t number) {
  bool found = false;
  for (const Field port : container.field["ports"].items()) found = found || port["containerPort"].integer() == number;
  return found;
}

void CheckAddedPort(const Job& job, const Plugin& plugin, const PluginPort& port, int64_t number, const Role& role,
                    Findings& out) {
  int opened_on_host = 0;
  for (const Container& container : role.containers) {
    if (HasPort(container, number) || !GetsPort(job, plugin, role, container)) continue;
    if (const Field same_name = container.field["ports"].find("name", port.name);
        same_name && !out.Broken(same_name["containerPort"])) {
      out.Error(
          same_name["name"],
          fmt::format("the {} plugin adds port {} under the name {} too, and a pod may not repeat it", plugin.name,
                      number, Quote(port.name)),
          fmt::format("rename this port, or pass --{}={} to the plugin", port.flag, Show(same_name["containerPort"])));
    }
    if (!container.init && role.spec["hostNetwork"].is_true() && ++opened_on_host == 2) {
      out.Error(role.spec["hostNetwork"],
                fmt::format("the {} plugin opens port {} in every container, and on the host's network only one may",
                            plugin.name, number),
                "remove hostNetwork, or move the other containers to initContainers with restartPolicy: Always");
    }
  }
}

void CheckPluginPorts(const Workload& workload, Findings& out) {
  const Job& job = JobOf(workload);
  std::vector<int64_t> ray_ports;
  for (const PluginPort& port : kPluginPorts) {
    const Plugin* plugin = job.FindPlugin(port.plugin);
    if (plugin == nullptr || !OpensPorts(job, *plugin)) continue;
    const PluginFlag& flag = plugin->Flag(port.flag);
    // Go's parser leaves 0 in a flag that it could not read.
    const int64_t number = ParseGoInteger(flag.value).value_or(0);
    if (number < 1 || number > kMaxPort) {
      out.Error(flag.argument, fmt::format("--{} is {}, which is no port", flag.name, Quote(flag.value)),
                "use a number from 1 to 65535");
    } else if (port.plugin == "ray" && std::ranges::count(ray_ports, number) > 0) {
      out.Error(PlaceOf(*plugin, flag), fmt::format("the ray plugin's Service would have port {} twice", number),
                "give --port, --dashboardPort and --clientPort different numbers");
    } else {
      if (port.plugin == "ray") ray_ports.push_back(number);
      for (const Role& role : workload.roles) CheckAddedPort(job, *plugin, port, number, role, out);
    }
  }
}

constexpr Rule kPluginRules[] = {
    {{.id = "volcano/plugin",
      .why = "Volcano refuses a job that names a plugin that it does not have. Turn this rule off for a build of "
             "Volcano with plugins of your own.",
      .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  plugins: {horovod: []}
  tasks:
    - {name: worker, replicas: 2, template: ...})",
      .fix = "Use env, svc, ssh, mpi, pytorch, tensorflow, ray or hcclrank."},
     {CheckPluginNames}},
    {{.id = "volcano/plugin-arguments",
      .severity = Severity::kWarning,
      .why =
          "A plugin stops reading its arguments, and tells no one, at the first bare word, unknown flag or bad value.",
      .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  plugins: {ssh: ["--port=2222"]}
  tasks:
    - {name: worker, replicas: 2, template: ...})",
      .fix = "Write each argument as --flag=value, with a flag that the plugin has."},
     {CheckArguments}},
    {{.id = "volcano/plugin-tasks",
      .why = "Plugins find their tasks and containers by name. mpi with no master is refused, ray with no head gets no "
             "pods, and otherwise the pods start without what they need to find each other.",
      .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  plugins: {mpi: []}
  tasks:
    - {name: launcher, replicas: 1, template: ...}
    - {name: worker, replicas: 2, template: ...})",
      .fix = "Use the names that the plugin expects, or pass yours, as in --master=launcher."},
     {CheckPluginTasks}},
    {{.id = "volcano/plugin-port",
      .why = "The mpi, pytorch and ray plugins add ports to containers after Volcano has checked the template. A port "
             "that is out of range, or that repeats a name or a host port, gets every pod refused.",
      .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  plugins: {pytorch: ["--port=$PORT"]}
  tasks:
    - {name: master, replicas: 1, template: ...})",
      .fix = "Pass a plain number from 1 to 65535, the same as in the container's port of that name."},
     {CheckPluginPorts}},
};

}  // namespace

RuleTable PluginRules() { return kPluginRules; }

}  // namespace jobgate::volcano
