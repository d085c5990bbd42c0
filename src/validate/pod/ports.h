#pragma once

#include "job/findings.h"

namespace jobgate::pod {

// The port of a probe or hook: a number, or the name of one of the container's ports.
void CheckPortNumberOrName(const Field& port, Findings& out);

}  // namespace jobgate::pod
