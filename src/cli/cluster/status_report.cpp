#include "cli/cluster/status_report.h"

#include <algorithm>

#include "base/text.h"

namespace jobgate {
namespace {

using TableLine = std::vector<std::string>;

constexpr size_t kLongestTableMessage = 300;

int64_t AgeInSeconds(Time created, Time now) { return std::max<int64_t>((now - created).count(), 0); }

std::string ShortAge(int64_t seconds) {
  constexpr int64_t kMinute = 60;
  constexpr int64_t kHour = 60 * kMinute;
  constexpr int64_t kDay = 24 * kHour;
  if (seconds < 2 * kMinute) return fmt::format("{}s", seconds);
  if (seconds < 3 * kHour) return fmt::format("{}m", seconds / kMinute);
  if (seconds < 2 * kDay) return fmt::format("{}h", seconds / kHour);
  return fmt::format("{}d", seconds / kDay);
}

// An operator's words for a job that is doing well only repeat its state.
std::string TableMessage(const StatusRow& row) {
  const JobState& state = row.state;
  if (!row.cause && (state.state == State::kRunning || state.state == State::kSucceeded)) return "";
  return Shorten(OnOneLine(state.message), kLongestTableMessage);
}

}  // namespace

std::string AlignColumns(const std::vector<TableLine>& lines) {
  std::vector<size_t> widths(lines.front().size());
  for (const TableLine& line : lines) {
    for (size_t i = 0; i < line.size(); ++i) widths[i] = std::max(widths[i], line[i].size());
  }
  std::string table;
  for (const TableLine& line : lines) {
    std::string text;
    for (size_t i = 0; i < line.size(); ++i) text.append(line[i]).append(widths[i] - line[i].size() + 3, ' ');
    table.append(Trim(text)).append("\n");
  }
  return table;
}

std::vector<TableLine> StatusCells(const std::vector<StatusRow>& rows, Time now) {
  std::vector<TableLine> lines = {{"NAMESPACE", "KIND", "NAME", "STATE", "REASON", "GPUS", "AGE", "MESSAGE"}};
  for (const StatusRow& row : rows) {
    lines.push_back({row.namespace_name, row.kind, row.name, std::string(StateName(row.state.state)), row.state.reason,
                     row.gpus ? std::to_string(*row.gpus) : "?",
                     row.created ? ShortAge(AgeInSeconds(*row.created, now)) : "", TableMessage(row)});
  }
  for (TableLine& line : lines) {
    for (std::string& cell : line) cell = cell.empty() && &cell != &line.back() ? "-" : Printable(cell);
  }
  return lines;
}

std::string StatusAsTable(const std::vector<StatusRow>& rows, bool with_namespace, Time now) {
  std::vector<TableLine> lines = StatusCells(rows, now);
  for (TableLine& line : lines) {
    if (!with_namespace) line.erase(line.begin());
  }
  return AlignColumns(lines);
}

std::string StatusAsJson(const std::vector<StatusRow>& rows, Time now) {
  Json jobs = Json::array();
  for (const StatusRow& row : rows) {
    jobs.push_back({{"apiVersion", row.api_version},
                    {"kind", row.kind},
                    {"namespace", row.namespace_name},
                    {"name", row.name},
                    {"state", StateName(row.state.state)},
                    {"reason", row.state.reason},
                    {"message", row.state.message},
                    {"cause", row.cause ? CauseAsJson(*row.cause) : Json()},
                    {"gpus", row.gpus ? Json(*row.gpus) : Json()},
                    {"created", row.created ? Json(FormatTime(*row.created)) : Json()},
                    {"ageSeconds", row.created ? Json(AgeInSeconds(*row.created, now)) : Json()}});
  }
  return DumpJson({{"jobs", jobs}}, 2) + "\n";
}

}  // namespace jobgate
