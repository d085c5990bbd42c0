#include "lint/report.h"

namespace jobgate {
namespace {

Json FindingAsJson(const LocatedFinding& located) {
  const Finding& finding = located.finding;
  Json entry = {{"rule", finding.rule},
                {"severity", SeverityName(finding.severity)},
                {"path", finding.path.str()},
                {"line", located.position.line},
                {"column", located.position.column},
                {"message", finding.message},
                {"fix", finding.fix}};
  if (!finding.policy.empty()) entry["policy"] = finding.policy;
  if (finding.action) entry["action"] = ActionName(*finding.action);
  return entry;
}

class JsonReport : public Report {
 public:
  explicit JsonReport(std::ostream& out) : out_(out) { out_ << R"({"results": [)"; }

  void Add(const Result& result) override {
    Json entry = {{"file", result.file},
                  {"line", result.line},
                  {"apiVersion", result.api_version},
                  {"kind", result.kind},
                  {"namespace", result.namespace_name},
                  {"name", result.name},
                  {"verdict", result.verdict()},
                  {"findings", Json::array()}};
    for (const LocatedFinding& located : result.findings) entry["findings"].push_back(FindingAsJson(located));
    if (!result.candidate.empty()) entry["candidate"] = result.candidate;
    if (result.omitted > 0) entry["omitted"] = result.omitted;
    if (!result.unchecked.empty()) entry["unchecked"] = result.unchecked;
    out_ << std::exchange(separator_, ",\n") << DumpJson(entry);
  }

  void Finish(const Tally& tally) override {
    const Json summary = {{"allowed", tally.allowed},
                          {"denied", tally.denied},
                          {"markedFailed", tally.marked_failed},
                          {"skipped", tally.skipped}};
    out_ << "\n], \"summary\": " << DumpJson(summary) << "}\n";
  }

 private:
  std::ostream& out_;
  std::string_view separator_ = "\n";
};

}  // namespace

std::unique_ptr<Report> MakeJsonReport(std::ostream& out) { return std::make_unique<JsonReport>(out); }

}  // namespace jobgate
