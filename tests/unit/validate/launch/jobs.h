#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "support/judge.h"

namespace jobgate::test {

// A pod template whose one container has /dev/shm. Each argument is the inside of a YAML flow map.
Json LaunchPod(std::string_view container, std::string_view spec = "");
// A Master and `workers`, which all run `pod`.
Json PyTorchOf(const Json& pod, int workers = 3, std::string_view spec = "");
Json JobSetOf(const Json& pod, int pods = 4, int replicas = 1);
// v2beta1, with two workers.
Json MpiOf(const Json& launcher, std::string_view spec = "", const Json& worker = LaunchPod(""));

// The ids of the findings, each once and in order, with a space between them.
std::string RulesOf(const Verdict& verdict);
std::string RulesOf(const Json& job);

struct LaunchCase {
  const char* container;
  const char* rules;
};

}  // namespace jobgate::test
