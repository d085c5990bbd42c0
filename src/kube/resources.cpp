#include "kube/resources.h"

#include <algorithm>

#include "base/text.h"
#include "kube/devices.h"

namespace jobgate {

ResourceList::ResourceList(const Field& written, Reader read) {
  for (const auto [resource, value] : written.members()) {
    const std::optional<Quantity> amount = read(value);
    if (amount && *amount >= Quantity()) amounts_.emplace_hint(amounts_.end(), resource, *amount);
  }
}

std::optional<Quantity> ResourceList::Find(std::string_view resource) const {
  const auto found = amounts_.find(MapKey{resource});
  return found == amounts_.end() ? std::nullopt : std::optional(found->second);
}

void ResourceList::Add(const ResourceList& more, int64_t times) {
  for (const auto& [resource, amount] : more) {
    Quantity& sum = amounts_[resource];
    sum = sum + (times == 1 ? amount : amount * times);
  }
}

void ResourceList::Raise(const ResourceList& other) {
  for (const auto& [resource, amount] : other) {
    Quantity& most = amounts_[resource];
    most = std::max(most, amount);
  }
}

ResourceList ResourceList::Bounded() const {
  constexpr size_t kMostResources = 64;
  ResourceList first;
  first.amounts_.insert(begin(), std::next(begin(), static_cast<ptrdiff_t>(std::min(size(), kMostResources))));
  return first;
}

bool IsExtended(std::string_view resource) {
  return resource.find('/') != std::string_view::npos && resource.find("kubernetes.io/") == std::string_view::npos;
}

std::string Measure(const Quantity& amount, std::string_view resource) {
  const char* plural = amount == Quantity(1) ? "" : "s";
  if (resource == kNvidiaGpu) return fmt::format("{} GPU{}", amount.str(), plural);
  if (resource == "cpu") return fmt::format("{} CPU{}", amount.str(), plural);
  if (resource == "pods") return fmt::format("{} pod{}", amount.str(), plural);
  return fmt::format("{} of {}", amount.str(), Shorten(resource, 100));
}

}  // namespace jobgate
