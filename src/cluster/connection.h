#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "cluster/client.h"

namespace httplib {
class ClientImpl;
}

namespace jobgate {

struct Endpoint {
  bool tls = true;
  std::string host;
  int port = 443;
  std::string prefix;  // A path before the API's own, as behind a gateway.
};

// Throws Failure unless `url` is http or https.
Endpoint ParseEndpoint(const std::string& url);

// One HTTP connection, made again when it breaks. One thread calls Send; any thread may call Abort.
class Client::Connection {
 public:
  // Borrows `config`. Throws Failure if the credential is unusable.
  Connection(const ClusterConfig& config, std::shared_ptr<const Credential> credential);
  ~Connection();

  Response Send(const Call& call);
  // Ends the call under way, even in the midst of connecting, and spoils the connection for good.
  void Abort();

  const std::shared_ptr<const Credential>& credential() const { return credential_; }

 private:
  void Adopt(int socket);

  const ClusterConfig* config_;
  std::shared_ptr<const Credential> credential_;
  Endpoint endpoint_;
  std::unique_ptr<httplib::ClientImpl> http_;

  std::mutex mutex_;
  int socket_ = -1;  // Our own descriptor for httplib's socket, so that Abort never meets a reused number.
  bool aborted_ = false;
};

}  // namespace jobgate
