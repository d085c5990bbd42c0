#include "webhook/metrics.h"

#include <gmock/gmock.h>

#include <thread>

namespace jobgate::test {
namespace {

TEST(Metrics, LosesNoCountWhenThreadsMeetNewSeriesTogether) {
  Metrics metrics;
  Answer answer{.kind = "PyTorchJob", .operation = "CREATE", .outcome = "deny"};
  for (int i = 0; i < 300; ++i) answer.findings.push_back({.rule = "custom/" + std::to_string(i)});
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        metrics.CountAnswer("validate", answer);
        metrics.CountFindings(answer);
      });
    }
  }
  const std::string text = metrics.Render({});
  EXPECT_THAT(text, testing::HasSubstr(R"({kind="PyTorchJob",operation="CREATE",outcome="deny",route="validate"} 4)"));
  for (const Finding& finding : answer.findings) {
    EXPECT_THAT(text, testing::HasSubstr("{rule=\"" + finding.rule + "\",severity=\"error\"} 4\n"));
  }
}

TEST(Metrics, CountsARefusalOnceForEachRuleAndPolicy) {
  Metrics metrics;
  const Finding limit{.rule = "policy/limits", .policy = "gpu"};
  metrics.CountAnswer("validate", {.outcome = "deny",
                                   .namespace_name = "speech",
                                   .findings = {limit, limit, {.rule = "pod/image", .severity = Severity::kWarning}}});
  const std::string text = metrics.Render({});
  EXPECT_THAT(text, testing::HasSubstr("jobgate_refusals_total{policy=\"gpu\",rule=\"policy/limits\"} 1\n"));
  EXPECT_THAT(text, testing::Not(testing::ContainsRegex("pod/image|speech")));
}

TEST(Metrics, LabelsOnlyAsManyNamespacesAsItIsTold) {
  Metrics metrics(2);
  for (const char* name : {"a", "b", "c", "d", "a"}) {
    metrics.CountAnswer("validate", {.outcome = "deny", .namespace_name = name, .findings = {{.rule = "r"}}});
  }
  const std::string text = metrics.Render({});
  for (const char* series :
       {R"("a",policy="",rule="r"} 2)", R"("b",policy="",rule="r"} 1)", R"("_other",policy="",rule="r"} 2)"}) {
    EXPECT_THAT(text, testing::HasSubstr(std::string("jobgate_refusals_total{namespace=") + series));
  }
  EXPECT_THAT(text, testing::Not(testing::HasSubstr(R"(namespace="c")")));
}

TEST(Metrics, StuckJobsShareTheBoundOnNamespacesAndTheCostliestGetALabel) {
  const Readings readings{.controller = ControllerCounts{.stuck = {.groups = {{{"stuck/x", "a"}, {1, 0}},
                                                                              {{"stuck/x", "b"}, {2, 1}},
                                                                              {{"stuck/x", "c"}, {1, 8}},
                                                                              {{"stuck/y", "seen"}, {1, 0}}}}}};
  Metrics metrics(2);
  metrics.CountAnswer("validate", {.namespace_name = "seen"});
  const std::string text = metrics.Render(readings);
  for (const char* series : {R"(jobgate_idle_gpus_by_cause{namespace="c",rule="stuck/x"} 8)",
                             R"(jobgate_idle_gpus_by_cause{namespace="_other",rule="stuck/x"} 1)",
                             R"(jobgate_stuck_jobs_by_cause{namespace="_other",rule="stuck/x"} 3)",
                             R"(jobgate_stuck_jobs_by_cause{namespace="seen",rule="stuck/y"} 1)"})
    EXPECT_THAT(text, testing::HasSubstr(series));
  EXPECT_THAT(Metrics().Render(readings),
              testing::HasSubstr(R"(jobgate_idle_gpus_by_cause{namespace="",rule="stuck/x"} 9)"));
}

TEST(Metrics, ReportsTheControllerOnlyIfThereIsOne) {
  const Metrics metrics;
  EXPECT_THAT(metrics.Render({}), testing::Not(testing::HasSubstr("jobgate_controller")));
  const std::string text =
      metrics.Render({.controller = ControllerCounts{.stuck_jobs = {{"JobSet", 2}, {"TrainJob", 0}}, .errors = 7}});
  EXPECT_THAT(text, testing::HasSubstr("jobgate_stuck_jobs{kind=\"JobSet\"} 2\n"));
  EXPECT_THAT(text, testing::HasSubstr("jobgate_stuck_jobs{kind=\"TrainJob\"} 0\n"));
  EXPECT_THAT(text, testing::HasSubstr("jobgate_controller_errors_total 7\n"));
}

}  // namespace
}  // namespace jobgate::test
