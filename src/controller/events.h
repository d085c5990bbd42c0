#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cluster/client.h"

namespace jobgate {

// Gives `object` a Warning event, unless it has one of ours with that reason. The name is derived from the object's
// uid, so neither a restart nor a second leader makes another. For what can happen again, each `occasion` gets one.
Response WarnOnce(Client& client, const Json& object, std::string_view reason, std::string_view message,
                  std::string_view occasion = {});

// Appends the Warning events of a namespace (or of all, if `namespace_name` is empty), or only those about objects
// called `name`.
Response ListWarnings(Client& client, const std::string& namespace_name, std::string_view name,
                      std::vector<Json>& events);

}  // namespace jobgate
