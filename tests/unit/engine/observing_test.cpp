#include <gmock/gmock.h>

#include "support/judge.h"

namespace jobgate::test {
namespace {

Verdict Observed(std::string_view policy, const Json& job) {
  Gate gate(policy);
  gate.from_file = false;
  Settings settings = gate.settings();
  settings.observe = true;
  return Validate(gate.RequestFor(job), settings, gate.context);
}

TEST(Observing, AuditsEachErrorAndKeepsWhatItsPolicyAsksFor) {
  const std::pair<const char*, Action> actions[] = {
      {"Deny", Action::kDeny}, {"MarkFailed", Action::kMarkFailed}, {"Warn", Action::kWarn}, {"Audit", Action::kAudit}};
  for (const auto& [name, action] : actions) {
    const Verdict verdict = Observed(fmt::format("{{action: {}, limits: {{replicas: 1}}}}", name), Example("jaxjob"));
    EXPECT_EQ(verdict.decision, Decision::kAllow);
    ASSERT_EQ(verdict.findings.size(), 1) << name;
    EXPECT_EQ(verdict.findings[0].action, Action::kAudit);
    EXPECT_EQ(verdict.findings[0].observed, action);
  }
}

TEST(Observing, AuditsAnErrorThatComesOfADefaultInSilence) {
  const Verdict verdict = Observed(R"yaml(
defaults: {labels: {site: west}}
limits: {replicas: 1}
custom: [{name: no-site, expression: "!('site' in object.metadata.?labels.orValue({}))", message: m, fix: f}]
)yaml",
                                   Example("jaxjob"));
  ASSERT_EQ(verdict.findings.size(), 2);
  EXPECT_EQ(verdict.findings[0].observed, Action::kDeny);
  EXPECT_EQ(verdict.findings[1].rule, "custom/no-site");
  EXPECT_EQ(verdict.findings[1].action, Action::kAudit);
  EXPECT_EQ(verdict.findings[1].observed, std::nullopt);
}

}  // namespace
}  // namespace jobgate::test
