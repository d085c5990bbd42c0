#include "kube/client/connection.h"

#include <httplib.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "base/encoding.h"
#include "base/failure.h"
#include "base/ip_address.h"
#include "base/numbers.h"
#include "base/openssl.h"
#include "base/text.h"
#include "document/field.h"
#include "kube/client/json_stream.h"
#include "kube/client/proxy.h"

namespace jobgate {
namespace {

constexpr std::chrono::seconds kConnectLimit{5};
constexpr size_t kMaxResponseBytes = size_t{32} << 20;
constexpr int kLongestRetryAfter = 300;

void PresentClientCertificate(SSL_CTX* context, const Credential& credential) {
  const std::vector<X509Ptr> chain = ReadCertificates(credential.certificate);
  const KeyPtr key = ReadPrivateKey(credential.key);
  RequireOpenSsl(!chain.empty() && key && SSL_CTX_use_certificate(context, chain[0].get()) == 1 &&
                     SSL_CTX_use_PrivateKey(context, key.get()) == 1 && SSL_CTX_check_private_key(context) == 1,
                 "the client certificate and key are not PEM, or do not belong together");
  for (size_t i = 1; i < chain.size(); ++i) {
    RequireOpenSsl(SSL_CTX_add1_chain_cert(context, chain[i].get()) == 1, "cannot use the client certificate's chain");
  }
}

// cpp-httplib has one name for the address, the proxy's tunnel and TLS, and tls-server-name is for TLS alone. So
// OpenSSL checks the name, and PrepareHandshake puts it in the ClientHello.
void ExpectServerName(SSL_CTX* context, const std::string& name) {
  X509_VERIFY_PARAM* checks = SSL_CTX_get0_param(context);
  if (X509_VERIFY_PARAM_set1_ip_asc(checks, name.c_str()) == 1) return;
  RequireOpenSsl(X509_VERIFY_PARAM_set1_host(checks, name.c_str(), name.size()) == 1, "cannot use the server's name");
}

// A client without TLS that calls `connected` with each new connection, before it sends anything.
class PlainClient final : public httplib::ClientImpl {
 public:
  PlainClient(const Endpoint& endpoint, std::function<void()> connected)
      : ClientImpl(endpoint.host, endpoint.port), connected_(std::move(connected)) {}

 private:
  bool create_and_connect_socket(Socket& socket, httplib::Error& error) override {
    if (!ClientImpl::create_and_connect_socket(socket, error)) return false;
    connected_();
    return true;
  }

  std::function<void()> connected_;
};

std::string HostHeaderFor(const Endpoint& server) {
  const std::string host = server.host.find(':') == std::string::npos ? server.host : "[" + server.host + "]";
  return server.port == (server.tls ? 443 : 80) ? host : fmt::format("{}:{}", host, server.port);
}

std::string WhyNoAnswer(const httplib::Result& result) {
  if (result.error() != httplib::Error::SSLServerVerification) return httplib::to_string(result.error());
  return fmt::format("its certificate is not trusted: {}",
                     X509_verify_cert_error_string(static_cast<int>(result.ssl_backend_error())));
}

// A watch may be silent for minutes, so only the kernel can tell that its peer is gone.
void ProbeWhenIdle(int socket) {
  const auto set = [socket](int level, int option, int value) {
    setsockopt(socket, level, option, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 15);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
}

// Empty if there is neither a token nor a password.
std::string AuthorizationFor(const ClusterConfig& config, const Credential& credential) {
  if (!credential.token.empty()) return "Bearer " + credential.token;
  return config.basic_login.empty() ? "" : "Basic " + EncodeBase64(config.basic_login);
}

httplib::Headers HeadersFor(const Call& call, const ClusterConfig& config, const std::string& authorization) {
  httplib::Headers headers = {{"Accept", call.accept}, {"Accept-Encoding", "identity"}, {"User-Agent", "jobgate"}};
  if (!call.body.empty()) headers.emplace("Content-Type", call.content_type);
  if (!authorization.empty()) headers.emplace("Authorization", authorization);
  if (!config.act_as.empty()) headers.emplace("Impersonate-User", config.act_as);
  for (const std::string& group : config.act_as_groups) headers.emplace("Impersonate-Group", group);
  if (!config.act_as_uid.empty()) headers.emplace("Impersonate-Uid", config.act_as_uid);
  for (const auto& [key, values] : config.act_as_extra) {
    // A URL may hold parentheses, and the name of a header may not.
    std::string name = "Impersonate-Extra-";
    for (const char c : EscapeUrl(key)) name += c == '(' ? "%28" : c == ')' ? "%29" : std::string(1, c);
    for (const std::string& value : values) headers.emplace(name, value);
  }
  return headers;
}

void ReadResponseBody(const std::string& text, Response& response) {
  try {
    if (!text.empty()) response.body = ParseAnswer(text);
  } catch (const Failure& failure) {
    if (response.ok()) response = {.error = fmt::format("the answer is not JSON: {}", failure.what())};
  }
  if (response.ok() || response.status == 0) return;
  const Tree tree(response.body);
  const std::string_view message = tree.root()["message"].text();
  response.error = Printable(Shorten(message.empty() ? httplib::status_message(response.status) : message, 1000));
}

}  // namespace

Client::Connection::Connection(const ClusterConfig& config, std::shared_ptr<const Credential> credential)
    : config_(&config),
      credential_(std::move(credential)),
      endpoint_(ParseEndpoint(config.server)),
      proxy_(ProxyFor(config)),
      dialled_(proxy_ && proxy_->is_socks ? proxy_->endpoint : endpoint_),
      server_name_(config.tls_server_name.empty() ? endpoint_.host : config.tls_server_name),
      http_(endpoint_.tls ? MakeTlsClient() : std::make_unique<PlainClient>(dialled_, [this] { OpenTunnel(); })) {
  if (proxy_ && !uses_socks()) http_->set_proxy(proxy_->endpoint.host, proxy_->endpoint.port);
  http_->set_keep_alive(true);
  http_->set_tcp_nodelay(true);
  http_->set_path_encode(false);
  http_->set_socket_options([this](int socket) { Adopt(socket); });
}

std::unique_ptr<httplib::ClientImpl> Client::Connection::MakeTlsClient() {
  auto client = std::make_unique<httplib::SSLClient>(dialled_.host, dialled_.port);
  RequireOpenSsl(client->is_valid(), "cannot set up TLS");
  auto* context = static_cast<SSL_CTX*>(client->tls_context());
  if (!credential_->certificate.empty()) PresentClientCertificate(context, *credential_);
  client->load_ca_cert_store(credential_->authority.data(), credential_->authority.size());
  // As in kubectl, a CA that is named is trusted whether or not it is a root.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
  ExpectServerName(context, server_name_);
  SSL_CTX_set_app_data(context, this);
  SSL_CTX_set_info_callback(context, [](const SSL* session, int event, int /*value*/) {
    if (event != SSL_CB_HANDSHAKE_START) return;
    auto* connection = static_cast<Connection*>(SSL_CTX_get_app_data(SSL_get_SSL_CTX(session)));
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): OpenSSL has no other hook before the ClientHello.
    connection->PrepareHandshake(const_cast<SSL*>(session));
  });
  client->enable_server_hostname_verification(false);
  client->enable_server_certificate_verification(!config_->insecure);
  // The tunnel is up by now. cpp-httplib would go on to send the proxy's password through it, to the API server.
  client->set_session_verifier([this](httplib::tls::session_t /*session*/) {
    http_->set_proxy_basic_auth({}, {});
    return httplib::SSLVerifierResponse::NoDecisionMade;
  });
  return client;
}

void Client::Connection::PrepareHandshake(SSL* session) {
  OpenTunnel();
  // A ClientHello names no address.
  char* name = ParseIpAddress(server_name_) ? nullptr : server_name_.data();
  SSL_set_tlsext_host_name(session, name);
}

void Client::Connection::OpenTunnel() {
  if (!std::exchange(awaits_tunnel_, false) || !proxy_) return;
  tunnel_error_ = OpenSocksTunnel(socket_, *proxy_, endpoint_, connect_limit_);
  // The call then fails, and nothing that is meant for the server reaches the proxy.
  if (!tunnel_error_.empty()) shutdown(socket_, SHUT_RDWR);
}

Client::Connection::~Connection() {
  // First, so that closing TLS does not wait for the peer.
  Abort();
  http_.reset();
  if (socket_ >= 0) close(socket_);
}

Response Client::Connection::Send(const Call& call) {
  Response response;
  std::string text;
  httplib::Request request;
  request.method = call.method;
  request.path = endpoint_.prefix + call.url;
  // A token or a password never crosses a network in the clear.
  const bool is_private = endpoint_.tls || (endpoint_.is_loopback() && !proxy_);
  request.headers = HeadersFor(call, *config_, is_private ? AuthorizationFor(*config_, *credential_) : "");
  if (uses_socks()) request.headers.emplace("Host", HostHeaderFor(endpoint_));
  request.body = call.body;
  request.response_handler = [&](const httplib::Response& head) {
    response.status = head.status;
    if (call.on_accepted && response.ok()) call.on_accepted();
    return true;
  };
  request.content_receiver = [&](const char* data, size_t size, size_t /*offset*/, size_t /*total*/) {
    if (call.receive && response.ok()) return call.receive({data, size});
    return text.append(data, size).size() <= kMaxResponseBytes;
  };
  connect_limit_ = std::min(kConnectLimit, call.patience);
  http_->set_connection_timeout(connect_limit_);
  http_->set_read_timeout(call.patience);
  http_->set_write_timeout(call.patience);

  const httplib::Result result = http_->send(request);
  const auto not_connected = [this](const Proxy& proxy, std::string_view why) -> Response {
    return {.error = fmt::format("the proxy {}:{} did not connect to {}: {}", proxy.endpoint.host, proxy.endpoint.port,
                                 config_->server, why)};
  };
  if (proxy_ && !tunnel_error_.empty()) return not_connected(*proxy_, std::exchange(tunnel_error_, ""));
  if (!result) {
    const std::string route =
        proxy_ ? fmt::format(" through the proxy {}:{}", proxy_->endpoint.host, proxy_->endpoint.port) : "";
    return {.error = fmt::format("no answer from {}{}: {}", config_->server, route, WhyNoAnswer(result))};
  }
  // The status is then the proxy's, and a caller would take its 403 or 404 for the API server's.
  if (proxy_ && result.error() == httplib::Error::ProxyConnection)
    return not_connected(*proxy_, fmt::format("{} {}", result->status, httplib::status_message(result->status)));
  response.status = result->status;
  if (const std::optional<int> seconds = ParseWholly<int>(result->get_header_value("Retry-After"))) {
    response.retry_after = std::chrono::seconds(std::clamp(*seconds, 1, kLongestRetryAfter));
  }
  ReadResponseBody(text, response);
  return response;
}

// httplib's own stop() would wait for a connection or a handshake to time out.
void Client::Connection::Abort() {
  const std::lock_guard lock(mutex_);
  aborted_ = true;
  if (socket_ >= 0) shutdown(socket_, SHUT_RDWR);
}

// cpp-httplib calls this with each new socket, before it connects.
void Client::Connection::Adopt(int socket) {
  ProbeWhenIdle(socket);
  awaits_tunnel_ = uses_socks();
  if (proxy_ && !uses_socks()) http_->set_proxy_basic_auth(proxy_->user, proxy_->password);
  const std::lock_guard lock(mutex_);
  if (socket_ >= 0) close(socket_);
  socket_ = fcntl(socket, F_DUPFD_CLOEXEC, 0);
  if (aborted_) shutdown(socket, SHUT_RDWR);
}

}  // namespace jobgate
