#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kube/quantity.h"

namespace jobgate::fit {

// Resources by name. It does not own the names. A pod has so few that a list beats a map.
class Amounts {
 public:
  using Entry = std::pair<std::string_view, Quantity>;

  Amounts() = default;
  // From a map of quantities. What cannot be read, or is negative, is left out: other rules report it.
  explicit Amounts(const Field& written);

  std::optional<Quantity> Find(std::string_view resource) const;
  Quantity operator[](std::string_view resource) const { return Find(resource).value_or(Quantity()); }
  bool empty() const { return entries_.empty(); }
  size_t size() const { return entries_.size(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

  void Set(std::string_view resource, const Quantity& amount);
  void Add(const Amounts& more);
  // Keeps the greater of each.
  void Raise(const Amounts& other);
  // Takes only those that it lacks.
  void Fill(const Amounts& defaults);

 private:
  Quantity* Slot(std::string_view resource);

  std::vector<Entry> entries_;
};

// One that a device plugin offers, such as nvidia.com/gpu.
bool IsExtended(std::string_view resource);

// As the scheduler counts: thousandths of a CPU, and whole units of all else, rounded up.
inline int64_t SchedulerUnits(const Quantity& amount, std::string_view resource) {
  return resource == "cpu" ? amount.millis() : amount.units();
}

// "16 GPUs", "500m CPUs", "2Gi of memory", "4 of rdma/hca".
std::string Measure(const Quantity& amount, std::string_view resource);

// The first few of `words`, as in "a, b, c and 4 more".
std::string SomeOf(std::vector<std::string> words);

}  // namespace jobgate::fit
