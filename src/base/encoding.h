#pragma once

#include <optional>
#include <string>
#include <string_view>

// Base64, UTF-8 and UTF-16.
namespace jobgate {

// Writes bytes as Kubernetes does in JSON: in the standard alphabet, padded and on one line.
std::string EncodeBase64(std::string_view bytes);
// Reads them as Go does, which skips line breaks and demands the padding. Returns nothing if `text` is not base64.
std::optional<std::string> DecodeBase64(std::string_view text);

inline constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

struct Character {
  char32_t code = 0;
  size_t bytes = 0;  // It is 0 if the text does not start with valid UTF-8.
};
// `text` must not be empty.
Character FirstCharacter(std::string_view text);
// `code` must be a Unicode scalar value.
void AppendUtf8(char32_t code, std::string& text);
// Returns the offset of the first byte that is not valid UTF-8, or npos.
size_t FindInvalidUtf8(std::string_view text);

// Turns a file's bytes into UTF-8: drops a byte order mark, and converts UTF-16. Half of a UTF-16 character becomes
// three bytes that are not valid UTF-8, so that the parser can say where it is.
std::string DecodeText(std::string bytes);
bool StartsWithHalfCharacter(std::string_view decoded);
// Reverses DecodeText(original), for a `text` that may have been edited since.
std::string EncodeTextLike(std::string_view original, std::string_view text);

}  // namespace jobgate
