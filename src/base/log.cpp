#include "base/log.h"

#include <poll.h>
#include <spdlog/async.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <future>
#include <mutex>
#include <thread>

namespace jobgate {
namespace {

spdlog::level::level_enum SpdlogLevel(LogLevel level) {
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  return kLevels.at(static_cast<size_t>(level));
}

// The text is only ASCII, so that no character of a user's can reorder or break the line on a terminal.
std::string LogText(const Json& value) { return value.dump(-1, ' ', true, Json::error_handler_t::replace); }

constexpr size_t kQueuedLogLines = 1024;
constexpr std::chrono::seconds kLogDrainTime{1};

std::atomic<uint64_t> unwritten_log_lines = 0;

// spdlog's own sink writes through stdio, whose lock a blocked write would keep while the process exits.
class StandardErrorSink : public spdlog::sinks::base_sink<std::mutex> {
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    for (std::string_view rest(line.data(), line.size()); !rest.empty();) {
      const ssize_t count = write(STDERR_FILENO, rest.data(), rest.size());
      if (count > 0) {
        rest.remove_prefix(static_cast<size_t>(count));
      } else if (errno == EAGAIN) {
        pollfd writable{.fd = STDERR_FILENO, .events = POLLOUT};
        poll(&writable, 1, -1);
      } else if (errno != EINTR) {
        ++unwritten_log_lines;
        return;
      }
    }
  }
  void flush_() override {}
};

bool StandardErrorIsAFile() {
  struct stat status {};
  return fstat(STDERR_FILENO, &status) == 0 && S_ISREG(status.st_mode);
}

}  // namespace

Logging::Logging(LogLevel lowest) {
  const auto sink = std::make_shared<StandardErrorSink>();
  std::shared_ptr<spdlog::logger> logger;
  if (StandardErrorIsAFile()) {
    logger = std::make_shared<spdlog::logger>("jobgate", sink);
  } else {
    spdlog::init_thread_pool(kQueuedLogLines, 1);
    logger = std::make_shared<spdlog::async_logger>("jobgate", sink, spdlog::thread_pool(),
                                                    spdlog::async_overflow_policy::overrun_oldest);
  }
  logger->set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})", spdlog::pattern_time_type::utc);
  logger->set_level(SpdlogLevel(lowest));
  spdlog::set_default_logger(std::move(logger));
}

// Destroying the queue waits until it is empty, which may be never, so another thread does that.
Logging::~Logging() {
  auto queue = spdlog::thread_pool();
  if (!queue) return;
  spdlog::details::registry::instance().set_tp(nullptr);
  std::packaged_task<void()> drain([last = std::move(queue)]() mutable { last.reset(); });
  const std::future<void> drained = drain.get_future();
  std::thread(std::move(drain)).detach();
  drained.wait_for(kLogDrainTime);
}

uint64_t DroppedLogLines() {
  const auto queue = spdlog::thread_pool();
  return unwritten_log_lines + (queue ? queue->overrun_counter() : 0);
}

void Log(LogLevel level, std::string_view message, std::initializer_list<LogField> fields) {
  spdlog::logger& logger = *spdlog::default_logger_raw();
  if (!logger.should_log(SpdlogLevel(level))) return;
  std::string members = R"("message":)" + LogText(message);
  for (const LogField& field : fields) {
    members.append(",").append(LogText(field.key)).append(":").append(LogText(field.value));
  }
  logger.log(SpdlogLevel(level), spdlog::string_view_t(members));
}

}  // namespace jobgate
