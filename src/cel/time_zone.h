#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace jobgate::cel {

// How many seconds a zone such as "Europe/Paris" is ahead of UTC at a time. Nothing if the system's time zone database
// lacks the zone. Each zone's file is read once. Safe to call from any thread.
std::optional<int64_t> ZoneOffset(std::string_view zone, int64_t unix_seconds);

}  // namespace jobgate::cel
