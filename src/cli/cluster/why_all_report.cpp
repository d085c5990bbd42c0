#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "cli/cluster/why_all.h"

namespace jobgate {
namespace {

using ScreenLines = std::vector<std::string>;

// In a pipe, a list of names ends about here.
constexpr size_t kWidestListOfNames = 120;
constexpr size_t kNarrowestListOfNames = 24;
// This many groups are shown in full if they fit, however many others there are.
constexpr size_t kFewestWholeGroups = 3;

std::string WordGpuHours(double hours) {
  return hours < 100 ? fmt::format("{:.1f} GPU-hours", hours) : fmt::format("{:.0f} GPU-hours", hours);
}

// Two units are enough: "45s", "2h34m", "3d4h".
std::string WordHowLong(std::chrono::seconds time) {
  using std::chrono::days, std::chrono::floor, std::chrono::hours, std::chrono::minutes;
  if (time < minutes(2)) return FormatDuration(std::max(time, std::chrono::seconds(1)));
  if (time < days(2)) return FormatDuration(floor<minutes>(time));
  const hours rest = floor<hours>(time % days(1));
  return fmt::format("{}d{}", floor<days>(time).count(), rest.count() > 0 ? FormatDuration(rest) : "");
}

Screen::Style StyleOfOutlook(Outlook outlook) {
  return outlook >= Outlook::kNeedsAction ? Screen::Style::kRed : Screen::Style::kYellow;
}

class TroubleWriter {
 public:
  TroubleWriter(const TroubleReport& report, const Screen& screen, bool in_full)
      : report_(report), screen_(screen), in_full_(in_full) {}

  std::string Write() {
    const ScreenLines ending = Ending();
    // The prompt takes a line too.
    ScreenLines lines =
        in_full_ ? AllGroups() : GroupsWithin(screen_.lines - std::min(screen_.lines, ending.size() + 2));
    if (!lines.empty()) lines.emplace_back();
    Add(ending, lines);
    return Join(lines, "\n") + "\n";
  }

 private:
  static void Add(const ScreenLines& more, ScreenLines& lines) { lines.insert(lines.end(), more.begin(), more.end()); }

  size_t WidthAfter(size_t taken) const { return screen_.columns - std::min(taken, screen_.columns / 2); }

  ScreenLines Wrapped(std::string_view text, size_t indent, size_t most_lines = 2) {
    const std::string printable = Printable(text);
    ScreenLines lines = WrapToWidth(printable, WidthAfter(indent), in_full_ ? std::string::npos : most_lines);
    has_cut_ = has_cut_ || !printable.ends_with(lines.back());
    return lines;
  }

  // Later lines start below the end of `label`.
  ScreenLines Labelled(const std::string& label, ScreenLines lines) const {
    for (size_t i = 0; i < lines.size(); ++i) lines[i].insert(0, i == 0 ? label : std::string(label.size(), ' '));
    // Only on a screen of a few columns is this too wide.
    for (std::string& line : lines) line = CutToWidth(line, screen_.columns);
    return lines;
  }

  // Returns a list such as "a, b and 4 more".
  std::string NamesWithin(const std::vector<std::string>& names, size_t width) {
    if (in_full_) return Join(names, ", ");
    width = std::min(width, kWidestListOfNames);
    const auto rest = [&](size_t shown) {
      return shown == names.size() ? "" : fmt::format(" and {} more", names.size() - shown);
    };
    std::string text = Printable(names.front());
    size_t shown = 1;
    for (; shown < names.size(); ++shown) {
      std::string longer = fmt::format("{}, {}", text, Printable(names[shown]));
      if (DisplayWidth(longer) + rest(shown + 1).size() > width) break;
      text = std::move(longer);
    }
    const std::string more = rest(shown);
    const std::string fitted = CutMiddleToWidth(text, width - std::min(more.size(), width / 2));
    has_cut_ = has_cut_ || !more.empty() || fitted != text;
    return fitted + more;
  }

  std::string NameOf(const StatusRow& job) const {
    return report_.namespace_name.empty() ? fmt::format("{}/{}", job.namespace_name, job.name) : job.name;
  }

  ScreenLines Heading(const Cause& cause, const std::string& number) {
    const std::string tag = fmt::format("[{}, {}]", OutlookName(cause.outlook), Printable(cause.rule));
    const size_t width = WidthAfter(number.size());
    ScreenLines lines = Wrapped(cause.message, number.size());
    if (DisplayWidth(lines.back()) + 1 + tag.size() > width) {
      lines.push_back(tag);
    } else {
      lines.back() += " " + tag;
    }
    lines = Labelled(number, std::move(lines));
    for (std::string& line : lines) {
      const size_t end = line.size() - (line.ends_with(tag) ? tag.size() : 0);
      line = screen_.Paint(Screen::Style::kBold, line.substr(0, end)) +
             screen_.Paint(StyleOfOutlook(cause.outlook), line.substr(end));
    }
    return lines;
  }

  ScreenLines WholeGroup(size_t place) {
    const TroubleGroup& group = report_.groups[place];
    const std::string number = fmt::format("{}. ", place + 1);
    const std::string indent(number.size(), ' ');
    const std::string count = Count(std::ssize(group.jobs), "job") + " in ";
    const std::string cost = (group.since ? ", for " + WordHowLong(report_.now - *group.since) : "") +
                             (group.idle_gpus == 0 ? ": no GPU idle"
                                                   : fmt::format(": {} idle, {}", Count(group.idle_gpus, "GPU"),
                                                                 WordGpuHours(group.idle_gpu_hours)));
    const size_t taken = indent.size() + count.size() + cost.size();
    const std::string teams =
        NamesWithin(group.Namespaces(), std::max(screen_.columns, taken + kNarrowestListOfNames) - taken);
    std::vector<std::string> names;
    for (const StatusRow* job : group.jobs) names.push_back(NameOf(*job));
    const std::string jobs_label = indent + "Jobs: ";
    const std::string jobs = NamesWithin(names, WidthAfter(jobs_label.size()));

    ScreenLines lines = Heading(group.cause, number);
    Add(Labelled(indent, Wrapped(count + teams + cost, indent.size())), lines);
    Add(Labelled(jobs_label, Wrapped(jobs, jobs_label.size(), 1)), lines);
    Add(Labelled(indent + "Fix:  ", Wrapped(group.cause.fix, jobs_label.size())), lines);
    return lines;
  }

  std::string GroupOnOneLine(size_t place) const {
    const TroubleGroup& group = report_.groups[place];
    const std::vector<std::string> teams = group.Namespaces();
    const std::string who =
        group.jobs.size() == 1 ? NameOf(*group.jobs.front())
                               : fmt::format("{} jobs in {}", group.jobs.size(),
                                             teams.size() == 1 ? teams.front() : Count(std::ssize(teams), "namespace"));
    const std::string line =
        fmt::format("{}. {}, {}: {}", place + 1, WordGpuHours(group.idle_gpu_hours),
                    CutMiddleToWidth(Printable(who), screen_.columns / 3), Printable(group.cause.message));
    return CutToWidth(line, screen_.columns);
  }

  ScreenLines AllGroups() {
    ScreenLines lines;
    for (size_t place = 0; place < report_.groups.size(); ++place) {
      if (place > 0) lines.emplace_back();
      Add(WholeGroup(place), lines);
    }
    return lines;
  }

  ScreenLines LeftOut(size_t shown) const {
    std::string text = "--full shows every job and fix.";
    if (shown < report_.groups.size()) {
      int64_t jobs = 0;
      double hours = 0;
      for (const TroubleGroup& group : std::span(report_.groups).subspan(shown)) {
        jobs += std::ssize(group.jobs);
        hours += group.idle_gpu_hours;
      }
      text = fmt::format("And {}: {}, {}. --full shows all.",
                         Count(static_cast<int64_t>(report_.groups.size() - shown), "more cause"), Count(jobs, "job"),
                         WordGpuHours(hours));
    }
    ScreenLines lines = WrapToWidth(text, screen_.columns);
    for (std::string& line : lines) line = screen_.Paint(Screen::Style::kFaint, line);
    return lines;
  }

  // The first groups are whole, the next have a line each, and the rest are counted.
  ScreenLines GroupsWithin(size_t height) {
    const size_t count = report_.groups.size();
    const size_t room = height - std::min(height, LeftOut(0).size());
    std::vector<ScreenLines> whole;
    size_t taken = 0;
    while (whole.size() < count) {
      ScreenLines next = WholeGroup(whole.size());
      const size_t later = whole.size() < kFewestWholeGroups ? 0 : count - whole.size() - 1;
      if (taken + next.size() + later > room) break;
      taken += next.size();
      whole.push_back(std::move(next));
    }
    const size_t shown = std::min(count, whole.size() + room - taken);
    const bool has_gaps = taken + shown <= room;
    ScreenLines lines;
    for (size_t place = 0; place < shown; ++place) {
      if (has_gaps && place > 0 && place <= whole.size()) lines.emplace_back();
      Add(place < whole.size() ? whole[place] : ScreenLines{GroupOnOneLine(place)}, lines);
    }
    if (has_cut_ || whole.size() < count) Add(LeftOut(shown), lines);
    return lines;
  }

  std::string Totals() const {
    const JobTotals& totals = report_.totals;
    if (totals.jobs == 0)
      return fmt::format("No jobs found{}.",
                         report_.namespace_name.empty() ? "" : " in namespace " + Quote(report_.namespace_name));
    std::string text = fmt::format("{}: {} stuck, {} waiting, {} running", Count(totals.jobs, "job"), totals.stuck,
                                   totals.waiting, totals.running);
    if (totals.failed > 0) text += fmt::format(", {} failed", totals.failed);
    if (totals.succeeded > 0) text += fmt::format(", {} succeeded", totals.succeeded);
    return fmt::format("{}; {} idle.", text, Count(totals.idle_gpus, "GPU"));
  }

  ScreenLines Ending() {
    ScreenLines lines;
    if (!report_.not_read.empty()) {
      const std::string label = report_.from_snapshot ? "Not in the snapshot: " : "Not read, for lack of rights: ";
      lines = Wrapped(label + NamesWithin(report_.not_read, WidthAfter(label.size() + 1)) + ".", 0);
    }
    for (const std::string& line : WrapToWidth(Totals(), screen_.columns))
      lines.push_back(screen_.Paint(Screen::Style::kBold, line));
    return lines;
  }

  const TroubleReport& report_;
  const Screen& screen_;
  const bool in_full_;
  bool has_cut_ = false;
};

Json TroubleGroupAsJson(const TroubleGroup& group) {
  const Cause& cause = group.cause;
  Json result = {{"rule", cause.rule},
                 {"message", cause.message},
                 {"fix", cause.fix},
                 {"outlook", OutlookName(cause.outlook)},
                 {"evidence", BasisName(cause.evidence)},
                 {"idleGpus", group.idle_gpus},
                 {"idleGpuHours", std::round(group.idle_gpu_hours * 1000) / 1000},
                 {"since", group.since ? Json(FormatTime(*group.since)) : Json()},
                 {"namespaces", group.Namespaces()}};
  for (const StatusRow* job : group.jobs)
    result["jobs"].push_back({{"kind", job->kind}, {"namespace", job->namespace_name}, {"name", job->name}});
  return result;
}

}  // namespace

std::string TroubleAsText(const TroubleReport& report, const Screen& screen, bool in_full) {
  return TroubleWriter(report, screen, in_full).Write();
}

std::string TroubleAsJson(const TroubleReport& report) {
  const JobTotals& totals = report.totals;
  Json result = {{"groups", Json::array()},
                 {"totals",
                  {{"jobs", totals.jobs},
                   {"running", totals.running},
                   {"waiting", totals.waiting},
                   {"stuck", totals.stuck},
                   {"succeeded", totals.succeeded},
                   {"failed", totals.failed},
                   {"idleGpus", totals.idle_gpus}}},
                 {"notRead", report.not_read}};
  for (const TroubleGroup& group : report.groups) result["groups"].push_back(TroubleGroupAsJson(group));
  return DumpJson(result, 2) + "\n";
}

}  // namespace jobgate
