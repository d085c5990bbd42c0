#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"

namespace jobgate {

class OidcLogin;

inline constexpr const char* kServiceAccountMount = "/var/run/secrets/kubernetes.io/serviceaccount";

// A program that prints an ExecCredential, as cloud providers' kubeconfigs name one.
struct ExecPlugin {
  std::string api_version;
  std::string command;
  std::vector<std::string> args;
  std::map<std::string, std::string> env;
  bool wants_cluster_info = false;
  std::string install_hint;
  std::string interactive_mode;  // Whether it gets the terminal: Never, Always, or IfAvailable, which empty means too.
};

// A token, certificate or key. It is given in place, or in a file that is read again from time to time.
struct CredentialSource {
  std::string data;
  std::string file;
};

// Where an API server is, and who we are to it.
struct ClusterConfig {
  std::string server;                      // "https://host:port", perhaps with a path after it.
  std::string namespace_name = "default";  // The context's namespace, or the pod's own.
  std::string tls_server_name;
  std::string proxy_url;
  bool insecure = false;
  bool disable_compression = false;  // Only passed on to the exec plugin. jobgate never asks for compression.
  Json exec_extension;               // What the cluster's entry holds for the exec plugin.
  CredentialSource authority;        // PEM. With none, the system's authorities are trusted.

  CredentialSource token;        // With both, the file's counts while it can be read.
  std::string basic_login;       // "USER:PASSWORD".
  CredentialSource certificate;  // PEM.
  CredentialSource key;          // PEM.
  std::optional<ExecPlugin> exec;
  std::shared_ptr<OidcLogin> oidc;
  std::string act_as;
  std::string act_as_uid;
  std::vector<std::string> act_as_groups;
  std::map<std::string, std::vector<std::string>> act_as_extra;
};

// Reads `path`, or if that is empty the files of $KUBECONFIG, or else ~/.kube/config. An empty `context` means the
// current one. In a pod, if they name no cluster, it gives the pod's service account, as kubectl does. Throws Failure.
ClusterConfig LoadKubeconfig(const std::string& path, const std::string& context = {});

// Empty if the variable is not set.
std::string EnvironmentValue(const char* name);

// The service account that is mounted in a pod. Throws Failure outside one.
ClusterConfig InClusterConfig(const std::string& mount = kServiceAccountMount);

// The first document of the file, which is all that kubectl reads. Throws Failure.
Json ReadKubeconfigFile(const std::string& path);

// Throws Failure if SaveOidcTokens could not write the file at this moment.
void RequireWritableKubeconfig(const std::string& path);

// Puts the tokens in the auth-provider of `user`, under the lock that kubectl takes. As with kubectl, the file's
// comments are lost. Throws Failure.
void SaveOidcTokens(const std::string& path, const std::string& user, const std::string& id_token,
                    const std::string& refresh_token);

}  // namespace jobgate
