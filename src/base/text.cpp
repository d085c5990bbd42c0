#include "base/text.h"

#include <algorithm>
#include <numeric>

#include "base/budget.h"
#include "base/encoding.h"
#include "base/masking.h"
#include "base/same_text.h"

namespace jobgate {
namespace {

// Says whether a character is a control, looks like a space or like nothing, or reorders the text around it.
bool IsInvisible(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code <= 0xA0) || code == 0x061C || (code >= 0x200B && code <= 0x200F) ||
         (code >= 0x2028 && code <= 0x202F) || (code >= 0x2060 && code <= 0x2069) || code == 0xFEFF || code == 0xFFFE ||
         code == 0xFFFF;
}

}  // namespace

std::string Printable(std::string_view text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~'; };
  std::string printable(text.begin(), std::ranges::find_if_not(text, is_plain));
  text.remove_prefix(printable.size());
  while (!text.empty()) {
    const auto [code, bytes] = FirstCharacter(text);
    if (bytes == 0) {
      printable += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    } else if (code == '\n') {
      printable += "\\n";
    } else if (code == '\t') {
      printable += "\\t";
    } else if (IsInvisible(code)) {
      printable += fmt::format("\\u{:04x}", static_cast<uint32_t>(code));
    } else {
      printable += text.substr(0, bytes);
    }
    text.remove_prefix(std::max<size_t>(bytes, 1));
  }
  return printable;
}

std::string Shorten(std::string_view text, size_t limit) {
  if (text.size() <= limit) return std::string(text);
  while (limit > 0 && !StartsCharacter(text[limit])) --limit;
  return std::string(text.substr(0, limit)) + "...";
}

std::string Quote(std::string_view text) {
  constexpr size_t kLongest = 120;
  std::string escaped;
  for (const char c : MaskedStart(text, kLongest)) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return '"' + Printable(escaped) + '"';
}

bool Contains(Words words, std::string_view word) {
  return std::ranges::any_of(words, [word](std::string_view each) { return IsSameText(each, word); });
}

bool Contains(std::initializer_list<std::string_view> words, std::string_view word) {
  return Contains(Words(words.begin(), words.size()), word);
}

size_t EditDistance(std::string_view from, std::string_view to) {
  std::vector<size_t> before_last(to.size() + 1);
  std::vector<size_t> last(to.size() + 1);
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= from.size(); ++i) {
    before_last.swap(last);
    last.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        row[j] = std::min(row[j], before_last[j - 2] + 1);
      }
    }
  }
  return row.back();
}

std::string_view Closest(std::string_view word, Words candidates) {
  constexpr size_t kLongest = 100;
  if (word.empty() || word.size() > kLongest) return {};
  // Comparing two words costs about as much as a search of as many items as they have letters.
  SpendOnSearch(candidates.size() > 64 ? candidates.size() * word.size() : 0);
  const std::string folded = Lower(word);
  size_t to_beat = std::min<size_t>(word.size() / 4, 3) + 1 + (word.size() == 3 ? 1 : 0);
  std::string_view closest;
  for (const std::string_view candidate : candidates) {
    if (candidate.size() >= word.size() + to_beat || word.size() >= candidate.size() + to_beat) continue;
    if (const size_t distance = EditDistance(folded, Lower(candidate)); distance < to_beat) {
      to_beat = distance;
      closest = candidate;
    }
  }
  return closest;
}

std::string SuggestClosest(std::string_view word, Words candidates, std::string otherwise) {
  const std::string_view closest = Closest(word, candidates);
  return closest.empty() ? std::move(otherwise) : "did you mean " + Quote(closest) + "?";
}

std::string SuggestOneOf(std::string_view word, Words choices) {
  return SuggestClosest(word, choices, "use " + ListOf(choices));
}

std::string ListOf(Words words, std::string_view conjunction) {
  constexpr size_t kMostWords = 30;
  constexpr size_t kLongestWord = 120;
  std::string text;
  for (size_t i = 0; i < words.size(); ++i) {
    if (i == kMostWords) return fmt::format("{} {} {} more", text, conjunction, words.size() - i);
    if (i > 0) text += i + 1 == words.size() ? fmt::format(" {} ", conjunction) : ", ";
    text += words[i].empty() ? "\"\"" : Relayed(words[i], kLongestWord);
  }
  return text;
}

std::string SomeOf(std::vector<std::string> words) {
  constexpr size_t kMostWords = 5;
  if (words.size() > kMostWords) {
    const size_t more = words.size() - (kMostWords - 1);
    words.resize(kMostWords - 1);
    words.push_back(fmt::format("{} more", more));
  }
  const std::vector<std::string_view> views(words.begin(), words.end());
  return ListOf(views, "and");
}

std::string Join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string OnOneLine(std::string_view text) {
  std::string line;
  for (const std::string_view part : Split(text, '\n')) line.append(line.empty() ? "" : " | ").append(part);
  return line;
}

std::string Lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string Count(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

uint64_t HashText(std::string_view text, uint64_t hash) {
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

}  // namespace jobgate
