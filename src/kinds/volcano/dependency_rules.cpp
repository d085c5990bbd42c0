#include <algorithm>

#include "base/keyed_hash.h"
#include "base/text.h"
#include "kinds/volcano/job.h"
#include "kinds/volcano/volcano.h"

namespace jobgate::volcano {
namespace {

// Holds, for each task, the indexes of the tasks that it waits for.
using Dependencies = std::vector<std::vector<size_t>>;

bool AnyTaskWaits(const Job& job) { return std::ranges::any_of(job.tasks, &Task::waits); }

Dependencies ReadDependencies(const Job& job) {
  Dependencies awaited(job.tasks.size());
  for (const Task& task : job.tasks) {
    for (const Field name : task.field["dependsOn"]["name"].items()) {
      if (const Task* other = job.FindTask(name.text())) awaited[task.index].push_back(other->index);
    }
  }
  return awaited;
}

// Returns the tasks of one cycle, each waiting for the next, or an empty list. The search is depth-first, and keeps its
// own stack so that a long chain cannot overflow the thread's.
std::vector<size_t> FindCycle(const Dependencies& awaited) {
  std::vector<size_t> followed(awaited.size());
  std::vector<bool> on_trail(awaited.size());
  std::vector<size_t> trail;
  for (size_t start = 0; start < awaited.size(); ++start) {
    trail.push_back(start);
    while (!trail.empty()) {
      const size_t task = trail.back();
      on_trail[task] = followed[task] < awaited[task].size();
      if (!on_trail[task]) {
        trail.pop_back();
        continue;
      }
      const size_t next = awaited[task][followed[task]++];
      if (on_trail[next]) return {std::ranges::find(trail, next), trail.end()};
      trail.push_back(next);
    }
  }
  return {};
}

void ReportCycle(const Job& job, const std::vector<size_t>& cycle, Findings& out) {
  constexpr size_t kMaxShown = 5;
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(cycle.size(), kMaxShown); ++i) names.push_back(Quote(job.tasks[cycle[i]].name));
  if (cycle.size() > kMaxShown) names.emplace_back("...");
  names.push_back(names.front());
  out.Error(job.tasks[cycle.front()].field["dependsOn"]["name"],
            fmt::format("dependsOn goes in a circle: {}", Join(names, " -> ")), "remove one of these dependencies");
}

void CheckAwaitedNames(const Job& job, const Task& task, Findings& out) {
  TextSet<std::string_view> seen;
  for (const Field name : task.field["dependsOn"]["name"].items()) {
    if (job.FindTask(name.text()) == nullptr) {
      out.Error(name, fmt::format("there is no task {} to wait for", Show(name)), SuggestTask(job, name.text()));
    } else if (!seen.insert(name.text()).second) {
      out.Error(name, fmt::format("{} is listed twice, which Volcano takes for a cycle", Show(name)), "list it once");
    }
  }
}

void CheckDependsOn(const Workload& workload, Findings& out) {
  const Job& job = JobOf(workload);
  if (!AnyTaskWaits(job) || !TaskNamesAreKnown(job, out)) return;
  for (const Task& task : job.tasks) {
    CheckAwaitedNames(job, task, out);
    const Field iteration = task.field["dependsOn"]["iteration"];
    if (Contains({"", "any", "all"}, iteration.text())) continue;
    out.Warn(iteration, fmt::format("Volcano reads iteration {} as all", Show(iteration)), "use any or all");
  }
  if (const auto cycle = FindCycle(ReadDependencies(job)); !cycle.empty()) ReportCycle(job, cycle, out);
}

// Whether nothing that other rules report would make the sums misleading.
bool GangIsWellFormed(const Job& job, const Gang& gang, const Findings& out) {
  const auto sound = [&](const Task& task) {
    return task.minimum <= task.replicas && !out.Broken(task.field["minAvailable"]) &&
           !out.Broken(task.field["dependsOn"]);
  };
  return job.minimum <= gang.replicas && ReplicasAreKnown(job, out) && std::ranges::all_of(job.tasks, sound) &&
         FindCycle(ReadDependencies(job)).empty();
}

void CheckGangDeadlock(const Workload& workload, Findings& out) {
  const Job& job = JobOf(workload);
  if (!AnyTaskWaits(job)) return;
  const Gang gang(job.tasks);
  const int64_t largest = gang.LargestThatStarts();
  if (job.minimum <= largest || !GangIsWellFormed(job, gang, out)) return;
  const Task* waiting = nullptr;
  bool certain = false;
  bool possible = false;
  for (const Task& task : job.tasks) {
    if (gang.held_back[task.index]) {
      if (waiting == nullptr || (waiting->minimum == 0 && task.minimum > 0)) waiting = &task;
      continue;
    }
    // A scheduler of another name may be Volcano's too.
    certain = certain || SchedulerOf(job, task) == kSchedulerName;
    possible = possible || SchedulerOf(job, task) != "default-scheduler";
  }
  if (waiting == nullptr || !possible) return;
  out.Add(certain ? Severity::kError : Severity::kWarning, job.spec["minAvailable"].origin(),
          fmt::format("{}the job never starts: its gang of {} needs pods of task {}, which dependsOn holds back until "
                      "the gang runs",
                      certain ? "" : "if its scheduler is Volcano's, ", job.minimum, Quote(waiting->name)),
          largest > 0 ? fmt::format("set minAvailable to {} or less, or remove dependsOn", largest)
                      : "give the waiting tasks minAvailable: 0, or remove dependsOn");
}

constexpr Rule kDependencyRules[] = {
    {{.id = "volcano/depends-on",
      .why = "Volcano refuses a job whose dependsOn lists form a cycle, name an unknown task, or name one twice.",
      .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  minAvailable: 2
  tasks:
    - {name: master, replicas: 1, dependsOn: {name: [workers]}, template: ...}
    - {name: worker, replicas: 2, template: ...})",
      .fix = "Name each awaited task once, exactly, and let at least one task wait for nothing."},
     {CheckDependsOn}},
    {{.id = "volcano/gang-deadlock",
      .why = "A waiting task's pods are created only once others run, and the gang scheduler runs none until the whole "
             "gang exists. By default the gang is every pod, so such a job stays Pending for ever.",
      .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  tasks:
    - {name: master, replicas: 1, dependsOn: {name: [worker]}, template: ...}
    - {name: worker, replicas: 4, template: ...})",
      .fix = "Set the job's minAvailable to the pods that wait for nothing, and below the sum of the tasks' minimums."},
     {CheckGangDeadlock}},
};

}  // namespace

RuleTable DependencyRules() { return kDependencyRules; }

}  // namespace jobgate::volcano
