#include "job/totals.h"

#include <algorithm>

#include "base/budget.h"
#include "base/text.h"
#include "kube/claims.h"
#include "kube/owner.h"

namespace jobgate {
namespace {

// Returns the whole GPUs that a request gets whichever of its options is taken, which is 0 for a network card.
std::optional<int64_t> CertainGpus(const GpuSource::Request& request) {
  const int64_t devices = request.options.front().devices;
  const auto is_sure = [devices](const GpuSource::Option& option) {
    return option.devices == devices && !option.all && (devices == 0 || option.kind.type == DeviceKind::Type::kGpu);
  };
  return std::ranges::all_of(request.options, is_sure) ? std::optional(devices) : std::nullopt;
}

// An exporter or a node agent watches a node's devices with adminAccess, which takes none away. The API server allows
// that only in a namespace that is labelled for it.
void LeaveOutWatchedDevices(const Workload& job, const Role& role, PodGpus& pod) {
  const std::string_view kind = job.root["kind"].text();
  if ((kind == "Pod" ? OwnerOf(job.root).kind : kind) != "DaemonSet") return;
  for (const PodClaim& claim : ReadPodClaims(role.spec, job.namespace_name, *job.context)) {
    SpendOnSearch(pod.sources.size());
    const auto source = std::ranges::find_if(pod.sources, [&](const GpuSource& each) {
      return each.entry == claim.entry["name"].text() && each.name == claim.reference.text();
    });
    if (source == pod.sources.end()) continue;
    const auto only_watches = [](const ClaimRequest& request) { return request.alternatives.front().admin_access; };
    if (std::ranges::all_of(claim.requests, only_watches)) pod.sources.erase(source);
  }
}

}  // namespace

void RoleSum::Add(const Role& role, int64_t count, const Quantity& each, std::string shown) {
  if (count == 0 || each == Quantity()) return;
  terms_.push_back({&role, count, each, std::move(shown)});
  total_ = total_ + each * count;
}

std::string RoleSum::Terms(bool with_amounts) const {
  constexpr size_t kMostTerms = 8;
  std::vector<std::string> words;
  for (const auto& [role, count, each, shown] : std::span(terms_).first(std::min(terms_.size(), kMostTerms))) {
    words.push_back(fmt::format("{} {}{}{}", Shorten(role->name, 63), count,
                                count > role->replicas ? " (elastic maximum)" : "",
                                with_amounts ? " \u00d7 " + (shown.empty() ? each.str() : shown) : ""));
  }
  if (terms_.size() > kMostTerms) words.push_back(fmt::format("{} more", terms_.size() - kMostTerms));
  return Join(words, " + ");
}

Field RoleSum::Culprit(const std::function<Field(const Role&)>& of_only_pod) const {
  const Term& largest = *std::ranges::max_element(terms_, {}, [](const Term& term) { return term.each * term.count; });
  return largest.count == 1 && largest.role->replicas >= 1 ? of_only_pod(*largest.role)
                                                           : CountToChange(*largest.role, largest.count);
}

Field CountToChange(const Role& role, int64_t count) {
  return count > role.replicas && role.max_replicas_field ? role.max_replicas_field : role.count_field();
}

const PodGpus& GpusOf(const Workload& job, const Role& role) {
  if (!role.gpus.value) {
    PodGpus pod =
        CountGpus(role.pod, role, job.namespace_name, *job.context, {.has_alternatives = role.has_alternatives});
    if (role.spec["resourceClaims"]) LeaveOutWatchedDevices(job, role, pod);
    role.gpus.value = std::make_shared<const PodGpus>(std::move(pod));
  }
  return *role.gpus.value;
}

int64_t TotalGpus(const Workload& job) {
  GpuSum sum;
  for (const Role& role : job.roles) sum.Add(GpusOf(job, role), role.replicas);
  return sum.total().whole();
}

bool UsesGpus(const Workload& job, const Role& role) {
  return std::ranges::any_of(GpusOf(job, role).sources, [](const GpuSource& source) {
    return source.Any([](const GpuSource::Option& each) { return each.kind.type != DeviceKind::Type::kAccelerator; });
  });
}

int64_t GpusForRanks(const Workload& job) {
  GpuSum sum;
  for (const Role& role : job.roles) {
    const PodGpus& pod = GpusOf(job, role);
    if (!pod.uncounted.empty()) return 0;
    for (const GpuSource& source : pod.sources) {
      if (!std::ranges::all_of(source.requests, [](const auto& each) { return CertainGpus(each).has_value(); }))
        return 0;
      // With HAMi, each of a container's GPUs may be a share.
      if (source.way != GpuSource::Way::kResource) continue;
      const std::optional<int64_t> certain = CertainGpus(source.requests[0]);
      if (!certain || source.Most() != Gpus(*certain)) return 0;
    }
    sum.Add(pod, role.replicas);
  }
  return sum.total().whole();
}

GpuRequest ContainerGpus(const Workload& job, const Role& role, const Field& container) {
  GpuRequest gpus = GpusInLimits(container);
  const Field resources = container["resources"];
  const auto add = [&gpus](int64_t count, const Field& field) {
    if (gpus.count == 0) gpus.field = field;
    gpus.count = SaturatingAdd(gpus.count, count);
  };
  for (const auto [resource, amount] : resources["limits"].members()) {
    if (resource.starts_with(kClassResourcePrefix) &&
        KindOfResource(resource, *job.context).type == DeviceKind::Type::kGpu)
      add(std::max<int64_t>(Quantity::Read(amount).value_or(Quantity()).units(), 0), amount);
  }
  if (resources["claims"].size() == 0) return gpus;
  const PodGpus& pod = GpusOf(job, role);
  if (!pod.uncounted.empty()) return {};
  for (const Field use : resources["claims"].items()) {
    SpendOnSearch(pod.sources.size());
    const auto source = std::ranges::find(pod.sources, use["name"].text(), &GpuSource::entry);
    if (source == pod.sources.end() || source->entry.empty()) continue;
    // Which of a shared claim's GPUs each pod takes is the program's choice.
    if (source->shared() && role.replicas > 1) return {};
    for (const GpuSource::Request& request : source->requests) {
      if (use["request"] && use["request"].text() != request.name) continue;
      const std::optional<int64_t> count = CertainGpus(request);
      if (!count) return {};
      add(*count, use);
    }
  }
  return gpus;
}

bool HasSharedMemory(const Role& role, const Field& container) {
  return role.wiring.adds_shared_memory || role.spec["hostIPC"].is_true() || MountsSharedMemory(container) ||
         std::ranges::any_of(role.added.mount_paths, IsSharedMemoryPath);
}

}  // namespace jobgate
