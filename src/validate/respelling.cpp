#include "validate/respelling.h"

#include <string>

namespace jobgate {
namespace {

// image_pull_policy is imagePullPolicy in another style.
std::string WithoutStyle(std::string_view word) {
  std::string plain = Lower(word);
  std::erase_if(plain, [](char c) { return c == '_' || c == '-' || c == ' '; });
  return plain;
}

// maxAvailable is near minAvailable, and is no slip of the finger.
bool AreOpposites(const std::string& one, const std::string& other) {
  const auto has = [](const std::string& word, const char* part) { return word.find(part) != std::string::npos; };
  return (has(one, "max") && has(other, "min")) || (has(one, "min") && has(other, "max"));
}

std::optional<FieldEdit> Respell(FieldEdit::Action action, std::string_view word, Words choices) {
  constexpr size_t kMostSlips = 2;
  const std::string written = WithoutStyle(word);
  std::vector<std::string_view> same;
  std::vector<std::string_view> near;
  for (const std::string_view& choice : choices) {
    if (WithoutStyle(choice) == written) same.push_back(choice);
    if (!Closest(word, {&choice, 1}).empty()) near.push_back(choice);
  }
  if (same.size() == 1 && !written.empty()) return FieldEdit{action, word, same[0]};
  if (near.size() != 1) return std::nullopt;
  const std::string meant = WithoutStyle(near[0]);
  if (EditDistance(written, meant) > kMostSlips || AreOpposites(written, meant)) return std::nullopt;
  return FieldEdit{action, word, near[0]};
}

}  // namespace

std::optional<FieldEdit> RespellValue(std::string_view value, Words choices) {
  return Respell(FieldEdit::Action::kSet, value, choices);
}

std::optional<FieldEdit> RespellKey(std::string_view key, Words choices) {
  return Respell(FieldEdit::Action::kRename, key, choices);
}

}  // namespace jobgate
