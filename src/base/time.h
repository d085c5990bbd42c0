#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace jobgate {

using Time = std::chrono::sys_seconds;

// The wall clock. For the outer layers: the engine asks its Context.
Time CurrentTime();

// RFC 3339; fractions of a second are dropped.
std::optional<Time> ParseTime(std::string_view text);
// "2026-01-02T15:04:05Z".
std::string FormatTime(Time time);

// A duration as Go reads it: "90s", "1h30m", "-1.5h", "0".
std::optional<std::chrono::nanoseconds> ParseDuration(std::string_view text);
// jobgate's own settings also take days: "3d", "1d12h".
std::optional<std::chrono::nanoseconds> ParseDurationWithDays(std::string_view text);
// "1h30m", "45s".
std::string FormatDuration(std::chrono::seconds duration);

}  // namespace jobgate
