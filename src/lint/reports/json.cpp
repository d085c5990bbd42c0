#include "lint/reports/report.h"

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
  if (located.rendered_line > 0) entry["renderedLine"] = located.rendered_line;
  return entry;
}

Json SuppressedAsJson(const SuppressedFinding& finding) {
  Json entry = FindingAsJson(finding.located);
  const bool by_comment = finding.suppression.by == Suppression::By::kComment;
  entry["by"] = by_comment ? "comment" : "baseline";
  if (by_comment) entry["reason"] = finding.suppression.reason;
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
    for (const SuppressedFinding& finding : result.suppressed) entry["suppressed"].push_back(SuppressedAsJson(finding));
    if (!result.within.empty()) entry["within"] = result.within;
    if (result.is_template) entry["template"] = true;
    if (!result.placeholders.empty()) {
      entry["placeholders"] = result.placeholders;
      entry["unchecked"] = "the values of its placeholders";
    }
    if (!result.unchecked.empty()) entry["unchecked"] = result.unchecked;
    out_ << std::exchange(separator_, ",\n") << DumpJson(entry);
  }

  void Finish(const Tally& tally) override {
    Json summary = {{"allowed", tally.allowed},
                    {"denied", tally.denied},
                    {"markedFailed", tally.marked_failed},
                    {"skipped", tally.skipped}};
    if (tally.ignored > 0) summary["ignored"] = tally.ignored;
    if (tally.mended) summary.update({{"known", tally.known}, {"mended", *tally.mended}});
    Json notes;
    for (const Note& note : tally.notes) notes.push_back(note.text);
    out_ << "\n], " << (notes.empty() ? "" : "\"notes\": " + DumpJson(notes) + ", ")
         << "\"summary\": " << DumpJson(summary) << "}\n";
  }

 private:
  std::ostream& out_;
  std::string_view separator_ = "\n";
};

}  // namespace

std::unique_ptr<Report> MakeJsonReport(std::ostream& out) { return std::make_unique<JsonReport>(out); }

}  // namespace jobgate
