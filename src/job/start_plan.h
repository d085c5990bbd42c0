#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "job/workload.h"

namespace jobgate {

// Pods that must exist at the same time, or the job gets nowhere.
struct Stage {
  std::vector<int64_t> counts;  // It has a count for each of the job's roles.
  int64_t total = 0;            // If this is more than their sum, the job's other pods make up the rest.
};

// An init container that a controller adds, as it is shipped. An administrator may have replaced it.
struct AddedContainer {
  struct Amount {
    std::string_view resource;
    std::string_view request;
    std::string_view limit;
  };
  std::string_view name;
  std::vector<Amount> amounts;
};

// Groups of pods, each of which must have one rack, zone or the like to itself.
struct ExclusiveGroups {
  Field topology;             // It names the nodes' label.
  std::vector<size_t> roles;  // Each role's pods in a stage are shared out evenly among the groups.
  int64_t groups = 1;
};

// What a job needs in order to start, as far as its pod templates do not say.
struct StartPlan {
  // Needs every pod of every role at once.
  explicit StartPlan(const Workload& job) : stages(1) {
    for (const Role& role : job.roles) stages[0].counts.push_back(std::max<int64_t>(role.replicas, 0));
  }

  // Suits a job whose pods do not wait for each other, and so can run in waves.
  static StartPlan OnePodAtATime(const Workload& job) {
    StartPlan plan(job);
    const std::vector<int64_t> all = std::move(plan.stages.front().counts);
    plan.stages.assign(all.size(), {.counts = std::vector<int64_t>(all.size())});
    for (size_t i = 0; i < all.size(); ++i) plan.stages[i].counts[i] = std::min<int64_t>(all[i], 1);
    return plan;
  }

  std::vector<Stage> stages;  // Each may end before the next begins.
  std::vector<ExclusiveGroups> exclusive;

  std::vector<AddedContainer> containers;  // These give the sizes of PodAdditions::init_containers.
  std::string_view role_label;             // Each pod has this label, with its role's name in lower case.
  // The operator creates a ServiceAccount for this role's pods.
  const Role* makes_account_for = nullptr;
  bool scheduler_is_a_setting = false;   // The operator's flags decide whether a gang scheduler queues the job.
  Field priority_class;                  // Pods that name no class get this one.
  std::vector<Field> claims;             // These name the claims that every pod mounts.
  std::vector<std::string> made_claims;  // The controller creates the claims of these names.
};

}  // namespace jobgate
