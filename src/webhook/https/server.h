#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "webhook/https/server_limits.h"
#include "webhook/https/tls_identity.h"

namespace jobgate {

struct ListenAddress {
  std::string host;
  int port = 0;
};

// Reads "HOST:PORT", "[IPv6]:PORT", or ":PORT" for every address. Throws Failure.
ListenAddress ParseListenAddress(std::string_view text);

// A short wait ends within a second or two, whatever the handler waits for.
enum class Wait { kShort, kLong };

struct HttpRequest {
  std::string_view body;
  // A POST's handler calls it before it waits for the network, so that other requests get its thread. Few may be in a
  // long wait at once, so for that it may throw as spending does; see Route::handle.
  std::function<void(Wait wait)> before_waiting = [](Wait /*wait*/) {};
};

struct Reply {
  int status = 200;
  std::string_view content_type = "text/plain; charset=utf-8";
  std::string body;
  // A POST's reply is not sent before this, and holds up no other request meanwhile.
  std::chrono::steady_clock::time_point not_before;
};

struct Route {
  enum class Method { kGet, kPost };

  Method method = Method::kGet;
  std::string path;  // One segment, such as "/validate". The query is ignored.
  // Called on many threads at once. If it throws, the reply is a 500 and the exception is logged. A GET's handler
  // must be quick, since probes share its threads.
  //
  // A POST's handler runs under a Budget, and its request turns heavy when that does. Few heavy requests run at once,
  // so spending may throw an exception that is no std::exception. The handler must let that pass, and is called again
  // from the start when there is room: a request that waits then holds nothing but its body.
  std::function<Reply(const HttpRequest& request)> handle;
  // Says whose a heavy request is, since those take turns by tenant. It must be cheap. Without it, all of the route's
  // requests are one tenant's.
  std::function<std::string(std::string_view body)> tenant_of;
};

struct ServerOptions {
  std::string host = "127.0.0.1";
  int port = 8443;  // 0 takes a free one.
  ServerLimits limits;
  // A POST needs a client certificate. A GET never does, since the kubelet's probes have none.
  bool require_client_certificate = false;
  // Called for each request or connection that the server turns away, with the reason: "too-large", "timeout"...
  std::function<void(std::string_view reason)> on_rejected;
};

// HTTP/1.1 over TLS, within ServerLimits. Knows nothing of Kubernetes.
class HttpsServer {
 public:
  // Serves from now on, on threads of its own. Throws Failure if it cannot listen. `identity` must outlive it.
  HttpsServer(ServerOptions options, const TlsIdentity& identity, std::vector<Route> routes);
  // Stops listening, and returns when the requests in progress have been answered.
  ~HttpsServer();

  int port() const;
  size_t open_connections() const;
  size_t waiting_heavy_requests() const;

  // From now on every reply says `Connection: close`, which moves pooled clients to another replica.
  void RetireConnections();

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace jobgate
