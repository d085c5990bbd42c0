#include <absl/time/time.h>
#include <re2/re2.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "base/numbers.h"
#include "base/time.h"
#include "cel/functions.h"
#include "cel/parse_values.h"
#include "cel/print.h"

namespace jobgate::cel {
namespace {

// Reads "+05:30" or "-2:00" as minutes.
std::optional<int> OffsetMinutes(std::string_view zone) {
  const bool negative = zone.starts_with('-');
  if (negative || zone.starts_with('+')) zone.remove_prefix(1);
  const size_t colon = zone.find(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const std::optional<uint8_t> hours = ParseWholly<uint8_t>(zone.substr(0, colon));
  const std::optional<uint8_t> minutes = ParseWholly<uint8_t>(zone.substr(colon + 1));
  if (!hours || !minutes) return std::nullopt;
  return (*hours * 60 + *minutes) * (negative ? -1 : 1);
}

// Abseil would open any path, and remembers even the names that it did not find. So it is asked only for files of the
// zone folder, whose number bounds the memory.
std::optional<absl::TimeZone> FindZone(std::string_view name) {
  static std::mutex mutex;
  static std::map<std::string, absl::TimeZone, std::less<>> zones;
  static const re2::RE2 pattern(R"([A-Z][-+\w]{0,30}(/[A-Z][-+\w]{0,30}){0,2})");
  const std::lock_guard lock(mutex);
  if (const auto known = zones.find(name); known != zones.end()) return known->second;
  if (!re2::RE2::FullMatch({name.data(), name.size()}, pattern)) return std::nullopt;
  const std::string path = "/usr/share/zoneinfo/" + std::string(name);
  absl::TimeZone zone;
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error) || !absl::LoadTimeZone(path, &zone)) return std::nullopt;
  return zones[std::string(name)] = zone;
}

// Returns how many seconds a zone such as "Europe/Paris" is ahead of UTC at a time, or nothing if there is no such
// zone.
std::optional<int64_t> ZoneOffset(std::string_view name, int64_t unix_seconds) {
  if (name.empty() || name == "UTC") return 0;
  const std::optional<absl::TimeZone> zone = FindZone(name);
  if (!zone) return std::nullopt;
  return zone->At(absl::FromUnixSeconds(unix_seconds)).offset;
}

enum class Part : uint8_t {
  kYear,
  kMonth,
  kDate,
  kDayOfMonth,
  kDayOfWeek,
  kDayOfYear,
  kHours,
  kMinutes,
  kSeconds,
  kMillis
};

int64_t PartOfTime(Part part, Time time, int32_t nanos) {
  using namespace std::chrono;
  const sys_days midnight = floor<days>(time);
  const year_month_day date(midnight);
  const hh_mm_ss clock(time - midnight);
  switch (part) {
    case Part::kYear:
      return static_cast<int>(date.year());
    case Part::kMonth:
      return static_cast<unsigned>(date.month()) - 1;
    case Part::kDate:
      return static_cast<unsigned>(date.day());
    case Part::kDayOfMonth:
      return static_cast<unsigned>(date.day()) - 1;
    case Part::kDayOfWeek:
      return weekday(midnight).c_encoding();
    case Part::kDayOfYear:
      return (midnight - sys_days(date.year() / January / 1)).count();
    case Part::kHours:
      return clock.hours().count();
    case Part::kMinutes:
      return clock.minutes().count();
    case Part::kSeconds:
      return clock.seconds().count();
    case Part::kMillis:
      break;
  }
  return nanos / 1'000'000;
}

template <Part kPart>
Value GetPart(const Call& call) {
  const Timestamp time = call[0].time();
  const std::string_view zone = call.size() == 2 ? call[1].text() : "";
  call.evaluation.Charge(4 + zone.size());
  const std::optional<int> minutes = OffsetMinutes(zone);
  const std::optional<int64_t> offset = minutes ? int64_t{*minutes} * 60 : ZoneOffset(zone, time.seconds);
  if (!offset) {
    call.evaluation.Charge(1000);  // It was looked for on the disk.
    return call.evaluation.Error("unknown time zone {}", Brief(Value::String(zone), call.evaluation));
  }
  return Value::Int(PartOfTime(kPart, Time(std::chrono::seconds(time.seconds + *offset)), time.nanos));
}

template <int64_t kUnitNanos>
Value WholeUnits(const Call& call) {
  return Value::Int(call[0].integer() / kUnitNanos);
}

}  // namespace

Value CheckedTime(Timestamp time, Evaluation& evaluation) {
  if (time.seconds >= -62'135'596'800 && time.seconds <= 253'402'300'799) return Value::Time(time);
  return evaluation.Error("the time is outside the years 1 to 9999");
}

Value ParseTimestamp(std::string_view text, Evaluation& evaluation) {
  constexpr size_t kFractionAt = 19;
  evaluation.Charge(10 + text.size() / 4);
  const std::optional<Time> time = ParseTime(text);
  const size_t zone_at = text.find_first_of("Z+-", kFractionAt);
  if (!time || text[10] != 'T' || zone_at == std::string_view::npos || zone_at == kFractionAt + 1) {
    return evaluation.Error("{} is not a time such as 2026-01-31T12:00:00Z", Brief(Value::String(text), evaluation));
  }
  std::string fraction(zone_at > kFractionAt ? text.substr(kFractionAt + 1, zone_at - kFractionAt - 1) : "");
  fraction.resize(9, '0');
  return CheckedTime({time->time_since_epoch().count(), ParseWholly<int32_t>(fraction).value_or(0),
                      static_cast<int16_t>(OffsetMinutes(text.substr(zone_at)).value_or(0))},
                     evaluation);
}

Value ParseGoDuration(std::string_view text, Evaluation& evaluation) {
  evaluation.Charge(4 + text.size());
  const std::optional<std::chrono::nanoseconds> duration = ParseDuration(text);
  return duration ? Value::Duration(duration->count())
                  : evaluation.Error("{} is not a duration such as 90m or 72h", Brief(Value::String(text), evaluation));
}

Library TimeLibrary() {
  return {
      {"timestamp(string) timestamp", [](const Call& call) { return ParseTimestamp(call[0].text(), call.evaluation); }},
      {"timestamp(int) timestamp", [](const Call& call) { return CheckedTime({call[0].integer()}, call.evaluation); }},
      {"duration(string) duration", [](const Call& call) { return ParseGoDuration(call[0].text(), call.evaluation); }},
      {"timestamp.getFullYear() int", GetPart<Part::kYear>},
      {"timestamp.getFullYear(string) int", GetPart<Part::kYear>},
      {"timestamp.getMonth() int", GetPart<Part::kMonth>},
      {"timestamp.getMonth(string) int", GetPart<Part::kMonth>},
      {"timestamp.getDate() int", GetPart<Part::kDate>},
      {"timestamp.getDate(string) int", GetPart<Part::kDate>},
      {"timestamp.getDayOfMonth() int", GetPart<Part::kDayOfMonth>},
      {"timestamp.getDayOfMonth(string) int", GetPart<Part::kDayOfMonth>},
      {"timestamp.getDayOfWeek() int", GetPart<Part::kDayOfWeek>},
      {"timestamp.getDayOfWeek(string) int", GetPart<Part::kDayOfWeek>},
      {"timestamp.getDayOfYear() int", GetPart<Part::kDayOfYear>},
      {"timestamp.getDayOfYear(string) int", GetPart<Part::kDayOfYear>},
      {"timestamp.getHours() int", GetPart<Part::kHours>},
      {"timestamp.getHours(string) int", GetPart<Part::kHours>},
      {"timestamp.getMinutes() int", GetPart<Part::kMinutes>},
      {"timestamp.getMinutes(string) int", GetPart<Part::kMinutes>},
      {"timestamp.getSeconds() int", GetPart<Part::kSeconds>},
      {"timestamp.getSeconds(string) int", GetPart<Part::kSeconds>},
      {"timestamp.getMilliseconds() int", GetPart<Part::kMillis>},
      {"timestamp.getMilliseconds(string) int", GetPart<Part::kMillis>},
      {"duration.getHours() int", WholeUnits<3'600'000'000'000>},
      {"duration.getMinutes() int", WholeUnits<60'000'000'000>},
      {"duration.getSeconds() int", WholeUnits<1'000'000'000>},
      {"duration.getMilliseconds() int", WholeUnits<1'000'000>},
  };
}

}  // namespace jobgate::cel
