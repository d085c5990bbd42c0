#include "kinds/batch/batch.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/numbers.h"
#include "base/text.h"
#include "base/time.h"

namespace jobgate {
namespace {

constexpr std::string_view kMonthNames[] = {"jan", "feb", "mar", "apr", "may", "jun",
                                            "jul", "aug", "sep", "oct", "nov", "dec"};
constexpr std::string_view kDayNames[] = {"sun", "mon", "tue", "wed", "thu", "fri", "sat"};
constexpr std::string_view kDescriptors[] = {"@hourly",  "@daily",  "@midnight", "@weekly",
                                             "@monthly", "@yearly", "@annually"};
constexpr std::array<size_t, 12> kLongestMonths = {31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

struct ScheduleField {
  std::string_view what;
  int64_t first;
  int64_t last;
  Words names;  // They stand for the numbers from `first` on.
};

constexpr std::array<ScheduleField, 5> kScheduleFields = {{{"minute", 0, 59, {}},
                                                           {"hour", 0, 23, {}},
                                                           {"day of the month", 1, 31, {}},
                                                           {"month", 1, 12, kMonthNames},
                                                           {"day of the week", 0, 6, kDayNames}}};
enum FieldIndex { kDayOfMonth = 2, kMonth = 3, kDayOfWeek = 4 };

struct FieldValues {
  std::bitset<64> values;
  bool is_any = false;  // It is written as * or ?, with no step.
};

std::optional<int64_t> ParseCronNumber(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  return text.starts_with('-') ? std::nullopt : ParseWholly<int64_t>(text);
}

std::optional<int64_t> ParseFieldValue(std::string_view text, const ScheduleField& field) {
  const auto name = std::ranges::find(field.names, Lower(text));
  return name == field.names.end() ? ParseCronNumber(text) : field.first + (name - field.names.begin());
}

// Adds one item of a list, such as "*", "5" or "1-5", each with an optional "/step". Returns false if it is malformed.
bool AddRange(std::string_view text, const ScheduleField& field, FieldValues& into) {
  const std::vector<std::string_view> parts = Split(text, '/');
  const std::vector<std::string_view> ends = Split(parts[0], '-');
  const std::optional<int64_t> step = parts.size() == 1 ? 1 : ParseCronNumber(parts[1]);
  if (parts.size() > 2 || step.value_or(0) < 1) return false;
  std::optional<int64_t> first = field.first;
  std::optional<int64_t> last = field.last;
  if (ends[0] == "*" || ends[0] == "?") {
    into.is_any = into.is_any || step == 1;
  } else {
    if (ends.size() > 2) return false;
    first = ParseFieldValue(ends[0], field);
    // "5/20" runs from 5 to the end.
    if (ends.size() == 2 || parts.size() == 1) last = ParseFieldValue(ends.back(), field);
  }
  if (!first || !last || *first < field.first || *last > field.last || *first > *last) return false;
  for (int64_t value = *first; value <= *last; value += std::min(step.value_or(1), field.last + 1)) {
    into.values.set(static_cast<size_t>(value));
  }
  return true;
}

std::vector<std::string_view> SplitAtSpaces(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\n\v\f\r";
  std::vector<std::string_view> words;
  for (size_t at = text.find_first_not_of(kSpaces); at != std::string_view::npos;
       at = text.find_first_not_of(kSpaces, at)) {
    words.push_back(text.substr(at, text.find_first_of(kSpaces, at) - at));
    at += words.back().size();
  }
  return words;
}

ScheduleReading ReadDescriptor(std::string_view text) {
  constexpr std::string_view kEvery = "@every ";
  if (Contains(kDescriptors, text)) return {};
  if (!text.starts_with(kEvery)) return {"is not one that Kubernetes knows", SuggestOneOf(text, kDescriptors)};
  if (ParseDuration(text.substr(kEvery.size()))) return {};
  return {"has no length of time after @every", "write it in hours, minutes and seconds, as in @every 24h"};
}

bool SomeDateExists(const FieldValues& days, const FieldValues& months) {
  for (size_t month = 1; month <= kLongestMonths.size(); ++month) {
    for (size_t day = 1; months.values[month] && day <= kLongestMonths.at(month - 1); ++day) {
      if (days.values[day]) return true;
    }
  }
  return false;
}

}  // namespace

ScheduleReading ReadSchedule(std::string_view text) {
  if (text.starts_with('@')) return ReadDescriptor(text);
  const std::vector<std::string_view> words = SplitAtSpaces(text);
  if (words.size() != kScheduleFields.size()) {
    return {"has " + Count(std::ssize(words), "field"),
            "write five: minute, hour, day of the month, month and day of the week"};
  }
  std::array<FieldValues, kScheduleFields.size()> read;
  for (size_t i = 0; i < words.size(); ++i) {
    const ScheduleField& field = kScheduleFields.at(i);
    for (const std::string_view range : Split(words[i], ',')) {
      if (range.empty() || AddRange(range, field, read.at(i))) continue;
      return {fmt::format("has {} as its {}", Quote(range), field.what),
              fmt::format("use numbers from {} to {}{}, rising ranges and steps", field.first, field.last,
                          i == kDayOfWeek ? " (0 is Sunday)" : "")};
    }
  }
  // With both kinds of day restricted, either one is enough.
  const bool weekday_suffices = !read[kDayOfWeek].is_any && !read[kDayOfMonth].is_any;
  return {.never_comes = !weekday_suffices && !SomeDateExists(read[kDayOfMonth], read[kMonth])};
}

}  // namespace jobgate
