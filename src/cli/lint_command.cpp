#include <sys/stat.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <iostream>

#include "cli/lint_flags.h"
#include "document/failure.h"
#include "document/text.h"
#include "kinds/skypilot/candidates.h"
#include "lint/report.h"

namespace jobgate {
namespace {

struct LintArguments {
  LintFlags flags;
  std::vector<std::string> paths;
  std::vector<std::string> excludes;
  std::string output = "text";
  std::optional<std::string> gpus;
  bool strict = false;
  bool only_jobs = false;
};

// A line on a terminal that counts files, once a run has gone on for a while.
class Progress {
 public:
  explicit Progress(size_t total) : total_(total) {}

  void Step() {
    ++done_;
    if (!on_terminal_ || Clock::now() < next_) return;
    next_ = Clock::now() + std::chrono::milliseconds(100);
    fmt::print(stderr, "\r{} of {} files", done_, total_);
    shown_ = true;
  }
  void Clear() {
    if (std::exchange(shown_, false)) fmt::print(stderr, "\r\x1b[K");
  }

 private:
  using Clock = std::chrono::steady_clock;

  size_t total_;
  size_t done_ = 0;
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  bool shown_ = false;
  Clock::time_point next_ = Clock::now() + std::chrono::milliseconds(500);
};

std::unique_ptr<Report> MakeReport(std::string_view format) {
  if (format == "json") return MakeJsonReport(std::cout);
  if (format == "sarif") return MakeSarifReport(std::cout);
  if (format == "junit") return MakeJunitReport(std::cout);
  if (format == "github") return MakeGithubReport(std::cout);
  return MakeTextReport(std::cout, WantsColour(STDOUT_FILENO));
}

// With no path: what is piped in, or else the current folder.
Inputs InputsOf(const LintArguments& arguments) {
  if (!arguments.paths.empty()) return FindInputs(arguments.paths, arguments.excludes);
  struct stat info {};
  if (fstat(STDIN_FILENO, &info) == 0 && (S_ISFIFO(info.st_mode) || S_ISREG(info.st_mode))) {
    Inputs piped = FindInputs({"-"});
    if (piped.files.empty() || piped.files[0].bytes != "") return piped;
  }
  return FindInputs({"."}, arguments.excludes);
}

int RunLint(LintArguments& arguments) {
  LintOptions options = arguments.flags.Load();
  options.strict = arguments.strict;
  if (arguments.gpus) options.candidates = skypilot::ParseCandidates(*arguments.gpus);
  Inputs inputs = InputsOf(arguments);
  for (Input& input : inputs.files) input.named = input.named && !arguments.only_jobs;
  if (inputs.files.empty() && !inputs.troubles.empty()) throw Failure(Join(inputs.troubles, "\n"));

  const std::unique_ptr<Report> report = MakeReport(arguments.output);
  Progress progress(inputs.files.size());
  Tally tally;
  const std::vector<std::string> troubles = LintFiles(inputs, options, [&](const std::vector<Result>& results) {
    for (const Result& result : results) {
      if (!result.findings.empty() || !result.unchecked.empty()) progress.Clear();
      tally.Add(result);
      report->Add(result);
    }
    progress.Step();
  });
  progress.Clear();
  report->Finish(tally);
  std::cout.flush();
  // Where standard output is for a program, a person still reads the log.
  if (arguments.output == "sarif" || arguments.output == "junit" ||
      (arguments.output == "json" && tally.judged() == 0)) {
    fmt::print(stderr, "{}\n", tally.Line());
  }
  if (!troubles.empty()) throw Failure(Join(troubles, "\n"));
  return tally.denied + tally.marked_failed > 0 ? kExitRefused : kExitOk;
}

}  // namespace

void AddLintCommand(CLI::App& app, int& exit_code) {
  const auto arguments = std::make_shared<LintArguments>();
  CLI::App& command = *app.add_subcommand("lint", "Judge job files offline, as the webhook would");
  command.add_option("paths", arguments->paths, "Files, folders, or - for standard input")->type_name("PATH");
  arguments->flags.AddTo(command);
  command
      .add_option("--exclude", arguments->excludes, "A file or folder to leave out, by name or path; may be repeated")
      ->type_name("GLOB")
      ->allow_extra_args(false);
  command.add_flag("--only-jobs", arguments->only_jobs,
                   "As in a folder, skip a named file that does not parse unless it is plainly a job");
  command
      .add_option_function<std::string>(
          "--gpus", [arguments](const std::string& list) { arguments->gpus = list; },
          "Judge each SkyPilot task once with each of these accelerators")
      ->type_name("NAME[:COUNT],...");
  command.add_flag("--strict", arguments->strict, "Deny a job for a warning too");
  command.add_option("-o,--output", arguments->output, "The report's format (default: text)")
      ->check(CLI::IsMember({"text", "json", "sarif", "junit", "github"}));
  command.footer(
      "Examples:\n"
      "  jobgate lint job.yaml\n"
      "  jobgate lint jobs/ --policy policy.yaml --namespace research --exclude 'draft-*'\n"
      "  helm template . | jobgate lint -\n"
      "  jobgate lint . --output sarif > jobgate.sarif\n\n"
      "Exits 0 if nothing would be refused, 1 if something would be refused or marked failed, 2 if it could not run.");
  command.callback([arguments, &exit_code] { exit_code = RunLint(*arguments); });
}

}  // namespace jobgate
