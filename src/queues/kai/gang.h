#pragma once

#include "job/plan/planned_job.h"
#include "queues/kai/kai.h"

namespace jobgate::kai {

// One resource of one Queue has too little for the pods that must run together.
struct Excess {
  std::string_view queue;
  std::string_view resource;
  Quantity needed;
  std::string terms;
  Field field;
  Quantity bound;
  Quantity used;
  bool is_quota =
      false;  // The bound is the quota, which holds only for what cannot be preempted. Else it is the limit.
  bool is_stated = true;  // KAI takes a bound that is left out for 0.
  bool size_varies = false;
};

// A job's pods that KAI schedules, and their way up its tree of queues. For any other job, it finds nothing.
class Gang {
 public:
  // `group` is the job's PodGroup, if it has one yet, which says more than its labels.
  explicit Gang(fit::PlannedJob& at, const Field& group = {});

  std::string_view queue() const { return queue_; }
  const Field& queue_field() const { return queue_field_; }
  // Says whether the job surely goes to that queue. The label's key, and the queue for a job with none, are settings.
  bool is_certain() const { return is_certain_; }
  // Says whether the queue and each of its ancestors have been read.
  bool knows_queues() const { return knows_queues_; }

  struct Fault {
    bool is_missing;
    std::string message;
    std::string fix;
  };
  // Returns why KAI schedules nothing from the queue.
  std::optional<Fault> FindFault() const;
  // With `as_it_is`, what the queues' status counts as allocated is taken off.
  std::optional<Excess> FindExcess(bool as_it_is) const;
  // Words an excess in an idle queue.
  std::string Describe(const Excess& excess) const;
  static std::string FixFor(const Excess& excess);

 private:
  bool IsScheduled(const fit::Pod& pod) const;
  void ReadQueueName(const Field& group);
  void ReadQueues();
  bool IsPreemptible() const;
  Field LabelOfJobOrPod(std::string_view key) const;
  Quantity ShareOf(const fit::Pod& pod, std::string_view resource) const;
  fit::Demand LargestDemand(std::string_view resource) const;

  fit::PlannedJob& at_;
  Field group_;
  const fit::Pod* first_ = nullptr;
  std::string_view queue_;
  Field queue_field_;
  bool is_certain_ = false;
  bool knows_queues_ = false;
  std::vector<Field> queues_;  // The job's own comes first, and then its ancestors.
  std::string_view absent_;    // This is the next one, if it does not exist.
};

}  // namespace jobgate::kai
