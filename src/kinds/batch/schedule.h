#pragma once

#include <string>
#include <string_view>

namespace jobgate {

// What Kubernetes makes of a CronJob's schedule.
struct ScheduleReading {
  std::string fault;  // Why it is refused, reading on from the schedule: "has 6 fields". Empty if it is accepted.
  std::string fix;
  bool never_comes = false;  // It is accepted, but no such date exists.
};

// `text` has no time zone in it.
ScheduleReading ReadSchedule(std::string_view text);

}  // namespace jobgate
