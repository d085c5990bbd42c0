#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace jobgate {

struct Settings;

// Adds --controller-user, which fills in settings.controller_users.
void AddControllerUserFlag(CLI::App& command, Settings& settings);

// Adds --kubernetes-version. `without_it` says what is taken then.
void AddKubernetesVersionFlag(CLI::App& command, std::optional<int>& minor,
                              std::string_view without_it = "the cluster's, or else 1.34");

// Adds a flag that takes 90s, 1h30m or 2d, and refuses less than `least`. `value` holds the default.
CLI::Option* AddDurationFlag(CLI::App& command, const std::string& name, std::chrono::seconds& value,
                             std::chrono::seconds least, const std::string& help);

}  // namespace jobgate
