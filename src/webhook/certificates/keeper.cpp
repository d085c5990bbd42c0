#include "webhook/certificates/keeper.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/encoding.h"
#include "base/failure.h"
#include "base/log.h"
#include "base/wait.h"
#include "document/field.h"

namespace jobgate {
namespace {

constexpr const char* kOwnCertificatesAnnotation = "jobgate.dev/self-signed";
constexpr std::chrono::milliseconds kConflictRetry{50};

std::chrono::milliseconds KeeperPollInterval(const CertificateLifetimes& lifetimes) {
  return std::min(std::chrono::milliseconds(lifetimes.serving) / 40, std::chrono::milliseconds(2000));
}

std::chrono::milliseconds SettlingTime(const CertificateLifetimes& lifetimes) {
  return std::min<std::chrono::milliseconds>(std::chrono::milliseconds(lifetimes.serving) / 6, std::chrono::minutes(5));
}

std::string SecretsUrl(std::string_view namespace_name, std::string_view name) {
  return Resource{"", "v1", "secrets"}.Url(namespace_name, name);
}

void RequireAnswer(const Response& response, std::string_view attempt) {
  if (!response.ok()) throw Failure(fmt::format("cannot {}: {}", attempt, response.Brief()));
}

CertificateSet ReadCertificateSet(const Json& secret) {
  const Tree tree(secret);
  const auto entry = [&](std::string_view key) { return DecodeBase64(tree.root()["data"][key].text()).value_or(""); };
  return {entry("ca.crt"), entry("ca.key"), {entry("tls.crt"), entry("tls.key")}};
}

void WriteCertificateSet(const CertificateSet& set, Json& secret) {
  secret["metadata"]["annotations"][kOwnCertificatesAnnotation] = "true";
  Json& data = secret["data"];
  data["ca.crt"] = EncodeBase64(set.authorities);
  data["ca.key"] = EncodeBase64(set.authority_key);
  data["tls.crt"] = EncodeBase64(set.serving.certificate);
  data["tls.key"] = EncodeBase64(set.serving.key);
}

// Says whether someone else put the certificate there. Our annotation does not settle that, since it stays when they
// apply their own certificate over ours.
bool IsSuppliedSecret(const Json& secret) {
  const CertificateSet set = ReadCertificateSet(secret);
  if (set.serving.certificate.empty()) return false;
  const Tree tree(secret);
  if (!tree.root()["metadata"]["annotations"][kOwnCertificatesAnnotation]) return true;
  return ValidityOf(set.serving.certificate) && !WasIssuedByJobgate(set.serving.certificate);
}

void AddCalledNames(const Json& configuration, std::set<std::string>& names) {
  static const RE2 host_of_url(R"(^https://(?:\[([0-9A-Fa-f:.]+)\]|([A-Za-z0-9.-]+))(?:[:/]|$))");
  const Tree tree(configuration);
  for (const Field webhook : tree.root()["webhooks"].items()) {
    const Field target = webhook["clientConfig"];
    std::string address;
    std::string host;
    if (const Field service = target["service"]) {
      names.insert(fmt::format("{}.{}.svc", service["name"].text(), service["namespace"].text()));
    } else if (RE2::PartialMatch(std::string(target["url"].text()), host_of_url, &address, &host)) {
      names.insert(address + host);
    }
  }
}

}  // namespace

CertificateKeeper::CertificateKeeper(const ClusterConfig& cluster, KeeperOptions options,
                                     std::function<void(const KeyPair&)> serve)
    : client_(cluster),
      options_(std::move(options)),
      serve_(std::move(serve)),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

CertificateKeeper::~CertificateKeeper() {
  thread_.request_stop();
  client_.Stop();
}

std::optional<Time> CertificateKeeper::authority_expiry() const {
  const Time expiry = authority_expiry_;
  return expiry == Time() ? std::nullopt : std::optional(expiry);
}

void CertificateKeeper::Run(const std::stop_token& stop) {
  std::string last_error;
  do {
    try {
      while (!Reconcile() && SleepFor(kConflictRetry, stop)) {
      }
      last_error.clear();
    } catch (const std::exception& error) {
      if (stop.stop_requested()) return;
      ++errors_;
      published_since_.reset();
      if (std::exchange(last_error, error.what()) == error.what()) continue;
      Log(LogLevel::kError, "cannot keep the certificates", {{"secret", options_.secret}, {"error", last_error}});
    }
  } while (SleepFor(KeeperPollInterval(options_.lifetimes), stop));
}

// The configurations are read before the Secret, so a bundle that is out of date by the time it is written meets a
// conflict, and cannot replace a newer one.
//
// Returns false if another replica wrote the Secret meanwhile. That write may only have created it, still empty.
bool CertificateKeeper::Reconcile() {
  const std::vector<Registration> registrations = ReadRegistrations();
  Json secret = ReadSecret();
  const bool supplied = IsSuppliedSecret(secret);
  std::optional<CertificateSet> set = supplied ? ReadCertificateSet(secret) : Renew(std::move(secret), registrations);
  if (!set) return false;
  // Our own CA, left behind in a supplied Secret, did not sign its certificate.
  if (supplied && WasIssuedByJobgate(set->authorities)) set->authorities.clear();
  Adopt(*set);
  supplied_ = supplied;
  Publish(registrations);
  return true;
}

std::vector<CertificateKeeper::Registration> CertificateKeeper::ReadRegistrations() {
  std::vector<Registration> registrations;
  for (const char* plural : {"mutatingwebhookconfigurations", "validatingwebhookconfigurations"}) {
    std::string url = Resource{"admissionregistration.k8s.io", "v1", plural}.Url({}, options_.webhook_configuration);
    Response response = client_.Get(url);
    if (response.status == 404) continue;  // Not applied yet, or deleted to take jobgate out of the way.
    RequireAnswer(response, "read the webhook configuration");
    registrations.push_back({std::move(url), std::move(response.body)});
  }
  return registrations;
}

// An absent Secret is created empty, by an apply: unlike a POST, RBAC can confine that to one name.
Json CertificateKeeper::ReadSecret() {
  const std::string url = SecretsUrl(client_.config().namespace_name, options_.secret);
  Response response = client_.Get(url);
  if (response.status == 404) {
    const Json empty = {{"apiVersion", "v1"}, {"kind", "Secret"}, {"metadata", {{"name", options_.secret}}}};
    response = client_.Send({.method = "PATCH",
                             .url = url + "?fieldManager=jobgate",
                             .body = DumpJson(empty),
                             .content_type = "application/apply-patch+yaml"});
  }
  RequireAnswer(response, "read or create the Secret");
  return std::move(response.body);
}

// Returns nothing if the write met a conflict.
std::optional<CertificateSet> CertificateKeeper::Renew(Json secret, const std::vector<Registration>& registrations) {
  const CertificateSet stored = ReadCertificateSet(secret);
  CertificateSet start = stored;
  // If the Secret was deleted, start from the certificates in use, without the CA's key. That begins a normal rotation.
  if (stored == CertificateSet() && !supplied_) start = {adopted_.authorities, {}, adopted_.serving};

  std::set<std::string> names{fmt::format("jobgate.{}.svc", client_.config().namespace_name)};
  for (const Registration& registration : registrations) AddCalledNames(registration.configuration, names);
  const bool settled =
      stored == adopted_ && published_since_ && Clock::now() - *published_since_ >= SettlingTime(options_.lifetimes);
  CertificateSet next = RotateCertificates(
      start, options_.lifetimes, {.now = CurrentTime(), .names = {names.begin(), names.end()}, .settled = settled});
  if (next == stored) return next;

  WriteCertificateSet(next, secret);
  const Response response = client_.Replace(SecretsUrl(client_.config().namespace_name, options_.secret), secret);
  if (response.status == 409) return std::nullopt;
  RequireAnswer(response, "write the Secret");
  Log(LogLevel::kInfo, "wrote the certificates",
      {{"secret", options_.secret},
       {"newAuthority", next.authority_key != stored.authority_key},
       {"newServingCertificate", next.serving != start.serving},
       {"authorities", SplitCertificates(next.authorities).size()}});
  return next;
}

void CertificateKeeper::Adopt(const CertificateSet& set) {
  if (serving_ && set == adopted_) return;
  if (!serving_ || set.serving != adopted_.serving) serve_(set.serving);
  adopted_ = set;
  published_since_.reset();
  authority_expiry_ = ValidityOf(set.authorities).value_or(Validity()).until;
  serving_ = true;
}

void CertificateKeeper::Publish(const std::vector<Registration>& registrations) {
  if (adopted_.authorities.empty()) return;  // A supplied Secret may leave the caBundle to its owner.
  const std::string bundle = EncodeBase64(adopted_.authorities);
  bool in_force = true;
  for (const Registration& registration : registrations) {
    Json wanted = registration.configuration;
    if (!wanted.contains("webhooks")) continue;
    for (Json& webhook : wanted["webhooks"]) webhook["clientConfig"]["caBundle"] = bundle;
    if (wanted == registration.configuration) continue;
    in_force = false;
    const Response response = client_.Replace(registration.url, wanted);
    if (response.status == 409 || response.status == 404) continue;
    RequireAnswer(response, "write the caBundle");
    Log(LogLevel::kInfo, "wrote the caBundle", {{"kind", wanted["kind"]}, {"name", options_.webhook_configuration}});
  }
  if (!in_force) {
    published_since_.reset();
  } else if (!published_since_) {
    published_since_ = Clock::now();
  }
}

}  // namespace jobgate
