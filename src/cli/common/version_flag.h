#pragma once

#include <optional>
#include <string_view>

namespace CLI {
class App;
}

namespace jobgate {

// --kubernetes-version. `without_it` says what is taken then.
void AddKubernetesVersionFlag(CLI::App& command, std::optional<int>& minor,
                              std::string_view without_it = "the cluster's, or else 1.34");

}  // namespace jobgate
