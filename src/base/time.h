#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace jobgate {

using Time = std::chrono::sys_seconds;

// Reads the wall clock. Only the outer layers call it, since the engine asks its Context.
Time CurrentTime();

// Reads RFC 3339, and drops fractions of a second.
std::optional<Time> ParseTime(std::string_view text);
// Writes "2026-01-02T15:04:05Z".
std::string FormatTime(Time time);

// Reads a duration as Go does: "90s", "1h30m", "-1.5h", "0".
std::optional<std::chrono::nanoseconds> ParseDuration(std::string_view text);
// jobgate's own settings also take days: "3d", "1d12h".
std::optional<std::chrono::nanoseconds> ParseDurationWithDays(std::string_view text);
// Writes "1h30m" or "45s".
std::string FormatDuration(std::chrono::seconds duration);

}  // namespace jobgate
