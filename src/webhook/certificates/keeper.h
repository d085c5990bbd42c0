#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "kube/client/client.h"
#include "webhook/certificates/rotation.h"

namespace jobgate {

struct KeeperOptions {
  std::string secret;                             // In the ClusterConfig's namespace.
  std::string webhook_configuration = "jobgate";  // The name of both the mutating and the validating one.
  CertificateLifetimes lifetimes;
};

// Keeps a CA and a serving certificate in a Secret, and the CA in the webhooks' caBundle. The certificate is for the
// addresses that the webhooks name. Every replica runs one: each write carries a resourceVersion, so one wins and the
// others take what it wrote. A Secret that someone else filled is served and published, and never written.
//
// It needs: get, create, patch and update on that Secret; get and update on those webhook configurations.
class CertificateKeeper {
 public:
  // Starts a thread, on which it calls `serve` with each new pair. `serve` may throw Failure to refuse one.
  CertificateKeeper(const ClusterConfig& cluster, KeeperOptions options, std::function<void(const KeyPair&)> serve);
  ~CertificateKeeper();

  // Any thread may ask these.
  bool serving() const { return serving_; }
  uint64_t errors() const { return errors_; }
  // Returns when the newest CA expires.
  std::optional<Time> authority_expiry() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Registration {
    std::string url;
    Json configuration;
  };

  void Run(const std::stop_token& stop);
  bool Reconcile();
  std::vector<Registration> ReadRegistrations();
  Json ReadSecret();
  std::optional<CertificateSet> Renew(Json secret, const std::vector<Registration>& registrations);
  void Adopt(const CertificateSet& set);
  void Publish(const std::vector<Registration>& registrations);

  Client client_;
  KeeperOptions options_;
  std::function<void(const KeyPair&)> serve_;
  CertificateSet adopted_;
  bool supplied_ = false;
  std::optional<Clock::time_point> published_since_;  // Since when every caBundle has held `adopted_`.
  std::atomic<bool> serving_ = false;
  std::atomic<uint64_t> errors_ = 0;
  std::atomic<Time> authority_expiry_{};
  std::jthread thread_;
};

}  // namespace jobgate
