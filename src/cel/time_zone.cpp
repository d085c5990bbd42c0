// Reads the TZif files of RFC 8536.

#include "cel/time_zone.h"

#include <re2/re2.h>

#include <array>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <mutex>
#include <string>

#include "base/numbers.h"
#include "base/text.h"

namespace jobgate::cel {
namespace {

// A yearly change of the clocks: on a month's nth weekday, where the 5th is the last, at a local time.
struct YearlyChange {
  unsigned month = 1;
  unsigned week = 1;
  unsigned weekday = 0;
  int64_t seconds = 0;

  int64_t LocalTimeIn(std::chrono::year year) const {
    using namespace std::chrono;
    const auto in_month = year / std::chrono::month(month);
    const std::chrono::weekday day(weekday);
    const sys_days date = week == 5 ? sys_days(in_month / day[last]) : sys_days(in_month / day[week]);
    return sys_seconds(date).time_since_epoch().count() + seconds;
  }
};

struct SummerRule {
  int64_t standard_offset = 0;
  int64_t summer_offset = 0;
  YearlyChange start;
  YearlyChange end;

  int64_t OffsetAt(int64_t time) const {
    using namespace std::chrono;
    const year_month_day date(floor<days>(sys_seconds(seconds(time + standard_offset))));
    const int64_t from = start.LocalTimeIn(date.year()) - standard_offset;
    const int64_t to = end.LocalTimeIn(date.year()) - summer_offset;
    const bool summer = from < to ? time >= from && time < to : time >= from || time < to;
    return summer ? summer_offset : standard_offset;
  }
};

struct Zone {
  std::map<int64_t, int64_t> offsets;  // By the time from which each holds.
  std::optional<SummerRule> rule;      // For times after the last of them.
};

// "-3:30", as seconds.
int64_t ClockSeconds(std::string_view clock) {
  int64_t seconds = 0;
  int64_t unit = 3600;
  for (const std::string_view part : Split(clock.substr(clock.starts_with('-') ? 1 : 0), ':')) {
    seconds += ParseWholly<int32_t>(part).value_or(0) * unit;
    unit /= 60;
  }
  return clock.starts_with('-') ? -seconds : seconds;
}

// From a footer such as "CET-1CEST,M3.5.0,M10.5.0/3".
std::optional<SummerRule> ReadSummerRule(const std::string& footer) {
  static const re2::RE2 pattern(R"((?:[A-Za-z]+|<[^>]*>)([-\d:]+)(?:[A-Za-z]+|<[^>]*>)([-\d:]*))"
                                R"(,M(\d+)\.(\d)\.(\d)/?([-\d:]*),M(\d+)\.(\d)\.(\d)/?([-\d:]*))");
  SummerRule rule;
  std::array<std::string, 4> clocks;
  if (!re2::RE2::FullMatch(footer, pattern, &clocks[0], &clocks[1], &rule.start.month, &rule.start.week,
                           &rule.start.weekday, &clocks[2], &rule.end.month, &rule.end.week, &rule.end.weekday,
                           &clocks[3])) {
    return std::nullopt;
  }
  rule.standard_offset = -ClockSeconds(clocks[0]);
  rule.summer_offset = clocks[1].empty() ? rule.standard_offset + 3600 : -ClockSeconds(clocks[1]);
  rule.start.seconds = ClockSeconds(clocks[2].empty() ? "2" : clocks[2]);
  rule.end.seconds = ClockSeconds(clocks[3].empty() ? "2" : clocks[3]);
  return rule;
}

std::optional<Zone> ReadZone(std::string_view file) {
  constexpr size_t kHeader = 44;
  const auto number = [&](size_t at, size_t bytes) {
    uint64_t value = 0;
    for (size_t i = at; i < at + bytes && i < file.size(); ++i)
      value = value << 8U | static_cast<unsigned char>(file[i]);
    return value;
  };
  const auto block_end = [&](size_t at, size_t time_bytes) {
    return at + kHeader + number(at + 20, 4) + number(at + 24, 4) + number(at + 28, 4) * (time_bytes + 4) +
           number(at + 32, 4) * (time_bytes + 1) + number(at + 36, 4) * 6 + number(at + 40, 4);
  };
  // The first block has 32-bit times, for old readers.
  const size_t block = block_end(0, 4);
  const size_t footer = block_end(block, 8);
  if (!file.starts_with("TZif") || footer > file.size()) return std::nullopt;
  const size_t count = number(block + 32, 4);
  const size_t times = block + kHeader;
  const auto offset_of = [&](size_t type) { return static_cast<int32_t>(number(times + count * 9 + type * 6, 4)); };
  Zone zone{.offsets = {{INT64_MIN, offset_of(0)}}, .rule = ReadSummerRule(std::string(Trim(file.substr(footer))))};
  for (size_t i = 0; i < count; ++i) {
    zone.offsets[static_cast<int64_t>(number(times + i * 8, 8))] = offset_of(number(times + count * 8 + i, 1));
  }
  return zone;
}

// Only zones that exist are kept, so the database bounds their number.
const Zone* FindZone(std::string_view name) {
  static std::mutex mutex;
  static std::map<std::string, Zone, std::less<>> zones;
  static const re2::RE2 pattern(R"([A-Z][-+\w]{0,30}(/[A-Z][-+\w]{0,30}){0,2})");
  const std::lock_guard lock(mutex);
  if (const auto known = zones.find(name); known != zones.end()) return &known->second;
  if (!re2::RE2::FullMatch({name.data(), name.size()}, pattern)) return nullptr;
  const std::filesystem::path path = std::filesystem::path("/usr/share/zoneinfo") / name;
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return nullptr;
  std::ifstream file(path, std::ios::binary);
  const std::optional<Zone> zone = ReadZone(std::string(std::istreambuf_iterator<char>(file), {}));
  return zone ? &zones.emplace(name, *zone).first->second : nullptr;
}

}  // namespace

std::optional<int64_t> ZoneOffset(std::string_view zone, int64_t unix_seconds) {
  if (zone.empty() || zone == "UTC") return 0;
  const Zone* found = FindZone(zone);
  if (found == nullptr) return std::nullopt;
  const auto next = found->offsets.upper_bound(unix_seconds);
  if (next == found->offsets.end() && found->rule) return found->rule->OffsetAt(unix_seconds);
  return std::prev(next)->second;
}

}  // namespace jobgate::cel
