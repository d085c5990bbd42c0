#include "cli/cluster/screen.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cwchar>

#include "base/encoding.h"
#include "base/text.h"
#include "cli/common/lint_flags.h"

namespace jobgate {
namespace {

constexpr std::string_view kCutMark = "...";

size_t ColumnsOf(char32_t code) {
  if (code < 0x80) return 1;
  // jobgate writes UTF-8 whatever the user's locale is.
  static const locale_t kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = uselocale(kUtf8);
  const int columns = wcwidth(static_cast<wchar_t>(code));
  uselocale(before);
  // A character that is taken to be too wide only leaves a gap.
  return columns < 0 ? 2 : static_cast<size_t>(columns);
}

struct TextStart {
  size_t bytes = 0;
  size_t columns = 0;
};

// The longest start of `text` that fits.
TextStart StartWithin(std::string_view text, size_t width) {
  TextStart start;
  while (start.bytes < text.size()) {
    const Character next = FirstCharacter(text.substr(start.bytes));
    const size_t columns = start.columns + ColumnsOf(next.code);
    if (columns > width) break;
    start = {start.bytes + std::max<size_t>(next.bytes, 1), columns};
  }
  return start;
}

}  // namespace

Screen Screen::OfStandardOutput() {
  if (isatty(STDOUT_FILENO) == 0) return {};
  Screen screen{.is_terminal = true, .has_colour = WantsColour(STDOUT_FILENO), .columns = 80};
  // A serial line, or a container's terminal before its first resize, has a size of 0.
  if (winsize size{}; ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0) {
    if (size.ws_col > 0) screen.columns = size.ws_col;
    if (size.ws_row > 0) screen.lines = size.ws_row;
  }
  return screen;
}

std::string Screen::Paint(Style style, std::string_view text) const {
  if (!has_colour || style == Style::kPlain || text.empty()) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(style), text);
}

size_t DisplayWidth(std::string_view text) { return StartWithin(text, std::string::npos).columns; }

std::string CutToWidth(std::string_view text, size_t width) {
  if (StartWithin(text, width).bytes == text.size()) return std::string(text);
  const std::string_view mark = kCutMark.substr(0, width);
  return fmt::format("{}{}", text.substr(0, StartWithin(text, width - mark.size()).bytes), mark);
}

std::string CutMiddleToWidth(std::string_view text, size_t width) {
  const size_t whole = DisplayWidth(text);
  if (whole <= width || width < 3 * kCutMark.size()) return CutToWidth(text, width);
  const size_t end_width = (width - kCutMark.size()) / 2;
  const std::string_view end = text.substr(StartWithin(text, whole - end_width).bytes);
  return CutToWidth(text, width - DisplayWidth(end)).append(end);
}

std::vector<std::string> WrapToWidth(std::string_view text, size_t width, size_t most_lines) {
  width = std::max<size_t>(width, 2);
  std::vector<std::string> lines;
  while (lines.size() + 1 < most_lines) {
    const size_t fitting = StartWithin(text, width).bytes;
    if (fitting == text.size()) break;
    // A long word, such as an image's name, is broken rather than leave half a line empty.
    const size_t space = text.rfind(' ', fitting);
    const size_t end = space != std::string_view::npos && space > fitting / 2 ? space : fitting;
    lines.emplace_back(text.substr(0, end));
    text = Trim(text.substr(end));
  }
  if (!text.empty() || lines.empty()) lines.push_back(CutToWidth(text, width));
  return lines;
}

}  // namespace jobgate
