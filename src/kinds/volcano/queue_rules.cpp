#include "base/text.h"
#include "kinds/volcano/job.h"
#include "kinds/volcano/volcano.h"
#include "kube/names.h"

namespace jobgate::volcano {
namespace {

std::string_view QueueName(const Workload& job) { return job.queue ? job.queue.text() : kDefaultQueue; }

bool CanTakeJobs(std::string_view queue) { return queue != "root" && queue.size() <= kMaxLabelLength; }

void CheckQueueName(const Workload& job, Findings& out) {
  const std::string_view queue = QueueName(job);
  if (CanTakeJobs(queue)) return;
  if (queue == "root") {
    out.Error(job.queue, R"(the queue "root" only holds other queues)",
              "name a queue that has no children, or leave queue out");
  } else {
    out.Error(job.queue,
              fmt::format("the queue name {} has {} characters, and must fit a pod label of {}", Quote(queue),
                          queue.size(), kMaxLabelLength),
              "use a queue with a shorter name");
  }
}

void CheckQueueState(const Workload& job, Findings& out) {
  const std::string_view name = QueueName(job);
  if (name.empty() || !CanTakeJobs(name)) return;
  const Lookup queue = FindQueue(*job.context, name);
  if (queue.absent) {
    out.Warn(job.queue, fmt::format("the queue {} does not exist, and Volcano takes no job until it does", Quote(name)),
             "create it, or pick one from `kubectl get queues.scheduling.volcano.sh`");
  }
  if (!queue.object) return;
  const Tree tree(*queue.object);
  const std::string_view state = tree.root()["status"]["state"].text();
  if (state == "Closed" || state == "Closing") {
    out.Error(
        job.queue, fmt::format("the queue {} is {}, and takes no new jobs", Quote(name), Lower(state)),
        "pick an open one from `kubectl get queues.scheduling.volcano.sh`, or ask the platform team to open this one");
  }
}

constexpr Rule kQueueRules[] = {
    {{.id = "volcano/queue-name",
      .why = "The root queue takes no jobs, and a queue name above 63 characters cannot be put in a pod's label.",
      .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  queue: root
  tasks:
    - {name: worker, replicas: 2, template: ...})",
      .fix = "Name a queue that has no children."},
     {CheckQueueName}},
    {{.id = "volcano/queue-state",
      .why = "Volcano refuses a new job unless its queue exists and is open. A missing queue is only a warning, since "
             "it may have been created a moment ago.",
      .example = R"(apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: research}
status: {state: Closed}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  queue: research
  tasks:
    - {name: worker, replicas: 2, template: ...})",
      .fix = "Use an open queue, or create or open this one.",
      .needs_context = true,
      .stalls_job = true},
     {.on_create = CheckQueueState}},
};

}  // namespace

RuleTable QueueRules() { return kQueueRules; }

}  // namespace jobgate::volcano
