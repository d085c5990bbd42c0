#include "kube/client/watch.h"

#include <random>

#include "base/failure.h"
#include "base/log.h"
#include "base/text.h"
#include "base/wait.h"
#include "document/field.h"
#include "kube/client/json_stream.h"

namespace jobgate {
namespace {

using namespace std::chrono_literals;

constexpr int kPageSize = 250;

Call SelectionCall(const Selection& selection, std::string_view query, std::string_view metadata_kind) {
  Call call{.url = fmt::format("{}?{}", selection.resource.Url(selection.namespace_name), query)};
  if (!selection.field_selector.empty()) call.url += "&fieldSelector=" + EscapeUrl(selection.field_selector);
  if (!selection.label_selector.empty()) call.url += "&labelSelector=" + EscapeUrl(selection.label_selector);
  if (selection.metadata_only) {
    call.accept = fmt::format("application/json;as={};g=meta.k8s.io;v=v1,application/json", metadata_kind);
  }
  return call;
}

std::string MetadataText(const Json& object, const char* key) {
  const Tree tree(object);
  return std::string(tree.root()["metadata"][key].text());
}

Response SendInto(Client& client, Call call, JsonStream& stream) {
  std::string unreadable;
  call.receive = [&](std::string_view piece) {
    try {
      stream.Feed(piece);
    } catch (const std::exception& error) {
      unreadable = error.what();
    }
    return unreadable.empty();
  };
  Response response = client.Send(call);
  return unreadable.empty() ? response : Response{.error = "cannot read the answer: " + unreadable};
}

Response ListPage(Client& client, const Call& call, const EachObject& each) {
  JsonStream stream(JsonStream::Framing::kList, each);
  Response response = SendInto(client, call, stream);
  if (!response.ok()) return response;
  try {
    response.body = stream.Envelope();
  } catch (const Failure& failure) {
    return {.error = fmt::format("cannot read the answer: {}", failure.what())};
  }
  return response;
}

class Watcher {
 public:
  Watcher(Client& client, Selection selection, Mirror& mirror, std::stop_token stop)
      : client_(&client), selection_(std::move(selection)), mirror_(&mirror), stop_(std::move(stop)) {}

  void Run() {
    Backoff backoff(200ms, selection_.longest_backoff);
    while (!stop_.stop_requested()) {
      const auto started = std::chrono::steady_clock::now();
      const bool listing = version_.empty();
      const Response response = !listing ? Watch() : watch_forbidden_ ? TryWatch() : Relist();
      if (stop_.stop_requested() || client_->stopped()) return;
      if (!response.ok() && response.status != 410) mirror_->Interrupted(response);
      if (response.status == 410) mirror_->Expired(response);
      if (listing && !version_.empty()) continue;
      if (listing && response.status == 404) TurnToNextVersion();
      // A list proves nothing: a server may allow it and end each watch at once.
      if (!listing && std::chrono::steady_clock::now() - started > 5s) backoff.Reset();
      SleepFor(backoff.Next(response.retry_after), stop_);
    }
  }

 private:
  void TurnToNextVersion() {
    std::vector<std::string>& others = selection_.other_versions;
    others.push_back(std::move(selection_.resource.version));
    selection_.resource.version = std::move(others.front());
    others.erase(others.begin());
  }

  Response Relist() {
    mirror_->BeginList();
    Response response = List(
        *client_, selection_, [this](const Cell& object) { mirror_->Put(object.ToJson()); }, stop_);
    if (!response.ok()) return response;
    version_ = MetadataText(response.body, "resourceVersion");
    if (version_.empty()) return {.error = "the list has no resourceVersion"};
    mirror_->EndList();
    return response;
  }

  Response Watch() {
    std::random_device random;
    const std::chrono::seconds length(std::uniform_int_distribution(300, 600)(random));
    Call call = SelectionCall(selection_,
                              fmt::format("watch=true&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}",
                                          length.count(), EscapeUrl(version_)),
                              "PartialObjectMetadata");
    call.patience = length + 30s;
    call.retries = 0;  // Run tries again, after it has told the mirror that it is behind.
    call.stop = stop_;
    call.on_accepted = [this] { mirror_->Resumed(); };

    std::optional<Response> error_event;
    JsonStream stream(JsonStream::Framing::kSequence, [&](const Cell& event) { Apply(event.ToJson(), error_event); });
    const Response sent = SendInto(*client_, call, stream);
    Response response = error_event.value_or(sent);
    if (NeedsRelist(response)) version_.clear();
    watch_forbidden_ = response.status == 403;
    return response;
  }

  // A role may allow a list and no watch. Listing a whole cluster again and again would load the API server for
  // nothing.
  Response TryWatch() {
    Call call = SelectionCall(selection_, "watch=true&timeoutSeconds=1&resourceVersion=0", "PartialObjectMetadata");
    call.stop = stop_;
    call.on_accepted = [this] { watch_forbidden_ = false; };
    call.receive = [](std::string_view /*piece*/) { return false; };
    const Response response = client_->Send(call);
    return watch_forbidden_ ? response : Relist();
  }

  void Apply(Json event, std::optional<Response>& error_event) {
    const std::string type = event.value("type", "");
    Json& object = event["object"];
    if (type == "ERROR") {
      error_event = ErrorFrom(object);
      return;
    }
    if (std::string version = MetadataText(object, "resourceVersion"); !version.empty()) version_ = std::move(version);
    if (type == "DELETED") mirror_->Remove(object);
    if (type == "ADDED" || type == "MODIFIED") mirror_->Put(std::move(object));
  }

  static Response ErrorFrom(const Json& status) {
    const Tree tree(status);
    const Field root = tree.root();
    return {.status = static_cast<int>(std::clamp<int64_t>(root["code"].integer().value_or(500), 400, 599)),
            .error = Printable(Shorten(root["message"].text(), 1000)),
            .retry_after = std::chrono::seconds(
                std::clamp<int64_t>(root["details"]["retryAfterSeconds"].integer().value_or(0), 0, 300))};
  }

  // The version is too old, or, after etcd was restored or the CRD made anew, not one that the server knows. After
  // a 403 the mirror drops what it has.
  static bool NeedsRelist(const Response& response) {
    return response.status == 410 || response.status == 404 || response.status == 403 || response.status == 400 ||
           response.error.find("Too large resource version") != std::string::npos;
  }

  Client* client_;
  Selection selection_;
  Mirror* mirror_;
  std::stop_token stop_;
  bool watch_forbidden_ = false;
  std::string version_;  // Empty when a list is needed.
};

}  // namespace

Response List(Client& client, const Selection& selection, const EachObject& each, const std::stop_token& stop) {
  std::string next;
  while (true) {
    const std::string query = fmt::format("limit={}{}", kPageSize, next.empty() ? "" : "&continue=" + EscapeUrl(next));
    Call call = SelectionCall(selection, query, "PartialObjectMetadataList");
    call.patience = selection.patience;
    call.retries = selection.retries;
    call.stop = stop;
    Response response = ListPage(client, call, each);
    next = MetadataText(response.body, "continue");
    if (!response.ok() || next.empty()) return response;
  }
}

void LogInterruption(const std::string& resource, const Response& response, std::string& last_error) {
  if (std::exchange(last_error, response.Brief()) == response.Brief()) return;
  // The API server answers 429 for a moment whenever a CRD is new to it.
  Log(response.status == 429 ? LogLevel::kInfo : LogLevel::kWarning, "cannot list or watch; will try again",
      {{"resource", resource}, {"error", last_error}});
}

void ListAndWatch(Client& client, const Selection& selection, Mirror& mirror, const std::stop_token& stop) {
  Watcher(client, selection, mirror, stop).Run();
}

}  // namespace jobgate
