#include "base/days.h"

#include <string>

#include "base/time.h"

namespace jobgate {

std::optional<std::chrono::nanoseconds> ParseDurationWithDays(std::string_view text) {
  const size_t unit = text.find_first_not_of("0123456789.");
  if (unit == std::string_view::npos || text[unit] != 'd') return ParseDuration(text);
  const std::string_view rest = text.substr(unit + 1);
  const auto days_as_hours = ParseDuration(std::string(text.substr(0, unit)) + "h");
  const auto more = rest.empty() ? std::chrono::nanoseconds() : ParseDuration(rest);
  if (!days_as_hours || !more || rest.starts_with('-')) return std::nullopt;
  if (*days_as_hours > (std::chrono::nanoseconds::max() - *more) / 24) return std::nullopt;
  return *days_as_hours * 24 + *more;
}

}  // namespace jobgate
