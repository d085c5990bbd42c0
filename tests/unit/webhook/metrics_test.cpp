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
