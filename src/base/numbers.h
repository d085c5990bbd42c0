#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace jobgate {

// Works as std::from_chars does, but returns nothing unless all of `text` is a number that fits.
template <typename Number, typename... Base>
std::optional<Number> ParseWholly(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base...);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace jobgate
