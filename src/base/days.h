#pragma once

#include <chrono>
#include <optional>
#include <string_view>

namespace jobgate {

// A duration for jobgate's own settings: as ParseDuration(), which reads what Go reads, but also "3d" and "1d12h".
std::optional<std::chrono::nanoseconds> ParseDurationWithDays(std::string_view text);

}  // namespace jobgate
