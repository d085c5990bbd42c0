#include "webhook/service.h"

#include "base/log.h"
#include "base/text.h"
#include "engine/catalog.h"
#include "webhook/admission.h"
#include "webhook/request_context.h"

namespace jobgate {
namespace {

// A new replica waits this long for its cache, so that it judges as the others do. It does not wait longer, since
// "unknown" is a legal answer and being unready while the API server is away would only prolong an outage.
constexpr std::chrono::seconds kCachePatience{3};

bool AdmitsNewClaim(const Answer& answer) {
  return Contains({"ResourceClaimTemplate", "ResourceClaim"}, answer.kind) && answer.operation == "CREATE" &&
         answer.outcome == "allow" && !answer.dry_run;
}

}  // namespace

Service::Service(ServiceOptions options)
    : options_(std::move(options)),
      policy_store_(options_.policy, options_.settings.catalog->vocabulary()),
      metrics_(options_.metrics_namespaces),
      certificate_files_(options_.certificates, identity_) {
  options_.settings.can_write_status = options_.cluster.has_value();
  policy_store_.Subscribe([this](std::shared_ptr<const PolicySet> policies) { Enforce(std::move(policies)); });
  if (options_.cluster) JoinCluster(*options_.cluster);

  options_.server.require_client_certificate = !options_.certificates.client_authorities.empty();
  options_.server.on_rejected = [this](std::string_view reason) { metrics_.CountRejection(reason); };
  server_ = std::make_unique<HttpsServer>(options_.server, identity_, Routes());
  listening_ = server_.get();
  if (controller_) controller_->Start();
  Log(LogLevel::kInfo, "listening",
      {{"host", options_.server.host},
       {"port", port()},
       {"observe", options_.settings.observe},
       {"cluster", options_.cluster.has_value()},
       {"policies", policy_store_.Current()->policies.size()},
       {"policyHash", policy_store_.Current()->hash}});
}

Service::~Service() {
  server_.reset();
  controller_.reset();
}

void Service::JoinCluster(const ClusterConfig& cluster) {
  options_.controller.settings = options_.settings;
  controller_ = std::make_unique<Controller>(cluster, policy_store_, options_.controller);
  context_ = &controller_->context();
  if (options_.keeper.secret.empty()) return;
  keeper_ = std::make_unique<CertificateKeeper>(cluster, options_.keeper,
                                                [this](const KeyPair& pair) { ServeCertificate(identity_, pair); });
}

void Service::Enforce(std::shared_ptr<const PolicySet> policies) {
  auto next = std::make_shared<InForce>(InForce{std::move(policies), options_.settings});
  next->settings.policies = next->policies.get();
  next->catalog = std::make_unique<const Catalog>(*options_.settings.catalog, *next->policies);
  next->settings.catalog = next->catalog.get();
  in_force_.Set(std::move(next));
}

void Service::Reload() {
  if (!certificate_files_.Reload()) ++certificate_file_errors_;

  const PolicyStore::Reloaded reloaded = policy_store_.Reload();
  if (reloaded.outcome == PolicyStore::Outcome::kUnchanged) return;
  const bool loaded = reloaded.outcome == PolicyStore::Outcome::kLoaded;
  policy_broken_ = !loaded;
  metrics_.CountPolicyReload(loaded);
  const std::shared_ptr<const PolicySet> current = policy_store_.Current();
  if (loaded) {
    Log(LogLevel::kInfo, "loaded the policy", {{"policies", current->policies.size()}, {"policyHash", current->hash}});
  } else {
    Log(LogLevel::kError, "keeping the last good policy", {{"error", reloaded.error}, {"policyHash", current->hash}});
  }
}

void Service::BeginShutdown() {
  server_->RetireConnections();
  shutting_down_ = true;
}

std::vector<Route> Service::Routes() {
  return {
      ReviewRoute("validate", std::bind_front(AnswerReview, Webhook::kValidate), NamespaceOfReview),
      ReviewRoute("mutate", std::bind_front(AnswerReview, Webhook::kMutate), NamespaceOfReview),
      // A SkyPilot client names its own namespace, so it could take any number of turns.
      ReviewRoute("skypilot", AnswerSkyPilot, nullptr),
      {.path = "/healthz", .handle = [](const HttpRequest& /*request*/) { return Reply{.body = "ok\n"}; }},
      {.path = "/readyz", .handle = [this](const HttpRequest& /*request*/) { return Readiness(); }},
      {.path = "/metrics", .handle = [this](const HttpRequest& /*request*/) { return Scrape(); }},
  };
}

Route Service::ReviewRoute(std::string_view name, Reviewer reviewer, decltype(Route::tenant_of) tenant_of) {
  auto handle = [this, name, reviewer = std::move(reviewer),
                 &latency = metrics_.Latency(name)](const HttpRequest& request) {
    const auto start = std::chrono::steady_clock::now();
    const std::shared_ptr<const InForce> in_force = in_force_.Get();
    Answer answer = reviewer(request.body, in_force->settings, RequestContext(*context_, recent_claims_, request));
    metrics_.CountAnswer(name, answer);
    metrics_.CountFindings(answer);
    LogDecision(name, answer, in_force->policies->hash);
    latency.Observe(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    const bool is_held_back = context_->has_cluster() && AdmitsNewClaim(answer);
    return Reply{answer.status, answer.content_type, std::move(answer.body),
                 is_held_back ? start + RecentClaims::kLifetime : start};
  };
  return {Route::Method::kPost, "/" + std::string(name), std::move(handle), std::move(tenant_of)};
}

Reply Service::Readiness() {
  if (shutting_down_) return {.status = 503, .body = "shutting down\n"};
  if (keeper_ && !keeper_->serving()) return {.status = 503, .body = "waiting for the certificate\n"};
  if (!warm_ && controller_ && (!controller_->settled() || in_force_.Get()->policies->loading) &&
      std::chrono::steady_clock::now() < started_ + kCachePatience) {
    return {.status = 503, .body = "filling the cache\n"};
  }
  warm_ = true;
  return {.body = "ok\n"};
}

Reply Service::Scrape() const {
  Readings readings{.policy_hash = in_force_.Get()->policies->hash,
                    .policy_broken = policy_broken_,
                    .observe = options_.settings.observe,
                    .serving_expiry = identity_.expiry(),
                    .certificate_errors = certificate_file_errors_,
                    .dropped_log_lines = DroppedLogLines()};
  if (const HttpsServer* server = listening_) readings.open_connections = server->open_connections();
  if (keeper_) {
    readings.authority_expiry = keeper_->authority_expiry();
    readings.certificate_errors += keeper_->errors();
  }
  if (controller_) readings.controller = controller_->Counts();
  return {.content_type = "text/plain; version=0.0.4; charset=utf-8", .body = metrics_.Render(readings)};
}

}  // namespace jobgate
