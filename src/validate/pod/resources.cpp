#include <algorithm>

#include "kube/pod.h"
#include "validate/checks.h"
#include "validate/pod/fields.h"
#include "validate/pod/topics.h"

namespace jobgate::pod {
namespace {

constexpr std::string_view kHugePagesPrefix = "hugepages-";
constexpr std::string_view kQuotaPrefix = "requests.";
constexpr std::string_view kContainerResources[] = {"cpu", "memory", "ephemeral-storage"};
constexpr std::string_view kPodResources[] = {"cpu", "memory"};

enum class Scope { kContainer, kPod };

enum class ResourceType {
  kInvalid,
  kShared,     // May be overcommitted: a request may be below its limit.
  kHugePages,  // Whole pages, with request and limit the same.
  kDevice,     // Whole units, likewise.
};

ResourceType TypeOfResource(std::string_view name, Scope scope) {
  if (Contains(scope == Scope::kPod ? Words(kPodResources) : Words(kContainerResources), name)) {
    return ResourceType::kShared;
  }
  if (!IsValidName(name, NameFormat::kQualifiedName)) return ResourceType::kInvalid;
  if (name.starts_with(kHugePagesPrefix)) return ResourceType::kHugePages;
  const size_t slash = name.find('/');
  if (slash == std::string_view::npos || scope == Scope::kPod) return ResourceType::kInvalid;
  if (name.find("kubernetes.io/") != std::string_view::npos) return ResourceType::kShared;
  // A quota names it with "requests." in front, and that has to be a valid name too.
  const bool fits_quota = !name.starts_with(kQuotaPrefix) && kQuotaPrefix.size() + slash <= kMaxSubdomainLength;
  return fits_quota ? ResourceType::kDevice : ResourceType::kInvalid;
}

std::string SuggestResource(std::string_view name, Scope scope) {
  if (scope == Scope::kPod) return "use cpu, memory or hugepages-SIZE here, and put others on a container";
  if (name.starts_with(kQuotaPrefix)) return "remove \"requests.\" from the name";
  if (Lower(name).find("gpu") != std::string::npos) return "name it with its vendor, such as nvidia.com/gpu";
  return SuggestClosest(name, kContainerResources,
                        "use cpu, memory, ephemeral-storage, hugepages-SIZE or a name such as example.com/device");
}

bool CheckWholePages(std::string_view name, const Field& field, const Quantity& amount, Findings& out) {
  const std::optional<Quantity> page = Quantity::Parse(name.substr(kHugePagesPrefix.size()));
  if (!page || *page <= Quantity() || !page->is_whole()) {
    out.Error(field, fmt::format("{} does not end in a page size", Quote(name)), "use hugepages-2Mi or hugepages-1Gi");
    return false;
  }
  if (Quantity(amount.units()).IsMultipleOf(*page)) return true;
  out.Error(field, fmt::format("{} is not a whole number of {} pages", Show(field), page->str()),
            fmt::format("use a multiple of {}", page->str()));
  return false;
}

// Returns the amount, if both it and the resource's name are valid.
std::optional<Quantity> CheckAmount(std::string_view name, ResourceType type, const Field& field, Scope scope,
                                    Findings& out) {
  if (type == ResourceType::kInvalid) {
    out.Error(field,
              fmt::format("{} is not a resource that a {} can ask for", Quote(name),
                          scope == Scope::kPod ? "whole pod" : "container"),
              SuggestResource(name, scope))
        .edit = scope == Scope::kPod ? std::nullopt : RespellKey(name, kContainerResources);
    return std::nullopt;
  }
  const std::optional<Quantity> amount = ReadRoundedAmount(field);
  if (!amount) return std::nullopt;
  if (*amount < Quantity()) {
    out.Error(field, fmt::format("the amount of {} is negative: {}", name, Show(field)), "use 0 or more");
    return std::nullopt;
  }
  if (type == ResourceType::kDevice && !amount->is_whole()) {
    out.Error(field, fmt::format("{} comes in whole units, and {} is not one", name, Show(field)),
              fmt::format("use {}", amount->units()));
    return std::nullopt;
  }
  if (type == ResourceType::kHugePages && !CheckWholePages(name, field, *amount, out)) return std::nullopt;
  return amount;
}

struct Bound {
  Field field;
  std::optional<Quantity> amount;
};

void CompareWithLimit(std::string_view name, ResourceType type, const Bound& request, const Bound& limit,
                      Findings& out) {
  if (!request.amount || !limit.amount || request.amount == limit.amount) return;
  if (type != ResourceType::kShared) {
    out.Error(
        request.field,
        fmt::format("the {} request, {}, differs from its limit, {}", name, Show(request.field), Show(limit.field)),
        "make them equal, or remove the request");
  } else if (*request.amount > *limit.amount) {
    const std::string meant = name == "cpu" ? "" : MeantForMillibytes(limit.field);
    out.Error(request.field,
              fmt::format("the {} request, {}, is above its limit, {}", name, Show(request.field), Show(limit.field)),
              meant.empty() ? "lower the request, or raise the limit"
                            : fmt::format("\"m\" is a thousandth of a byte: did you mean a limit of {}?", meant));
  }
}

// Returns whether huge pages are asked for.
bool CheckRequestsAndLimits(const Field& resources, Scope scope, Findings& out) {
  const Field requests = resources["requests"];
  const Field limits = resources["limits"];
  bool huge_pages = false;
  for (const auto [name, limit] : limits.members()) {
    const ResourceType type = TypeOfResource(name, scope);
    huge_pages = huge_pages || type == ResourceType::kHugePages;
    const std::optional<Quantity> most = CheckAmount(name, type, limit, scope, out);
    if (const Field request = requests[name]) {
      CompareWithLimit(name, type, {request, CheckAmount(name, type, request, scope, out)}, {limit, most}, out);
    }
  }
  for (const auto [name, request] : requests.members()) {
    if (limits[name]) continue;
    const ResourceType type = TypeOfResource(name, scope);
    const std::optional<Quantity> amount = CheckAmount(name, type, request, scope, out);
    // A request that is a template's variable needs a limit whatever its value.
    const bool is_variable = type == ResourceType::kDevice && request.text().starts_with('$');
    if ((!amount && !is_variable) || type == ResourceType::kShared) continue;
    out.Error(limits[name], fmt::format("{} has a request of {} but no limit", name, Show(request)),
              fmt::format("add {}: {} to limits", name, amount ? amount->str() : Shorten(request.text(), 60)))
        .edit = {FieldEdit::Action::kSet, nullptr, request.ToJson()};
  }
  return huge_pages;
}

bool NamesCpuOrMemory(const Field& resources) {
  return std::ranges::any_of(kPodResources,
                             [&](auto name) { return resources["limits"][name] || resources["requests"][name]; });
}

void ReportHugePagesAlone(const Field& resources, Findings& out) {
  if (out.Broken(resources)) return;
  out.Error(resources, "huge pages are asked for without cpu or memory", "add a cpu or memory request");
}

void CheckContainerResources(const Role& /*role*/, const Container& container, Findings& out) {
  const Field resources = container.field["resources"];
  if (resources && CheckRequestsAndLimits(resources, Scope::kContainer, out) && !NamesCpuOrMemory(resources)) {
    ReportHugePagesAlone(resources, out);
  }
}

// Returns the resources that were reported.
NameSet CheckContainerLimitsFit(const Role& role, const Field& pod_limits, Findings& out) {
  NameSet reported;
  for (const Container& container : role.containers) {
    if (container.init) continue;
    for (const auto [name, limit] : container.field["resources"]["limits"].members()) {
      const std::optional<Quantity> most = ReadRoundedAmount(pod_limits[name]);
      if (!most || *most < Quantity() || ReadRoundedAmount(limit) <= most) continue;
      reported.Insert(name);
      out.Error(limit, fmt::format("the limit {} is above the whole pod's, {}", Show(limit), Show(pod_limits[name])),
                "lower it, or raise the pod's limit");
    }
  }
  return reported;
}

void CheckPodResources(const Role& role, Findings& out) {
  const Field resources = role.spec["resources"];
  if (!resources) return;
  if (const Field claims = resources["claims"]; claims.size() > 0) {
    out.Error(claims, "only a container's resources can have claims", "move them to a container");
  }
  const bool huge_pages = CheckRequestsAndLimits(resources, Scope::kPod, out);
  const NameSet reported = CheckContainerLimitsFit(role, resources["limits"], out);
  const ResourceList peak = PodResources(role, {.read = ReadRoundedAmount}).Peak(&PodContainer::requests);
  if (huge_pages && !NamesCpuOrMemory(resources) && !peak.Find("cpu") && !peak.Find("memory")) {
    ReportHugePagesAlone(resources, out);
  }
  if (out.Broken(role.spec["containers"]) || out.Broken(role.spec["initContainers"])) return;
  for (const auto& [name, total] : peak) {
    const Field request = resources["requests"][name];
    const Field field = request ? request : resources["limits"][name];
    const std::optional<Quantity> amount = ReadRoundedAmount(field);
    if (!amount || *amount >= total || reported.Has(name)) continue;
    out.Error(field, fmt::format("the pod has {}, but its containers request {} together", Show(field), total.str()),
              fmt::format("raise it to {}, or lower their requests", total.str()));
  }
}

constexpr Rule kResourceRules[] = {
    {{.id = "pod/resources",
      .why = "A request cannot be above its limit. GPUs, other devices and huge pages cannot be overcommitted: they "
             "come in whole units and need a limit, which any request has to equal.",
      .example = R"(containers:
  - name: main
    image: busybox
    resources: {requests: {nvidia.com/gpu: 1}}
)",
      .fix = "Put devices under limits, and keep each request at or below its limit."},
     {EachContainer<CheckContainerResources>}},
    {{.id = "pod/pod-level-resources",
      .why =
          "The resources of a whole pod can name only cpu, memory and huge pages, and have to cover its containers'.",
      .example = R"(resources: {limits: {memory: 8Gi}}
containers:
  - {name: main, image: busybox, resources: {limits: {memory: 16Gi}}}
)",
      .fix = "Raise the pod's resources, or lower the containers'."},
     {EachPod<CheckPodResources>}},
};

}  // namespace

RuleTable ResourceRules() { return kResourceRules; }

}  // namespace jobgate::pod
