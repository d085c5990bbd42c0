#pragma once

#include <string>
#include <vector>

#include "base/text.h"
#include "lint/linter.h"
#include "support/judge.h"

namespace jobgate::test {

inline const Strings kValidJobs = {"tfjob-2017", "tfjob",  "pytorchjob", "xgboostjob",  "paddlejob",     "jaxjob",
                                   "mpijob-v1",  "jobset", "trainjob",   "volcano-job", "mpijob-v2beta1"};

inline Input InMemory(std::string text, bool named) {
  return {.path = "job.yaml", .named = named, .bytes = std::move(text)};
}

// A line for each finding: "LINE rule path".
inline Strings Outcome(const std::vector<Result>& results) {
  Strings lines;
  for (const Result& result : results) {
    for (const LocatedFinding& located : result.findings) {
      lines.push_back(fmt::format("{} {} {}", located.position.line, located.finding.rule, located.finding.path.str()));
    }
  }
  return lines;
}

// A PyTorchJob whose one container has these lines, from line 11 on.
inline std::string JobWithContainer(std::string_view lines) {
  std::string text =
      "apiVersion: kubeflow.org/v1\nkind: PyTorchJob\nmetadata: {name: fit}\nspec:\n  pytorchReplicaSpecs:\n"
      "    Master:\n      replicas: 1\n      template:\n        spec:\n          containers:\n";
  for (const std::string_view line : Split(lines, '\n')) text += fmt::format("          {}\n", line);
  return text;
}

}  // namespace jobgate::test
