#include "cli/cluster/reports.h"

#include <algorithm>

#include "base/text.h"

namespace jobgate {
namespace {

constexpr size_t kMostLinesOfTree = 12;
constexpr size_t kMostObjectsShown = 3;

std::string RoleBranch(const RoleTally& role, bool last) {
  int64_t made = 0;
  for (const PodTally& tally : role.pods) made += tally.count;
  const std::string size = role.name.empty() || made >= role.wanted
                               ? Count(made, "pod")
                               : fmt::format("{} of {}", made, Count(role.wanted, "pod"));
  std::string text = fmt::format("{} {}: {}\n", last ? "└─" : "├─", role.name.empty() ? "(other)" : role.name, size);
  for (const PodTally& tally : role.pods) {
    text += fmt::format("{}  {} {} {}: {}{}\n", last ? " " : "│", &tally == &role.pods.back() ? "└─" : "├─",
                        tally.count, tally.status, tally.example, tally.count > 1 ? ", ..." : "");
  }
  return text;
}

std::string RoleTree(const std::vector<RoleTally>& roles) {
  std::string text;
  const size_t shown = std::min(roles.size(), kMostLinesOfTree);
  for (size_t i = 0; i < shown; ++i) text += RoleBranch(roles[i], i + 1 == roles.size());
  if (shown < roles.size())
    text += fmt::format("└─ and {}\n", Count(static_cast<int64_t>(roles.size() - shown), "more role"));
  return text;
}

std::string CauseParagraph(const Cause& cause, size_t number) {
  std::string text = fmt::format("\n{}. {}\n   Fix:     {}\n", number, cause.message, cause.fix);
  if (!cause.field.empty()) text += fmt::format("   Field:   {}\n", cause.field);
  if (!cause.objects.empty()) {
    std::vector<std::string> shown = cause.objects;
    shown.resize(std::min(shown.size(), kMostObjectsShown));
    const int64_t more = std::max(cause.pods, std::ssize(cause.objects)) - std::ssize(shown);
    text += fmt::format("   Seen in: {}{}\n", Join(shown, ", "), more > 0 ? fmt::format(" and {} more", more) : "");
  }
  return text + fmt::format("   Outlook: {} [{}]\n", OutlookName(cause.outlook), cause.rule);
}

}  // namespace

std::string WhyAsText(const WhyReport& report) {
  const std::string_view state = StateName(report.state.state);
  std::string text =
      Printable(fmt::format("{} {}/{} is {}{}", report.kind, report.namespace_name, report.name, state,
                            report.state.reason.ends_with(state) ? "" : " (" + report.state.reason + ")"));
  text += "\n" + RoleTree(report.diagnosis.roles);
  if (report.diagnosis.causes.empty()) text += "\nNothing was found to be wrong.\n";
  size_t number = 0;
  for (const Cause& cause : report.diagnosis.causes) text += CauseParagraph(cause, ++number);
  if (!report.diagnosis.warnings.empty()) text += "\nWarnings that still stand, and that no cause explains:\n";
  for (const Warning& warning : report.diagnosis.warnings) {
    text += fmt::format("   {}{}: {}: {}\n", warning.objects.front(), warning.objects.size() > 1 ? ", ..." : "",
                        warning.reason, warning.message);
  }
  text += report.logs.AsText();
  if (!report.not_read.empty())
    text += fmt::format("\nNot read, for lack of rights: {}.\n", Join(report.not_read, ", "));
  return text;
}

std::string WhyAsJson(const WhyReport& report) {
  Json result = {{"job",
                  {{"apiVersion", report.api_version},
                   {"kind", report.kind},
                   {"namespace", report.namespace_name},
                   {"name", report.name},
                   {"state", StateName(report.state.state)},
                   {"reason", report.state.reason}}},
                 {"causes", Json::array()},
                 {"warnings", Json::array()},
                 {"roles", Json::array()},
                 {"notRead", report.not_read}};
  for (const Cause& cause : report.diagnosis.causes) result["causes"].push_back(CauseAsJson(cause));
  for (const Warning& warning : report.diagnosis.warnings) {
    result["warnings"].push_back(
        {{"reason", warning.reason}, {"message", warning.message}, {"objects", warning.objects}});
  }
  for (const RoleTally& role : report.diagnosis.roles) {
    Json pods = Json::object();
    for (const PodTally& tally : role.pods) pods[tally.status] = tally.count;
    result["roles"].push_back({{"name", role.name}, {"replicas", role.wanted}, {"pods", std::move(pods)}});
  }
  report.logs.AddTo(result);
  return DumpJson(result, 2) + "\n";
}

}  // namespace jobgate
