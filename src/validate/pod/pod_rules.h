#pragma once

#include "job/rule.h"

namespace jobgate {

// Judges each role's pod as the kube-apiserver of KubernetesMinor would, allowing for Role::added.
RuleList PodRules();

}  // namespace jobgate
