#pragma once

#include <string>
#include <vector>

#include "cli/common/commands.h"

// The part of `jobgate status` that reads SkyPilot's saved output.
namespace jobgate {

struct SkyStatusFlags {
  std::string clusters;  // Empty unless this part was asked for.
  std::string queues;
  std::string previous;
  std::vector<std::string> expected;
};

// Call it after the options that choose Kubernetes jobs, which these exclude.
void AddSkyStatusOptions(CLI::App& command, SkyStatusFlags& flags);

// Throws Failure if a file cannot be read.
std::string SkyStatusReport(const SkyStatusFlags& flags, bool as_json);

}  // namespace jobgate
