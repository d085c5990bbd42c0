#include "kinds/volcano/minimums.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "job/kind/kind.h"
#include "kube/quantity.h"

namespace jobgate::volcano {
namespace {

const Path kMinimumsPath = {"metadata", "annotations", std::string(kMinimumsAnnotation)};

// Returns the author's minimum from an entry of kMinimumsAnnotation, if the entry's lowered value is still `current`.
std::optional<int64_t> AuthoredValue(const Field& entry, int64_t current) {
  const std::optional<int64_t> authored = entry.item(0).integer();
  if (!authored || entry.item(1).integer() != current || *authored < current || *authored > INT32_MAX) return {};
  return authored;
}

int64_t WrittenJobMinimum(const Job& job) { return job.spec["minAvailable"].integer().value_or(0); }

// Works out the minimums of the job `before` at the sizes of `tasks`, and writes those that the update did not set.
class MinimumsChange {
 public:
  // Borrows all but `tasks`, which are those of `job`, at their new sizes.
  MinimumsChange(const Workload& job, const Workload& before, std::vector<Task> tasks, Edits& edits)
      : job_(JobOf(job)),
        before_(JobOf(before)),
        tasks_(std::move(tasks)),
        edits_(edits),
        old_record_(ReadJsonAnnotation(before.root, kMinimumsAnnotation)),
        sent_record_(ReadJsonAnnotation(job.root, kMinimumsAnnotation)) {}

  void Write() {
    for (Task& task : tasks_) WriteTaskMinimum(task);
    WriteJobMinimum();
    if (record_.empty()) return edits_.Remove(kMinimumsPath);
    record_["v"] = 1;
    edits_.Set(kMinimumsPath, DumpJson(record_));
  }

 private:
  // A minimum that an update sets is the author's, unless the update also has its entry in the annotation, as the
  // controller's updates do.
  int64_t AuthoredTaskMinimum(const Task& task, const Task& old) {
    const bool set_by_update = task.field["minAvailable"] && task.minimum != old.minimum;
    const Tree record(set_by_update ? sent_record_ : old_record_);
    const Field entry = record.root()["tasks"][task.name];
    if (set_by_update) return AuthoredValue(entry, task.minimum).value_or(task.minimum);
    std::optional<int64_t> authored = AuthoredValue(entry, old.minimum);
    if (!authored && old.replicas == 0 && task.replicas > 0) {
      guessed_ = true;
      authored = task.replicas;
    }
    // A minimum that is left out stands for all of the task's pods.
    return std::max(authored.value_or(old.minimum), task.field["minAvailable"] ? 0 : task.replicas);
  }

  void WriteTaskMinimum(Task& task) {
    const Task& old = before_.tasks[task.index];
    if (!old.field["minAvailable"] || task.field["partitionPolicy"]) {
      if (!task.field["minAvailable"] && !task.field["partitionPolicy"]) task.minimum = task.replicas;
      guessed_ = guessed_ || (old.replicas == 0 && task.replicas > 0);
      authored_minimums_ = SaturatingAdd(authored_minimums_, task.minimum);
      return;
    }
    const int64_t authored = AuthoredTaskMinimum(task, old);
    authored_minimums_ = SaturatingAdd(authored_minimums_, authored);
    if (!task.field["minAvailable"] || task.minimum == old.minimum) {
      task.minimum = std::min(authored, task.replicas);
      edits_.Set({"spec", "tasks", task.index, "minAvailable"}, task.minimum);
    }
    if (task.minimum < authored || task.replicas == 0) record_["tasks"][task.name] = {authored, task.minimum};
  }

  // Keeps two things true if they were: that the job's minimum is no more than the sum of the tasks', and that the gang
  // can start without the tasks that wait.
  void WriteJobMinimum() {
    const int64_t stored = WrittenJobMinimum(before_);
    const Gang old_gang(before_.tasks);
    const Gang gang(tasks_);
    if (const int64_t sent = WrittenJobMinimum(job_); job_.spec["minAvailable"] && sent != stored) {
      const Tree record(sent_record_);
      if (const auto authored = AuthoredValue(record.root()["job"], sent)) record_["job"] = {*authored, sent};
      return;
    }
    const Tree record(old_record_);
    const bool unknown =
        gang.replicas > old_gang.replicas && (stored == 0 || (guessed_ && stored == old_gang.minimums));
    const int64_t authored =
        AuthoredValue(record.root()["job"], stored).value_or(unknown ? std::max<int64_t>(gang.minimums, 1) : stored);
    int64_t minimum = std::min({authored, gang.replicas, authored <= authored_minimums_ ? gang.minimums : authored});
    if (MayUseGangs(job_) && stored <= old_gang.LargestThatStarts()) {
      minimum = std::min(minimum, gang.LargestThatStarts());
    }
    minimum = std::clamp<int64_t>(minimum, 0, INT32_MAX);
    if (minimum != stored || before_.spec["minAvailable"]) edits_.Set({"spec", "minAvailable"}, minimum);
    if (minimum < authored || gang.replicas == 0) record_["job"] = {authored, minimum};
  }

  const Job& job_;
  const Job& before_;
  std::vector<Task> tasks_;
  Edits& edits_;
  const Document old_record_;
  const Document sent_record_;
  Json record_ = Json::object();
  int64_t authored_minimums_ = 0;
  bool guessed_ = false;  // A task grows from 0, and nothing says what minimum its author wanted.
};

}  // namespace

void ScaleMinimums(const Workload& job, const Task& task, int64_t replicas, Edits& edits) {
  std::vector<Task> tasks = JobOf(job).tasks;
  tasks[task.index].replicas = replicas;
  MinimumsChange(job, job, std::move(tasks), edits).Write();
}

void KeepMinimumsInStep(const Workload& job, const Workload& before, Edits& edits) {
  const std::vector<Task>& tasks = JobOf(job).tasks;
  const std::vector<Task>& old_tasks = JobOf(before).tasks;
  const auto is_sound = [](const Task& task) {
    return task.field.is_object() && task.replicas >= 0 && task.replicas <= INT32_MAX;
  };
  if (std::ranges::equal(tasks, old_tasks, {}, &Task::name, &Task::name) && std::ranges::all_of(tasks, is_sound) &&
      !std::ranges::equal(tasks, old_tasks, {}, &Task::replicas, &Task::replicas)) {
    MinimumsChange(job, before, tasks, edits).Write();
  } else if (const Field record = before.root["metadata"]["annotations"][kMinimumsAnnotation]) {
    edits.Default(kMinimumsPath, record.cell());
  }
}

}  // namespace jobgate::volcano
