#pragma once

#include "base/masking.h"

namespace jobgate::skypilot {

// The credentials of a task or a request, with all that lies under a key such as `secrets`, `password` or `HF_TOKEN`.
// SkyPilot fills those into paths before it sends a task.
KnownCredentials CredentialsOf(const Json& request);

}  // namespace jobgate::skypilot
