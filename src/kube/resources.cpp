#include "kube/resources.h"

#include <algorithm>

#include "base/budget.h"
#include "base/text.h"
#include "kube/devices.h"

namespace jobgate {

ResourceList::ResourceList(const Field& written, Reader read) {
  for (const auto [resource, value] : written.members()) {
    if (amounts_.capacity() == 0) amounts_.reserve(written.size());
    const std::optional<Quantity> amount = read(value);
    if (amount && *amount >= Quantity()) amounts_.emplace_back(resource, *amount);
  }
}

size_t ResourceList::PlaceOf(std::string_view resource) const {
  const auto name_of = [](const auto& entry) { return std::string_view(entry.first); };
  return static_cast<size_t>(std::ranges::lower_bound(amounts_, resource, MapKey::Less, name_of) - amounts_.begin());
}

std::optional<Quantity> ResourceList::Find(std::string_view resource) const {
  const size_t place = PlaceOf(resource);
  if (place == size() || !IsSameText(amounts_[place].first, resource)) return std::nullopt;
  return amounts_[place].second;
}

void ResourceList::Set(std::string_view resource, const Quantity& amount) {
  const size_t place = PlaceOf(resource);
  if (place < size() && IsSameText(amounts_[place].first, resource)) {
    amounts_[place].second = amount;
    return;
  }
  SpendOnSearch(size() - place);
  amounts_.insert(amounts_.begin() + static_cast<ptrdiff_t>(place), {std::string(resource), amount});
}

void ResourceList::Erase(std::string_view resource) {
  if (Find(resource)) amounts_.erase(amounts_.begin() + static_cast<ptrdiff_t>(PlaceOf(resource)));
}

void ResourceList::Merge(const ResourceList& other, const auto& combine) {
  Amounts added;
  for (const auto& [resource, amount] : other) {
    if (const size_t place = PlaceOf(resource); place < size() && IsSameText(amounts_[place].first, resource)) {
      amounts_[place].second = combine(&amounts_[place].second, amount);
      continue;
    }
    if (added.empty()) added.reserve(other.size());
    added.emplace_back(resource, combine(nullptr, amount));
  }
  if (added.empty()) return;
  if (empty()) {
    amounts_ = std::move(added);
    return;
  }
  // They are merged from the back, so that only those move that must.
  size_t own = size();
  SpendOnSearch(own - PlaceOf(added.front().first));
  amounts_.resize(own + added.size());
  for (size_t to = size(); !added.empty(); added.pop_back()) {
    while (own > 0 && MapKey::Less(added.back().first, amounts_[own - 1].first))
      amounts_[--to] = std::move(amounts_[--own]);
    amounts_[--to] = std::move(added.back());
  }
}

void ResourceList::Add(const ResourceList& more, int64_t times) {
  Merge(more, [times](const Quantity* sum, const Quantity& amount) {
    const Quantity all = times == 1 ? amount : amount * times;
    return sum != nullptr ? *sum + all : all;
  });
}

void ResourceList::Raise(const ResourceList& other) {
  Merge(other, [](const Quantity* most, const Quantity& amount) {
    return std::max(most != nullptr ? *most : Quantity(), amount);
  });
}

void ResourceList::Fill(const ResourceList& defaults) {
  Merge(defaults, [](const Quantity* own, const Quantity& amount) { return own != nullptr ? *own : amount; });
}

ResourceList ResourceList::Bounded() const {
  constexpr size_t kMostResources = 64;
  ResourceList first;
  first.amounts_.assign(begin(), begin() + static_cast<ptrdiff_t>(std::min(size(), kMostResources)));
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
