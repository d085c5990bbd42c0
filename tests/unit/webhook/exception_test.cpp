#include <gmock/gmock.h>
#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/spdlog.h>

#include <sstream>
#include <stdexcept>

#include "base/budget.h"
#include "webhook/admission.h"
#include "webhook/metrics.h"

namespace jobgate::test {
namespace {

std::string LoggedFor(const Answer& answer) {
  std::ostringstream text;
  const auto before = spdlog::default_logger();
  auto logger = std::make_shared<spdlog::logger>("test", std::make_shared<spdlog::sinks::ostream_sink_mt>(text));
  spdlog::set_default_logger(std::move(logger));
  LogDecision("validate", answer, "hash");
  spdlog::set_default_logger(before);
  return text.str();
}

TEST(ExceptionInAReview, IsLoggedWithItsTextAndTheUidAndIsCounted) {
  // The review's first spending then throws, from deep in the engine.
  const Budget budget([] { throw std::logic_error("a fault of ours"); });
  Budget::Spend(Budget::kHeavy);
  const Answer answer =
      AnswerReview(Webhook::kValidate, R"({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
      "request": {"uid": "7f3a", "operation": "CREATE", "kind": {"group": "kubeflow.org", "version": "v1", "kind": "TFJob"},
                  "object": {"metadata": {"name": "a"}}}})",
                   Settings(), EmptyContext());
  EXPECT_EQ(answer.status, 500);
  EXPECT_THAT(answer.body, testing::Not(testing::HasSubstr("a fault of ours")));
  EXPECT_THAT(LoggedFor(answer), testing::HasSubstr(R"("uid":"7f3a","error":"a fault of ours")"));
  Metrics metrics;
  metrics.CountAnswer("validate", answer);
  EXPECT_THAT(metrics.Render({}), testing::HasSubstr("jobgate_exceptions_total 1\n"));
}

}  // namespace
}  // namespace jobgate::test
