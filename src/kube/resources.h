#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kube/quantity.h"

namespace jobgate {

// Holds amounts by the name of their resource, in the order of those names. A change may move them all.
class ResourceList {
 public:
  using Reader = std::optional<Quantity> (*)(const Field& amount);

  ResourceList() = default;
  // Reads a map of quantities. It leaves out what cannot be read or is negative, since other rules report that.
  explicit ResourceList(const Field& written, Reader read = Quantity::Read);

  std::optional<Quantity> Find(std::string_view resource) const;
  Quantity operator[](std::string_view resource) const { return Find(resource).value_or(Quantity()); }
  bool operator==(const ResourceList& other) const = default;
  bool empty() const { return amounts_.empty(); }
  size_t size() const { return amounts_.size(); }
  auto begin() const { return amounts_.begin(); }
  auto end() const { return amounts_.end(); }

  void Set(std::string_view resource, const Quantity& amount);
  void Erase(std::string_view resource);
  void Add(const ResourceList& more, int64_t times = 1);
  // Keeps the greater amount of each resource.
  void Raise(const ResourceList& other);
  // Takes only the resources that it lacks.
  void Fill(const ResourceList& defaults);
  // Keeps the first 64 resources, which bounds work that is done for each. No real pod, node or quota names more.
  ResourceList Bounded() const;

 private:
  using Amounts = std::vector<std::pair<std::string, Quantity>>;

  // Returns where the resource is, or would be.
  size_t PlaceOf(std::string_view resource) const;
  // Sets each resource of `other` to what `combine` makes of its own amount, which may be null, and the other's.
  void Merge(const ResourceList& other, const auto& combine);

  Amounts amounts_;
};

// Whether a device plugin offers the resource, as one does nvidia.com/gpu.
bool IsExtended(std::string_view resource);

// The scheduler counts thousandths of a CPU and whole units of all else, rounded up.
inline int64_t SchedulerUnits(const Quantity& amount, std::string_view resource) {
  return resource == "cpu" ? amount.millis() : amount.units();
}

// Words an amount, as in "16 GPUs", "500m CPUs", "2Gi of memory" or "4 of rdma/hca".
std::string Measure(const Quantity& amount, std::string_view resource);

}  // namespace jobgate
