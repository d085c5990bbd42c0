#include "job/totals.h"

#include <algorithm>

#include "base/text.h"

namespace jobgate {

void RoleSum::Add(const Role& role, int64_t count, const Quantity& each) {
  if (count == 0 || each == Quantity()) return;
  terms_.push_back({&role, count, each});
  total_ = total_ + each * count;
}

std::string RoleSum::Terms(bool with_amounts) const {
  constexpr size_t kMostTerms = 8;
  std::vector<std::string> words;
  for (const auto& [role, count, each] : std::span(terms_).first(std::min(terms_.size(), kMostTerms))) {
    words.push_back(fmt::format("{} {}{}{}", Shorten(role->name, 63), count,
                                count > role->replicas ? " (elastic maximum)" : "",
                                with_amounts ? " \u00d7 " + each.str() : ""));
  }
  if (terms_.size() > kMostTerms) words.push_back(fmt::format("{} more", terms_.size() - kMostTerms));
  return Join(words, " + ");
}

Field RoleSum::Culprit(const std::function<Field(const Role&)>& of_only_pod) const {
  const Term& largest = *std::ranges::max_element(terms_, {}, [](const Term& term) { return term.each * term.count; });
  const Role& role = *largest.role;
  if (largest.count > role.replicas && role.max_replicas_field) return role.max_replicas_field;
  return largest.count == 1 ? of_only_pod(role) : role.count_field();
}

int64_t TotalGpus(const Workload& job) {
  Quantity total;
  for (const Role& role : job.roles) total = total + CountGpus(PodRequests(role)) * std::max<int64_t>(role.replicas, 0);
  return total.units();
}

bool UsesGpus(const Role& role) {
  return std::ranges::any_of(PodRequests(role), [](const auto& entry) {
    return entry.second > Quantity() && DeviceOf(entry.first) >= Device::kGpuShare;
  });
}

bool HasSharedMemory(const Role& role, const Field& container) {
  return role.wiring.adds_shared_memory || role.spec["hostIPC"].is_true() || MountsSharedMemory(container) ||
         std::ranges::any_of(role.added.mount_paths, IsSharedMemoryPath);
}

}  // namespace jobgate
