#include <gmock/gmock.h>

#include "scene.h"

namespace jobgate::test {
namespace {

// A scene is diagnosed as the server does it.
TEST(CrashCause, KeepsALogThatTheKubeletCopiedOutOfEvents) {
  const auto told = [](const char* policy, const char* reason) {
    const std::string pod = fmt::format(
        "{{spec: {{nodeName: a, containers: [{{name: pytorch, terminationMessagePolicy: {}}}]}}, "
        "status: {{phase: Running, containerStatuses: [{{name: pytorch, restartCount: 6, "
        "state: {{waiting: {{reason: CrashLoopBackOff}}}}, "
        "lastState: {{terminated: {{exitCode: 128, reason: {}, message: CANARY}}}}}}]}}}}",
        policy, reason);
    return Scene("pytorchjob", kJobRuns).AllPods(pod).First().message;
  };
  EXPECT_THAT(told("FallbackToLogsOnError", "Error"), testing::EndsWith("128: `jobgate why` quotes its log"));
  EXPECT_THAT(told("FallbackToLogsOnError", "StartError"), testing::EndsWith("128: CANARY"));
  EXPECT_THAT(told("File", "Error"), testing::EndsWith("128: CANARY"));
}

}  // namespace
}  // namespace jobgate::test
