#include <algorithm>

#include "base/text.h"
#include "policy/requirements.h"

namespace jobgate {
namespace {

// What one pod of a role takes of a limited resource, whose name may be a glob.
Quantity AmountOf(std::string_view limited, const Limits::Exempt& exempt, const Role& role,
                  const ResourceList& requests) {
  if (limited == kResourceClaims) return Quantity(CountClaims(role.spec));
  const auto left_out = exempt.find(limited);
  Quantity amount;
  for (const auto& [resource, request] : requests) {
    if (left_out != exempt.end() && std::ranges::count(left_out->second, resource) > 0) continue;
    if (MatchesGlob(limited, resource)) amount = amount + request;
  }
  return amount;
}

Field FieldThatAsksFor(std::string_view limited, const Role& role) {
  for (const Container& container : role.containers) {
    for (const char* side : {"requests", "limits"}) {
      for (const auto [resource, amount] : container.field["resources"][side].members()) {
        if (MatchesGlob(limited, resource)) return amount;
      }
    }
  }
  return role.spec;
}

// Holds what each role's pod requests, with one choice of the LimitRanges' defaults.
struct PodSizes {
  bool certain = true;
  ContainerDefaults defaults;
  std::vector<ResourceList> requests;

  // Returns the end of a message, if a default adds to what one of `roles` takes of the limited resource.
  std::string Remark(std::string_view limited, std::span<const Role> roles) const {
    for (const auto& [name, amount] : defaults.requests) {
      const std::string_view resource = name;
      const auto states_none = [resource](const Container& container) {
        return !container.field["resources"]["requests"][resource] && !container.field["resources"]["limits"][resource];
      };
      const auto gets_it = [&](const Role& role) { return std::ranges::any_of(role.containers, states_none); };
      if (!MatchesGlob(limited, resource) || std::ranges::none_of(roles, gets_it)) continue;
      return fmt::format("; a LimitRange {} {} to each container that states none", certain ? "gives" : "may give",
                         Measure(amount, resource));
    }
    return "";
  }
};

// Returns the sizes that are sure, and then those that are possible if they differ.
std::vector<PodSizes> SizesUnder(const ResourceList& caps, JobModel& model) {
  std::vector<PodSizes> all;
  for (const ContainerDefaults* given : {&model.default_requests().least, &model.default_requests().most}) {
    ResourceList capped;
    for (const auto& entry : given->requests) {
      const auto covers = [&](const auto& cap) { return MatchesGlob(cap.first, entry.first); };
      if (std::ranges::any_of(caps, covers)) capped.Set(entry.first, entry.second);
    }
    PodSizes sizes{all.empty(), {.requests = capped.Bounded(), .kubernetes_minor = given->kubernetes_minor}};
    if (!all.empty() && all.front().defaults.requests == sizes.defaults.requests) break;
    for (const Role& role : model.job().roles)
      sizes.requests.push_back(PodRequests(role, {.defaults = &sizes.defaults}));
    all.push_back(std::move(sizes));
  }
  return all;
}

// The operator may read more than jobgate does, so under a limit such a value counts as too much.
void RefuseUnread(const Policy& policy, const Field& field, std::string_view limited, std::string fix, Findings& out) {
  out.Error(field,
            fmt::format("{} cannot be read, so it counts as above the limit on {} of policy {}", Show(field), limited,
                        policy.name),
            std::move(fix));
}

void RefuseUnreadCounts(const Policy& policy, const Role& role, std::string_view limited, Findings& out) {
  for (const Field& count : {role.replicas_field, role.max_replicas_field}) {
    if (count && !count.integer()) RefuseUnread(policy, count, limited, "write a whole number", out);
  }
}

void RefuseUnreadAmounts(const Policy& policy, const Role& role, std::string_view limited, Findings& out) {
  const auto check = [&](const Field& amounts) {
    for (const auto [resource, amount] : amounts.members()) {
      if (!MatchesGlob(limited, resource) || Quantity::Read(amount)) continue;
      RefuseUnread(policy, amount, limited, "write a plain amount, such as 8 or 16Gi", out);
    }
  };
  for (const char* side : {"requests", "limits"}) {
    for (const Container& container : role.containers) check(container.field["resources"][side]);
    check(role.spec["resources"][side]);
  }
  check(role.spec["overhead"]);
}

void CheckReplicaLimit(const Policy& policy, const Workload& job, Findings& out) {
  for (const Role& role : job.roles) RefuseUnreadCounts(policy, role, "replicas", out);
  RoleSum sum;
  for (const Role& role : job.roles) sum.Add(role, role.peak_replicas(), Quantity(1));
  const int64_t limit = policy.limits.replicas.value_or(0);
  if (sum.total() <= Quantity(limit)) return;
  out.AddExcess(true, sum.Culprit(&Role::count_field),
                fmt::format("{} = {}, above the {} of policy {}", sum.Terms(false), Count(sum.total().units(), "pod"),
                            limit, policy.name),
                fmt::format("run {} or fewer", Count(limit, "pod")), "replicas", sum.total());
}

void CheckResourceLimits(const Policy& policy, JobModel& model, Findings& out) {
  const std::vector<Role>& roles = model.job().roles;
  const std::vector<PodSizes> all = SizesUnder(policy.limits.resources, model);
  for (const auto& [resource, limit] : policy.limits.resources) {
    for (const PodSizes& sizes : all) {
      RoleSum sum;
      for (size_t i = 0; i < roles.size(); ++i) {
        const Quantity per_pod = AmountOf(resource, policy.limits.exempt, roles[i], sizes.requests[i]);
        if (sizes.certain) RefuseUnreadAmounts(policy, roles[i], resource, out);
        if (sizes.certain && per_pod > Quantity()) RefuseUnreadCounts(policy, roles[i], resource, out);
        sum.Add(roles[i], roles[i].peak_replicas(), per_pod);
      }
      if (sum.total() <= limit) continue;
      out.AddExcess(sizes.certain, sum.Culprit(std::bind_front(FieldThatAsksFor, resource)),
                    fmt::format("{} = {}, above the {} of policy {}{}", sum.Terms(), Measure(sum.total(), resource),
                                limit.str(), policy.name, sizes.Remark(resource, roles)),
                    fmt::format("use fewer replicas or less in each pod, to stay within {}", Measure(limit, resource)),
                    resource, sum.total());
      break;
    }
  }
}

void CheckPodLimits(const Policy& policy, JobModel& model, Findings& out) {
  const std::vector<PodSizes> all = SizesUnder(policy.limits.pod_resources, model);
  for (size_t i = 0; i < model.job().roles.size(); ++i) {
    const Role& role = model.job().roles[i];
    for (const auto& [resource, limit] : policy.limits.pod_resources) {
      RefuseUnreadAmounts(policy, role, resource, out);
      for (const PodSizes& sizes : all) {
        const Quantity amount = AmountOf(resource, policy.limits.pod_exempt, role, sizes.requests[i]);
        if (amount <= limit) continue;
        out.AddExcess(
            sizes.certain, FieldThatAsksFor(resource, role),
            fmt::format("a pod of {} takes {}, above the {} for one pod of policy {}{}", Quote(role.name),
                        Measure(amount, resource), limit.str(), policy.name, sizes.Remark(resource, {&role, 1})),
            fmt::format("ask for {} or less in each pod", Measure(limit, resource)), role.name + " " + resource,
            amount);
        break;
      }
    }
  }
}

void CheckRunTime(const Policy& policy, const Workload& job, Findings& out) {
  const std::chrono::seconds limit = policy.limits.run_time.value_or(std::chrono::seconds());
  if (job.deadlines.empty() && !job.roles.empty()) {
    out.Warn(job.root["spec"] ? job.root["spec"] : job.root,
             fmt::format("this kind of job can have no deadline, so nothing holds it to the {} of policy {}",
                         FormatDuration(limit), policy.name),
             "end it yourself by then, or have the kind left out of the policy's match.kinds");
  }
  for (const Field& deadline : job.deadlines) {
    const std::optional<int64_t> seconds = deadline.integer();
    if (deadline && !seconds) RefuseUnread(policy, deadline, "run time", "write a whole number of seconds", out);
    if (deadline && seconds.value_or(0) <= limit.count()) continue;
    const std::string has =
        seconds ? "the deadline is " + FormatDuration(std::chrono::seconds(*seconds)) : "there is no deadline";
    out.Error(deadline, fmt::format("{}, and policy {} lets a job run for {}", has, policy.name, FormatDuration(limit)),
              deadline.origin().path.StartsWith({"metadata"})
                  ? fmt::format(R"(set the annotation {} to "{}" or less)", kDeadlineAnnotation, limit.count())
                  : fmt::format("set activeDeadlineSeconds to {} or less", limit.count()))
        .magnitude = seconds ? static_cast<double>(*seconds) : std::numeric_limits<double>::max();
  }
}

bool LimitsGpus(const Policy& policy) {
  const auto has_gpus = [](const ResourceList& limits) {
    return std::ranges::any_of(
        limits, [](const auto& limit) { return IsGpuResource(limit.first) || MatchesGlob(limit.first, kNvidiaGpu); });
  };
  return has_gpus(policy.limits.resources) || has_gpus(policy.limits.pod_resources) ||
         !policy.allowed_accelerators.empty();
}

void CheckSizeIsKnown(const Policy& policy, const Workload& job, Findings& out) {
  for (const auto& [field, has_gpus] : job.choices.unsized) {
    const bool refused = policy.limits.refuse_unknown_size || has_gpus;
    out.Add(refused ? Severity::kError : Severity::kWarning, field.origin(),
            fmt::format("how many GPUs {} has is unknown, so policy {} cannot count them", Show(field), policy.name),
            has_gpus ? "add the accelerators that it has, as in accelerators: H100:8"
                     : "add the accelerators that it has, or ask for cpus and memory in its place");
  }
}

constexpr Requirement kLimitRequirements[] = {
    {{.id = "policy/replicas",
      .why = "The job has more pods than limits.replicas. An elastic job counts at its maximum.",
      .example = "limits: {replicas: 2}",
      .fix = "Run fewer replicas, or ask the platform team for an exception."},
     {Concern::kSize, [](const Policy& policy) { return policy.limits.replicas.has_value(); }, CheckReplicaLimit}},
    {{.id = "policy/resources",
      .why = "Summed over its roles and replicas, the job takes more of a resource than limits.resources.",
      .example = "limits: {resources: {nvidia.com/gpu: 2}}",
      .fix = "Use fewer replicas or less in each pod, or ask the platform team for an exception."},
     {.concern = Concern::kSize,
      .stated = [](const Policy& policy) { return !policy.limits.resources.empty(); },
      .of_model = CheckResourceLimits}},
    {{.id = "policy/pod-resources",
      .why = "One pod takes more of a resource than limits.podResources.",
      .example = "limits: {podResources: {nvidia.com/gpu: 1}}",
      .fix = "Spread the work over more pods that each ask for less."},
     {.concern = Concern::kSize,
      .stated = [](const Policy& policy) { return !policy.limits.pod_resources.empty(); },
      .of_model = CheckPodLimits}},
    {{.id = kUnknownSizeRuleId,
      .why =
          "A SkyPilot task names an instance_type and no accelerators, so a limit on GPUs cannot count them. This "
          "is an error for a well-known family of GPU machines, such as p5, a3 or ND. For any other it is a warning, "
          "unless limits.refuseUnknownSize is set.",
      .example = "limits: {resources: {nvidia.com/gpu: 8}, refuseUnknownSize: true}",
      .fix = "Write the accelerators beside the instance_type."},
     {Concern::kSize, [](const Policy& policy) { return policy.limits.refuse_unknown_size || LimitsGpus(policy); },
      CheckSizeIsKnown}},
    {{.id = "policy/run-time",
      .why = "The job has no deadline, or one longer than limits.runTime. A kind that can have none gets a warning.",
      .example = "limits: {runTime: 72h}",
      .fix = "Set activeDeadlineSeconds where the finding points."},
     {Concern::kRunTime, [](const Policy& policy) { return policy.limits.run_time.has_value(); }, CheckRunTime}},
};

}  // namespace

std::span<const Requirement> LimitRequirements() { return kLimitRequirements; }

}  // namespace jobgate
