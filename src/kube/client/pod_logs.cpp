#include "kube/client/pod_logs.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

#include "base/text.h"
#include "base/wait.h"

namespace jobgate {
namespace {

constexpr size_t kMostLogsAtOnce = 16;
constexpr size_t kMostBytesAtOnce = size_t{16} << 20;
// A node that is down never answers.
constexpr std::chrono::seconds kLogPatience{4};

LogTail ReadLastLines(Client& client, const std::string& url, size_t lines, size_t bytes, const std::stop_token& stop) {
  LogTail tail;
  tail.text.reserve(bytes);
  const auto receive = [&](std::string_view piece) {
    const size_t room = bytes - tail.text.size();
    tail.text.append(piece.substr(0, room));
    return piece.size() <= room;
  };
  const Response response = client.Send({.url = fmt::format("{}&tailLines={}&limitBytes={}", url, lines, bytes),
                                         .accept = "*/*",
                                         .patience = kLogPatience,
                                         .stop = stop,
                                         .receive = receive});
  // The kubelet answers 200 with this when the runtime has removed the container.
  const bool is_gone = tail.text.starts_with("unable to retrieve container logs");
  if ((response.ok() && !is_gone) || tail.text.size() == bytes) {
    tail.outcome = LogTail::Outcome::kRead;
    // The kubelet counts each 16 KiB of a long line as a line, so fewer may come than it has counted.
    tail.has_more = static_cast<size_t>(std::ranges::count(tail.text, '\n')) + tail.text.size() / (16 << 10) >= lines;
  } else if (response.status == 403) {
    tail.outcome = LogTail::Outcome::kForbidden;
  } else if (!stop.stop_requested()) {
    tail.outcome = LogTail::Outcome::kFailed;
    tail.error = is_gone ? "its node has removed it" : response.error;
  }
  return tail;
}

// limitBytes cuts off the end of the lines that are asked for, and the end is what matters. So this searches for a
// number of lines that fits. It searches upwards, since too few cost little and too many cost the whole limit.
LogTail ReadTail(Client& client, const std::string& url, const LogLimits& limits, const std::stop_token& stop) {
  constexpr size_t kFewLines = 32;
  constexpr int kMostTries = 8;
  LogTail best = ReadLastLines(client, url, limits.lines, limits.bytes, stop);
  if (best.text.size() < limits.bytes) return best;
  best = {.outcome = LogTail::Outcome::kFailed, .error = "its last lines are too long"};
  size_t fits = 0;
  size_t too_many = limits.lines;
  for (int tries = 0; tries < kMostTries && fits + 1 < too_many; ++tries) {
    const size_t lines = std::min(std::max(kFewLines, 2 * fits), (fits + too_many) / 2);
    LogTail tail = ReadLastLines(client, url, lines, limits.bytes, stop);
    if (tail.outcome != LogTail::Outcome::kRead) {
      if (fits == 0) best = std::move(tail);
      break;
    }
    if (tail.text.size() == limits.bytes) {
      too_many = lines;
      continue;
    }
    best = std::move(tail);
    fits = lines;
    // It has reached the long lines.
    if (best.text.size() > limits.bytes / 8) break;
  }
  best.has_more = true;
  return best;
}

}  // namespace

void ReadLogTails(Client& client, std::string_view namespace_name, std::span<const ContainerLog> logs,
                  const LogLimits& limits, const std::function<void(size_t, const LogTail&)>& take) {
  const auto time_left =
      std::chrono::ceil<std::chrono::milliseconds>(limits.deadline - std::chrono::steady_clock::now());
  if (logs.empty() || time_left.count() <= 0) return;
  std::stop_source stop;
  const std::jthread timer([&](const std::stop_token& done) {
    if (SleepFor(time_left, done)) stop.request_stop();
  });
  std::atomic<size_t> next = 0;
  std::atomic<size_t> refusals = 0;
  const auto work = [&] {
    // A role may name some pods, so one refusal does not speak for all.
    for (size_t i = next++; i < logs.size() && !stop.stop_requested() && refusals < kMostLogsAtOnce; i = next++) {
      const std::string url = fmt::format("{}/log?container={}&previous={}&timestamps=true",
                                          Resource{"", "v1", "pods"}.Url(namespace_name, logs[i].pod),
                                          EscapeUrl(logs[i].container), logs[i].previous);
      const LogTail tail = ReadTail(client, url, limits, stop.get_token());
      if (tail.outcome == LogTail::Outcome::kForbidden) ++refusals;
      take(i, tail);
    }
  };
  std::vector<std::future<void>> workers(
      std::min({logs.size(), kMostLogsAtOnce, std::max<size_t>(kMostBytesAtOnce / limits.bytes, 1)}));
  for (std::future<void>& worker : workers) worker = std::async(std::launch::async, work);
  for (std::future<void>& worker : workers) worker.get();
}

}  // namespace jobgate
