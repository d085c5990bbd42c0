#include "kube/client/config.h"

#include <cstdlib>
#include <deque>
#include <filesystem>

#include "base/encoding.h"
#include "base/failure.h"
#include "base/file.h"
#include "base/text.h"
#include "document/field.h"
#include "kube/client/endpoint.h"
#include "kube/client/oidc.h"

namespace jobgate {
namespace {

namespace fs = std::filesystem;

std::string DecodeKubeconfigData(const Field& field) {
  std::optional<std::string> bytes = DecodeBase64(field.text());
  if (!bytes || bytes->empty()) throw Failure(fmt::format("the kubeconfig's {} is not base64", field.path().str()));
  return std::move(*bytes);
}

// A cluster, user or context, and the file that it is in, whose folder its paths start from.
struct KubeconfigEntry {
  Field field;
  fs::path file;

  std::string Text(const char* key) const { return std::string(field[key].text()); }
  std::string File(const char* key) const { return Text(key).empty() ? "" : (file.parent_path() / Text(key)).string(); }
  CredentialSource Pem(const std::string& key) const {
    const Field data = field[key + "-data"];
    if (data.text().empty()) return {.file = File(key.c_str())};
    return {.data = DecodeKubeconfigData(data)};
  }
};

// Of several files, the first to name a thing wins.
class Kubeconfigs {
 public:
  // Reads `path`, or if that is empty, those of the usual files that exist.
  explicit Kubeconfigs(const std::string& path) {
    const std::string listed = EnvironmentValue("KUBECONFIG");
    usual_ = listed.empty() ? EnvironmentValue("HOME") + "/.kube/config" : listed;
    if (!path.empty()) {
      Add(path);
      return;
    }
    for (const std::string_view usual : Split(usual_, ':')) {
      if (std::error_code ignored; fs::exists(usual, ignored)) Add(std::string(usual));
    }
  }

  // Empty if there is none.
  std::string CurrentContext() const {
    for (const Tree& tree : trees_) {
      if (const auto name = tree.root()["current-context"].text(); !name.empty()) return std::string(name);
    }
    return "";
  }

  std::optional<KubeconfigEntry> Look(const std::string& what, const std::string& name) const {
    for (size_t i = 0; i < trees_.size(); ++i) {
      if (const Field item = trees_[i].root()[what + "s"].find("name", name))
        return {{item[what], fs::absolute(paths_[i])}};
    }
    return std::nullopt;
  }

  KubeconfigEntry Find(const std::string& what, const std::string& name) const {
    if (const std::optional<KubeconfigEntry> entry = Look(what, name)) return *entry;
    throw Lacks(fmt::format("{} named {}", what, Quote(name)));
  }

  Failure Lacks(std::string_view what) const {
    if (paths_.empty()) return Failure(fmt::format("there is no kubeconfig at {}; pass --kubeconfig FILE", usual_));
    return Failure(fmt::format("{} has no {}", Join(paths_, ", "), what));
  }

 private:
  void Add(const std::string& path) {
    trees_.emplace_back(ReadKubeconfigFile(path), Derivation{});
    paths_.push_back(path);
  }

  std::string usual_;
  std::vector<std::string> paths_;
  std::deque<Tree> trees_;
};

ExecPlugin ReadExecPlugin(const KubeconfigEntry& exec) {
  ExecPlugin plugin{.api_version = exec.Text("apiVersion"),
                    .command = exec.Text("command"),
                    .args = ReadStrings(exec.field["args"]),
                    .wants_cluster_info = exec.field["provideClusterInfo"].is_true(),
                    .install_hint = exec.Text("installHint"),
                    .interactive_mode = exec.Text("interactiveMode")};
  if (plugin.command.empty()) throw Failure("the kubeconfig's exec plugin has no command");
  if (plugin.command.find('/') != std::string::npos) plugin.command = exec.File("command");
  for (const Field variable : exec.field["env"].items()) {
    plugin.env[std::string(variable["name"].text())] = variable["value"].text();
  }
  return plugin;
}

std::shared_ptr<OidcLogin> ReadAuthProvider(const KubeconfigEntry& user, const std::string& user_name) {
  const Field provider = user.field["auth-provider"];
  if (provider["name"].text() != "oidc") {
    throw Failure(
        fmt::format("the kubeconfig's user has the auth-provider {}, which kubectl and jobgate cannot use; "
                    "give it your cloud's exec plugin",
                    Quote(provider["name"].text())));
  }
  const KubeconfigEntry settings{provider["config"], user.file};
  for (const char* key : {"idp-issuer-url", "client-id"}) {
    if (settings.Text(key).empty()) throw Failure(fmt::format("the kubeconfig's OIDC auth-provider has no {}", key));
  }
  CredentialSource authority = settings.Pem("idp-certificate-authority");
  // kubectl takes this one path from the working folder.
  if (!authority.file.empty()) authority.file = settings.Text("idp-certificate-authority");
  return std::make_shared<OidcLogin>(OidcLogin::Options{.issuer = settings.Text("idp-issuer-url"),
                                                        .client_id = settings.Text("client-id"),
                                                        .client_secret = settings.Text("client-secret"),
                                                        .authority = authority,
                                                        .kubeconfig = user.file.string(),
                                                        .user = user_name},
                                     OidcLogin::Tokens{settings.Text("id-token"), settings.Text("refresh-token")});
}

void ReadKubeconfigUser(const KubeconfigEntry& user, const std::string& name, ClusterConfig& config) {
  config.token = {.data = user.Text("token"), .file = user.File("tokenFile")};
  if (!user.Text("username").empty()) config.basic_login = user.Text("username") + ":" + user.Text("password");
  config.certificate = user.Pem("client-certificate");
  config.key = user.Pem("client-key");
  // A key is of no use alone, so its file need not exist.
  if (config.certificate.data.empty() && config.certificate.file.empty()) config.key = {};
  config.act_as = user.Text("as");
  config.act_as_uid = user.Text("as-uid");
  config.act_as_groups = ReadStrings(user.field["as-groups"]);
  for (const auto [key, values] : user.field["as-user-extra"].members()) {
    config.act_as_extra[std::string(key)] = ReadStrings(values);
  }
  if (user.field["exec"]) config.exec = ReadExecPlugin({user.field["exec"], user.file});
  if (user.field["auth-provider"]) config.oidc = ReadAuthProvider(user, name);
}

ClusterConfig ReadKubeconfigCluster(const KubeconfigEntry& cluster) {
  ClusterConfig config{.server = cluster.Text("server"),
                       .tls_server_name = cluster.Text("tls-server-name"),
                       .proxy_url = cluster.Text("proxy-url"),
                       .insecure = cluster.field["insecure-skip-tls-verify"].is_true(),
                       .disable_compression = cluster.field["disable-compression"].is_true(),
                       .authority = cluster.Pem("certificate-authority")};
  const bool names_tls = config.insecure || !config.authority.data.empty() || !config.authority.file.empty();
  // As in "localhost:8001", for `kubectl proxy`.
  if (!names_tls && !config.server.empty() && config.server.find("://") == std::string::npos)
    config.server.insert(0, "http://");
  if (const Field extension =
          cluster.field["extensions"].find("name", "client.authentication.k8s.io/exec")["extension"]) {
    config.exec_extension = extension.ToJson();
  }
  return config;
}

// As in kubectl, a login in the server's URL takes the place of the user's token or password.
void UseLoginOfServer(ClusterConfig& config) {
  const Login login = TakeLogin(config.server);
  if (login.user.empty() && login.password.empty()) return;
  config.basic_login = login.user + ":" + login.password;
  config.token = {};
  config.oidc = nullptr;
}

ClusterConfig AccountAt(const std::string& mount) {
  const std::string host = EnvironmentValue("KUBERNETES_SERVICE_HOST");
  const std::string port = EnvironmentValue("KUBERNETES_SERVICE_PORT");
  if (host.empty() || port.empty()) {
    throw Failure("KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not set; outside a pod, use --kubeconfig");
  }
  const bool ipv6 = host.find(':') != std::string::npos;
  return {.server = fmt::format("https://{}:{}", ipv6 ? "[" + host + "]" : host, port),
          .authority = {.file = mount + "/ca.crt"},
          .token = {.file = mount + "/token"}};
}

// Nothing outside a pod, or in one that has no service account.
std::optional<ClusterConfig> ConfigOfThisPod() {
  std::error_code ignored;
  if (EnvironmentValue("KUBERNETES_SERVICE_HOST").empty() || EnvironmentValue("KUBERNETES_SERVICE_PORT").empty() ||
      !fs::is_regular_file(fs::path(kServiceAccountMount) / "token", ignored)) {
    return std::nullopt;
  }
  ClusterConfig config = AccountAt(kServiceAccountMount);
  // A projected volume may leave this file out.
  const fs::path file = fs::path(kServiceAccountMount) / "namespace";
  if (fs::exists(file, ignored)) config.namespace_name = Trim(ReadFile(file.string()));
  if (const std::string name = EnvironmentValue("POD_NAMESPACE"); !name.empty()) config.namespace_name = name;
  return config;
}

}  // namespace

std::string EnvironmentValue(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): jobgate never sets a variable.
  return value == nullptr ? "" : value;
}

ClusterConfig LoadKubeconfig(const std::string& path, const std::string& context) {
  const Kubeconfigs files(path);
  const std::optional<ClusterConfig> of_pod = ConfigOfThisPod();
  const std::string name = context.empty() ? files.CurrentContext() : context;
  if (name.empty()) {
    if (!of_pod) throw files.Lacks("current-context; choose one with `kubectl config use-context`");
    return *of_pod;
  }
  const KubeconfigEntry chosen = files.Find("context", name);
  ClusterConfig config;
  if (of_pod && chosen.Text("cluster").empty()) {
    config = *of_pod;
  } else {
    config = ReadKubeconfigCluster(files.Find("cluster", chosen.Text("cluster")));
    // kubectl has no use for a user without TLS, and so does not mind if the entry is gone.
    const std::string user = chosen.Text("user");
    const bool is_spared = user.empty() || (Lower(config.server).starts_with("http://") && !files.Look("user", user));
    if (!is_spared) ReadKubeconfigUser(files.Find("user", user), user, config);
    UseLoginOfServer(config);
    if (of_pod) config.namespace_name = of_pod->namespace_name;
  }
  if (!chosen.Text("namespace").empty()) config.namespace_name = chosen.Text("namespace");
  return config;
}

ClusterConfig InClusterConfig(const std::string& mount) {
  ClusterConfig config = AccountAt(mount);
  config.namespace_name = Trim(ReadFile(mount + "/namespace"));
  return config;
}

}  // namespace jobgate
