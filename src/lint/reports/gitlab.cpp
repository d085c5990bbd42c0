#include <map>

#include "base/text.h"
#include "lint/input/inputs.h"
#include "lint/reports/baseline.h"
#include "lint/reports/report.h"

namespace jobgate {
namespace {

// GitLab's Code Quality report.
class GitlabReport : public Report {
 public:
  explicit GitlabReport(std::ostream& out) : out_(out) { out_ << '['; }

  void Add(const Result& result) override {
    if (result.findings.empty()) return;
    const std::string file = PathWithin(".", result.file).value_or(result.file);
    for (const LocatedFinding& located : result.findings) {
      const Finding& finding = located.finding;
      // GitLab compares fingerprints between branches, and shows only one finding for each.
      const std::string fingerprint = Baseline::Digest(file, result, located);
      const int earlier = seen_[fingerprint]++;
      const Json entry = {{"description", DescribeWithPath(finding)},
                          {"check_name", finding.rule},
                          {"fingerprint", earlier == 0 ? fingerprint : fmt::format("{}-{}", fingerprint, earlier)},
                          {"severity", finding.severity == Severity::kError ? "major" : "minor"},
                          {"location", {{"path", file}, {"lines", {{"begin", located.position.line}}}}}};
      out_ << std::exchange(separator_, ",\n") << DumpJson(entry);
    }
  }

  void Finish(const Tally& /*tally*/) override { out_ << "\n]\n"; }

 private:
  std::ostream& out_;
  std::string_view separator_ = "\n";
  std::map<std::string, int> seen_;
};

}  // namespace

std::unique_ptr<Report> MakeGitlabReport(std::ostream& out) { return std::make_unique<GitlabReport>(out); }

}  // namespace jobgate
