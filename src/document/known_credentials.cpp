#include "document/known_credentials.h"

#include <algorithm>
#include <bitset>
#include <cstring>

#include "base/credentials.h"
#include "base/text.h"

namespace jobgate {
namespace {

constexpr size_t kShortestPiece = 4;
constexpr size_t kLongestPiece = sizeof(uint64_t);

uint64_t Packed(std::string_view piece) {
  uint64_t packed = 0;
  std::memcpy(&packed, piece.data(), piece.size());
  return packed;
}

// A misspelling of these keys counts too, since a finding is likely to be about just that field.
bool IsValueKey(std::string_view key) {
  constexpr std::string_view kKeys[] = {"value", "valueFrom"};
  if (Contains(kKeys, key)) return true;
  return (key.starts_with('v') || key.starts_with('V')) && !key.starts_with("volume") && !Closest(key, kKeys).empty();
}

}  // namespace

KnownCredentials::KnownCredentials(const Cell& object, const std::vector<std::string>& declared) {
  AddAllIn(object, {});
  for (const std::string& secret : declared) Add(secret, /*is_declared=*/true);
  std::ranges::sort(pieces_);
}

class KnownCredentials::Runs {
 public:
  void Add(std::string_view text) {
    for (size_t at = 0; at + kShortestPiece <= text.size(); ++at) bits_[BitAt(text, at)] = true;
  }

  bool MayHaveAnyOf(std::string_view text) const {
    for (size_t at = 0; at + kShortestPiece <= text.size(); ++at) {
      if (bits_[BitAt(text, at)]) return true;
    }
    return false;
  }

 private:
  static constexpr unsigned kHashBits = 15;

  static size_t BitAt(std::string_view text, size_t at) {
    uint32_t run = 0;
    static_assert(sizeof run == kShortestPiece);
    std::memcpy(&run, &text[at], sizeof run);
    return (run | 0x20202020U) * 0x9E3779B1U >> (32 - kHashBits);
  }

  std::bitset<size_t{1} << kHashBits> bits_;
};

KnownCredentials KnownCredentials::ShownIn(const Cell& object, Words texts) {
  Runs runs;
  for (const std::string_view text : texts) runs.Add(text);
  KnownCredentials credentials;
  credentials.shown_ = &runs;
  credentials.AddAllIn(object, {});
  credentials.shown_ = nullptr;
  std::ranges::sort(credentials.pieces_);
  return credentials;
}

// A message escapes all but printable ASCII, so a value with other characters may be shown in bytes that it lacks.
bool KnownCredentials::MayBeShown(std::string_view value) const {
  return shown_ == nullptr || shown_->MayHaveAnyOf(value) ||
         !std::ranges::all_of(value, [](char c) { return c >= ' ' && c <= '~'; });
}

void KnownCredentials::AddFoundIn(std::string_view text) {
  if (!MayBeShown(text)) return;
  for (const std::string_view credential : FindCredentials(text)) Add(credential);
}

void KnownCredentials::AddAllIn(const Cell& value, std::string_view name) {
  if (value.is_array()) return AddAllInList(value, name);
  if (value.is_object()) {
    const Cell* own_name = value.Find("name");
    for (const Cell& member : value.children()) {
      const std::string_view key = member.key();
      // kubectl's copy of the object holds nothing more.
      if (key.ends_with("/last-applied-configuration")) continue;
      // A variable or a header has its name beside its value, and Ray's redisPassword has it above.
      AddAllIn(member, !IsValueKey(key) ? key : own_name != nullptr ? own_name->text() : name);
      if (std::ranges::any_of(key, [](char c) { return c == '=' || c == ':' || c == ' '; })) AddFoundIn(key);
    }
  } else if (value.is_number()) {
    if (MayBeCredential(name, "0")) Add(DumpJson(value));
  } else if (MayBeShown(value.text())) {
    if (MayBeCredential(name, value.text())) return Add(value.text());
    AddFoundIn(value.text());
  }
}

// A flag and its value are two items of a command.
void KnownCredentials::AddAllInList(const Cell& list, std::string_view name) {
  std::string line;
  for (const Cell& item : list.children()) {
    if (item.is_structured() || MayBeCredential(name, item.text())) {
      AddAllIn(item, name);
    } else {
      line.append(item.is_string() ? item.text() : std::string_view(DumpJson(item))).append(" ");
    }
  }
  AddFoundIn(line);
}

void KnownCredentials::Add(std::string_view credential, bool is_declared) {
  constexpr size_t kLongestWhole = 120;
  if (is_declared ? credential.size() < kShortestPiece : !IsDistinctive(credential)) return;
  const auto add = [&](std::string_view form) {
    const bool by_pieces = is_declared || form.size() > kLongestWhole;
    if (!by_pieces) whole_[form.size()].emplace(form);
    const size_t length = by_pieces ? std::min(form.size(), kLongestPiece) : kLongestPiece;
    for (size_t at = 0; at + length <= form.size(); ++at) {
      if (by_pieces || !IsPlainWords(form.substr(at, length))) pieces_.push_back(Packed(form.substr(at, length)));
    }
  };
  // A message escapes a value, and a fix may offer it in lower case.
  credential = credential.substr(0, kLongestCredential);
  const std::string shown = Printable(credential);
  add(shown);
  if (const std::string lower = Lower(shown); lower != shown && (is_declared || IsDistinctive(lower))) add(lower);
  if (shown != credential) add(credential);
}

size_t KnownCredentials::MatchAt(std::string_view text, size_t at) const {
  size_t longest = 0;
  for (size_t length = kShortestPiece; length <= std::min(kLongestPiece, text.size() - at); ++length) {
    if (std::ranges::binary_search(pieces_, Packed(text.substr(at, length)))) longest = length;
  }
  // The n of an escaped line break is no part of the next word.
  const bool starts_word = at == 0 || !IsAsciiAlphanumeric(text[at - 1]) || (at > 1 && text[at - 2] == '\\');
  if (!starts_word) return longest;
  for (const auto& [length, credentials] : whole_) {
    if (at + length > text.size()) break;
    const bool ends_word = at + length == text.size() || !IsAsciiAlphanumeric(text[at + length]);
    if (ends_word && credentials.contains(text.substr(at, length))) longest = std::max(longest, length);
  }
  return longest;
}

std::string KnownCredentials::Mask(std::string_view text) const {
  if (empty()) return std::string(text);
  std::string masked;
  size_t hidden_until = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (const size_t length = MatchAt(text, at); length > 0) {
      // A piece can start and end within a character.
      for (size_t start = at; start > hidden_until && !StartsCharacter(text[start]); --start) masked.pop_back();
      if (at == 0 || at > hidden_until) masked += kMaskStars;
      hidden_until = std::max(hidden_until, at + length);
      while (hidden_until < text.size() && !StartsCharacter(text[hidden_until])) ++hidden_until;
    }
    if (at >= hidden_until) masked += text[at];
  }
  return masked;
}

}  // namespace jobgate
