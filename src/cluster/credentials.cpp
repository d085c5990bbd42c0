#include "cluster/credentials.h"

#include <algorithm>

#include "cluster/base64.h"
#include "cluster/subprocess.h"
#include "document/failure.h"
#include "document/file.h"
#include "document/text.h"
#include "document/time.h"

namespace jobgate {
namespace {

constexpr std::chrono::seconds kRereadFilesAfter{60};
constexpr std::chrono::seconds kPluginTimeLimit{120};  // Some wait for a login in a browser.
constexpr std::chrono::seconds kExpiryMargin{10};
constexpr std::chrono::seconds kLongestPluginLife = std::chrono::hours(24);

std::string ReadMaterial(const Material& material) {
  return material.file.empty() ? material.data : ReadFile(material.file);
}

Json PluginRequest(const ClusterConfig& config, const ExecPlugin& plugin, const std::string& authority) {
  Json request = {{"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}, {"spec", {{"interactive", false}}}};
  if (plugin.wants_cluster_info) {
    request["spec"]["cluster"] = {{"server", config.server},
                                  {"tls-server-name", config.tls_server_name},
                                  {"insecure-skip-tls-verify", config.insecure},
                                  {"certificate-authority-data", EncodeBase64(authority)},
                                  {"proxy-url", config.proxy_url}};
  }
  return request;
}

// Fills in `credential`, and returns how long it is good for.
std::chrono::seconds AskPlugin(const ClusterConfig& config, const ExecPlugin& plugin, Credential& credential,
                               const std::stop_token& stop) {
  std::vector<std::string> command = plugin.args;
  command.insert(command.begin(), plugin.command);
  auto env = plugin.env;
  env["KUBERNETES_EXEC_INFO"] = DumpJson(PluginRequest(config, plugin, credential.authority));
  Json answer;
  try {
    answer = ParseJson(RunProgram(command, env, kPluginTimeLimit, stop));
  } catch (const Failure& failure) {
    const std::string hint = plugin.install_hint.empty() ? "" : "; " + Printable(Trim(plugin.install_hint));
    throw Failure(fmt::format("the kubeconfig's exec plugin gave no credential: {}{}", failure.what(), hint));
  }

  const Tree tree(answer);
  const Node status = tree.root()["status"];
  credential.token = status["token"].text();
  if (status["clientCertificateData"]) {
    credential.certificate = status["clientCertificateData"].text();
    credential.key = status["clientKeyData"].text();
  }
  if (credential.token.empty() && credential.certificate.empty()) {
    throw Failure(fmt::format("the exec plugin {} printed no token and no certificate", Quote(plugin.command)));
  }
  const std::optional<Time> expiry = ParseTime(status["expirationTimestamp"].text());
  if (!expiry) return kLongestPluginLife;
  return std::clamp(*expiry - CurrentTime() - kExpiryMargin, std::chrono::seconds(1), kLongestPluginLife);
}

}  // namespace

std::shared_ptr<const Credential> Credentials::Current(const std::stop_token& stop) {
  const std::lock_guard lock(mutex_);
  if (current_ && std::chrono::steady_clock::now() < fresh_until_) return current_;
  try {
    Refresh(stop);
  } catch (const Failure&) {
    // A file may be missing for a moment while it is swapped, and what it held may still be good.
    if (!current_ || config_.exec) throw;
  }
  return current_;
}

void Credentials::Expire(const std::shared_ptr<const Credential>& refused) {
  const std::lock_guard lock(mutex_);
  if (refused == current_) fresh_until_ = std::chrono::steady_clock::time_point::min();
}

void Credentials::Refresh(const std::stop_token& stop) {
  Credential fresh{.token = std::string(Trim(ReadMaterial(config_.token))),
                   .certificate = ReadMaterial(config_.certificate),
                   .key = ReadMaterial(config_.key),
                   .authority = ReadMaterial(config_.authority)};
  const auto life =
      config_.exec && fresh.token.empty() ? AskPlugin(config_, *config_.exec, fresh, stop) : kRereadFilesAfter;
  fresh_until_ = std::chrono::steady_clock::now() + life;
  if (!current_ || *current_ != fresh) current_ = std::make_shared<const Credential>(std::move(fresh));
}

}  // namespace jobgate
