#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <memory>

#include "base/failure.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/cluster/cluster_source.h"
#include "cli/cluster/why_all.h"
#include "cli/cluster/why_job.h"
#include "cli/common/commands.h"
#include "cli/common/flags.h"
#include "diagnose/evidence_types.h"
#include "diagnose/inventory/find_job.h"
#include "engine/withheld.h"
#include "kube/store/cluster_types.h"

namespace jobgate {
namespace {

struct WhyArguments {
  std::string job;
  std::string namespace_name;
  KubeconfigFlags kubeconfig;
  std::string snapshot;
  std::string output = "text";
  JobLogs::Use logs = JobLogs::Use::kDiagnose;
  bool all_namespaces = false;
  bool in_full = false;
  bool watch = false;
  std::chrono::seconds timeout{0};
};

int PrintWhy(const WhyReport& report, const WhyArguments& arguments) {
  fmt::print("{}", arguments.output == "json" ? DumpJson(WhyAsJson(report), 2) + "\n"
                                              : WhyAsText(report, Screen::OfStandardOutput()));
  const auto only_waits = [](const Cause& cause) { return cause.outlook == Outlook::kWaiting; };
  return std::ranges::all_of(report.diagnosis.causes, only_waits) ? kExitOk : kExitRefused;
}

int RunWhyOnCluster(const WhyArguments& arguments) {
  Client client(LoadKubeconfig(arguments.kubeconfig.path, arguments.kubeconfig.context));
  const std::string& namespace_name =
      arguments.namespace_name.empty() ? client.config().namespace_name : arguments.namespace_name;
  const JobQuestion question{namespace_name, arguments.job, arguments.logs};
  if (arguments.watch) return WatchJob(client, question, {arguments.timeout, arguments.output == "json"});
  const WhyReport report = ReportOnJobInCluster(client, question);
  const int exit_code = PrintWhy(report, arguments);
  const bool says_nothing = report.diagnosis.causes.empty() || report.diagnosis.causes.front().rule == stuck::kUnknown;
  if (says_nothing && report.state.state != State::kSucceeded &&
      std::ranges::count(report.not_read, kPodType.plural) > 0)
    throw Failure(fmt::format("cannot tell, since you are forbidden to list pods in {}", Quote(namespace_name)));
  return exit_code;
}

int RunWhyOnSnapshot(const WhyArguments& arguments) {
  const SnapshotFile file{arguments.snapshot, DecodeText(ReadFile(arguments.snapshot))};
  const ClusterSource source({&file, 1}, DiagnosisTypes(BuiltInCatalog()));
  source.RequireNamespace(arguments.namespace_name);
  const Context& snapshot = source.context();
  const FoundJob found = FindJob(source.unrecorded(), BuiltInCatalog(), arguments.namespace_name, arguments.job);
  const Tree tree(*found.object);
  const Workload job = found.kind->Read(tree.root(), found.namespace_name, snapshot);
  OwnerIndex index(snapshot);
  JobLogs logs(nullptr, found.namespace_name, arguments.logs);
  const JobFamily family(FamilyTypes(BuiltInCatalog(), *found.kind), QueueSystems(), job, index);
  const PolicySet policies = PoliciesAboutCluster(source.unrecorded(), BuiltInCatalog().vocabulary());
  const WhyReport report = ReportOn(*found.kind, job, family, policies, logs, /*ask=*/{});
  const int exit_code = PrintWhy(report, arguments);
  std::fflush(stdout);
  // Of a job that is well, or has ended, the manifest is not judged.
  if (!report.diagnosis.causes.empty() && !IsTerminal(report.state.state)) {
    const std::string withheld = WithheldValues(job).Describe();
    if (!withheld.empty()) fmt::print(stderr, "jobgate: {}\n", withheld);
    source.ReportGaps();
  }
  return exit_code;
}

int RunWhyWithNoName(const WhyArguments& arguments, bool has_snapshot) {
  return RunWhyOnAllJobs({.source = {.snapshot = has_snapshot ? std::optional(arguments.snapshot) : std::nullopt,
                                     .kubeconfig = arguments.kubeconfig,
                                     .namespace_name = arguments.namespace_name,
                                     .all_namespaces = arguments.all_namespaces},
                          .as_json = arguments.output == "json",
                          .in_full = arguments.in_full});
}

}  // namespace

void AddWhyCommand(CLI::App& app, int& exit_code) {
  const auto arguments = std::make_shared<WhyArguments>();
  CLI::App& command = *app.add_subcommand("why", "Say why a job is not running, or why it failed");
  CLI::Option* job =
      command.add_option("job", arguments->job, "The job's name; without it, every job in trouble, by cause")
          ->type_name("[KIND/]NAME");
  command
      .add_option("-n,--namespace", arguments->namespace_name,
                  "The namespace to read (default: the context's; for a snapshot, any)")
      ->type_name("NS");
  CLI::Option* snapshot =
      command.add_option("--snapshot", arguments->snapshot, "Read this in place of a cluster; - is standard input")
          ->type_name("PATH");
  arguments->kubeconfig.AddTo(command);
  for (const char* flag : {"--kubeconfig", "--context"}) command.get_option(flag)->excludes(snapshot);
  const auto use_logs = [arguments](JobLogs::Use use) { return [arguments, use] { arguments->logs = use; }; };
  CLI::Option* logs =
      command.add_flag_callback("--logs", use_logs(JobLogs::Use::kShow), "Show the lines around the first error");
  command.add_flag_callback("--no-logs", use_logs(JobLogs::Use::kNone), "Read no log of a job that has failed")
      ->excludes(logs);
  CLI::Option* watch =
      command
          .add_flag("-w,--watch", arguments->watch, "Print each change, until the job runs or something must change")
          ->excludes(snapshot)
          ->needs(job);
  AddDurationFlag(command, "--timeout", arguments->timeout, std::chrono::seconds(1),
                  "Stop watching after this long, and exit 3 (default: never)")
      ->default_str("")
      ->needs(watch);
  command.add_option("-o,--output", arguments->output, "The output's format (default: text)")
      ->check(CLI::IsMember({"text", "json"}));
  command.add_flag("-A,--all-namespaces", arguments->all_namespaces, "With no name: read every namespace")
      ->excludes(job);
  command.add_flag("--full", arguments->in_full, "With no name: show every cause and job, and not one screen")
      ->excludes(job);
  logs->needs(job);
  command.footer(
      "Exits 0 if the job is well or only waiting, 1 if something must change or jobgate cannot tell, and 2 if it "
      "could not look. With --watch it exits 0 once the job runs or has succeeded, goes on while it waits or jobgate "
      "cannot tell, and exits 3 at the timeout.\n\n"
      "Examples:\n"
      "  jobgate why asr -n speech\n"
      "  jobgate why pytorchjob/asr --logs\n"
      "  jobgate why asr --watch --timeout 30m\n"
      "  jobgate why -A\n"
      "  jobgate why asr --snapshot ticket.yaml");
  command.callback([arguments, job, snapshot, &exit_code] {
    if (job->count() == 0) {
      exit_code = RunWhyWithNoName(*arguments, snapshot->count() > 0);
      return;
    }
    exit_code = snapshot->count() > 0 ? RunWhyOnSnapshot(*arguments) : RunWhyOnCluster(*arguments);
  });
}

}  // namespace jobgate
