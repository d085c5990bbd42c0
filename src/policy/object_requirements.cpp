#include <algorithm>

#include "base/text.h"
#include "kube/owner.h"
#include "kube/versions.h"
#include "policy/requirements.h"

namespace jobgate {
namespace {

void CheckRequiredLabels(const Policy& policy, const Workload& job, Findings& out) {
  for (const std::string_view label : policy.required_labels) {
    if (!job.labels[label].text().empty()) continue;
    out.Error(job.labels[label], fmt::format("policy {} requires the label {}", policy.name, Quote(label)),
              fmt::format("add \"{}: VALUE\" under {}", label, job.labels.origin().path.str()));
  }
}

void CheckAllowed(const Policy& policy, const Field& field, const std::vector<std::string>& allowed,
                  std::string_view what, Findings& out) {
  if (field.text().empty() || MatchesAnyGlob(allowed, field.text())) return;
  out.Error(field, fmt::format("policy {} does not allow the {} {}", policy.name, what, Show(field)),
            "use " + ListChoices(allowed));
}

// Says whether a label is the kind's own field over again.
bool IsSameField(const Field& own, const Field& label) {
  return own && (&own.cell() == &label.cell() || (own == label && own.origin().path == label.origin().path));
}

// Returns `own`, and then each queue system's label of one sort.
std::vector<Field> WithLabels(const Field& own, const Policy& policy, const Workload& job,
                              std::string_view QueueSystemInfo::*key) {
  std::vector<Field> fields = {own};
  for (const QueueSystem* system : policy.known_queue_systems) {
    const std::string_view label = system->info().*key;
    if (!label.empty() && !IsSameField(own, job.labels[label])) fields.push_back(job.labels[label]);
  }
  return fields;
}

// Returns every field in which the job may name a queue of `system`, or with null, of any system.
std::vector<Field> QueueFields(const QueueSystem* system, const Policy& policy, const Workload& job) {
  const Field own = system != nullptr ? system->QueueField(job) : job.queue;
  if (own.nowhere()) return {};
  return system != nullptr ? std::vector{own} : WithLabels(own, policy, job, &QueueSystemInfo::queue_label);
}

void CheckNamedQueues(const Policy& policy, const Workload& job, Findings& out) {
  const auto check = [&](const Field& field) { CheckAllowed(policy, field, policy.allowed_queues, "queue", out); };
  const QueueSystem* meant = policy.queue_system;
  // A queue system also takes a queue from the pods themselves.
  for (const Role& role : job.roles) {
    for (const QueueSystem* system : policy.known_queue_systems) {
      if (meant != nullptr && meant != system) continue;
      const QueueSystemInfo& info = system->info();
      if (!info.queue_label.empty()) check(role.pod["metadata"]["labels"][info.queue_label]);
      if (!info.queue_annotation.empty()) check(role.pod["metadata"]["annotations"][info.queue_annotation]);
    }
  }
  const std::vector<Field> fields = QueueFields(meant, policy, job);
  if (fields.empty()) return;
  std::ranges::for_each(fields, check);
  if (meant == nullptr || (meant->info().suspends_jobs && job.suspend.nowhere()))
    std::ranges::for_each(job.choices.queues, check);
}

// A Kubeflow job has a field for Volcano's queue, which nothing reads in a cluster without Volcano. Returns the system
// that queues such a job by a label, if the cluster surely has that one and no other; else null.
const QueueSystem* OnlySystemOfCluster(const Policy& policy, const Workload& job) {
  if (GroupOf(job.root["apiVersion"].text()) != "kubeflow.org" || job.suspend.nowhere() ||
      !job.labels[kJobQueueLabel].text().empty() || !job.context->has_cluster())
    return nullptr;
  const QueueSystem* only = nullptr;
  for (const QueueSystem* system : policy.known_queue_systems) {
    const QueueSystemInfo& info = system->info();
    if (info.must_be_stated) continue;
    // Whoever asks may be forbidden to list a system's queues. One CRD that can be read shows that another is absent.
    const bool has_crd = job.context->Find({kCrdResource, {}, info.queue_type.resource()}).object != nullptr;
    const bool is_served = IsServed(info.queue_type, job, job.queue.text().empty() ? "default" : job.queue.text());
    if (info.suspends_jobs && has_crd && is_served) {
      only = system;
    } else if (has_crd || is_served || (!info.scheduler_name.empty() && NamesScheduler(job, info.scheduler_name))) {
      return nullptr;
    }
  }
  return only;
}

void CheckQueues(const Policy& policy, const Workload& job, Findings& out) {
  CheckNamedQueues(policy, job, out);
  const QueueSystem* meant = policy.queue_system != nullptr ? policy.queue_system : OnlySystemOfCluster(policy, job);
  const std::vector<Field> fields = QueueFields(meant, policy, job);
  if (fields.empty()) return;
  const auto counts = [&](const Field& field) {
    const auto is_its_label = [&](const QueueSystem* system) {
      return system->info().must_be_stated && system != policy.queue_system &&
             IsSameField(field, system->QueueField(job));
    };
    return !field.text().empty() && std::ranges::none_of(policy.known_queue_systems, is_its_label);
  };
  const bool named = std::ranges::any_of(fields, counts);
  const bool means_label = meant != nullptr && meant->info().suspends_jobs && !job.suspend.nowhere();
  // Leaving the queue out must not be the way around the list.
  const bool falls_back = !means_label && !job.default_queue.empty() && fields.front().text().empty();
  if (falls_back ? MatchesAnyGlob(policy.allowed_queues, job.default_queue) : named) return;
  out.Error(fields.front(),
            fmt::format("the job names no queue{}, and policy {} requires one",
                        means_label ? fmt::format(" of {}'s", meant->info().name) : "", policy.name),
            (means_label ? "set this label to " : "use ") + ListChoices(policy.allowed_queues));
}

void CheckPriorityClasses(const Policy& policy, const Workload& job, Findings& out) {
  std::vector<Field> fields = WithLabels(job.priority_class, policy, job, &QueueSystemInfo::priority_label);
  fields.insert(fields.end(), job.choices.priority_classes.begin(), job.choices.priority_classes.end());
  for (const Role& role : job.roles) {
    fields.push_back(role.spec["priorityClassName"]);
    for (const QueueSystem* system : policy.known_queue_systems) {
      const std::string_view label = system->info().priority_label;
      if (!label.empty()) fields.push_back(role.pod["metadata"]["labels"][label]);
    }
  }
  for (const Field& field : fields) CheckAllowed(policy, field, policy.allowed_priority_classes, "priority class", out);
}

// SkyPilot reads a type's name in any case.
void CheckAcceleratorTypes(const Policy& policy, const Workload& job, Findings& out) {
  for (const auto& [type, field] : job.choices.accelerators) {
    const auto allows = [name = Lower(type)](const std::string& glob) { return MatchesGlob(Lower(glob), name); };
    if (std::ranges::any_of(policy.allowed_accelerators, allows)) continue;
    out.Error(field, fmt::format("policy {} does not allow the accelerator {}", policy.name, Quote(type)),
              "use " + ListChoices(policy.allowed_accelerators));
  }
}

constexpr Requirement kObjectRequirements[] = {
    {{.id = "policy/label",
      .why = "The job lacks one of requiredLabels, or its value is empty.",
      .example = "requiredLabels: [cost-centre]",
      .fix = "Add the label under metadata.labels."},
     {Concern::kObject, [](const Policy& policy) { return !policy.required_labels.empty(); }, CheckRequiredLabels}},
    {{.id = "policy/queue",
      .why = "The job names no queue, or one that is not among allowedQueues, in its own field or in Kueue's label.",
      .example = "allowedQueues: [research]",
      .fix = "Name an allowed queue."},
     {Concern::kObject, [](const Policy& policy) { return !policy.allowed_queues.empty(); }, CheckQueues,
      CheckNamedQueues}},
    {{.id = "policy/priority-class",
      .why = "The job or one of its pods names a priority class that is not among allowedPriorityClasses.",
      .example = "allowedPriorityClasses: [batch-low]",
      .fix = "Name an allowed class, or none."},
     {Concern::kPods, [](const Policy& policy) { return !policy.allowed_priority_classes.empty(); },
      CheckPriorityClasses}},
    {{.id = "policy/accelerator",
      .why = "A SkyPilot task names an accelerator, in any of its alternatives, that is not among allowedAccelerators.",
      .example = "allowedAccelerators: [T4]",
      .fix = "Name only allowed types."},
     {Concern::kPods, [](const Policy& policy) { return !policy.allowed_accelerators.empty(); },
      CheckAcceleratorTypes}},
};

}  // namespace

std::span<const Requirement> ObjectRequirements() { return kObjectRequirements; }

}  // namespace jobgate
