#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "base/text.h"
#include "cli/cluster/status_report.h"
#include "kube/quantity.h"

namespace jobgate {
namespace {

// These are in the order of StatusCells.
enum StatusColumn : size_t {
  kNamespaceColumn,
  kKindColumn,
  kNameColumn,
  kStateColumn,
  kReasonColumn,
  kGpusColumn,
  kAgeColumn,
  kMessageColumn
};

constexpr size_t kColumnGap = 2;
// With less room than this beside a row, a message goes below it.
constexpr size_t kNarrowestMessage = 40;

// A column of width 0 is left out.
using ColumnWidths = std::array<size_t, kMessageColumn>;

size_t WidthOfRow(const ColumnWidths& widths) {
  return std::accumulate(widths.begin(), widths.end(), size_t{0},
                         [](size_t sum, size_t width) { return width > 0 ? sum + width + kColumnGap : sum; }) -
         kColumnGap;
}

ColumnWidths WidthsOfColumns(const std::vector<std::vector<std::string>>& lines, bool with_namespace) {
  ColumnWidths widths{};
  for (const std::vector<std::string>& cells : lines) {
    for (size_t i = with_namespace ? 0 : 1; i < widths.size(); ++i)
      widths[i] = std::max(widths[i], DisplayWidth(cells[i]));
  }
  return widths;
}

// The name is cut last, since it is what the next command needs.
void NarrowColumns(ColumnWidths& widths, size_t columns) {
  constexpr std::pair<StatusColumn, size_t> kSteps[] = {
      {kNameColumn, 63},  {kReasonColumn, 12},    {kKindColumn, 10},    {kNamespaceColumn, 16}, {kNameColumn, 40},
      {kReasonColumn, 6}, {kNamespaceColumn, 12}, {kNameColumn, 20},    {kAgeColumn, 0},        {kGpusColumn, 0},
      {kKindColumn, 0},   {kNameColumn, 9},       {kNamespaceColumn, 9}};
  for (const auto& [column, least] : kSteps) {
    const size_t whole = WidthOfRow(widths);
    if (whole <= columns) return;
    const size_t wanted = least == 0 ? 0 : widths[column] - std::min(widths[column], whole - columns);
    widths[column] = std::min(widths[column], std::max(least, wanted));
  }
}

bool IsTroubleRow(const StatusRow& row) { return row.needs_attention || row.standing == Standing::kFailed; }

Screen::Style StyleOfRow(const StatusRow& row) {
  if (IsTroubleRow(row)) return Screen::Style::kRed;
  if (row.standing == Standing::kSucceeded) return Screen::Style::kFaint;
  return row.standing == Standing::kRunning ? Screen::Style::kGreen : Screen::Style::kYellow;
}

// Only the state and the reason are painted.
std::string FittedRow(const std::vector<std::string>& cells, const ColumnWidths& widths, const Screen& screen,
                      Screen::Style style) {
  std::string text;
  size_t taken = 0;
  size_t gap = 0;
  for (size_t i = 0; i < cells.size() && taken + gap < screen.columns; ++i) {
    const size_t left = screen.columns - taken - gap;
    const size_t width = i == kMessageColumn ? left : std::min(widths[i], left);
    if (width == 0 || cells[i].empty()) continue;
    const std::string cell =
        i == kNameColumn || i == kNamespaceColumn ? CutMiddleToWidth(cells[i], width) : CutToWidth(cells[i], width);
    text.append(gap, ' ').append(i == kStateColumn || i == kReasonColumn ? screen.Paint(style, cell) : cell);
    taken += gap + DisplayWidth(cell);
    gap = width - DisplayWidth(cell) + kColumnGap;
  }
  return text;
}

// A stuck job is not counted under its state too.
std::string StatusTotals(const std::vector<StatusRow>& rows) {
  std::vector<std::string> parts;
  const auto add = [&](const std::string& word, const auto& test) {
    if (const auto count = std::ranges::count_if(rows, test); count > 0)
      parts.push_back(fmt::format("{} {}", count, word));
  };
  add("stuck", &StatusRow::is_stuck);
  for (const State state : {State::kFailed, State::kPending, State::kSuspended, State::kRunning, State::kSucceeded})
    add(Lower(StateName(state)), [state](const StatusRow& row) { return !row.is_stuck() && row.state.state == state; });
  int64_t idle = 0;
  for (const StatusRow& row : rows) idle = SaturatingAdd(idle, row.is_stuck() ? row.idle_gpus : 0);
  return fmt::format("{}: {}{}.", Count(std::ssize(rows), "job"), Join(parts, ", "),
                     idle > 0 ? fmt::format("; {} idle", Count(idle, "GPU")) : "");
}

}  // namespace

std::string StatusOnScreen(std::vector<StatusRow> rows, bool with_namespace, Time now, const Screen& screen) {
  std::ranges::stable_sort(rows, {}, [](const StatusRow& row) {
    return std::tuple(!row.is_stuck(), !row.needs_attention, row.standing, -row.idle_gpus);
  });
  std::vector<std::vector<std::string>> lines = StatusCells(rows, now);
  if (WidthOfRow(WidthsOfColumns(lines, with_namespace)) > screen.columns) {
    // "PyTorchJobFailed" would be cut down to its kind.
    for (std::vector<std::string>& cells : lines) {
      if (std::string& reason = cells[kReasonColumn];
          reason.starts_with(cells[kKindColumn]) && reason != cells[kKindColumn])
        reason.erase(0, cells[kKindColumn].size());
    }
  }
  ColumnWidths widths = WidthsOfColumns(lines, with_namespace);
  NarrowColumns(widths, screen.columns);
  const bool is_beside = WidthOfRow(widths) + kColumnGap + kNarrowestMessage <= screen.columns;

  std::string text;
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string below = is_beside ? "" : std::exchange(lines[i][kMessageColumn], "");
    if (i == 0) {
      text = screen.Paint(Screen::Style::kBold, FittedRow(lines[i], widths, screen, Screen::Style::kPlain)) + "\n";
      continue;
    }
    text += FittedRow(lines[i], widths, screen, StyleOfRow(rows[i - 1])) + "\n";
    if (!below.empty() && IsTroubleRow(rows[i - 1]))
      text += screen.Paint(Screen::Style::kFaint, CutToWidth("  " + below, screen.columns)) + "\n";
  }
  text += "\n";
  for (const std::string& line : WrapToWidth(StatusTotals(rows), screen.columns))
    text += screen.Paint(Screen::Style::kBold, line) + "\n";
  return text;
}

}  // namespace jobgate
