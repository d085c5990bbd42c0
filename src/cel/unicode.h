#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "base/encoding.h"
#include "base/text.h"

// CEL counts and indexes strings by code point.
namespace jobgate::cel {

inline size_t CountCharacters(std::string_view text) {
  return static_cast<size_t>(std::ranges::count_if(text, StartsCharacter));
}

// Returns where the character after the one at `offset` starts.
inline size_t NextCharacter(std::string_view text, size_t offset) {
  ++offset;
  while (offset < text.size() && !StartsCharacter(text[offset])) ++offset;
  return offset;
}

}  // namespace jobgate::cel
