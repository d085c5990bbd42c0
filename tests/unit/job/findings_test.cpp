#include <gtest/gtest.h>

#include "base/text.h"
#include "validate/pod/pod_cases.h"

namespace jobgate::test {
namespace {

TEST(PodFindings, SayWhatToTypeNext) {
  const struct {
    PodChanges changes;
    const char* fix;
  } cases[] = {
      {{"resources: {requests: {nvidia.com/gpu: 4}}"}, "add nvidia.com/gpu: 4 to limits"},
      {{"resources: {limits: {memory: 512m}}"}, "did you mean 512Mi?"},
      {{"resources: {limits: {memroy: 1Gi}}"}, R"(did you mean "memory"?)"},
      {{"volumeMounts: [{name: datset, mountPath: /d}]", "volumes: [{name: dataset}]"}, R"(did you mean "dataset"?)"},
      {{.spec = "volumes: [{name: a, configMap: {name: c, defaultMode: 755}}]"}, "write 0755 in YAML, or 493 in JSON"},
  };
  for (const auto& c : cases) {
    const auto findings = PodFindings(PodWith(c.changes));
    ASSERT_EQ(findings.size(), 1) << c.fix;
    EXPECT_EQ(findings[0].fix, c.fix);
  }
}

TEST(PodFindings, AreStricterOnlyWhereACrdIs) {
  const struct {
    const char* field;
    const char* value;
  } cases[] = {
      {"resources", "{limits: {memory: ' 1Gi'}}"},
      {"resources", "{limits: {memory: Gi}}"},
      {"args", "[null]"},
      {"livenessProbe", "{httpGet: {port: 1, httpHeaders: [{name: A}]}}"},
  };
  for (const auto& c : cases) {
    const std::string pointer = std::string("/spec/replicaSpecs/0/template/spec/containers/0/") + c.field;
    EXPECT_NE(Gate().Create(With(Example("tfjob-2017"), pointer, c.value)).decision, Decision::kDeny) << c.value;
    EXPECT_EQ(JudgePod(fmt::format("containers: [{{name: a, image: b, {}: {}}}]", c.field, c.value)).decision,
              Decision::kDeny)
        << c.value;
  }
}

TEST(PodFindings, RefuseAQuantityWithALineBreakEvenWithNoCrd) {
  const Json job = With(Example("tfjob-2017"), "/spec/replicaSpecs/0/template/spec/containers/0/resources",
                        R"({limits: {memory: "1Gi\n"}})");
  EXPECT_EQ(Gate().Create(job).decision, Decision::kDeny);
}

TEST(PodFindings, LeaveAMissingSpecToTheKind) { EXPECT_TRUE(PodFindings(Yaml("{metadata: {}}")).empty()); }

TEST(PodFindings, AddNothingToAMistypedField) {
  const char* const specs[] = {
      "{containers: {name: a, image: b}}",
      "{containers: [busybox]}",
      "{containers: [{name: a, image: b, volumeMounts: [{name: v, mountPath: /v}]}], volume: [{name: v}]}",
      "{containers: [{name: a, image: b, volumeMounts: [{name: v, mountPath: /v}]}], volumes: {name: v}}",
      "{containers: [{name: a, image: b, securityContext: {procMount: Unmasked}}], hostUsers: 'false'}",
      R"({containers: [{name: a, image: b, lifecycle: {preStop: {sleep: {seconds: 50}}}}],
          terminationGracePeriodSeconds: '60'})",
      "{containers: [{name: a, image: b, resources: {requests: {nvidia.com/gpu: 1}, limits: [1]}}]}",
      "{containers: [{name: a, image: b, livenessProbe: {httpget: {port: 1}}}]}",
      "{containers: [{name: a, image: b}], tolerations: [{operator: true}]}",
  };
  for (const char* spec : specs) {
    const Strings found = Summary(JudgePod(spec));
    ASSERT_EQ(found.size(), 1) << spec;
    EXPECT_TRUE(found[0].starts_with("error schema/")) << found[0];
  }
}

}  // namespace
}  // namespace jobgate::test
