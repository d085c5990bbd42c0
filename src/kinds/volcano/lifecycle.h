#pragma once

#include "job/kind/lifecycle.h"

namespace jobgate::volcano {

// A Volcano job cannot be suspended. It is held by a first volume whose claim does not exist: the controller looks
// for claims before it makes a PodGroup, and Volcano's own webhook lets no update take a volume away.
const Lifecycle& JobLifecycle();

}  // namespace jobgate::volcano
