#pragma once

#include <string>
#include <string_view>
#include <vector>

// Fits text to a terminal. All text here must be Printable already.
namespace jobgate {

// What standard output can show.
struct Screen {
  enum class Style { kPlain = 0, kBold = 1, kFaint = 2, kRed = 31, kGreen = 32, kYellow = 33 };

  static Screen OfStandardOutput();

  // Paint last, since the other functions would count a colour's bytes.
  std::string Paint(Style style, std::string_view text) const;

  bool is_terminal = false;
  bool has_colour = false;
  size_t columns = std::string::npos;  // A pipe has no width.
  size_t lines = 24;
};

// The columns that `text` takes. Most Chinese characters and emoji take two, and an accent none.
size_t DisplayWidth(std::string_view text);
// Ends in "..." if it was too wide.
std::string CutToWidth(std::string_view text, size_t width);
// Keeps both ends, where like names differ.
std::string CutMiddleToWidth(std::string_view text, size_t width);
// Breaks at spaces where it can. The last of `most_lines` is cut.
std::vector<std::string> WrapToWidth(std::string_view text, size_t width, size_t most_lines = std::string::npos);

}  // namespace jobgate
