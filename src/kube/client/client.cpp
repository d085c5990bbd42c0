#include "kube/client/client.h"

#include <httplib.h>

#include <algorithm>
#include <csignal>

#include "base/failure.h"
#include "base/text.h"
#include "base/wait.h"
#include "kube/client/connection.h"

namespace jobgate {
namespace {

constexpr size_t kMaxIdleConnections = 4;
// The API server gives a write and its webhooks 34 s.
constexpr std::chrono::seconds kWritePatience{35};
constexpr std::chrono::seconds kUsualRetryAfter{1};

// A gateway in front of the API server may answer 429 and name no wait.
bool AsksToWait(const Response& response) {
  return response.status == 429 || (response.status >= 500 && response.retry_after.count() > 0);
}

Call WriteCall(const char* method, const std::string& url, const Json& body) {
  return {.method = method, .url = url, .body = DumpJson(body), .patience = kWritePatience};
}

}  // namespace

std::string EscapeUrl(std::string_view text) { return httplib::encode_uri_component(std::string(text)); }

std::string Resource::Url(std::string_view namespace_name, std::string_view name) const {
  std::string url = group.empty() ? "/api/" + version : fmt::format("/apis/{}/{}", group, version);
  if (!namespace_name.empty()) url += "/namespaces/" + EscapeUrl(namespace_name);
  url += "/" + plural;
  if (!name.empty()) url += "/" + EscapeUrl(name);
  return url;
}

std::string Response::Brief() const {
  if (status == 0) return error;
  const bool may_quote = status == 400 || status == 422 || error.find("denied the request") != std::string::npos;
  return fmt::format("HTTP {}: {}", status, may_quote ? "the API server or a webhook refused the object" : error);
}

Client::Client(ClusterConfig config) : config_(std::move(config)), credentials_(config_) {
  ProxyFor(config_);  // Checks both addresses.
  // OpenSSL writes to a closed socket without MSG_NOSIGNAL.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
}

Client::~Client() = default;

Response Client::Send(const Call& call) {
  std::stop_source either;
  const auto relay = [&either] { either.request_stop(); };
  const std::stop_callback on_client_stop(stop_.get_token(), relay);
  const std::stop_callback on_call_stop(call.stop, relay);
  if (either.stop_requested()) return {.error = "stopped"};
  Response response = SendWithCredential(call, either.get_token());
  for (int retries = 0; retries < call.retries && AsksToWait(response); ++retries) {
    if (!SleepFor(std::max(response.retry_after, kUsualRetryAfter), either.get_token())) return {.error = "stopped"};
    response = SendWithCredential(call, either.get_token());
  }
  return response;
}

Response Client::SendWithCredential(const Call& call, const std::stop_token& stop) {
  try {
    const auto credential = credentials_.Current(stop);
    Response response = SendAs(call, credential, stop);
    if (response.status != 401) return response;
    credentials_.Expire(credential);
    const auto renewed = credentials_.Current(stop);
    return renewed == credential ? response : SendAs(call, renewed, stop);
  } catch (const Failure& failure) {
    return {.error = failure.what()};
  }
}

Response Client::Get(const std::string& url) { return Send({.url = url}); }

Response Client::Create(const std::string& collection_url, const Json& object) {
  return Send(WriteCall("POST", collection_url, object));
}

Response Client::Replace(const std::string& url, const Json& object) { return Send(WriteCall("PUT", url, object)); }

Response Client::MergePatch(const std::string& url, const Json& patch) {
  Call call = WriteCall("PATCH", url, patch);
  call.content_type = "application/merge-patch+json";
  return Send(call);
}

Response Client::SendAs(const Call& call, const std::shared_ptr<const Credential>& credential,
                        const std::stop_token& stop) {
  std::unique_ptr<Connection> connection = TakeConnection(credential);
  Response response;
  {
    const std::stop_callback on_stop(stop, [&connection] { connection->Abort(); });
    response = connection->Send(call);
  }
  const std::lock_guard lock(mutex_);
  const bool reusable = response.status != 0 && !stop.stop_requested();
  if (reusable && idle_.size() < kMaxIdleConnections) idle_.push_back(std::move(connection));
  return response;
}

std::unique_ptr<Client::Connection> Client::TakeConnection(const std::shared_ptr<const Credential>& credential) {
  {
    const std::lock_guard lock(mutex_);
    while (!idle_.empty()) {
      std::unique_ptr<Connection> connection = std::move(idle_.back());
      idle_.pop_back();
      if (connection->credential() == credential) return connection;
    }
  }
  return std::make_unique<Connection>(config_, credential);
}

}  // namespace jobgate
