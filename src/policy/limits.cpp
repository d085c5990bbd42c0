#include <algorithm>

#include "base/text.h"
#include "policy/requirements.h"

namespace jobgate {
namespace {

// What one pod of a role takes of a limited resource, whose name may be a glob.
Quantity AmountOf(std::string_view limited, const Limits::Exempt& exempt, const Role& role,
                  const ResourceAmounts& requests) {
  if (limited == kResourceClaims) return Quantity(static_cast<int64_t>(role.spec["resourceClaims"].size()));
  const auto left_out = exempt.find(limited);
  Quantity amount;
  for (const auto& [resource, request] : requests) {
    if (left_out != exempt.end() && std::ranges::count(left_out->second, resource) > 0) continue;
    if (MatchesGlob(limited, resource)) amount = amount + request;
  }
  return amount;
}

std::string WithUnit(const Quantity& amount, std::string_view resource) {
  if (resource == kNvidiaGpu) return amount.str() + (amount == Quantity(1) ? " GPU" : " GPUs");
  if (resource == "cpu") return amount.str() + " CPUs";
  return fmt::format("{} of {}", amount.str(), resource);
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

// Adds up the roles' shares, and words the sum only if it is too great.
class RoleSum {
 public:
  void Add(const Role& role, const Quantity& per_pod) {
    const Quantity share = per_pod * role.peak_replicas();
    if (share == Quantity()) return;
    terms_.emplace_back(&role, per_pod);
    total_ = total_ + share;
    if (share <= largest_share_) return;
    largest_share_ = share;
    largest_ = &role;
  }

  const Quantity& total() const { return total_; }
  // The field to change, in the role that takes most: its count, or what its only pod asks of `resource`.
  Field Culprit(std::string_view resource = {}) const {
    const Role& role = *largest_;
    if (role.max_replicas > role.replicas && role.max_replicas_field) return role.max_replicas_field;
    if (role.peak_replicas() == 1 && !resource.empty()) return FieldThatAsksFor(resource, role);
    return role.replicas_field.nowhere() ? role.field : role.replicas_field;
  }

  // "Master 1 × 8 + Worker 9 × 8".
  std::string Terms(bool with_amounts) const {
    constexpr size_t kMostTerms = 8;
    constexpr size_t kLongestName = 63;
    std::vector<std::string> terms;
    for (const auto& [role, per_pod] : terms_) {
      if (terms.size() == kMostTerms) {
        terms.push_back(fmt::format("{} more", terms_.size() - kMostTerms));
        break;
      }
      terms.push_back(fmt::format("{} {}{}{}", Shorten(role->name, kLongestName), role->peak_replicas(),
                                  role->max_replicas > role->replicas ? " (elastic maximum)" : "",
                                  with_amounts ? " \u00d7 " + per_pod.str() : ""));
    }
    return Join(terms, " + ");
  }

 private:
  std::vector<std::pair<const Role*, Quantity>> terms_;
  Quantity total_;
  Quantity largest_share_;
  const Role* largest_ = nullptr;
};

void SetSize(Finding& finding, std::string subject, const Quantity& amount) {
  finding.subject = std::move(subject);
  finding.magnitude = amount.approximate();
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
  for (const Role& role : job.roles) sum.Add(role, Quantity(1));
  const int64_t limit = policy.limits.replicas.value_or(0);
  if (sum.total() <= Quantity(limit)) return;
  SetSize(out.Error(sum.Culprit(),
                    fmt::format("{} = {}, above the {} of policy {}", sum.Terms(false),
                                Count(sum.total().units(), "pod"), limit, policy.name),
                    fmt::format("run {} or fewer", Count(limit, "pod"))),
          "replicas", sum.total());
}

void CheckResourceLimits(const Policy& policy, const Workload& job, Findings& out) {
  std::vector<ResourceAmounts> requests;
  requests.reserve(job.roles.size());
  for (const Role& role : job.roles) requests.push_back(PodRequests(role));
  for (const auto& [resource, limit] : policy.limits.resources) {
    RoleSum sum;
    for (size_t i = 0; i < job.roles.size(); ++i) {
      const Role& role = job.roles[i];
      const Quantity per_pod = AmountOf(resource, policy.limits.exempt, role, requests[i]);
      RefuseUnreadAmounts(policy, role, resource, out);
      if (per_pod > Quantity()) RefuseUnreadCounts(policy, role, resource, out);
      sum.Add(role, per_pod);
    }
    if (sum.total() <= limit) continue;
    SetSize(
        out.Error(sum.Culprit(resource),
                  fmt::format("{} = {}, above the {} of policy {}", sum.Terms(true), WithUnit(sum.total(), resource),
                              limit.str(), policy.name),
                  fmt::format("use fewer replicas or less in each pod, to stay within {}", WithUnit(limit, resource))),
        resource, sum.total());
  }
}

void CheckPodLimits(const Policy& policy, const Workload& job, Findings& out) {
  for (const Role& role : job.roles) {
    const ResourceAmounts requests = PodRequests(role);
    for (const auto& [resource, limit] : policy.limits.pod_resources) {
      RefuseUnreadAmounts(policy, role, resource, out);
      const Quantity amount = AmountOf(resource, policy.limits.pod_exempt, role, requests);
      if (amount <= limit) continue;
      SetSize(out.Error(FieldThatAsksFor(resource, role),
                        fmt::format("a pod of {} takes {}, above the {} for one pod of policy {}", Quote(role.name),
                                    WithUnit(amount, resource), limit.str(), policy.name),
                        fmt::format("ask for {} or less in each pod", WithUnit(limit, resource))),
              role.name + " " + resource, amount);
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
  const auto has_gpus = [](const ResourceAmounts& limits) {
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
     {Concern::kSize, [](const Policy& policy) { return !policy.limits.resources.empty(); }, CheckResourceLimits}},
    {{.id = "policy/pod-resources",
      .why = "One pod takes more of a resource than limits.podResources.",
      .example = "limits: {podResources: {nvidia.com/gpu: 1}}",
      .fix = "Spread the work over more pods that each ask for less."},
     {Concern::kSize, [](const Policy& policy) { return !policy.limits.pod_resources.empty(); }, CheckPodLimits}},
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
