#include <gtest/gtest.h>

#include "base/text.h"
#include "scene.h"

namespace jobgate::test {
namespace {

// "Kind NAMESPACE/NAME", with "*" for the job's namespace.
std::string RootOfFirstCause(const Scene& scene) {
  const std::optional<CauseRoot> root = scene.First().root;
  return root ? fmt::format("{} {}{}", root->kind, root->namespace_name.empty() ? "" : "*/", root->name) : "the job";
}

TEST(CauseRoots, OfARefusalAreWhatOtherJobsWouldMeetToo) {
  const std::pair<const char*, const char*> refusals[] = {
      {R"(is forbidden: serviceaccount "tuner" not found)", "ServiceAccount */tuner"},
      {"is forbidden: exceeded quota: q, requested: cpu=2, used: cpu=7, limited: cpu=800", "ResourceQuota */q"},
      {"is forbidden: exceeded quota: q, requested: cpu=9, used: cpu=0, limited: cpu=8", "the job"},
      {R"(Internal error occurred: failed calling webhook "pods.example.com": failed to call webhook: Post "x")",
       "Webhook pods.example.com"},
  };
  for (const auto& [message, root] : refusals)
    EXPECT_EQ(RootOfFirstCause(Scene().Event("", "Warning", "FailedCreatePod", message)), root) << message;
}

TEST(CauseRoots, OfPodsThatCannotStartAreWhatTheyLack) {
  const std::pair<std::string, const char*> states[] = {
      {Waiting("CreateContainerConfigError", R"(configmap "settings" not found)"), "ConfigMap */settings"},
      {Waiting("CreateContainerConfigError", "couldn't find key token in Secret team/hub"), "Secret */hub/token"},
      {Waiting("RegistryUnavailable"), "Registry hub.example"},
      {"{spec: {schedulerName: other}}", "Scheduler other"},
      {"{spec: {schedulingGates: [{name: example.com/gate}]}}", "SchedulingGate example.com/gate"},
  };
  for (const auto& [pod, root] : states) EXPECT_EQ(RootOfFirstCause(Scene().AllPods(pod)), root) << pod;
  EXPECT_EQ(RootOfFirstCause(Scene("pytorchjob", "status: null")), "Operator pytorchjobs.kubeflow.org");
}

}  // namespace
}  // namespace jobgate::test
