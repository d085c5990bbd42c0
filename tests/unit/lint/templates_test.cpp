#include <gmock/gmock.h>

#include "lint/linting.h"
#include "lint/outline.h"
#include "support/values.h"

namespace jobgate::test {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::MatchesRegex;

std::vector<Result> LintText(std::string text, bool named, std::string_view policy = "{}") {
  const PolicySet policies = PolicyOf(policy);
  return LintFile(InMemory(std::move(text), named), {.settings = {.policies = &policies}, .ignore_comments = true},
                  EmptyContext());
}
std::vector<Result> InFolder(std::string text, std::string_view policy = "{}") {
  return LintText(std::move(text), false, policy);
}
std::vector<Result> AsNamed(std::string text) { return LintText(std::move(text), true); }

TEST(Placeholders, AnyValueOfAValidJobMayBeOne) {
  for (const std::string& name : kValidJobs) {
    const Json valid = Example(name);
    for (const Json::json_pointer& place : PlacesIn(valid)) {
      if (valid[place].is_structured()) continue;
      Json job = valid;
      job[place] = "${VALUE}";
      const std::vector<Result> results = LintFile(InMemory(DumpJson(job), false), {}, EmptyContext());
      EXPECT_THAT(Outcome(results), IsEmpty()) << name << place;
      EXPECT_EQ(results[0].verdict(), "allow") << name << place;
    }
  }
}

TEST(Placeholders, AreErrorsInANamedFileButNotInCommands) {
  const std::string text = JobWithContainer(
      "- name: pytorch\n  image: ${REGISTRY}/fit:1\n  command: [sh, -c, 'echo $HOME ${RANK}']\n"
      "  env: [{name: P, value: '$PATH:/bin'}]\n  resources: {limits: {nvidia.com/gpu: $GPUS}}");
  const std::vector<Result> results = AsNamed(text);
  EXPECT_THAT(Outcome(results), ElementsAre(HasSubstr("12 input/placeholder"), HasSubstr("15 input/placeholder")));
  EXPECT_THAT(results[0].findings[0].finding.message, HasSubstr("\"${REGISTRY}\" is a placeholder"));
  EXPECT_THAT(InFolder(text)[0].placeholders, ElementsAre("$GPUS", "${REGISTRY}"));
}

TEST(Placeholders, TheRestOfTheJobIsJudged) {
  const std::string text = JobWithContainer(
      "- name: pytorch\n  image: $IMAGE\n  imagePullPolcy: $POLICY\n  resources: {requests: {nvidia.com/gpu: "
      "${GPUS}}}\n"
      "  securityContext: {privileged: true}\n  volumeMounts: [{name: data, mountPath: /d}]\n"
      "volumes: [{name: $VOLUME, emptyDir: {}}]");
  EXPECT_THAT(Outcome(InFolder(text, "{forbidPrivileged: true}")),
              ElementsAre(HasSubstr("13 schema/unknown-field"), HasSubstr("14 pod/resources"),
                          HasSubstr("15 policy/privileged")));
}

TEST(Placeholders, ALimitIsUncheckedOnlyIfItDependsOnOne) {
  Json job = Yaml(
      JobWithContainer("- {name: pytorch, image: $IMAGE, resources: {limits: {nvidia.com/gpu: 8, memory: '${M}Gi'}}}"));
  Json& roles = job["spec"]["pytorchReplicaSpecs"];
  roles["Worker"] = With(roles["Master"], "/replicas", "$NODES");
  const auto judged = [&](std::string_view policy) { return InFolder(DumpJson(job), policy)[0]; };
  for (const auto& [policy, rule] : {std::pair("limits: {resources: {nvidia.com/gpu: 64}}", "policy/resources"),
                                     {"limits: {podResources: {memory: 1Ti}}", "policy/pod-resources"},
                                     {"limits: {replicas: 4}", "policy/replicas"},
                                     {"allowedRegistries: [r.io]", "policy/registry"}}) {
    EXPECT_EQ(judged(policy).verdict(), "allow") << policy;
    EXPECT_THAT(judged(policy).unchecked, HasSubstr(fmt::format("{} cannot be checked", rule)));
    EXPECT_THAT(Outcome({judged(policy)}), testing::Contains(HasSubstr("gate/unchecked"))) << policy;
  }
  EXPECT_EQ(judged("limits: {podResources: {nvidia.com/gpu: 8}}").unchecked, "");
  // However few workers there are.
  const Result over = judged("{limits: {resources: {nvidia.com/gpu: 4}}, rules: {launch/shared-memory: off}}");
  ASSERT_EQ(over.findings.size(), 1);
  EXPECT_THAT(over.findings[0].finding.message, HasSubstr("Master 1 \u00d7 8 = 8 GPUs"));
}

TEST(Placeholders, ACustomRuleThatReadsANameIsUnchecked) {
  const std::string job = JobWithContainer("- {name: pytorch, image: $IMAGE}");
  const auto with_rule = [&](std::string_view schema) {
    return InFolder(
        job, fmt::format("custom: [{{name: own, target: container, message: m, fix: f, schema: {}}}]", schema))[0];
  };
  const Result about_image = with_rule("{properties: {image: {pattern: '^r.io/'}}}");
  EXPECT_EQ(about_image.verdict(), "allow");
  EXPECT_THAT(about_image.unchecked, HasSubstr("custom/own cannot be checked"));
  EXPECT_EQ(with_rule("{required: [command]}").verdict(), "deny");
}

TEST(Placeholders, MayKeepAFileFromParsing) {
  const std::string in_flow = JobWithContainer("- {name: pytorch, image: a:1, args: [--n=${N:-1}], tty: maybe}");
  EXPECT_THAT(Outcome(AsNamed(in_flow)), ElementsAre("11 input/placeholder "));
  const Result masked = InFolder(in_flow)[0];
  ASSERT_EQ(masked.findings.size(), 1);
  EXPECT_THAT(masked.findings[0].excerpt, HasSubstr("[--n=${N:-1}], tty: maybe"));
  EXPECT_EQ(masked.findings[0].position.column, masked.findings[0].excerpt.find("tty") + 1);
  EXPECT_THAT(masked.placeholders, ElementsAre("${N:-1}"));

  const std::string whole_lines = JobWithContainer("- name: pytorch\n  ${MORE}\n\n  image: a:1");
  EXPECT_THAT(Outcome(AsNamed(whole_lines)), ElementsAre(EndsWith("input/placeholder ")));
  EXPECT_TRUE(InFolder(whole_lines)[0].is_template);
}

TEST(Placeholders, ASkyPilotTasksOwnVariablesAreNone) {
  const std::string task = "envs: {BUCKET: data, N: 2}\nfile_mounts:\n  /d: s3://${BUCKET}/$SPLIT\nrun: echo $RANK\n";
  EXPECT_THAT(Outcome(AsNamed(task)), IsEmpty());
  EXPECT_THAT(InFolder(task)[0].placeholders, IsEmpty());
  EXPECT_THAT(Outcome(InFolder(task + "num_nodes: $N\n")), ElementsAre("5 schema/type num_nodes"));
  EXPECT_THAT(Outcome(AsNamed(task + "num_nodes: $NODES\n")), ElementsAre("5 input/placeholder num_nodes"));
  const Result open =
      InFolder(task + "resources: {accelerators: H100:${GPUS}}\n", "limits: {resources: {nvidia.com/gpu: 8}}")[0];
  EXPECT_EQ(open.verdict(), "allow");
  EXPECT_THAT(open.unchecked, HasSubstr("policy/resources"));
  EXPECT_THAT(Outcome(InFolder(task + "volumes: {/v: ${BUCKET}}\n")), ElementsAre("5 input/syntax "));
}

TEST(Placeholders, AStandInIsOneWhereARuleObjectsToIt) {
  for (const char* image : {"<image>", "gcr.io/PROJECT_ID/train:1", "<your registry>/a:1", "YOUR_IMAGE"}) {
    const std::string text = JobWithContainer(fmt::format("- name: pytorch\n  image: {}", image));
    EXPECT_THAT(Outcome(InFolder(text)), IsEmpty()) << image;
    EXPECT_EQ(InFolder(text)[0].placeholders.size(), 1) << image;
    EXPECT_THAT(Outcome(AsNamed(text)), ElementsAre(HasSubstr("pod/image-reference"))) << image;
    EXPECT_THAT(Outcome(InFolder(text, "allowedRegistries: [r.io]")), ElementsAre(HasSubstr("gate/unchecked")));
  }
  EXPECT_THAT(Outcome(InFolder(JobWithContainer("- {name: pytorch, image: team/BERT:1}"))),
              ElementsAre(HasSubstr("pod/image-reference")));
  EXPECT_EQ(InFolder(JobWithContainer("- {name: pytorch, image: a:1}\n- {name: SIDE_CAR, image: a:1}"))[0].verdict(),
            "deny");
}

TEST(Templates, WhatParsesIsJudgedWithItsBracesAsPlaceholders) {
  for (const char* image : {"'{{ image }}'", "a:{{ tag }}"}) {
    const std::string text =
        JobWithContainer(fmt::format("- name: pytorch\n  image: {}\n  resources: {{limits: {{cpu: 8}}}}", image));
    EXPECT_THAT(Outcome(InFolder(text)), IsEmpty());
    EXPECT_EQ(InFolder(text)[0].placeholders.size(), 1);
    EXPECT_THAT(Outcome(InFolder(text, "limits: {resources: {cpu: 4}}")), ElementsAre(HasSubstr("policy/resources")));
  }
}

TEST(Templates, AMistakeBesideBracesIsAMistake) {
  for (const char* lines : {"  args: [--prompt, '{{ question }}'\n  tty: true", "  args: ['{{ a }}']\n   tty: true",
                            "   tty: true\n  workingDir: {{ folder }}", "  # {{ a }}\n\ttty: true"}) {
    const std::vector<Result> results =
        InFolder(JobWithContainer(fmt::format("- name: pytorch\n  image: a:1\n{}", lines)));
    ASSERT_THAT(Outcome(results), ElementsAre(HasSubstr("input/syntax"))) << lines;
    EXPECT_THAT(results[0].findings[0].finding.message, testing::Not(HasSubstr("template")));
  }
  EXPECT_THAT(Outcome(InFolder("num_nodes: 2\nenvs: {A: '{{ a }}'\nrun: a")), ElementsAre(HasSubstr("input/syntax")));
}

TEST(Templates, BracesLeaveAFileOutOnlyIfTheyKeepItFromParsing) {
  for (const char* lines :
       {"- name: pytorch\n  image: {{ .Values.image }}", "- name: pytorch\n  image: \"{{ \"a\" }}\"",
        "- name: pytorch\n  env: {{- include \"a\" . | nindent 4 }}\n    - name: A",
        "{{- $a := dict\n  \"b\" 1 }}\n- name: pytorch",
        "{%- for c in containers %}\n- name: pytorch\n{%- endfor %}"}) {
    const Result result = InFolder(JobWithContainer(lines))[0];
    EXPECT_TRUE(result.is_template && !result.judged() && result.findings.empty()) << lines;
  }
  const std::string chat = "- name: pytorch\n  image: a:1\n  args: ['--chat-template={{ message }}']";
  EXPECT_EQ(InFolder(JobWithContainer(chat))[0].verdict(), "allow");
  EXPECT_EQ(InFolder(JobWithContainer(chat + "\n  tty: true\n stdin: [")).at(0).verdict(), "deny");
}

std::string Indented(std::string_view text, size_t by) {
  std::string indented;
  for (const std::string_view line : Split(Trim(text), '\n')) indented += fmt::format("{:{}}{}\n", "", by, line);
  return indented;
}

TEST(Embedded, AKatibTrialHasItsParametersAndItsExperimentsName) {
  const auto experiment = [](std::string_view name, std::string_view image) {
    return fmt::format(
        "apiVersion: kubeflow.org/v1beta1\nkind: Experiment\nmetadata: {{name: {}, namespace: lab}}\n"
        "spec:\n  trialTemplate:\n    trialSpec:\n{}",
        name, Indented(JobWithContainer(fmt::format("- name: pytorch\n  image: {}", image)), 6));
  };
  const std::vector<Result> results = AsNamed(experiment("tune", "${trialParameters.image}"));
  ASSERT_EQ(results.size(), 1);
  EXPECT_EQ(std::tuple(results[0].verdict(), results[0].within, results[0].namespace_name),
            std::tuple("allow", "Experiment tune", "lab"));
  EXPECT_THAT(Outcome(AsNamed(experiment("tune", "$IMAGE"))),
              ElementsAre("18 input/placeholder spec.trialTemplate.trialSpec.spec.pytorchReplicaSpecs.Master.template."
                          "spec.containers[0].image"));
  EXPECT_THAT(Outcome(AsNamed(experiment(std::string(45, 'a'), "a:1"))), IsEmpty());
  EXPECT_THAT(Outcome(AsNamed(experiment(std::string(46, 'a'), "a:1"))),
              ElementsAre(MatchesRegex("3 .* metadata.name")));
}

TEST(Embedded, EachJobOfAnAppWrapperIsJudged) {
  const std::string head =
      "apiVersion: workload.codeflare.dev/v1beta2\nkind: AppWrapper\nspec:\n  components:\n"
      "  - template: {apiVersion: v1, kind: Service}\n";
  EXPECT_EQ(AsNamed(head).at(0).kind, "AppWrapper");
  const std::vector<Result> results =
      AsNamed(head + "  - template:\n" + Indented(JobWithContainer("- name: pytorch"), 6));
  ASSERT_EQ(results.size(), 1);
  EXPECT_THAT(Outcome(results), ElementsAre(MatchesRegex(R"(17 pod/.* spec.components\[1\].template.spec.*image)")));
}

TEST(Embedded, AnArgoManifestIsJudgedOnItsOwnLines) {
  const auto workflow = [](std::string_view action, std::string_view comment) {
    const std::string job = JobWithContainer(
        fmt::format("- name: pytorch\n  image: {{{{inputs.parameters.image}}}}\n  tty: maybe{}", comment));
    return fmt::format(
        "apiVersion: argoproj.io/v1alpha1\nkind: Workflow\nspec:\n  templates:\n  - resource:\n"
        "      action: {}\n      manifest: |\n{}",
        action, Indented(job, 8));
  };
  const std::vector<Result> results = AsNamed(workflow("create", ""));
  EXPECT_THAT(Outcome(results),
              ElementsAre(MatchesRegex(R"(20 schema/type spec.templates\[0\].resource.manifest.spec.*tty)")));
  EXPECT_EQ(results[0].findings.at(0).position.column, 21);
  EXPECT_THAT(results[0].placeholders, ElementsAre("{{inputs.parameters.image}}"));
  EXPECT_EQ(AsNamed(workflow("patch", ""))[0].verdict(), "skipped");
  EXPECT_EQ(AsNamed(workflow("create", " # jobgate: ignore schema/type -- why"))[0].verdict(), "allow");
}

TEST(IgnoreComments, CoverOnePlaceAndOneRule) {
  const auto left = [](std::string_view lines) {
    return Outcome(AsNamed(JobWithContainer(fmt::format("- name: pytorch\n  image: a:1\n{}", lines))));
  };
  const auto on_line = [](int line) { return testing::StartsWith(fmt::format("{} schema/type", line)); };
  EXPECT_THAT(left("  tty: 1 # jobgate: ignore schema/type -- why\n  stdin: 1"), ElementsAre(on_line(14)));
  EXPECT_THAT(left("  # jobgate: ignore pod/env, schema/type -- why\n\n  args:\n  - 1\n  - 2\n  tty: 1"),
              ElementsAre(on_line(18)));
  EXPECT_THAT(left("  args:\n  - 1  #jobgate:ignore schema/type -- why\n  - 2"), ElementsAre(on_line(15)));
  EXPECT_THAT(left("  tty: 1 # jobgate: ignore pod/env -- another rule"), ElementsAre(on_line(13)));
  EXPECT_THAT(left("  args:\n  - |\n    # jobgate: ignore schema/type -- a script's own comment\n  - 1"),
              ElementsAre(on_line(16)));
  EXPECT_THAT(left("  args: [1, ' # jobgate: ignore schema/type -- a string']"), ElementsAre(on_line(13)));
  for (const char* malformed : {"schema/type", "schema/type --", "-- why", "schema/typ -- why"}) {
    EXPECT_THAT(left(fmt::format("  tty: 1 # jobgate: ignore {}", malformed)),
                ElementsAre(on_line(13), "13 input/ignore-comment "));
  }
}

TEST(Outline, FindsTheTemplatesLineForARenderedField) {
  const Outline outline(R"({{- $n := 2 }}
kind: Service
spec:
  roles: {}
---
kind: Job
spec:
  roles:
    {{- range .Values.roles }}
    {{ .name }}:
      env:
      {{- if .debug }}
      - name: DEBUG
        value: 1
      {{- end }}
      - name: RATE
        value: 0.1
      - name: "{{ .name }}"
      resources:
        {{- toYaml .resources | nindent 8 }}
    {{- end }})");
  const Path role = {"spec", "roles", "Worker"};
  EXPECT_EQ(outline.Locate({"Job", "fit", role / "env" / size_t{0} / "value", "  value: 0.1"}).line, 17);
  EXPECT_EQ(outline.Locate({"Job", "fit", role / "env" / size_t{0} / "value", "  value: 1"}).line, 14);
  EXPECT_EQ(outline.Locate({"Job", "fit", role / "resources" / "limits" / "cpu", "cpu: x"}).line, 19);
  EXPECT_EQ(outline.Locate({"Job", "fit", role / "env" / size_t{1} / "name", "- name: \"\""}).line, 18);
  EXPECT_EQ(outline.Locate({"Job", "fit", {"spec", "roles"}, ""}).line, 8);
  EXPECT_EQ(outline.Locate({"Job", "fit", {}, ""}).line, 6);
}

}  // namespace
}  // namespace jobgate::test
