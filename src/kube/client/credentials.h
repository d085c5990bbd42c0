#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "kube/client/config.h"

namespace jobgate {

// What a connection presents and trusts.
struct Credential {
  std::string token;
  std::string certificate;
  std::string key;
  std::string authority;

  bool operator==(const Credential& other) const = default;
};

// Keeps a Credential fresh: files are read again every minute, and a plugin or an issuer is asked again when its answer
// expires. Threads may share it.
class Credentials {
 public:
  explicit Credentials(ClusterConfig config) : config_(std::move(config)) {}

  // Returns the same pointer for as long as nothing has changed. Throws Failure.
  std::shared_ptr<const Credential> Current(const std::stop_token& stop);
  // Call it when the server has answered 401 to `refused`. The next Current reads the files or runs the plugin again.
  void Expire(const std::shared_ptr<const Credential>& refused);

 private:
  void Refresh(const std::stop_token& stop);

  const ClusterConfig config_;
  std::mutex mutex_;
  std::shared_ptr<const Credential> current_;
  std::chrono::steady_clock::time_point fresh_until_;
};

// Runs a program, with no shell, and returns what it printed. Only an `interactive` one gets our standard input.
// `extra_env` adds to our own environment. Throws Failure if it cannot start, fails, prints too much, outlasts `limit`
// or is stopped; it is then killed.
std::string RunProgram(std::vector<std::string> command, const std::map<std::string, std::string>& extra_env,
                       bool interactive, std::chrono::seconds limit, const std::stop_token& stop);

}  // namespace jobgate
