#include "base/masking.h"

#include <algorithm>
#include <cstring>

#include "base/credentials.h"
#include "base/text.h"

namespace jobgate {
namespace {

constexpr std::string_view kStars = "***";
constexpr size_t kShortestPiece = 4;
constexpr size_t kLongestPiece = sizeof(uint64_t);
// What shows a credential, such as the @ after a password, can come long after the part that is kept of it.
constexpr size_t kLongestCredential = 4096;

uint64_t Packed(std::string_view piece) {
  uint64_t packed = 0;
  std::memcpy(&packed, piece.data(), piece.size());
  return packed;
}

// A misspelt key is just what a finding would quote.
bool IsValueKey(std::string_view key) {
  constexpr std::string_view kKeys[] = {"value", "valueFrom"};
  return (key.starts_with('v') || key.starts_with('V')) && !Closest(key, kKeys).empty();
}

std::string_view TextOrEmpty(const Json& value) {
  return value.is_string() ? value.get_ref<const std::string&>() : std::string_view();
}

}  // namespace

std::string MaskCredentials(std::string_view text) {
  std::string masked;
  const char* copied = text.data();
  for (const std::string_view credential : FindCredentials(text)) {
    masked.append(copied, credential.data()).append(kStars);
    copied = credential.data() + credential.size();
  }
  return masked.append(copied, text.data() + text.size());
}

std::string MaskedStart(std::string_view text, size_t limit) {
  return Shorten(MaskCredentials(Shorten(text, limit + kLongestCredential)), limit);
}

std::string Relayed(std::string_view text, size_t limit) { return Printable(MaskedStart(text, limit)); }

KnownCredentials::KnownCredentials(const Json& object, const std::vector<std::string>& declared) {
  AddAllIn(object, {});
  for (const std::string& secret : declared) Add(secret);
  std::ranges::sort(pieces_);
}

void KnownCredentials::AddAllIn(const Json& value, std::string_view name) {
  if (value.is_array()) return AddAllInList(value, name);
  if (value.is_object()) {
    const auto own_name = value.find("name");
    for (const auto& [key, member] : value.get_ref<const Json::object_t&>()) {
      // A variable or a header has its name beside its value, and Ray's redisPassword has it above.
      AddAllIn(member, !IsValueKey(key) ? key : own_name != value.end() ? TextOrEmpty(*own_name) : name);
      for (const std::string_view credential : FindCredentials(key)) Add(credential);
    }
  } else if (value.is_number()) {
    if (MayBeCredential(name, "0")) Add(DumpJson(value));
  } else if (MayBeCredential(name, TextOrEmpty(value))) {
    Add(TextOrEmpty(value));
  } else {
    for (const std::string_view credential : FindCredentials(TextOrEmpty(value))) Add(credential);
  }
}

// A flag and its value are two items of a command.
void KnownCredentials::AddAllInList(const Json& list, std::string_view name) {
  std::string line;
  for (const Json& item : list) {
    if (item.is_structured() || MayBeCredential(name, TextOrEmpty(item))) {
      AddAllIn(item, name);
    } else {
      line.append(item.is_string() ? TextOrEmpty(item) : std::string_view(DumpJson(item))).append(" ");
    }
  }
  for (const std::string_view credential : FindCredentials(line)) Add(credential);
}

void KnownCredentials::Add(std::string_view credential) {
  if (credential.size() < kShortestPiece) return;
  const auto add_pieces = [this](std::string_view form) {
    const size_t length = std::min(form.size(), kLongestPiece);
    for (size_t at = 0; at + length <= form.size(); ++at) pieces_.push_back(Packed(form.substr(at, length)));
  };
  // A message escapes a value, and a fix may offer it in lower case.
  const std::string shown = Printable(credential.substr(0, kLongestCredential));
  add_pieces(shown);
  if (const std::string lower = Lower(shown); lower != shown) add_pieces(lower);
  if (shown != credential && credential.size() <= kLongestCredential) add_pieces(credential);
}

std::string KnownCredentials::Mask(std::string_view text) const {
  if (pieces_.empty()) return std::string(text);
  std::string masked;
  size_t hidden_until = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    for (size_t length = kShortestPiece; length <= std::min(kLongestPiece, text.size() - at); ++length) {
      if (!std::ranges::binary_search(pieces_, Packed(text.substr(at, length)))) continue;
      if (at >= hidden_until) {
        // A piece can start within a character.
        for (size_t start = at; start > hidden_until && !StartsCharacter(text[start]); --start) masked.pop_back();
        if (at == 0 || at > hidden_until) masked += kStars;
      }
      hidden_until = std::max(hidden_until, at + length);
      while (hidden_until < text.size() && !StartsCharacter(text[hidden_until])) ++hidden_until;
    }
    if (at >= hidden_until) masked += text[at];
  }
  return masked;
}

}  // namespace jobgate
