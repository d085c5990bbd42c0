#include "cluster/log.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <array>

namespace jobgate {
namespace {

spdlog::level::level_enum SpdlogLevel(LogLevel level) {
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  return kLevels.at(static_cast<size_t>(level));
}

// ASCII only, so that no character of a user's can reorder or break the line on a terminal.
std::string LogText(const Json& value) { return value.dump(-1, ' ', true, Json::error_handler_t::replace); }

}  // namespace

void StartLogging(LogLevel lowest) {
  auto logger = std::make_shared<spdlog::logger>("jobgate", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger->set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})", spdlog::pattern_time_type::utc);
  logger->set_level(SpdlogLevel(lowest));
  spdlog::set_default_logger(std::move(logger));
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
