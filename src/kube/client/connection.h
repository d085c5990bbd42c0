#pragma once

#include <openssl/types.h>

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "kube/client/client.h"
#include "kube/client/proxy.h"

namespace httplib {
class ClientImpl;
}

namespace jobgate {

// One HTTP connection, made again when it breaks. One thread calls Send; any thread may call Abort.
class Client::Connection {
 public:
  // Borrows `config`. Throws Failure if the credential is unusable.
  Connection(const ClusterConfig& config, std::shared_ptr<const Credential> credential);
  ~Connection();

  Response Send(const Call& call);
  // Ends the call under way, even while it connects. The connection cannot be used again.
  void Abort();

  const std::shared_ptr<const Credential>& credential() const { return credential_; }

 private:
  std::unique_ptr<httplib::ClientImpl> MakeTlsClient();
  void PrepareHandshake(SSL* session);
  void Adopt(int socket);
  // Does nothing unless the socket is new, and leads to a SOCKS proxy.
  void OpenTunnel();
  bool uses_socks() const { return proxy_ && proxy_->is_socks; }

  const ClusterConfig* config_;
  std::shared_ptr<const Credential> credential_;
  Endpoint endpoint_;
  std::optional<Proxy> proxy_;
  Endpoint dialled_;         // cpp-httplib knows no SOCKS, and so is given such a proxy as the server.
  std::string server_name_;  // The name that the server is asked for, and that its certificate must have.
  std::unique_ptr<httplib::ClientImpl> http_;

  std::chrono::seconds connect_limit_{};  // That of the call under way.
  bool awaits_tunnel_ = false;
  std::string tunnel_error_;

  std::mutex mutex_;
  int socket_ = -1;  // Our own descriptor for httplib's socket, so that Abort never meets a reused number.
  bool aborted_ = false;
};

}  // namespace jobgate
