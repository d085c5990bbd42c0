#include "base/text.h"
#include "lint/reports/report.h"

namespace jobgate {
namespace {

// A line break would let a manifest start a workflow command of its own.
std::string EscapeForRunner(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char c : text) {
    const bool encode = special.find(c) != std::string_view::npos || (c >= 0 && c < ' ');
    escaped += encode ? fmt::format("%{:02X}", static_cast<int>(c)) : std::string(1, c);
  }
  return escaped;
}

class GithubReport : public Report {
 public:
  explicit GithubReport(std::ostream& out) : out_(out) {}

  void Add(const Result& result) override {
    const std::string file = EscapeForRunner(result.file, "%:,");
    for (const LocatedFinding& located : result.findings) {
      const Finding& finding = located.finding;
      const Position& at = located.position;
      out_ << fmt::format("::{} file={},line={},col={},endColumn={},title={}::{}\n", SeverityName(finding.severity),
                          file, at.line, at.column, at.column + std::max(at.width, 1) - 1,
                          EscapeForRunner(finding.rule, "%:,"), EscapeForRunner(DescribeWithPath(finding), "%"));
    }
    if (result.unchecked.empty()) return;
    out_ << fmt::format("::notice file={},line={}::{}\n", file, result.line, EscapeForRunner(result.unchecked, "%"));
  }

  void Finish(const Tally& tally) override {
    for (const Note& note : tally.notes) {
      out_ << fmt::format("::{}::{}\n", note.is_warning ? "warning" : "notice", EscapeForRunner(note.text, "%"));
    }
    out_ << tally.Line() << '\n';
  }

 private:
  std::ostream& out_;
};

}  // namespace

std::unique_ptr<Report> MakeGithubReport(std::ostream& out) { return std::make_unique<GithubReport>(out); }

}  // namespace jobgate
