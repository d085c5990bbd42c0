#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <stop_token>
#include <string>

#include "controller/policy_copies.h"
#include "kube/client/client.h"
#include "kube/client/lease.h"
#include "policy/policy_objects.h"
#include "policy/policy_store.h"

namespace jobgate {

// Puts the cluster's Policy, NamespacePolicy and JobKind objects in force, and while it holds the Lease writes their
// status.
class PolicyFeed {
 public:
  // Borrows all three. From now on `policies` is loading, until each kind has been listed or is known to be out of
  // reach.
  PolicyFeed(Client& client, const Election& election, PolicyStore& policies);

  // Until stopped.
  void Run(const std::stop_token& stop);

  // Any thread may use the rest.
  // By kind: 1 if its CRD is missing or jobgate may not read it, so that only the policy's files hold.
  std::map<std::string, int64_t> unavailable() const;
  int64_t not_ready() const { return not_ready_; }
  uint64_t errors() const { return errors_; }

 private:
  class KindMirror;
  enum class Source : uint8_t { kLoading, kListed, kUnavailable };

  void Wake();
  void EnforceChanges(const std::stop_token& stop);
  void FillOutlines(const std::stop_token& stop);
  void ReportStatuses(const std::stop_token& stop);
  // False if some must be tried again.
  bool WriteStatuses(const std::stop_token& stop);

  Client* client_;
  const Election* election_;
  PolicyStore* policies_;
  std::array<PolicyCopies, std::size(kPolicyKinds)> copies_{
      PolicyCopies(kPolicyKinds[0]), PolicyCopies(kPolicyKinds[1]), PolicyCopies(kPolicyKinds[2])};
  PolicyObjects objects_;
  std::array<std::atomic<Source>, std::size(kPolicyKinds)> sources_{};
  std::atomic<int64_t> not_ready_ = 0;
  std::atomic<uint64_t> errors_ = 0;
  std::atomic<bool> statuses_due_ = false;
  std::atomic<bool> outlines_due_ = false;

  std::mutex objects_mutex_;
  std::condition_variable_any wake_;
  std::mutex wake_mutex_;
  bool changed_ = false;
};

}  // namespace jobgate
