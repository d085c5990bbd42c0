#include <algorithm>

#include "base/text.h"
#include "lint/reports/report.h"

namespace jobgate {
namespace {

class TextReport : public Report {
 public:
  TextReport(std::ostream& out, bool colour) : out_(out), colour_(colour) {}

  void Add(const Result& result) override {
    const std::string file = Printable(result.file);
    for (const LocatedFinding& located : result.findings) WriteFinding(file, located);
    const auto note = [&](std::string_view text) {
      out_ << fmt::format("{} {} {}: {}\n\n", Paint(kBold, fmt::format("{}:{}:", file, result.line)),
                          Paint(kCyan, "note:"), result.title(), text);
    };
    if (result.omitted > 0)
      note(fmt::format("{} more findings are past the limit of {}", result.omitted, kMaxFindings));
    if (!result.unchecked.empty()) note(result.unchecked);
    if (!result.candidate.empty()) note(result.failed() ? "would be refused" : "allowed");
    if (result.decision == Decision::kMarkFailed) note("the cluster would store it, marked failed");
  }

  void Finish(const Tally& tally) override {
    constexpr int64_t kMostToReadThrough = 9;
    if (tally.errors + tally.warnings > kMostToReadThrough) WriteRuleCounts(tally);
    for (const Note& note : tally.notes) {
      out_ << (note.is_warning ? Paint(kYellow, "warning:") : Paint(kCyan, "note:")) << ' ' << note.text << '\n';
    }
    out_ << Paint(kBold, tally.Line()) << '\n';
  }

 private:
  static constexpr std::string_view kBold = "1";
  static constexpr std::string_view kRed = "1;31";
  static constexpr std::string_view kGreen = "1;32";
  static constexpr std::string_view kYellow = "1;33";
  static constexpr std::string_view kCyan = "1;36";

  std::string Paint(std::string_view style, std::string_view text) const {
    return colour_ ? fmt::format("\x1b[{}m{}\x1b[0m", style, text) : std::string(text);
  }

  void WriteRuleCounts(const Tally& tally) {
    std::vector<std::pair<std::string, Tally::OfRule>> rules(tally.rules.begin(), tally.rules.end());
    std::ranges::stable_sort(rules, std::greater(),
                             [](const auto& rule) { return std::pair(rule.second.errors, rule.second.warnings); });
    out_ << Paint(kBold, "Findings by rule:") << '\n';
    for (const auto& [rule, counts] : rules) {
      const std::string warnings = counts.warnings == 0 ? ""
                                   : counts.errors == 0 ? " (warning)"
                                                        : " (" + Count(counts.warnings, "warning") + ")";
      out_ << fmt::format("{:>5} {}{}\n", counts.errors + counts.warnings, Printable(rule), warnings);
    }
    if (tally.with_edits > 0) out_ << fmt::format("--fix may mend {} of them.\n", tally.with_edits);
    out_ << '\n';
  }

  void WriteFinding(const std::string& file, const LocatedFinding& located) {
    const Finding& finding = located.finding;
    const Position& at = located.position;
    const std::string_view style = finding.severity == Severity::kError ? kRed : kYellow;
    out_ << fmt::format("{} {} {} [{}]\n", Paint(kBold, fmt::format("{}:{}:{}:", file, at.line, at.column)),
                        Paint(style, std::string(SeverityName(finding.severity)) + ":"), finding.message, finding.rule);
    if (!located.excerpt.empty()) {
      const int room = static_cast<int>(located.excerpt.size()) - located.excerpt_column + 1;
      const std::string underline = "^" + std::string(std::max(std::min(at.width, room) - 1, 0), '~');
      out_ << fmt::format("{:>5} | {}\n      | {}{}\n", at.line, located.excerpt,
                          std::string(located.excerpt_column - 1, ' '), Paint(style, underline));
    }
    if (!finding.path.empty()) out_ << "   at: " << finding.path.str() << '\n';
    if (!finding.fix.empty()) out_ << "  " << Paint(kGreen, "fix:") << ' ' << finding.fix << '\n';
    out_ << '\n';
  }

  std::ostream& out_;
  bool colour_;
};

}  // namespace

std::unique_ptr<Report> MakeTextReport(std::ostream& out, bool colour) {
  return std::make_unique<TextReport>(out, colour);
}

}  // namespace jobgate
