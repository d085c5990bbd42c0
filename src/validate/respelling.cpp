#include "validate/checks.h"

#include <algorithm>
#include <string>

namespace jobgate {
namespace {

// Keys that mean the same with and without a last s, in lower case. Each was checked against every map that has it.
constexpr std::string_view kKeysOfEitherNumber[] = {
    "annotation",    "arg",        "container", "cpu",          "env",     "imagepullsecret",
    "initcontainer", "label",      "limit",     "nodeselector", "replica", "request",
    "resource",      "toleration", "volume",    "volumemount",  "worker"};

// image_pull_policy is imagePullPolicy in another style. A separator counts only between letters: _command is a key
// that someone has switched off, -name lacks a space, and 1-0 is not 10.
std::string WithoutStyle(std::string_view word) {
  const std::string lower = Lower(word);
  const auto is_letter = [&](size_t at) { return at < lower.size() && lower[at] >= 'a' && lower[at] <= 'z'; };
  std::string plain;
  for (size_t at = 0; at < lower.size(); ++at) {
    const bool separates = lower[at] == '_' || lower[at] == '-' || lower[at] == ' ';
    if (!separates || !is_letter(at - 1) || !is_letter(at + 1)) plain += lower[at];
  }
  return plain;
}

std::optional<FieldEdit> Respell(FieldEdit::Action action, std::string_view word, std::string_view plain,
                                 Words choices) {
  const auto is_same = [&](std::string_view choice) { return WithoutStyle(choice) == plain; };
  if (plain.empty() || std::ranges::count_if(choices, is_same) != 1) return std::nullopt;
  return FieldEdit{action, word, *std::ranges::find_if(choices, is_same)};
}

}  // namespace

std::optional<FieldEdit> RespellValue(std::string_view value, Words choices) {
  return Respell(FieldEdit::Action::kSet, value, WithoutStyle(value), choices);
}

std::optional<FieldEdit> RespellKey(std::string_view key, Words choices) {
  const std::string plain = WithoutStyle(key);
  if (std::optional<FieldEdit> edit = Respell(FieldEdit::Action::kRename, key, plain, choices)) return edit;
  const std::string singular = plain.substr(0, plain.size() - (plain.ends_with('s') ? 1 : 0));
  if (!Contains(kKeysOfEitherNumber, singular)) return std::nullopt;
  return Respell(FieldEdit::Action::kRename, key, singular == plain ? plain + "s" : singular, choices);
}

}  // namespace jobgate
