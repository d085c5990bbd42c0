#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "cel/collections.h"
#include "cel/functions.h"
#include "cel/unicode.h"

namespace jobgate::cel {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// Returns the receiver's text, and charges for reading all of it.
std::string_view WholeText(const Call& call) {
  call.evaluation.Charge(call[0].text().size() / 8);
  return call[0].text();
}

// Unlike string_view::find, memmem takes linear time on any input.
size_t Search(std::string_view text, std::string_view part, size_t from) {
  if (part.empty()) return from;
  if (from >= text.size()) return kNowhere;
  const void* found = memmem(text.data() + from, text.size() - from, part.data(), part.size());
  return found == nullptr ? kNowhere : static_cast<size_t>(static_cast<const char*>(found) - text.data());
}

// Returns the byte at which a character starts. The index just past the last character is the end.
std::optional<size_t> OffsetOf(std::string_view text, int64_t index) {
  size_t offset = 0;
  for (; index > 0 && offset < text.size(); --index) offset = NextCharacter(text, offset);
  return index == 0 ? std::optional(offset) : std::nullopt;
}

Value OutsideString(const Call& call, int64_t index) {
  return call.evaluation.Error("the index {} is outside the string", index);
}

Value CharacterAt(const Call& call) {
  const std::string_view text = WholeText(call);
  const std::optional<size_t> offset = OffsetOf(text, call[1].integer());
  if (!offset) return OutsideString(call, call[1].integer());
  return Value::String(text.substr(*offset, NextCharacter(text, *offset) - *offset));
}

template <bool kLast>
Value IndexInString(const Call& call) {
  const std::string_view text = WholeText(call);
  const std::string_view part = call[1].text();
  const std::optional<size_t> from = call.size() == 3 ? OffsetOf(text, call[2].integer()) : kLast ? text.size() : 0;
  if (!from) return OutsideString(call, call[2].integer());
  if (kLast) call.evaluation.ChargeBytes(text.size() * (1 + part.size() / 16));
  // Kubernetes finds nothing from an index at the very end, even backwards.
  if (call.size() == 3 && *from == text.size() && !part.empty()) return Value::Int(-1);
  const size_t found = kLast ? text.rfind(part, *from) : Search(text, part, *from);
  return Value::Int(found == kNowhere ? -1 : static_cast<int64_t>(CountCharacters(text.substr(0, found))));
}

Value Substring(const Call& call) {
  const std::string_view text = WholeText(call);
  const std::optional<size_t> start = OffsetOf(text, call[1].integer());
  const std::optional<size_t> end = call.size() == 3 ? OffsetOf(text, call[2].integer()) : text.size();
  if (!start || !end) return OutsideString(call, call[start ? 2 : 1].integer());
  if (*start > *end) return call.evaluation.Error("the substring starts after its end");
  return Value::String(text.substr(*start, *end - *start));
}

template <char kFrom, char kTo>
Value ChangeCase(const Call& call) {
  std::string text(WholeText(call));
  for (char& c : text) {
    if (c >= kFrom && c < kFrom + 26) c = static_cast<char>(c - kFrom + kTo);
  }
  return call.evaluation.String(text);
}

Value Replace(const Call& call) {
  const std::string_view text = WholeText(call);
  const std::string_view old = call[1].text();
  std::string result;
  size_t copied = 0;
  size_t from = 0;
  for (int64_t left = call.size() == 4 ? std::max<int64_t>(call[3].integer(), -1) : -1; left != 0; --left) {
    const size_t found = Search(text, old, from);
    if (found > text.size()) break;
    call.evaluation.Charge(1 + call[2].text().size() / 16);
    result.append(text.substr(copied, found - copied)).append(call[2].text());
    copied = found + old.size();
    from = old.empty() ? NextCharacter(text, found) : copied;
  }
  return call.evaluation.String(result.append(text.substr(copied)));
}

Value SplitString(const Call& call) {
  const std::string_view text = WholeText(call);
  const std::string_view separator = call[1].text();
  const auto most = static_cast<size_t>(call.size() == 3 ? call[2].integer() : -1);
  if (most == 0 || (text.empty() && separator.empty())) return Value::List({});
  std::vector<Value> parts;
  size_t start = 0;
  while (parts.size() + 1 < most) {
    const size_t end = separator.empty() ? NextCharacter(text, start) : Search(text, separator, start);
    if (end >= text.size()) break;
    call.evaluation.Charge(2);
    parts.push_back(Value::String(text.substr(start, end - start)));
    start = end + separator.size();
  }
  parts.push_back(Value::String(text.substr(start)));
  return call.evaluation.List(parts);
}

Value TrimSpace(const Call& call) {
  constexpr auto kSpaces = std::to_array<std::string_view>(
      {" ",      "\t",     "\n",     "\v",     "\f",     "\r",     "\xc2\x85", "\u00a0", "\u1680",
       "\u2000", "\u2001", "\u2002", "\u2003", "\u2004", "\u2005", "\u2006",   "\u2007", "\u2008",
       "\u2009", "\u200a", "\u2028", "\u2029", "\u202f", "\u205f", "\u3000"});
  std::string_view text = call[0].text();
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    call.evaluation.Charge(4);
    for (const std::string_view space : kSpaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return Value::String(text);
}

Value JoinStrings(const Call& call) {
  const std::string_view separator = call.size() == 2 ? call[1].text() : "";
  std::string result;
  for (size_t i = 0; i < ListSize(call[0]); ++i) {
    const Value item = ItemAt(call[0], i, call.evaluation);
    if (!item.is(Type::kString)) return call.evaluation.Error("join() takes strings, not {}", PlainName(item.type()));
    call.evaluation.Charge(1 + (item.text().size() + separator.size()) / 16);
    result.append(i == 0 ? "" : separator).append(item.text());
  }
  return call.evaluation.String(result);
}

Value QuoteString(const Call& call) {
  constexpr std::string_view kSpecial = "\a\b\f\n\r\t\v\\\"";
  constexpr std::string_view kEscapes = "abfnrtv\\\"";
  std::string result = "\"";
  for (const char c : WholeText(call)) {
    const size_t special = kSpecial.find(c);
    if (special != kNowhere) result += '\\';
    result += special != kNowhere ? kEscapes[special] : c;
  }
  return call.evaluation.String(result + '"');
}

Value SizeOf(const Call& call) {
  const Value& value = call[0];
  const size_t size = value.is(Type::kList)     ? ListSize(value)
                      : value.is(Type::kMap)    ? EntriesOf(value, call.evaluation).size()
                      : value.is(Type::kString) ? CountCharacters(WholeText(call))
                                                : value.text().size();
  return Value::Int(static_cast<int64_t>(size));
}

template <bool kEnd>
Value HasAffix(const Call& call) {
  call.evaluation.ChargeBytes(call[1].text().size());
  return Value::Bool(kEnd ? call[0].text().ends_with(call[1].text()) : call[0].text().starts_with(call[1].text()));
}

}  // namespace

Library StringLibrary() {
  return {
      {"size(string|bytes|list|map) int", SizeOf},
      {"string|bytes|list|map.size() int", SizeOf},
      {"string.contains(string) bool",
       [](const Call& call) { return Value::Bool(Search(WholeText(call), call[1].text(), 0) != kNowhere); }},
      {"string.startsWith(string) bool", HasAffix<false>},
      {"string.endsWith(string) bool", HasAffix<true>},
      {"string.charAt(int) string", CharacterAt},
      {"string.indexOf(string) int", IndexInString<false>},
      {"string.indexOf(string, int) int", IndexInString<false>},
      {"string.lastIndexOf(string) int", IndexInString<true>},
      {"string.lastIndexOf(string, int) int", IndexInString<true>},
      {"string.lowerAscii() string", ChangeCase<'A', 'a'>},
      {"string.upperAscii() string", ChangeCase<'a', 'A'>},
      {"string.replace(string, string) string", Replace},
      {"string.replace(string, string, int) string", Replace},
      {"string.split(string) list", SplitString},
      {"string.split(string, int) list", SplitString},
      {"string.substring(int) string", Substring},
      {"string.substring(int, int) string", Substring},
      {"string.trim() string", TrimSpace},
      {"list.join() string", JoinStrings},
      {"list.join(string) string", JoinStrings},
      {"strings/quote(string) string", QuoteString},
  };
}

}  // namespace jobgate::cel
