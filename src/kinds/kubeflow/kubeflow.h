#pragma once

#include <vector>

#include "job/kind/kind.h"

namespace jobgate {

// The six kinds of training-operator (kubeflow.org/v1), and mpi-operator's MPIJob (v2beta1).
std::vector<const Kind*> KubeflowKinds();

}  // namespace jobgate
