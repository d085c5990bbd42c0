#pragma once

#include <string>

#include "document/json.h"

namespace jobgate::skypilot {

// `text` with stars in place of any secret of `request`, or any piece of one that is eight bytes long. SkyPilot fills
// secrets into paths before it sends a task, and a message may cut such a path short. A secret is what lies under a key
// such as `secrets`, `password` or `HF_TOKEN`, and has four bytes or more. Linear in both inputs.
std::string HideSecrets(std::string text, const Json& request);

}  // namespace jobgate::skypilot
