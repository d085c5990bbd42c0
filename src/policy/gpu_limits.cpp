#include <algorithm>

#include "base/text.h"
#include "kube/claims.h"
#include "kube/store/snapshot.h"
#include "policy/limits.h"

namespace jobgate {
namespace {

Gpus AllOfSource(const GpuSource& source) { return source.is_outdone ? Gpus() : source.Most(); }

bool IsPlainCount(const GpuSource& source) {
  return source.way == GpuSource::Way::kResource && source.name.ends_with("/gpu") &&
         source.Most() == Gpus(source.requests.front().options.front().devices);
}

std::string DescribeWay(const GpuSource& source, const Gpus& gpus) {
  const bool has_choice =
      std::ranges::any_of(source.requests, [](const GpuSource::Request& each) { return each.options.size() > 1; });
  const char* remark = has_choice ? " (its largest alternative)" : "";
  if (source.Any(&GpuSource::Option::all)) remark = " (the most that allocationMode: All can take)";
  return fmt::format("{} counts as {}{}", source.Describe(), gpus.str(), remark);
}

// Holds the GPUs of each role's pod, with one choice of the LimitRanges' defaults.
struct GpuSizes {
  const PodGpus& Of(const Workload& job, size_t role) const {
    return with_defaults.empty() ? GpusOf(job, job.roles[role]) : with_defaults[role];
  }
  std::string Remark() const {
    if (given.empty()) return "";
    const auto& [resource, amount] = *given.begin();
    return fmt::format("; a LimitRange {} {} to each container that states none", certain ? "gives" : "may give",
                       Measure(amount, resource));
  }

  bool certain = true;
  ResourceList given;
  std::vector<PodGpus> with_defaults;
};

// Returns the sizes that are sure, and then those that are possible if they differ.
std::vector<GpuSizes> GpuSizesOf(JobModel& model) {
  const Workload& job = model.job();
  std::vector<GpuSizes> all;
  for (const ContainerDefaults* defaults : {&model.default_requests().least, &model.default_requests().most}) {
    GpuSizes sizes{.certain = all.empty()};
    for (const auto& [resource, amount] : defaults->requests) {
      if (amount > Quantity() && KindOfResource(resource, *job.context).counts()) sizes.given.Set(resource, amount);
    }
    sizes.given = sizes.given.Bounded();
    if (!all.empty() && all.front().given == sizes.given) break;
    const ContainerDefaults given{.requests = sizes.given, .kubernetes_minor = defaults->kubernetes_minor};
    for (size_t i = 0; i < job.roles.size() && !sizes.given.empty(); ++i) {
      const Role& role = job.roles[i];
      sizes.with_defaults.push_back(CountGpus(role.pod, role, job.namespace_name, *job.context, {.defaults = &given}));
    }
    all.push_back(std::move(sizes));
  }
  return all;
}

void RefuseUnreadGpus(const Policy& policy, const Workload& job, const Role& role, Findings& out) {
  RefuseUnreadAmounts(
      policy, role, "GPUs", [&](std::string_view resource) { return KindOfResource(resource, *job.context).counts(); },
      out);
}

bool IsGpuCap(std::string_view cap) {
  return KindOfResource(cap).counts() ||
         std::ranges::any_of(std::array{"nvidia.com/gpu", "amd.com/gpu", "google.com/tpu"},
                             [cap](const char* resource) { return MatchesGlob(cap, resource); });
}

bool HasGpuCap(const ResourceList& caps) {
  return std::ranges::any_of(caps, [](const auto& cap) { return IsGpuCap(cap.first); });
}

// Whether some cap of `caps` counts every device that the source can give.
bool IsUnderCaps(const GpuSource& source, const ResourceList& caps) {
  const auto is_capped = [&](std::string_view resource) {
    return !resource.empty() &&
           std::ranges::any_of(caps, [resource](const auto& cap) { return MatchesGlob(cap.first, resource); });
  };
  if (source.way == GpuSource::Way::kResource && is_capped(source.name)) return true;
  const bool is_claim = source.way == GpuSource::Way::kTemplate || source.shared();
  if (is_claim && caps.Find(kResourceClaims) == Quantity()) return true;
  return !source.Any([&](const GpuSource::Option& option) { return !is_capped(option.kind.resource); });
}

void WarnOfOtherWays(const Policy& policy, const PodGpus& pod, Findings& out) {
  const Limits& limits = policy.limits;
  const bool is_whole_job = !limits.gpus && HasGpuCap(limits.resources);
  if (!is_whole_job && (limits.pod_gpus || !HasGpuCap(limits.pod_resources))) return;
  for (const GpuSource& source : pod.sources) {
    if (IsUnderCaps(source, limits.resources) || IsUnderCaps(source, limits.pod_resources)) continue;
    if (!is_whole_job && limits.gpus) continue;
    out.Add(false, source.field,
            fmt::format("{} gives a pod {}, which limits.{} of policy {} does not count", source.Describe(),
                        source.Most().Measured(), is_whole_job ? "resources" : "podResources", policy.name),
            fmt::format("the platform team can cap GPUs however they are asked for, with limits.gpus{}",
                        is_whole_job ? "" : " and limits.podGpus"));
  }
}

void WarnOfUncounted(const Policy& policy, const Workload& job, const UncountedGpus& uncounted, Findings& out) {
  std::string what = "is not known";
  std::string fix;
  switch (uncounted.cause) {
    case UncountedGpus::Cause::kAbsent:
      what = "does not exist yet";
      fix = "create it before the job; one that is made later is held to the limit then";
      break;
    case UncountedGpus::Cause::kUnknownObject:
      what = "cannot be found";
      fix = job.context->has_cluster() ? "create it before the job, and let jobgate read templates and claims"
                                       : "lint the job together with it, or with --cluster or --snapshot";
      break;
    case UncountedGpus::Cause::kUnknownClass:
      fix = "for limits.gpus, the platform team can list it in accelerators.deviceClasses or accelerators.ignore";
      break;
    case UncountedGpus::Cause::kUnknownResource:
      if (!policy.limits.gpus && !policy.limits.pod_gpus) {
        const auto is_it = [&](const auto& cap) { return MatchesGlob(cap.first, uncounted.name); };
        if (std::ranges::any_of(policy.limits.resources, is_it)) return;
        if (std::ranges::any_of(policy.limits.pod_resources, is_it)) return;
      }
      fix = "for limits.gpus, the platform team can list it in accelerators.resources or accelerators.ignore";
      break;
    case UncountedGpus::Cause::kUnreadable:
      what = "has a count of devices that cannot be read";
      fix = "write a whole number";
      break;
  }
  out.Add(false, uncounted.field,
          fmt::format("{} {}, so the cap on GPUs of policy {} was not checked for it", uncounted.subject, what,
                      policy.name),
          std::move(fix));
}

bool LimitsOwnGpus(const Field& container, const Context& context) {
  for (const auto [resource, amount] : container["resources"]["limits"].members()) {
    if (KindOfResource(resource, context).type != DeviceKind::Type::kNone && Quantity::Read(amount) != Quantity())
      return true;
  }
  return false;
}

// A claim's driver overrides the variable. KAI Scheduler sets it itself, and Ascend's manifests copy it from an
// annotation of their scheduler's.
bool PlatformSetsVariable(const Field& container, const Field& variable, const PodGpus& pod) {
  // A claim may hold only a network card.
  const auto is_claim = [](const GpuSource& source) { return !source.entry.empty(); };
  if (container["resources"]["claims"].size() > 0 &&
      (!pod.uncounted.empty() || std::ranges::any_of(pod.sources, is_claim)))
    return true;
  if (variable["valueFrom"]["fieldRef"]["fieldPath"].text().find("huawei.com/") != std::string_view::npos) return true;
  return variable["valueFrom"] && std::ranges::count(pod.sources, GpuSource::Way::kAnnotation, &GpuSource::way) > 0;
}

// The kubelet puts a container's own variables after those of a device plugin, so they win.
void WarnOfVisibleDevices(const Policy& policy, const Workload& job, const Field& container, const PodGpus& pod,
                          Findings& out) {
  const Field variable = FindVisibleDevices(container);
  if (!variable || variable["value"].text() == kWithheld || PlatformSetsVariable(container, variable, pod)) return;
  const bool asks = LimitsOwnGpus(container, *job.context) ||
                    std::ranges::count(pod.sources, GpuSource::Way::kAnnotation, &GpuSource::way) > 0;
  const char* fix = asks ? "remove the variable, and it sees the GPUs that it is given"
                         : "remove the variable, and ask for the GPUs in a container's resources.limits";
  out.Add(false, variable,
          fmt::format("the container {} asks for {} and sets {}, so it may use {} that policy {} cannot count, even "
                      "with limits.gpus",
                      Show(container["name"]), asks ? "GPUs" : "no GPU", variable["name"].text(),
                      asks ? "others" : "GPUs", policy.name),
          fix);
}

}  // namespace

void GpuTally::Add(const Role& role, int64_t count, const PodGpus& pod, const Share& share, const Gpus& besides) {
  if (count <= 0) return;
  Gpus each = besides;
  Gpus most = besides;
  Field field;
  for (const GpuSource& source : pod.sources) {
    const Gpus gpus = share(source);
    if (!gpus || (source.shared() && !claim_names_.insert(source.name).second)) continue;
    constexpr size_t kMostWays = 3;
    if (!IsPlainCount(source) && ways_.size() < kMostWays) {
      std::string way = DescribeWay(source, gpus);
      if (std::ranges::count(ways_, way) == 0 && (!source.shared() || way.ends_with(')')))
        ways_.push_back(std::move(way));
    }
    if (source.shared()) {
      claims_.push_back(fmt::format("{} in {}", gpus.str(), source.Describe()));
      total_ = total_ + gpus;
      if (gpus > largest_) std::tie(largest_, culprit_) = std::tie(gpus, source.field);
      continue;
    }
    each = each + gpus;
    if (gpus > most) std::tie(most, field) = std::tie(gpus, source.field);
  }
  pods_.Add(role, count, each.quantity(), each.str());
  total_ = total_ + each * count;
  if (each * count <= largest_) return;
  largest_ = each * count;
  culprit_ = count == 1 ? field : CountToChange(role, count);
}

std::string GpuTally::Terms() const {
  constexpr size_t kMostClaims = 4;
  std::vector<std::string> terms;
  if (pods_.total() > Quantity()) terms.push_back(pods_.Terms());
  for (size_t i = 0; i < claims_.size() && i < kMostClaims; ++i) terms.push_back(claims_[i]);
  if (claims_.size() > kMostClaims) terms.push_back(Count(std::ssize(claims_) - int64_t{kMostClaims}, "more claim"));
  return Join(terms, " + ");
}

std::string GpuTally::Ways() const { return ways_.empty() ? "" : "; " + Join(ways_, ", and "); }

Field GpuTally::Culprit() const { return culprit_; }

GpuTally::Share ClaimsUnder(std::string_view cap, const Limits::Exempt& exempt) {
  return [cap, &exempt](const GpuSource& source) {
    // The cap has counted such a resource by its own name.
    if (source.way == GpuSource::Way::kResource && MatchesGlob(cap, source.name)) return Gpus();
    return source.Most([&](const GpuSource::Option& option) {
      return !option.kind.resource.empty() && CapCounts(cap, exempt, option.kind.resource);
    });
  };
}

bool CapsGpus(const Policy& policy) {
  const Limits& limits = policy.limits;
  return limits.gpus || limits.pod_gpus || HasGpuCap(limits.resources) || HasGpuCap(limits.pod_resources);
}

void CheckGpuLimit(const Policy& policy, JobModel& model, Findings& out) {
  if (!policy.limits.gpus) return;
  const Gpus limit(*policy.limits.gpus);
  const Workload& job = model.job();
  for (const GpuSizes& sizes : GpuSizesOf(model)) {
    GpuTally tally;
    for (size_t i = 0; i < job.roles.size(); ++i) {
      const Role& role = job.roles[i];
      if (sizes.certain) RefuseUnreadGpus(policy, job, role, out);
      if (sizes.certain && !sizes.Of(job, i).sources.empty()) RefuseUnreadCounts(policy, role, "GPUs", out);
      tally.Add(role, role.peak_replicas(), sizes.Of(job, i), AllOfSource);
    }
    if (tally.total() <= limit) continue;
    return out.AddExcess(sizes.certain, tally.Culprit(),
                         fmt::format("{} = {}, above the {} of policy {}{}{}", tally.Terms(), tally.total().Measured(),
                                     limit.str(), policy.name, tally.Ways(), sizes.Remark()),
                         fmt::format("use fewer replicas or less in each pod, to stay within {}", limit.Measured()),
                         "gpus", tally.total().quantity());
  }
}

void CheckPodGpuLimit(const Policy& policy, JobModel& model, Findings& out) {
  if (!policy.limits.pod_gpus) return;
  const Gpus limit(*policy.limits.pod_gpus);
  const Workload& job = model.job();
  const std::vector<GpuSizes> all = GpuSizesOf(model);
  for (size_t i = 0; i < job.roles.size(); ++i) {
    const Role& role = job.roles[i];
    RefuseUnreadGpus(policy, job, role, out);
    for (const GpuSizes& sizes : all) {
      if (sizes.Of(job, i).total() <= limit) continue;
      GpuTally tally;
      tally.Add(role, 1, sizes.Of(job, i), AllOfSource);
      out.AddExcess(sizes.certain, tally.Culprit(),
                    fmt::format("a pod of {} takes {}, above the {} for one pod of policy {}{}{}", Quote(role.name),
                                tally.total().Measured(), limit.str(), policy.name, tally.Ways(), sizes.Remark()),
                    fmt::format("ask for {} or less in each pod", limit.Measured()), role.name + " gpus",
                    tally.total().quantity());
      break;
    }
  }
}

void CheckGpusAreCounted(const Policy& policy, const Workload& job, Findings& out) {
  std::set<std::string_view> said;
  for (const Role& role : job.roles) {
    const PodGpus& pod = GpusOf(job, role);
    for (const UncountedGpus& uncounted : pod.uncounted) {
      if (said.insert(uncounted.subject).second) WarnOfUncounted(policy, job, uncounted, out);
    }
    WarnOfOtherWays(policy, pod, out);
    for (const Container& container : role.containers) WarnOfVisibleDevices(policy, job, container.field, pod, out);
    for (const Field container : role.spec["ephemeralContainers"].items())
      WarnOfVisibleDevices(policy, job, container, pod, out);
  }
}

}  // namespace jobgate
