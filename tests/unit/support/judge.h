#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/review.h"

namespace jobgate::test {

using Strings = std::vector<std::string>;

// An example of each kind of job.
inline const Strings kJobExamples = {"tfjob-2017",  "tfjob",          "pytorchjob",     "xgboostjob", "paddlejob",
                                     "jaxjob",      "mpijob-v1",      "mpijob-v2beta1", "trainjob",   "jobset",
                                     "volcano-job", "rayjob",         "raycluster",     "rayservice", "batch-job",
                                     "cronjob",     "leaderworkerset"};

// One YAML document.
Json Yaml(std::string_view text);
// The value as a document, which lasts until the test ends.
const Cell& Cells(const Json& value);
// The text of a file, by its path from the project's root, which is where tests run.
std::string ProjectFile(const std::string& path);
// examples/valid/NAME.yaml, with a YAML merge patch (RFC 7386) applied.
Json Example(const std::string& name, std::string_view merge_patch = "{}");
// `object` with the YAML value at a JSON pointer; "null" removes it.
Json With(Json object, const std::string& pointer, std::string_view value);
// One policy named "test", from its `spec` in YAML.
PolicySet PolicyOf(std::string_view spec);

// Knows the objects that were added. With `complete`, all others are absent rather than unknown.
class FakeContext : public Context {
 public:
  void Add(std::string_view resource, const Json& object);
  Lookup Find(const ObjectKey& key) const override;
  Time Now() const override { return now; }

  Time now = ParseTime("2026-06-01T12:00:00Z").value();
  bool complete = false;

 private:
  std::map<std::string, Document> objects_;
};

// The engine with a policy and a context, called as the API server would call it.
struct Gate {
  Gate() = default;
  explicit Gate(std::string_view policy_spec) : policies(PolicyOf(policy_spec)) {}

  Verdict Create(const Json& object) const;
  Verdict Update(const Json& object, const Json& before) const;
  // The object after Mutate.
  Json Stored(const Json& object, const Json* before = nullptr) const;

  Request RequestFor(const Json& object, const Json* before = nullptr) const;
  Settings settings() const;

  PolicySet policies;
  FakeContext context;
  User user;
  std::string namespace_name = "default";
  bool from_file = true;
};

// A line for each finding: "error pod/env spec.x.y".
Strings Summary(const Verdict& verdict);

// Runs PodRules() after the schema on a pod template's `spec` in YAML. Paths start at "spec".
Verdict JudgePod(std::string_view pod_spec, const PodAdditions& added = {});

}  // namespace jobgate::test
