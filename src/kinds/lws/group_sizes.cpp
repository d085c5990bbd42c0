#include "kinds/lws/lws.h"

#include <algorithm>

#include "base/numbers.h"

namespace jobgate::lws {
namespace {

std::optional<int64_t> ShareOf(const Field& field, int64_t groups, int64_t fallback, bool round_up) {
  if (!field) return fallback;
  if (const auto count = ReadCount(field)) return count;
  const auto percentage = Percentage(field);
  if (!percentage) return std::nullopt;
  return (*percentage * std::max<int64_t>(groups, 0) + (round_up ? 99 : 0)) / 100;
}

}  // namespace

std::optional<int64_t> Percentage(const Field& field) {
  const std::string_view text = field.text();
  if (!text.ends_with('%') || text.starts_with('-')) return std::nullopt;
  return ParseWholly<int32_t>(text.substr(0, text.size() - 1));
}

GroupSizes::GroupSizes(const Field& root)
    : spec(root["spec"]),
      group(spec["leaderWorkerTemplate"]),
      rollout(spec["rolloutStrategy"]["rollingUpdateConfiguration"]),
      groups(ReadCount(spec["replicas"]).value_or(1)),
      size(ReadCount(group["size"]).value_or(1)),
      surge(ShareOf(rollout["maxSurge"], groups, 0, /*round_up=*/true)),
      unavailable(ShareOf(rollout["maxUnavailable"], groups, 1, /*round_up=*/false)) {}

int64_t GroupSizes::peak_groups() const {
  const int64_t steady = std::max<int64_t>(groups, 0);
  return steady + std::clamp<int64_t>(surge.value_or(0), 0, steady);
}

}  // namespace jobgate::lws
