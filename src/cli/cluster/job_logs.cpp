#include "cli/cluster/job_logs.h"

#include <algorithm>

#include "base/text.h"
#include "diagnose/evidence/evidence.h"
#include "document/known_credentials.h"

namespace jobgate {
namespace {

// docs/failures.md states these.
constexpr size_t kMostLogs = 1'024;
constexpr std::chrono::seconds kTimeForLogs{10};
constexpr size_t kBytesOfAllLogs = size_t{64} << 20;
constexpr size_t kFewestBytesOfALog = size_t{128} << 10;
constexpr size_t kMostBytesOfALog = size_t{4} << 20;

// The fewer the logs, the more is read of each. Lines are mostly far shorter than is allowed for them at first.
LogLimits LimitsFor(size_t logs, bool further_back, std::chrono::steady_clock::time_point deadline) {
  const size_t bytes = std::clamp(kBytesOfAllLogs / logs, kFewestBytesOfALog, kMostBytesOfALog);
  return {
      .lines = further_back ? bytes / 128 : std::min<size_t>(bytes / 512, 2'048), .bytes = bytes, .deadline = deadline};
}

// "the log of a", or "the logs of a and b".
std::string LogsOf(std::vector<std::string> pods) {
  pods.erase(std::unique(pods.begin(), pods.end()), pods.end());
  return fmt::format("the {} of {}", pods.size() == 1 ? "log" : "logs", SomeOf(pods));
}

}  // namespace

std::vector<logs::LogReading> JobLogs::Read(std::span<const logs::WantedLog> wanted, bool further_back) {
  std::vector<logs::LogReading> readings(wanted.size());
  was_asked_ = was_asked_ || !wanted.empty();
  if (client_ == nullptr || use_ == Use::kNone || wanted.empty()) return readings;
  if (!deadline_) deadline_ = std::chrono::steady_clock::now() + kTimeForLogs;
  std::vector<ContainerLog> containers;
  for (const logs::WantedLog& log : wanted.first(std::min(wanted.size(), kMostLogs)))
    containers.push_back({log.source.pod, log.source.container, log.source.previous});
  std::vector<Result> results(wanted.size());
  const auto take = [&](size_t i, const LogTail& tail) {
    results[i] = {.outcome = tail.outcome, .has_more = tail.has_more, .error = tail.error};
    readings[i].has_more = tail.has_more;
    if (tail.outcome != LogTail::Outcome::kRead) return;
    const std::vector<logs::LogLine> lines = logs::SplitLog(tail.text, wanted[i].end.time);
    const logs::Ending& ending = readings[i].ending.emplace(logs::ReadEnding(lines, wanted[i].end));
    if (use_ == Use::kShow) results[i].excerpt = logs::Excerpt(lines, ending.first_line, ending.last_line);
  };
  ReadLogTails(*client_, namespace_name_, containers, LimitsFor(containers.size(), further_back, *deadline_), take);
  for (size_t i = 0; i < wanted.size(); ++i) {
    const LogSource& source = wanted[i].source;
    forbidden_ = forbidden_ || results[i].outcome == LogTail::Outcome::kForbidden;
    results[i].is_past_cap = i >= kMostLogs;
    const auto [kept, is_new] = results_.try_emplace({source.pod, source.container, source.previous});
    if (is_new || readings[i].ending) kept->second = std::move(results[i]);
  }
  return readings;
}

std::vector<std::string> JobLogs::LeftOut(const Cause& cause) const {
  if (forbidden_) {
    return {
        fmt::format("The right to get pods/log in {} would tell more. Without it, `terminationMessagePolicy: "
                    "FallbackToLogsOnError` on a container copies the end of its log to whoever may read its pod.",
                    Printable(namespace_name_))};
  }
  if (results_.empty()) {
    if (!was_asked_ || cause.rule != stuck::kExitCode) return {};
    return {client_ == nullptr ? "A snapshot holds no logs. On the cluster, `jobgate why` reads them."
                               : "The logs would tell more, and --no-logs left them unread."};
  }
  std::vector<std::string> failed;
  std::vector<std::string> late;
  std::vector<std::string> cut;
  std::string error;
  int64_t past_cap = 0;
  for (const auto& [key, result] : results_) {
    const std::string& pod = std::get<0>(key);
    if (result.is_past_cap) {
      ++past_cap;
    } else if (result.outcome == LogTail::Outcome::kOutOfTime) {
      late.push_back(pod);
    } else if (result.outcome == LogTail::Outcome::kFailed) {
      if (failed.empty()) error = result.error;
      failed.push_back(pod);
    } else if (result.has_more) {
      cut.push_back(pod);
    }
  }
  std::vector<std::string> notes;
  if (!failed.empty()) notes.push_back(fmt::format("Could not read {}: {}.", LogsOf(failed), stuck::Relay(error)));
  if (!late.empty())
    notes.push_back(fmt::format("Did not read {} within {}.", LogsOf(late), FormatDuration(kTimeForLogs)));
  if (past_cap > 0) notes.push_back(fmt::format("Left out {}, past the first {}.", Count(past_cap, "log"), kMostLogs));
  if (!cut.empty()) notes.push_back(fmt::format("Read only the end of {}.", LogsOf(cut)));
  return notes;
}

LogReport JobLogs::Report(const Diagnosis& diagnosis, const Workload& job) const {
  LogReport report;
  if (!diagnosis.causes.empty()) report.left_out = LeftOut(diagnosis.causes.front());
  if (use_ != Use::kShow) return report;
  const auto cause = std::ranges::find_if(diagnosis.causes, [](const Cause& one) { return one.log.has_value(); });
  const std::optional<LogSource> named = cause == diagnosis.causes.end() ? std::nullopt : cause->log;
  if (client_ == nullptr || !named) {
    fmt::print(
        stderr, "jobgate: {}\n",
        client_ == nullptr ? "a snapshot holds no logs" : "no failed container is left, so there is no log to show");
    return report;
  }
  LogSource source = *named;
  auto found = results_.find({source.pod, source.container, source.previous});
  // The order of exit may point at a crash that was not the pod's latest.
  if (found == results_.end()) {
    source.previous = !source.previous;
    found = results_.find({source.pod, source.container, source.previous});
  }
  if (found == results_.end() || found->second.outcome != LogTail::Outcome::kRead) {
    fmt::print(stderr, "jobgate: cannot read the log of {}\n", Printable(source.pod));
    return report;
  }
  report.source = std::move(source);
  const KnownCredentials credentials(job.root.cell());
  for (const std::string& line : found->second.excerpt) report.lines.push_back(credentials.Mask(line));
  return report;
}

std::string LogReport::AsText(const Screen& screen) const {
  std::string text;
  if (source) {
    text += fmt::format("\nFrom the {}log of the container {} in {}:\n", source->previous ? "previous " : "",
                        Quote(source->container), Printable(source->pod));
    for (const std::string& line : lines) text += fmt::format("   | {}\n", line);
    if (lines.empty()) text += "   (it is empty)\n";
  }
  if (!left_out.empty()) text += "\n";
  for (const std::string& sentence : left_out) text += Join(WrapToWidth(sentence, screen.columns), "\n") + "\n";
  return text;
}

void LogReport::AddTo(Json& report) const {
  if (source)
    report["logs"] = {
        {"pod", source->pod}, {"container", source->container}, {"previous", source->previous}, {"lines", lines}};
  if (!left_out.empty()) report["logsLeftOut"] = left_out;
}

}  // namespace jobgate
