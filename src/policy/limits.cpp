#include "policy/limits.h"

#include <algorithm>

#include "base/text.h"

namespace jobgate {
namespace {

// What one pod of a role takes of a limited resource, whose name may be a glob.
Quantity AmountOf(std::string_view limited, const Limits::Exempt& exempt, const Role& role,
                  const ResourceList& requests) {
  if (limited == kResourceClaims) return Quantity(CountClaims(role.spec));
  Quantity amount;
  for (const auto& [resource, request] : requests) {
    if (CapCounts(limited, exempt, resource)) amount = amount + request;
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

ResourceTest MatchingGlob(std::string_view glob) {
  return [glob](std::string_view resource) { return MatchesGlob(glob, resource); };
}

// Whether a role gets devices of the capped resource under another name, as through a claim.
bool HasClaimsUnder(const GpuTally::Share& share, const Workload& job, const Role& role) {
  return std::ranges::any_of(GpusOf(job, role).sources,
                             [&](const GpuSource& source) { return share(source) > Gpus(); });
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

// Holds what some pods take of one capped resource, and how to say so.
struct Usage {
  Quantity total;
  std::string terms;
  std::string measured;
  std::string ways;
  Field culprit;
};

// Returns nothing unless the roles take more than `limit`. With `one_pod`, there is one role, and it counts once.
std::optional<Usage> FindExcess(const Workload& job, std::span<const Role> roles, bool one_pod,
                                std::string_view resource, const Quantity& limit, const Limits::Exempt& exempt,
                                const PodSizes& sizes) {
  const auto each = [&](const Role& role) {
    return AmountOf(resource, exempt, role, sizes.requests[static_cast<size_t>(&role - job.roles.data())]);
  };
  const auto count = [one_pod](const Role& role) { return one_pod ? 1 : role.peak_replicas(); };
  const GpuTally::Share claims = ClaimsUnder(resource, exempt);
  if (resource.find_first_of("/*?") != std::string_view::npos &&
      std::ranges::any_of(roles, [&](const Role& role) { return HasClaimsUnder(claims, job, role); })) {
    GpuTally tally;
    for (const Role& role : roles) tally.Add(role, count(role), GpusOf(job, role), claims, Gpus(each(role)));
    if (tally.total() <= Gpus(limit)) return std::nullopt;
    const auto largest = std::ranges::max_element(roles, {}, each);
    return Usage{tally.total().quantity(), tally.Terms(), tally.total().Measured(), tally.Ways(),
                 tally.Culprit().nowhere() ? FieldThatAsksFor(resource, *largest) : tally.Culprit()};
  }
  RoleSum sum;
  for (const Role& role : roles) sum.Add(role, count(role), each(role));
  if (sum.total() <= limit) return std::nullopt;
  return Usage{
      sum.total(), sum.Terms(), Measure(sum.total(), resource), "",
      one_pod ? FieldThatAsksFor(resource, roles[0]) : sum.Culprit(std::bind_front(FieldThatAsksFor, resource))};
}

void CheckResourceLimits(const Policy& policy, JobModel& model, Findings& out) {
  const Workload& job = model.job();
  const Limits::Exempt& exempt = policy.limits.exempt;
  const std::vector<PodSizes> all = SizesUnder(policy.limits.resources, model);
  for (const auto& [resource, limit] : policy.limits.resources) {
    for (size_t i = 0; i < job.roles.size(); ++i) {
      const Role& role = job.roles[i];
      RefuseUnreadAmounts(policy, role, resource, MatchingGlob(resource), out);
      if (AmountOf(resource, exempt, role, all.front().requests[i]) > Quantity() ||
          (CountClaims(role.spec) > 0 && HasClaimsUnder(ClaimsUnder(resource, exempt), job, role)))
        RefuseUnreadCounts(policy, role, resource, out);
    }
    for (const PodSizes& sizes : all) {
      const std::optional<Usage> usage = FindExcess(job, job.roles, false, resource, limit, exempt, sizes);
      if (!usage) continue;
      out.AddExcess(sizes.certain, usage->culprit,
                    fmt::format("{} = {}, above the {} of policy {}{}{}", usage->terms, usage->measured, limit.str(),
                                policy.name, usage->ways, sizes.Remark(resource, job.roles)),
                    fmt::format("use fewer replicas or less in each pod, to stay within {}", Measure(limit, resource)),
                    resource, usage->total);
      break;
    }
  }
}

void CheckPodLimits(const Policy& policy, JobModel& model, Findings& out) {
  const std::vector<PodSizes> all = SizesUnder(policy.limits.pod_resources, model);
  for (const Role& role : model.job().roles) {
    for (const auto& [resource, limit] : policy.limits.pod_resources) {
      RefuseUnreadAmounts(policy, role, resource, MatchingGlob(resource), out);
      for (const PodSizes& sizes : all) {
        const std::optional<Usage> usage =
            FindExcess(model.job(), {&role, 1}, true, resource, limit, policy.limits.pod_exempt, sizes);
        if (!usage) continue;
        out.AddExcess(
            sizes.certain, usage->culprit,
            fmt::format("a pod of {} takes {}, above the {} for one pod of policy {}{}{}", Quote(role.name),
                        usage->measured, limit.str(), policy.name, usage->ways, sizes.Remark(resource, {&role, 1})),
            fmt::format("ask for {} or less in each pod", Measure(limit, resource)), role.name + " " + resource,
            usage->total);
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

bool LimitsGpus(const Policy& policy) { return CapsGpus(policy) || !policy.allowed_accelerators.empty(); }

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
    {{.id = "policy/gpus",
      .why = "Summed over its roles and replicas, the job gets more accelerators than limits.gpus, whether it asks for "
             "whole devices, slices, fractions or resource claims.",
      .example = "limits: {gpus: 2}",
      .fix = "Use fewer replicas or less in each pod, or ask the platform team for an exception."},
     {.concern = Concern::kSize,
      .stated = [](const Policy& policy) { return policy.limits.gpus.has_value(); },
      .of_model = CheckGpuLimit}},
    {{.id = "policy/pod-gpus",
      .why = "One pod gets more accelerators than limits.podGpus.",
      .example = "limits: {podGpus: 1}",
      .fix = "Spread the work over more pods that each ask for less."},
     {.concern = Concern::kSize,
      .stated = [](const Policy& policy) { return policy.limits.pod_gpus.has_value(); },
      .of_model = CheckPodGpuLimit}},
    {{.id = kUncountedGpusRuleId,
      .severity = Severity::kWarning,
      .why = "The job may get accelerators that the policy's cap on GPUs does not count: through a template or a claim "
             "that cannot be found, a device class or a resource that is not known, a variable such as "
             "NVIDIA_VISIBLE_DEVICES, or a resource that limits.resources does not name.",
      .example = "limits: {resources: {amd.com/gpu: 2}}",
      .fix = "Cap GPUs with limits.gpus, and list the cluster's own resources and classes under accelerators."},
     {Concern::kSize, CapsGpus, CheckGpusAreCounted}},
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

void RefuseUnreadCounts(const Policy& policy, const Role& role, std::string_view limited, Findings& out) {
  for (const Field& count : {role.replicas_field, role.max_replicas_field}) {
    if (count && !count.integer()) RefuseUnread(policy, count, limited, "write a whole number", out);
  }
}

void RefuseUnreadAmounts(const Policy& policy, const Role& role, std::string_view limited,
                         const ResourceTest& is_limited, Findings& out) {
  const auto check = [&](const Field& amounts) {
    for (const auto [resource, amount] : amounts.members()) {
      if (Quantity::Read(amount) || !is_limited(resource)) continue;
      RefuseUnread(policy, amount, limited, "write a plain amount, such as 8 or 16Gi", out);
    }
  };
  for (const char* side : {"requests", "limits"}) {
    for (const Container& container : role.containers) check(container.field["resources"][side]);
    check(role.spec["resources"][side]);
  }
  check(role.spec["overhead"]);
}

bool CapCounts(std::string_view cap, const Limits::Exempt& exempt, std::string_view resource) {
  const auto left_out = exempt.find(cap);
  return (left_out == exempt.end() || std::ranges::count(left_out->second, resource) == 0) &&
         MatchesGlob(cap, resource);
}

std::span<const Requirement> LimitRequirements() { return kLimitRequirements; }

}  // namespace jobgate
