#include <gtest/gtest.h>

#include "base/text.h"
#include "validate/pod/pod_cases.h"

namespace jobgate::test {
namespace {

TEST(PodEnv, JudgesNamesAndSources) {
  ExpectPodCases({
      {"any printable name", {"env: [{name: '1 a.b-c'}]"}, ""},
      {"no name", {"env: [{value: a}]"}, "env env[0].name"},
      {"equals sign", {"env: [{name: A=b}]"}, "env env[0].name"},
      {"no source", {"env: [{name: A, valueFrom: {}}]"}, "env env[0].valueFrom"},
      {"a source of a newer Kubernetes", {"env: [{name: A, valueFrom: {vaultRef: {}}}]"}, ""},
      {"value too",
       {"env: [{name: A, value: b, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]"},
       "env env[0].valueFrom"},
      {"empty value", {"env: [{name: A, value: '', valueFrom: {fieldRef: {fieldPath: spec.host}}}]"}, ""},
      {"field path",
       {"env: [{name: A, valueFrom: {fieldRef: {fieldPath: status.podIp}}}]"},
       "env env[0].valueFrom.fieldRef.fieldPath"},
      {"all labels",
       {"env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.labels}}}]"},
       "env env[0].valueFrom.fieldRef.fieldPath"},
      {"overlapping brackets",
       {R"(env: [{name: A, valueFrom: {fieldRef: {fieldPath: "metadata.labels[']"}}}])"},
       "env env[0].valueFrom.fieldRef.fieldPath"},
      {"annotation in any case",
       {R"(env: [{name: A, valueFrom: {fieldRef: {fieldPath: "metadata.annotations['A.b/c']"}}}])"},
       ""},
      {"GPUs",
       {"env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.nvidia.com/gpu}}}]"},
       "env env[0].valueFrom.resourceFieldRef.resource"},
      {"divisor 1000",
       {"env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1000}}}]"},
       ""},
      {"divisor 1024",
       {"env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1024}}}]"},
       "env env[0].valueFrom.resourceFieldRef.divisor"},
      {"divisor 1e3",
       {"env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: '1e3'}}}]"},
       "env env[0].valueFrom.resourceFieldRef.divisor"},
      {"key",
       {"env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: a/b}}}]"},
       "env env[0].valueFrom.secretKeyRef.key"},
      {"prefix alone", {"envFrom: [{prefix: A}]"}, "env envFrom[0]"},
      {"name", {"envFrom: [{secretRef: {name: My_Secret}}]"}, "env envFrom[0].secretRef.name"},
      {"name as a prefix", {"envFrom: [{secretRef: {name: secret-}}]"}, ""},
  });
}

TEST(PodEnv, WarnsOfCredentialsWithoutShowingThem) {
  const struct {
    const char* name;
    std::string value;
    bool warns;
  } cases[] = {
      {"DB_PASSWORD", "hunter2", true},
      {"wandb_api_key", "0123456789abcdef", true},
      {"AWS_SECRET_ACCESS_KEY", "abc/DEF+ghi0123", true},
      {"HF_TOKEN", "hf_abcdefgh", true},
      {"HUB", "hf_" + std::string(30, 'Q'), true},
      {"TRACKING_URI", "postgresql://ml:s3cr3t@db/runs", true},
      {"TRACKING_URI", "postgresql://ml:$(DB_PASSWORD)@db/runs", false},
      {"ENDPOINT", "https://example.com:8443/a@b", false},
      {"HF_TOKEN", "", false},
      {"HF_TOKEN", "$(FROM_SECRET)", false},
      {"HF_TOKEN", "<your token>", false},
      {"HF_TOKEN", "hf_xxxxxxxxxxxx", false},
      {"API_KEY", "/var/run/secrets/key", false},
      {"ASK_PASSWORD", "false", false},
      {"EOS_TOKEN", "END_OF_TEXT", false},
      {"STORAGE_SECRET", "bucket-credentials", false},
      {"MAX_TOKENS", "1000000000", false},
      {"TOKENIZER", "meta-llama/Llama-3-8B", false},
      {"CACHE", "hf_datasets_cache_folder", false},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.value);
    const auto findings = PodFindings(PodWith({fmt::format("env: [{{name: {}, value: '{}'}}]", c.name, c.value)}));
    ASSERT_EQ(findings.size(), c.warns ? 1 : 0);
    if (!c.warns) continue;
    EXPECT_EQ(findings[0].rule, "pod/plain-credential");
    EXPECT_EQ((findings[0].message + findings[0].fix).find(c.value), std::string::npos);
  }
}

TEST(PodEnv, HidesAValueWrittenIntoTheName) {
  const auto findings = PodFindings(PodWith({"env: [{name: TOKEN=hunter2}]"}));
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].message, R"(the variable name has "=" after "TOKEN")");
}

}  // namespace
}  // namespace jobgate::test
