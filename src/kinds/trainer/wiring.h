#pragma once

#include "kinds/trainer/runtime.h"

namespace jobgate {

// Tells the roles of a runtime or a TrainJob how Trainer joins their pods.
void ReadTrainerWiring(const RuntimeView& view, Workload& job);

}  // namespace jobgate
