#include "base/text.h"
#include "kinds/volcano/job.h"
#include "kinds/volcano/volcano.h"
#include "validate/checks.h"
#include "validate/pod/feature_gates.h"

namespace jobgate::volcano {
namespace {

size_t PodNameLength(const Workload& job, const Task& task, int64_t index) {
  return job.name.size() + task.name.size() + std::to_string(index).size() + 2;
}

std::string PodName(const Workload& job, const Task& task, int64_t index) {
  return Quote(fmt::format("{}-{}-{}", job.name, task.name, index));
}

// The last pod's name is also a host name if the svc plugin is on.
bool NamesHosts(const Job& job, const Task& task) {
  return job.FindPlugin("svc") != nullptr && task.replicas > 0 && task.pod_spec()["hostname"].text().empty();
}

// Volcano's webhook tries the task's position in place of a pod's index.
int64_t LongestCheckedIndex(const Job& job, const Task& task) {
  const auto position = static_cast<int64_t>(task.index);
  return NamesHosts(job, task) ? std::max(position, task.replicas - 1) : position;
}

void ReportPodName(const Workload& workload, const Task& task, const Field& at, Findings& out) {
  const int64_t index = LongestCheckedIndex(JobOf(workload), task);
  const size_t length = PodNameLength(workload, task, index);
  out.Error(at,
            fmt::format("the pod name {} has {} characters, and Volcano allows {}", PodName(workload, task, index),
                        length, kMaxLabelLength),
            fmt::format("shorten the job's or the task's name by {}",
                        Count(static_cast<int64_t>(length - kMaxLabelLength), "character")));
}

bool PodNameFits(const Workload& job, const Task& task) {
  return PodNameLength(job, task, static_cast<int64_t>(task.index)) <= kMaxLabelLength;
}

// Blames the longer of the two names, and the job's only once, for the task that needs the most room.
void CheckPodNames(const Workload& workload, Findings& out) {
  const Job& job = JobOf(workload);
  const Task* longest = nullptr;
  for (const Task& task : job.tasks) {
    if (PodNameFits(workload, task) || out.Broken(task.field["name"])) continue;
    if (task.name.size() > workload.name.size()) {
      ReportPodName(workload, task, task.field["name"], out);
    } else if (longest == nullptr || task.name.size() >= longest->name.size()) {
      longest = &task;
    }
  }
  if (longest != nullptr) ReportPodName(workload, *longest, workload.name_field, out);
}

void CheckHostNames(const Workload& workload, Findings& out) {
  const Job& job = JobOf(workload);
  for (const Task& task : job.tasks) {
    if (!NamesHosts(job, task) || !PodNameFits(workload, task)) continue;
    const size_t length = PodNameLength(workload, task, task.replicas - 1);
    if (length <= kMaxLabelLength) continue;
    const size_t digits = kMaxLabelLength + 1 - PodNameLength(workload, task, 0);
    out.Error(
           task.field["replicas"],
           fmt::format("with {} the last host name, {}, has {} characters, and the limit is {}",
                       Count(task.replicas, "replica"), PodName(workload, task, task.replicas - 1), length,
                       kMaxLabelLength),
           fmt::format("use at most 1{} replicas, or a shorter name for the job or the task", std::string(digits, '0')))
        .magnitude = static_cast<double>(task.replicas);
  }
}

void CheckChildNames(const Workload& workload, Findings& out) {
  const Job& job = JobOf(workload);
  if (workload.name.empty()) return;
  const auto check = [&](bool used, std::string_view suffix, NameFormat format, std::string_view what) {
    if (used) CheckChildName(workload, workload.name + std::string(suffix), format, what, out);
  };
  check(job.spec["volumes"].size() > 0, "-xxxxxxxxxxxx", NameFormat::kDnsLabel, "the pod volume");
  check(job.FindPlugin("ray") != nullptr, "-head-svc", pod::ServiceNameFormat(workload), "the ray plugin's Service");
  check(job.FindPlugin("svc") != nullptr, "", pod::ServiceNameFormat(workload), "the svc plugin's Service");
  check(job.FindPlugin("ssh") != nullptr, "-ssh", NameFormat::kDnsLabel, "the ssh plugin's volume");
}

constexpr Rule kNameRules[] = {
    {{.id = "volcano/child-name",
      .why = "Volcano names Services and pod volumes after the job, and never checks those names, so the job gets no "
             "pods. With spec.volumes the name may have 50 characters, with ray 54; with svc, ssh or volumes it may "
             "have no dot, and with svc no leading digit.",
      .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: llama-3.1}
spec:
  plugins: {svc: []}
  tasks:
    - {name: worker, replicas: 2, template: ...})",
      .fix = "Use a short name of lower-case letters, digits and hyphens that starts with a letter."},
     {CheckChildNames}},
    {{.id = "volcano/pod-name",
      .why = "Pods are named job-task-index, and Volcano refuses a job for which that passes 63 characters.",
      .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: detector-with-frozen-backbone-and-cosine-schedule}
spec:
  tasks:
    - {name: parameter-server, replicas: 2, template: ...})",
      .fix = "Shorten the name of the job or the task."},
     {CheckPodNames}},
    {{.id = "volcano/host-name",
      .why = "With the svc plugin, which mpi, pytorch, tensorflow and ray turn on, a pod's name is its host name. "
             "Volcano does not check the last pod's, and a pod whose host name passes 63 characters is refused.",
      .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: detector-with-frozen-backbone-and-cosine-schedule-rev2}
spec:
  plugins: {svc: []}
  tasks:
    - {name: worker, replicas: 11, template: ...})",
      .fix = "Shorten the name of the job or the task, or use fewer replicas."},
     {CheckHostNames}},
};

}  // namespace

RuleTable NameRules() { return kNameRules; }

}  // namespace jobgate::volcano
