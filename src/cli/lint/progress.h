#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace jobgate {

// If standard error is a terminal, keeps a line there that says what a run is doing, once it has taken a while.
class Progress {
 public:
  explicit Progress(std::string stage);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // An empty stage shows nothing.
  void SetStage(std::string stage);
  // Takes the line away for as long as the result lives, so that something else can be printed.
  [[nodiscard]] std::unique_lock<std::mutex> Hide();
  void Stop();

 private:
  void Tick(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any stopped_;
  std::string stage_;
  bool shown_ = false;
  std::jthread ticker_;
};

}  // namespace jobgate
