#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>

#include "kube/client/client.h"

namespace jobgate {

struct LeaseOptions {
  std::string namespace_name;
  std::string name = "jobgate";
  std::string identity;  // Empty: the host's name and a random suffix.
  // How long others wait for a holder that has gone silent.
  std::chrono::seconds duration{15};
  // How long a holder that cannot renew goes on acting. Below `duration`, so that two seldom act at once.
  std::chrono::milliseconds renew_deadline{10'000};
  std::chrono::milliseconds retry{2'000};
};

// Competes for a Lease. Two replicas can briefly both think that they lead, so a write that must not be made twice
// needs its own resourceVersion.
class Election {
 public:
  // Borrows `client`, which must still work after Run is stopped, for the release.
  Election(Client& client, LeaseOptions options);

  // Acquires and renews until stopped, then gives the Lease up. Calls `on_elected` each time that it starts to lead.
  void Run(const std::stop_token& stop, const std::function<void()>& on_elected);

  // Any thread may ask these.
  bool leading() const { return Clock::now() < leading_until_.load(); }
  uint64_t errors() const { return errors_; }

 private:
  using Clock = std::chrono::steady_clock;

  bool TryToHold(const std::stop_token& stop);
  bool MayTake(const Json& lease);
  Json Claimed(Json lease) const;
  void Release();
  void Report(const Response& response, const std::stop_token& stop);

  Client* client_;
  LeaseOptions options_;
  std::atomic<Clock::time_point> leading_until_{Clock::time_point::min()};
  std::atomic<uint64_t> errors_ = 0;
  bool may_hold_ = false;
  Json seen_spec_;
  Clock::time_point seen_at_;
  std::string last_error_;
};

}  // namespace jobgate
