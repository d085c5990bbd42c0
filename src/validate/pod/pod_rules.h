#pragma once

#include "validate/rule.h"

namespace jobgate {

// Judges each role's pod as the kube-apiserver of KubernetesMinor would, allowing for Role::added.
RuleList PodRules();

}  // namespace jobgate
