#include <algorithm>

#include "base/text.h"
#include "kinds/volcano/job.h"
#include "kinds/volcano/volcano.h"
#include "kube/quantity.h"

namespace jobgate::volcano {
namespace {

void CheckTasks(const Workload& workload, Findings& out) {
  const Job& job = JobOf(workload);
  if (job.tasks.empty()) {
    out.Error(job.spec["tasks"], "the job has no tasks", "add a task with a name, replicas and a template");
  }
  for (const Task& task : job.tasks) {
    if (!task.pod_spec()) {
      out.Error(task.pod_spec()["containers"], fmt::format("task {} has no pod", Quote(task.name)),
                "add a template with at least one container");
    }
    const size_t first = job.FindTask(task.name)->index;
    if (first == task.index) continue;
    out.Error(task.field["name"], fmt::format("tasks[{}] is named {} too", first, Quote(task.name)),
              "give each task its own name");
  }
}

void CheckReplicasGiven(const Workload& workload, Findings& out) {
  const Job& job = JobOf(workload);
  if (job.stored) return;
  for (const Task& task : job.tasks) {
    if (task.field["replicas"] || !task.field.is_object()) continue;
    out.Warn(task.field["replicas"],
             fmt::format("task {} gets no pods, since replicas defaults to 0", Quote(task.name)),
             "add replicas: 1, or the number of pods that you want");
  }
}

void CheckPartitions(const Workload& workload, Findings& out) {
  for (const Task& task : JobOf(workload).tasks) {
    const Field policy = task.field["partitionPolicy"];
    if (!policy || out.Broken(policy) || out.Broken(task.field["replicas"])) continue;
    const int64_t size = policy["partitionSize"].integer().value_or(0);
    const int64_t total = policy["totalPartitions"].integer().value_or(0);
    const int64_t least = policy["minPartitions"].integer().value_or(0);
    if (const int64_t pods = SaturatingMultiply(total, size); pods != task.replicas) {
      out.Error(task.field["replicas"],
                fmt::format("replicas is {}, but {} of {} make {}", task.replicas, Count(total, "partition"),
                            Count(size, "pod"), pods),
                fmt::format("set replicas to {}, or change partitionPolicy", pods));
    } else if (least > total) {
      out.Error(policy["minPartitions"], fmt::format("minPartitions is {}, but there are only {}", least, total),
                fmt::format("lower it to {} or less", total));
    } else if (const int64_t needed = SaturatingMultiply(least, size); least > 0 && needed != task.minimum) {
      out.Error(task.field["minAvailable"],
                fmt::format("minAvailable is {}, but minPartitions asks for {}", task.minimum, Count(needed, "pod")),
                fmt::format("set it to {}, or leave it out", needed));
    }
  }
}

void CheckMinimums(const Workload& workload, Findings& out) {
  const Job& job = JobOf(workload);
  for (const Task& task : job.tasks) {
    // volcano/partitions reports a minimum that comes from minPartitions.
    const bool derived = task.field["partitionPolicy"]["minPartitions"].integer() > 0;
    if (task.minimum <= task.replicas || derived || out.Broken(task.field["replicas"])) continue;
    out.Error(task.field["minAvailable"],
              fmt::format("minAvailable is {}, but task {} has only {}", task.minimum, Quote(task.name),
                          Count(task.replicas, "pod")),
              fmt::format("lower it to {} or less, or raise replicas", task.replicas));
  }
  const int64_t pods = Gang(job.tasks).replicas;
  if (job.spec["minAvailable"].integer() > pods && ReplicasAreKnown(job, out)) {
    out.Error(job.spec["minAvailable"],
              fmt::format("minAvailable is {}, but the tasks have only {} in all", job.minimum, Count(pods, "pod")),
              fmt::format("lower it to {} or less, or raise a task's replicas", pods));
  }
}

void CheckMinSuccess(const Workload& workload, Findings& out) {
  const Job& job = JobOf(workload);
  const Field field = job.spec["minSuccess"];
  if (!field) return;
  const int64_t pods = Gang(job.tasks).replicas;
  if (field.integer() <= pods || !ReplicasAreKnown(job, out)) return;
  out.Warn(field,
           fmt::format("minSuccess is {} and the tasks have {}, so the job fails even if all succeed", Show(field),
                       Count(pods, "pod")),
           "lower it to the number of pods that must succeed");
}

void CheckMaxRetry(const Workload& workload, Findings& out) {
  const auto check = [&](const Field& field) {
    if (field.integer() != 0) return;
    out.Warn(field, fmt::format("Volcano reads maxRetry: 0 as not set, and makes it {}", kDefaultMaxRetry),
             "use 1, the least that it keeps");
  };
  const Job& job = JobOf(workload);
  check(job.spec["maxRetry"]);
  for (const Task& task : job.tasks) check(task.field["maxRetry"]);
}

void CheckNetworkTopology(const Workload& workload, Findings& out) {
  const auto check = [&](const Field& topology) {
    if (!topology["highestTierAllowed"] || topology["highestTierName"].text().empty()) return;
    out.Error(topology["highestTierName"],
              fmt::format("the highest tier is given both by name ({}) and by number ({})",
                          Show(topology["highestTierName"]), Show(topology["highestTierAllowed"])),
              "remove highestTierName or highestTierAllowed");
  };
  const Job& job = JobOf(workload);
  check(job.spec["networkTopology"]);
  for (const Task& task : job.tasks) check(task.field["partitionPolicy"]["networkTopology"]);
}

void CheckNumaPolicy(const Role& role, const Container& container, Findings& out) {
  const std::string_view policy = role.field["topologyPolicy"].text();
  if (!Contains({"best-effort", "restricted", "single-numa-node"}, policy)) return;
  const Field resources = container.field["resources"];
  // Volcano looks at limits only if there are no requests of any kind.
  const bool by_limit = resources["requests"].size() == 0 && resources["limits"].size() > 0;
  const Field cpu = resources[by_limit ? "limits" : "requests"]["cpu"];
  const std::optional<Quantity> amount = Quantity::Read(cpu);
  if (cpu && !amount) return;
  if (amount && amount->millis() != 0 && amount->millis() % 1000 == 0) return;
  out.Error(cpu,
            fmt::format("topologyPolicy {} needs whole CPUs, and container {} asks for {}", policy,
                        Quote(container.name), cpu ? Show(cpu) : "none"),
            fmt::format("set cpu to {}, or remove topologyPolicy", amount ? std::max<int64_t>(amount->units(), 1) : 1));
}

constexpr Rule kTaskRules[] = {
    {{.id = "volcano/tasks",
      .why = "Volcano refuses a job with no tasks, a task with no pod, or two of one name. A task with no name is "
             "called default0, default1 and so on, by its position.",
      .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  tasks:
    - {name: worker, replicas: 1, template: ...}
    - {name: worker, replicas: 2, template: ...})",
      .fix = "List at least one task, and give each its own name."},
     {CheckTasks}},
    {{.id = "volcano/replicas-omitted",
      .severity = Severity::kWarning,
      .why = "A Volcano task's replicas default to 0, not 1, so the task runs no pods.",
      .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  tasks:
    - {name: worker, template: ...})",
      .fix = "Write replicas, even when it is 1 or 0."},
     {.on_create = CheckReplicasGiven}},
    {{.id = "volcano/partitions",
      .why = "Volcano refuses a partitioned task whose replicas or minimum are not the product of its partitions and "
             "their size.",
      .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  tasks:
    - name: worker
      replicas: 6
      partitionPolicy: {totalPartitions: 4, partitionSize: 2}
      template: ...)",
      .fix = "Make replicas equal totalPartitions times partitionSize, and leave the task's minAvailable out."},
     {CheckPartitions}},
    {{.id = "volcano/min-available",
      .why = "A gang cannot need more pods than there are. Volcano refuses such a job.",
      .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  minAvailable: 4
  tasks:
    - {name: worker, replicas: 3, template: ...})",
      .fix = "Lower minAvailable, or raise replicas."},
     {CheckMinimums}},
    {{.id = "volcano/min-success",
      .severity = Severity::kWarning,
      .why = "A job that needs more successes than it has pods ends as Failed, however well they do.",
      .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  minSuccess: 3
  tasks:
    - {name: worker, replicas: 2, template: ...})",
      .fix = "Lower minSuccess to the number of pods, or leave it out."},
     {CheckMinSuccess}},
    {{.id = "volcano/max-retry-zero",
      .severity = Severity::kWarning,
      .why = "Volcano's webhook cannot tell maxRetry: 0 from an absent field, and replaces it with 3.",
      .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  tasks:
    - {name: worker, replicas: 2, maxRetry: 0, template: ...})",
      .fix = "Use maxRetry: 1. For no retry at all, use restartPolicy: Never and no policy that restarts.",
      .before_mutators = true},
     {.on_create = CheckMaxRetry}},
    {{.id = "volcano/network-topology",
      .why = "Volcano refuses a network topology that gives its highest tier both by number and by name.",
      .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  networkTopology: {highestTierAllowed: 2, highestTierName: rack}
  tasks:
    - {name: worker, replicas: 2, template: ...})",
      .fix = "Keep one of highestTierAllowed and highestTierName."},
     {CheckNetworkTopology}},
    {{.id = "volcano/numa-cpus",
      .why = "A task with a NUMA topologyPolicy is refused unless every container, init containers too, requests a "
             "whole number of CPUs.",
      .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  tasks:
    - name: worker
      replicas: 2
      topologyPolicy: single-numa-node
      template:
        spec:
          restartPolicy: Never
          containers:
            - {name: main, image: "trainer:1.0", resources: {requests: {cpu: 1500m}}})",
      .fix = "Request whole CPUs in each container, or remove topologyPolicy."},
     {EachContainer<CheckNumaPolicy>}},
};

}  // namespace

RuleTable TaskRules() { return kTaskRules; }

}  // namespace jobgate::volcano
