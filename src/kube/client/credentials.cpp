#include "kube/client/credentials.h"

#include <unistd.h>

#include <algorithm>

#include "base/encoding.h"
#include "base/failure.h"
#include "base/file.h"
#include "base/text.h"
#include "base/time.h"
#include "document/field.h"
#include "kube/client/oidc.h"

namespace jobgate {
namespace {

constexpr std::chrono::seconds kRereadFilesAfter{60};
constexpr std::chrono::seconds kPluginTimeLimit{120};  // Some wait for a login in a browser.
constexpr std::chrono::seconds kExpiryMargin{10};
constexpr std::chrono::seconds kLongestPluginLife = std::chrono::hours(24);

std::string ReadMaterial(const CredentialSource& material) {
  return material.file.empty() ? material.data : ReadFile(material.file);
}

std::string ReadToken(const CredentialSource& token) {
  try {
    if (const std::string text = ReadMaterial(token); !Trim(text).empty()) return std::string(Trim(text));
  } catch (const Failure&) {
    if (token.data.empty()) throw;
  }
  return std::string(Trim(token.data));
}

std::chrono::seconds LifeUntil(Time expiry) {
  return std::clamp(expiry - CurrentTime() - kExpiryMargin, std::chrono::seconds(1), kLongestPluginLife);
}

// The fields that client-go gives a plugin. As there, one that is empty or false is left out.
Json ClusterInfo(const ClusterConfig& config, const std::string& authority) {
  Json cluster = {{"server", config.server}, {"config", config.exec_extension}};
  if (!config.tls_server_name.empty()) cluster["tls-server-name"] = config.tls_server_name;
  if (config.insecure) cluster["insecure-skip-tls-verify"] = true;
  if (!authority.empty()) cluster["certificate-authority-data"] = EncodeBase64(authority);
  if (!config.proxy_url.empty()) cluster["proxy-url"] = config.proxy_url;
  if (config.disable_compression) cluster["disable-compression"] = true;
  return cluster;
}

bool IsInteractive(const ExecPlugin& plugin) {
  if (plugin.interactive_mode == "Never") return false;
  const bool terminal = isatty(STDIN_FILENO) == 1;
  if (!terminal && plugin.interactive_mode == "Always") {
    throw Failure("the kubeconfig's exec plugin has interactiveMode: Always, and standard input is not a terminal");
  }
  return terminal;
}

// Fills in `credential`, and returns how long it is good for.
std::chrono::seconds AskPlugin(const ClusterConfig& config, const ExecPlugin& plugin, Credential& credential,
                               const std::stop_token& stop) {
  std::vector<std::string> command = plugin.args;
  command.insert(command.begin(), plugin.command);
  auto env = plugin.env;
  const bool interactive = IsInteractive(plugin);
  Json request = {
      {"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}, {"spec", {{"interactive", interactive}}}};
  if (plugin.wants_cluster_info) request["spec"]["cluster"] = ClusterInfo(config, credential.authority);
  env["KUBERNETES_EXEC_INFO"] = DumpJson(request);
  Json answer;
  try {
    answer = ParseJson(RunProgram(command, env, interactive, kPluginTimeLimit, stop));
  } catch (const Failure& failure) {
    const std::string hint = plugin.install_hint.empty() ? "" : "; " + Printable(Trim(plugin.install_hint));
    throw Failure(fmt::format("the kubeconfig's exec plugin gave no credential: {}{}", failure.what(), hint));
  }

  const Tree tree(answer);
  const Field status = tree.root()["status"];
  credential.token = status["token"].text();
  if (status["clientCertificateData"]) {
    credential.certificate = status["clientCertificateData"].text();
    credential.key = status["clientKeyData"].text();
  }
  if (credential.token.empty() && credential.certificate.empty()) {
    throw Failure(fmt::format("the exec plugin {} printed no token and no certificate", Quote(plugin.command)));
  }
  const std::optional<Time> expiry = ParseTime(status["expirationTimestamp"].text());
  return expiry ? LifeUntil(*expiry) : kLongestPluginLife;
}

}  // namespace

std::shared_ptr<const Credential> Credentials::Current(const std::stop_token& stop) {
  const std::lock_guard lock(mutex_);
  if (current_ && std::chrono::steady_clock::now() < fresh_until_) return current_;
  try {
    Refresh(stop);
  } catch (const Failure&) {
    // A file may be missing for a moment while it is swapped, and what it held may still be good.
    if (!current_ || config_.exec || config_.oidc) throw;
  }
  return current_;
}

void Credentials::Expire(const std::shared_ptr<const Credential>& refused) {
  const std::lock_guard lock(mutex_);
  if (refused == current_) fresh_until_ = std::chrono::steady_clock::time_point::min();
}

void Credentials::Refresh(const std::stop_token& stop) {
  Credential fresh{.token = ReadToken(config_.token),
                   .certificate = ReadMaterial(config_.certificate),
                   .key = ReadMaterial(config_.key),
                   .authority = ReadMaterial(config_.authority)};
  // As in client-go, a token or a password comes before both, and a certificate with its key before a plugin.
  const bool has_login = !fresh.token.empty() || !config_.token.file.empty() || !config_.basic_login.empty();
  std::chrono::seconds life = kRereadFilesAfter;
  if (config_.oidc && !has_login) {
    fresh.token = config_.oidc->IdToken(stop);
    life = std::min(life, LifeUntil(ExpiryOfJwt(fresh.token)));
  } else if (config_.exec && !has_login && (fresh.certificate.empty() || fresh.key.empty())) {
    life = AskPlugin(config_, *config_.exec, fresh, stop);
  }
  fresh_until_ = std::chrono::steady_clock::now() + life;
  if (!current_ || *current_ != fresh) current_ = std::make_shared<const Credential>(std::move(fresh));
}

}  // namespace jobgate
