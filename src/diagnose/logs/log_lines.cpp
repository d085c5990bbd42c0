#include "diagnose/logs/log_lines.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/credentials.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/time.h"

namespace jobgate::logs {
namespace {

constexpr size_t kMostLinesKept = 40'000;
// This is far more than is ever shown of a line, so that masking sees the whole of a credential.
constexpr size_t kLongestLine = 6'000;

std::string_view LastLines(std::string_view log) {
  size_t start = log.size();
  for (size_t lines = 0; lines <= kMostLinesKept; ++lines) {
    start = start == 0 ? std::string_view::npos : log.rfind('\n', start - 1);
    if (start == std::string_view::npos) return log;
  }
  return log.substr(start + 1);
}

// Removes "2026-01-02T15:04:05.123456789Z " from the start of `line`. The node's zone may stand in place of the Z.
std::optional<LogTime> TakeTimestamp(std::string_view& line) {
  constexpr size_t kFractionAt = 19;
  constexpr size_t kLongestStamp = 35;
  const std::string_view stamp = line.substr(0, line.substr(0, kLongestStamp + 1).find(' '));
  if (stamp.size() <= kFractionAt || stamp.size() > kLongestStamp) return std::nullopt;
  const std::optional<Time> second = ParseTime(stamp);
  if (!second) return std::nullopt;
  LogTime time = *second;
  int64_t unit = stamp[kFractionAt] == '.' ? 100'000 : 0;
  for (size_t i = kFractionAt + 1; unit > 0 && i < stamp.size() && IsDigit(stamp[i]); ++i, unit /= 10)
    time += std::chrono::microseconds(unit * (stamp[i] - '0'));
  line.remove_prefix(std::min(line.size(), stamp.size() + 1));
  return time;
}

std::string_view LastDrawing(std::string_view line) {
  line = line.substr(0, line.find_last_not_of('\r') + 1);
  return line.substr(line.rfind('\r') + 1);
}

std::string WithoutEscapes(std::string_view line) {
  static const RE2 kEscape(R"(\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[(][0-B])|[\x00\x08]+)",
                           RE2::Latin1);
  std::string text(line.substr(0, kLongestLine));
  for (const char start : {'\x1b', '\0', '\b'}) {
    if (text.find(start) != std::string::npos) RE2::GlobalReplace(&text, kEscape, "");
  }
  return text;
}

void ReadPrefix(LogLine& line) {
  // These are the prefixes of torchrun's --tee, mpirun's --tag-output, and Ray.
  static const RE2 kRelay(R"(\[[a-z]+\d+\]:|\[[\w.@-]+,(\d+)\]<std(?:out|err)>:|\([\w. ]*pid=\d+[^)]{0,80}\) )");
  constexpr std::string_view kRank = "[rank";
  const std::string_view text = line.text;
  // A progress bar, or another rank, may have left the line unfinished.
  if (const size_t at = text.find(kRank); at != std::string_view::npos) {
    const std::string_view rest = text.substr(at + kRank.size());
    const size_t digits = rest.find("]:");
    if (digits != std::string_view::npos) line.rank = ParseWholly<int>(rest.substr(0, digits));
    if (line.rank) {
      line.is_uncaught = rest.substr(digits + 2).starts_with(' ');
      line.prefix_size = at + kRank.size() + digits + (line.is_uncaught ? 3 : 2);
      return;
    }
  }
  if (!text.starts_with('[') && !text.starts_with('(')) return;
  re2::StringPiece rest(text.data(), text.size());
  std::string rank;
  if (!RE2::Consume(&rest, kRelay, &rank)) return;
  line.prefix_size = text.size() - rest.size();
  line.rank = ParseWholly<int>(rank);
}

// A log in JSON has a whole traceback in one string. Returns the line with that string's escapes undone, or nothing.
std::optional<std::string> WithTracebackUnfolded(std::string_view line) {
  constexpr size_t kLongestFolded = 64 << 10;
  const size_t start = line.find(R"(Traceback (most recent call last):\n)");
  if (start == std::string_view::npos || line.size() > kLongestFolded) return std::nullopt;
  std::string text(line.substr(0, start));
  text += '\n';
  size_t at = start;
  for (; at < line.size() && line[at] != '"'; ++at) {
    const char escaped = line[at] == '\\' && at + 1 < line.size() ? line[at + 1] : '\0';
    const bool is_undone = escaped == 'n' || escaped == '"' || escaped == '\\';
    if (is_undone) ++at;
    text += escaped == 'n' ? '\n' : line[at];
  }
  if (!text.ends_with('\n')) text += '\n';
  return text.append(line.substr(at));
}

// A credential may span lines, as a private key does. Each of them keeps its place.
std::string MaskLines(std::span<const LogLine> lines) {
  std::string text;
  for (const LogLine& line : lines) text.append(line.text).append("\n");
  std::string masked;
  size_t copied = 0;
  for (const std::string_view credential : FindCredentials(text)) {
    const size_t start = credential.data() - text.data();
    masked.append(text, copied, start - copied).append("***");
    for (auto breaks = std::ranges::count(credential, '\n'); breaks > 0; --breaks) masked += "\n***";
    copied = start + credential.size();
  }
  return masked.append(text, copied);
}

// Adds the lines from `begin` up to `end`. Masking starts earlier, since a key may have begun before them.
void AddShownLines(std::span<const LogLine> lines, size_t begin, size_t end, std::vector<std::string>& shown) {
  constexpr size_t kLinesOfAKey = 60;
  constexpr size_t kLongestShown = 500;
  const size_t lead = std::min(begin, kLinesOfAKey);
  const std::string masked = MaskLines(lines.subspan(begin - lead, end - begin + lead));
  const std::vector<std::string_view> parts = Split(masked, '\n');
  for (size_t i = lead; i < lead + end - begin; ++i) shown.push_back(Printable(Shorten(parts[i], kLongestShown)));
}

}  // namespace

std::vector<LogLine> SplitLog(std::string_view log, LogTime otherwise) {
  std::vector<LogLine> lines;
  if (log.empty()) return lines;
  if (log.ends_with('\n')) log.remove_suffix(1);
  const auto add = [&](std::string_view text) {
    ReadPrefix(lines.emplace_back(LogLine{.time = otherwise, .text = WithoutEscapes(LastDrawing(text))}));
  };
  for (std::string_view text : Split(LastLines(log), '\n')) {
    otherwise = TakeTimestamp(text).value_or(otherwise);
    const std::optional<std::string> unfolded =
        lines.size() < kMostLinesKept ? WithTracebackUnfolded(text) : std::nullopt;
    if (unfolded) {
      std::ranges::for_each(Split(*unfolded, '\n'), add);
    } else {
      add(text);
    }
  }
  return lines;
}

std::vector<std::string> Excerpt(std::span<const LogLine> lines, size_t first, size_t last) {
  constexpr size_t kBefore = 5;
  constexpr size_t kAfter = 3;
  constexpr size_t kHead = 12;
  constexpr size_t kTail = 36;
  const size_t end = std::min(lines.size(), last + kAfter + 1);
  size_t begin = std::min(end, first - std::min(first, kBefore));
  std::vector<std::string> shown;
  if (end - begin > kHead + kTail + 1) {
    AddShownLines(lines, begin, begin + kHead, shown);
    shown.push_back(fmt::format("... {} lines left out", end - begin - kHead - kTail));
    begin = end - kTail;
  }
  AddShownLines(lines, begin, end, shown);
  return shown;
}

}  // namespace jobgate::logs
