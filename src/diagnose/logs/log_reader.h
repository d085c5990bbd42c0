#pragma once

#include <optional>
#include <span>
#include <vector>

#include "diagnose/evidence/cause.h"
#include "diagnose/logs/ending.h"

namespace jobgate::logs {

struct WantedLog {
  LogSource source;
  ContainerEnd end;
};

struct LogReading {
  std::optional<Ending> ending;  // It is empty if the log was not read.
  bool has_more = false;         // It has earlier lines, which were not read.
};

// Gives a diagnosis its pods' logs. Only `jobgate why` has one, so the server never reads a log.
class LogReader {
 public:
  virtual ~LogReader() = default;

  // Returns a reading for each of `wanted`, which lists the most telling logs first. It may leave any of them unread.
  // With `further_back` it reads much more of each, so pass only a few.
  virtual std::vector<LogReading> Read(std::span<const WantedLog> wanted, bool further_back) = 0;
};

}  // namespace jobgate::logs
