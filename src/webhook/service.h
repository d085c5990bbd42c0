#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "controller/controller.h"
#include "webhook/certificates/keeper.h"
#include "webhook/https/certificate_files.h"
#include "webhook/https/server.h"
#include "webhook/metrics.h"
#include "webhook/recent_claims.h"

namespace jobgate {

struct ServiceOptions {
  ServerOptions server;
  CertificatePaths certificates;
  std::string policy;             // A file or a folder; empty for none.
  Settings settings;              // `policies` and `can_write_status` are filled in.
  size_t metrics_namespaces = 0;  // How many namespaces get a label of their own in the metrics. 0 for no label.

  // Without a cluster, the options below are not used.
  std::optional<ClusterConfig> cluster;
  ControllerOptions controller;  // `settings` is filled in.
  KeeperOptions keeper;          // With no `secret`, jobgate keeps no certificates.
};

// All of `jobgate serve` but flags and signals: the routes, and the policy, certificates and controller behind them.
class Service {
 public:
  // Serves from now on. Throws Failure if the policy, the certificates or the address cannot be used.
  explicit Service(ServiceOptions options);
  // Answers the requests in progress, then releases the Lease.
  ~Service();

  // Takes up changes to the policy's and the certificates' files. Call it from one thread.
  void Reload();
  // Goes unready, and asks every client that it answers to reconnect.
  void BeginShutdown();

  int port() const { return server_->port(); }

 private:
  // Settings, with the policy that they point to.
  struct InForce {
    std::shared_ptr<const PolicySet> policies;
    Settings settings;
    std::unique_ptr<const Catalog> catalog;  // With the kinds that the policy declares.
  };
  using Reviewer = std::function<Answer(std::string_view body, const Settings& settings, const Context& context)>;

  void JoinCluster(const ClusterConfig& cluster);
  void Enforce(std::shared_ptr<const PolicySet> policies);
  std::vector<Route> Routes();
  Route ReviewRoute(std::string_view name, Reviewer reviewer, decltype(Route::tenant_of) tenant_of);
  Reply Readiness();
  Reply Scrape() const;

  ServiceOptions options_;
  PolicyStore policy_store_;
  Latest<const InForce> in_force_;
  Metrics metrics_;
  TlsIdentity identity_;
  CertificateFiles certificate_files_;
  EmptyContext no_cluster_;
  const Context* context_ = &no_cluster_;
  std::unique_ptr<Controller> controller_;
  RecentClaims recent_claims_;
  std::unique_ptr<CertificateKeeper> keeper_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::atomic<bool> warm_ = false;
  std::atomic<bool> shutting_down_ = false;
  std::atomic<bool> policy_broken_ = false;
  std::atomic<uint64_t> certificate_file_errors_ = 0;
  std::atomic<const HttpsServer*> listening_ = nullptr;  // For handlers, which may run before `server_` is set.
  std::unique_ptr<HttpsServer> server_;
};

}  // namespace jobgate
