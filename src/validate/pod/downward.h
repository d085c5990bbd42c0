#pragma once

#include "job/findings.h"

// The downward API: a pod's own fields and resources, given to it as variables or as files.
namespace jobgate::pod {

enum class Downward { kEnv, kVolume };

void CheckFieldRef(const Field& reference, Downward use, Findings& out);
void CheckResourceFieldRef(const Field& reference, Downward use, Findings& out);

}  // namespace jobgate::pod
