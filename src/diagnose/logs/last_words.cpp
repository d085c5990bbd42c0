#include "diagnose/logs/last_words.h"

#include <algorithm>

#include "diagnose/logs/pattern.h"

namespace jobgate::logs {

LastWords FindLastWords(std::span<const LogLine> lines, std::span<const Remark> remarks, size_t end,
                        size_t most_lines) {
  static const Pattern kError(R"((?i)\b(error|fatal|critical|fail(ed|ure)|cannot|could not|unable|abort\w*)\b)");
  static const Pattern kHarmless(R"(^\W*(\d[\d:,. TZ-]+)?\W*(INFO|DEBUG|WARN)|Warning: |\b0 (errors|failed))");
  static const Pattern kWarning(R"(\bWARN|Warning)");
  const auto before =
      remarks.first(static_cast<size_t>(std::ranges::lower_bound(remarks, end, {}, &Remark::line) - remarks.begin()));
  LastWords words;
  for (size_t i = before.size(); i > 0 && before.size() - i < most_lines; --i) {
    const Remark& remark = before[i - 1];
    if (lines[remark.line].time < lines[before.back().line].time - std::chrono::seconds(10)) break;
    LastWords these{.text = remark.box.empty() ? lines[remark.line].body() : remark.box, .line = remark.line};
    if (SymptomOfLine(these.text)) continue;
    these.is_warning = kWarning.In(these.text);
    if (!kHarmless.In(these.text)) {
      these.failure_class = ClassOfLine(these.text);
      these.is_error = these.failure_class != nullptr || !remark.box.empty() || kError.In(these.text);
    }
    // A line with a class gives way to a later error, unless that only reports its consequence.
    const bool is_one_burst = lines[words.line].time - lines[remark.line].time < std::chrono::milliseconds(200);
    const bool outranks = !words.is_error || is_one_burst || !before.back().box.empty();
    const bool is_as_telling = these.failure_class != nullptr &&
                               (words.failure_class == nullptr ? outranks : these.failure_class == words.failure_class);
    if (words.text.empty() || is_as_telling || (these.is_error && !words.is_error)) words = these;
  }
  return words;
}

}  // namespace jobgate::logs
