#include "base/encoding.h"

#include <openssl/evp.h>
#include <utf8.h>

#include <algorithm>
#include <iterator>

#include "base/text.h"

namespace jobgate {
namespace {

constexpr char16_t kFirstHalf = 0xD800;
constexpr char16_t kSecondHalf = 0xDC00;

bool IsHalf(char16_t unit, char16_t half) { return (unit & 0xFC00) == half; }

bool IsUtf16(std::string_view bytes) { return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"); }

// Returns which of the two bytes of a unit is the high one, by the byte order mark.
size_t HighByteOf(std::string_view utf16) { return utf16[0] == '\xFE' ? 0 : 1; }

std::string DecodeUtf16(std::string_view bytes) {
  const size_t high = HighByteOf(bytes);
  std::u16string units;
  for (size_t at = 2; at + 1 < bytes.size(); at += 2) {
    units +=
        static_cast<char16_t>(static_cast<uint8_t>(bytes[at + high]) << 8 | static_cast<uint8_t>(bytes[at + 1 - high]));
  }
  // A last byte with no partner is half of a character too.
  if (bytes.size() % 2 != 0) units += kFirstHalf;
  std::string text;
  for (size_t at = 0; at < units.size(); ++at) {
    if (IsHalf(units[at], kFirstHalf) && IsHalf(units[at + 1], kSecondHalf)) {
      utf8::utf16to8(&units[at], &units[at + 2], std::back_inserter(text));
      ++at;
    } else {
      utf8::unchecked::append(units[at], std::back_inserter(text));
    }
  }
  return text;
}

}  // namespace

std::string EncodeBase64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text;
}

std::optional<std::string> DecodeBase64(std::string_view text) {
  std::string line(text);
  std::erase_if(line, [](char c) { return c == '\n' || c == '\r'; });
  // OpenSSL would also take spaces at either end, and padding anywhere.
  const std::string_view digits = std::string_view{line}.substr(0, line.find_last_not_of('=') + 1);
  const auto is_digit = [](char c) { return IsAsciiAlphanumeric(c) || c == '+' || c == '/'; };
  if (line.size() % 4 != 0 || line.size() - digits.size() > 2 || !std::ranges::all_of(digits, is_digit)) {
    return std::nullopt;
  }
  std::string bytes(line.size() / 4 * 3, '\0');
  EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()), reinterpret_cast<const unsigned char*>(line.data()),
                  static_cast<int>(line.size()));
  bytes.resize(digits.size() * 3 / 4);
  return bytes;
}

Character FirstCharacter(std::string_view text) {
  if (const auto first = static_cast<unsigned char>(text[0]); first < 0x80) return {first, 1};
  if (FindInvalidUtf8(text.substr(0, 4)) == 0) return {};
  const char* end = text.data();
  const char32_t code = utf8::unchecked::next(end);
  return {code, static_cast<size_t>(end - text.data())};
}

void AppendUtf8(char32_t code, std::string& text) { utf8::append(code, text); }

size_t FindInvalidUtf8(std::string_view text) { return utf8::find_invalid(text); }

std::string DecodeText(std::string bytes) {
  if (IsUtf16(bytes)) return DecodeUtf16(bytes);
  if (bytes.starts_with(kUtf8Mark)) bytes.erase(0, kUtf8Mark.size());
  return bytes;
}

bool StartsWithHalfCharacter(std::string_view decoded) {
  return decoded.size() >= 3 && decoded[0] == '\xED' && static_cast<uint8_t>(decoded[1]) >> 5 == 0b101 &&
         !StartsCharacter(decoded[2]);
}

std::string EncodeTextLike(std::string_view original, std::string_view text) {
  if (!IsUtf16(original)) return std::string(original.starts_with(kUtf8Mark) ? kUtf8Mark : "").append(text);
  std::u16string units = u"\uFEFF";
  utf8::unchecked::utf8to16(text.begin(), text.end(), std::back_inserter(units));
  const size_t high = HighByteOf(original);
  std::string bytes(units.size() * 2, '\0');
  for (size_t i = 0; i < units.size(); ++i) {
    bytes[2 * i + high] = static_cast<char>(units[i] >> 8);
    bytes[2 * i + 1 - high] = static_cast<char>(units[i] & 0xFF);
  }
  if (original.size() % 2 != 0) bytes.replace(bytes.size() - 2, 2, 1, original.back());
  return bytes;
}

}  // namespace jobgate
