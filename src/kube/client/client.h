#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "kube/client/credentials.h"

namespace jobgate {

// A collection in the API. `group` is empty for the core group.
struct Resource {
  std::string group;
  std::string version;
  std::string plural;

  // Returns the object's URL, or the collection's if `name` is empty. An empty `namespace_name` means every namespace,
  // or none.
  std::string Url(std::string_view namespace_name = {}, std::string_view name = {}) const;
  // "pods", "jobs.batch".
  std::string name() const { return group.empty() ? plural : plural + "." + group; }
  bool operator==(const Resource& other) const = default;
};

struct Response {
  int status = 0;     // 0 if no whole answer came.
  Json body;          // Null if it was streamed, or is not JSON.
  std::string error;  // Unless ok(): the server's message, or why there is none. May quote a manifest.
  std::chrono::seconds retry_after{0};  // 0 if the server named no wait.

  bool ok() const { return status >= 200 && status < 300; }
  // Validation, a webhook or RBAC turned the write down, so sending it again would not help.
  bool refused() const { return status == 400 || status == 403 || status == 422; }
  // What went wrong, fit for a log: it leaves out a message that could quote a manifest.
  std::string Brief() const;
};

struct Call {
  std::string method = "GET";
  std::string url;  // The path and query, escaped.
  std::string body;
  std::string content_type = "application/json";
  std::string accept = "application/json";
  std::chrono::seconds patience{10};  // How long the server may be silent.
  // How often the call is made again while the server says that it is busy. Ten is client-go's number. With 0, for a
  // caller that cannot wait or has a loop of its own, that answer is returned at once.
  int retries = 10;
  std::stop_token stop;  // Ends this call alone.
  // If set, takes a successful answer's body piece by piece, and returns false to hang up.
  std::function<bool(std::string_view)> receive;
  // If set, called when a successful answer starts, before any of its body.
  std::function<void()> on_accepted;
};

// Talks to one API server over kept connections. Threads may share it. Calls never throw. One is repeated with fresh
// credentials after a 401, and after the wait that a 429, or a 5xx with Retry-After, asks for. Backing off from any
// other failure is for the caller.
class Client {
 public:
  // Does no I/O. Throws Failure if the server's or the proxy's address is not a URL.
  explicit Client(ClusterConfig config);
  ~Client();

  Response Send(const Call& call);

  Response Get(const std::string& url);
  Response Create(const std::string& collection_url, const Json& object);
  Response Replace(const std::string& url, const Json& object);
  // RFC 7386. With metadata.resourceVersion in `patch`, a write that lost a race is answered 409.
  Response MergePatch(const std::string& url, const Json& patch);

  // Ends the calls under way at once, and fails all later ones.
  void Stop() { stop_.request_stop(); }
  bool stopped() const { return stop_.stop_requested(); }

  const ClusterConfig& config() const { return config_; }

 private:
  class Connection;

  Response SendWithCredential(const Call& call, const std::stop_token& stop);
  Response SendAs(const Call& call, const std::shared_ptr<const Credential>& credential, const std::stop_token& stop);
  std::unique_ptr<Connection> TakeConnection(const std::shared_ptr<const Credential>& credential);

  const ClusterConfig config_;
  Credentials credentials_;
  std::stop_source stop_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
};

// Escapes one segment of a path, or one value of a query.
std::string EscapeUrl(std::string_view text);

}  // namespace jobgate
