#pragma once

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
  void Adopt(int socket);

  const ClusterConfig* config_;
  std::shared_ptr<const Credential> credential_;
  Endpoint endpoint_;
  std::optional<Proxy> proxy_;
  std::string server_name_;  // The name that the server is asked for, and that its certificate must have.
  std::unique_ptr<httplib::ClientImpl> http_;

  std::mutex mutex_;
  int socket_ = -1;  // Our own descriptor for httplib's socket, so that Abort never meets a reused number.
  bool aborted_ = false;
};

}  // namespace jobgate
