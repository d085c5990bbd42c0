#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kube/client/client.h"

namespace jobgate {

// Gives `object` a Warning event, unless it has one of ours with that reason. The name is derived from the object's
// uid, so neither a restart nor a second leader makes another. For what can happen again, each `occasion` gets one.
Response WarnOnce(Client& client, const Json& object, std::string_view reason, std::string_view message,
                  std::string_view occasion = {});

}  // namespace jobgate
