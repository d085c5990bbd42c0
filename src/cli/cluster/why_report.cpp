#include "cli/cluster/why_report.h"

#include <algorithm>
#include <ctime>

#include "base/text.h"

namespace jobgate {
namespace {

constexpr size_t kMostLinesOfTree = 12;
constexpr size_t kMostObjectsShown = 3;

// Wraps `text` to the right of `label`, which may be painted and takes `indent` columns.
std::string Labelled(std::string_view label, size_t indent, std::string_view text, const Screen& screen,
                     Screen::Style style = Screen::Style::kPlain) {
  constexpr size_t kNarrowest = 20;
  std::string lines;
  for (const std::string& line : WrapToWidth(text, std::max(screen.columns, indent + kNarrowest) - indent))
    lines +=
        fmt::format("{}{}\n", lines.empty() ? std::string(label) : std::string(indent, ' '), screen.Paint(style, line));
  return lines;
}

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

Screen::Style StyleOf(Outlook outlook) {
  if (outlook == Outlook::kWaiting) return Screen::Style::kGreen;
  return outlook == Outlook::kUnknown ? Screen::Style::kYellow : Screen::Style::kRed;
}

std::string CauseParagraph(const Cause& cause, size_t number, const Screen& screen) {
  const std::string numeral = fmt::format("{}. ", number);
  std::string text = "\n" + Labelled(numeral, numeral.size(), cause.message, screen, Screen::Style::kBold);
  const auto add = [&](std::string_view label, const std::string& value, Screen::Style style = Screen::Style::kPlain) {
    text += Labelled(fmt::format("   {:<9}", label), 12, value, screen, style);
  };
  add("Fix:", cause.fix);
  // A path stays on one line, so that it can be copied.
  if (!cause.field.empty()) text += fmt::format("   Field:   {}\n", cause.field);
  if (!cause.objects.empty()) {
    std::vector<std::string> shown = cause.objects;
    shown.resize(std::min(shown.size(), kMostObjectsShown));
    const int64_t more = std::max(cause.pods, std::ssize(cause.objects)) - std::ssize(shown);
    add("Seen in:", Join(shown, ", ") + (more > 0 ? fmt::format(" and {} more", more) : ""));
  }
  add("Outlook:", fmt::format("{} [{}]", OutlookName(cause.outlook), cause.rule), StyleOf(cause.outlook));
  return text;
}

std::string ProgressParagraph(const JobProgress& progress, const Screen& screen) {
  std::string text;
  const auto add = [&](std::string_view label, const std::string& value) {
    if (!value.empty()) text += Labelled(fmt::format("{:<11}", label), 11, value, screen);
  };
  add("Preempted:", WordPreemption(progress));
  if (progress.waits_since) {
    const bool from_admission = progress.queue.admitted && progress.waits_since == progress.queue.admitted;
    add("Waiting:", fmt::format("for {}{}", WordTimeBetween(*progress.waits_since, progress.now),
                                from_admission ? ", since it was admitted" : ""));
  }
  if (progress.queue.place)
    add("Place:",
        WordPlace(progress.queue) + (progress.queue.may_be_passed ? ", where a job that fits may pass others" : ""));
  if (progress.deadline)
    add("Deadline:", fmt::format("{}, at {}", WordDeadline(progress), FormatTime(*progress.deadline)));
  return text.empty() ? text : "\n" + text;
}

// What does not apply, or is not known, is left out.
void AddProgress(const JobProgress& progress, Json& report) {
  if (const std::optional<Time>& since = progress.waits_since)
    report["waiting"] = {{"since", FormatTime(*since)},
                         {"seconds", std::max<int64_t>((progress.now - *since).count(), 0)}};
  if (progress.queue.place) report["waiting"]["place"] = *progress.queue.place;
  if (progress.preempted) {
    report["preempted"] = {{"at", FormatTime(*progress.preempted)}};
    if (!progress.preemptor.empty()) report["preempted"]["by"] = progress.preemptor;
  }
  if (const std::optional<Time>& deadline = progress.deadline)
    report["deadline"] = {{"at", FormatTime(*deadline)}, {"secondsLeft", (*deadline - progress.now).count()}};
}

Screen::Style StyleOfChange(std::string_view word) {
  if (Contains({"running", "succeeded"}, word)) return Screen::Style::kGreen;
  if (Contains({"stuck", "failed", "deleted"}, word)) return Screen::Style::kRed;
  return Contains({"blocked", "unknown", "preempted", "deleting", "timeout", "stopped"}, word) ? Screen::Style::kYellow
                                                                                               : Screen::Style::kBold;
}

}  // namespace

std::string WatchLineAsText(Time time, std::string_view word, std::string_view message, const Screen& screen) {
  constexpr size_t kLongestWord = 10;
  const std::time_t seconds = time.time_since_epoch().count();
  std::tm local{};
  localtime_r(&seconds, &local);
  const std::string clock = fmt::format("{:02}:{:02}:{:02}", local.tm_hour, local.tm_min, local.tm_sec);
  const std::string padding(kLongestWord - std::min(word.size(), kLongestWord), ' ');
  const std::string label = fmt::format("{} {}{} ", screen.Paint(Screen::Style::kFaint, clock),
                                        screen.Paint(StyleOfChange(word), word), padding);
  return Labelled(label, clock.size() + kLongestWord + 2, message, screen);
}

std::string WhyAsText(const WhyReport& report, const Screen& screen) {
  const std::string_view state = StateName(report.state.state);
  const std::string heading =
      Printable(fmt::format("{} {}/{} is {}{}", report.kind, report.namespace_name, report.name, state,
                            report.state.reason.ends_with(state) ? "" : " (" + report.state.reason + ")"));
  std::string text = Labelled("", 0, heading, screen, Screen::Style::kBold) + RoleTree(report.diagnosis.roles);
  text += ProgressParagraph(report.progress, screen);
  if (report.diagnosis.causes.empty()) text += "\nNothing was found to be wrong.\n";
  size_t number = 0;
  for (const Cause& cause : report.diagnosis.causes) text += CauseParagraph(cause, ++number, screen);
  if (!report.diagnosis.warnings.empty()) text += "\nWarnings that still stand, and that no cause explains:\n";
  for (const Warning& warning : report.diagnosis.warnings) {
    const std::string said = fmt::format("{}{}: {}: {}", warning.objects.front(),
                                         warning.objects.size() > 1 ? ", ..." : "", warning.reason, warning.message);
    text += Labelled("   ", 3, said, screen);
  }
  text += report.logs.AsText(screen);
  if (!report.not_read.empty())
    text +=
        "\n" + Labelled("", 0, fmt::format("Not read, for lack of rights: {}.", Join(report.not_read, ", ")), screen);
  return text;
}

Json WhyAsJson(const WhyReport& report) {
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
  AddProgress(report.progress, result);
  return result;
}

}  // namespace jobgate
