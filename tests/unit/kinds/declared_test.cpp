#include "base/failure.h"
#include "base/text.h"
#include "kinds/cases.h"
#include "policy/load.h"

namespace jobgate::test {
namespace {

using testing::HasSubstr;

// The declaration's spec starts on line 5, and `rest` on line 9.
std::string SweepKind(const std::string& rest, const std::string& kind = "Sweep",
                      const std::string& group = "example.com") {
  return fmt::format(
      "apiVersion: jobgate.dev/v1alpha1\nkind: JobKind\nmetadata: {{name: sweep}}\nspec:\n  group: {}\n"
      "  versions: [v1, v2]\n  kind: {}\n  resource: sweeps\n  {}\n",
      group, kind, rest);
}

const std::string kTrials =
    "roles: [{each: spec.trials, replicas: count, maxReplicas: most, template: pod, addedVolumes: [ranks]}]";

class DeclaredGate {
 public:
  explicit DeclaredGate(const std::string& declaration, const std::string& policy = "{}")
      : policies_(ParsePolicies(
            // The policy comes first, and may name the kind all the same.
            {{"a.yaml", "{apiVersion: jobgate.dev/v1alpha1, kind: Policy, metadata: {name: p}, spec: " + policy + "}"},
             {"b.yaml", declaration}},
            BuiltInCatalog().vocabulary())),
        catalog_(BuiltInCatalog(), policies_) {}

  Verdict Create(const Json& job) const {
    const Request request{.kind = catalog_.Find(job["apiVersion"].get<std::string>(), job["kind"].get<std::string>()),
                          .object = &Cells(job),
                          .from_file = true};
    return Review(request, {.policies = &policies_, .catalog = &catalog_}, FakeContext());
  }

 private:
  PolicySet policies_;
  Catalog catalog_;
};

Json Sweep(const std::string& trials) {
  Json job = Yaml("{apiVersion: example.com/v2, kind: Sweep, metadata: {name: a}, spec: {trials: " + trials + "}}");
  for (Json& trial : job["spec"]["trials"]) {
    if (trial.is_object() && trial.value("pod", Json()) == "...") {
      trial["pod"] =
          Yaml("spec: {containers: [{name: a, image: 'r.io/a:1', resources: {limits: {nvidia.com/gpu: 2}}}]}");
    }
  }
  return job;
}

std::string FaultsOf(const std::string& text) {
  try {
    ParsePolicies({{"k.yaml", text}}, BuiltInCatalog().vocabulary());
  } catch (const Failure& failure) {
    return failure.what();
  }
  return "";
}

TEST(DeclaredKinds, AreCountedInAMapOrAList) {
  const DeclaredGate gate(SweepKind(kTrials), "{match: {kinds: [Sweep]}, limits: {resources: {nvidia.com/gpu: 8}}}");
  EXPECT_EQ(Summary(gate.Create(Sweep("{a: {count: 3, pod: ...}, b: {pod: ...}}"))), Strings{});
  const Verdict listed = gate.Create(Sweep("[{name: big, count: 1, most: 4, pod: ...}, {pod: ...}]"));
  EXPECT_EQ(Summary(listed), Strings{"error policy/resources spec.trials[0].most"});
  EXPECT_THAT(listed.findings.at(0).message,
              testing::StartsWith("big 4 (elastic maximum) × 2 + trials[1] 1 × 2 = 10 GPUs"));
  EXPECT_EQ(Summary(gate.Create(Sweep("[{count: '64', pod: ...}]"))),
            (Strings{"error declared/replicas spec.trials[0].count", "error policy/resources spec.trials[0].count"}));
}

TEST(DeclaredKinds, GetPodRulesAndDefaults) {
  const DeclaredGate gate(SweepKind(kTrials + "\n  deadline: spec.limits.seconds"),
                          "{onInvalid: MarkFailed, defaults: {env: {A: b}, activeDeadlineSeconds: 60}}");
  const Json job = Sweep("[{pod: ...}]");
  const Json stored = job.patch(gate.Create(job).patch.ToJson());
  EXPECT_EQ(stored["spec"]["limits"]["seconds"], 60);
  EXPECT_EQ(stored["spec"]["trials"][0]["pod"]["spec"]["containers"][0]["env"], Yaml("[{name: A, value: b}]"));
  const std::string container = "/spec/trials/0/pod/spec/containers/0";
  EXPECT_EQ(Summary(gate.Create(With(job, container + "/volumeMounts", "[{name: ranks, mountPath: /r}]"))), Strings{});
  const Verdict mistyped = gate.Create(With(job, container + "/resource", "{}"));
  EXPECT_EQ(Summary(mistyped), Strings{"error schema/unknown-field spec.trials[0].pod.spec.containers[0].resource"});
  EXPECT_EQ(gate.Create(With(job, container + "/image", "null")).decision, Decision::kDeny) << "it cannot be held";
}

TEST(DeclaredKinds, AJobWithNoRoleIsNotPassedInSilence) {
  const DeclaredGate gate(SweepKind(kTrials));
  EXPECT_EQ(Summary(gate.Create(Sweep("[]"))), Strings{"warning declared/roles spec.trials"});
  EXPECT_EQ(Summary(gate.Create(Sweep("many"))), Strings{"warning declared/roles spec.trials"});
  EXPECT_EQ(Summary(gate.Create(Sweep("[{pod: ...}, {count: 2}]"))),
            Strings{"warning declared/roles spec.trials[1].pod"});
  EXPECT_EQ(DeclaredGate(SweepKind(kTrials), "{rules: {declared/roles: error}}").Create(Sweep("[]")).decision,
            Decision::kDeny);
}

TEST(DeclaredKinds, DoNotTakeAnotherKindsName) {
  const Json job = With(Sweep("[{pod: ...}]"), "/kind", "Job");
  const auto decision = [&](const char* named) {
    return DeclaredGate(SweepKind(kTrials, "Job"),
                        fmt::format("{{match: {{kinds: [{}]}}, limits: {{replicas: 0}}}}", named))
        .Create(job)
        .decision;
  };
  EXPECT_EQ(decision("Job"), Decision::kAllow);
  EXPECT_EQ(decision("Job.example.com"), Decision::kDeny);
}

TEST(DeclaredKinds, ABadDeclarationIsAnErrorWithItsLine) {
  EXPECT_EQ(FaultsOf(SweepKind(kTrials)), "");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"roles: []", "roles"},
      {"roles: [{each: spec.trials}]", "template is missing"},
      {"roles: [{each: spec.trials, template: pod, replica: n}]", "did you mean \"replicas\""},
      {"roles: [{template: 'spec.trials[0].pod'}]", "name the list with each"},
      {"roles: [{template: .spec.pod}]", "is not a path"},
      {"roles: [{template: pod}]", "write spec.pod"},
      {"roles: [{each: spec.trials, template: spec.trials.pod}]", "starts at one role"},
      {"roles: [{template: spec.pod}, {template: spec.pod}]", "count twice"},
      {"roles: [{template: spec.pod, replicas: }]", "has no value"}};
  for (const auto& [roles, fault] : cases) {
    EXPECT_THAT(FaultsOf(SweepKind(roles)), testing::AllOf(testing::StartsWith("k.yaml:9:"), HasSubstr(fault)))
        << roles;
  }
  EXPECT_THAT(FaultsOf(SweepKind(kTrials, "RayJob", "ray.io")), testing::StartsWith("k.yaml:7:"));
  EXPECT_THAT(FaultsOf(SweepKind(kTrials) + "---\n" + SweepKind(kTrials)), testing::StartsWith("k.yaml:17:"));
}

}  // namespace
}  // namespace jobgate::test
