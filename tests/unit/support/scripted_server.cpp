#include "support/scripted_server.h"

#include <httplib.h>

#include <fstream>

#include "base/failure.h"

namespace jobgate::test {

ScriptedServer::ScriptedServer(std::deque<Reply> replies)
    : replies_(std::move(replies)), server_(std::make_unique<httplib::Server>()) {
  const auto handle = [this](const httplib::Request& request, httplib::Response& response) {
    const Reply reply = Answer({.line = request.method + " " + request.path,
                                .version = request.get_param_value("resourceVersion"),
                                .continue_token = request.get_param_value("continue"),
                                .watch = request.has_param("watch"),
                                .authorization = request.get_header_value("Authorization"),
                                .body = request.body,
                                .at = std::chrono::steady_clock::now()});
    response.status = reply.status;
    if (reply.retry_after > 0) response.set_header("Retry-After", std::to_string(reply.retry_after));
    // In chunks of seven bytes, which fall anywhere in a JSON text.
    response.set_chunked_content_provider("application/json", [reply](size_t sent, httplib::DataSink& sink) {
      const std::string chunk = reply.body.substr(sent, 7);
      if (!chunk.empty()) return sink.write(chunk.data(), chunk.size());
      if (!reply.cut) sink.done();
      return !reply.cut;
    });
  };
  server_->Get(".*", handle).Post(".*", handle).Put(".*", handle).Patch(".*", handle);
  server_->set_tcp_nodelay(true).set_keep_alive_max_count(1);
  port_ = server_->bind_to_any_port("127.0.0.1");
  thread_ = std::jthread([this] { server_->listen_after_bind(); });
  server_->wait_until_ready();
}

ScriptedServer::~ScriptedServer() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  server_->stop();
}

ClusterConfig ScriptedServer::config() const { return {.server = "http://127.0.0.1:" + std::to_string(port_)}; }

std::vector<ScriptedServer::Seen> ScriptedServer::Requests(size_t at_least) {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_for(lock, std::chrono::seconds(30), [&] { return seen_.size() >= at_least; })) {
    throw Failure("only " + std::to_string(seen_.size()) + " requests came");
  }
  return seen_;
}

ScriptedServer::Reply ScriptedServer::Answer(Seen request) {
  std::unique_lock lock(mutex_);
  seen_.push_back(std::move(request));
  changed_.notify_all();
  changed_.wait(lock, [this] { return closing_ || !replies_.empty(); });
  if (closing_) return {.status = 503};
  Reply reply = std::move(replies_.front());
  replies_.pop_front();
  return reply;
}

ScratchFolder::ScratchFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "jobgate-test-XXXXXX";
  path_ = mkdtemp(pattern.data());
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string ScratchFolder::Write(const std::string& name, const std::string& text) const {
  std::ofstream(path(name)) << text;
  return path(name);
}

std::string FailureOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Failure& failure) {
    return failure.what();
  }
  return "";
}

}  // namespace jobgate::test
