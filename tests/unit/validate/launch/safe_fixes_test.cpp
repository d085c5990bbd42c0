#include <gmock/gmock.h>

#include "base/failure.h"
#include "base/text.h"
#include "lint/input/objects.h"
#include "lint/locator.h"
#include "validate/launch/jobs.h"

namespace jobgate::test {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string FixesFor(const Json& job) {
  Strings fixes;
  for (const Finding& finding : Gate().Create(job).findings) fixes.push_back(finding.fix);
  return Join(fixes, "; ");
}

TEST(SafeFixes, ShowWhatAPodsAuthorMeant) {
  const struct {
    const char* container;
    const char* spec;
    const char* fix;
  } cases[] = {
      {"resources: {gpu: 8}", "", "write limits: {nvidia.com/gpu: 8}"},
      {"resources: {memory: 64Gi}", "", "write requests: {memory: 64Gi}"},
      {"resources: {rdma/hca: 1}", "", "move it under limits"},
      {"gpus: 2", "", "write resources: {limits: {nvidia.com/gpu: 2}}"},
      {"", "volumes: [{name: shm, pvc: data}]", "write persistentVolumeClaim: {claimName: data}"},
      {"", "volumes: [{name: shm, pvc: {claimName: data}}]", "write persistentVolumeClaim: {claimName: data}"},
      {"command: python a.py --lr 0.1", "", R"(write command: ["python", "a.py", "--lr", "0.1"])"},
      {"command: pip install a && python a.py", "", R"(write command: ["sh", "-c", "pip install a && python a.py"])"},
      {"command: [python], args: a.py --fast", "", R"(write one item for each word: ["a.py", "--fast"])"},
      {"command: [sh, -c], args: a.py --fast", "", R"(write it as a list of one item, with "- " before it)"},
      {"env: {LR: high}", "", "write it as a list, with each item as - {name: NAME, value: TEXT}"},
      {"env: [LR=high]", "", "write it as {name: NAME, value: TEXT}"},
      {"ports: [8080]", "", "write it as {containerPort: ...}"},
      {"frobnicate: {}", "", "remove it"},
  };
  for (const auto& [container, spec, fix] : cases) EXPECT_EQ(FixesFor(JobSetOf(LaunchPod(container, spec), 1)), fix);
  EXPECT_THAT(FixesFor(JobSetOf(LaunchPod("frobnicate: 3"), 1)), Not(HasSubstr("remove")));
}

TEST(SafeFixes, ShowWhereATrainJobKeepsIt) {
  const auto with = [](const char* pointer, const char* value) {
    return FixesFor(With(Example("trainjob"), pointer, value));
  };
  EXPECT_EQ(with("/spec/trainer/nodes", "4"), "write numNodes: 4");
  EXPECT_EQ(with("/spec/trainer/resources", "{limits: {cpu: 1}}"), "rename it to resourcesPerNode");

  // The patch that the fix shows must itself be valid, once its gaps are filled.
  const auto obeyed = [](std::string fix, const Strings& fillings) {
    for (const std::string& filling : fillings) fix.replace(fix.find("..."), 3, filling);
    return Summary(Gate().Create(With(Example("trainjob"), "/spec/runtimePatches", fix.substr(fix.find('[')))));
  };
  EXPECT_EQ(obeyed(with("/spec/nodeSelector", "{a: b}"), {"{a: b}"}), Strings{});
  EXPECT_EQ(obeyed(with("/spec/trainer/volumeMounts", "[{name: a}]"),
                   {"[{name: a, emptyDir: {}}]", "[{name: a, mountPath: /a}]"}),
            Strings{});
}

TEST(SafeFixes, SendNothingToAPlaceWhereItWouldBeLost) {
  const struct {
    const char* example;
    const char* pointer;
    const char* value;
    const char* fix;
  } cases[] = {
      {"rayjob", "/spec/command", "[python, a.py]", "rename it to entrypoint, and write it as one line"},
      {"rayjob", "/spec/image", "a", "put image in the containers of headGroupSpec and workerGroupSpecs"},
      {"raycluster", "/spec/env", "[{name: A}]", "put env in the containers of headGroupSpec and workerGroupSpecs"},
      {"batch-job", "/spec/resources", "{limits: {nvidia.com/gpu: 1}}", "move it into a container of the pod template"},
      {"batch-job", "/spec/template/spec/gpus", "4", "write resources: {limits: {nvidia.com/gpu: 4}} in a container"},
  };
  for (const auto& [example, pointer, value, fix] : cases)
    EXPECT_EQ(FixesFor(With(Example(example), pointer, value)), fix);
}

TEST(SafeFixes, NeverWidenAPolicy) {
  for (const char* key : {"mach", "matches", "selector", "whichJobs"}) {
    EXPECT_THAT([&] { PolicyOf(fmt::format("{}: {{namespaces: [a]}}", key)); },
                testing::ThrowsMessage<Failure>(testing::AllOf(HasSubstr("match"), Not(HasSubstr("remove")))));
  }
}

TEST(SafeFixes, QuoteAValueAsItWasWritten) {
  for (const std::string written : {"3e-4", "3.10", "yes", "0755", "7"}) {
    std::string text = DumpJson(JobSetOf(LaunchPod("env: [{name: LR, value: GAP}]"), 1));
    text.replace(text.find("\"GAP\""), 5, " " + written).insert(0, "# YAML\n");
    const std::vector<SourceDocument> documents = ReadDocuments(text);
    Result result;
    Locator(text, Dialect::kKubectl)
        .Attach(Gate().Create(documents.at(0).value->ToJson()).findings, documents.at(0), {}, result);
    ASSERT_EQ(result.findings.size(), 1);
    EXPECT_EQ(result.findings[0].finding.message, "value must be a string, not " + written);
    EXPECT_THAT(result.findings[0].finding.fix, HasSubstr('"' + written + '"'));
  }
}

}  // namespace
}  // namespace jobgate::test
