#include "cluster/connection.h"

#include <httplib.h>

#include <algorithm>

#include "document/failure.h"
#include "document/numbers.h"
#include "document/text.h"

namespace jobgate {
namespace {

constexpr std::chrono::seconds kConnectLimit{5};
constexpr size_t kMaxResponseBytes = size_t{32} << 20;
constexpr int kLongestRetryAfter = 300;

std::string NumericAddress(const std::string& host) {
  std::vector<std::string> addresses;
  httplib::hosted_at(host, addresses);
  if (addresses.empty()) throw Failure(fmt::format("cannot resolve {}", Quote(host)));
  return addresses.front();
}

std::unique_ptr<httplib::ClientImpl> MakeTlsClient(const ClusterConfig& config, const Endpoint& endpoint,
                                                   const Credential& credential) {
  httplib::SSLClient::PemMemory pem{};
  if (!credential.certificate.empty()) {
    pem = {credential.certificate.c_str(), credential.certificate.size(), credential.key.c_str(),
           credential.key.size()};
  }
  const std::string& name = config.tls_server_name.empty() ? endpoint.host : config.tls_server_name;
  auto client = std::make_unique<httplib::SSLClient>(name, endpoint.port, pem);
  if (!client->is_valid()) throw Failure("the client certificate and key are not PEM, or do not belong together");
  if (name != endpoint.host) client->set_hostname_addr_map({{name, NumericAddress(endpoint.host)}});
  client->load_ca_cert_store(credential.authority.data(), credential.authority.size());
  client->enable_server_certificate_verification(!config.insecure);
  return client;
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

httplib::Headers HeadersFor(const Call& call, const ClusterConfig& config, const std::string& token) {
  httplib::Headers headers = {{"Accept", call.accept}, {"Accept-Encoding", "identity"}, {"User-Agent", "jobgate"}};
  if (!call.body.empty()) headers.emplace("Content-Type", call.content_type);
  if (!token.empty()) headers.emplace("Authorization", "Bearer " + token);
  if (!config.act_as.empty()) headers.emplace("Impersonate-User", config.act_as);
  for (const std::string& group : config.act_as_groups) headers.emplace("Impersonate-Group", group);
  return headers;
}

void ReadResponseBody(const std::string& text, Response& response) {
  try {
    if (!text.empty()) response.body = ParseJson(text);
  } catch (const Failure& failure) {
    if (response.ok()) response = {.error = fmt::format("the answer is not JSON: {}", failure.what())};
  }
  if (response.ok() || response.status == 0) return;
  const Tree tree(response.body);
  const std::string_view message = tree.root()["message"].text();
  response.error = Printable(Shorten(message.empty() ? httplib::status_message(response.status) : message, 1000));
}

}  // namespace

Endpoint ParseEndpoint(const std::string& url) {
  const auto fail = [&url] { return Failure(fmt::format("{} is not an http or https URL", Quote(url))); };
  Endpoint endpoint;
  std::string_view rest = url;
  if (const size_t scheme_end = rest.find("://"); scheme_end != std::string_view::npos) {
    if (!Contains({"http", "https"}, rest.substr(0, scheme_end))) throw fail();
    if (rest.starts_with("http:")) endpoint = {.tls = false, .port = 80};
    rest.remove_prefix(scheme_end + 3);
  }
  while (rest.ends_with('/')) rest.remove_suffix(1);
  std::string_view host = rest.substr(0, rest.find('/'));
  endpoint.prefix = rest.substr(host.size());
  if (const size_t colon = host.rfind(':'); colon != std::string_view::npos && !host.ends_with(']')) {
    endpoint.port = ParseWholly<int>(host.substr(colon + 1)).value_or(0);
    host = host.substr(0, colon);
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.empty() || host.find_first_of("@ ") != std::string_view::npos) throw fail();
  if (endpoint.port < 1 || endpoint.port > 65535) throw fail();
  endpoint.host = host;
  return endpoint;
}

Client::Connection::Connection(const ClusterConfig& config, std::shared_ptr<const Credential> credential)
    : config_(&config),
      credential_(std::move(credential)),
      endpoint_(ParseEndpoint(config.server)),
      http_(endpoint_.tls ? MakeTlsClient(config, endpoint_, *credential_)
                          : std::make_unique<httplib::ClientImpl>(endpoint_.host, endpoint_.port)) {
  if (!config.proxy_url.empty()) {
    const Endpoint proxy = ParseEndpoint(config.proxy_url);
    http_->set_proxy(proxy.host, proxy.port);
  }
  http_->set_keep_alive(true);
  http_->set_tcp_nodelay(true);
  http_->set_path_encode(false);
  http_->set_connection_timeout(kConnectLimit);
  http_->set_socket_options([this](int socket) { Adopt(socket); });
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
  // A token never crosses a network in the clear.
  const bool is_private = endpoint_.tls || Contains({"127.0.0.1", "::1", "localhost"}, endpoint_.host);
  request.headers = HeadersFor(call, *config_, is_private ? credential_->token : "");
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
  http_->set_read_timeout(call.patience);
  http_->set_write_timeout(call.patience);

  const httplib::Result result = http_->send(request);
  if (!result) {
    return {.error = fmt::format("no answer from {}: {}", config_->server, httplib::to_string(result.error()))};
  }
  response.status = result->status;
  response.retry_after = std::chrono::seconds(
      std::clamp(ParseWholly<int>(result->get_header_value("Retry-After")).value_or(0), 0, kLongestRetryAfter));
  ReadResponseBody(text, response);
  return response;
}

// httplib's own stop() would wait for a connection or a handshake to time out.
void Client::Connection::Abort() {
  const std::lock_guard lock(mutex_);
  aborted_ = true;
  if (socket_ >= 0) shutdown(socket_, SHUT_RDWR);
}

void Client::Connection::Adopt(int socket) {
  ProbeWhenIdle(socket);
  const std::lock_guard lock(mutex_);
  if (socket_ >= 0) close(socket_);
  socket_ = fcntl(socket, F_DUPFD_CLOEXEC, 0);
  if (aborted_) shutdown(socket, SHUT_RDWR);
}

}  // namespace jobgate
