#include <sys/stat.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include "base/failure.h"
#include "base/text.h"
#include "cli/common/lint_flags.h"
#include "cli/lint/lint_cluster.h"
#include "cli/lint/lint_config.h"
#include "cli/lint/progress.h"
#include "kinds/skypilot/skypilot.h"
#include "lint/fix/fixer.h"
#include "lint/input/inputs.h"
#include "lint/reports/baseline.h"
#include "lint/reports/report.h"
#include "lint/reports/run_notes.h"

namespace jobgate {
namespace {

struct LintArguments {
  LintFlags flags;
  ClusterFlags cluster;
  std::vector<std::string> paths;
  InputFilter filter;
  std::string output = "text";
  std::optional<std::string> gpus;
  bool strict = false;
  bool only_jobs = false;
  bool allow_placeholders = false;
  bool no_ignore_comments = false;
  std::string rendered_from;
  std::string baseline;
  std::string write_baseline;
  bool fix = false;
  bool dry_run = false;
  std::string config;
  bool no_config = false;
};

std::unique_ptr<Report> MakeReport(std::string_view format) {
  if (format == "json") return MakeJsonReport(std::cout);
  if (format == "sarif") return MakeSarifReport(std::cout);
  if (format == "junit") return MakeJunitReport(std::cout);
  if (format == "github") return MakeGithubReport(std::cout);
  if (format == "gitlab") return MakeGitlabReport(std::cout);
  return MakeTextReport(std::cout, WantsColour(STDOUT_FILENO));
}

LintConfig LoadLintConfig(const LintArguments& arguments, CLI::App& command) {
  const std::string path =
      arguments.no_config || !arguments.config.empty() ? arguments.config : LintConfig::Find(arguments.paths);
  return path.empty() ? LintConfig() : LintConfig(path, command);
}

// Nothing if standard input is a terminal or a device.
std::optional<Inputs> PipedInputs() {
  struct stat info {};
  if (fstat(STDIN_FILENO, &info) != 0 || !(S_ISFIFO(info.st_mode) || S_ISREG(info.st_mode))) return std::nullopt;
  return FindInputs({"-"});
}

class LintRun {
 public:
  LintRun(LintArguments& arguments, CLI::App& command)
      : arguments_(arguments),
        paths_given_(!arguments.paths.empty()),
        config_(LoadLintConfig(arguments, command)),
        options_(arguments.flags.Load()),
        namespace_given_(command.count("--namespace") > 0),
        // Someone who types the input needs the line for that.
        progress_(std::ranges::count(arguments.paths, "-") > 0 && isatty(STDIN_FILENO) != 0 ? "" : "reading files") {
    if (std::shared_ptr<ClusterSource> source = arguments.cluster.Open(*options_.settings.catalog)) {
      options_.settings.catalog = &source->DeclareKinds(*options_.settings.catalog);
      // As for kubectl.
      if (!namespace_given_ && !source->namespace_name().empty()) options_.namespace_name = source->namespace_name();
      cluster_.emplace(std::move(source));
    }
    options_.strict = arguments.strict;
    options_.allow_placeholders = arguments.allow_placeholders;
    options_.ignore_comments = !arguments.no_ignore_comments;
    options_.rendered_from = arguments.rendered_from;
    if (arguments.gpus) options_.candidates = skypilot::ParseCandidates(*arguments.gpus);
    if (!arguments.write_baseline.empty()) {
      baseline_ = Baseline::ToRewrite(arguments.write_baseline);
    } else if (!arguments.baseline.empty()) {
      baseline_ = Baseline::Load(arguments.baseline);
    }
  }

  int Run() {
    FindFiles();
    if (cluster_) cluster_->Join(inputs_, namespace_given_, options_);
    if (arguments_.fix) Fix();
    const Tally tally = Lint();
    if (cluster_) cluster_->Finish(options_.strict, inputs_.troubles);
    if (!inputs_.troubles.empty()) throw Failure(Join(inputs_.troubles, "\n"));
    if (baseline_ && writes_baseline()) {
      fmt::print(stderr, "jobgate: wrote {} to {}\n", Count(baseline_->Write(), "finding"),
                 Printable(arguments_.write_baseline));
      return kExitOk;
    }
    if (tally.denied + tally.marked_failed > 0) return kExitRefused;
    if (options_.strict && std::ranges::any_of(tally.notes, &Note::is_warning)) {
      fmt::print(stderr, "jobgate: --strict fails the run for its warning about the policy\n");
      return kExitRefused;
    }
    return kExitOk;
  }

 private:
  bool writes_baseline() const { return !arguments_.write_baseline.empty(); }

  // With no path on the command line: what is piped in, or else the configuration's paths or the current folder.
  void FindFiles() {
    arguments_.filter.root = config_.folder();
    std::optional<Inputs> piped = paths_given_ ? std::nullopt : PipedInputs();
    // A CI runner gives every command an empty pipe, and so does a renderer that has failed.
    pipe_is_empty_ = piped && !piped->files.empty() && piped->files[0].bytes == "";
    if (piped && !pipe_is_empty_) {
      inputs_ = std::move(*piped);
      arguments_.paths.clear();
    } else {
      if (arguments_.paths.empty()) arguments_.paths = {"."};
      inputs_ = FindInputs(arguments_.paths, arguments_.filter);
    }
    if (inputs_.files.empty() && !inputs_.troubles.empty()) throw Failure(Join(inputs_.troubles, "\n"));
    for (Input& input : inputs_.files) {
      input.named = input.named && !arguments_.only_jobs;
      if (!input.piped) input.namespace_name = config_.NamespaceOf(input.path);
    }
    LeaveOutTemplatesAndPatches(*options_.settings.catalog, inputs_);
  }

  void Fix() {
    for (const Input& input : inputs_.files) {
      if (!input.piped || arguments_.dry_run) continue;
      throw Failure(fmt::format("--fix cannot write to {}, which is not a file; add --dry-run to see the changes",
                                Printable(input.name())));
    }
    progress_.SetStage("fixing files");
    int64_t edits = 0;
    int64_t files = 0;
    for (const FixedFile& fixed : FixInMemory(inputs_, options_)) {
      const auto hidden = progress_.Hide();
      try {
        arguments_.dry_run ? PrintDiff(fixed) : WriteFixedFile(inputs_.files[fixed.input], fixed);
      } catch (const Failure& failure) {
        inputs_.troubles.emplace_back(failure.what());
        continue;
      }
      edits += fixed.edits;
      ++files;
      if (arguments_.dry_run) continue;
      fmt::print(stderr, "jobgate: fixed {} in {}\n", Count(fixed.edits, "finding"),
                 Printable(inputs_.files[fixed.input].path));
    }
    const auto hidden = progress_.Hide();
    std::cout.flush();
    if (edits == 0) fmt::print(stderr, "jobgate: nothing was fixed\n");
    if (edits > 0 && arguments_.dry_run) {
      fmt::print(stderr, "jobgate: --fix would make {} in {}\n", Count(edits, "edit"), Count(files, "file"));
    }
  }

  void PrintDiff(const FixedFile& fixed) const {
    const Input& input = inputs_.files[fixed.input];
    const std::string diff =
        fixed.file.Diff(input.piped ? input.name() : PathWithin(".", input.path).value_or(input.path));
    if (isatty(STDOUT_FILENO) == 0) {
      std::cout << diff;
      return;
    }
    // A patch needs the file's own bytes, but a terminal would obey them.
    for (std::string_view line : Split(Trim(diff), '\n')) {
      if (line.ends_with('\r')) line.remove_suffix(1);
      std::cout << Printable(line) << '\n';
    }
  }

  Tally Lint() {
    // A diff is all that a dry run prints, and a new baseline holds what a report would.
    const bool has_report = !arguments_.dry_run && (!writes_baseline() || arguments_.output != "text");
    const std::unique_ptr<Report> report = has_report ? MakeReport(arguments_.output) : nullptr;
    RunNotes notes(inputs_.left_out, options_.settings.policies);
    Tally tally;
    size_t done = 0;
    const auto show_progress = [&] { progress_.SetStage(fmt::format("{} of {} files", done, inputs_.files.size())); };
    show_progress();
    inputs_.troubles = LintFiles(inputs_, options_, [&](std::vector<Result>& results) {
      if (baseline_) UseBaseline(*baseline_, inputs_.files[done], results);
      notes.AddFile(results);
      for (const Result& result : results) {
        tally.Add(result);
        const bool prints = arguments_.output != "text" || !result.findings.empty() || !result.unchecked.empty();
        const auto hidden = prints ? progress_.Hide() : std::unique_lock<std::mutex>();
        if (report) report->Add(result);
      }
      ++done;
      show_progress();
    });
    progress_.Stop();
    tally.notes = notes.Finish();
    if (pipe_is_empty_) {
      const std::string text = "standard input is empty, so lint read " + Printable(Join(arguments_.paths, ", "));
      tally.judged() > 0 ? tally.notes.push_back({text}) : inputs_.troubles.push_back(text + ", and found no job");
    }
    if (baseline_) FinishBaseline(*baseline_, tally);
    if (report) report->Finish(tally);
    std::cout.flush();
    if (!report || (arguments_.output != "text" && arguments_.output != "github")) PrintForTheLog(tally, has_report);
    return tally;
  }

  void UseBaseline(Baseline& baseline, const Input& input, std::vector<Result>& results) {
    baseline.Cover(input.name());
    for (Result& result : results)
      writes_baseline() ? baseline.Record(result) : baseline.Apply(result, options_.strict);
  }

  void FinishBaseline(Baseline& baseline, Tally& tally) {
    baseline.CoverDeletedFiles(arguments_.paths);
    if (writes_baseline()) return;
    tally.mended = baseline.CountMended();
    if (tally.mended > 0) {
      tally.notes.push_back({fmt::format("to drop what is mended from the baseline, run again with --write-baseline {}",
                                         Printable(arguments_.baseline))});
    }
  }

  // Where standard output is for a program, a person still reads the log.
  void PrintForTheLog(const Tally& tally, bool has_report) const {
    for (const Note& note : tally.notes) {
      fmt::print(stderr, "{}: {}\n", note.is_warning ? "warning" : "note", note.text);
    }
    if (!has_report || arguments_.output != "json" || tally.judged() == 0) fmt::print(stderr, "{}\n", tally.Line());
  }

  LintArguments& arguments_;
  bool paths_given_;
  bool pipe_is_empty_ = false;
  LintConfig config_;
  LintOptions options_;
  bool namespace_given_;
  std::optional<LintCluster> cluster_;
  Progress progress_;
  std::optional<Baseline> baseline_;
  Inputs inputs_;
};

void AddFileOptions(CLI::App& command, LintArguments& arguments) {
  command
      .add_option("--exclude", arguments.filter.excludes,
                  "A file or folder to leave out, by name or path; may be repeated")
      ->type_name("GLOB")
      ->allow_extra_args(false);
  command
      .add_option("--include", arguments.filter.includes,
                  "Files to read in a folder besides YAML and JSON, such as '*.yaml-template'; may be repeated")
      ->type_name("GLOB")
      ->allow_extra_args(false);
  command.add_flag("--only-jobs", arguments.only_jobs,
                   "Skip a named file that is a template, or that does not parse and is not plainly a job");
  command.add_flag("--allow-placeholders", arguments.allow_placeholders,
                   "Treat ${VAR} as an unknown value in named files and standard input too");
  command
      .add_option("--rendered-from", arguments.rendered_from,
                  "The chart or kustomization that piped input was rendered from (default: look for it)")
      ->type_name("FOLDER")
      ->check(CLI::Validator(CLI::ExistingDirectory).description(""));
}

void AddAdoptionOptions(CLI::App& command, LintArguments& arguments) {
  const auto add_file = [&](const char* name, std::string& path, const char* help) {
    return command.add_option(name, path, help)->type_name("FILE")->check(RefuseEmptyPath);
  };
  CLI::Option* baseline = add_file("--baseline", arguments.baseline, "Accept the findings that this file records");
  CLI::Option* write_baseline =
      add_file("--write-baseline", arguments.write_baseline, "Record the findings in this file")->excludes(baseline);
  command.add_flag("--no-ignore-comments", arguments.no_ignore_comments,
                   "Disregard `# jobgate: ignore` comments, as a cluster does");
  CLI::Option* fix = command.add_flag("--fix", arguments.fix, "Make the edits that have only one right answer");
  command.add_flag("--dry-run", arguments.dry_run, "With --fix, print the edits as a diff and write nothing")
      ->needs(fix)
      ->excludes(write_baseline);
  CLI::Option* config =
      add_file("--config", arguments.config, "Values for these flags (default: the nearest .jobgate.yaml)");
  command.add_flag("--no-config", arguments.no_config, "Read no .jobgate.yaml")->excludes(config);
}

}  // namespace

void AddLintCommand(CLI::App& app, int& exit_code) {
  const auto arguments = std::make_shared<LintArguments>();
  CLI::App& command = *app.add_subcommand("lint", "Check job files, as the webhook would");
  command
      .add_option("paths", arguments->paths,
                  "Files, folders, or - for standard input (default: what is piped in, or else the current folder)")
      ->type_name("PATH");
  arguments->flags.AddTo(command);
  arguments->cluster.AddTo(command);
  AddFileOptions(command, *arguments);
  command
      .add_option_function<std::string>(
          "--gpus", [arguments](const std::string& list) { arguments->gpus = list; },
          "Judge each SkyPilot task once with each of these accelerators")
      ->type_name("NAME[:COUNT],...");
  command.add_flag("--strict", arguments->strict, "Fail on warnings too");
  command.add_option("-o,--output", arguments->output, "The report's format (default: text)")
      ->check(CLI::IsMember({"text", "json", "sarif", "junit", "github", "gitlab"}));
  AddAdoptionOptions(command, *arguments);
  command.footer(
      "Examples:\n"
      "  jobgate lint job.yaml --cluster\n"
      "  jobgate lint jobs/ --policy policy.yaml -n research\n"
      "  jobgate lint . --fix --dry-run\n\n"
      "Exits 0 if nothing would be refused, 1 if a job would be refused or marked failed or a file does not parse, and "
      "2 if it could not check everything.");
  command.callback([arguments, &command, &exit_code] { exit_code = LintRun(*arguments, command).Run(); });
}

}  // namespace jobgate
