#pragma once

#include "job/findings.h"

namespace jobgate {

// Reports what kube-apiserver would refuse in the `spec` of a PersistentVolumeClaim, a missing one too.
void CheckClaimSpec(const Field& spec, Findings& out);

}  // namespace jobgate
