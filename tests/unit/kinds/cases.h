#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "support/judge.h"

namespace jobgate::test {

// One edit of a valid example, and all that is then found in it.
struct EditCase {
  std::string pointer;
  std::string value;  // YAML; "null" removes the field.
  Strings findings;
};

inline void ExpectEdits(const Json& valid, const std::vector<EditCase>& cases) {
  const Gate gate;
  EXPECT_EQ(Summary(gate.Create(valid)), Strings{});
  for (const EditCase& edit : cases) {
    EXPECT_EQ(Summary(gate.Create(With(valid, edit.pointer, edit.value))), edit.findings)
        << edit.pointer << ": " << edit.value;
  }
}

inline void ExpectUpdates(const Json& stored, const std::vector<EditCase>& cases) {
  for (const EditCase& edit : cases) {
    EXPECT_EQ(Summary(Gate().Update(With(stored, edit.pointer, edit.value), stored)), edit.findings)
        << edit.pointer << ": " << edit.value;
  }
}

// The sum that a limit of 0 on `resource` reports; empty if the job takes none.
inline std::string SumOf(const Json& job, const std::string& resource = "nvidia.com/gpu") {
  for (const Finding& finding : Gate("limits: {resources: {" + resource + ": 0}}").Create(job).findings) {
    if (finding.rule == "policy/resources") return finding.message.substr(0, finding.message.find(", above"));
  }
  return "";
}

// "Running Ready": the state and the reason of `job` with that status.
std::string StateWith(const Json& job, const std::string& status);

// `job` once jobgate's controller has settled its status.
Json Settled(const Json& job);

}  // namespace jobgate::test
