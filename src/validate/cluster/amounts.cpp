#include "validate/cluster/amounts.h"

#include <algorithm>

#include "base/text.h"
#include "job/totals.h"

namespace jobgate::fit {
namespace {

// No pod asks for more kinds of resource, and the bound keeps the searches short.
constexpr size_t kMostResources = 64;

}  // namespace

Amounts::Amounts(const Field& written) {
  for (const auto [resource, value] : written.members()) {
    const std::optional<Quantity> amount = Quantity::Read(value);
    if (amount && *amount >= Quantity() && entries_.size() < kMostResources) entries_.emplace_back(resource, *amount);
  }
}

std::optional<Quantity> Amounts::Find(std::string_view resource) const {
  const auto found = std::ranges::find(entries_, resource, &Entry::first);
  return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

Quantity* Amounts::Slot(std::string_view resource) {
  const auto found = std::ranges::find(entries_, resource, &Entry::first);
  if (found != entries_.end()) return &found->second;
  return entries_.size() < kMostResources ? &entries_.emplace_back(resource, Quantity()).second : nullptr;
}

void Amounts::Set(std::string_view resource, const Quantity& amount) {
  if (Quantity* slot = Slot(resource)) *slot = amount;
}

void Amounts::Add(const Amounts& more) {
  for (const auto& [resource, amount] : more) {
    if (Quantity* slot = Slot(resource)) *slot = *slot + amount;
  }
}

void Amounts::Raise(const Amounts& other) {
  for (const auto& [resource, amount] : other) {
    if (Quantity* slot = Slot(resource)) *slot = std::max(*slot, amount);
  }
}

void Amounts::Fill(const Amounts& defaults) {
  for (const auto& [resource, amount] : defaults) {
    if (!Find(resource)) Set(resource, amount);
  }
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

std::string SomeOf(std::vector<std::string> words) {
  constexpr size_t kMostWords = 5;
  if (words.size() > kMostWords) {
    const size_t more = words.size() - (kMostWords - 1);
    words.resize(kMostWords - 1);
    words.push_back(fmt::format("{} more", more));
  }
  const std::vector<std::string_view> views(words.begin(), words.end());
  return ListOf(views, "and");
}

}  // namespace jobgate::fit
