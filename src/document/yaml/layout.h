#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jobgate {

// Which bytes of a YAML document each of its values was written in.
struct Layout {
  enum class Type { kScalar, kMap, kList, kAlias };

  Type type = Type::kScalar;
  size_t begin = 0;
  size_t end = 0;                // For a block map or list, the end of its last value.
  size_t indent = 0;             // The characters before it on its line.
  bool flow = false;             // It is written in brackets, or inside them.
  bool labelled = false;         // It has an anchor or a tag, which `begin` includes.
  bool shared = false;           // An alias refers to it.
  char quote = 0;                // For a scalar: ", ', | for a block of either kind, or 0.
  std::string text;              // A scalar's value.
  std::vector<Layout> children;  // For a map, keys and values by turns.
};

// Nothing if `document` does not parse.
std::optional<Layout> ReadLayout(std::string_view document);

}  // namespace jobgate
