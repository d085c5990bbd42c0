#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "document/field.h"

namespace jobgate::volcano {

enum class FlagType { kText, kTask, kBoolean, kInteger };

struct PluginFlag {
  std::string_view name;
  FlagType type = FlagType::kText;
  std::string_view value;  // This is the default, unless `argument` exists.
  Field argument;
};

// The argument at which Go's flag parser gives up. Volcano ignores it and all that follow.
struct ArgumentFault {
  enum class Cause { kNotAFlag, kUnknownFlag, kNoValue, kBadValue };

  Cause cause;
  Field argument;
  std::string_view flag;
};

struct Plugin {
  // `flag_name` must be one of this plugin's.
  const PluginFlag& Flag(std::string_view flag_name) const;

  std::string_view name;
  Field field;  // It is missing if another plugin turned this one on.
  std::vector<PluginFlag> flags;
  std::optional<ArgumentFault> fault;
};

std::vector<std::string_view> PluginNames();

// Returns the known plugins of spec.plugins and those that they imply, with their arguments read as Volcano reads them.
std::vector<Plugin> ReadPlugins(const Field& plugins);

// Reads an integer as Go reads a flag: with a sign, a base prefix, or underscores between digits.
std::optional<int64_t> ParseGoInteger(std::string_view text);

}  // namespace jobgate::volcano
