#pragma once

#include <initializer_list>
#include <string_view>
#include <vector>

#include "support/judge.h"

namespace jobgate::test {

// A valid pod with one container, and some changes to it. Each is the inside of a YAML flow map.
struct PodChanges {
  std::string_view container;
  std::string_view spec;
  std::string_view metadata;
};

// The pod rules alone, with no schema check before them.
std::vector<Finding> PodFindings(const Json& pod_template, const PodAdditions& added = {});
Json PodWith(const PodChanges& changes);

struct PodCase {
  const char* name;
  PodChanges changes;
  // The one finding, as "RULE PATH" or "warning RULE PATH"; empty for none. The rule is written without "pod/", and
  // the path without "spec." or "spec.containers[0].".
  std::string_view expected;
};

void ExpectPodCases(std::initializer_list<PodCase> cases, const PodAdditions& added = {});

}  // namespace jobgate::test
