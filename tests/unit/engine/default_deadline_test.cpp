#include <fmt/core.h>
#include <gmock/gmock.h>

#include "engine/run_clock.h"
#include "support/judge.h"

// Beside Volcano, a default deadline goes where someone will keep it.
namespace jobgate::test {
namespace {

const std::string kAnnotatedDeadline = "/metadata/annotations/jobgate.dev~1deadline-seconds";

class ClusterWithVolcano : public FakeContext {
 public:
  ClusterWithVolcano() {
    Add("queues.scheduling.volcano.sh", Yaml("metadata: {name: default}"));
    const Json runtime = Example("clustertrainingruntime", "spec: {podGroupPolicy: {volcano: {}}}");
    Add("clustertrainingruntimes.trainer.kubeflow.org", With(runtime, "/metadata/name", "gang"));
  }
  bool has_cluster() const override { return true; }
};

class DefaultDeadline : public testing::TestWithParam<std::pair<const char*, const char*>> {
 protected:
  static std::string field() { return std::string(GetParam().second) + "/activeDeadlineSeconds"; }
  static Json Job() {
    const std::string example = GetParam().first;
    const Json job = Example(example, example == "trainjob" ? "spec: {runtimeRef: {name: gang}}" : "{}");
    return job.contains(Json::json_pointer(field())) ? With(job, field(), "null") : job;
  }
  static Json Elsewhere(const Json& job) {
    return With(job, std::string(GetParam().second) + "/managedBy", "kueue.x-k8s.io/multikueue");
  }

  Json Stored(const Gate& gate, const Json& job) const {
    const Json patch = Mutate(gate.RequestFor(job), gate.settings(), cluster_).patch.ToJson();
    return job.patch(patch);
  }
  // Returns "operator", "jobgate" or "nobody".
  std::string KeeperOf(const Gate& gate, const Json& job) const {
    const Json stored = Stored(gate, job);
    if (stored.contains(Json::json_pointer(field()))) return "operator";
    const Kind& kind = *gate.RequestFor(stored).kind;
    const Tree tree(stored);
    return EnforcedDeadline(kind, kind.Read(tree.root(), "default", cluster_), gate.settings()) ? "jobgate" : "nobody";
  }

  ClusterWithVolcano cluster_;
};

TEST_P(DefaultDeadline, IsAlwaysKeptBySomeone) {
  for (const auto& [action, keeper] :
       {std::pair{"Deny", "jobgate"}, {"MarkFailed", "jobgate"}, {"Warn", "operator"}, {"Audit", "operator"}}) {
    const Gate gate(fmt::format("{{action: {}, defaults: {{activeDeadlineSeconds: 60}}}}", action));
    EXPECT_EQ(KeeperOf(gate, Job()), keeper) << action;
    EXPECT_EQ(KeeperOf(gate, Elsewhere(Job())), "operator") << action;
    // Kueue's mutator hands the job to MultiKueue, and then ours is called again.
    EXPECT_EQ(KeeperOf(gate, Elsewhere(Stored(gate, Job()))), "operator") << action;
  }
}

TEST_P(DefaultDeadline, InTheAnnotationMeetsNoLimitForAJobThatIsManagedElsewhere) {
  const Gate gate("limits: {runTime: 1h}");
  const Json job = With(Job(), kAnnotatedDeadline, "'60'");
  const auto findings = [&](const Json& object) {
    return Summary(Validate(gate.RequestFor(object), gate.settings(), cluster_));
  };
  const auto has_no_deadline = testing::Contains(testing::StartsWith("error policy/run-time"));
  EXPECT_THAT(findings(job), testing::Not(has_no_deadline));
  EXPECT_THAT(findings(Elsewhere(job)), has_no_deadline);
}

INSTANTIATE_TEST_SUITE_P(EachKind, DefaultDeadline,
                         testing::Values(std::pair{"pytorchjob", "/spec/runPolicy"},
                                         std::pair{"mpijob-v2beta1", "/spec/runPolicy"}, std::pair{"rayjob", "/spec"},
                                         std::pair{"trainjob", "/spec"}));

}  // namespace
}  // namespace jobgate::test
