#include "validate/pod/fields.h"

#include <limits>

namespace jobgate::pod {

std::optional<Quantity> ReadRoundedAmount(const Field& field) {
  const std::optional<Quantity> exact = Quantity::Read(field);
  const Quantity most_binary(std::numeric_limits<int64_t>::max());
  if (exact > most_binary && field.text().ends_with('i')) return most_binary;
  if (!exact || exact->is_whole() || *exact < Quantity()) return exact;
  static const Quantity kMilli = Quantity::Parse("1m").value_or(Quantity());
  const int64_t millis = exact->millis();
  return millis == std::numeric_limits<int64_t>::max() ? *exact : kMilli * millis;
}

std::string MeantForMillibytes(const Field& field) {
  const std::string_view text = field.text();
  if (!text.ends_with('m')) return {};
  // Kubernetes itself rewrites 0.1Gi as 107374182400m, so a large one is no mistake.
  const std::optional<Quantity> bytes = Quantity::Parse(text);
  if (!bytes || *bytes <= Quantity() || *bytes > Quantity(10'000)) return {};
  return (*bytes * 1000).str() + "Mi";
}

}  // namespace jobgate::pod
