#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace jobgate {

using Words = std::span<const std::string_view>;

// Escapes control characters, bidirectional overrides and invalid UTF-8, so that users' text stays one line of text.
std::string Printable(std::string_view text);
// Cuts to about `limit` bytes, between characters, ending in "...".
std::string Shorten(std::string_view text, size_t limit);
// Makes `text` short, masked and printable, in double quotes. This is the way to put a user's string in a message.
std::string Quote(std::string_view text);

bool Contains(Words words, std::string_view word);
bool Contains(std::initializer_list<std::string_view> words, std::string_view word);
// Counts insertions, deletions, replacements and swaps of neighbours.
size_t EditDistance(std::string_view from, std::string_view to);
// Returns the candidate that `word` is probably a misspelling of. It is empty if none is close.
std::string_view Closest(std::string_view word, Words candidates);
// Returns a fix that offers the closest candidate, `did you mean "Never"?`, or `otherwise` if none is close.
std::string SuggestClosest(std::string_view word, Words candidates, std::string otherwise);
// Returns a fix for a word that is not among `choices`: `did you mean "Never"?`, or else `use Always, OnFailure or
// Never`.
std::string SuggestOneOf(std::string_view word, Words choices);
// Writes "a, b or c".
std::string ListOf(Words words, std::string_view conjunction = "or");
// Writes the first few of `words`, as in "a, b, c and 4 more".
std::string SomeOf(std::vector<std::string> words);
std::string Join(const std::vector<std::string>& parts, std::string_view separator);
// Keeps empty parts.
std::vector<std::string_view> Split(std::string_view text, char separator);
std::string_view Trim(std::string_view text);
// Joins the lines with " | ".
std::string OnOneLine(std::string_view text);
std::string Lower(std::string_view text);
// This is FNV-1a, which is the same in every release. It tells texts apart, and guards nothing.
uint64_t HashText(std::string_view text, uint64_t hash = 0xcbf29ce484222325);
// Writes "1 pod" or "2 pods".
std::string Count(int64_t count, std::string_view noun);
inline bool IsDigit(char c) { return c >= '0' && c <= '9'; }
inline bool IsAsciiAlphanumeric(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || IsDigit(c); }
// Returns false for the later bytes of a character in UTF-8.
inline bool StartsCharacter(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) != 0x80; }

}  // namespace jobgate
