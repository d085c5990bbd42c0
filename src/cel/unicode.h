#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "base/text.h"

// CEL counts and indexes strings by code point.
namespace jobgate::cel {

inline size_t CountCharacters(std::string_view text) {
  return static_cast<size_t>(std::ranges::count_if(text, StartsCharacter));
}

// Where the character after the one at `offset` starts.
inline size_t NextCharacter(std::string_view text, size_t offset) {
  ++offset;
  while (offset < text.size() && !StartsCharacter(text[offset])) ++offset;
  return offset;
}

inline void AppendUtf8(char32_t code, std::string& text) {
  const int later = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  const char32_t lead = later == 0 ? 0 : (0xFF80U >> later) & 0xFFU;
  text += static_cast<char>(lead | (code >> (6 * later)));
  for (int i = later - 1; i >= 0; --i) text += static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3FU));
}

}  // namespace jobgate::cel
