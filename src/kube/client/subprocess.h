#pragma once

#include <chrono>
#include <map>
#include <stop_token>
#include <string>
#include <vector>

namespace jobgate {

// Runs a program, with no shell, and returns what it printed. Only an `interactive` one gets our standard input.
// `extra_env` adds to our own environment. Throws Failure if it cannot start, fails, prints too much, outlasts `limit`
// or is stopped; it is then killed.
std::string RunProgram(std::vector<std::string> command, const std::map<std::string, std::string>& extra_env,
                       bool interactive, std::chrono::seconds limit, const std::stop_token& stop);

}  // namespace jobgate
