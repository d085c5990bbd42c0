#include <gmock/gmock.h>

#include "base/failure.h"
#include "base/text.h"
#include "policy/job_model.h"
#include "support/judge.h"
#include "support/values.h"

namespace jobgate::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string ExpressionRule(std::string_view target, std::string_view expression, std::string_view more = "message: m") {
  return fmt::format("custom: [{{name: r, target: {}, expression: {}, fix: f, {}}}]", target, DumpJson(expression),
                     more);
}

Json GpuWorkers(int count, std::string_view image = "r.io/a:1") {
  return Yaml(fmt::format(R"(
    apiVersion: kubeflow.org/v1
    kind: JAXJob
    metadata: {{name: fit}}
    spec:
      jaxReplicaSpecs:
        Worker:
          replicas: {}
          template:
            spec:
              containers: [{{name: jax, image: "{}", resources: {{limits: {{nvidia.com/gpu: 8, cpu: "64"}}}}}}])",
                          count, image));
}

Strings CustomFindings(const Verdict& verdict) {
  Strings lines = Summary(verdict);
  std::erase_if(lines, [](const std::string& line) { return line.find(" custom/") == std::string::npos; });
  return lines;
}

TEST(PolicyExpression, SeesOneModelOfEveryKind) {
  const std::string model =
      "job.pods == job.roles.map(r, r.replicas).sum() && job.gpus == job.roles.map(r, r.replicas * r.gpus).sum() && "
      "job.kind == object.kind && role in job.roles && role.pod == pod && container in pod.spec.containers && "
      "oldObject == null && request.userInfo.groups == [] && namespaceObject.metadata.name == 'default'";
  for (const std::string& name : kJobExamples) {
    if (name == "trainjob") continue;  // It needs its runtime, and has its own test.
    const std::string init = "container in pod.spec.?initContainers.orValue([]) || ";
    EXPECT_THAT(CustomFindings(Gate(ExpressionRule("container", init + model)).Create(Example(name))), IsEmpty())
        << name;
    EXPECT_THAT(CustomFindings(Gate(ExpressionRule("container", "!(" + model + ")")).Create(Example(name))),
                testing::Not(IsEmpty()))
        << name;
  }
}

TEST(PolicyExpression, CountsSharedMemoryWhoeverMountsIt) {
  const std::string rule = ExpressionRule("role", "role.gpus == 0 || role.sharedMemory");
  EXPECT_EQ(Gate(rule).Create(GpuWorkers(2)).decision, Decision::kDeny);
  EXPECT_EQ(Gate(rule + "\ndefaults: {sharedMemory: true}").Create(GpuWorkers(2)).decision, Decision::kAllow);
  EXPECT_THAT(CustomFindings(Gate(rule).Create(Example("raycluster"))), IsEmpty());
}

TEST(PolicyExpression, ReadsResourcesAsQuantities) {
  for (const char* holds :
       {"job.resources.cpu == quantity('128')", "role.resources.cpu.asInteger() == 64",
        "pod.resources == role.resources", "container.resources.limits.cpu.isGreaterThan(quantity('63'))",
        "container.resources['cpu'] == quantity('64')",
        "quantity(pod.spec.containers[0].resources.limits['nvidia.com/gpu']).asInteger() == 8"}) {
    EXPECT_THAT(CustomFindings(Gate(ExpressionRule("container", holds)).Create(GpuWorkers(2))), IsEmpty()) << holds;
  }
}

TEST(PolicyExpression, PointsAtWhatItReadLast) {
  const std::string worker = "error custom/r spec.jaxReplicaSpecs.Worker";
  const auto where = [](std::string_view target, std::string_view expression) {
    return CustomFindings(Gate(ExpressionRule(target, expression)).Create(GpuWorkers(2)));
  };
  EXPECT_THAT(where("object", "job.gpus <= 8"), ElementsAre(worker + ".replicas"));
  EXPECT_THAT(where("role", "role.gpus <= 4"), ElementsAre(worker + ".template.spec.containers[0].resources"));
  EXPECT_THAT(where("pod", "pod.spec.containers.all(c, c.image == 'x')"),
              ElementsAre(worker + ".template.spec.containers[0].image"));
  EXPECT_THAT(where("pod", "pod.spec.containers.exists(c, c.name == 'x')"),
              ElementsAre(worker + ".template.spec.containers"));
  EXPECT_THAT(where("object", "job.gpus <= 8 || object.metadata.?annotations.?ticket.hasValue()"),
              ElementsAre("error custom/r metadata"));
}

TEST(PolicyExpression, SaysWhyItFailedAndTakesAMessageExpression) {
  const auto message = [](std::string_view expression, std::string_view more) {
    return Gate(ExpressionRule("object", expression, more)).Create(GpuWorkers(2)).findings.back().message;
  };
  EXPECT_EQ(message("object.metadata.labels.team == 'a'", "message: m"),
            R"(m: the rule cannot be evaluated, since object.metadata has no key "labels")");
  EXPECT_THAT(message("object.spec", "message: m"), HasSubstr("of type map, not bool"));
  EXPECT_EQ(message("false", R"(messageExpression: "'%d GPUs\\n'.format([job.gpus]) + 'x'")"), "16 GPUs\\nx");
  EXPECT_EQ(message("false", "messageExpression: object.absent, message: m"), "m");
}

TEST(PolicyExpression, IsCheckedWhenThePolicyLoads) {
  const std::pair<std::string, std::string> cases[] = {
      {ExpressionRule("object", "job.gpu > 1"), R"(line 1, column 5: job has no field "gpu"; did you mean "gpus"?)"},
      {ExpressionRule("object", "job.roles.all(r, r.replica > 1)"), R"(did you mean "replicas"?)"},
      {ExpressionRule("object", "role.gpus > 1"), "set the rule's target"},
      {ExpressionRule("object", "job.gpus"), "the result must be a bool, not int"},
      {ExpressionRule("object", "true", "schema: {}, message: m"), "either an expression or a schema"},
      {ExpressionRule("object", "true", "severity: error"), "has no message"},
  };
  for (const auto& each : cases) {
    EXPECT_THAT([&] { PolicyOf(each.first); }, testing::ThrowsMessage<Failure>(HasSubstr(each.second)));
  }
}

TEST(PolicyExpression, ForgivesAStoredJobUnlessTheUpdateWorsensIt) {
  const Gate size(ExpressionRule("object", "job.gpus <= 64 || object.metadata.?annotations.?ticket.hasValue()"));
  EXPECT_EQ(size.Update(With(GpuWorkers(10), "/metadata/annotations", "{note: a}"), GpuWorkers(10)).decision,
            Decision::kAllow);
  EXPECT_EQ(size.Update(GpuWorkers(9), GpuWorkers(10)).decision, Decision::kAllow);
  EXPECT_EQ(size.Update(GpuWorkers(11), GpuWorkers(10)).decision, Decision::kDeny);
  const Gate image(ExpressionRule("container", "container.image.startsWith('good.io/')"));
  EXPECT_EQ(image.Update(GpuWorkers(3), GpuWorkers(2)).decision, Decision::kAllow);
  EXPECT_EQ(image.Update(GpuWorkers(2, "r.io/b:1"), GpuWorkers(2)).decision, Decision::kDeny);
  const Gate cpus(ExpressionRule("role", "role.resources.cpu.asInteger() <= role.gpus"));
  const auto with_cpus = [](std::string_view count) {
    return With(GpuWorkers(2), "/spec/jaxReplicaSpecs/Worker/template/spec/containers/0/resources/limits/cpu", count);
  };
  EXPECT_EQ(cpus.Update(with_cpus("63"), GpuWorkers(2)).decision, Decision::kAllow);
  EXPECT_EQ(cpus.Update(with_cpus("65"), GpuWorkers(2)).decision, Decision::kDeny);
  const Gate frozen(ExpressionRule("object", "oldObject == null || object.spec == oldObject.spec"));
  EXPECT_EQ(frozen.Create(GpuWorkers(2)).decision, Decision::kAllow);
  EXPECT_EQ(frozen.Update(GpuWorkers(1), GpuWorkers(2)).decision, Decision::kDeny);
}

TEST(PolicyExpression, PointsAtATrainJobsOwnValueAndBlamesNoUnknownRuntime) {
  const Json job = Example("trainjob", "spec: {trainer: {image: 'r.io/own:1', resourcesPerNode: {limits: {cpu: 64}}}}");
  const Json runtime =
      With(Example("clustertrainingruntime"), "/metadata/name", DumpJson(job["spec"]["runtimeRef"]["name"]));
  const std::string schema = "custom: [{name: r, target: container, message: m, fix: f, schema: ";
  const std::pair<std::string, std::string> cases[] = {
      {ExpressionRule("container", "container.image != 'r.io/own:1'"), "image"},
      {ExpressionRule("role", "role.resources.cpu.asInteger() < 64"), "resourcesPerNode"},
      {schema + "{properties: {image: {not: {const: 'r.io/own:1'}}}}}]", "image"},
      {schema + "{properties: {resources: {properties: {limits: {properties: {cpu: {maximum: 12}}}}}}}}]",
       "resourcesPerNode.limits.cpu"},
      {schema + "{properties: {resources: {properties: {limits: {required: [example.com/fpga]}}}}}}]",
       "resourcesPerNode.limits"},
      {schema + "{not: {properties: {image: {pattern: own}}}}}]", "image"},
      {schema + "{properties: {resources: {required: [claims]}}}}]", "resourcesPerNode"},
  };
  for (const auto& [rule, field] : cases) {
    Gate gate(rule);
    EXPECT_THAT(CustomFindings(gate.Create(job)), ElementsAre(HasSubstr("spec.trainer." + field))) << rule;
    gate.context.Add("clustertrainingruntimes.trainer.kubeflow.org", runtime);
    EXPECT_THAT(CustomFindings(gate.Create(job)), ElementsAre(HasSubstr("spec.trainer." + field))) << rule;
  }
  for (const char* unknowable :
       {"job.roles.all(r, has(r.pod.spec.volumes))", "job.roles.all(r, r.pod.spec.volumes.size() > 0)"}) {
    EXPECT_THAT(CustomFindings(Gate(ExpressionRule("object", unknowable)).Create(job)), IsEmpty()) << unknowable;
  }
}

TEST(PolicyExpression, ACostlyRuleIsAFindingOfItsOwnPolicy) {
  const Verdict verdict =
      Gate(ExpressionRule("object", "lists.range(job.gpus * 100).all(a, lists.range(job.gpus * 100).all(b, true))"))
          .Create(GpuWorkers(2));
  EXPECT_EQ(verdict.decision, Decision::kDeny);
  EXPECT_THAT(verdict.findings.back().message, HasSubstr("costs too much"));
}

TEST(NodeValues, AreWhatSelectorAndAffinityAllowTogether) {
  const auto values = [](std::string_view selector, std::string_view terms) {
    const Json spec = Yaml(
        fmt::format("{{nodeSelector: {}, affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: "
                    "{{nodeSelectorTerms: {}}}}}}}}}",
                    selector, terms));
    return AllowedNodeValues(Tree(spec).root());
  };
  const std::string a_or_b = "{matchExpressions: [{key: k, operator: In, values: [a, b]}]}";
  EXPECT_EQ(values("{k: a}", "[]"), Yaml("{k: [a]}"));
  EXPECT_EQ(values("{k: a}", "[" + a_or_b + "]"), Yaml("{k: [a]}"));
  EXPECT_EQ(values("{k: c}", "[" + a_or_b + "]"), Yaml("{k: []}"));
  EXPECT_EQ(values("{}", "[" + a_or_b +
                             ", {matchExpressions: [{key: k, operator: In, values: [c, d]}, {key: k, operator: NotIn, "
                             "values: [d]}]}]"),
            Yaml("{k: [a, b, c]}"));
  EXPECT_EQ(values("{}", "[" + a_or_b + ", {matchExpressions: [{key: other, operator: Exists}]}]"),
            Yaml("{k: [a, b, '*']}"));
}

}  // namespace
}  // namespace jobgate::test
