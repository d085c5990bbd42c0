#include "cli/cluster/sky_status.h"

#include <CLI/CLI.hpp>

#include "base/file.h"
#include "base/masking.h"
#include "cli/cluster/status_report.h"
#include "kinds/skypilot/status.h"

namespace jobgate {
namespace {

Json ReadSkyOutput(const std::string& path) {
  return path.empty() ? Json() : skypilot::ParseSkyOutput(DecodeText(ReadFile(path)), path);
}

std::string CandidateCell(std::string_view text) { return text.empty() ? "-" : Relayed(text, 120); }

std::string CandidateTable(const std::vector<skypilot::BenchmarkRun>& candidates) {
  std::vector<std::vector<std::string>> rows = {
      {"CANDIDATE", "ACCELERATORS", "CLUSTER", "JOB", "RESULT", "STATE", "REASON", "MESSAGE"}};
  for (const skypilot::BenchmarkRun& row : candidates) {
    rows.push_back({CandidateCell(row.name), CandidateCell(row.accelerators), CandidateCell(row.cluster.status),
                    CandidateCell(row.job.status), std::string(skypilot::ResultName(row.state.state)),
                    std::string(StateName(row.state.state)), CandidateCell(row.state.reason),
                    CandidateCell(row.state.message)});
  }
  return AlignColumns(rows);
}

}  // namespace

void AddSkyStatusOptions(CLI::App& command, SkyStatusFlags& flags) {
  const auto of_kubernetes = command.get_options([&](CLI::Option* option) { return option != command.get_help_ptr(); });
  const auto add = [&](const char* name, auto& value, const char* type, const char* help) {
    return command.add_option(name, value, help)->type_name(type)->group("SkyPilot candidates");
  };
  CLI::Option* clusters = add("--sky-status", flags.clusters, "FILE", "The output of `sky status -o json`");
  for (CLI::Option* other : of_kubernetes) clusters->excludes(other);
  add("--sky-queue", flags.queues, "FILE", "The output of `sky queue -o json`")->needs(clusters);
  add("--expect", flags.expected, "NAME,...", "The candidates' clusters (default: every one in the files)")
      ->delimiter(',')
      ->needs(clusters);
  add("--previous", flags.previous, "FILE", "An earlier JSON output, whose finished candidates keep their result")
      ->needs(clusters);
}

std::string SkyStatusReport(const SkyStatusFlags& flags, bool as_json) {
  const std::vector<skypilot::BenchmarkRun> candidates =
      skypilot::ListCandidates({.clusters = ReadSkyOutput(flags.clusters),
                                .queues = ReadSkyOutput(flags.queues),
                                .previous = ReadSkyOutput(flags.previous),
                                .expected = flags.expected});
  return as_json ? DumpJson(skypilot::CandidatesToJson(candidates), 2) + "\n" : CandidateTable(candidates);
}

}  // namespace jobgate
