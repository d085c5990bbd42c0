#include "cli/lint/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

namespace jobgate {

Progress::Progress(std::string stage) : stage_(std::move(stage)) {
  if (isatty(STDERR_FILENO) != 0) ticker_ = std::jthread([this](const std::stop_token& stop) { Tick(stop); });
}

Progress::~Progress() { Stop(); }

void Progress::SetStage(std::string stage) {
  const std::lock_guard lock(mutex_);
  stage_ = std::move(stage);
}

std::unique_lock<std::mutex> Progress::Hide() {
  std::unique_lock lock(mutex_);
  if (std::exchange(shown_, false)) std::fputs("\r\x1b[K", stderr);
  return lock;
}

void Progress::Stop() {
  ticker_ = {};
  Hide().unlock();
}

void Progress::Tick(const std::stop_token& stop) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  std::unique_lock lock(mutex_);
  for (auto pause = 500ms; !stopped_.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); });
       pause = 100ms) {
    if (stage_.empty()) continue;
    std::fputs(fmt::format("\r{}, {} s\x1b[K", stage_, (std::chrono::steady_clock::now() - start) / 1s).c_str(),
               stderr);
    shown_ = true;
  }
}

}  // namespace jobgate
