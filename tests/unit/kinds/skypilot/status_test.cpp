#include "kinds/skypilot/status.h"

#include <gmock/gmock.h>

#include "base/failure.h"
#include "base/text.h"
#include "support/judge.h"

namespace jobgate::skypilot {
namespace {

using test::Strings;
using test::Yaml;

// "-" is not listed, and "null" is listed with no status.
StatusRecord Seen(std::string_view status) {
  return {.listed = status != "-", .status = status == "-" || status == "null" ? "" : std::string(status)};
}

TEST(SkyStatus, EachPairOfClusterAndJobStatusHasAnAnswer) {
  const std::string_view jobs[] = {"-",       "null",      "NEW",    "INIT",         "PENDING",       "SETTING_UP",
                                   "RUNNING", "SUCCEEDED", "FAILED", "FAILED_SETUP", "FAILED_DRIVER", "CANCELLED"};
  // The first letter of the result, for each of `jobs`.
  const std::pair<std::string_view, std::string_view> clusters[] = {
      {"-", "TTTTTTTFTTTT"},       {"STOPPED", "TTTTTTTFTTTT"},      {"UP", "IIIIIIRFTTTT"},   {"INIT", "IIIIIIIFIIII"},
      {"PENDING", "IIIIIIIFIIII"}, {"AUTOSTOPPING", "IIIIIIRFTTTT"}, {"null", "IIIIIIIFIIII"}, {"NEW", "IIIIIIIFIIII"}};
  for (const auto& [cluster, results] : clusters) {
    for (size_t i = 0; i < std::size(jobs); ++i) {
      SCOPED_TRACE(fmt::format("cluster {}, job {}", cluster, jobs[i]));
      const JobState state = CandidateState(Seen(cluster), Seen(jobs[i]));
      EXPECT_EQ(ResultName(state.state).front(), results[i]);
      EXPECT_THAT(state.reason, testing::MatchesRegex("[A-Z][A-Za-z]+"));
      EXPECT_FALSE(state.message.empty());
    }
  }
}

Strings Rows(const std::vector<BenchmarkRun>& candidates) {
  Strings rows;
  for (const BenchmarkRun& row : candidates) {
    rows.push_back(fmt::format("{} {} {}", row.name, ResultName(row.state.state), row.state.reason));
  }
  return rows;
}

StatusInputs Benchmark() {
  return {.clusters = Yaml("[{name: a, status: UP, accelerators: 'L4:1'}, {name: b, status: UP}, {name: c, status: UP},"
                           " {name: d, status: UP}, {name: e, status: null}, {name: other, status: UP}]"),
          .queues = Yaml("{a: [{job_id: 2, status: FAILED}, {job_id: 1, status: SUCCEEDED}],"
                         " b: [{job_id: 1, status: FAILED, end_at: 17.5}], c: [{job_id: 1, status: null}]}"),
          .expected = {"gone", "a", "b", "c", "d", "e", "a"}};
}

TEST(SkyStatus, ListsEachExpectedCandidateOnce) {
  EXPECT_EQ(Rows(ListCandidates(Benchmark())),
            (Strings{"gone TERMINATED NoCluster", "a FINISHED JobSucceeded", "b TERMINATED JobFailed",
                     "c INIT NoJobStatus", "d INIT NoJob", "e INIT NoClusterStatus"}));
}

TEST(SkyStatus, OnlyTerminalStatesStick) {
  const StatusInputs later = {
      .clusters = Yaml("[{name: gone, status: UP}, {name: c, status: UP}]"),
      .queues = Yaml("{gone: [{job_id: 1, status: SUCCEEDED}], c: [{job_id: 1, status: RUNNING}]}"),
      .previous = CandidatesToJson(ListCandidates(Benchmark()))};
  const std::vector<BenchmarkRun> candidates = ListCandidates(later);
  EXPECT_EQ(Rows(candidates),
            (Strings{"a FINISHED JobSucceeded", "b TERMINATED JobFailed", "c RUNNING JobRunning",
                     "d TERMINATED NoCluster", "e TERMINATED NoCluster", "gone TERMINATED NoCluster"}));
  EXPECT_EQ(candidates.front().accelerators, "L4:1");
}

TEST(SkyStatus, RefusesTheOutputOfAnotherCommand) {
  EXPECT_THROW(ListCandidates({.clusters = Yaml("{a: []}")}), Failure);
  EXPECT_THROW(ListCandidates({.clusters = Yaml("[{job_id: 1, job_name: a}]")}), Failure);
  EXPECT_THROW(ListCandidates({.clusters = Yaml("[]"), .queues = Yaml("[]")}), Failure);
  EXPECT_THROW(ListCandidates({.clusters = Yaml("[]"), .previous = Yaml("{results: []}")}), Failure);
}

TEST(SkyStatus, ReadsPastTheNoticesBeforeTheJson) {
  const char* const text =
      "Fetching: a, b\n\x1b[33mFailed for 'b'.\x1b[0m\n[b] is {stopped}\n\x1b[?25h{\n  \"a\": []\n}\n";
  EXPECT_EQ(ParseSkyOutput(text, "queue.json"), Yaml("{a: []}"));
  EXPECT_THROW(ParseSkyOutput("", "queue.json"), Failure);
  EXPECT_THROW(ParseSkyOutput("{\n  \"a\": [\n", "queue.json"), Failure);
}

}  // namespace
}  // namespace jobgate::skypilot
