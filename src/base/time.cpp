#include "base/time.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "base/numbers.h"
#include "base/text.h"

namespace jobgate {
namespace {

// Says whether `text` is as `shape`, in which 0 stands for any digit.
bool HasShape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text, shape, [](char c, char wanted) {
    return wanted == '0' ? IsDigit(c) : std::toupper(static_cast<unsigned char>(c)) == wanted;
  });
}

int DigitsAt(std::string_view text, size_t at, size_t count) {
  int number = 0;
  for (const char c : text.substr(at, count)) number = number * 10 + (c - '0');
  return number;
}

std::optional<std::chrono::minutes> ParseZone(std::string_view zone) {
  if (HasShape(zone, "Z")) return std::chrono::minutes(0);
  if (!HasShape(zone, "+00:00") && !HasShape(zone, "-00:00")) return std::nullopt;
  const std::chrono::minutes offset(DigitsAt(zone, 1, 2) * 60 + DigitsAt(zone, 4, 2));
  return zone[0] == '-' ? -offset : offset;
}

std::optional<int64_t> NanosecondsPer(std::string_view unit) {
  constexpr std::array<std::pair<std::string_view, int64_t>, 8> kUnits = {{{"ns", 1},
                                                                           {"us", 1'000},
                                                                           {"\u00b5s", 1'000},
                                                                           {"\u03bcs", 1'000},
                                                                           {"ms", 1'000'000},
                                                                           {"s", 1'000'000'000},
                                                                           {"m", 60'000'000'000},
                                                                           {"h", 3'600'000'000'000}}};
  for (const auto& [name, nanoseconds] : kUnits) {
    if (name == unit) return nanoseconds;
  }
  return std::nullopt;
}

// This is exact, where a double would make 4.35s a nanosecond short.
std::optional<int64_t> ScaledNumber(std::string_view number, int64_t scale) {
  const size_t point = std::min(number.find('.'), number.size());
  const std::string_view fraction = number.substr(std::min(point + 1, number.size()));
  const std::optional<int64_t> whole =
      point == 0 && !fraction.empty() ? 0 : ParseWholly<int64_t>(number.substr(0, point));
  if (!whole || fraction.find('.') != std::string_view::npos) return std::nullopt;
  int64_t part = 0;
  for (size_t i = fraction.size(); i > 0; --i) part = (part + (fraction[i - 1] - '0') * scale) / 10;
  if (*whole > (INT64_MAX - part) / scale) return std::nullopt;
  return *whole * scale + part;
}

}  // namespace

Time CurrentTime() { return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()); }

std::optional<Time> ParseTime(std::string_view text) {
  using namespace std::chrono;
  constexpr std::string_view kShape = "0000-00-00T00:00:00";
  if (!HasShape(text.substr(0, kShape.size()), kShape)) return std::nullopt;
  std::string_view zone = text.substr(kShape.size());
  if (zone.starts_with('.')) zone.remove_prefix(std::min(zone.find_first_not_of("0123456789", 1), zone.size()));
  const std::optional<minutes> offset = ParseZone(zone);
  const year_month_day date{year(DigitsAt(text, 0, 4)), month(DigitsAt(text, 5, 2)), day(DigitsAt(text, 8, 2))};
  const hours hour(DigitsAt(text, 11, 2));
  const minutes minute(DigitsAt(text, 14, 2));
  const seconds second(DigitsAt(text, 17, 2));
  if (!offset || !date.ok() || hour > 23h || minute > 59min || second > 59s) return std::nullopt;
  return sys_days{date} + hour + minute + second - *offset;
}

std::string FormatTime(Time time) {
  const auto midnight = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(midnight);
  const std::chrono::hh_mm_ss clock(time - midnight);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count());
}

std::optional<std::chrono::nanoseconds> ParseDuration(std::string_view text) {
  constexpr std::string_view kNumber = "0123456789.";
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (text == "0") return std::chrono::nanoseconds(0);
  if (text.empty()) return std::nullopt;
  int64_t total = 0;
  while (!text.empty()) {
    const std::string_view digits = text.substr(0, text.find_first_not_of(kNumber));
    text.remove_prefix(digits.size());
    const std::string_view unit = text.substr(0, text.find_first_of(kNumber));
    text.remove_prefix(unit.size());
    const std::optional<int64_t> scale = NanosecondsPer(unit);
    const std::optional<int64_t> part = scale ? ScaledNumber(digits, *scale) : std::nullopt;
    if (!part || *part > INT64_MAX - total) return std::nullopt;
    total += *part;
  }
  return std::chrono::nanoseconds(negative ? -total : total);
}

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

std::string FormatDuration(std::chrono::seconds duration) {
  const int64_t total = duration.count();
  if (total <= 0) return fmt::format("{}s", total);
  std::string text;
  if (total >= 3600) text += fmt::format("{}h", total / 3600);
  if (total % 3600 >= 60) text += fmt::format("{}m", total % 3600 / 60);
  if (total % 60 != 0) text += fmt::format("{}s", total % 60);
  return text;
}

}  // namespace jobgate
