#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "document/yaml/writer.h"
#include "lint/fix/fixer.h"
#include "lint/fix/splice.h"
#include "lint/linting.h"
#include "support/values.h"

namespace jobgate::test {
namespace {

using Does = FieldEdit::Action;

std::string Spliced(std::string_view text, const std::vector<PlacedEdit>& edits) {
  return ApplySplices(text, PlanSplices(text, Dialect::kKubectl, edits));
}

std::string FixedText(const std::string& text) {
  const std::vector<FixedFile> fixed = FixInMemory({.files = {InMemory(text, true)}}, {});
  return fixed.empty() ? text : fixed[0].file.Bytes();
}

TEST(Splice, ChangesOnlyTheScalarAndKeepsItsStyle) {
  const auto set = [](std::string_view text, Json to) {
    return Spliced(text, {{{"a"}, {Does::kSet, "x", std::move(to)}}});
  };
  EXPECT_EQ(set("# \u00e9\U0001F600\r\na:   x  # c\r\n", "Never"), "# \u00e9\U0001F600\r\na:   Never  # c\r\n");
  EXPECT_EQ(set("a: 'x'", "Never"), "a: 'Never'");
  EXPECT_EQ(set("a: x", "no"), "a: \"no\"");
  EXPECT_EQ(set(R"({"e": "\ud83d\ude00", "a": "x"})", 2), R"({"e": "\ud83d\ude00", "a": 2})");
  EXPECT_EQ(set("a: y0\na: x", "z"), "a: y0\na: z");
  EXPECT_EQ(Spliced("a: [3.10]", {{{"a", size_t{0}}, {Does::kQuote, 3.1}}}), "a: [\"3.10\"]");
  EXPECT_EQ(Spliced("'ab': {c: 1}", {{{"ab"}, {Does::kRename, "ab", "b"}}, {{"ab", "c"}, {Does::kSet, 1, 2}}}),
            "'b': {c: 2}");
}

TEST(Splice, AddsAFieldInTheStyleAroundIt) {
  const std::pair<std::string_view, std::string_view> kCases[] = {
      {"r:\n  l:\n    c: 2  # two\n  # end\nz: 1\n", "r:\n  l:\n    c: 2  # two\n    g: 1\n  # end\nz: 1\n"},
      {"r:\r\n    q:\r\n        g: 1", "r:\r\n    q:\r\n        g: 1\r\n    l:\r\n        g: 1"},
      {"r:\n  l:  # none\n  q: {}\n", "r:\n  l:  # none\n    g: 1\n  q: {}\n"},
      {"r:\n  l:\n    g:\n", "r:\n  l:\n    g: 1\n"},
      {"r:\r  q: 1\r", "r:\r  q: 1\r  l:\r    g: 1\r"},
      {"r:\n  l: ~\n", "r:\n  l: {g: 1}\n"},
      {"r: {l: {}}", "r: {l: {g: 1}}"},
      {"r: {q: {g: 1},}", "r: {q: {g: 1}, l: {g: 1},}"},
      {"{\n\t\"r\": {\n\t\t\"q\": 1\n\t}\n}", "{\n\t\"r\": {\n\t\t\"q\": 1,\n\t\t\"l\": {\"g\": 1}\n\t}\n}"}};
  for (const auto& [before, after] : kCases) {
    EXPECT_EQ(Spliced(before, {{{"r", "l", "g"}, {Does::kSet, nullptr, 1}}}), after);
  }
}

TEST(Splice, LeavesAloneWhatItCannotChangeByItself) {
  const PlacedEdit set{{"m", "a"}, {Does::kSet, "x", "z"}};
  for (const std::string_view text : {"m: &s {a: x}\no: *s", "o: &s {a: x}\nm: *s", "o: &s {a: x}\nm: {<<: *s}",
                                      "m: {a: &s x}\no: *s", "m: {a: other}", "m:\n  a: |-\n    x\n", "m: [a]"}) {
    EXPECT_EQ(Spliced(text, {set}), text);
  }
  EXPECT_EQ(Spliced("m: &unused {a: x}", {set}), "m: &unused {a: z}");
  // A key of its own would hide the map that is merged in, which only reading the result shows.
  EXPECT_EQ(Spliced("o: &s {l: {c: 1}}\nr: {<<: *s}\nm: {a: x}", {{{"r", "l", "g"}, {Does::kSet, nullptr, 1}}, set}),
            "o: &s {l: {c: 1}}\nr: {<<: *s}\nm: {a: z}");
  EXPECT_EQ(Spliced("{a: 1, b: 2}", {{{"a"}, {Does::kRename, "a", "c"}}, {{"b"}, {Does::kRename, "b", "c"}}}),
            "{a: 1, b: 2}");
}

TEST(Fix, MakesTheEditsThatHaveOneRightAnswer) {
  const std::pair<std::string_view, std::string_view> kCases[] = {
      {"env: [{name: A, value: 1e-4}, {name: B, value: yes}]",
       R"(env: [{name: A, value: "1e-4"}, {name: B, value: "yes"}])"},
      {"ports: [{containerPort: '80'}]", "ports: [{containerPort: 80}]"},
      {"tty: \"True\"", "tty: true"},
      {"image_pull_policy: if-not-present", "imagePullPolicy: IfNotPresent"},
      {"resource: {limit: {Memory: 16GiB, cpu: 0.5}}", "resources: {limits: {memory: 16Gi, cpu: \"0.5\"}}"},
      {"resources: {requests: {nvidia.com/gpu: 8, vpc.amazonaws.com/efa: 4}}",
       "resources: {requests: {nvidia.com/gpu: 8, vpc.amazonaws.com/efa: 4}, "
       "limits: {nvidia.com/gpu: 8, vpc.amazonaws.com/efa: 4}}"}};
  for (const auto& [before, after] : kCases) {
    EXPECT_EQ(FixedText(JobWithContainer(fmt::format("- name: main\n  image: a:1\n  {}", before))),
              JobWithContainer(fmt::format("- name: pytorch\n  image: a:1\n  {}", after)));
  }
}

TEST(Fix, LeavesAChoiceToTheAuthor) {
  for (const std::string_view lines :
       {"- {name: pytorch, image: a:1, resources: {limits: {memory: 16GB}}}",
        "- {name: pytorch, image: a:1, resources: {limits: {nvidia.com/gpu: 0.5}}}",
        "- {name: pytorch, image: a:1, arg: [a], args: [b]}", "- {name: pytorch, image: a:1, port: 80}",
        "- {name: pytorch, image: a:1, ports: [{containerPort: 80, protocol: SCP}]}",
        "- {name: pytorch, image: a:1, ports: [{containerPort: '080'}]}",
        "- {name: one, image: a:1}\n- {name: two, image: a:1}",
        "- {name: main, image: a:1}\ninitContainers: [{name: pytorch, image: a:1}]",
        ("- name: main\n  image: a:1\n  env: [{name: C, valueFrom: {resourceFieldRef: {containerName: main, resource: "
         "limits.cpu}}}]")}) {
    const std::string text = JobWithContainer(lines);
    EXPECT_TRUE(LintFile(InMemory(text, true), {}, EmptyContext())[0].failed()) << text;
    EXPECT_EQ(FixedText(text), text);
  }
  const std::string opposite = WriteYaml(Example("volcano-job", "spec: {minAvailable: null, maxAvailable: 1}"));
  EXPECT_EQ(FixedText(opposite), opposite);
}

TEST(Fix, NeverChangesWhatWasMeant) {
  for (const std::string_view field :
       {"resources: {limits: {gpu: 8}}", "resources: {limits: {tpu: 8}}", "resources: {limits: {memroy: 1Gi}}",
        "resources: {limits: {cpu: 500mi}}", "resources: {limits: {memory: 2 4Gi}}",
        "resources: {limits: {nvidia.com/gpumem: 16GiB}}", "securityContext: {unprivileged: true}",
        "securityContext: {_privileged: true}", "securityContext: {runAsRoot: true}", "imagePullPolicy: Ever",
        "imagePullPolcy: Always", "commands: [pip install a, python a.py]", "-tty: true"}) {
    const std::string text = JobWithContainer(fmt::format("- name: pytorch\n  image: a:1\n  {}", field));
    EXPECT_TRUE(LintFile(InMemory(text, true), {}, EmptyContext())[0].failed()) << text;
    EXPECT_EQ(FixedText(text), text);
  }
  for (const std::string_view field :
       {"volumes: [{name: v, secret: {secretName: s, defaultMode: '400'}}]",
        "volumes: [{name: v, configMap: {name: c, items: [{key: k, path: p, mode: '444'}]}}]",
        "tolerations: [{key: k, operator: NotExists}]",
        ("affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [\n"
         "  {matchExpressions: [{key: k, operator: Nin, values: [a]}, {key: k, operator: Gte, values: ['8']}]}]}}}")}) {
    const std::string text = JobWithContainer(fmt::format("- {{name: pytorch, image: a:1}}\n{}", field));
    EXPECT_TRUE(LintFile(InMemory(text, true), {}, EmptyContext())[0].failed()) << text;
    EXPECT_EQ(FixedText(text), text);
  }
}

TEST(Fix, ReachesListItemsLaterDocumentsAndSkyPilotTasks) {
  const std::string job = DumpJson(Yaml(JobWithContainer("- {name: NAME, image: a:1}")));
  const auto text = [&](const std::string& name, std::string_view value) {
    std::string item = job;
    item.replace(item.find("NAME"), 4, name);
    return fmt::format("run: a\nresources: {{cpus: 2}}\nenvs: {{V: {1}}}\n---\nkind: List\nitems: [{0}, {0}]\n", item,
                       value);
  };
  EXPECT_EQ(FixedText(text("main", "3.10")), text("pytorch", "\"3.10\""));
}

// Makes one slip, of a kind that may have an edit.
void Spoil(Json& job) {
  const Json::json_pointer place = PickFrom(PlacesIn(job));
  Json& parent = job[place.parent_pointer()];
  Json& value = job[place];
  const auto misspelt = [](std::string word) {
    if (word.empty()) return word;
    const size_t at = *rc::gen::resize(100, rc::gen::inRange<size_t>(0, word.size()));
    if (PickFrom<bool>({true, false, false, false})) return word.erase(at, 1);
    word[at] = static_cast<char>(std::isupper(word[at]) != 0 ? std::tolower(word[at]) : std::toupper(word[at]));
    return word;
  };
  if (place.back() == "limits" || (parent.is_object() && PickFrom<bool>({true, false}))) {
    Json moved = std::move(value);
    parent.erase(place.back());
    parent[place.back() == "limits" ? "requests" : misspelt(place.back())] = std::move(moved);
  } else if (value.is_string()) {
    value = PickFrom<Json>({misspelt(value), misspelt(value), 7, true});
  } else if (value.is_primitive()) {
    value = DumpJson(value);
  }
}

TEST(Fix, RemovesItsFindingsAndASecondRunChangesNothing) {
  int changed = 0;
  EXPECT_TRUE(rc::check([&] {
    Json job = Example(PickFrom(kValidJobs));
    for (int slips = PickFrom<int>({1, 2, 3}); slips > 0; --slips) Spoil(job);
    const std::string text = PickFrom<std::string>({WriteYaml(job), DumpJson(job), DumpJson(job, 2)});
    const std::string fixed = FixedText(text);
    const std::vector<Result> before = LintFile(InMemory(text, true), {}, EmptyContext());
    const std::vector<Result> after = LintFile(InMemory(fixed, true), {}, EmptyContext());
    for (const LocatedFinding& old : before[0].findings) {
      if (!old.finding.edit || after[0].findings.empty()) continue;
      const auto is_same = [&](const LocatedFinding& now) {
        return now.finding.path == old.finding.path && now.finding.message == old.finding.message;
      };
      RC_ASSERT(std::ranges::none_of(after[0].findings, is_same));
    }
    if (fixed == text) return;
    ++changed;
    RC_ASSERT(FixedText(fixed) == fixed);
  }));
  EXPECT_GT(changed, 50);
}

}  // namespace
}  // namespace jobgate::test
