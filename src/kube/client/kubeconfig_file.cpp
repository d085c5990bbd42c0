#include "kube/client/config.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <system_error>

#include "base/failure.h"
#include "base/file.h"
#include "base/text.h"
#include "document/field.h"
#include "document/yaml/reader.h"
#include "document/yaml/writer.h"

namespace jobgate {
namespace {

Failure CannotSaveTokens(const std::string& path) {
  return Failure(fmt::format("cannot keep renewed OIDC tokens: {}: {}", path, std::generic_category().message(errno)));
}

// kubectl's lock is a file that exists for as long as it writes.
class KubeconfigLock {
 public:
  explicit KubeconfigLock(const std::string& kubeconfig) : path_(kubeconfig + ".lock") {
    const int descriptor = open(path_.c_str(), O_CREAT | O_EXCL | O_CLOEXEC, 0);
    if (descriptor < 0) throw CannotSaveTokens(path_);
    close(descriptor);
  }
  KubeconfigLock(const KubeconfigLock&) = delete;
  KubeconfigLock& operator=(const KubeconfigLock&) = delete;
  ~KubeconfigLock() { unlink(path_.c_str()); }

 private:
  std::string path_;
};

Json& OidcSettingsOf(Json& kubeconfig, const std::string& user, const std::string& path) {
  const Tree tree(kubeconfig);
  size_t index = 0;
  for (const Field entry : tree.root()["users"].items()) {
    if (entry["name"].text() == user && entry["user"]["auth-provider"]["config"].is_object()) {
      return kubeconfig["users"][index]["user"]["auth-provider"]["config"];
    }
    ++index;
  }
  throw Failure(fmt::format("cannot keep renewed OIDC tokens: {} has no such user as {}", path, Quote(user)));
}

}  // namespace

Json ReadKubeconfigFile(const std::string& path) {
  const std::string text = DecodeText(ReadFile(path));
  const std::vector<SourceDocument> documents = ReadDocuments(text);
  return ReadOneDocument(documents.size() > 1 ? documents.front().text : text, path);
}

void RequireWritableKubeconfig(const std::string& path) {
  const KubeconfigLock lock(path);
  if (access(path.c_str(), W_OK) != 0) throw CannotSaveTokens(path);
}

void SaveOidcTokens(const std::string& path, const std::string& user, const std::string& id_token,
                    const std::string& refresh_token) {
  const KubeconfigLock lock(path);
  Json kubeconfig = ReadKubeconfigFile(path);
  Json& settings = OidcSettingsOf(kubeconfig, user, path);
  settings["id-token"] = id_token;
  settings["refresh-token"] = refresh_token;
  const std::string text = WriteYaml(kubeconfig);
  // The file is written in place, as kubectl does, so that it keeps its owner, its mode and any link to it.
  std::ofstream file(path, std::ios::binary);
  if (!(file << text << std::flush)) throw CannotSaveTokens(path);
}

}  // namespace jobgate
