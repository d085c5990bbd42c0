#include "webhook/https/server.h"

#include <fmt/core.h>
#include <httplib.h>

#include <algorithm>
#include <system_error>
#include <thread>

#include "base/budget.h"
#include "base/failure.h"
#include "base/log.h"
#include "base/text.h"
#include "base/wait.h"
#include "webhook/https/capacity.h"
#include "webhook/https/connection_set.h"
#include "webhook/https/heavy_thread.h"
#include "webhook/https/rejection.h"
#include "webhook/https/request_stream.h"
#include "webhook/https/turns.h"

namespace jobgate {
namespace {

constexpr std::chrono::seconds kLingerTime{2};
constexpr std::chrono::milliseconds kAcceptRetry{10};

using Lane = ConnectionSet::Lane;

// Unwinds a handler that has turned heavy while another heavy one runs.
struct HeavyRequestMustWait {};
// Unwinds a handler that would start a long wait while too many others are in one.
struct TooManyLongWaits {};

// How many light handlers may wait for the network outside the pool. Each holds up to Budget::kHeavy.
constexpr size_t kShortWaits = 32;
constexpr size_t kLongWaits = 8;

// One request and its reply.
struct Exchange {
  RequestStream& stream;
  const TlsConnection& connection;
  Capacity::Share large_bytes;  // Of the body, and then of the reply until it has been sent.
  Lane lane = Lane::kProbe;
  bool surplus = false;
  bool head_read = false;
  const Route* route = nullptr;
  const Rejection* rejection = nullptr;
  bool closes = false;
};

// cpp-httplib's hooks take no argument of ours, but they run on the thread that called process_request.
thread_local Exchange* current_exchange = nullptr;

// Says why cpp-httplib gave up on a request.
const Rejection& DiagnoseFailedRead(const Exchange& exchange, int status) {
  const RequestStream& stream = exchange.stream;
  if (stream.fault() == RequestStream::Fault::kTimedOut) return kRequestTimedOut;
  if (!exchange.head_read) {
    return kMaxHeadBytes - stream.allowance() > CPPHTTPLIB_HEADER_MAX_LENGTH ? kHeadTooLarge : kMalformedRequest;
  }
  if (status == kBodyTooLarge.status) return kBodyTooLarge;
  return status == kUnknownEncoding.status ? kUnknownEncoding : kMalformedBody;
}

void LogEscapedException(const Exchange& exchange, const std::exception_ptr& thrown) {
  std::string text = "not a std::exception";
  try {
    std::rethrow_exception(thrown);
  } catch (const std::exception& error) {
    text = Shorten(error.what(), 512);
  } catch (...) {  // NOLINT(bugprone-empty-catch): `text` already says so.
  }
  Log(LogLevel::kError, "failed to answer a request",
      {{"path", exchange.route != nullptr ? exchange.route->path : ""}, {"error", text}});
}

}  // namespace

// cpp-httplib binds, parses and formats. Connections, threads and deadlines are ours.
class HttpsServer::Implementation : private httplib::Server {
 public:
  Implementation(ServerOptions options, const TlsIdentity& identity, std::vector<Route> routes)
      : options_(std::move(options)),
        identity_(&identity),
        routes_(std::move(routes)),
        large_bytes_(options_.limits.large_body_bytes),
        heavy_turns_({.requests = options_.limits.connections / kTenantShares,
                      .bytes = options_.limits.large_body_bytes / kTenantShares,
                      .shares_alone = kTenantShares - 1}),
        connections_(options_.limits, std::bind_front(&Implementation::Serve, this)) {
    Configure();
    InstallHooks();
    Bind();
    acceptor_ = std::jthread([this](const std::stop_token& stop) { Accept(stop); });
  }

  ~Implementation() override {
    RetireConnections();
    acceptor_.request_stop();
    shutdown(svr_sock_, SHUT_RDWR);  // Wakes accept.
    acceptor_.join();
    close(svr_sock_);
  }

  int port() const { return options_.port; }
  size_t open_connections() const { return connections_.size(); }
  size_t waiting_heavy_requests() const { return heavy_turns_.waiting(); }
  void RetireConnections() { retiring_ = true; }

 private:
  void Configure() {
    set_tcp_nodelay(true);  // Accepted sockets inherit it.
    set_payload_max_length(options_.limits.body_bytes);
    // The default, SO_REUSEPORT, would let a second server share the port unnoticed.
    set_socket_options([](socket_t socket) {
      const int on = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    });
  }

  void InstallHooks() {
    using httplib::Request, httplib::Response;
    set_pre_routing_handler([](const Request& /*request*/, Response& response) {
      return AnswerWithoutBody(*current_exchange, response) ? HandlerResponse::Handled : HandlerResponse::Unhandled;
    });
    // A pattern with a parameter is the one kind that is not matched with std::regex.
    Post("/:route", [this](const Request& request, Response& response, const httplib::ContentReader& reader) {
      AnswerWithBody(*current_exchange, request, reader, response);
    });
    set_exception_handler([](const Request& /*request*/, Response& response, const std::exception_ptr& error) {
      LogEscapedException(*current_exchange, error);
      Reject(*current_exchange, kHandlerFailed, response);
    });
    set_error_handler([this](const Request& /*request*/, Response& response) {
      if (response.body.empty()) ExplainRejection(*current_exchange, response);
    });
    set_post_routing_handler(
        [this](const Request& /*request*/, Response& response) { SettleConnection(*current_exchange, response); });
  }

  void Bind() {
    errno = 0;
    const int wanted = options_.port;
    if (wanted == 0) options_.port = bind_to_any_port(options_.host);
    if (wanted == 0 ? options_.port > 0 : bind_to_port(options_.host, wanted)) return;
    throw Failure(fmt::format("cannot listen on {} port {}: {}; choose another address with --listen", options_.host,
                              wanted, errno == 0 ? "no such host" : std::generic_category().message(errno)));
  }

  // cpp-httplib's own loop ends at an error. This one goes on, since a lack of descriptors or memory is temporary.
  void Accept(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const int socket = accept4(svr_sock_, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK);
      if (socket < 0) {
        SleepFor(kAcceptRetry, stop);
      } else if (!connections_.Add(socket, identity_->context().get())) {
        Report(kTooManyConnections);
      }
    }
  }

  std::optional<Lane> Serve(TlsConnection& connection, Lane lane, bool surplus, WorkerPool::Iteration& iteration) {
    RequestStream stream(connection, iteration);
    while (true) {
      const ssize_t arrived = stream.Fill();
      if (arrived == TlsConnection::kMustWait) return lane;
      if (arrived == TlsConnection::kClosed) return std::nullopt;
      Exchange exchange{.stream = stream,
                        .connection = connection,
                        .large_bytes = Capacity::Share(large_bytes_),
                        .lane = lane,
                        .surplus = surplus};
      if (!ServeRequest(exchange)) return std::nullopt;
      exchange.large_bytes.Release();
      if (exchange.closes) {
        iteration.Yield();
        connection.Linger(std::chrono::steady_clock::now() + kLingerTime);
        return std::nullopt;
      }
      lane = exchange.route != nullptr && exchange.route->method == Route::Method::kPost ? Lane::kWork : Lane::kProbe;
      if (!stream.is_readable()) return lane;
      iteration.Yield();  // A peer that pipelines could keep one of the pool's threads for ever.
    }
  }

  // Returns false if no reply was sent, or the peer asked to close.
  bool ServeRequest(Exchange& exchange) {
    exchange.stream.BeginRequest(std::chrono::steady_clock::now() + options_.limits.request_timeout);
    exchange.stream.Allow(kMaxHeadBytes);
    current_exchange = &exchange;
    bool peer_closes = false;
    bool replied = false;
    try {
      replied = process_request(exchange.stream, {}, 0, {}, 0, false, peer_closes,
                                [&](httplib::Request& request) { Admit(exchange, request); });
    } catch (const std::exception&) {
      LogEscapedException(exchange, std::current_exception());
      Report(kHandlerFailed);
    }
    current_exchange = nullptr;
    return replied && (exchange.rejection != nullptr || !peer_closes);
  }

  // Decides from the head alone whether the body is worth reading.
  void Admit(Exchange& exchange, httplib::Request& request) const {
    exchange.head_read = true;
    const auto route = std::find_if(routes_.begin(), routes_.end(), [&](auto& r) { return r.path == request.path; });
    exchange.route = route == routes_.end() ? nullptr : &*route;
    exchange.rejection = Screen(exchange, request);
    exchange.stream.Allow(exchange.rejection == nullptr ? kMaxHeadBytes : 0);
    if (exchange.rejection != nullptr) request.headers.erase("Expect");
    // These would make cpp-httplib compress or slice a reply, parse a form, or start a WebSocket.
    for (const char* name : {"Accept-Encoding", "Content-Type", "Upgrade"}) request.headers.erase(name);
    request.ranges.clear();
    // Without a length, it would wait for a body until the connection closed.
    if (!request.has_header("Content-Length") && !request.has_header("Transfer-Encoding")) {
      request.set_header("Content-Length", "0");
    }
  }

  const Rejection* Screen(const Exchange& exchange, const httplib::Request& request) const {
    if (exchange.route == nullptr) return &kUnknownPath;
    if (request.has_header("Transfer-Encoding") && Lower(request.get_header_value("Transfer-Encoding")) != "chunked") {
      return &kUnknownEncoding;
    }
    if (exchange.route->method == Route::Method::kGet) {
      return request.method == "GET" || request.method == "HEAD" ? nullptr : &kWrongMethod;
    }
    if (request.method != "POST") return &kWrongMethod;
    if (exchange.surplus) return &kTooManyConnections;
    if (options_.require_client_certificate && !exchange.connection.has_client_certificate()) {
      return &kNoClientCertificate;
    }
    return request.get_header_value_u64("Content-Length") > options_.limits.body_bytes ? &kBodyTooLarge : nullptr;
  }

  static bool AnswerWithoutBody(Exchange& exchange, httplib::Response& response) {
    if (exchange.rejection != nullptr) {
      Reject(exchange, *exchange.rejection, response);
      return true;
    }
    if (exchange.route->method != Route::Method::kGet) return false;
    Send(exchange.route->handle({}), response);
    return true;
  }

  void AnswerWithBody(Exchange& exchange, const httplib::Request& request, const httplib::ContentReader& reader,
                      httplib::Response& response) {
    if (exchange.lane == Lane::kProbe) exchange.stream.Yield();
    std::string body;
    const size_t length = request.get_header_value_u64("Content-Length");
    body.reserve(std::min(length, kLargeBodyBytes));
    const bool complete = reader([&](const char* data, size_t size) {
      // Chunk headers, trailers and empty compressed blocks yield no body, so they are bounded like the head.
      exchange.stream.Allow(kMaxHeadBytes);
      if (body.size() + size > kLargeBodyBytes) {
        exchange.stream.Yield();
        if (!exchange.large_bytes.Hold(body.size() + size)) exchange.rejection = &kTooManyHeavyRequests;
        // Pages that are never written cost nothing, and growing by steps would copy the body again and again.
        if (exchange.rejection == nullptr) body.reserve(std::min(length, options_.limits.body_bytes));
      }
      if (exchange.rejection == nullptr) body.append(data, size);
      return exchange.rejection == nullptr;
    });
    if (!complete) {
      Reject(exchange, exchange.rejection ? *exchange.rejection : DiagnoseFailedRead(exchange, response.status),
             response);
      return;
    }
    std::optional<Reply> reply = RunHandler(exchange, body);
    if (reply && !exchange.large_bytes.Hold(reply->body.size() > kLargeBodyBytes ? reply->body.size() : 0)) {
      reply.reset();
      exchange.rejection = &kTooManyHeavyRequests;
    }
    if (reply && reply->not_before > std::chrono::steady_clock::now()) {
      exchange.stream.Yield();
      std::this_thread::sleep_until(reply->not_before);
    }
    if (reply) {
      Send(std::move(*reply), response);
    } else {
      Reject(exchange, *exchange.rejection, response);
    }
  }

  // Runs the handler within the limit of the request's class. If there is no room by the request's deadline, it sets
  // the exchange's rejection and returns nothing.
  std::optional<Reply> RunHandler(Exchange& exchange, std::string_view body) {
    RequestStream& stream = exchange.stream;
    const Route& route = *exchange.route;
    const auto tenant = [&] { return route.tenant_of ? route.tenant_of(body) : route.path; };
    Turns::Turn heavy(heavy_turns_);
    if (body.size() <= kLargeBodyBytes) {
      try {
        std::optional<Reply> reply = RunLightHandler(exchange, body, [&] { return heavy.Take(tenant(), body.size()); });
        if (!reply) exchange.rejection = &kTooManyRequests;
        return reply;
      } catch (const HeavyRequestMustWait&) {  // NOLINT(bugprone-empty-catch): it waits below.
      }
    }
    if (!heavy.Take(tenant(), body.size(), stream.deadline())) {
      exchange.rejection = &kTooManyHeavyRequests;
      return std::nullopt;
    }
    Reply reply;
    heavy_thread_.Run([&] {
      const Budget budget;
      reply = route.handle({body});
    });
    return reply;
  }

  // Returns nothing if there is no room by the request's deadline. Throws HeavyRequestMustWait if the request turns
  // heavy and `take_heavy_turn` returns false.
  std::optional<Reply> RunLightHandler(Exchange& exchange, std::string_view body, const auto& take_heavy_turn) {
    RequestStream& stream = exchange.stream;
    Capacity::Share light(yielded_light_handlers_);
    if (stream.yielded() && !light.Hold(1, stream.deadline())) return std::nullopt;
    Capacity::Share short_wait(short_waits_);
    Capacity::Share long_wait(long_waits_);
    bool is_heavy = false;
    const auto become_heavy = [&] {
      stream.Yield();
      is_heavy = take_heavy_turn();
      if (!is_heavy) throw HeavyRequestMustWait();
      light.Release();
    };
    const auto before_waiting = [&](Wait wait) {
      // A short wait that finds no room keeps its place, so that a fail-closed review never waits behind long ones.
      if (is_heavy || (wait == Wait::kShort && !short_wait.Hold(1))) return;
      stream.Yield();
      light.Release();
      if (wait == Wait::kLong && !long_wait.Hold(1)) throw TooManyLongWaits();
    };
    const auto handle = [&] {
      const Budget budget(std::ref(become_heavy));
      return exchange.route->handle({body, std::ref(before_waiting)});
    };
    try {
      return handle();
    } catch (const TooManyLongWaits&) {
      short_wait.Release();
    }
    if (!long_wait.Hold(1, stream.deadline())) return std::nullopt;
    return handle();
  }

  static void Send(Reply reply, httplib::Response& response) {
    response.status = reply.status;
    response.set_content(std::move(reply.body), std::string(reply.content_type));
  }

  // The error handler adds the text.
  static void Reject(Exchange& exchange, const Rejection& rejection, httplib::Response& response) {
    exchange.rejection = &rejection;
    response.status = rejection.status;
  }

  void ExplainRejection(Exchange& exchange, httplib::Response& response) const {
    if (exchange.rejection == nullptr) exchange.rejection = &DiagnoseFailedRead(exchange, response.status);
    const Rejection& rejection = *exchange.rejection;
    Report(rejection);
    std::string text(rejection.message);
    if (&rejection == &kBodyTooLarge) text += fmt::format(": the limit is {} MiB", options_.limits.body_bytes >> 20U);
    if (&rejection == &kWrongMethod) {
      response.set_header("Allow", exchange.route->method == Route::Method::kGet ? "GET, HEAD" : "POST");
    }
    if (rejection.status == kTooManyConnections.status) response.set_header("Retry-After", "1");
    Send({.status = rejection.status, .body = text + "\n"}, response);
  }

  void SettleConnection(Exchange& exchange, httplib::Response& response) const {
    response.headers.erase("Keep-Alive");
    exchange.closes = response.has_header("Connection");
    if (!exchange.closes && (retiring_ || exchange.surplus)) {
      exchange.closes = true;
      response.set_header("Connection", "close");
    }
    // Otherwise cpp-httplib would go on to read what is left of the body.
    if (exchange.closes) exchange.stream.Allow(0);
  }

  void Report(const Rejection& rejection) const {
    if (options_.on_rejected) options_.on_rejected(rejection.reason);
  }

  ServerOptions options_;
  const TlsIdentity* identity_;
  std::vector<Route> routes_;
  Capacity large_bytes_;
  Turns heavy_turns_;  // One heavy handler can take a quarter of the Deployment's memory.
  HeavyThread heavy_thread_;
  Capacity yielded_light_handlers_{kYieldedLightHandlers};
  Capacity short_waits_{kShortWaits};
  Capacity long_waits_{kLongWaits};
  std::atomic<bool> retiring_ = false;
  std::jthread acceptor_;
  ConnectionSet connections_;  // Last, so that its workers finish before anything that they use is destroyed.
};

HttpsServer::HttpsServer(ServerOptions options, const TlsIdentity& identity, std::vector<Route> routes)
    : implementation_(std::make_unique<Implementation>(std::move(options), identity, std::move(routes))) {}

HttpsServer::~HttpsServer() = default;

int HttpsServer::port() const { return implementation_->port(); }

size_t HttpsServer::open_connections() const { return implementation_->open_connections(); }

size_t HttpsServer::waiting_heavy_requests() const { return implementation_->waiting_heavy_requests(); }

void HttpsServer::RetireConnections() { implementation_->RetireConnections(); }

}  // namespace jobgate
