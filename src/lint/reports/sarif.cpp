#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "engine/catalog.h"
#include "lint/reports/report.h"

namespace jobgate {
namespace {

std::string UriOf(std::string_view file) {
  std::string uri = file.starts_with('/') ? "file://" : "";
  for (const unsigned char c : file) {
    const bool plain =
        std::isalnum(c) != 0 || std::string_view("/-._~").find(static_cast<char>(c)) != std::string_view::npos;
    uri += plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return uri;
}

// In a SARIF message, square brackets make a link and braces a placeholder.
Json SarifMessage(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '[' || c == ']' || c == '\\') escaped += '\\';
    if (c == '{' || c == '}') escaped += c;
    escaped += c;
  }
  return {{"text", escaped}};
}

class SarifReport : public Report {
 public:
  explicit SarifReport(std::ostream& out) : out_(out) {
    out_ << R"({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [{)"
         << R"("columnKind": "unicodeCodePoints", "results": [)";
  }

  void Add(const Result& result) override {
    for (const LocatedFinding& located : result.findings) {
      const Finding& finding = located.finding;
      const Position& at = located.position;
      const Json region = {{"startLine", at.line},
                           {"startColumn", at.column},
                           {"endLine", at.line},
                           {"endColumn", at.column + std::max(at.width, 1)}};
      Json location = {{"physicalLocation", {{"artifactLocation", {{"uri", UriOf(result.file)}}}, {"region", region}}}};
      if (!finding.path.empty()) location["logicalLocations"][0]["fullyQualifiedName"] = finding.path.str();
      const Json entry = {{"ruleId", finding.rule},
                          {"ruleIndex", IndexOf(finding)},
                          {"level", SeverityName(finding.severity)},
                          {"message", SarifMessage(finding.message + "; " + finding.fix)},
                          {"locations", Json::array({location})}};
      out_ << std::exchange(separator_, ",\n") << DumpJson(entry);
    }
  }

  void Finish(const Tally& tally) override {
    const Json driver = {{"name", "jobgate"}, {"version", JOBGATE_VERSION}, {"rules", rules_}};
    Json invocation = {{"executionSuccessful", true}};
    for (const Note& note : tally.notes) {
      invocation["toolExecutionNotifications"].push_back(
          {{"level", note.is_warning ? "warning" : "note"}, {"message", SarifMessage(note.text)}});
    }
    out_ << "\n], \"invocations\": [" << DumpJson(invocation) << R"(], "tool": {"driver": )" << DumpJson(driver)
         << "}}]}\n";
  }

 private:
  size_t IndexOf(const Finding& finding) {
    for (size_t i = 0; i < rules_.size(); ++i) {
      if (rules_[i]["id"] == finding.rule) return i;
    }
    const RuleInfo* rule = BuiltInCatalog().FindRule(finding.rule);
    // GitHub takes up to 1024 characters, and escaping adds some.
    constexpr size_t kLongest = 900;
    const std::string why(rule != nullptr ? rule->why : finding.message);
    const std::string fix(rule != nullptr ? rule->fix : finding.fix);
    rules_.push_back({{"id", finding.rule},
                      {"shortDescription", SarifMessage(Shorten(why, kLongest))},
                      {"fullDescription", SarifMessage(Shorten(why + (rule != nullptr ? " " : "; ") + fix, kLongest))},
                      {"help", SarifMessage(fix.empty() ? why : fix)}});
    return rules_.size() - 1;
  }

  std::ostream& out_;
  std::string_view separator_ = "\n";
  Json rules_ = Json::array();
};

}  // namespace

std::unique_ptr<Report> MakeSarifReport(std::ostream& out) { return std::make_unique<SarifReport>(out); }

}  // namespace jobgate
