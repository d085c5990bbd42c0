#include "kube/gpus.h"

#include <algorithm>
#include <map>

#include "base/budget.h"
#include "base/text.h"
#include "kube/claims.h"
#include "kube/device_index.h"

namespace jobgate {
namespace {

using GpuCause = UncountedGpus::Cause;
using GpuType = DeviceKind::Type;

constexpr int64_t kSevenths = 7;

DeviceKind KindOfClass(std::string_view name, const Context& context) {
  const AcceleratorNames* names = context.accelerator_names();
  DeviceKind kind = KindOfClassOrDriver(name);
  if (kind.type != GpuType::kUnknown) return kind;
  const std::shared_ptr<const DeviceClasses> classes = DeviceClasses::Of(context);
  if (const DeviceClasses::Class* stored = classes->Find(name)) {
    kind = KindOfClassOrDriver(stored->driver);
    if (kind.resource == kNvidiaGpu && !stored->mig_profile.empty()) {
      kind.type = GpuType::kGpuSlice;
      kind.sevenths = SeventhsOfMigProfile(stored->mig_profile);
    }
  }
  if (names == nullptr || kind.counts()) return kind;
  if (names->device_classes.contains(name)) return {GpuType::kGpu};
  return names->ignored.contains(name) ? DeviceKind() : kind;
}

bool NamesExtendedResource(const Container& container) {
  for (const char* side : {"limits", "requests"}) {
    for (const auto [resource, amount] : container.field["resources"][side].members()) {
      if (resource.find('/') != std::string_view::npos) return true;
    }
  }
  return false;
}

// HAMi gives a container so many percent of each card. With memory in bytes, or none stated, the share is unknown.
std::optional<int64_t> PercentOfEachCard(const ResourceList& requests) {
  const int64_t memory = requests["nvidia.com/gpumem-percentage"].units();
  if (memory <= 0 || requests["nvidia.com/gpumem"] > Quantity()) return std::nullopt;
  return std::min<int64_t>(100, std::max(memory, requests["nvidia.com/gpucores"].units()));
}

// Some makers' shares are in hundredths of a GPU, and 800 of those are eight whole ones.
int64_t DevicesOfMeasure(std::string_view resource, const Quantity& amount) {
  const bool is_percent =
      resource == "koordinator.sh/gpu" || resource.ends_with("gpu-core") || resource.ends_with("/gpu-memory-ratio");
  return is_percent ? (std::max<int64_t>(amount.units(), 1) - 1) / 100 + 1 : 1;
}

std::string_view DomainOf(std::string_view resource) { return resource.substr(0, resource.find('/')); }

class GpuCounter {
 public:
  GpuCounter(const Field& pod, const PodSpec& spec, const Context& context)
      : pod_(pod), spec_(spec), context_(context) {}

  void AddResources(const ContainerDefaults* defaults) {
    PodResources sizes(spec_, {.defaults = defaults});
    // Weigh puts devices in each container's requests, and sevenths of a GPU in its limits. Peak then sums both by
    // Kubernetes' rule for init containers.
    for (PodContainer& container : sizes.containers) Weigh(container);
    const ResourceList sevenths = sizes.Peak(&PodContainer::limits);
    for (const auto& [resource, devices] : sizes.Peak(&PodContainer::requests)) {
      auto [kind, field] = resources_.at(resource);
      if (kind.type == GpuType::kMeasure)
        kind.type = resource.find("gpu") != std::string::npos ? GpuType::kGpuSlice : GpuType::kAccelerator;
      if (kind.type == GpuType::kUnknown) {
        NoteUnknownResource(resource, field);
        continue;
      }
      result_.sources.push_back({.name = resource,
                                 .field = field.nowhere() ? spec_.spec : field,
                                 .requests = {{.options = {{kind, Gpus(sevenths[resource], 1), devices.units()}}}}});
    }
  }

  void AddAnnotations() {
    const Field annotations = pod_["metadata"]["annotations"];
    const Field fraction = annotations["gpu-fraction"];
    const Field memory = annotations["gpu-memory"];
    if (!fraction && !memory) return;
    const Field number = annotations["gpu-fraction-num-devices"];
    const std::optional<Quantity> written = number ? Quantity::Read(number) : Quantity(1);
    if (!written) result_.uncounted.push_back({GpuCause::kUnreadable, number, "gpu-fraction-num-devices"});
    const int64_t devices = std::max<int64_t>(written.value_or(Quantity()).units(), 1);
    const Quantity part = memory ? Quantity() : Quantity::Read(fraction).value_or(Quantity());
    const Gpus each = Gpus(part > Quantity() ? part : Quantity(1));
    result_.sources.push_back({.way = GpuSource::Way::kAnnotation,
                               .name = memory ? "gpu-memory" : "gpu-fraction",
                               .field = memory ? memory : fraction,
                               .requests = {{.options = {{{GpuType::kGpuSlice}, each * devices, devices}}}}});
  }

  void AddClaim(const PodClaim& claim) {
    if (claim.shared && !shared_.insert(claim.reference.text()).second) return;
    GpuSource source{.way = claim.shared ? GpuSource::Way::kClaim : GpuSource::Way::kTemplate,
                     .name = std::string(claim.reference.text()),
                     .field = claim.reference,
                     .entry = claim.entry["name"].text()};
    if (!claim.object) {
      result_.uncounted.push_back(
          {claim.absent ? GpuCause::kAbsent : GpuCause::kUnknownObject, claim.reference, source.Describe()});
    }
    for (const ClaimRequest& request : claim.requests) {
      GpuSource::Request& counted = source.requests.emplace_back(GpuSource::Request{std::string(request.name)});
      for (const DeviceRequest& alternative : request.alternatives)
        counted.options.push_back(OptionOf(alternative, source));
    }
    if (source.Most()) result_.sources.push_back(std::move(source));
  }

  PodGpus Take() { return std::move(result_); }

 private:
  struct Resource {
    DeviceKind kind;
    Field field;
  };

  const DeviceKind& Learn(const std::string& resource, const PodContainer& container) {
    const auto [known, is_new] = resources_.try_emplace(resource);
    if (is_new) known->second.kind = KindOfResource(resource, context_);
    if (!known->second.field && container.written != nullptr) {
      const Field written = container.written->field["resources"];
      for (const char* side : {"limits", "requests"}) {
        if (const Field amount = written[side][std::string_view(resource)]) known->second.field = amount;
      }
    }
    return known->second.kind;
  }

  void Weigh(PodContainer& container) {
    const ResourceList asked = std::exchange(container.requests, {});
    container.limits = {};
    const std::optional<int64_t> percent = PercentOfEachCard(asked);
    const auto take = [&](const std::string& resource, const Quantity& devices, int sevenths) {
      Quantity weight = devices * sevenths;
      if (percent &&
          (resource == kNvidiaGpu || resource.starts_with("nvidia.com/gpumem") || resource.ends_with("/gpucores")))
        weight = *Quantity::Parse("0.01") * SaturatingMultiply(weight.units(), *percent);
      container.requests.Set(resource, devices);
      container.limits.Set(resource, weight);
    };
    std::set<std::string_view> served;
    std::vector<const std::string*> measures;
    for (const auto& [resource, amount] : asked) {
      if (amount == Quantity() || resource.find('/') == std::string::npos) continue;
      const DeviceKind& kind = Learn(resource, container);
      if (kind.type == GpuType::kMeasure) measures.push_back(&resource);
      if (kind.counts() || kind.type == GpuType::kUnknown) take(resource, amount, kind.sevenths);
      if (kind.counts()) served.insert(DomainOf(resource));
    }
    // Memory or cores with no count of devices get the container a share of one, or what the largest of them says.
    const auto devices_of = [&](const std::string* resource) { return DevicesOfMeasure(*resource, asked[*resource]); };
    std::ranges::stable_sort(measures, std::greater<>(), devices_of);
    for (const std::string* resource : measures) {
      if (served.insert(DomainOf(*resource)).second) take(*resource, Quantity(devices_of(resource)), kSevenths);
    }
  }

  void NoteUnknownResource(std::string_view resource, const Field& field) {
    const bool by_class = resource.starts_with(kClassResourcePrefix);
    result_.uncounted.push_back({by_class ? GpuCause::kUnknownClass : GpuCause::kUnknownResource,
                                 field.nowhere() ? spec_.spec : field,
                                 by_class ? "the device class " + Quote(resource.substr(kClassResourcePrefix.size()))
                                          : "the resource " + Quote(resource),
                                 std::string(resource)});
  }

  GpuSource::Option OptionOf(const DeviceRequest& request, const GpuSource& source) {
    DeviceKind kind = KindOfClass(request.device_class, context_);
    if (kind.type == GpuType::kUnknown && unknown_classes_.emplace(request.device_class).second) {
      result_.uncounted.push_back(
          {GpuCause::kUnknownClass, source.field,
           fmt::format("the device class {} of {}", Quote(request.device_class), source.Describe())});
    }
    if (!kind.counts()) return {kind};
    if (!request.count) result_.uncounted.push_back({GpuCause::kUnreadable, source.field, source.Describe()});
    if (kind.resource == kNvidiaGpu && request.field["selectors"]) {
      if (const std::string profile = DemandedMigProfile(ReadSelectors(request.field)); !profile.empty()) {
        kind.type = GpuType::kGpuSlice;
        kind.sevenths = SeventhsOfMigProfile(profile);
      }
    }
    // Where a device can be shared, this asks for a part of it.
    if (kind.type == GpuType::kGpu && request.field["capacity"]) kind.type = GpuType::kGpuSlice;
    int64_t devices = request.count.value_or(1);
    if (request.all) {
      const int64_t most = DeviceIndex::Of(context_)->MostOnOneNode(kind.driver);
      devices = most > 0 ? std::min(most, kMostDevicesInClaim) : kMostDevicesInClaim;
    }
    return {kind, Gpus(devices, kind.sevenths), devices, request.all};
  }

  const Field& pod_;
  const PodSpec& spec_;
  const Context& context_;
  std::map<std::string, Resource> resources_;
  std::set<std::string_view> shared_;
  std::set<std::string> unknown_classes_;
  PodGpus result_;
};

}  // namespace

int64_t Gpus::whole() const {
  const int64_t sevenths = sevenths_.units();
  return sevenths == INT64_MAX ? INT64_MAX : sevenths / kSevenths + (sevenths % kSevenths > 0 ? 1 : 0);
}

Quantity Gpus::quantity() const {
  const int64_t thousandths = sevenths_.millis();
  if (thousandths == INT64_MAX || sevenths_.IsMultipleOf(Quantity(kSevenths))) return Quantity(whole());
  const int64_t millis = thousandths / kSevenths + (thousandths % kSevenths > 0 ? 1 : 0);
  return Quantity::Parse(fmt::format("{}m", millis)).value_or(Quantity(whole()));
}

std::string Gpus::str() const {
  const Quantity rounded = quantity();
  if (rounded.is_whole()) return std::to_string(rounded.units());
  if (sevenths_.is_whole() && sevenths_ < Quantity(kSevenths)) return fmt::format("{}/7", sevenths_.units());
  std::string text = fmt::format("{}.{:03}", rounded.millis() / 1000, rounded.millis() % 1000);
  return text.erase(text.find_last_not_of('0') + 1);
}

std::string Gpus::Measured() const { return fmt::format("{} GPU{}", str(), *this == Gpus(1) ? "" : "s"); }

Gpus GpuSource::Most(const std::function<bool(const Option&)>& counts) const {
  Gpus sum;
  for (const Request& request : requests) {
    Gpus largest;
    for (const Option& option : request.options) {
      if (!counts || counts(option)) largest = std::max(largest, option.gpus);
    }
    sum = sum + largest;
  }
  return sum;
}

bool GpuSource::Any(const std::function<bool(const Option&)>& test) const { return static_cast<bool>(Most(test)); }

std::string GpuSource::Describe() const {
  switch (way) {
    case Way::kResource:
      return Printable(Shorten(name, 100));
    case Way::kAnnotation:
      return "the annotation " + name;
    case Way::kTemplate:
      return "the ResourceClaimTemplate " + Quote(name);
    case Way::kClaim:
      break;
  }
  return "the ResourceClaim " + Quote(name);
}

Gpus PodGpus::total() const {
  Gpus sum;
  for (const GpuSource& source : sources) sum = source.is_outdone ? sum : sum + source.Most();
  return sum;
}

DeviceKind KindOfResource(std::string_view resource, const Context& context) {
  if (resource.starts_with(kClassResourcePrefix))
    return KindOfClass(resource.substr(kClassResourcePrefix.size()), context);
  const DeviceKind kind = KindOfResource(resource);
  if (kind.counts() || !IsExtended(resource)) return kind;
  if (const AcceleratorNames* names = context.accelerator_names()) {
    if (names->resources.contains(resource)) return {GpuType::kGpu};
    if (names->ignored.contains(resource)) return {};
  }
  const std::shared_ptr<const DeviceClasses> classes = DeviceClasses::Of(context);
  const DeviceClasses::Class* serving = classes->Serving(resource);
  return serving != nullptr ? KindOfClass(serving->name, context) : kind;
}

PodGpus CountGpus(const Field& pod, const PodSpec& spec, std::string_view namespace_name, const Context& context,
                  const GpuOptions& options) {
  GpuCounter counter(pod, spec, context);
  if (options.defaults != nullptr || std::ranges::any_of(spec.containers, NamesExtendedResource))
    counter.AddResources(options.defaults);
  counter.AddAnnotations();
  for (const PodClaim& claim : ReadPodClaims(spec.spec, namespace_name, context, options.pod_status))
    counter.AddClaim(claim);
  PodGpus gpus = counter.Take();
  if (!options.has_alternatives) return gpus;
  const auto largest = std::ranges::max_element(gpus.sources, {}, [](const GpuSource& each) { return each.Most(); });
  for (GpuSource& source : gpus.sources) source.is_outdone = &source != &*largest;
  return gpus;
}

void GpuSum::Add(const PodGpus& pod, int64_t times) {
  if (times <= 0) return;
  for (const GpuSource& source : pod.sources) {
    if (source.is_outdone) continue;
    if (!source.shared()) total_ = total_ + source.Most() * times;
    if (source.shared() && claims_.insert(source.name).second) total_ = total_ + source.Most();
  }
}

}  // namespace jobgate
