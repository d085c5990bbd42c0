#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "kube/client/config.h"

namespace httplib {
class Server;
}

namespace jobgate::test {

// Stands in for an API server on loopback, for the faults that a real one does not make on demand. It gives its
// replies in order, and after the last one leaves each request unanswered.
class ScriptedServer {
 public:
  struct Reply {
    int status = 200;
    std::string body;
    int retry_after = 0;
    bool cut = false;  // Breaks the connection after the body, in place of ending it.
  };
  struct Seen {
    std::string line;  // "GET /path".
    std::string version;
    std::string continue_token;
    bool watch = false;
    std::string authorization;
    std::string body;
    std::chrono::steady_clock::time_point at;
  };

  explicit ScriptedServer(std::deque<Reply> replies);
  ~ScriptedServer();

  ClusterConfig config() const;
  // Waits until that many requests have come, and returns all so far.
  std::vector<Seen> Requests(size_t at_least = 0);

 private:
  Reply Answer(Seen request);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Reply> replies_;
  std::vector<Seen> seen_;
  bool closing_ = false;
  std::unique_ptr<httplib::Server> server_;
  int port_ = 0;
  std::jthread thread_;
};

class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();

  // Returns the file's path.
  std::string Write(const std::string& name, const std::string& text) const;
  std::string path(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

// The message of the Failure that `action` throws; empty if it throws none.
std::string FailureOf(const std::function<void()>& action);

}  // namespace jobgate::test
