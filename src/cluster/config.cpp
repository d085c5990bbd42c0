#include "cluster/config.h"

#include <cstdlib>
#include <deque>
#include <filesystem>

#include "cluster/base64.h"
#include "document/failure.h"
#include "document/file.h"
#include "document/reader.h"
#include "document/text.h"

namespace jobgate {
namespace {

namespace fs = std::filesystem;

std::string DecodeKubeconfigData(const Node& field) {
  std::optional<std::string> bytes = DecodeBase64(field.text());
  if (!bytes || bytes->empty()) throw Failure(fmt::format("the kubeconfig's {} is not base64", field.path().str()));
  return std::move(*bytes);
}

// A cluster, user or context, and the folder that its paths start from.
struct KubeconfigEntry {
  Node node;
  fs::path folder;

  std::string Text(const char* key) const { return std::string(node[key].text()); }
  std::string File(const char* key) const { return Text(key).empty() ? "" : (folder / Text(key)).string(); }
  Material Pem(const std::string& key) const {
    const Node data = node[key + "-data"];
    if (data.text().empty()) return {.file = File(key.c_str())};
    return {.data = DecodeKubeconfigData(data)};
  }
};

// Of several files, the first to name a thing wins.
class Kubeconfigs {
 public:
  explicit Kubeconfigs(const std::vector<std::string>& paths) : names_(Join(paths, ", ")) {
    for (const std::string& path : paths) {
      const std::string text = DecodeText(ReadFile(path));
      trees_.emplace_back(ReadOneDocument(text, path), Derivation{});
      folders_.push_back(fs::absolute(path).parent_path());
    }
  }

  std::string CurrentContext() const {
    for (const Tree& tree : trees_) {
      if (const auto name = tree.root()["current-context"].text(); !name.empty()) return std::string(name);
    }
    throw Failure(fmt::format("{} has no current-context; choose one with `kubectl config use-context`", names_));
  }

  KubeconfigEntry Find(const std::string& what, const std::string& name) const {
    for (size_t i = 0; i < trees_.size(); ++i) {
      if (const Node item = trees_[i].root()[what + "s"].find("name", name)) return {item[what], folders_[i]};
    }
    throw Failure(fmt::format("{} has no {} named {}", names_, what, Quote(name)));
  }

 private:
  std::string names_;
  std::deque<Tree> trees_;
  std::vector<fs::path> folders_;
};

std::vector<std::string> UsualKubeconfigPaths() {
  const std::string listed = EnvironmentValue("KUBECONFIG");
  const std::string wanted = listed.empty() ? EnvironmentValue("HOME") + "/.kube/config" : listed;
  std::vector<std::string> paths;
  for (const std::string_view path : Split(wanted, ':')) {
    std::error_code ignored;
    if (fs::exists(path, ignored)) paths.emplace_back(path);
  }
  if (paths.empty()) throw Failure(fmt::format("there is no kubeconfig at {}; pass --kubeconfig FILE", wanted));
  return paths;
}

ExecPlugin ReadExecPlugin(const KubeconfigEntry& exec) {
  ExecPlugin plugin{.api_version = exec.Text("apiVersion"),
                    .command = exec.Text("command"),
                    .args = ReadStrings(exec.node["args"]),
                    .wants_cluster_info = exec.node["provideClusterInfo"].is_true(),
                    .install_hint = exec.Text("installHint"),
                    .interactive_mode = exec.Text("interactiveMode")};
  if (plugin.command.empty()) throw Failure("the kubeconfig's exec plugin has no command");
  if (plugin.command.find('/') != std::string::npos) plugin.command = exec.File("command");
  for (const Node variable : exec.node["env"].items()) {
    plugin.env[std::string(variable["name"].text())] = variable["value"].text();
  }
  return plugin;
}

void ReadKubeconfigUser(const KubeconfigEntry& user, ClusterConfig& config) {
  config.token = {.data = user.Text("token"), .file = user.File("tokenFile")};
  config.certificate = user.Pem("client-certificate");
  config.key = user.Pem("client-key");
  config.act_as = user.Text("as");
  config.act_as_groups = ReadStrings(user.node["as-groups"]);
  if (user.node["exec"]) config.exec = ReadExecPlugin({user.node["exec"], user.folder});
  for (const char* method : {"auth-provider", "password"}) {
    if (!user.node[method]) continue;
    throw Failure(
        fmt::format("the kubeconfig's user has {}, which jobgate cannot use; give it a token, a client certificate or "
                    "an exec plugin",
                    method));
  }
}

}  // namespace

std::string EnvironmentValue(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): jobgate never sets a variable.
  return value == nullptr ? "" : value;
}

ClusterConfig LoadKubeconfig(const std::string& path, const std::string& context) {
  const Kubeconfigs files(path.empty() ? UsualKubeconfigPaths() : std::vector{path});
  const KubeconfigEntry chosen = files.Find("context", context.empty() ? files.CurrentContext() : context);
  const KubeconfigEntry cluster = files.Find("cluster", chosen.Text("cluster"));
  ClusterConfig config{.server = cluster.Text("server"),
                       .tls_server_name = cluster.Text("tls-server-name"),
                       .proxy_url = cluster.Text("proxy-url"),
                       .insecure = cluster.node["insecure-skip-tls-verify"].is_true(),
                       .disable_compression = cluster.node["disable-compression"].is_true(),
                       .authority = cluster.Pem("certificate-authority")};
  if (const Node extension =
          cluster.node["extensions"].find("name", "client.authentication.k8s.io/exec")["extension"]) {
    config.exec_extension = extension.json();
  }
  if (!chosen.Text("namespace").empty()) config.namespace_name = chosen.Text("namespace");
  if (!chosen.Text("user").empty()) ReadKubeconfigUser(files.Find("user", chosen.Text("user")), config);
  return config;
}

ClusterConfig InClusterConfig(const std::string& mount) {
  const std::string host = EnvironmentValue("KUBERNETES_SERVICE_HOST");
  const std::string port = EnvironmentValue("KUBERNETES_SERVICE_PORT");
  if (host.empty() || port.empty()) {
    throw Failure("KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not set; outside a pod, use --kubeconfig");
  }
  const bool ipv6 = host.find(':') != std::string::npos;
  return {.server = fmt::format("https://{}:{}", ipv6 ? "[" + host + "]" : host, port),
          .namespace_name = std::string(Trim(ReadFile(mount + "/namespace"))),
          .authority = {.file = mount + "/ca.crt"},
          .token = {.file = mount + "/token"}};
}

}  // namespace jobgate
