#include "base/text.h"
#include "lint/reports/report.h"

namespace jobgate {
namespace {

// Printable() also takes out every character that XML cannot hold.
std::string EscapeXml(std::string_view text) {
  std::string escaped;
  for (const char c : Printable(text)) {
    escaped += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '"' ? "&quot;" : std::string(1, c);
  }
  return escaped;
}

// Writes a test case for each document. The totals come first, so the cases are kept until the end.
class JunitReport : public Report {
 public:
  explicit JunitReport(std::ostream& out) : out_(out) {}

  void Add(const Result& result) override {
    std::string details;
    for (const LocatedFinding& located : result.findings) {
      const Finding& finding = located.finding;
      const Position& at = located.position;
      details += EscapeXml(fmt::format("{}:{}:{}: {}: {}", result.file, at.line, at.column,
                                       SeverityName(finding.severity), DescribeWithPath(finding)));
      details += '\n';
    }
    if (!result.unchecked.empty()) details += "note: " + EscapeXml(result.unchecked) + '\n';

    cases_ += fmt::format(R"xml(    <testcase classname="{0}" name="{1} (line {2})" file="{0}" line="{2}">)xml",
                          EscapeXml(result.file), EscapeXml(result.title()), result.line);
    if (result.failed()) {
      cases_ += fmt::format(R"(<failure type="{}" message="{}">{}</failure>)", result.verdict(),
                            Count(std::ssize(result.findings), "finding"), details);
    } else if (!result.decision) {
      cases_ += fmt::format(R"(<skipped message="{}"/>)",
                            result.is_template ? "an unrendered template" : "not a kind that jobgate knows");
    } else if (!details.empty()) {
      cases_ += "<system-out>" + details + "</system-out>";
    }
    cases_ += "</testcase>\n";
  }

  void Finish(const Tally& tally) override {
    const std::string totals = fmt::format(R"(name="jobgate" tests="{}" failures="{}" errors="0")",
                                           tally.judged() + tally.skipped, tally.denied + tally.marked_failed);
    out_ << "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
         << fmt::format("<testsuites {0}>\n  <testsuite {0} skipped=\"{1}\">\n", totals, tally.skipped) << cases_
         << "  </testsuite>\n</testsuites>\n";
  }

 private:
  std::ostream& out_;
  std::string cases_;
};

}  // namespace

std::unique_ptr<Report> MakeJunitReport(std::ostream& out) { return std::make_unique<JunitReport>(out); }

}  // namespace jobgate
