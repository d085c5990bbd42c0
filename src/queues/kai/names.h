#pragma once

#include <string_view>

// The names of KAI Scheduler's that others read too. Every layer from job/ up sees this header.
namespace jobgate::kai {

inline constexpr std::string_view kSchedulerName = "kai-scheduler";

}  // namespace jobgate::kai
