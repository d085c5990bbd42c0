#pragma once

#include "kube/store/stored_type.h"
#include "kube/versions.h"

// A store holds these one by one, as they are asked for or met. They are never listed, so what it lacks is unknown.
namespace jobgate {

inline constexpr StoredType kStoredVersion{kVersionType};
inline constexpr StoredType kStoredCrd{kCrdType, KeepCrdFieldNames};

}  // namespace jobgate
