#include "validate/pod/pod_cases.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "validate/pod/pod_rules.h"

namespace jobgate::test {
namespace {

Json FlowMap(std::string_view inside) { return Yaml(fmt::format("{{{}}}", inside)); }

std::string Brief(const Finding& finding) {
  std::string path = finding.path.str();
  for (const std::string_view prefix : {"spec.", "containers[0]."}) {
    if (path.starts_with(prefix)) path.erase(0, prefix.size());
  }
  return fmt::format("{}{} {}", finding.severity == Severity::kWarning ? "warning " : "",
                     finding.rule.substr(finding.rule.find('/') + 1), path);
}

}  // namespace

std::vector<Finding> PodFindings(const Json& pod_template, const PodAdditions& added) {
  const Tree tree(pod_template);
  const EmptyContext context;
  Workload job(tree.root(), "default", context);
  job.roles.emplace_back("worker", tree.root(), tree.root()).added = added;
  Findings findings;
  RunRules(PodRules(), job, nullptr, findings);
  return findings.Take();
}

Json PodWith(const PodChanges& changes) {
  Json container = FlowMap("name: main, image: busybox");
  container.merge_patch(FlowMap(changes.container));
  Json spec = {{"containers", Json::array({container})}};
  spec.merge_patch(FlowMap(changes.spec));
  return {{"metadata", FlowMap(changes.metadata)}, {"spec", spec}};
}

void ExpectPodCases(std::initializer_list<PodCase> cases, const PodAdditions& added) {
  for (const PodCase& c : cases) {
    Strings found;
    for (const Finding& finding : PodFindings(PodWith(c.changes), added)) {
      found.push_back(Brief(finding));
      EXPECT_NE(finding.fix, "") << c.name;
    }
    EXPECT_EQ(Join(found, "; "), c.expected) << c.name;
  }
}

}  // namespace jobgate::test
